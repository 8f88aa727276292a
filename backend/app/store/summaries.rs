//! The few figures of each run that lists and trends need, so that none has to parse anything.

use std::collections::BTreeMap;

use itertools::Itertools;
use thunkscope_analysis::compare::stable_name;
use thunkscope_analysis::{Finding, Run};

use super::{RunRecord, Store, Stored, plain_text};

/// Summaries of any other version are rebuilt.
const ANALYSER: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug)]
pub struct Summary {
    total_alloc: Option<i64>,
    has_profile: bool,
    peak_heap: Option<i64>,
    headline: String,
    centres: BTreeMap<String, u64>,
}

impl Summary {
    pub fn of(run: &Run) -> Self {
        let diagnosis = |finding: &Finding| {
            let place =
                finding.centre.as_ref().map(|centre| format!(" in `{}`", run.centre_name(centre))).unwrap_or_default();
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
            total_alloc: run.total_alloc().map(|bytes| bytes as i64),
            has_profile: run.lead().is_some(),
            peak_heap: run.peak_heap().map(|peak| peak as i64),
            headline: plain_text(&run.findings().first().map(diagnosis).or_else(dearest).unwrap_or_default()),
            centres,
        }
    }

    /// The name by which a centre is followed from run to run.
    pub fn centre_key(centre: &thunkscope_formats::Centre) -> String {
        let (module, name) = stable_name(centre);
        plain_text(&format!("{module}.{name}"))
    }
}

impl Store {
    /// Does nothing if the run has changed or gone meanwhile.
    pub async fn save_summary(&self, record: &RunRecord, summary: &Summary) -> Stored<()> {
        let mut transaction = self.database.begin().await?;
        let upsert = "INSERT INTO run_summaries (run, analyser, revision, total_alloc, has_profile, peak_heap, headline)
                      SELECT id, $2, revision, $4, $5, $6, $7 FROM runs WHERE id = $1 AND revision = $3
                      ON CONFLICT (run) DO UPDATE
                      SET analyser = $2, revision = $3, total_alloc = $4, has_profile = $5, peak_heap = $6, headline = $7";
        let upsert =
            sqlx::query(upsert).bind(&record.id).bind(ANALYSER).bind(record.revision).bind(summary.total_alloc);
        let upsert = upsert.bind(i64::from(summary.has_profile)).bind(summary.peak_heap).bind(&summary.headline);
        if upsert.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        sqlx::query("DELETE FROM centre_summaries WHERE run = $1").bind(&record.id).execute(&mut *transaction).await?;
        for batch in summary.centres.iter().collect_vec().chunks(200) {
            let rows = (0..batch.len()).map(|row| format!("($1, ${}, ${})", 2 * row + 2, 2 * row + 3)).join(", ");
            let insert = sqlx::query(sqlx::AssertSqlSafe(format!(
                "INSERT INTO centre_summaries (run, centre, alloc) VALUES {rows}"
            )));
            let insert = batch
                .iter()
                .fold(insert.bind(&record.id), |insert, &(centre, &alloc)| insert.bind(centre).bind(alloc as i64));
            insert.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Newest first.
    pub async fn runs_without_summary(&self) -> Stored<Vec<RunRecord>> {
        let stale = "SELECT runs.* FROM runs LEFT JOIN run_summaries ON run = id AND analyser = $1 AND run_summaries.revision = runs.revision
                     WHERE run IS NULL ORDER BY created_micros DESC";
        Ok(sqlx::query_as(stale).bind(ANALYSER).fetch_all(&self.database).await?)
    }
}
