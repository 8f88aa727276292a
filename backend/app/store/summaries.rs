//! The few figures of each run that lists and trends need, so that none has to parse anything.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thunkscope_analysis::compare::stable_name;
use thunkscope_analysis::{Counting, Finding, Run};

use super::rows::{self, Column, signed};
use super::{RunRecord, Store, Stored, plain_text};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    total_alloc: Option<u64>,
    /// Whether a `.prof` gave the total.
    has_profile: bool,
    peak_heap: Option<u64>,
    headline: String,
    flaw: Option<String>,
    centres: BTreeMap<String, u64>,
    /// The store may be mended, so such a summary holds only for now.
    pub has_lost_files: bool,
    /// What analysing the run took, if that was measured.
    memory_bytes: u64,
}

/// What came of analysing a run.
#[derive(Debug, sqlx::FromRow)]
pub struct Examination {
    /// Who did it; see [`Store::save_summary`].
    pub analyser: String,
    pub failure: Option<String>,
    pub memory_bytes: i64,
}

impl Summary {
    pub fn of(run: &Run) -> Self {
        let diagnosis = |finding: &Finding| {
            let place = finding
                .centre
                .as_ref()
                .map(|centre| format!(" in `{}`", run.centre_name(centre)))
                .unwrap_or_default();
            format!("{}{place}: {}.", finding.kind.title(), finding.stake)
        };
        let allocators = || run.centres.indices().filter(|&centre| run.alloc(centre) > 0);
        let dearest = || {
            Some(format!(
                "`{}` allocates most.",
                run.centres[allocators().max_by_key(|&centre| run.alloc(centre))?].label()
            ))
        };
        let mut centres = BTreeMap::<String, u64>::new();
        for centre in allocators() {
            let sum = centres.entry(Self::centre_key(&run.centres[centre])).or_default();
            *sum = sum.saturating_add(run.alloc(centre));
        }
        Self {
            total_alloc: run.total_alloc(),
            has_profile: run
                .counted_alloc()
                .is_some_and(|(counting, _)| counting == Counting::Profile),
            peak_heap: run.peak_heap(),
            headline: plain_text(
                &run.findings()
                    .first()
                    .map(diagnosis)
                    .or_else(dearest)
                    .unwrap_or_default(),
            ),
            flaw: run.flaw().map(|flaw| plain_text(&format!("The run {flaw}."))),
            centres,
            has_lost_files: run.has_lost_files(),
            memory_bytes: 0,
        }
    }

    pub fn having_taken(self, memory_bytes: u64) -> Self {
        Self { memory_bytes, ..self }
    }

    pub fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    /// The name by which a centre is followed from run to run.
    pub fn centre_key(centre: &thunkscope_formats::Centre) -> String {
        let (module, name) = stable_name(centre);
        plain_text(&format!("{module}.{name}"))
    }
}

impl Store {
    /// Keeps a summary, or why there can be none. It counts as current while `analyser` is among
    /// those that are asked for. Does nothing if the run has changed or gone meanwhile.
    pub async fn save_summary(
        &self,
        record: &RunRecord,
        analyser: &str,
        outcome: Result<&Summary, &str>,
    ) -> Stored<()> {
        let none = Summary::default();
        let summary = outcome.unwrap_or(&none);
        let mut transaction = self.database.begin().await?;
        let upsert = "INSERT INTO run_summaries (run, analyser, revision, total_alloc, has_profile, peak_heap, headline,
                                                 flaw, failure, memory_bytes)
                      SELECT id, $2, revision, $4, $5, $6, $7, NULLIF($8, ''), NULLIF($9, ''), $10
                      FROM runs WHERE id = $1 AND revision = $3
                      ON CONFLICT (run) DO UPDATE
                      SET analyser = $2, revision = $3, total_alloc = $4, has_profile = $5, peak_heap = $6, headline = $7,
                          flaw = excluded.flaw, failure = excluded.failure, memory_bytes = $10";
        let upsert = sqlx::query(upsert)
            .bind(&record.id)
            .bind(analyser)
            .bind(record.revision)
            .bind(summary.total_alloc.map(signed))
            .bind(i64::from(summary.has_profile))
            .bind(summary.peak_heap.map(signed))
            .bind(&summary.headline)
            .bind(summary.flaw.as_deref().unwrap_or_default())
            .bind(outcome.err().unwrap_or_default())
            .bind(signed(summary.memory_bytes));
        if upsert.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        sqlx::query("DELETE FROM centre_summaries WHERE run = $1")
            .bind(&record.id)
            .execute(&mut *transaction)
            .await?;
        let centres = summary.centres.iter();
        let rows = centres
            .map(|(centre, &alloc)| {
                [
                    Column::Text(&record.id),
                    Column::Text(centre),
                    Column::Number(signed(alloc)),
                ]
            })
            .collect_vec();
        rows::insert(
            &mut transaction,
            "INSERT INTO centre_summaries (run, centre, alloc)",
            &rows,
            "",
        )
        .await?;
        Ok(transaction.commit().await?)
    }

    /// Of the run's present files.
    pub async fn examination(&self, record: &RunRecord) -> Stored<Option<Examination>> {
        let query = sqlx::query_as("SELECT * FROM run_summaries WHERE run = $1 AND revision = $2");
        Ok(query
            .bind(&record.id)
            .bind(record.revision)
            .fetch_optional(&self.database)
            .await?)
    }

    /// Those whose summary is by neither of these analysers, newest first.
    pub async fn runs_without_summary(&self, current: [&str; 2]) -> Stored<Vec<RunRecord>> {
        let stale = "SELECT runs.* FROM runs
                     LEFT JOIN run_summaries ON run = id AND analyser IN ($1, $2) AND run_summaries.revision = runs.revision
                     WHERE run IS NULL ORDER BY created_micros DESC";
        Ok(sqlx::query_as(stale)
            .bind(current[0])
            .bind(current[1])
            .fetch_all(&self.database)
            .await?)
    }
}
