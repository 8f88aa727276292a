//! Style sheets, the script and icons, built into the binary.

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use rust_embed::Embed;

use super::error::{Reply, WebError};

#[derive(Embed)]
#[folder = "static"]
pub struct Assets;

/// Changes with the content, so that browsers may keep an asset for ever.
pub fn version(name: &str) -> String {
    Assets::get(name)
        .map(|asset| hex::encode(&asset.metadata.sha256_hash()[..6]))
        .unwrap_or_default()
}

pub async fn serve(Path(name): Path<String>) -> Reply<impl IntoResponse> {
    let asset = Assets::get(&name).ok_or_else(|| WebError::not_found("There is no such file."))?;
    let headers = [
        (header::CONTENT_TYPE, asset.metadata.mimetype().to_owned()),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable".to_owned()),
    ];
    Ok((headers, asset.data))
}
