//! Answers that may be too large to hold, and so are sent as they are written.

use std::io::{self, BufWriter, Write};

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use tokio::sync::{Semaphore, mpsc};

use super::error::{Reply, WebError};

/// Each holds a thread for as long as its visitor takes.
const MAX_DOWNLOADS: usize = 128;
const CHUNK_BYTES: usize = 128 << 10;

/// A write fails once the visitor has gone, which ends the work.
struct Chunks(mpsc::Sender<Bytes>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0
            .blocking_send(Bytes::copy_from_slice(chunk))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs `write` on a thread where it may block. If it fails before it has written anything, that is the
/// answer. If it fails later, the connection is broken off, so that a part never passes for the whole.
pub async fn body(write: impl FnOnce(&mut dyn Write) -> Reply<()> + Send + 'static) -> Reply<Body> {
    static TURNS: Semaphore = Semaphore::const_new(MAX_DOWNLOADS);
    let busy = format!("The server is already sending its limit of {MAX_DOWNLOADS} downloads at once.");
    let turn = TURNS
        .try_acquire()
        .map_err(|_| WebError::new(StatusCode::SERVICE_UNAVAILABLE, busy))?;
    let (sender, mut receiver) = mpsc::channel(2);
    let writing = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Chunks(sender));
        write(&mut out)?;
        Ok::<_, WebError>(out.flush()?)
    });
    let Some(first) = receiver.recv().await else {
        writing.await??;
        return Ok(Body::empty());
    };
    let rest = stream::poll_fn(move |context| receiver.poll_recv(context));
    let end = stream::once(writing).filter_map(async |outcome| match outcome {
        Ok(Ok(())) => None,
        _ => Some(Err(io::Error::other("the answer could not be written to its end"))),
    });
    Ok(Body::from_stream(stream::iter([first]).chain(rest).map(Ok).chain(end)))
}
