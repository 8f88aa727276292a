//! The files of a run.

use std::collections::HashSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::AnyConnection;

use super::blobs::{self, Hashes};
use super::rows::{self, Column, signed};
use super::{Store, Stored};
use crate::intake::{FileNames, Remark, SpoolFile, Staged};

#[derive(Debug, Clone, Serialize, Deserialize, sqlx::FromRow)]
pub struct StoredFile {
    pub path: String,
    pub hash: String,
    pub bytes: i64,
    /// 0 if the run was made with it, and higher for each later addition.
    pub arrival: i64,
    /// The account that added it later, if one did.
    pub added_by: String,
}

/// Files that are ready to be stored.
pub struct Upload {
    pub staged: Staged,
    pub spool: SpoolFile,
}

impl Upload {
    pub(super) fn hashes(&self) -> Hashes<'_> {
        self.staged.files.iter().map(|file| &*file.hash).collect()
    }
}

impl Store {
    /// In the order in which they came.
    pub async fn files(&self, run: &str) -> Stored<Vec<StoredFile>> {
        files(&mut *self.database.acquire().await?, run).await
    }

    pub async fn remarks(&self, run: &str) -> Stored<Vec<Remark>> {
        let query = sqlx::query_as("SELECT path, remark FROM run_remarks WHERE run = $1 ORDER BY path");
        Ok(query.bind(run).fetch_all(&self.database).await?)
    }

    /// Returns false if the run is gone.
    pub async fn add_files(&self, run: &str, upload: &Upload, account: &str) -> Stored<bool> {
        let hashes = upload.hashes();
        self.claim(&hashes).await?;
        let update = async {
            self.write_all(upload).await?;
            let mut transaction = self.database.begin().await?;
            if !revise(&mut transaction, run).await? {
                return Ok(None);
            }
            let mut replaced = Vec::new();
            for file in upload.staged.files.iter().filter(|file| file.is_replacement) {
                replaced.extend(detach(&mut transaction, run, &file.path).await?);
            }
            attach(&mut transaction, run, upload, account).await?;
            transaction.commit().await?;
            Ok(Some(replaced))
        };
        match update.await {
            Ok(Some(replaced)) => self.free(&replaced).await.map(|()| true),
            outcome => {
                self.abandon(&hashes).await;
                outcome.map(|_| false)
            }
        }
    }

    pub async fn remove_file(&self, run: &str, path: &str) -> Stored<()> {
        let mut transaction = self.database.begin().await?;
        revise(&mut transaction, run).await?;
        let removed = detach(&mut transaction, run, path).await?;
        transaction.commit().await?;
        self.free(removed.as_slice()).await
    }

    /// Removes those of these objects that no run has any more.
    pub(super) async fn free(&self, hashes: &[String]) -> Stored<()> {
        self.remove_if_unused(&hashes.iter().map(String::as_str).collect(), 0)
            .await
    }
}

pub(super) async fn files(connection: &mut AnyConnection, run: &str) -> Stored<Vec<StoredFile>> {
    let query = sqlx::query_as("SELECT * FROM run_files WHERE run = $1 ORDER BY position");
    Ok(query.bind(run).fetch_all(connection).await?)
}

/// Also locks the run. Returns whether it exists.
async fn revise(connection: &mut AnyConnection, run: &str) -> Stored<bool> {
    let update = sqlx::query("UPDATE runs SET revision = revision + 1 WHERE id = $1");
    Ok(update.bind(run).execute(connection).await?.rows_affected() > 0)
}

/// Returns the file's hash, if the run had it.
async fn detach(connection: &mut AnyConnection, run: &str, path: &str) -> Stored<Option<String>> {
    forget_remark(connection, run, path).await?;
    let delete = sqlx::query_scalar("DELETE FROM run_files WHERE run = $1 AND path = $2 RETURNING hash");
    Ok(delete.bind(run).bind(path).fetch_all(connection).await?.pop())
}

async fn forget_remark(connection: &mut AnyConnection, run: &str, path: &str) -> Stored<()> {
    sqlx::query("DELETE FROM run_remarks WHERE run = $1 AND path = $2")
        .bind(run)
        .bind(path)
        .execute(connection)
        .await?;
    Ok(())
}

pub(super) async fn attach(connection: &mut AnyConnection, run: &str, upload: &Upload, account: &str) -> Stored<()> {
    blobs::release(connection, &upload.hashes()).await?;
    // Others may have added files since these were given their names.
    let mut names = FileNames::default();
    for held in files(connection, run).await? {
        names.claim(&held.path, &held.hash);
    }
    let staged = upload.staged.files.iter();
    let named = staged
        .filter_map(|file| Some((names.claim(&file.path, &file.hash)?, file)))
        .collect_vec();

    let next = sqlx::query_scalar("SELECT COALESCE(MAX(position) + 1, 0) FROM run_files WHERE run = $1");
    let first_position: i64 = next.bind(run).fetch_one(&mut *connection).await?;
    let mut rows = Vec::new();
    for (position, (path, file)) in (first_position..).zip(&named) {
        rows.push([
            Column::Text(run),
            Column::Text(path),
            Column::Number(position),
            Column::Text(&file.hash),
            Column::Number(signed(file.bytes)),
            Column::Number(file.arrival.into()),
            Column::Text(account),
        ]);
    }
    let insert = "INSERT INTO run_files (run, path, position, hash, bytes, arrival, added_by)";
    rows::insert(connection, insert, &rows, "").await?;

    let paths: HashSet<&str> = named.iter().map(|(path, _)| &**path).collect();
    let remarked = sqlx::query_scalar::<_, String>("SELECT path FROM run_remarks WHERE run = $1").bind(run);
    for path in remarked.fetch_all(&mut *connection).await? {
        if paths.contains(&*path) {
            forget_remark(connection, run, &path).await?;
        }
    }
    for remark in &upload.staged.remarks {
        let insert = "INSERT INTO run_remarks (run, path, remark) VALUES ($1, $2, $3)
                      ON CONFLICT (run, path) DO UPDATE SET remark = $3";
        let text = remark.remark.replace('\0', "");
        sqlx::query(insert)
            .bind(run)
            .bind(&remark.path)
            .bind(text)
            .execute(&mut *connection)
            .await?;
    }
    Ok(())
}
