//! `thunkscope serve`.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use bytesize::ByteSize;
use clap::Args;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

use super::SizeLimit;
use crate::demo;
use crate::library::{Library, Limits};
use crate::store::Store;
use crate::web::{self, App};

#[derive(Args)]
pub struct Serve {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", env = "THUNKSCOPE_LISTEN", default_value = "127.0.0.1:7878")]
    listen: String,
    /// The folder that holds all runs
    #[arg(long, value_name = "DIR", env = "THUNKSCOPE_DATA", default_value = "thunkscope-data")]
    data: PathBuf,
    /// Add the demo runs
    #[arg(long, env = "THUNKSCOPE_DEMO")]
    demo: bool,
    /// How much memory parsed runs may take up
    #[arg(long, value_name = "SIZE", env = "THUNKSCOPE_CACHE_SIZE", default_value = "1 GiB")]
    cache_size: ByteSize,
    /// How many uploads are taken in at once
    #[arg(long, value_name = "COUNT", env = "THUNKSCOPE_MAX_UPLOADS", default_value_t = 16)]
    max_uploads: u16,
    #[command(flatten)]
    limit: SizeLimit,
}

impl Serve {
    #[tokio::main]
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let filter = EnvFilter::try_from_env("THUNKSCOPE_LOG").unwrap_or_else(|_| EnvFilter::new("info,sqlx=error"));
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .with_ansi(std::io::stderr().is_terminal())
            .init();
        let listener =
            TcpListener::bind(&self.listen).await.with_context(|| format!("cannot listen on {}", self.listen))?;
        let limits = Limits {
            run_bytes: self.limit.max_run_size.as_u64(),
            cache_bytes: self.cache_size.as_u64(),
            concurrent_uploads: self.max_uploads.into(),
        };
        let library = Library::new(Store::open(&self.data).await?, limits);
        if self.demo {
            demo::install(&library).await?;
        }
        let upkeep = library.clone();
        tokio::spawn(async move {
            upkeep.rebuild_summaries().await.inspect_err(|error| tracing::warn!(%error, "cannot rebuild summaries"))
        });
        let admin_token = std::env::var("THUNKSCOPE_ADMIN_TOKEN").ok().filter(|token| !token.is_empty());
        let (app, link) = App::new(library, &origin(listener.local_addr()?), admin_token.as_deref());
        println!("thunkscope is running. Sign in at\n\n  {link}\n");
        web::serve(listener, app).await?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Where a browser on this machine finds the server.
pub fn origin(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    }
}
