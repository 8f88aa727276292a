//! Standard input that is the same for every execution.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::NamedTempFile;

use crate::error::{IoContext, Result};

pub enum Input {
    Empty,
    /// A file, or a device such as a terminal, which is opened again each time.
    Path(PathBuf),
    /// What a pipe held, since it can be read only once.
    Copy(NamedTempFile),
}

impl Input {
    pub fn of(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self::Empty);
        };
        let mut file = File::open(path).or_cannot("read", path)?;
        if !is_pipe(&file) {
            return Ok(Self::Path(path.to_owned()));
        }
        let mut copy = NamedTempFile::new().or_cannot("copy", path)?;
        io::copy(&mut file, &mut copy).or_cannot("copy", path)?;
        Ok(Self::Copy(copy))
    }

    pub fn open(&self) -> Result<Stdio> {
        let path = match self {
            Self::Empty => return Ok(Stdio::null()),
            Self::Path(path) => path,
            Self::Copy(copy) => copy.path(),
        };
        Ok(File::open(path).or_cannot("read", path)?.into())
    }
}

#[cfg(unix)]
fn is_pipe(file: &File) -> bool {
    use std::os::unix::fs::FileTypeExt;
    file.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

#[cfg(not(unix))]
fn is_pipe(_: &File) -> bool {
    false
}
