//! Uploaded files, compressed and named by the hash of their content.
//!
//! Runs share objects, so deleting one run can race with uploading the same file for another. The
//! `blobs` row settles that, in any number of processes: an upload *claims* the row before it writes
//! the object, and an object is removed only inside the transaction that deletes its unclaimed row.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use object_store::buffered::BufWriter;
use object_store::{GetResult, GetResultPayload, ObjectStoreExt};
use sqlx::AnyConnection;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::runtime::Handle;
use tokio_util::bytes::Bytes;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::rows::{self, Column};
use super::{Damage, Original, Store, Stored, Upload, now};

/// An object's length, and its bytes.
type SizedReader = (u64, Box<dyn Read + Send>);

/// Sorted, since two uploads that lock rows in the same order cannot deadlock.
pub(super) type Hashes<'a> = BTreeSet<&'a str>;

fn location(hash: &str) -> object_store::path::Path {
    format!("{}/{hash}.zst", &hash[..2]).into()
}

impl Store {
    /// Each file stays claimed until [`release`] is called for it.
    pub(super) async fn claim(&self, hashes: &Hashes<'_>) -> Stored<()> {
        let mut transaction = self.database.begin().await?;
        let change = "ON CONFLICT (hash) DO UPDATE SET claims = blobs.claims + 1, claimed = excluded.claimed";
        upsert(&mut transaction, hashes, 1, change).await?;
        Ok(transaction.commit().await?)
    }

    /// Takes back claims, and removes the files that no run has come to name. If that fails, they expire.
    pub(super) async fn abandon(&self, hashes: &Hashes<'_>) {
        self.free_reserve_if_full();
        let undo = async {
            release(&mut *self.database.acquire().await?, hashes).await?;
            self.remove_if_unused(hashes, 0).await
        };
        if let Err(error) = undo.await {
            tracing::warn!(%error, "the files of a failed upload stay until their claims expire");
        }
    }

    /// Returns once all are durable. An object that exists is written again, which mends a damaged one.
    pub(super) async fn write_all(&self, upload: &Upload) -> Stored<()> {
        let files = upload.staged.files.iter().unique_by(|file| &file.hash);
        let writes = files.map(async |file| {
            self.write(&file.hash, upload.spool.clone().open(file.compressed).await?)
                .await
        });
        let outcomes: Vec<Stored<()>> = stream::iter(writes.collect_vec()).buffer_unordered(16).collect().await;
        outcomes.into_iter().collect()
    }

    pub(super) async fn write(&self, hash: &str, compressed: impl AsyncRead + Unpin) -> Stored<()> {
        let mut source = tokio::io::BufReader::with_capacity(128 << 10, compressed);
        let mut target = BufWriter::new(self.objects.clone(), location(hash)).with_max_concurrency(2);
        if let Err(error) = tokio::io::copy_buf(&mut source, &mut target).await {
            target.abort().await?;
            return Err(error.into());
        }
        Ok(target.shutdown().await?)
    }

    async fn object(&self, hash: &str) -> Stored<Option<GetResult>> {
        match self.objects.get(&location(hash)).await {
            Ok(object) => Ok(Some(object)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The object as it is stored, or `None` if it is missing.
    pub async fn chunks(&self, hash: &str) -> Stored<Option<BoxStream<'static, object_store::Result<Bytes>>>> {
        Ok(self.object(hash).await?.map(GetResult::into_stream))
    }

    /// The same, with its size. It blocks, so it is for threads outside the runtime.
    pub fn compressed(&self, hash: &str, runtime: &Handle) -> Stored<Option<SizedReader>> {
        let Some(object) = runtime.block_on(self.object(hash))? else {
            return Ok(None);
        };
        let reader: Box<dyn Read + Send> = match object.payload {
            GetResultPayload::File(file, _) => Box::new(file),
            GetResultPayload::Stream(chunks) => {
                let chunks = StreamReader::new(chunks.map_err(std::io::Error::from));
                Box::new(SyncIoBridge::new_with_handle(chunks, runtime.clone()))
            }
        };
        Ok(Some((object.meta.size, reader)))
    }

    /// An object that has been read once and found sound, from its start again. It blocks.
    pub fn verified(&self, hash: &str, runtime: &Handle) -> Stored<Result<SizedReader, Damage>> {
        let Some((_, compressed)) = self.compressed(hash, runtime)? else {
            return Ok(Err(Damage::Missing));
        };
        if let Err(damage) = Original::new(compressed, hash)?.verify()? {
            return Ok(Err(damage));
        }
        Ok(self.compressed(hash, runtime)?.ok_or(Damage::Missing))
    }

    /// Removes every object that no run names. Claims older than `abandoned_before` no longer count.
    pub async fn collect_garbage(&self, abandoned_before: i64) -> Stored<()> {
        let unused =
            "SELECT hash FROM blobs WHERE NOT EXISTS (SELECT 1 FROM run_files WHERE run_files.hash = blobs.hash)";
        let unused: Vec<String> = sqlx::query_scalar(unused).fetch_all(&self.database).await?;
        self.remove_if_unused(&unused.iter().map(String::as_str).collect(), abandoned_before)
            .await
    }

    pub(super) async fn remove_if_unused(&self, hashes: &Hashes<'_>, abandoned_before: i64) -> Stored<()> {
        for batch in hashes.iter().copied().collect_vec().chunks(32) {
            let mut transaction = self.database.begin().await?;
            // PostgreSQL must wait for the rows first, or it would not see the run of an upload that it waited for.
            let lock = "ON CONFLICT (hash) DO UPDATE SET claims = blobs.claims";
            upsert(&mut transaction, &batch.iter().copied().collect(), 0, lock).await?;
            for &hash in batch {
                let delete = "DELETE FROM blobs WHERE hash = $1 AND (claims <= 0 OR claimed < $2)
                              AND NOT EXISTS (SELECT 1 FROM run_files WHERE run_files.hash = $1)";
                let deleted = sqlx::query(delete)
                    .bind(hash)
                    .bind(abandoned_before)
                    .execute(&mut *transaction)
                    .await?;
                if deleted.rows_affected() > 0 {
                    self.remove_object(hash).await?;
                }
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    async fn remove_object(&self, hash: &str) -> Stored<()> {
        match self.objects.delete(&location(hash)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Unlike an `UPDATE`, this takes the rows in their order. A row that is new gets `claims`.
async fn upsert(connection: &mut AnyConnection, hashes: &Hashes<'_>, claims: i64, change: &'static str) -> Stored<()> {
    let claimed = now();
    let rows = hashes
        .iter()
        .map(|hash| [Column::Text(hash), Column::Number(claims), Column::Number(claimed)])
        .collect_vec();
    rows::insert(connection, "INSERT INTO blobs (hash, claims, claimed)", &rows, change).await
}

pub(super) async fn release(connection: &mut AnyConnection, hashes: &Hashes<'_>) -> Stored<()> {
    upsert(
        connection,
        hashes,
        0,
        "ON CONFLICT (hash) DO UPDATE SET claims = blobs.claims - 1",
    )
    .await
}

/// SQLite refuses a transaction that reads and then finds another writing, so those write first.
pub(super) async fn lock(connection: &mut AnyConnection) -> Stored<()> {
    sqlx::query("UPDATE blobs SET claims = claims WHERE hash = ''")
        .execute(connection)
        .await?;
    Ok(())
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
