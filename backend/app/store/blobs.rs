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
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{Store, Stored, now};
use crate::intake::StagedFile;

/// Sorted, since two uploads that lock rows in the same order cannot deadlock.
type Hashes<'a> = std::collections::BTreeSet<&'a str>;

fn location(hash: &str) -> object_store::path::Path {
    format!("{}/{hash}.zst", &hash[..2]).into()
}

impl Store {
    /// Each file stays claimed until [`release`] is called for it.
    pub(super) async fn claim(&self, hashes: &Hashes<'_>) -> Stored<()> {
        let mut transaction = self.database.begin().await?;
        for &hash in hashes {
            let claim = "INSERT INTO blobs (hash, claims, claimed) VALUES ($1, 1, $2)
                         ON CONFLICT (hash) DO UPDATE SET claims = blobs.claims + 1, claimed = $2";
            sqlx::query(claim).bind(hash).bind(now()).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Takes back claims, and removes the files that no run has come to name. If that fails, they expire.
    pub(super) async fn abandon(&self, hashes: &Hashes<'_>) {
        let undo = async {
            release(&mut *self.database.acquire().await?, hashes).await?;
            self.remove_if_unused(hashes.iter().map(|&hash| hash.to_owned()).collect(), 0).await
        };
        if let Err(error) = undo.await {
            tracing::warn!(%error, "the files of a failed upload stay until their claims expire");
        }
    }

    /// Returns once all are durable.
    pub(super) async fn write_all(&self, files: &[StagedFile]) -> Stored<()> {
        let write = async |file: &StagedFile| self.write(&file.hash, file.compressed.clone().open().await?).await;
        let writes: Vec<_> = files.iter().map(write).collect();
        let outcomes: Vec<Stored<()>> = stream::iter(writes).buffer_unordered(16).collect().await;
        outcomes.into_iter().collect()
    }

    pub(super) async fn write(&self, hash: &str, compressed: impl AsyncRead + Unpin) -> Stored<()> {
        let mut source = tokio::io::BufReader::with_capacity(128 << 10, compressed);
        let mut target = BufWriter::new(self.objects.clone(), location(hash));
        if let Err(error) = tokio::io::copy_buf(&mut source, &mut target).await {
            target.abort().await?;
            return Err(error.into());
        }
        Ok(target.shutdown().await?)
    }

    /// The original bytes. It blocks, so it is for threads outside the runtime.
    pub fn reader(&self, hash: &str, runtime: &tokio::runtime::Handle) -> Stored<impl Read + use<>> {
        Ok(zstd::Decoder::new(self.compressed(hash, runtime)?.1)?)
    }

    /// The object as it is stored, with its size.
    pub(super) fn compressed(
        &self,
        hash: &str,
        runtime: &tokio::runtime::Handle,
    ) -> Stored<(u64, Box<dyn Read + Send>)> {
        let object = runtime.block_on(self.objects.get(&location(hash)))?;
        let compressed: Box<dyn Read + Send> = match object.payload {
            object_store::GetResultPayload::File(file, _) => Box::new(file),
            object_store::GetResultPayload::Stream(chunks) => Box::new(SyncIoBridge::new_with_handle(
                StreamReader::new(chunks.map_err(std::io::Error::from)),
                runtime.clone(),
            )),
        };
        Ok((object.meta.size, compressed))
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
            // PostgreSQL must wait for the row first, or the next statement would not see the run of an upload that it waited for.
            sqlx::query("UPDATE blobs SET claims = claims WHERE hash = $1")
                .bind(&hash)
                .execute(&mut *transaction)
                .await?;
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

pub(super) async fn release(connection: &mut sqlx::AnyConnection, hashes: &Hashes<'_>) -> Stored<()> {
    for &hash in hashes {
        sqlx::query("UPDATE blobs SET claims = claims - 1 WHERE hash = $1")
            .bind(hash)
            .execute(&mut *connection)
            .await?;
    }
    Ok(())
}

/// SQLite refuses a transaction that reads and then finds another writing, so those write first.
pub(super) async fn lock(connection: &mut sqlx::AnyConnection) -> Stored<()> {
    sqlx::query("UPDATE blobs SET claims = claims WHERE hash = ''").execute(connection).await?;
    Ok(())
}

pub(super) fn hashes(files: &[StagedFile]) -> Hashes<'_> {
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
