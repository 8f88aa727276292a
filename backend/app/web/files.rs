//! Downloading and removing one file of a run.

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::runtime::Handle;

use super::access::Visitor;
use super::error::{Reply, WebError};
use super::openapi::Failure;
use super::{App, streaming};
use crate::store::{Original, RunRecord, StoredFile};

/// Always a download: an uploaded file must never be taken for a page of this site.
pub fn attachment(name: &str) -> (header::HeaderName, String) {
    let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
    (
        header::CONTENT_DISPOSITION,
        format!("attachment; filename*=UTF-8''{name}"),
    )
}

fn find<'a>(files: &'a [StoredFile], path: &str) -> Reply<&'a StoredFile> {
    let file = files.iter().find(|file| file.path == path);
    file.ok_or_else(|| WebError::not_found(format!("This run has no file `{path}`.")))
}

pub fn may_remove(visitor: &Visitor, record: &RunRecord, file: &StoredFile) -> bool {
    visitor.is_author_or_administrator(&record.uploader) || visitor.is_author_or_administrator(&file.added_by)
}

pub fn require_right_to_remove(visitor: &Visitor, record: &RunRecord, file: &StoredFile) -> Reply<()> {
    if may_remove(visitor, record, file) {
        return Ok(());
    }
    let cause = format!(
        "Only whoever uploaded `{}`, or an administrator, can remove or replace it.",
        file.path
    );
    Err(WebError::new(StatusCode::FORBIDDEN, cause))
}

/// An uploaded file, by the relative path that it came with.
#[utoipa::path(
    get,
    path = "/api/v1/runs/{id}/files/{path}",
    params(("id" = String, Path), ("path" = String, Path)),
    responses(
        (status = 200, content_type = "application/octet-stream"),
        (status = 404, body = Failure),
        (status = 500, body = Failure, description = "The stored file is missing or damaged"),
    )
)]
pub async fn download(
    State(app): State<App>,
    record: RunRecord,
    Path((_, path)): Path<(String, String)>,
) -> Reply<impl IntoResponse> {
    let file = find(&app.library.store.files(&record.id).await?, &path)?.clone();
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, file.bytes.to_string()),
        attachment(path.rsplit('/').next().unwrap_or(&path)),
    ];
    let runtime = Handle::current();
    // It is checked before the first byte goes out, since the status cannot be taken back.
    let body = streaming::body(move |out| match app.library.store.verified(&file.hash, &runtime)? {
        Ok((_, compressed)) => Ok(std::io::copy(&mut Original::new(compressed, &file.hash)?, out).map(drop)?),
        Err(damage) => {
            tracing::error!(
                run = record.id,
                project = record.project,
                file = path,
                "a stored file {damage}"
            );
            let cause = format!("`{path}` of the run `{}` {damage}.", record.title);
            Err(WebError::new(StatusCode::INTERNAL_SERVER_ERROR, cause))
        }
    });
    Ok((headers, body.await?))
}

/// Removes a file from a run, with the figures that came from it.
#[utoipa::path(
    delete,
    path = "/api/v1/runs/{id}/files/{path}",
    params(("id" = String, Path), ("path" = String, Path)),
    responses((status = 204), (status = 403, body = Failure), (status = 404, body = Failure), (status = 422, body = Failure))
)]
pub async fn remove(
    State(app): State<App>,
    visitor: Visitor,
    record: RunRecord,
    Path((_, path)): Path<(String, String)>,
) -> Reply<StatusCode> {
    let files = app.library.store.files(&record.id).await?;
    require_right_to_remove(&visitor, &record, find(&files, &path)?)?;
    if files.len() == 1 {
        return Err(WebError::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "This is the run's only file. Delete the run instead.",
        ));
    }
    tracing::info!(
        run = record.id,
        file = path,
        by = visitor.account_id(),
        "removing a file"
    );
    tokio::spawn(async move { app.library.remove_file(&record, &path).await }).await??;
    Ok(StatusCode::NO_CONTENT)
}
