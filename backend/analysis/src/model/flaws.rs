//! Why a run's figures may cover less than the work that was meant. Such a run looks better than
//! the program is, so it answers no limit and is no baseline.

use thunkscope_formats::Ending;

use super::files::{FileFormat, FileId, is_source_name};
use super::run::Run;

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

impl Flaw {
    /// Files that were added later do not count, since the run's figures are not theirs.
    pub fn of(run: &Run) -> Option<Self> {
        let is_original = |file: FileId| run.files[file].arrival == 0;
        for execution in &run.executions {
            if let Some(ending) = execution.ending
                && !ending.is_whole()
                && execution.recording.is_some_and(is_original)
            {
                return Some(Self::Ended(ending));
            }
        }
        for own in &run.outputs.heaps {
            if own.heap.is_unfinished && is_original(own.file) {
                return Some(Self::CutShort(run.file_name(own.file).to_owned()));
            }
        }
        for file in run.files.iter().filter(|file| file.arrival == 0) {
            if file.format == FileFormat::Lost && !is_source_name(&file.name) {
                return Some(Self::Lost(file.name.clone()));
            }
            if file.problems.iter().any(|problem| problem.is_cut) {
                return Some(Self::CutShort(file.name.clone()));
            }
        }
        None
    }
}
