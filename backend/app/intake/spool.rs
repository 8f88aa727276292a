//! An upload's files on disk: compressed, and end to end in one temporary file. A build folder has
//! thousands, and making a file and a compressor for each would take longer than reading them.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use tempfile::{NamedTempFile, TempPath};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncSeekExt};
use zstd::zstd_safe::{CCtx, CParameter};

pub struct Spool {
    file: File,
    path: Arc<TempPath>,
    context: CCtx<'static>,
    /// Where the last file that was kept ends.
    end: u64,
}

impl Spool {
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        let (file, path) = NamedTempFile::new_in(folder)?.into_parts();
        Ok(Self { file, path: Arc::new(path), context: CCtx::create(), end: 0 })
    }

    /// Starts a file, in the place of any that was started and not kept.
    pub fn start(&mut self) -> io::Result<zstd::Encoder<'_, &File>> {
        self.file.seek(SeekFrom::Start(self.end))?;
        let mut compressor = zstd::Encoder::with_context(&self.file, &mut self.context);
        compressor.set_parameter(CParameter::CompressionLevel(1))?;
        Ok(compressor)
    }

    /// Keeps the file whose compressor has just finished.
    pub fn keep(&mut self) -> io::Result<Spooled> {
        let start = std::mem::replace(&mut self.end, self.file.stream_position()?);
        Ok(Spooled { path: Arc::clone(&self.path), start, size: self.end - start })
    }
}

/// One zstd frame of a spool, which is deleted with the last of these.
#[derive(Clone)]
pub struct Spooled {
    path: Arc<TempPath>,
    start: u64,
    pub size: u64,
}

impl Spooled {
    pub async fn open(self) -> io::Result<impl AsyncRead + Unpin> {
        let mut file = tokio::fs::File::open(&*self.path).await?;
        file.seek(SeekFrom::Start(self.start)).await?;
        Ok(file.take(self.size))
    }
}
