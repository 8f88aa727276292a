//! A project's runs over time, and which each is compared with.

use serde::Deserialize;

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
    pub has_profile: Option<i64>,
    pub peak_heap: Option<i64>,
    pub headline: Option<String>,
    centre_alloc: Option<i64>,
}

impl ListedRun {
    /// A centre that a profile does not list has allocated nothing.
    pub fn centre_alloc(&self) -> Option<i64> {
        self.centre_alloc.or((self.has_profile == Some(1)).then_some(0))
    }
}

#[derive(Debug, sqlx::FromRow)]
pub struct ListedProject {
    pub name: String,
    pub runs: i64,
    pub latest_micros: i64,
}

/// A list of runs with their figures. `$1` is the project, and `$centre` the place of the chosen centre.
macro_rules! listed {
    ($centre:literal, $($condition:expr),*) => {
        concat!(
            "SELECT runs.*, total_alloc, has_profile, peak_heap, headline,
                    (SELECT alloc FROM centre_summaries WHERE centre_summaries.run = runs.id AND centre = ", $centre, ") AS centre_alloc
             FROM runs LEFT JOIN run_summaries ON run_summaries.run = runs.id WHERE project = $1 AND ",
            $($condition),*
        )
    };
}

macro_rules! matching {
    () => {
        r"($2 = '' OR LOWER(title) LIKE LOWER('%' || $2 || '%') ESCAPE '\' OR commit_id LIKE $2 || '%' ESCAPE '\')
          AND ($3 = '' OR branch = $3) AND ($4 = '' OR REPLACE(labels, ',' || $4 || ',', '') <> labels)"
    };
}

impl RunRecord {
    /// Whether this run of the main branch, or of none, can be the base of `other`. A run without a
    /// branch is someone's experiment, which must not become the base of what CI uploads.
    fn precedes(&self, other: &Self) -> bool {
        self.created_micros < other.created_micros
            && self.labels == other.labels
            && (!self.branch.is_empty() || other.branch.is_empty())
    }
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
        let search = filter.search.trim().replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        let values = [project.as_str(), &search, filter.branch.trim(), filter.label.trim()];
        let list = sqlx::query_as(listed!("$5", matching!(), " ORDER BY created_micros DESC LIMIT $6 OFFSET $7"));
        let list = values.into_iter().fold(list, |query, value| query.bind(value)).bind(filter.centre.trim());
        let list = list.bind(Self::RUNS_PER_PAGE as i64).bind(((page - 1) * Self::RUNS_PER_PAGE) as i64);
        let count = sqlx::query_scalar(concat!("SELECT COUNT(*) FROM runs WHERE project = $1 AND ", matching!()));
        let total: i64 =
            values.into_iter().fold(count, |query, value| query.bind(value)).fetch_one(&self.database).await?;
        Ok((list.fetch_all(&self.database).await?, total as usize))
    }

    /// The latest earlier run of the main branch with the same labels.
    pub async fn baseline(&self, run: &RunRecord) -> Stored<Option<RunRecord>> {
        Ok(self.baselines(&[run], "").await?.pop().flatten().map(|listed| listed.record))
    }

    /// One for each of `runs`, which are of one project.
    pub async fn baselines(&self, runs: &[&RunRecord], centre: &str) -> Stored<Vec<Option<ListedRun>>> {
        let mut found = vec![None; runs.len()];
        let Some(project) = runs.first().map(|run| &run.project) else { return Ok(found) };
        let main = self.main_branch(project).await?;
        let (main, alias) = if main.is_empty() { ("main", "master") } else { (&*main, &*main) };
        // One query serves all the runs of a kind that lie close together, so a page takes a few.
        let mut is_open = vec![true; runs.len()];
        while let Some(newest) =
            (0..runs.len()).filter(|&at| is_open[at]).map(|at| runs[at]).max_by_key(|run| run.created_micros)
        {
            let is_alike = |at: &usize| {
                runs[*at].labels == newest.labels && runs[*at].branch.is_empty() == newest.branch.is_empty()
            };
            let alike: Vec<usize> = (0..runs.len()).filter(|&at| is_open[at]).filter(is_alike).collect();
            let earlier = listed!(
                "$2",
                "created_micros < $3 AND labels = $4 AND branch IN ($5, $6, $7) ORDER BY created_micros DESC LIMIT $8"
            );
            let earlier = sqlx::query_as(earlier)
                .bind(project)
                .bind(centre.trim())
                .bind(newest.created_micros)
                .bind(&newest.labels);
            let earlier = earlier
                .bind(main)
                .bind(alias)
                .bind(if newest.branch.is_empty() { "" } else { main })
                .bind(alike.len() as i64);
            let earlier: Vec<ListedRun> = earlier.fetch_all(&self.database).await?;
            for &at in &alike {
                found[at] = earlier.iter().find(|listed| listed.record.precedes(runs[at])).cloned();
                is_open[at] = found[at].is_none() && earlier.len() == alike.len();
            }
        }
        Ok(found)
    }

    /// The centres that allocate most in a run, by the names that [`RunFilter::centre`] takes.
    pub async fn dearest_centres(&self, run: &str) -> Stored<Vec<String>> {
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
