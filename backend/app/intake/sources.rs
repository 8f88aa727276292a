//! Of the sources in a folder or an archive, only those that the run refers to are taken.

use std::fs::File;
use std::path::{Path, PathBuf};

use thunkscope_analysis::{Candidate, FileFormat, Origin, ReadFile, References, is_source_name, read_file};

use super::unpack::Plain;
use super::walk::files_under;

/// A file that has been read, with how it came.
pub struct Arrived {
    pub read: ReadFile,
    origin: Origin,
    archives: u8,
}

impl Arrived {
    pub fn new(read: ReadFile, plain: &Plain) -> Self {
        Self {
            read,
            origin: plain.origin,
            archives: plain.archives,
        }
    }

    fn needs_reference(&self) -> bool {
        self.origin == Origin::Found && self.read.format == FileFormat::Haskell
    }
}

/// For each of `files`, whether it belongs to a run that has the `held` ones too.
pub fn belonging(files: &[&Arrived], held: &[&ReadFile]) -> Vec<bool> {
    let candidates: Vec<Candidate> = files
        .iter()
        .filter(|file| file.needs_reference())
        .map(|file| Candidate {
            file: &file.read,
            archives: file.archives,
        })
        .collect();
    if candidates.is_empty() {
        return vec![true; files.len()];
    }
    let references = References::of(files.iter().map(|file| &file.read).chain(held.iter().copied()));
    let mut is_selected = references.select(&candidates).into_iter();
    files
        .iter()
        .map(|file| !file.needs_reference() || is_selected.next() == Some(true))
        .collect()
}

/// The sources under `folder` that these dumps were compiled from, among those that `may_be_source`.
pub fn sources_referred_to(dumps: &[PathBuf], folder: &Path, may_be_source: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let read = |path: &Path| read_file(&path.to_string_lossy(), File::open(path).ok()?, Origin::Found).ok();
    let dumps: Vec<ReadFile> = dumps.iter().filter_map(|path| read(path)).collect();
    let (found, _) = files_under(&[folder.to_owned()]);
    let sources = found
        .into_iter()
        .filter(|input| is_source_name(&input.short_name) && may_be_source(&input.path));
    let sources: Vec<(ReadFile, PathBuf)> = sources
        .filter_map(|input| Some((read(&input.path)?, input.path)))
        .collect();
    let candidates: Vec<Candidate> = sources
        .iter()
        .map(|(file, _)| Candidate { file, archives: 0 })
        .collect();
    let is_selected = References::of(&dumps).select(&candidates);
    sources
        .into_iter()
        .zip(is_selected)
        .filter(|(_, is_selected)| *is_selected)
        .map(|((_, path), _)| path)
        .collect()
}
