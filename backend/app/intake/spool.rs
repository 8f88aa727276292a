//! An upload's files on disk: compressed, and end to end in one temporary file. A build folder has
//! thousands, and making a file and a compressor for each would take longer than reading them.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncSeekExt};
use zstd::zstd_safe::{CCtx, CParameter};

/// The temporary file, which is deleted with the last copy of this.
#[derive(Clone)]
pub struct SpoolFile(Arc<TempPath>);

/// Where one zstd frame lies in it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spooled {
    start: u64,
    pub size: u64,
}

impl SpoolFile {
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(NamedTempFile::new_in(folder)?.into_temp_path())))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub async fn open(self, frame: Spooled) -> io::Result<impl AsyncRead + Unpin> {
        let mut file = tokio::fs::File::open(self.path()).await?;
        file.seek(SeekFrom::Start(frame.start)).await?;
        Ok(file.take(frame.size))
    }
}

pub struct SpoolWriter {
    path: PathBuf,
    /// Opened for the first file, since a run that is only read has none.
    file: Option<File>,
    context: CCtx<'static>,
    /// Where the last file that was kept ends.
    end: u64,
}

impl SpoolWriter {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            file: None,
            context: CCtx::create(),
            end: 0,
        }
    }

    /// Starts a file, in the place of any that was started and not kept.
    pub fn start(&mut self) -> io::Result<zstd::Encoder<'_, &File>> {
        let file = match self.file.take() {
            Some(file) => file,
            None => File::options().write(true).open(&self.path)?,
        };
        let mut file = &*self.file.insert(file);
        file.seek(SeekFrom::Start(self.end))?;
        let mut compressor = zstd::Encoder::with_context(file, &mut self.context);
        compressor.set_parameter(CParameter::CompressionLevel(1))?;
        Ok(compressor)
    }

    /// Keeps the file that was started last, whose compressor has finished at `end`.
    pub fn keep(&mut self, end: u64) -> Spooled {
        let start = std::mem::replace(&mut self.end, end);
        Spooled {
            start,
            size: end - start,
        }
    }

    /// The content of a file that was kept.
    pub fn reread(&self, frame: Spooled) -> io::Result<impl Read + use<>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(frame.start))?;
        zstd::Decoder::new(file.take(frame.size))
    }
}
