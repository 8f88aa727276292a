//! Projects, runs and their files.

use std::collections::HashMap;

use sqlx::AnyConnection;

use super::{Details, ProjectName, Store, Stored, blobs, new_id, now, now_micros, plain_text};
use crate::intake::{Remark, Staged};

pub struct NewRun {
    pub project: ProjectName,
    pub details: Details,
    /// The account, if there is one.
    pub uploader: String,
    /// A second upload with the same key is taken for a retry of the first.
    pub upload_key: Option<String>,
}

impl NewRun {
    pub fn titled(project: ProjectName, title: &str) -> Self {
        Self { project, details: Details::titled(title), uploader: String::new(), upload_key: None }
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct RunRecord {
    pub id: String,
    pub project: String,
    pub title: String,
    pub branch: String,
    pub commit_id: String,
    pub(super) labels: String,
    pinned: i64,
    pub uploader: String,
    pub created_micros: i64,
    pub revision: i64,
}

impl RunRecord {
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.labels.split(',').filter(|label| !label.is_empty())
    }

    pub fn created(&self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.created_micros).unwrap_or_default()
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned != 0
    }

    pub fn short_commit(&self) -> &str {
        &self.commit_id[..self.commit_id.floor_char_boundary(8)]
    }

    /// Enough to tell it from the project's other runs.
    pub fn description(&self) -> String {
        let created = self.created().strftime("%Y-%m-%d %H:%M UTC").to_string();
        let parts =
            [&self.title, &self.branch, self.short_commit()].into_iter().chain(self.labels()).chain([&*created]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct StoredFile {
    pub path: String,
    pub hash: String,
    pub bytes: i64,
}

impl Store {
    /// The run appears whole or not at all, and only once its files are durable. Also returns
    /// whether it is new, and not that of an earlier upload with the same key.
    pub async fn create_run(&self, new: NewRun, staged: &Staged) -> Stored<(RunRecord, bool)> {
        let (id, hashes) = (new_id(), blobs::hashes(&staged.files));
        let key = new.upload_key.as_deref().map_or_else(|| id.clone(), |key| format!("sent {}", plain_text(key)));
        self.claim(&hashes).await?;
        let insert = async {
            self.write_all(&staged.files).await?;
            let mut transaction = self.database.begin().await?;
            ensure_project(&mut transaction, &new.project).await?;
            let insert = "INSERT INTO runs (title, branch, commit_id, labels, id, project, uploader, upload_key, created_micros, revision)
                          VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 1) ON CONFLICT (project, upload_key) DO NOTHING";
            let insert =
                new.details.columns().into_iter().fold(sqlx::query(insert), |insert, column| insert.bind(column));
            let insert = insert.bind(&id).bind(new.project.as_str()).bind(&new.uploader).bind(&key).bind(now_micros());
            let is_new = insert.execute(&mut *transaction).await?.rows_affected() > 0;
            if is_new {
                attach(&mut transaction, &id, staged).await?;
            }
            let stored = sqlx::query_as("SELECT * FROM runs WHERE project = $1 AND upload_key = $2")
                .bind(new.project.as_str())
                .bind(&key);
            let record = stored.fetch_one(&mut *transaction).await?;
            transaction.commit().await?;
            Ok((record, is_new))
        };
        let outcome = insert.await;
        if !matches!(outcome, Ok((_, true))) {
            self.abandon(&hashes).await;
        }
        outcome
    }

    pub async fn set_details(&self, run: &str, details: &Details, is_pinned: bool) -> Stored<()> {
        let update = sqlx::query(
            "UPDATE runs SET title = $1, branch = $2, commit_id = $3, labels = $4, pinned = $5 WHERE id = $6",
        );
        let update = details.columns().into_iter().fold(update, |update, column| update.bind(column));
        update.bind(i64::from(is_pinned)).bind(run).execute(&self.database).await?;
        Ok(())
    }

    /// Returns false if the run is gone.
    pub async fn add_files(&self, run: &str, staged: &Staged) -> Stored<bool> {
        let hashes = blobs::hashes(&staged.files);
        self.claim(&hashes).await?;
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
            self.abandon(&hashes).await;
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

    /// Those that are not pinned, oldest first.
    pub async fn runs_before(&self, seconds: i64) -> Stored<Vec<RunRecord>> {
        let query =
            sqlx::query_as("SELECT * FROM runs WHERE pinned = 0 AND created_micros < $1 ORDER BY created_micros");
        Ok(query.bind(seconds.saturating_mul(1_000_000)).fetch_all(&self.database).await?)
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
    pub async fn delete_run(&self, run: &str, spare_if_pinned: bool) -> Stored<()> {
        let mut transaction = self.database.begin().await?;
        // Writing first takes the lock, so no file can be added between reading and deleting.
        let lock = sqlx::query("UPDATE runs SET revision = revision + 1 WHERE id = $1 AND pinned <= $2");
        if lock.bind(run).bind(i64::from(!spare_if_pinned)).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(());
        }
        let held = files(&mut transaction, run).await?;
        sqlx::query("DELETE FROM runs WHERE id = $1").bind(run).execute(&mut *transaction).await?;
        transaction.commit().await?;
        self.remove_if_unused(held.into_iter().map(|file| file.hash).collect(), 0).await
    }
}

pub(super) async fn ensure_project(connection: &mut AnyConnection, project: &ProjectName) -> Stored<()> {
    let insert = sqlx::query("INSERT INTO projects (name, created) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    insert.bind(project.as_str()).bind(now()).execute(connection).await?;
    Ok(())
}

async fn files(connection: &mut AnyConnection, run: &str) -> Stored<Vec<StoredFile>> {
    Ok(sqlx::query_as("SELECT path, hash, bytes FROM run_files WHERE run = $1 ORDER BY position")
        .bind(run)
        .fetch_all(connection)
        .await?)
}

/// A file that the run already has is skipped; another of the same path gets a number.
async fn attach(connection: &mut AnyConnection, run: &str, staged: &Staged) -> Stored<()> {
    blobs::release(connection, &blobs::hashes(&staged.files)).await?;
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
        insert.bind(run).bind(&remark.path).bind(remark.remark.replace('\0', "")).execute(&mut *connection).await?;
    }
    Ok(())
}

/// `a/Main-2.p.dump-simpl`: the number goes before the extensions, which carry meaning.
fn numbered(path: &str, number: usize) -> String {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let (stem, extensions) = path.split_at(path[name_start..].find('.').map_or(path.len(), |dot| name_start + dot));
    if number == 1 { path.to_owned() } else { format!("{stem}-{number}{extensions}") }
}
