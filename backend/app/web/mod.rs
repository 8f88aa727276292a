//! The dashboard and its API.

mod access;
mod api;
mod assets;
mod context;
mod error;
mod openapi;
mod pages;
mod upload;
mod urls;
mod views;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, header};
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use tokio::net::TcpListener;
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;

use self::access::Keys;
use self::error::WebError;
use self::urls::Urls;
use crate::library::Library;
use crate::signals::stop_requested;

/// Nothing is loaded from another host, and no inline script or style runs.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                                       form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone)]
pub struct App {
    library: Library,
    urls: Urls,
    keys: Arc<Keys>,
}

impl App {
    /// Also returns the link that signs its holder in, for as long as this process runs.
    pub fn new(library: Library, origin: &str, admin_token: Option<&str>) -> (Self, String) {
        let (keys, secret) = Keys::new(origin, admin_token);
        (Self { library, urls: Urls::default(), keys: Arc::new(keys) }, format!("{origin}/sign-in?token={secret}"))
    }
}

fn router(app: App) -> Router {
    // The upload's own limit counts bytes after decompression.
    let unlimited = DefaultBodyLimit::disable;
    let guarded = Router::new()
        .merge(pages::routes())
        .route("/sign-out", post(access::sign_out))
        .route("/api/v1/projects/{project}/runs", post(upload::create_run).layer(unlimited()))
        .route("/api/v1/runs/{id}", axum::routing::delete(api::delete_run))
        .route("/api/v1/openapi.json", get(openapi::describe))
        .route("/api/v1/runs/{id}/export", get(api::export))
        .route("/api/v1/runs/{id}/compare", get(api::compare))
        .route("/api/v1/runs/{id}/report", get(api::report))
        .route("/api/v1/runs/{id}/files", post(upload::add_files).layer(unlimited()))
        .route("/api/v1/runs/{id}/files/{*path}", get(api::file))
        .fallback(async || WebError::not_found("There is no such page."))
        .layer(from_fn_with_state(app.clone(), access::require_sign_in));
    let header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/static/{*path}", get(assets::serve))
        .route("/sign-in", get(access::sign_in))
        .merge(guarded)
        .layer(CsrfLayer::new())
        .layer(CatchPanicLayer::new())
        .layer(from_fn_with_state(app.clone(), error::present))
        .layer(header(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY))
        .layer(header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(header(header::REFERRER_POLICY, "same-origin"))
        .layer(header(header::CACHE_CONTROL, "private, no-cache"))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(app)
}

/// Serves until SIGINT or SIGTERM, and then finishes the requests in progress.
pub async fn serve(listener: TcpListener, app: App) -> std::io::Result<()> {
    use axum::serve::ListenerExt;
    let store = app.library.store.clone();
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    axum::serve(listener, router(app)).with_graceful_shutdown(stop_requested()).await?;
    store.close().await;
    Ok(())
}
