//! Takes in files, folders and archives: from disk for a command, or from an upload for the store.

mod budget;
mod compression;
mod paths;
mod spool;
mod stage;
mod unpack;

pub use self::budget::Budget;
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

fn nothing_readable(refused: &[Remark]) -> IntakeError {
    let causes: Vec<String> = refused.iter().take(10).map(|file| format!("{}: {}", file.path, file.remark)).collect();
    IntakeError::Unreadable(if causes.is_empty() {
        "found no profile, dump or Haskell source".to_owned()
    } else {
        causes.join("\n")
    })
}
