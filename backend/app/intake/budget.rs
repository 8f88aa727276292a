//! The limits on one run.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use super::IntakeError;

/// What one run may still take up. Archives count by what they unpack to.
pub struct Budget {
    max_bytes: u64,
    bytes: AtomicU64,
    files: AtomicU64,
}

impl Budget {
    pub const DEFAULT_MAX_BYTES: u64 = 8 << 30;
    pub const MAX_FILES: u64 = 200_000;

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

    pub fn bytes_left(&self) -> u64 {
        self.max_bytes.saturating_sub(self.bytes.load(Ordering::Relaxed))
    }

    /// Refuses bytes that are sure to come, without waiting for them.
    pub fn expect(&self, bytes: u64) -> Result<(), IntakeError> {
        let left = self.bytes_left();
        if bytes > left { self.spend(left + 1, 0) } else { Ok(()) }
    }

    /// Spends what is read. `size` is the least that `reader` holds.
    pub fn metered<R: Read>(&self, reader: R, size: u64) -> impl Read {
        Metered { reader, budget: self, size, read: 0 }
    }
}

struct Metered<'a, R> {
    reader: R,
    budget: &'a Budget,
    size: u64,
    read: u64,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        /// An unrelated file is put down before this, and may be of any size.
        const GLANCE: u64 = 1 << 20;
        let count = self.reader.read(buffer)?;
        self.read += count as u64;
        let to_come = if self.read > GLANCE { self.size.saturating_sub(self.read) } else { 0 };
        self.budget.spend(count as u64, 0).and_then(|()| self.budget.expect(to_come)).map_err(io::Error::other)?;
        Ok(count)
    }
}
