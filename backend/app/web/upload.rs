//! Makes a run from an upload, or adds to one.

use std::collections::HashSet;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::access::Visitor;
use super::error::{Reply, WebError};
use super::files::require_right_to_remove;
use super::multipart::Parts;
use super::openapi::Failure;
use super::urls::Url;
use crate::intake::{Remark, Staged};
use crate::library::{Incoming, Intake, LibraryError, Place};
use crate::store::{Details, NewRun, ProjectName, RunRecord, StoredFile};

#[derive(Serialize, ToSchema)]
struct Accepted {
    id: String,
    url: String,
    #[serde(flatten)]
    files: Receipt,
}

/// What became of an upload's files.
#[derive(Serialize, ToSchema)]
struct Receipt {
    /// The files that were not kept, or not as they came.
    remarks: Vec<Remark>,
    /// How many sources in folders or archives were left out, since nothing in the run refers to them.
    unreferred_sources: usize,
    /// The names, without folders or extensions, of the sources that the run refers to.
    wanted_sources: Vec<String>,
}

impl Receipt {
    fn of(staged: &Staged) -> Self {
        Self {
            remarks: staged.remarks.clone(),
            unreferred_sources: staged.unreferred_sources,
            wanted_sources: staged.wanted_sources.clone(),
        }
    }
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form")]
struct Files {
    /// Any number of files or archives, each with its relative path as its file name.
    #[schema(value_type = Vec<String>, format = Binary)]
    file: Vec<Vec<u8>>,
}

/// Makes a run, and its project if need be. The answer comes once the run is durable.
#[utoipa::path(
    post,
    path = "/api/v1/projects/{project}/runs",
    params(("project" = String, Path), Details, ("idempotency-key" = Option<String>, Header, description = "A retry with the same key makes no second run")),
    request_body(content = Files, content_type = "multipart/form-data"),
    responses((status = 201, body = Accepted), (status = 413, body = Failure), (status = 422, body = Failure), (status = 503, body = Failure))
)]
pub async fn create_run(
    State(app): State<App>,
    Path(project): Path<String>,
    here: Url,
    visitor: Visitor,
    headers: HeaderMap,
    parts: Parts,
) -> Reply<impl IntoResponse> {
    let project = ProjectName::new(&project)?;
    let mut details: Details = here.read()?;
    let (incoming, place) = take_in(&app, &visitor, parts, &[], false).await?;
    if details.title.trim().is_empty() {
        details.title.clone_from(&incoming.upload.staged.suggested_title);
    }
    let upload_key = headers.get("idempotency-key").and_then(|key| key.to_str().ok());
    let upload_key = upload_key.filter(|key| !key.is_empty()).map(str::to_owned);
    let new = NewRun {
        project,
        details,
        uploader: visitor.account_id().to_owned(),
        upload_key,
    };
    let receipt = Receipt::of(&incoming.upload.staged);
    // On a task of its own, so that a visitor who leaves cannot stop it halfway.
    let library = app.library.clone();
    let record = tokio::spawn(async move { library.create_run(new, incoming).await }).await??;
    drop(place);
    Ok((StatusCode::CREATED, accepted(&app, &headers, record.id, receipt)))
}

async fn take_in(
    app: &App,
    visitor: &Visitor,
    parts: Parts,
    held: &[StoredFile],
    replaces: bool,
) -> Reply<(Incoming, Place)> {
    let place = app.library.place_for_upload(&visitor.sender())?;
    let mut intake = app.library.intake(held, replaces).await?;
    tokio::select! {
        received = receive(parts, &mut intake, &place) => received?,
        () = place.displaced() => {
            let cause = "This upload gave way to another, being the slowest while all places were taken. Try again shortly.";
            return Err(WebError::new(StatusCode::SERVICE_UNAVAILABLE, cause));
        }
    }
    place.note_last_byte();
    Ok((intake.finish().await?, place))
}

async fn receive(mut parts: Parts, intake: &mut Intake, place: &Place) -> Result<(), LibraryError> {
    while let Some(mut part) = parts.next().await? {
        let name = part.file_name().map(str::to_owned);
        if let Some(name) = &name {
            intake.examiner.start_file(name).await?;
        }
        while let Some(chunk) = part.chunk().await? {
            if name.is_some() {
                place.count(chunk.len());
                intake.examiner.write(&chunk).await?;
            }
        }
    }
    Ok(())
}

fn accepted(app: &App, request: &HeaderMap, id: String, files: Receipt) -> impl IntoResponse + use<> {
    let url = app.urls.absolute(Some(request), format_args!("/runs/{id}"));
    (
        [(header::LOCATION, app.urls.run(&id))],
        Json(Accepted { id, url, files }),
    )
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Addition {
    /// Whether a file takes the place of the run's file of its path, whose figures go with it.
    #[serde(default)]
    replace: bool,
}

/// Adds files to a run, whose totals stay those of the files that came first. A different file of a path
/// that the run has is kept under a numbered name, unless it is to replace that.
#[utoipa::path(
    post,
    path = "/api/v1/runs/{id}/files",
    params(("id" = String, Path), Addition),
    request_body(content = Files, content_type = "multipart/form-data"),
    responses(
        (status = 200, body = Accepted),
        (status = 403, body = Failure),
        (status = 404, body = Failure),
        (status = 413, body = Failure),
        (status = 422, body = Failure),
    )
)]
pub async fn add_files(
    State(app): State<App>,
    record: RunRecord,
    here: Url,
    visitor: Visitor,
    headers: HeaderMap,
    parts: Parts,
) -> Reply<impl IntoResponse> {
    let Addition { replace } = here.read()?;
    let held = app.library.store.files(&record.id).await?;
    let (incoming, place) = take_in(&app, &visitor, parts, &held, replace).await?;
    let staged = &incoming.upload.staged;
    let replaced: HashSet<&str> = staged
        .files
        .iter()
        .filter(|file| file.is_replacement)
        .map(|file| &*file.path)
        .collect();
    for file in held.iter().filter(|file| replaced.contains(&*file.path)) {
        require_right_to_remove(&visitor, &record, file)?;
    }
    let accepted = accepted(&app, &headers, record.id.clone(), Receipt::of(staged));
    if !staged.files.is_empty() {
        tokio::spawn(async move { app.library.add_files(&record, incoming, visitor.account_id()).await }).await??;
    }
    drop(place);
    Ok(accepted)
}
