//! Makes a run from an upload, or adds to one.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::access::Visitor;
use super::error::Reply;
use super::multipart::Parts;
use super::openapi::Failure;
use super::urls::Url;
use crate::intake::Remark;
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
    parts: Parts,
) -> Reply<impl IntoResponse> {
    let (project, mut details) = (ProjectName::new(&project)?, here.read::<Details>()?);
    let staged = app.library.stage(move |stage| parts.for_each_file(|name, content| stage.add(name, content))).await?;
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
    parts: Parts,
) -> Reply<impl IntoResponse> {
    let held = app.library.store.files(&record.id).await?;
    let staged = app
        .library
        .stage_beside(&held, move |stage| parts.for_each_file(|name, content| stage.add(name, content)))
        .await?;
    let accepted = accepted(&app, &headers, record.id.clone(), staged.remarks.clone());
    tokio::spawn(async move { app.library.add_files(&record, staged).await }).await??;
    Ok(accepted)
}
