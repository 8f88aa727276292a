//! The limits on one run.

use std::sync::atomic::{AtomicU64, Ordering};

use super::IntakeError;

/// What one run may still take up. Only files that are of use count, by what they unpack to.
pub struct Budget {
    pub max_bytes: u64,
    bytes: AtomicU64,
    files: AtomicU64,
}

impl Budget {
    pub const DEFAULT_MAX_BYTES: u64 = 8 << 30;
    pub const MAX_FILES: u64 = 200_000;

    pub fn new(max_bytes: u64) -> Self {
        Self {
            max_bytes,
            bytes: AtomicU64::new(0),
            files: AtomicU64::new(0),
        }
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

    pub fn bytes_left(&self) -> u64 {
        self.max_bytes.saturating_sub(self.bytes.load(Ordering::Relaxed))
    }

    /// Refuses bytes that are sure to come, without waiting for them.
    pub fn expect(&self, bytes: u64) -> Result<(), IntakeError> {
        let left = self.bytes_left();
        if bytes > left { self.spend(left + 1, 0) } else { Ok(()) }
    }
}
