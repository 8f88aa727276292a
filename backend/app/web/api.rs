//! The JSON API, apart from uploads.

use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use thunkscope_analysis::Report;
use tokio::runtime::Handle;

use super::App;
use super::context::RunView;
use super::error::{Reply, WebError};
use crate::store::RunRecord;

pub async fn report(view: RunView) -> Reply<impl IntoResponse> {
    let json = view.compute(|view| Ok(serde_json::to_vec(&Report::of(&view.run))?)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

pub async fn delete_run(State(app): State<App>, record: RunRecord) -> Reply<StatusCode> {
    tokio::spawn(async move { app.library.delete_run(&record).await }).await??;
    Ok(StatusCode::NO_CONTENT)
}

/// Always a download: an uploaded file must never be taken for a page of this site.
pub fn attachment(name: &str) -> (header::HeaderName, String) {
    (
        header::CONTENT_DISPOSITION,
        format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(name, NON_ALPHANUMERIC)),
    )
}

pub async fn file(
    State(app): State<App>,
    record: RunRecord,
    Path((_, path)): Path<(String, String)>,
) -> Reply<impl IntoResponse> {
    let files = app.library.store.files(&record.id).await?;
    let file = files
        .into_iter()
        .find(|file| file.path == path)
        .ok_or_else(|| WebError::not_found(format!("This run has no file `{path}`.")))?;
    let (hash, runtime) = (file.hash, Handle::current());
    let reader = tokio::task::spawn_blocking(move || app.library.store.reader(&hash, &runtime)).await??;
    // A thread is held for one chunk at a time, however slowly the visitor reads.
    let chunks = futures_util::stream::try_unfold(reader, async |mut reader| {
        let read = move || {
            let mut chunk = Vec::new();
            std::io::Read::read_to_end(&mut std::io::Read::take(&mut reader, 1 << 20), &mut chunk)?;
            Ok::<_, std::io::Error>((!chunk.is_empty()).then(|| (Bytes::from(chunk), reader)))
        };
        tokio::task::spawn_blocking(read).await?
    });
    let name = path.rsplit('/').next().unwrap_or(&path);
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, file.bytes.to_string()),
        attachment(name),
    ];
    Ok((headers, Body::from_stream(chunks)))
}
