//! Why a run's figures may cover less than the work that was meant. Such a run looks better than
//! the program is, so it answers no limit and is no baseline.

use thunkscope_formats::Ending;

use crate::files::{FileFormat, is_source_name};
use crate::run::{FileId, Run};

/// Completes "the run …".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("is of a program that {0}")]
    Ended(Ending),
    #[error("has a file that is cut short, {0}")]
    CutShort(String),
    #[error("has lost a file, {0}")]
    Lost(String),
}

impl Run {
    /// The names of the stored files that could not be had.
    pub fn lost_files(&self) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .filter(|file| file.format == FileFormat::Lost)
            .map(|file| &*file.name)
    }

    pub fn has_lost_files(&self) -> bool {
        self.lost_files().next().is_some()
    }

    /// Files that were added later do not count, since the run's figures are not theirs.
    pub fn flaw(&self) -> Option<Flaw> {
        let is_original = |file: FileId| self.files[file].arrival == 0;
        let recordings = self.recordings.iter().filter(|(file, _)| is_original(*file));
        let mut endings = recordings
            .flat_map(|(_, recording)| &recording.executions)
            .map(|own| own.ending);
        if let Some(ending) = endings.find(|ending| !ending.is_whole()) {
            return Some(Flaw::Ended(ending));
        }
        let unfinished = self
            .heaps
            .iter()
            .find(|linked| linked.heap.is_unfinished && is_original(linked.file));
        if let Some(linked) = unfinished {
            return Some(Flaw::CutShort(self.file_name(linked.file).to_owned()));
        }
        self.files.iter().filter(|file| file.arrival == 0).find_map(|file| {
            if file.format == FileFormat::Lost && !is_source_name(&file.name) {
                Some(Flaw::Lost(file.name.clone()))
            } else if file.problems.iter().any(|problem| problem.is_cut) {
                Some(Flaw::CutShort(file.name.clone()))
            } else {
                None
            }
        })
    }
}
