//! Folders to build in.
//!
//! A build tool leaves the dumps of modules that are no longer built, and GHC does not compile again
//! for every change of flags. So a folder is emptied when what it was built for has changed.

use std::fs;
use std::path::Path;

use crate::error::{Error, IoContext, Result};

/// Holds the settings, and shows that the folder is ours to empty.
const STAMP: &str = "thunkscope-settings.txt";

/// Whether the folder's contents were built with these settings.
pub fn is_current(folder: &Path, settings: &str) -> bool {
    fs::read_to_string(folder.join(STAMP)).is_ok_and(|earlier| earlier == settings)
}

pub fn prepare_empty(folder: &Path, settings: &str) -> Result<()> {
    let stamp = folder.join(STAMP);
    if stamp.is_file() {
        fs::remove_dir_all(folder).or_cannot("empty", folder)?;
    } else if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::BuildFolderInUse(folder.to_owned()));
    }
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    fs::write(&stamp, settings).or_cannot("write", &stamp)
}
