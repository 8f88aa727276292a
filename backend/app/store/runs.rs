//! Projects, runs and their files.

use std::collections::HashMap;

use sqlx::AnyConnection;

use super::{Store, Stored, blobs, now};
use crate::intake::{Remark, Staged};
use crate::secret;

/// A name that is safe as one segment of a URL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProjectName(String);

#[derive(Debug, thiserror::Error)]
#[error("a project's name is 1 to 64 letters, digits, dots, dashes or underscores, and starts with a letter or digit")]
pub struct BadName;

impl ProjectName {
    pub fn new(name: &str) -> Result<Self, BadName> {
        let is_valid = name.starts_with(char::is_alphanumeric)
            && name.chars().count() <= 64
            && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
        is_valid.then(|| Self(name.to_owned())).ok_or(BadName)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub struct NewRun {
    pub project: ProjectName,
    pub title: String,
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct RunRecord {
    pub id: String,
    pub project: String,
    pub title: String,
    pub created_micros: i64,
    pub revision: i64,
}

impl RunRecord {
    /// Enough to tell it from the project's other runs.
    pub fn description(&self) -> String {
        let created = jiff::Timestamp::from_microsecond(self.created_micros).unwrap_or_default();
        format!("{} · {}", self.title, created.strftime("%Y-%m-%d %H:%M UTC"))
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct StoredFile {
    pub path: String,
    pub hash: String,
    pub bytes: i64,
}

impl Store {
    /// The run appears whole or not at all, and only once its files are durable.
    pub async fn create_run(&self, new: NewRun, staged: &Staged) -> Stored<RunRecord> {
        let created_micros = jiff::Timestamp::now().as_microsecond();
        let record = RunRecord {
            id: secret::random::<6>(),
            project: new.project.0,
            title: new.title,
            created_micros,
            revision: 1,
        };
        self.claim(&staged.files).await?;
        let insert = async {
            self.write_all(&staged.files).await?;
            let mut transaction = self.database.begin().await?;
            let project = sqlx::query("INSERT INTO projects (name, created) VALUES ($1, $2) ON CONFLICT DO NOTHING");
            project.bind(&record.project).bind(now()).execute(&mut *transaction).await?;
            let run = sqlx::query(
                "INSERT INTO runs (id, project, title, created_micros, revision) VALUES ($1, $2, $3, $4, 1)",
            );
            run.bind(&record.id)
                .bind(&record.project)
                .bind(&record.title)
                .bind(created_micros)
                .execute(&mut *transaction)
                .await?;
            attach(&mut transaction, &record.id, staged).await?;
            Ok(transaction.commit().await?)
        };
        if let Err(error) = insert.await {
            self.abandon(&staged.files).await;
            return Err(error);
        }
        Ok(record)
    }

    /// Returns false if the run is gone.
    pub async fn add_files(&self, run: &str, staged: &Staged) -> Stored<bool> {
        self.claim(&staged.files).await?;
        let update = async {
            self.write_all(&staged.files).await?;
            let mut transaction = self.database.begin().await?;
            let revise = sqlx::query("UPDATE runs SET revision = revision + 1 WHERE id = $1");
            let exists = revise.bind(run).execute(&mut *transaction).await?.rows_affected() > 0;
            if exists {
                attach(&mut transaction, run, staged).await?;
                transaction.commit().await?;
            }
            Ok(exists)
        };
        let outcome = update.await;
        if !matches!(outcome, Ok(true)) {
            self.abandon(&staged.files).await;
        }
        outcome
    }

    pub async fn run(&self, id: &str) -> Stored<Option<RunRecord>> {
        Ok(sqlx::query_as("SELECT * FROM runs WHERE id = $1").bind(id).fetch_optional(&self.database).await?)
    }

    pub async fn find_run(&self, project: &ProjectName, title: &str) -> Stored<Option<RunRecord>> {
        let query =
            sqlx::query_as("SELECT * FROM runs WHERE project = $1 AND title = $2 ORDER BY created_micros LIMIT 1");
        Ok(query.bind(project.as_str()).bind(title).fetch_optional(&self.database).await?)
    }

    /// The run that another is compared with by default: the latest before it.
    pub async fn baseline(&self, run: &RunRecord) -> Stored<Option<RunRecord>> {
        let query = sqlx::query_as(
            "SELECT * FROM runs WHERE project = $1 AND created_micros < $2 ORDER BY created_micros DESC LIMIT 1",
        );
        Ok(query.bind(&run.project).bind(run.created_micros).fetch_optional(&self.database).await?)
    }

    /// The project's latest other runs.
    pub async fn runs_to_compare(&self, run: &RunRecord) -> Stored<Vec<RunRecord>> {
        let query =
            sqlx::query_as("SELECT * FROM runs WHERE project = $1 AND id <> $2 ORDER BY created_micros DESC LIMIT 100");
        Ok(query.bind(&run.project).bind(&run.id).fetch_all(&self.database).await?)
    }

    /// In the order in which they came.
    pub async fn files(&self, run: &str) -> Stored<Vec<StoredFile>> {
        files(&mut *self.database.acquire().await?, run).await
    }

    pub async fn remarks(&self, run: &str) -> Stored<Vec<Remark>> {
        Ok(sqlx::query_as("SELECT path, remark FROM run_remarks WHERE run = $1 ORDER BY path")
            .bind(run)
            .fetch_all(&self.database)
            .await?)
    }

    /// Also frees the files that no other run has.
    pub async fn delete_run(&self, run: &str) -> Stored<()> {
        let mut transaction = self.database.begin().await?;
        // Writing first takes the lock, so no file can be added between reading and deleting.
        sqlx::query("UPDATE runs SET revision = revision + 1 WHERE id = $1")
            .bind(run)
            .execute(&mut *transaction)
            .await?;
        let held = files(&mut transaction, run).await?;
        sqlx::query("DELETE FROM runs WHERE id = $1").bind(run).execute(&mut *transaction).await?;
        transaction.commit().await?;
        self.remove_if_unused(held.into_iter().map(|file| file.hash).collect(), 0).await
    }
}

async fn files(connection: &mut AnyConnection, run: &str) -> Stored<Vec<StoredFile>> {
    Ok(sqlx::query_as("SELECT path, hash, bytes FROM run_files WHERE run = $1 ORDER BY position")
        .bind(run)
        .fetch_all(connection)
        .await?)
}

/// A file that the run already has is skipped; another of the same path gets a number.
async fn attach(connection: &mut AnyConnection, run: &str, staged: &Staged) -> Stored<()> {
    blobs::release(connection, &staged.files).await?;
    let mut taken: HashMap<String, String> =
        files(connection, run).await?.into_iter().map(|file| (file.path, file.hash)).collect();
    for file in &staged.files {
        let mut paths = (1..).map(|number| numbered(&file.path, number));
        let Some(path) = paths
            .find(|path| taken.get(path).is_none_or(|hash| *hash == file.hash))
            .filter(|path| !taken.contains_key(path))
        else {
            continue;
        };
        let insert =
            sqlx::query("INSERT INTO run_files (run, path, position, hash, bytes) VALUES ($1, $2, $3, $4, $5)");
        insert
            .bind(run)
            .bind(&path)
            .bind(taken.len() as i64)
            .bind(&file.hash)
            .bind(file.bytes as i64)
            .execute(&mut *connection)
            .await?;
        sqlx::query("DELETE FROM run_remarks WHERE run = $1 AND path = $2")
            .bind(run)
            .bind(&path)
            .execute(&mut *connection)
            .await?;
        taken.insert(path, file.hash.clone());
    }
    for remark in &staged.remarks {
        let insert = sqlx::query(
            "INSERT INTO run_remarks (run, path, remark) VALUES ($1, $2, $3) ON CONFLICT (run, path) DO UPDATE SET remark = $3",
        );
        insert.bind(run).bind(&remark.path).bind(&remark.remark).execute(&mut *connection).await?;
    }
    Ok(())
}

/// `a/Main-2.p.dump-simpl`: the number goes before the extensions, which carry meaning.
fn numbered(path: &str, number: usize) -> String {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let (stem, extensions) = path.split_at(path[name_start..].find('.').map_or(path.len(), |dot| name_start + dot));
    if number == 1 { path.to_owned() } else { format!("{stem}-{number}{extensions}") }
}
