//! What is kept: rows in a SQL database, and the uploaded files in an object store.

mod blobs;
mod runs;
mod sessions;
mod summaries;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{AnyPool, Executor};

pub use self::runs::{BadName, NewRun, ProjectName, RunRecord, StoredFile};
pub use self::summaries::{ListedRun, Summary};

static MIGRATOR: Migrator = sqlx::migrate!();

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("database: {0}")]
    Database(#[from] sqlx::Error),
    #[error("file storage: {0}")]
    Objects(#[from] object_store::Error),
    #[error("file storage: {0}")]
    Io(#[from] std::io::Error),
}

pub type Stored<T> = Result<T, StoreError>;

#[derive(Clone)]
pub struct Store {
    database: AnyPool,
    objects: Arc<dyn ObjectStore>,
    /// For uploads in progress. Emptied at each start.
    pub scratch: PathBuf,
    _lock: Arc<File>,
}

impl Store {
    /// Opens the store in `folder`, or makes it, and clears what a crash left behind.
    pub async fn open(folder: &Path) -> anyhow::Result<Self> {
        let mut private = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private
            .recursive(true)
            .create(folder.join("files"))
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let lock =
            File::create(folder.join("lock")).with_context(|| format!("cannot write to {}", folder.display()))?;
        if lock.try_lock().is_err() {
            bail!("another thunkscope is using {}", folder.display());
        }
        let database = connect(&folder.join("thunkscope.sqlite")).await?;
        match MIGRATOR.run(&database).await {
            Err(MigrateError::VersionMissing(_)) => {
                bail!("{} was written by a newer thunkscope; it has not been changed", folder.display())
            }
            other => other?,
        }
        let scratch = folder.join("scratch");
        if scratch.exists() {
            fs::remove_dir_all(&scratch)?;
        }
        fs::create_dir(&scratch)?;
        blobs::remove_partial_objects(&folder.join("files"))?;
        let objects = Arc::new(LocalFileSystem::new_with_prefix(folder.join("files"))?.with_fsync(true));
        let store = Self { database, objects, scratch, _lock: Arc::new(lock) };
        store.collect_garbage(now() + 1).await?;
        Ok(store)
    }

    pub async fn close(&self) {
        self.database.close().await;
    }
}

async fn connect(file: &Path) -> sqlx::Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let url = format!("sqlite:{}?mode=rwc", utf8_percent_encode(&file.to_string_lossy(), NON_ALPHANUMERIC));
    let options = AnyPoolOptions::new().test_before_acquire(false).after_connect(|connection, _| {
        // An acknowledged upload must outlive a power cut, hence FULL.
        Box::pin(async {
            connection
                .execute("PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
                .await
                .map(drop)
        })
    });
    options.connect(&url).await
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
