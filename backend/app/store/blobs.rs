//! Uploaded files, compressed and named by the hash of their content.
//!
//! Runs share objects, so deleting one run can race with uploading the same file for another. The
//! `blobs` row settles that, in any number of processes: an upload *claims* the row before it writes
//! the object, and an object is removed only inside the transaction that deletes its unclaimed row.

use std::io::Read;
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::buffered::BufWriter;
use tokio::io::AsyncWriteExt;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{Store, Stored, now};
use crate::intake::StagedFile;

fn location(hash: &str) -> object_store::path::Path {
    format!("{}/{hash}.zst", &hash[..2]).into()
}

impl Store {
    /// Each file stays claimed until [`release`] is called for it.
    pub(super) async fn claim(&self, files: &[StagedFile]) -> Stored<()> {
        let mut transaction = self.database.begin().await?;
        for hash in in_lock_order(files) {
            let claim = "INSERT INTO blobs (hash, claims, claimed) VALUES ($1, 1, $2)
                         ON CONFLICT (hash) DO UPDATE SET claims = blobs.claims + 1, claimed = $2";
            sqlx::query(claim).bind(hash).bind(now()).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Takes back the claims of an upload that failed. If that fails too, they expire.
    pub(super) async fn abandon(&self, files: &[StagedFile]) {
        let undo = async {
            release(&mut *self.database.acquire().await?, files).await?;
            self.remove_if_unused(files.iter().map(|file| file.hash.clone()).collect(), 0).await
        };
        if let Err(error) = undo.await {
            tracing::warn!(%error, "the files of a failed upload stay until their claims expire");
        }
    }

    /// Returns once all are durable.
    pub(super) async fn write_all(&self, files: &[StagedFile]) -> Stored<()> {
        let writes: Vec<_> = files.iter().map(|file| self.write(file)).collect();
        let outcomes: Vec<Stored<()>> = stream::iter(writes).buffer_unordered(16).collect().await;
        outcomes.into_iter().collect()
    }

    async fn write(&self, file: &StagedFile) -> Stored<()> {
        let mut source = tokio::io::BufReader::with_capacity(1 << 20, tokio::fs::File::open(&file.compressed).await?);
        let mut target = BufWriter::new(self.objects.clone(), location(&file.hash));
        if let Err(error) = tokio::io::copy_buf(&mut source, &mut target).await {
            target.abort().await?;
            return Err(error.into());
        }
        Ok(target.shutdown().await?)
    }

    /// The original bytes. It blocks, so it is for threads outside the runtime.
    pub fn reader(&self, hash: &str, runtime: &tokio::runtime::Handle) -> Stored<impl Read + use<>> {
        let object = runtime.block_on(self.objects.get(&location(hash)))?;
        let compressed: Box<dyn Read + Send> = match object.payload {
            object_store::GetResultPayload::File(file, _) => Box::new(file),
            object_store::GetResultPayload::Stream(chunks) => Box::new(SyncIoBridge::new_with_handle(
                StreamReader::new(chunks.map_err(std::io::Error::from)),
                runtime.clone(),
            )),
        };
        Ok(zstd::Decoder::new(compressed)?)
    }

    /// Removes every object that no run names. Claims older than `abandoned_before` no longer count.
    pub async fn collect_garbage(&self, abandoned_before: i64) -> Stored<()> {
        let unused =
            "SELECT hash FROM blobs WHERE NOT EXISTS (SELECT 1 FROM run_files WHERE run_files.hash = blobs.hash)";
        self.remove_if_unused(sqlx::query_scalar(unused).fetch_all(&self.database).await?, abandoned_before).await
    }

    pub(super) async fn remove_if_unused(&self, hashes: Vec<String>, abandoned_before: i64) -> Stored<()> {
        for hash in hashes {
            let mut transaction = self.database.begin().await?;
            let delete = "DELETE FROM blobs WHERE hash = $1 AND (claims <= 0 OR claimed < $2)
                          AND NOT EXISTS (SELECT 1 FROM run_files WHERE run_files.hash = $1)";
            if sqlx::query(delete).bind(&hash).bind(abandoned_before).execute(&mut *transaction).await?.rows_affected()
                > 0
            {
                match self.objects.delete(&location(&hash)).await {
                    Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}

pub(super) async fn release(connection: &mut sqlx::AnyConnection, files: &[StagedFile]) -> Stored<()> {
    for hash in in_lock_order(files) {
        sqlx::query("UPDATE blobs SET claims = claims - 1 WHERE hash = $1")
            .bind(hash)
            .execute(&mut *connection)
            .await?;
    }
    Ok(())
}

/// Two uploads that lock rows in the same order cannot deadlock.
fn in_lock_order(files: &[StagedFile]) -> std::collections::BTreeSet<&str> {
    files.iter().map(|file| &*file.hash).collect()
}

/// A write in progress is a file named `….zst#1`, which a crash leaves behind.
pub(super) fn remove_partial_objects(folder: &Path) -> std::io::Result<()> {
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_name().to_string_lossy().contains(".zst#") {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
