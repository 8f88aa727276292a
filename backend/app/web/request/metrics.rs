//! What the server counts, for Prometheus.

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Labels = [(&'static str, String); 3];

pub struct Metrics {
    pub registry: Registry,
    pub requests: Family<Labels, Histogram, fn() -> Histogram>,
    pub resident_bytes: Gauge,
    pub cached_runs: Gauge,
    pub uploads: Gauge,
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
