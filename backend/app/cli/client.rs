//! Requests to a dashboard, which are retried for a while and never wait for ever.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{RequestBuilder, StatusCode};
use tokio::time::{Instant, sleep_until};

use super::warn;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the server cannot be reached")]
    Network(#[from] reqwest::Error),
    #[error("the server took the connection, and then was silent for {} seconds (`--timeout`)", .0.as_secs())]
    Silent(Duration),
    #[error("the server answered {}: {}", .0.as_u16(), .1)]
    Refused(StatusCode, String),
}

impl Failure {
    fn may_pass(&self) -> bool {
        match self {
            Self::Network(_) => true,
            Self::Silent(_) => false,
            Self::Refused(status, _) => matches!(status.as_u16(), 408 | 429 | 500 | 502 | 503 | 504),
        }
    }
}

pub struct Answer {
    pub is_limit_exceeded: bool,
    pub body: Vec<u8>,
}

/// Ends a request that has made no progress for too long.
#[derive(Clone)]
pub struct Watchdog {
    patience: Duration,
    last_progress: Arc<Mutex<Instant>>,
}

impl Watchdog {
    pub fn new(patience: Duration) -> Self {
        Self {
            patience,
            last_progress: Arc::new(Mutex::new(Instant::now())),
        }
    }

    pub fn note_progress(&self) {
        *self.last_progress.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    async fn bark(&self) -> Failure {
        let deadline = || *self.last_progress.lock().unwrap_or_else(PoisonError::into_inner) + self.patience;
        while Instant::now() < deadline() {
            sleep_until(deadline()).await;
        }
        Failure::Silent(self.patience)
    }

    /// Tries for about half a minute.
    pub async fn send_with_retries(&self, request: impl Fn() -> RequestBuilder) -> Result<Answer, Failure> {
        let attempt = async || {
            self.note_progress();
            tokio::select! {
                answer = send(request()) => answer,
                failure = self.bark() => Err(failure),
            }
        };
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(500))
            .with_max_times(6);
        let tell = |failure: &Failure, pause: Duration| {
            warn(&format!("{failure}; trying again in {:.1} s", pause.as_secs_f64()));
        };
        attempt.retry(pauses).when(Failure::may_pass).notify(tell).await
    }
}

async fn send(request: RequestBuilder) -> Result<Answer, Failure> {
    #[derive(serde::Deserialize)]
    struct Refusal {
        error: String,
    }
    let response = request.send().await?;
    let status = response.status();
    let is_limit_exceeded = response
        .headers()
        .get("thunkscope-limits")
        .is_some_and(|value| value == "exceeded");
    let body = response.bytes().await;
    if status.is_success() {
        return Ok(Answer {
            is_limit_exceeded,
            body: body?.into(),
        });
    }
    // A server that refuses an upload may hang up before all of its reason has come.
    let refusal = body.ok().and_then(|body| serde_json::from_slice::<Refusal>(&body).ok());
    let cause = refusal.map_or_else(
        || status.canonical_reason().unwrap_or_default().to_owned(),
        |refusal| refusal.error,
    );
    Err(Failure::Refused(status, cause))
}
