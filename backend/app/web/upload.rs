//! Takes in multipart uploads, without ever holding one in memory.

use std::io;

use axum::Json;
use axum::extract::{Multipart, Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use futures_util::TryStreamExt;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};
use utoipa::ToSchema;

use super::App;
use super::access::Visitor;
use super::error::Reply;
use super::openapi::Failure;
use super::urls::Url;
use crate::intake::{IntakeError, Remark, Stage};
use crate::store::{Details, NewRun, ProjectName, RunRecord};

#[derive(Serialize, ToSchema)]
struct Accepted {
    id: String,
    url: String,
    /// The files that were not kept, or not as they came.
    remarks: Vec<Remark>,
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
    multipart: Multipart,
) -> Reply<impl IntoResponse> {
    let (project, mut details) = (ProjectName::new(&project)?, here.read::<Details>()?);
    let staged = app.library.stage(move |stage| receive(multipart, stage)).await?;
    if details.title.trim().is_empty() {
        details.title = staged.suggested_title();
    }
    let upload_key = headers
        .get("idempotency-key")
        .and_then(|key| key.to_str().ok())
        .filter(|key| !key.is_empty())
        .map(str::to_owned);
    let new = NewRun { project, details, uploader: visitor.account_id().to_owned(), upload_key };
    let remarks = staged.remarks.clone();
    // On a task of its own, so that a visitor who leaves cannot stop it halfway.
    let library = app.library.clone();
    let record = tokio::spawn(async move { library.create_run(new, staged).await }).await??;
    Ok((StatusCode::CREATED, accepted(&app, &headers, record.id, remarks)))
}

fn accepted(app: &App, request: &HeaderMap, id: String, remarks: Vec<Remark>) -> impl IntoResponse + use<> {
    let url = app.urls.absolute(Some(request), format_args!("/runs/{id}"));
    ([(header::LOCATION, app.urls.run(&id))], Json(Accepted { id, url, remarks }))
}

/// Adds files to a run. A different file of a path that the run has is kept under a numbered name.
#[utoipa::path(
    post,
    path = "/api/v1/runs/{id}/files",
    params(("id" = String, Path)),
    request_body(content = Files, content_type = "multipart/form-data"),
    responses((status = 200, body = Accepted), (status = 404, body = Failure), (status = 413, body = Failure), (status = 422, body = Failure))
)]
pub async fn add_files(
    State(app): State<App>,
    record: RunRecord,
    headers: HeaderMap,
    multipart: Multipart,
) -> Reply<impl IntoResponse> {
    let held = app.library.store.files(&record.id).await?;
    let staged = app.library.stage_beside(&held, move |stage| receive(multipart, stage)).await?;
    let accepted = accepted(&app, &headers, record.id.clone(), staged.remarks.clone());
    tokio::spawn(async move { app.library.add_files(&record, staged).await }).await??;
    Ok(accepted)
}

fn receive(mut multipart: Multipart, stage: &mut Stage) -> Result<(), IntakeError> {
    /// A sender who falls silent must not hold one of the few places for ever.
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(120);
    let runtime = Handle::current();
    let broke_off = |cause: &dyn std::fmt::Display| IntakeError::BrokeOff(cause.to_string());
    loop {
        let next = runtime
            .block_on(async { tokio::time::timeout(PATIENCE, multipart.next_field()).await })
            .map_err(|cause| broke_off(&cause))?;
        let Some(field) = next.map_err(|cause| broke_off(&cause.body_text()))? else { return Ok(()) };
        if field.name() != Some("file") {
            continue;
        }
        let (name, mut failure) = (field.file_name().unwrap_or_default().to_owned(), None);
        let chunks = tokio_stream::StreamExt::timeout(field.map_err(io::Error::other), PATIENCE)
            .map_err(io::Error::from)
            .and_then(std::future::ready);
        let chunks = std::pin::pin!(chunks.inspect_err(|cause| failure = Some(broke_off(cause))));
        let added = stage.add(&name, &mut SyncIoBridge::new(StreamReader::new(chunks)));
        failure.map_or(added, Err)?;
    }
}
