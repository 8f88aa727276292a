//! The server's side: starts an examiner, feeds it, and ends it at a limit or when nobody waits for it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::TryStreamExt;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::process::{Child, ChildStdin, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::protocol::{CONTENT, Message, ORDER, Order, Task, frame_head};
use crate::intake::Staged;
use crate::library::LibraryError;
use crate::store::{Store, StoredFile, Summary};

/// Why a run cannot be analysed. Trying again would end the same way.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "analysing the run takes more memory than the limit of {}, which is three quarters of the server's `--max-memory`",
        ByteSize(*.0)
    )]
    Memory(u64),
    #[error("analysing the run takes longer than the limit of {} seconds for its size", .0.as_secs())]
    Time(Duration),
    #[error("analysing the run made thunkscope itself fail ({0}); `thunkscope report` on the same files shows how")]
    Crash(ExitStatus),
}

pub struct Examined {
    pub staged: Staged,
    pub summary: Summary,
}

/// All of a server's examiners, which share one allowance of memory.
pub struct Examiners {
    pub allowance: u64,
    next_id: AtomicU64,
    taken: Mutex<HashMap<u64, u64>>,
}

impl Examiners {
    pub fn new(allowance: u64) -> Self {
        Self {
            allowance,
            next_id: AtomicU64::new(0),
            taken: Mutex::default(),
        }
    }

    fn taken(&self) -> MutexGuard<'_, HashMap<u64, u64>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn memory_bytes(&self) -> u64 {
        self.taken().values().sum()
    }

    pub async fn start(self: &Arc<Self>, task: Task, max_bytes: u64, spool: &Path) -> Result<Examiner, LibraryError> {
        let mut command = Command::new(own_binary()?);
        command
            .arg(super::COMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        // It needs none of the server's secrets, and the terminal's Ctrl-C lets uploads finish.
        command.env_clear().kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn()?;
        let input = child.stdin.take().expect("it was asked for");
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&input, 1 << 20);

        let share = Share {
            examiners: Arc::clone(self),
            id: self.next_id.fetch_add(1, Ordering::Relaxed),
        };
        let outcome = AbortOnDropHandle::new(tokio::spawn(supervise(child, share)));
        let mut examiner = Examiner {
            input: BufWriter::with_capacity(256 << 10, input),
            outcome,
            bytes: 0,
        };
        examiner
            .order(&Order::Start {
                task,
                max_bytes,
                spool: spool.to_owned(),
            })
            .await?;
        Ok(examiner)
    }
}

/// On Linux this stays the running binary, even once an upgrade has replaced its file.
pub fn own_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

/// One examiner's part of the allowance, which is free again when this is dropped.
struct Share {
    examiners: Arc<Examiners>,
    id: u64,
}

impl Share {
    /// Where several together take too much, the largest gives way.
    fn grow_to(&self, bytes: u64) -> Result<(), LibraryError> {
        let allowance = self.examiners.allowance;
        if bytes > allowance {
            return Err(Failure::Memory(allowance).into());
        }
        let mut taken = self.examiners.taken();
        taken.insert(self.id, bytes);
        let is_largest = taken.values().all(|&other| other <= bytes);
        if is_largest && taken.values().sum::<u64>() > allowance {
            taken.remove(&self.id);
            return Err(LibraryError::ShortOfMemory);
        }
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.examiners.taken().remove(&self.id);
    }
}

async fn supervise(mut child: Child, share: Share) -> Result<Examined, LibraryError> {
    let mut lines = BufReader::new(child.stdout.take().expect("it was asked for")).lines();
    let mut peak = 0;
    while let Some(line) = lines.next_line().await? {
        match serde_json::from_str(&line) {
            Ok(Message::Memory(bytes)) => {
                peak = bytes.max(peak);
                share.grow_to(bytes)?;
            }
            Ok(Message::Done(outcome)) => {
                let (staged, summary) = (*outcome)?;
                return Ok(Examined {
                    staged,
                    summary: summary.having_taken(peak),
                });
            }
            Err(_) => break,
        }
    }
    let status = child.wait().await?;
    if was_stopped_from_outside(status) {
        return Err(io::Error::other(format!("the process that analyses runs was stopped ({status})")).into());
    }
    Err(Failure::Crash(status).into())
}

/// As by a service manager, which says nothing about the run.
fn was_stopped_from_outside(status: ExitStatus) -> bool {
    #[cfg(unix)]
    {
        use rustix::process::Signal;
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        [Signal::HUP, Signal::INT, Signal::KILL, Signal::TERM]
            .iter()
            .any(|own| Some(own.as_raw()) == signal)
    }
    #[cfg(not(unix))]
    false
}

/// Dropping it ends the process.
pub struct Examiner {
    input: BufWriter<ChildStdin>,
    outcome: AbortOnDropHandle<Result<Examined, LibraryError>>,
    /// Of all the files so far.
    bytes: u64,
}

impl Examiner {
    /// How long the examiner may keep the server waiting: a minute, and another for each 100 MB.
    fn patience(&self) -> Duration {
        Duration::from_secs(60 + 60 * (self.bytes / 100_000_000))
    }

    async fn send(&mut self, kind: u8, payload: &[u8]) -> Result<(), LibraryError> {
        let patience = self.patience();
        let write = async {
            self.input.write_all(&frame_head(kind, payload.len())).await?;
            self.input.write_all(payload).await
        };
        match timeout(patience, write).await {
            Ok(Ok(())) => Ok(()),
            // It has ended early, and its outcome says why.
            Ok(Err(broken)) => Err((&mut self.outcome).await?.err().unwrap_or(broken.into())),
            Err(_) => Err(Failure::Time(patience).into()),
        }
    }

    async fn order(&mut self, order: &Order) -> Result<(), LibraryError> {
        self.send(ORDER, &serde_json::to_vec(order).map_err(io::Error::from)?)
            .await
    }

    /// Gives it the files that a run has.
    pub async fn hold(&mut self, store: &Store, files: &[StoredFile]) -> Result<(), LibraryError> {
        for file in files {
            let Some(mut chunks) = store.chunks(&file.hash).await? else {
                self.order(&Order::Missing(file.clone())).await?;
                continue;
            };
            self.order(&Order::Held(file.clone())).await?;
            self.bytes += file.bytes as u64;
            while let Some(chunk) = chunks.try_next().await.map_err(io::Error::from)? {
                self.send(CONTENT, &chunk).await?;
            }
        }
        Ok(())
    }

    pub async fn start_file(&mut self, name: &str) -> Result<(), LibraryError> {
        self.order(&Order::Sent(name.to_owned())).await
    }

    pub async fn write(&mut self, chunk: &[u8]) -> Result<(), LibraryError> {
        self.bytes += chunk.len() as u64;
        self.send(CONTENT, chunk).await
    }

    pub async fn finish(mut self) -> Result<Examined, LibraryError> {
        self.order(&Order::Finish).await?;
        let patience = self.patience();
        let outcome = async {
            // If this fails, the outcome says why.
            let _ = self.input.flush().await;
            self.outcome.await?
        };
        timeout(patience, outcome).await.map_err(|_| Failure::Time(patience))?
    }
}
