//! Of the sources in a folder or an archive, only those that the run refers to are taken.

use thunkscope_analysis::model::{Candidate, FileFormat, Origin, ReadFile, References};

use super::unpack::Plain;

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
