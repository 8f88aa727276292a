//! The log of requests, and metrics for Prometheus. Both name routes and not addresses, which can
//! hold secrets.

use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::App;
use super::error::{Reply, WebError};

type Labels = [(&'static str, String); 3];

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Histogram, fn() -> Histogram>,
    resident_bytes: Gauge,
    cached_runs: Gauge,
    uploads: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 3.0, 11));
        let requests = Family::new_with_constructor(histogram);
        let [resident_bytes, cached_runs, uploads] = <[Gauge; 3]>::default();
        let mut registry = Registry::with_prefix("thunkscope");
        registry.register("request_seconds", "Time until the answer starts", requests.clone());
        registry.register("resident_bytes", "Memory taken by the server", resident_bytes.clone());
        registry.register("cached_runs", "Parsed runs in memory", cached_runs.clone());
        registry.register("uploads_in_progress", "Uploads being taken in", uploads.clone());
        Self {
            registry,
            requests,
            resident_bytes,
            cached_runs,
            uploads,
        }
    }
}

pub async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .map_or("none", MatchedPath::as_str)
        .to_owned();
    // Senders can invent methods, and each would be a series of its own.
    let method = [Method::GET, Method::HEAD, Method::POST, Method::DELETE]
        .into_iter()
        .find(|known| known == request.method());
    let (method, started) = (
        method.as_ref().map_or("other", Method::as_str).to_owned(),
        Instant::now(),
    );
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    if method == "GET" && status < 400 {
        tracing::debug!(method, route, status, seconds, "request");
    } else {
        tracing::info!(method, route, status, seconds, "request");
    }
    app.metrics
        .requests
        .get_or_create(&[("method", method), ("route", route), ("status", status.to_string())])
        .observe(seconds);
    response
}

pub async fn metrics(State(app): State<App>) -> Reply<impl IntoResponse> {
    app.metrics.resident_bytes.set(crate::library::resident_bytes() as i64);
    app.metrics.cached_runs.set(app.library.cached_runs() as i64);
    app.metrics.uploads.set(app.library.uploads_in_progress() as i64);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &app.metrics.registry)
        .map_err(|cause| WebError::internal(&cause))?;
    Ok((
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    ))
}

/// Unlike `/healthz`, which says only that the process lives, this asks the database and the files.
pub async fn readiness(State(app): State<App>) -> Reply<&'static str> {
    let cause = match tokio::time::timeout(Duration::from_secs(3), app.library.store.check()).await {
        Ok(Ok(())) => return Ok("ok\n"),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "no answer within 3 seconds".to_owned(),
    };
    tracing::warn!(cause, "the store does not answer");
    Err(WebError::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "The store does not answer. The server's log says why.",
    ))
}
