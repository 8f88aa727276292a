//! A project's runs over time, and which each is compared with.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;
use sqlx::AssertSqlSafe;
use thunkscope_text::{Span, Text};

use super::{ProjectName, RunRecord, Store, Stored, plain_text};

/// An empty part matches every run.
#[derive(Debug, Clone, Default, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct RunFilter {
    /// Part of the title, or the start of the commit.
    pub search: String,
    pub branch: String,
    pub label: String,
    /// `Module.name` of a cost centre whose allocation is wanted too.
    pub centre: String,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct ListedRun {
    #[sqlx(flatten)]
    pub record: RunRecord,
    pub total_alloc: Option<i64>,
    /// What counted the total; see [`super::Summary::BY_PROFILE`].
    pub counting: Option<i64>,
    pub peak_heap: Option<i64>,
    /// Spans of text, as JSON.
    headline: Option<String>,
    pub flaw: Option<String>,
    pub failure: Option<String>,
    /// `None` unless its profile lists the centre that was asked for.
    pub centre_alloc: Option<i64>,
}

impl ListedRun {
    /// Empty while another analyser's summary waits to be rebuilt.
    pub fn headline(&self) -> Text {
        let spans = serde_json::from_str::<Vec<Span>>(self.headline.as_deref().unwrap_or_default());
        spans.into_iter().flatten().collect()
    }
}

#[derive(Debug, sqlx::FromRow)]
pub struct ListedProject {
    pub name: String,
    pub runs: i64,
    pub latest_micros: i64,
}

/// A list of runs with their figures. `$centre` is the place of the chosen centre.
macro_rules! listed {
    ($centre:literal, $($condition:expr),*) => {
        concat!(
            "SELECT runs.*, total_alloc, counting, peak_heap, headline, flaw, failure,
                    (SELECT alloc FROM centre_summaries WHERE centre_summaries.run = runs.id AND centre = ", $centre, ") AS centre_alloc
             FROM runs LEFT JOIN run_summaries ON run_summaries.run = runs.id WHERE ",
            $($condition),*
        )
    };
}

/// The id of the baseline of the run `own`, whose summary is `own_summary`. `$1` and `$2` name the main branch.
///
/// A run without a branch is someone's experiment, which must not become the base of what CI uploads.
const BASELINE: &str = "
    SELECT base.id FROM runs AS base LEFT JOIN run_summaries AS summary ON summary.run = base.id
    WHERE base.project = own.project AND base.series = own.series AND base.is_pull_request = 0
      AND base.commit_micros < own.commit_micros AND base.created_micros < own.created_micros
      AND (base.branch IN ($1, $2) OR base.branch = '' AND own.branch = '')
      AND (base.commit_id <> own.commit_id OR own.commit_id = '')
      AND summary.flaw IS NULL AND summary.failure IS NULL
      AND (summary.run IS NULL OR COALESCE(summary.total_alloc, summary.peak_heap) IS NOT NULL
           OR COALESCE(own_summary.total_alloc, own_summary.peak_heap) IS NULL)
    ORDER BY base.commit_micros DESC, base.created_micros DESC LIMIT 1";

/// `$3, $4, …`.
fn places(first: usize, count: usize) -> String {
    (first..first + count).map(|place| format!("${place}")).join(", ")
}

macro_rules! matching {
    () => {
        r"project = $1 AND ($2 = '' OR LOWER(title) LIKE LOWER('%' || $2 || '%') ESCAPE '\' OR commit_id LIKE $2 || '%' ESCAPE '\')
          AND ($3 = '' OR branch = $3) AND ($4 = '' OR REPLACE(labels, ',' || $4 || ',', '') <> labels)"
    };
}

impl Store {
    pub const RUNS_PER_PAGE: usize = 100;

    /// Those with runs, the most recently active first.
    pub async fn projects(&self) -> Stored<Vec<ListedProject>> {
        let list = "SELECT project AS name, COUNT(*) AS runs, MAX(created_micros) AS latest_micros FROM runs GROUP BY project ORDER BY latest_micros DESC";
        Ok(sqlx::query_as(list).fetch_all(&self.database).await?)
    }

    /// Empty for `main` and `master`.
    pub async fn main_branch(&self, project: &str) -> Stored<String> {
        let query = sqlx::query_scalar("SELECT main_branch FROM projects WHERE name = $1").bind(project);
        Ok(query.fetch_optional(&self.database).await?.unwrap_or_default())
    }

    pub async fn set_main_branch(&self, project: &ProjectName, branch: &str) -> Stored<()> {
        let upsert = "INSERT INTO projects (name, created, main_branch) VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET main_branch = $3";
        sqlx::query(upsert)
            .bind(project.as_str())
            .bind(super::now())
            .bind(plain_text(branch))
            .execute(&self.database)
            .await?;
        Ok(())
    }

    /// A page, counted from 1 and newest first, with how many match in all.
    pub async fn runs(
        &self,
        project: &ProjectName,
        filter: &RunFilter,
        page: usize,
    ) -> Stored<(Vec<ListedRun>, usize)> {
        let search = filter
            .search
            .trim()
            .replace('\\', r"\\")
            .replace('%', r"\%")
            .replace('_', r"\_");
        let values = [project.as_str(), &search, filter.branch.trim(), filter.label.trim()];
        let list = sqlx::query_as(listed!(
            "$5",
            matching!(),
            " ORDER BY created_micros DESC LIMIT $6 OFFSET $7"
        ));
        let list = values
            .into_iter()
            .fold(list, |query, value| query.bind(value))
            .bind(filter.centre.trim());
        let list = list
            .bind(Self::RUNS_PER_PAGE as i64)
            .bind(((page - 1) * Self::RUNS_PER_PAGE) as i64);
        let count = sqlx::query_scalar(concat!("SELECT COUNT(*) FROM runs WHERE ", matching!()));
        let total: i64 = values
            .into_iter()
            .fold(count, |query, value| query.bind(value))
            .fetch_one(&self.database)
            .await?;
        Ok((list.fetch_all(&self.database).await?, total as usize))
    }

    /// The latest whole run of an earlier commit of the main branch, in the same series.
    pub async fn baseline(&self, run: &RunRecord) -> Stored<Option<RunRecord>> {
        Ok(self
            .baselines(&[run], "")
            .await?
            .pop()
            .flatten()
            .map(|listed| listed.record))
    }

    /// One for each of `runs`, which are of one project and at most a page.
    pub async fn baselines(&self, runs: &[&RunRecord], centre: &str) -> Stored<Vec<Option<ListedRun>>> {
        let Some(project) = runs.first().map(|run| &run.project) else {
            return Ok(Vec::new());
        };
        let main = self.main_branch(project).await?;
        let (main, alias) = if main.is_empty() {
            ("main", "master")
        } else {
            (&*main, &*main)
        };
        let find = format!(
            "SELECT own.id, COALESCE(({BASELINE}), '') FROM runs AS own
             LEFT JOIN run_summaries AS own_summary ON own_summary.run = own.id
             WHERE own.id IN ({})",
            places(3, runs.len())
        );
        let find = sqlx::query_as(AssertSqlSafe(find)).bind(main).bind(alias);
        let find = runs.iter().fold(find, |query, run| query.bind(&run.id));
        let base_ids: HashMap<String, String> = find.fetch_all(&self.database).await?.into_iter().collect();

        let list = format!("{} ({})", listed!("$1", "id IN"), places(2, runs.len()));
        let list = sqlx::query_as(AssertSqlSafe(list)).bind(centre.trim());
        let base_id = |run: &RunRecord| base_ids.get(&run.id).map_or("", String::as_str);
        let list = runs.iter().fold(list, |query, run| query.bind(base_id(run)));
        let bases: Vec<ListedRun> = list.fetch_all(&self.database).await?;
        Ok(runs
            .iter()
            .map(|run| bases.iter().find(|base| base.record.id == base_id(run)).cloned())
            .collect())
    }

    /// The centres that allocate most in a run, by the names that [`RunFilter::centre`] takes.
    pub async fn costliest_centres(&self, run: &str) -> Stored<Vec<String>> {
        let query =
            sqlx::query_scalar("SELECT centre FROM centre_summaries WHERE run = $1 ORDER BY alloc DESC LIMIT 200");
        Ok(query.bind(run).fetch_all(&self.database).await?)
    }

    /// The project's latest other runs.
    pub async fn runs_to_compare(&self, run: &RunRecord) -> Stored<Vec<RunRecord>> {
        let query =
            sqlx::query_as("SELECT * FROM runs WHERE project = $1 AND id <> $2 ORDER BY created_micros DESC LIMIT 100");
        Ok(query.bind(&run.project).bind(&run.id).fetch_all(&self.database).await?)
    }
}
