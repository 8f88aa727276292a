//! A whole store as one tar file: each object under `files/`, and then the rows in `tables.json`.
//!
//! Both directions block, and work beside a running server.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek, Write};

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Column, Executor, Row};
use tokio::runtime::Handle;

use super::location::MIGRATOR;
use super::{Store, StoreError, blobs};

/// Parents first. Sessions are not kept, and summaries are rebuilt.
const HISTORY: [&str; 5] = ["projects", "runs", "run_files", "run_remarks", "comments"];
const ACCESS: [&str; 4] = ["accounts", "invitations", "upload_tokens", "shares"];
const TABLES_ENTRY: &str = "tables.json";

#[derive(Serialize, Deserialize)]
struct Snapshot {
    schema: i64,
    tables: BTreeMap<String, Vec<Map<String, Value>>>,
}

pub struct Restored {
    pub runs: usize,
    /// False if the store was in use, where old accounts and tokens might be revoked ones.
    pub with_access: bool,
}

fn schema() -> i64 {
    MIGRATOR.iter().map(|migration| migration.version).max().unwrap_or(0)
}

impl Snapshot {
    fn rows(&self, table: &str) -> &[Map<String, Value>] {
        self.tables.get(table).map_or(&[], Vec::as_slice)
    }

    fn hashes(&self) -> BTreeSet<&str> {
        self.rows("run_files").iter().filter_map(|row| row.get("hash")?.as_str()).collect()
    }
}

/// Every column is text or a number. Nulls are left out.
fn as_json(row: &AnyRow) -> Map<String, Value> {
    let value = |at: usize| {
        row.try_get::<Option<i64>, _>(at)
            .map(|number| number.map(Value::from))
            .or_else(|_| row.try_get::<Option<String>, _>(at).map(|text| text.map(Value::from)))
    };
    row.columns().iter().filter_map(|column| Some((column.name().to_owned(), value(column.ordinal()).ok()??))).collect()
}

fn append(archive: &mut tar::Builder<impl Write>, name: &str, size: u64, content: impl Read) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header.set_mode(0o600);
    archive.append_data(&mut header, name, content)
}

impl Store {
    /// Returns how many runs were saved.
    pub fn back_up(&self, out: impl Write, runtime: &Handle) -> anyhow::Result<usize> {
        let (mut archive, mut saved, mut missing) = (tar::Builder::new(out), BTreeSet::new(), BTreeSet::new());
        loop {
            let (snapshot, mut is_whole) = (runtime.block_on(self.snapshot())?, true);
            for hash in snapshot.hashes() {
                match (!saved.contains(hash)).then(|| self.compressed(hash, runtime)) {
                    None => {}
                    Some(Ok((size, content))) => {
                        append(&mut archive, &format!("files/{hash}.zst"), size, content)?;
                        saved.insert(hash.to_owned());
                    }
                    // Its run was deleted meanwhile, and will be gone from the next snapshot.
                    Some(Err(StoreError::Objects(object_store::Error::NotFound { .. })))
                        if missing.insert(hash.to_owned()) =>
                    {
                        is_whole = false
                    }
                    Some(Err(error)) => return Err(error).context("a stored file cannot be read"),
                }
            }
            if is_whole {
                let tables = serde_json::to_vec(&snapshot)?;
                append(&mut archive, TABLES_ENTRY, tables.len() as u64, &tables[..])?;
                archive.into_inner()?.flush()?;
                return Ok(snapshot.rows("runs").len());
            }
        }
    }

    async fn snapshot(&self) -> anyhow::Result<Snapshot> {
        let (mut transaction, mut tables) = (self.database.begin().await?, BTreeMap::new());
        if !self.is_embedded {
            transaction.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ").await?;
        }
        for table in HISTORY.into_iter().chain(ACCESS) {
            let rows =
                sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch_all(&mut *transaction).await?;
            tables.insert(table.to_owned(), rows.iter().map(as_json).collect());
        }
        Ok(Snapshot { schema: schema(), tables })
    }

    /// Adds the runs that the store lacks, all or none, and changes nothing that it has.
    pub fn restore(&self, mut backup: impl Read + Seek, runtime: &Handle) -> anyhow::Result<Restored> {
        let snapshot = read_snapshot(&mut backup).context("this is not a whole backup")?;
        ensure!(snapshot.schema <= schema(), "this backup was made by a newer thunkscope");
        backup.rewind()?;
        let wanted = snapshot.hashes();
        ensure!(wanted.iter().all(|hash| blake3::Hash::from_hex(hash).is_ok()), "this backup is damaged");
        runtime.block_on(self.claim(&wanted))?;
        let restored =
            self.restore_files(backup, wanted.clone(), runtime).and_then(|()| runtime.block_on(self.insert(&snapshot)));
        runtime.block_on(self.abandon(&wanted));
        restored
    }

    fn restore_files(&self, backup: impl Read, mut wanted: BTreeSet<&str>, runtime: &Handle) -> anyhow::Result<()> {
        for entry in tar::Archive::new(backup).entries()? {
            let mut entry = entry?;
            let name = entry.path()?.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if wanted.remove(&*name) {
                let mut copy = tempfile::NamedTempFile::new_in(&self.scratch)?;
                io::copy(&mut entry, &mut copy)?;
                let hash = blake3::Hasher::new()
                    .update_reader(zstd::Decoder::new(copy.reopen()?)?)
                    .map(|hasher| hasher.finalize());
                ensure!(hash.is_ok_and(|hash| *hash.to_hex() == name), "the file {name} in this backup is damaged");
                runtime.block_on(self.write(&name, tokio::fs::File::from_std(copy.reopen()?)))?;
            }
        }
        ensure!(wanted.is_empty(), "this backup lacks {} of its files", wanted.len());
        Ok(())
    }

    async fn insert(&self, snapshot: &Snapshot) -> anyhow::Result<Restored> {
        let mut transaction = self.database.begin().await?;
        blobs::lock(&mut transaction).await?;
        let in_use = "SELECT 1 FROM runs UNION ALL SELECT 1 FROM accounts LIMIT 1";
        let with_access = sqlx::query(in_use).fetch_optional(&mut *transaction).await?.is_none();
        let mut added = BTreeSet::new();
        for table in HISTORY.into_iter().chain(ACCESS.into_iter().filter(|_| with_access)) {
            for row in snapshot.rows(table) {
                if row.get("run").is_some_and(|run| !added.contains(&run.as_str())) {
                    continue;
                }
                let is_name = |name: &String| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                ensure!(row.keys().all(is_name), "this backup is damaged");
                let (columns, places) =
                    (row.keys().join(", "), (1..=row.len()).map(|place| format!("${place}")).join(", "));
                let insert = sqlx::query(AssertSqlSafe(format!(
                    "INSERT INTO {table} ({columns}) VALUES ({places}) ON CONFLICT DO NOTHING"
                )));
                let insert = row.values().fold(insert, |insert, value| match value.as_i64() {
                    Some(number) => insert.bind(number),
                    None => insert.bind(value.as_str().unwrap_or_default()),
                });
                if insert.execute(&mut *transaction).await?.rows_affected() > 0 && table == "runs" {
                    added.insert(row.get("id").and_then(Value::as_str));
                }
            }
        }
        transaction.commit().await?;
        Ok(Restored { runs: added.len(), with_access })
    }
}

fn read_snapshot(backup: impl Read + Seek) -> anyhow::Result<Snapshot> {
    for entry in tar::Archive::new(backup).entries_with_seek()? {
        let entry = entry?;
        if *entry.path_bytes() == *TABLES_ENTRY.as_bytes() {
            return Ok(serde_json::from_reader(io::BufReader::new(entry))?);
        }
    }
    bail!("it has no {TABLES_ENTRY}")
}
