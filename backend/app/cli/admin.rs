//! `thunkscope backup`, `restore` and `recover`, which work on a store directly, served or not.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use thunkscope_analysis::format::plural;
use tokio::runtime::Runtime;

use crate::library::{Library, Limits};
use crate::store::{Location, Role};
use crate::web::PublicUrl;

#[derive(Args)]
pub struct Backup {
    /// The tar file to write. An older one is replaced only once the new one is whole
    file: PathBuf,
    #[command(flatten)]
    location: Location,
}

impl Backup {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let runtime = Runtime::new()?;
        let store = runtime.block_on(self.location.open_existing())?;
        let folder = self.file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut file =
            tempfile::NamedTempFile::new_in(folder).with_context(|| format!("cannot write to {}", folder.display()))?;
        let runs = store.back_up(BufWriter::new(&mut file), runtime.handle())?;
        file.as_file().sync_all()?;
        file.persist(&self.file)?;
        runtime.block_on(store.close());
        println!("Saved {} in {}.", plural(runs, "run"), self.file.display());
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct Restore {
    /// What `backup` wrote
    file: PathBuf,
    #[command(flatten)]
    location: Location,
}

impl Restore {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let file = File::open(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let runtime = Runtime::new()?;
        let store = runtime.block_on(self.location.connect())?;
        let restored = store.restore(BufReader::new(file), runtime.handle())?;
        let access = match restored.with_access {
            true => ", with the accounts, tokens and share links",
            false => ". The store was in use, so its accounts, tokens and share links stay as they are",
        };
        println!("Restored {}{access}.", plural(restored.runs, "run"));
        runtime.block_on(async {
            Library::new(store.clone(), Limits::for_command(u64::MAX)).rebuild_summaries().await?;
            store.close().await;
            Ok(ExitCode::SUCCESS)
        })
    }
}

#[derive(Args)]
pub struct Recover {
    /// The account, which is made if need be
    name: String,
    /// Where browsers find the server
    #[arg(long, value_name = "URL", env = "THUNKSCOPE_PUBLIC_URL", default_value = "http://127.0.0.1:7878")]
    public_url: PublicUrl,
    #[command(flatten)]
    location: Location,
}

impl Recover {
    #[tokio::main]
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.location.open_existing().await?;
        let secret = store.invite(&self.name, Role::Administrator).await?;
        store.close().await;
        println!("This link sets a new password for {}, as an administrator. It works once:\n", self.name);
        println!("  {}/invitations/{secret}\n", self.public_url);
        Ok(ExitCode::SUCCESS)
    }
}
