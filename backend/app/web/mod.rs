//! The dashboard and its API.

mod access;
mod api;
mod assets;
mod context;
mod error;
mod links;
mod monitoring;
mod multipart;
mod openapi;
mod pages;
mod routes;
mod upload;
mod urls;
mod views;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::middleware::from_fn_with_state;
use axum::{Router, ServiceExt};
use tokio::net::TcpListener;
use tower::Layer;
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::set_header::SetResponseHeaderLayer;

pub use self::access::{Keys, SingleSignOn};
use self::monitoring::Metrics;
pub use self::urls::{PublicUrl, Urls};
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
    metrics: Arc<Metrics>,
}

impl App {
    pub fn new(library: Library, urls: Urls, keys: Keys) -> Self {
        Self { library, urls, keys: Arc::new(keys), metrics: Arc::default() }
    }

    /// The link that signs its holder in, or `None` once the team has accounts to do that with.
    pub async fn printed_link(&self) -> anyhow::Result<Option<String>> {
        let secret = self.library.store.new_printed_link().await?;
        Ok(secret.map(|secret| self.urls.absolute(None, format_args!("/sign-in?token={secret}"))))
    }
}

fn router(app: App) -> anyhow::Result<Router> {
    let header = |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    // A proxy may pass on another `Host` than the browser used.
    let cross_site = app.urls.public_origin().into_iter().try_fold(CsrfLayer::new(), CsrfLayer::add_trusted_origin)?;
    Ok(routes::router(&app)
        .layer(cross_site)
        .layer(CatchPanicLayer::new())
        .layer(from_fn_with_state(app.clone(), access::identify))
        .layer(from_fn_with_state(app.clone(), error::present))
        .layer(from_fn_with_state(app.clone(), monitoring::observe))
        .layer(header(header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY))
        .layer(header(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(header(header::REFERRER_POLICY, "same-origin"))
        .layer(header(header::CACHE_CONTROL, "private, no-cache"))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(app))
}

/// Serves until SIGINT or SIGTERM, and then finishes the requests in progress, unless told again.
pub async fn serve(listener: TcpListener, app: App) -> anyhow::Result<()> {
    use axum::serve::ListenerExt;
    let (store, urls) = (app.library.store.clone(), app.urls.clone());
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let unprefixed = tower::util::MapRequestLayer::new(move |mut request: Request| {
        urls.remove_prefix(request.uri_mut());
        request
    });
    let service = unprefixed.layer(router(app)?).into_make_service_with_connect_info::<SocketAddr>();
    let insisted = async {
        stop_requested().await;
        tracing::info!("finishing the requests in progress");
        stop_requested().await;
    };
    tokio::select! {
        served = axum::serve(listener, service).with_graceful_shutdown(stop_requested()).into_future() => served?,
        () = insisted => std::process::exit(1),
    }
    store.close().await;
    Ok(())
}
