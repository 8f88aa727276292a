//! The heap profile of a runtime before GHC 9.2.4. It is named after the program and written in the
//! working folder, where the user may have one of their own.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{IoContext, Result};

pub struct StrayProfile {
    written: PathBuf,
    in_run: PathBuf,
}

impl StrayProfile {
    /// Gives the program another name if a file is in the way.
    pub fn expect(command: &mut Command, in_run: PathBuf) -> Result<Self> {
        let folder = command.get_current_dir().unwrap_or(Path::new(".")).to_owned();
        let profile_of = |name: &OsStr| folder.join(name).with_added_extension("hp");
        let file_name = Path::new(command.get_program()).file_name().unwrap_or_default();
        let name = file_name
            .to_string_lossy()
            .trim_end_matches(std::env::consts::EXE_SUFFIX)
            .to_owned();
        let mut written = profile_of(name.as_ref());

        #[cfg(unix)]
        if is_taken(&written) {
            let other_name = format!("{name}-{}", std::process::id());
            std::os::unix::process::CommandExt::arg0(command, &other_name);
            written = profile_of(other_name.as_ref());
        }
        if is_taken(&written) {
            return Err(io::Error::from(io::ErrorKind::AlreadyExists)).or_cannot("write", &written);
        }
        Ok(Self { written, in_run })
    }

    /// Moves it into the run, which may be on another file system.
    pub fn collect(self) -> Result<()> {
        if self.written.is_file() {
            fs::copy(&self.written, &self.in_run).or_cannot("copy", &self.written)?;
            fs::remove_file(&self.written).or_cannot("remove", &self.written)?;
        }
        Ok(())
    }
}

fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
