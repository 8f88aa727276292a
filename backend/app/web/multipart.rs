//! The files of a multipart request, piece by piece, so that none is ever held in memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::multipart::{Field, MultipartError, MultipartRejection};
use axum::extract::{FromRequest, Multipart, Request};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout};

use crate::intake::IntakeError;

/// A sender may keep the server waiting this long for each `MIN_BYTES`.
const PATIENCE: Duration = Duration::from_secs(120);
const MIN_BYTES: usize = 64 << 10;
/// The parser keeps all that it gets while it looks for the start of a part.
const MAX_HELD: usize = 16 << 20;

pub struct Parts {
    multipart: Multipart,
    /// The bytes that went into the parser since anything last came out.
    held: Arc<AtomicUsize>,
}

pub struct Part<'a> {
    field: Field<'a>,
    held: &'a AtomicUsize,
}

impl<S: Send + Sync> FromRequest<S> for Parts {
    type Rejection = MultipartRejection;

    async fn from_request(request: Request, state: &S) -> Result<Self, Self::Rejection> {
        let held = Arc::default();
        let request = request.map(|body| Body::from_stream(paced(guarded(body, Arc::clone(&held)))));
        Ok(Self {
            multipart: Multipart::from_request(request, state).await?,
            held,
        })
    }
}

impl Parts {
    pub async fn next(&mut self) -> Result<Option<Part<'_>>, IntakeError> {
        let field = self.multipart.next_field().await.map_err(|cause| broke_off(&cause))?;
        self.held.store(0, Ordering::Relaxed);
        Ok(field.map(|field| Part {
            field,
            held: &self.held,
        }))
    }
}

impl Part<'_> {
    /// `None` unless it is a `file` field.
    pub fn file_name(&self) -> Option<&str> {
        (self.field.name() == Some("file")).then(|| self.field.file_name().unwrap_or_default())
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, IntakeError> {
        let chunk = self.field.chunk().await.map_err(|cause| broke_off(&cause))?;
        self.held.store(0, Ordering::Relaxed);
        Ok(chunk)
    }
}

fn broke_off(error: &MultipartError) -> IntakeError {
    let causes = std::iter::successors(Some::<&dyn std::error::Error>(error), |error| error.source());
    IntakeError::BrokeOff(causes.last().unwrap_or(error).to_string())
}

/// How long the sender has kept the server waiting for the present `MIN_BYTES`, and how many of them have come.
#[derive(Default)]
struct Pace {
    waited: Duration,
    bytes: usize,
}

/// Ends after its first error, so that whoever reads on does not wait for ever.
fn guarded(body: Body, held: Arc<AtomicUsize>) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold(
        (body.into_data_stream(), held, Pace::default()),
        async |(mut chunks, held, mut pace)| {
            let asked = Instant::now();
            let next = timeout(PATIENCE.saturating_sub(pace.waited), chunks.try_next()).await;
            let next = next.map_err(|_| io::Error::other("it is slower than the limit of 64 KiB in 2 minutes"))?;
            let Some(chunk) = next.map_err(io::Error::other)? else {
                return Ok(None);
            };
            pace.waited += asked.elapsed();
            pace.bytes += chunk.len();
            if pace.bytes >= MIN_BYTES {
                pace = Pace::default();
            }
            if held.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_HELD {
                return Err(io::Error::other(
                    "no part starts within the limit of 16 MiB; is it really multipart?",
                ));
            }
            Ok(Some((chunk, (chunks, held, pace))))
        },
    )
}

/// Pauses before each item, and before the end. The parser reads for as long as there is no pause,
/// and multer 3.1 calls a body incomplete if its first boundary and its end come without one between.
fn paced<T>(items: impl Stream<Item = T>) -> impl Stream<Item = T> {
    items.map(Some).chain(stream::iter([None])).filter_map(|item| async {
        tokio::task::yield_now().await;
        item
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "--x\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\ntext";

    async fn files(body: Body) -> Result<Vec<(String, String)>, IntakeError> {
        let request = Request::builder().header("content-type", "multipart/form-data; boundary=x");
        let mut parts = Parts::from_request(request.body(body).unwrap(), &()).await.unwrap();
        let mut files = Vec::new();
        while let Some(mut part) = parts.next().await? {
            let mut text = String::new();
            while let Some(chunk) = part.chunk().await? {
                text += str::from_utf8(&chunk).unwrap();
            }
            files.push((part.file_name().unwrap().to_owned(), text));
        }
        Ok(files)
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_that_only_drips_is_ended() {
        let drops = stream::repeat("x").then(async |drop| {
            tokio::time::sleep(Duration::from_secs(10)).await;
            drop
        });
        let body = Body::from_stream(stream::iter([START]).chain(drops).map(Ok::<_, io::Error>));
        assert!(
            files(body)
                .await
                .unwrap_err()
                .to_string()
                .contains("slower than the limit")
        );
    }

    #[tokio::test]
    async fn a_body_that_arrives_all_at_once_is_whole() {
        let body = Body::from(format!("{START}\r\n--x--\r\n"));
        assert_eq!(files(body).await.unwrap(), [("a".to_owned(), "text".to_owned())]);
    }

    #[tokio::test]
    async fn a_body_that_fails_is_not_waited_for_and_its_cause_is_told() {
        let chunks = [Ok(START), Ok(" and"), Ok(" more"), Err(io::Error::other("cut"))];
        let body = Body::from_stream(stream::iter(chunks).chain(stream::pending()));
        assert_eq!(files(body).await.unwrap_err().to_string(), "the upload broke off: cut");
    }
}
