//! The files of a multipart request, each as a reader that never holds it in memory.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{FromRequest, Multipart, Request};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};

use crate::intake::IntakeError;

/// A sender who falls silent must not hold one of the few places for ever.
const PATIENCE: Duration = Duration::from_secs(120);
/// The parser keeps all that it gets while it looks for the start of a part.
const MAX_HELD: usize = 16 << 20;

pub struct Parts {
    multipart: Multipart,
    /// The bytes that went into the parser since anything last came out.
    held: Arc<AtomicUsize>,
}

impl<S: Send + Sync> FromRequest<S> for Parts {
    type Rejection = MultipartRejection;

    async fn from_request(request: Request, state: &S) -> Result<Self, Self::Rejection> {
        let held = Arc::default();
        let request = request.map(|body| Body::from_stream(paced(guarded(body, Arc::clone(&held)))));
        Ok(Self { multipart: Multipart::from_request(request, state).await?, held })
    }
}

impl Parts {
    /// Calls `take` with the name and content of each `file` field. It blocks.
    pub fn for_each_file(
        self,
        mut take: impl FnMut(&str, &mut dyn Read) -> Result<(), IntakeError>,
    ) -> Result<(), IntakeError> {
        let (Self { mut multipart, held }, runtime) = (self, Handle::current());
        let came_out = || held.store(0, Ordering::Relaxed);
        while let Some(field) = runtime.block_on(multipart.next_field()).map_err(|cause| broke_off(&cause))? {
            came_out();
            let name = (field.name() == Some("file")).then(|| field.file_name().unwrap_or_default().to_owned());
            let mut failure = None;
            let chunks =
                field.inspect_ok(|_| came_out()).inspect_err(|cause| _ = failure.get_or_insert(broke_off(cause)));
            let mut content = SyncIoBridge::new(StreamReader::new(chunks.map_err(io::Error::other)));
            let taken = name.map_or(Ok(()), |name| take(&name, &mut content));
            let passed = taken.and_then(|()| Ok(io::copy(&mut content, &mut io::sink()).map(drop)?));
            failure.map_or(passed, Err)?;
        }
        Ok(())
    }
}

fn broke_off(error: &MultipartError) -> IntakeError {
    let causes = std::iter::successors(Some::<&dyn std::error::Error>(error), |error| error.source());
    IntakeError::BrokeOff(causes.last().unwrap_or(error).to_string())
}

/// Ends after its first error, so that whoever reads on does not wait for ever.
fn guarded(body: Body, held: Arc<AtomicUsize>) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold((body.into_data_stream(), held), async |(mut chunks, held)| {
        let next = tokio::time::timeout(PATIENCE, chunks.try_next()).await;
        let next = next.map_err(|_| io::Error::other("nothing came for the limit of 2 minutes"))?;
        let Some(chunk) = next.map_err(io::Error::other)? else { return Ok(None) };
        if held.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > MAX_HELD {
            return Err(io::Error::other("no part starts within the limit of 16 MiB; is it really multipart?"));
        }
        Ok(Some((chunk, (chunks, held))))
    })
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

    /// Like the stage, it takes a failed read for a damaged file, and goes on.
    async fn files(body: Body) -> Result<Vec<(String, String)>, IntakeError> {
        let request = Request::builder().header("content-type", "multipart/form-data; boundary=x");
        let parts = Parts::from_request(request.body(body).unwrap(), &()).await.unwrap();
        let read = tokio::task::spawn_blocking(|| {
            let mut files = Vec::new();
            let take = |name: &str, content: &mut dyn Read| {
                files.push((name.to_owned(), io::read_to_string(content).unwrap_or_default()));
                Ok(())
            };
            parts.for_each_file(take).map(|()| files)
        });
        read.await.unwrap()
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
