//! `thunkscope serve`.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use openidconnect::IssuerUrl;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

use super::SizeLimit;
use crate::demo;
use crate::library::{Library, Limits};
use crate::store::{Location, Role};
use crate::web::{self, App, Keys, PublicUrl, SingleSignOn, Urls};

const SECRETS: &str = "Secrets have no flags, since other users of a machine can read those:
  THUNKSCOPE_ADMIN_TOKEN         An administrator's bearer token
  THUNKSCOPE_METRICS_TOKEN       A bearer token for /metrics alone
  THUNKSCOPE_OIDC_CLIENT_SECRET  The client's secret for single sign-on";

#[derive(Args)]
#[command(after_help = SECRETS)]
pub struct Serve {
    /// The address and port to listen on
    #[arg(
        long,
        value_name = "ADDR",
        env = "THUNKSCOPE_LISTEN",
        default_value = "127.0.0.1:7878"
    )]
    listen: String,
    /// Where browsers find the server, if behind a proxy: https://HOST[/PREFIX]
    #[arg(long, value_name = "URL", env = "THUNKSCOPE_PUBLIC_URL")]
    public_url: Option<PublicUrl>,
    #[command(flatten)]
    location: Location,
    /// Add the demo runs
    #[arg(long, env = "THUNKSCOPE_DEMO", value_parser = clap::builder::FalseyValueParser::new())]
    demo: bool,
    /// Delete runs that are older than this, unless they are pinned [default: keep all]
    #[arg(long, value_name = "DAYS", env = "THUNKSCOPE_KEEP_DAYS", value_parser = clap::value_parser!(u32).range(1..))]
    keep_days: Option<u32>,
    #[command(flatten)]
    memory: MemoryLimit,
    /// How many uploads are taken in at once
    #[arg(long, value_name = "COUNT", env = "THUNKSCOPE_MAX_UPLOADS", default_value_t = 16)]
    max_uploads: u16,
    #[command(flatten)]
    limit: SizeLimit,
    /// What to log: error, warn, info or debug, or a filter by module
    #[arg(long, value_name = "LEVEL", env = "THUNKSCOPE_LOG", default_value = "info")]
    log: String,
    #[arg(long, value_enum, env = "THUNKSCOPE_LOG_FORMAT", default_value_t = LogFormat::Text)]
    log_format: LogFormat,
    /// The OpenID Connect provider for single sign-on
    #[arg(
        long,
        value_name = "URL",
        env = "THUNKSCOPE_OIDC_ISSUER",
        requires = "oidc_client_id"
    )]
    oidc_issuer: Option<String>,
    #[arg(long, value_name = "ID", env = "THUNKSCOPE_OIDC_CLIENT_ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Admit everyone whom the provider knows, in this role [default: only by invitation]
    #[arg(
        long,
        value_enum,
        value_name = "ROLE",
        env = "THUNKSCOPE_OIDC_ROLE",
        requires = "oidc_issuer"
    )]
    oidc_role: Option<Role>,
}

#[derive(Args)]
pub struct MemoryLimit {
    /// How much memory the server may take; one run may take three quarters of it
    #[arg(long, value_name = "SIZE", env = "THUNKSCOPE_MAX_MEMORY", default_value = "1 GiB")]
    pub max_memory: ByteSize,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        super::run_server(self.serve())
    }

    async fn serve(self) -> anyhow::Result<ExitCode> {
        self.start_logging()?;
        let listener = TcpListener::bind(&self.listen)
            .await
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        let (keys, urls) = (self.keys()?, Urls::new(listener.local_addr()?, self.public_url));
        let limits = Limits {
            run_bytes: self.limit.max_run_size.as_u64(),
            memory_bytes: self.memory.max_memory.as_u64(),
            concurrent_uploads: self.max_uploads.into(),
        };
        let library = Library::new(self.location.open().await?, limits);
        if self.demo {
            demo::install(&library).await?;
        }
        tokio::spawn(keep_tidy(library.clone(), self.keep_days));
        let sign_in = urls.absolute(None, "/sign-in");
        let app = App::new(library, urls, keys);
        println!(
            "thunkscope is running. Sign in at\n\n  {}\n",
            app.printed_link().await?.unwrap_or(sign_in)
        );
        web::serve(listener, app).await?;
        Ok(ExitCode::SUCCESS)
    }

    fn start_logging(&self) -> anyhow::Result<()> {
        // A bare level is thunkscope's own: libraries would log queries and headers.
        let filter = if self.log.contains('=') {
            self.log.clone()
        } else {
            format!("error,thunkscope={}", self.log)
        };
        let log = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::try_new(filter)?)
            .with_writer(std::io::stderr);
        match self.log_format {
            LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
            LogFormat::Json => log.json().flatten_event(true).init(),
        }
        Ok(())
    }

    fn keys(&self) -> anyhow::Result<Keys> {
        let secret = |name| std::env::var(name).ok();
        let issuer = self
            .oidc_issuer
            .clone()
            .map(IssuerUrl::new)
            .transpose()
            .context("`--oidc-issuer` takes a URL")?;
        let single_sign_on = issuer
            .zip(self.oidc_client_id.clone())
            .map(|(issuer, client_id)| SingleSignOn {
                issuer,
                client_id,
                client_secret: secret("THUNKSCOPE_OIDC_CLIENT_SECRET"),
                role_without_invitation: self.oidc_role,
            });
        Ok(Keys::new(
            secret("THUNKSCOPE_ADMIN_TOKEN"),
            secret("THUNKSCOPE_METRICS_TOKEN"),
            single_sign_on,
        ))
    }
}

async fn keep_tidy(library: Library, keep_days: Option<u32>) {
    let store = library.store.clone();
    if !matches!(
        tokio::task::spawn_blocking(move || store.hold_reserve()).await,
        Ok(Ok(()))
    ) {
        tracing::warn!("the disk is full, so uploads are refused until runs are deleted");
    }
    loop {
        if let Err(error) = library.tidy(keep_days).await {
            tracing::warn!(%error, "cannot tidy the store");
        }
        tokio::time::sleep(Duration::from_secs(60 * 60)).await;
    }
}
