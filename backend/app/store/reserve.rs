//! Room on the disk that is held back from uploads, and given up when the disk is full.
//!
//! SQLite writes even to start, to sign someone in, and to delete a run. Without this, a full store
//! could never be freed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Store, Stored};

#[derive(Clone)]
pub struct Reserve {
    folder: PathBuf,
}

struct Space {
    available: u64,
    /// The size of the reserve on this disk.
    reserved: u64,
}

impl Reserve {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
        }
    }

    fn file(&self) -> PathBuf {
        self.folder.join("reserve")
    }

    #[cfg(unix)]
    fn space(&self) -> Option<Space> {
        let disk = rustix::fs::statvfs(&self.folder)
            .ok()
            .filter(|disk| disk.f_blocks > 0)?;
        let reserved = (disk.f_blocks * disk.f_frsize / 8).min(8 << 20);
        Some(Space {
            available: disk.f_bavail * disk.f_frsize,
            reserved,
        })
    }

    #[cfg(not(unix))]
    fn space(&self) -> Option<Space> {
        None
    }

    pub fn free_if_full(&self) {
        if self.space().is_some_and(|space| space.available < space.reserved / 2) {
            let _ = fs::remove_file(self.file());
        }
    }

    /// Fails only for want of room.
    pub fn hold(&self) -> io::Result<()> {
        let Some(space) = self.space() else { return Ok(()) };
        if self.file().exists() {
            return Ok(());
        }
        if space.available < 2 * space.reserved {
            return Err(io::ErrorKind::StorageFull.into());
        }
        // A file system that compresses would keep no room for zeros.
        let mut noise = blake3::Hasher::new().finalize_xof().take(space.reserved);
        if let Err(error) = File::create(self.file()).and_then(|mut file| io::copy(&mut noise, &mut file)) {
            tracing::warn!(%error, "cannot hold back room on the disk");
        }
        Ok(())
    }
}

impl Store {
    /// Call this before anything that may have to write.
    pub fn free_reserve_if_full(&self) {
        if let Some(reserve) = &self.reserve {
            reserve.free_if_full();
        }
    }

    /// Call this before taking in files, so that they never get the room that the reserve gave up.
    pub fn hold_reserve(&self) -> Stored<()> {
        Ok(self.reserve.as_ref().map_or(Ok(()), Reserve::hold)?)
    }
}
