//! Stored runs, parsed on demand and cached within a memory budget.

use std::sync::Arc;

use moka::future::Cache;
use moka::policy::EvictionPolicy;
use rayon::prelude::*;
use thunkscope_analysis::{Run, read_file};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::intake::{Budget, IntakeError, Stage, Staged};
use crate::store::{DAY, NewRun, RunRecord, Store, StoreError, StoredFile, Summary, now};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub run_bytes: u64,
    pub cache_bytes: u64,
    pub concurrent_uploads: usize,
}

impl Limits {
    /// For a command that works on a store by itself.
    pub fn for_command(run_bytes: u64, cache_bytes: u64) -> Self {
        Self { run_bytes, cache_bytes, concurrent_uploads: 4 }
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
    /// Several requests waited for one load, and share its failure.
    #[error(transparent)]
    Shared(#[from] Arc<LibraryError>),
}

#[derive(Clone)]
pub struct Library {
    pub store: Store,
    limits: Limits,
    uploads: Arc<Semaphore>,
    /// By run and revision, so that a changed run is simply another entry.
    cache: Cache<(String, i64), Arc<Run>>,
}

impl Library {
    pub fn new(store: Store, limits: Limits) -> Self {
        let capacity = (limits.cache_bytes >> 10).clamp(1, u32::MAX.into());
        // A run over the whole budget stays alone, or each click on it would parse it again.
        let weigh = move |_: &_, run: &Arc<Run>| (run.memory_bytes() as u64 >> 10).clamp(1, capacity) as u32;
        let cache =
            Cache::builder().max_capacity(capacity).weigher(weigh).eviction_policy(EvictionPolicy::lru()).build();
        Self { store, limits, uploads: Arc::new(Semaphore::new(limits.concurrent_uploads)), cache }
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
            let run = spawn_blocking(|| Arc::new(Run::link(staged.read))).await?;
            self.cache.insert((record.id.clone(), record.revision), run).await;
            self.cache.run_pending_tasks().await;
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
        self.cache.invalidate(&(record.id.clone(), record.revision)).await;
    }

    /// Requests that arrive while a run is being parsed wait for that one parse.
    pub async fn load(&self, record: &RunRecord) -> Result<Arc<Run>, LibraryError> {
        let key = (record.id.clone(), record.revision);
        if let Some(run) = self.cache.get(&key).await {
            return Ok(run);
        }
        // On a task of its own, so that the parse outlives a visitor who gives up.
        let library = self.clone();
        tokio::spawn(async move {
            let run = library.cache.try_get_with_by_ref(&key, library.parse(&key.0)).await?;
            library.cache.run_pending_tasks().await;
            Ok(run)
        })
        .await?
    }

    async fn parse(&self, id: &str) -> Result<Arc<Run>, LibraryError> {
        let (files, store, runtime) = (self.store.files(id).await?, self.store.clone(), Handle::current());
        tracing::debug!(run = id, "parsing");
        let read = move |file: &StoredFile| {
            read_file(&file.path, store.reader(&file.hash, &runtime)?)
                .map_err(|cause| LibraryError::Damaged(file.path.clone(), cause.to_string()))
        };
        spawn_blocking(move || {
            Ok(Arc::new(Run::link(files.par_iter().map(read).collect::<Result<_, LibraryError>>()?)))
        })
        .await?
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

    pub fn cached_bytes(&self) -> u64 {
        self.cache.weighted_size() << 10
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
