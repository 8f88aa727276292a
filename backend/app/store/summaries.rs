//! The few figures of each run that lists need, so that no list has to parse anything.

use thunkscope_analysis::{Finding, Run};

use super::{ProjectName, RunRecord, Store, Stored};

/// Summaries of any other version are rebuilt.
const ANALYSER: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct Summary {
    pub total_alloc: Option<i64>,
    pub peak_heap: Option<i64>,
    pub headline: Option<String>,
}

impl Summary {
    pub fn of(run: &Run) -> Self {
        let diagnosis = |finding: &Finding| {
            let place =
                finding.centre.as_ref().map(|centre| format!(" in `{}`", run.centre_name(centre))).unwrap_or_default();
            format!("{}{place}: {}.", finding.kind.title(), finding.stake)
        };
        let dearest =
            run.centres.indices().max_by_key(|&centre| run.alloc(centre)).filter(|&centre| run.alloc(centre) > 0);
        Self {
            total_alloc: run.total_alloc().map(|bytes| bytes as i64),
            peak_heap: run.peak_heap().map(|peak| peak as i64),
            headline: run
                .findings()
                .first()
                .map(diagnosis)
                .or(dearest.map(|centre| format!("`{}` allocates most.", run.centres[centre].label()))),
        }
    }
}

#[derive(Debug, sqlx::FromRow)]
pub struct ListedRun {
    #[sqlx(flatten)]
    pub record: RunRecord,
    #[sqlx(flatten)]
    pub summary: Summary,
}

#[derive(Debug, sqlx::FromRow)]
pub struct ListedProject {
    pub name: String,
    pub runs: i64,
    pub latest_micros: i64,
}

impl Store {
    pub async fn save_summary(&self, record: &RunRecord, summary: &Summary) -> Stored<()> {
        let upsert = "INSERT INTO run_summaries (run, analyser, revision, total_alloc, peak_heap, headline)
                      SELECT id, $2, revision, $4, $5, $6 FROM runs WHERE id = $1 AND revision = $3
                      ON CONFLICT (run) DO UPDATE SET analyser = $2, revision = $3, total_alloc = $4, peak_heap = $5, headline = $6";
        let query = sqlx::query(upsert).bind(&record.id).bind(ANALYSER).bind(record.revision);
        query
            .bind(summary.total_alloc)
            .bind(summary.peak_heap)
            .bind(summary.headline.as_deref().unwrap_or_default())
            .execute(&self.database)
            .await?;
        Ok(())
    }

    /// Newest first.
    pub async fn runs_without_summary(&self) -> Stored<Vec<RunRecord>> {
        let stale = "SELECT runs.* FROM runs LEFT JOIN run_summaries ON run = id AND analyser = $1 AND run_summaries.revision = runs.revision
                     WHERE run IS NULL ORDER BY created_micros DESC";
        Ok(sqlx::query_as(stale).bind(ANALYSER).fetch_all(&self.database).await?)
    }

    /// Those with runs, the most recently active first.
    pub async fn projects(&self) -> Stored<Vec<ListedProject>> {
        let list = "SELECT project AS name, COUNT(*) AS runs, MAX(created_micros) AS latest_micros FROM runs GROUP BY project ORDER BY latest_micros DESC";
        Ok(sqlx::query_as(list).fetch_all(&self.database).await?)
    }

    /// Newest first, with how many there are in all.
    pub async fn runs(&self, project: &ProjectName, skip: usize, take: usize) -> Stored<(Vec<ListedRun>, usize)> {
        let list = "SELECT runs.*, total_alloc, peak_heap, headline FROM runs LEFT JOIN run_summaries ON run = id
                    WHERE project = $1 ORDER BY created_micros DESC LIMIT $2 OFFSET $3";
        let rows = sqlx::query_as(list)
            .bind(project.as_str())
            .bind(take as i64)
            .bind(skip as i64)
            .fetch_all(&self.database)
            .await?;
        let total: i64 = sqlx::query_scalar("SELECT COUNT(*) FROM runs WHERE project = $1")
            .bind(project.as_str())
            .fetch_one(&self.database)
            .await?;
        Ok((rows, total as usize))
    }
}
