//! Keeps each run's summary current, or notes why it can have none.

use std::fs::File;
use std::io;

use tokio::task::spawn_blocking;

use super::examiner::{self, Examined, Task};
use super::{Library, LibraryError};
use crate::store::{RunRecord, Summary};

/// What a summary is marked with. It is stale unless it has one of these.
pub struct Analysers {
    /// The hash of this very binary, so that no change to the analysis can be forgotten.
    of_success: String,
    /// With more memory, a run that failed deserves another try.
    of_failure: String,
}

impl Library {
    /// Makes sure that an examiner has got through the run, and returns the memory that this took.
    pub(super) async fn examined(&self, record: &RunRecord) -> Result<u64, LibraryError> {
        let analysers = self.analysers().await?;
        match self.store.examination(record).await? {
            Some(known) if known.analyser == analysers.of_failure => {
                Err(LibraryError::Unanalysable(known.failure.unwrap_or_default()))
            }
            Some(known)
                if known.analyser == analysers.of_success && known.memory_bytes as u64 <= self.examiners.allowance =>
            {
                Ok(known.memory_bytes as u64)
            }
            _ => self.examine(record).await,
        }
    }

    async fn examine(&self, record: &RunRecord) -> Result<u64, LibraryError> {
        let review = async {
            let mut examiner = self
                .examiners
                .start(Task::Review, u64::MAX, &self.store.scratch)
                .await?;
            examiner.hold(&self.store, &self.store.files(&record.id).await?).await?;
            examiner.finish().await
        };
        match review.await {
            Ok(Examined { summary, .. }) => {
                self.save_summary(record, Ok(&summary)).await;
                Ok(summary.memory_bytes())
            }
            Err(LibraryError::Refused(failure)) => {
                tracing::warn!(run = record.id, project = record.project, %failure, "a run cannot be analysed");
                self.save_summary(record, Err(&failure.to_string())).await;
                Err(LibraryError::Unanalysable(failure.to_string()))
            }
            Err(error) => Err(error),
        }
    }

    /// The run is safe without its summary, which is rebuilt when it is next needed.
    pub(super) async fn summarise(&self, record: &RunRecord) {
        match self.examine(record).await {
            Ok(_) | Err(LibraryError::Unanalysable(_)) => {}
            Err(error) => tracing::warn!(run = record.id, %error, "cannot summarise"),
        }
    }

    pub(super) async fn save_summary(&self, record: &RunRecord, outcome: Result<&Summary, &str>) {
        let save = async {
            let analysers = self.analysers().await?;
            let analyser = match outcome {
                Ok(summary) if summary.has_lost_files => "",
                Ok(_) => &analysers.of_success,
                Err(_) => &analysers.of_failure,
            };
            Ok::<_, LibraryError>(self.store.save_summary(record, analyser, outcome).await?)
        };
        if let Err(error) = save.await {
            tracing::warn!(run = record.id, %error, "cannot save a summary");
        }
    }

    async fn analysers(&self) -> Result<&Analysers, LibraryError> {
        let hash_binary = || -> io::Result<String> {
            let binary = File::open(examiner::own_binary()?)?;
            Ok(blake3::Hasher::new().update_reader(binary)?.finalize().to_hex()[..16].to_owned())
        };
        let identify = async || {
            let of_success = spawn_blocking(hash_binary).await??;
            let of_failure = format!("{of_success} {}", self.examiners.allowance);
            Ok(Analysers { of_success, of_failure })
        };
        self.analysers.get_or_try_init(identify).await
    }

    pub async fn rebuild_summaries(&self) -> Result<(), LibraryError> {
        let Analysers { of_success, of_failure } = self.analysers().await?;
        for record in self.store.runs_without_summary([of_success, of_failure]).await? {
            self.summarise(&record).await;
        }
        Ok(())
    }
}
