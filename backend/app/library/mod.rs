//! Stored runs, parsed on demand and cached within a memory budget.

mod cache;
mod memory;

use std::ops::Deref;
use std::sync::Arc;

use rayon::prelude::*;
use thunkscope_analysis::{Run, read_file};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use self::cache::{Cache, Slot};
pub use self::memory::resident_bytes;
use crate::intake::{Budget, IntakeError, Stage, Staged};
use crate::store::{DAY, NewRun, RunRecord, Store, StoreError, StoredFile, Summary, now};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub run_bytes: u64,
    /// For the whole process.
    pub memory_bytes: u64,
    pub concurrent_uploads: usize,
}

impl Limits {
    /// For a command that works on a store by itself.
    pub fn for_command(run_bytes: u64) -> Self {
        Self { run_bytes, memory_bytes: 1 << 30, concurrent_uploads: 4 }
    }

    /// Parsing Core takes three times its size, and most of the memory is for what has been parsed.
    fn parsing_kibibytes(self) -> u32 {
        ((self.memory_bytes / 8) >> 10).clamp(8, 1 << 28) as u32
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error(transparent)]
    Intake(#[from] IntakeError),
    #[error("the server is already taking in its limit of {0} uploads at once (`--max-uploads`); try again shortly")]
    Busy(usize),
    #[error("the run was deleted")]
    Gone,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the stored file {0} cannot be read: {1}")]
    Damaged(String, String),
    #[error(transparent)]
    Panicked(#[from] tokio::task::JoinError),
}

#[derive(Clone)]
pub struct Library {
    pub store: Store,
    limits: Limits,
    uploads: Arc<Semaphore>,
    /// A permit for each kibibyte of the files that are being parsed.
    parsing: Arc<Semaphore>,
    cache: Arc<Cache>,
}

/// A parsed run, which stays in the cache while this is held.
#[derive(Clone)]
pub struct Loaded(Slot);

impl Deref for Loaded {
    type Target = Run;

    fn deref(&self) -> &Run {
        self.0.get().expect("only a filled slot is handed out")
    }
}

impl Library {
    pub fn new(store: Store, limits: Limits) -> Self {
        let (uploads, parsing) =
            (Semaphore::new(limits.concurrent_uploads), Semaphore::new(limits.parsing_kibibytes() as usize));
        let cache = Arc::new(Cache::default());
        let watched = Arc::clone(&cache);
        std::thread::spawn(move || watched.hold_within(limits.memory_bytes));
        Self { store, limits, uploads: uploads.into(), parsing: parsing.into(), cache }
    }

    /// Runs `fill` on a thread where it may block.
    pub async fn stage(
        &self,
        fill: impl FnOnce(&mut Stage) -> Result<(), IntakeError> + Send + 'static,
    ) -> Result<Staged, LibraryError> {
        self.stage_beside(&[], fill).await
    }

    /// The files that a run already has count against its limits.
    pub async fn stage_beside(
        &self,
        held: &[StoredFile],
        fill: impl FnOnce(&mut Stage) -> Result<(), IntakeError> + Send + 'static,
    ) -> Result<Staged, LibraryError> {
        let permit = Arc::clone(&self.uploads)
            .try_acquire_owned()
            .map_err(|_| LibraryError::Busy(self.limits.concurrent_uploads))?;
        let budget = Budget::new(self.limits.run_bytes);
        budget.spend(held.iter().map(|file| file.bytes as u64).sum(), held.len() as u64)?;
        let mut stage = Stage::new(budget, self.store.scratch.clone());
        let staged = spawn_blocking(move || {
            let _permit = permit;
            fill(&mut stage).and_then(|()| stage.finish())
        });
        Ok(staged.await??)
    }

    pub async fn create_run(&self, new: NewRun, staged: Staged) -> Result<RunRecord, LibraryError> {
        let (record, is_new) = self.store.create_run(new, &staged).await?;
        if !is_new {
            return Ok(record);
        }
        // What was parsed on the way in is the run, unless files were renamed or dropped as repeats.
        let stored = self.store.files(&record.id).await?;
        if stored.iter().map(|file| &file.path).eq(staged.files.iter().map(|file| &file.path)) {
            self.cache.slot(&record).get_or_try_init(|| spawn_blocking(|| Run::link(staged.read))).await?;
        }
        self.summarise(&record).await;
        Ok(record)
    }

    pub async fn add_files(&self, record: &RunRecord, staged: Staged) -> Result<(), LibraryError> {
        if !self.store.add_files(&record.id, &staged).await? {
            return Err(LibraryError::Gone);
        }
        drop(staged);
        self.forget(record).await;
        self.summarise(&self.store.run(&record.id).await?.ok_or(LibraryError::Gone)?).await;
        Ok(())
    }

    pub async fn delete_run(&self, record: &RunRecord) -> Result<(), LibraryError> {
        self.store.delete_run(&record.id, false).await?;
        self.forget(record).await;
        Ok(())
    }

    async fn forget(&self, record: &RunRecord) {
        let slot = self.cache.forget(record);
        let _ = spawn_blocking(|| drop(slot)).await;
    }

    /// Requests that arrive while a run is being parsed wait for that one parse.
    pub async fn load(&self, record: &RunRecord) -> Result<Loaded, LibraryError> {
        let slot = self.cache.slot(record);
        if slot.initialized() {
            return Ok(Loaded(slot));
        }
        // On a task of its own, so that the parse outlives a visitor who gives up.
        let (library, id) = (self.clone(), record.id.clone());
        tokio::spawn(async move {
            slot.get_or_try_init(|| library.parse(&id)).await?;
            Ok(Loaded(slot))
        })
        .await?
    }

    async fn parse(&self, id: &str) -> Result<Run, LibraryError> {
        let (files, store, runtime) = (self.store.files(id).await?, self.store.clone(), Handle::current());
        // Large runs take turns, and leave room for small ones to pass.
        let kibibytes = files.iter().map(|file| file.bytes as u64).sum::<u64>() >> 10;
        let _turn =
            self.parsing.acquire_many(kibibytes.min((self.limits.parsing_kibibytes() / 4 * 3).into()) as u32).await;
        tracing::debug!(run = id, "parsing");
        let read = move |file: &StoredFile| {
            read_file(&file.path, store.reader(&file.hash, &runtime)?)
                .map_err(|cause| LibraryError::Damaged(file.path.clone(), cause.to_string()))
        };
        spawn_blocking(move || Ok(Run::link(files.par_iter().map(read).collect::<Result<_, LibraryError>>()?))).await?
    }

    /// The run is safe without its summary, which the next start would rebuild.
    async fn summarise(&self, record: &RunRecord) {
        let save = async {
            let run = self.load(record).await?;
            let summary = spawn_blocking(move || Summary::of(&run)).await?;
            Ok::<_, LibraryError>(self.store.save_summary(record, &summary).await?)
        };
        if let Err(error) = save.await {
            tracing::warn!(run = record.id, %error, "cannot summarise");
        }
    }

    /// What a server does from time to time. Runs are deleted only if `keep_days` is set.
    pub async fn tidy(&self, keep_days: Option<u32>) -> Result<(), StoreError> {
        if let Some(days) = keep_days {
            for record in self.store.runs_before(now() - i64::from(days) * DAY).await? {
                tracing::info!(run = record.id, project = record.project, "deleting an old run");
                self.store.delete_run(&record.id, true).await?;
            }
        }
        self.store.remove_expired_secrets().await?;
        self.store.collect_garbage(now() - DAY).await?;
        self.rebuild_summaries().await
    }

    pub fn cached_runs(&self) -> usize {
        self.cache.runs()
    }

    pub fn uploads_in_progress(&self) -> usize {
        self.limits.concurrent_uploads - self.uploads.available_permits()
    }

    pub async fn rebuild_summaries(&self) -> Result<(), StoreError> {
        for record in self.store.runs_without_summary().await? {
            self.summarise(&record).await;
        }
        Ok(())
    }
}
