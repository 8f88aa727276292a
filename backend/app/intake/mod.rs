//! Takes in files, folders and archives: from disk for a command, or from an upload for the store.

mod paths;
mod stage;
mod unpack;

use std::sync::atomic::{AtomicU64, Ordering};

pub use self::paths::read_paths;
pub use self::stage::{Stage, Staged, StagedFile};

/// Why nothing more is taken in.
#[derive(Debug, thiserror::Error)]
pub enum IntakeError {
    #[error("the run is larger than the limit of {} after decompression (`--max-run-size`)", bytesize::ByteSize(*.0))]
    TooLarge(u64),
    #[error("the run has more than the limit of {} files", Budget::MAX_FILES)]
    TooManyFiles,
    #[error("{0}")]
    Unreadable(String),
    #[error("the upload broke off: {0}")]
    BrokeOff(String),
    #[error("the files could not be stored: {0}")]
    Disk(#[from] std::io::Error),
}

/// A file that was not kept, or not as it was.
#[derive(Debug, Clone, serde::Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Remark {
    pub path: String,
    pub remark: String,
}

/// What one run may still take up. Archives count by what they unpack to.
pub struct Budget {
    max_bytes: u64,
    bytes: AtomicU64,
    files: AtomicU64,
}

impl Budget {
    pub const DEFAULT_MAX_BYTES: u64 = 8 << 30;
    const MAX_FILES: u64 = 200_000;

    pub fn new(max_bytes: u64) -> Self {
        Self { max_bytes, bytes: AtomicU64::new(0), files: AtomicU64::new(0) }
    }

    pub fn spend(&self, bytes: u64, files: u64) -> Result<(), IntakeError> {
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > self.max_bytes {
            return Err(IntakeError::TooLarge(self.max_bytes));
        }
        if self.files.fetch_add(files, Ordering::Relaxed) + files > Self::MAX_FILES {
            return Err(IntakeError::TooManyFiles);
        }
        Ok(())
    }
}

fn nothing_readable(refused: &[Remark]) -> IntakeError {
    let causes: Vec<String> = refused.iter().take(10).map(|file| format!("{}: {}", file.path, file.remark)).collect();
    IntakeError::Unreadable(if causes.is_empty() {
        "found no profile, dump or Haskell source".to_owned()
    } else {
        causes.join("\n")
    })
}
