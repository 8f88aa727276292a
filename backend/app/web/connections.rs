//! Accepts connections, and keeps those that say or take nothing from crowding out the rest.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::response::Response;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::{Service, ServiceExt};

/// For the head of a request, counted from the end of the last answer.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// For a visitor to take any more of an answer.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_CONNECTIONS: u64 = 2048;

/// Each request carries its own.
#[derive(Default)]
pub struct Connection {
    is_known: AtomicBool,
    crowded_out: CancellationToken,
}

impl Connection {
    /// Somebody has shown a session or a token on it.
    pub fn mark_as_known(&self) {
        self.is_known.store(true, Ordering::Relaxed);
    }
}

/// By age, the oldest first.
#[derive(Clone, Default)]
struct Open(Arc<Mutex<BTreeMap<u64, Arc<Connection>>>>);

impl Open {
    fn all(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Connection>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A stranger's, if there is one.
    fn close_oldest(&self) {
        let mut all = self.all();
        let stranger = all
            .iter()
            .find(|(_, connection)| !connection.is_known.load(Ordering::Relaxed));
        let oldest = stranger.or(all.first_key_value()).map(|(&id, _)| id);
        if let Some(connection) = oldest.and_then(|id| all.remove(&id)) {
            connection.crowded_out.cancel();
        }
    }
}

/// Half of the files that may be open are left for the store and the examiners.
fn connection_limit() -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let files = getrlimit(Resource::Nofile);
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: files.maximum,
                ..files
            },
        );
        getrlimit(Resource::Nofile)
            .current
            .map_or(MAX_CONNECTIONS, |files| MAX_CONNECTIONS.min(files / 2)) as usize
    }
    #[cfg(not(unix))]
    (MAX_CONNECTIONS as usize)
}

pub trait Handler:
    Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static
{
}

impl<S: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static> Handler
    for S
{
}

/// Once `stopping` is cancelled, it finishes the requests in progress and returns.
pub async fn serve(listener: TcpListener, handler: impl Handler, stopping: CancellationToken) {
    let limit = connection_limit();
    let open = Open::default();
    let tasks = TaskTracker::new();
    for id in 0.. {
        let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await else {
            break;
        };
        let Ok((stream, peer)) = accepted else {
            // Most likely the process is out of files.
            open.close_oldest();
            sleep(Duration::from_millis(10)).await;
            continue;
        };
        if open.all().len() >= limit {
            open.close_oldest();
            tokio::task::yield_now().await;
        }
        let connection = Arc::new(Connection::default());
        open.all().insert(id, Arc::clone(&connection));
        let conversation = converse(stream, peer, Arc::clone(&connection), handler.clone(), stopping.clone());
        let open = open.clone();
        tasks.spawn(async move {
            connection.crowded_out.run_until_cancelled(conversation).await;
            open.all().remove(&id);
        });
    }
    drop(listener);
    tasks.close();
    tasks.wait().await;
}

async fn converse(
    mut stream: TcpStream,
    peer: SocketAddr,
    connection: Arc<Connection>,
    handler: impl Handler,
    stopping: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let service = hyper::service::service_fn(move |request: hyper::Request<hyper::body::Incoming>| {
        let mut request = request.map(Body::new);
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(Arc::clone(&connection));
        handler.clone().oneshot(request)
    });
    let mut timed = TimeoutWriter::new(&mut stream);
    timed.set_timeout(Some(WRITE_TIMEOUT));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    let has_ended_well = {
        let mut exchange = pin!(http.serve_connection(TokioIo::new(Box::pin(timed)), service));
        match stopping.run_until_cancelled(exchange.as_mut()).await {
            Some(outcome) => outcome.is_ok(),
            None => {
                exchange.as_mut().graceful_shutdown();
                exchange.await.is_ok()
            }
        }
    };
    if has_ended_well {
        stopping.run_until_cancelled(linger(stream)).await;
    }
}

/// Closing with a refused upload still coming in would reset the connection, and the sender would
/// never see why it was refused.
async fn linger(mut stream: TcpStream) {
    let mut discarded = vec![0; 16 << 10];
    let drain = async { while let Ok(Ok(1..)) = timeout(Duration::from_secs(5), stream.read(&mut discarded)).await {} };
    let _ = timeout(Duration::from_secs(30), drain).await;
}
