//! `thunkscope upload`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use futures_util::{TryFutureExt, TryStreamExt};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use reqwest::multipart::{Form, Part};
use reqwest::{Body, Client, RequestBuilder, StatusCode};
use serde::Deserialize;
use thunkscope_analysis::compare::Limits;
use thunkscope_analysis::format::{bytes, plural};
use tokio_util::io::ReaderStream;

use super::client::{Answer, Failure, Watchdog};
use super::diff::{Format, LimitFlags};
use super::{Inputs, revision, warn, write_output};
use crate::intake::{SpoolFile, Stage, Staged};
use crate::render::terminal::printable;
use crate::secret;
use crate::store::{self, ProjectName};
use crate::web::PublicUrl;

#[derive(Args)]
#[command(after_help = "The token comes from THUNKSCOPE_TOKEN.")]
pub struct Upload {
    /// List what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Args)]
#[command(next_help_heading = "Uploading")]
pub struct Destination {
    /// The dashboard's address
    #[arg(long, value_name = "URL", env = "THUNKSCOPE_SERVER")]
    server: Option<PublicUrl>,
    #[arg(long, value_name = "NAME", env = "THUNKSCOPE_PROJECT")]
    project: Option<String>,
    /// [default: the name of the first path]
    #[arg(long)]
    title: Option<String>,
    /// [default: from CI's environment, or from git]
    #[arg(long)]
    branch: Option<String>,
    /// [default: from CI's environment, or from git]
    #[arg(long)]
    commit: Option<String>,
    /// The run is of a pull or merge request, and so is never a baseline [default: from CI's environment]
    #[arg(long)]
    pull_request: bool,
    /// Only runs with the same labels are compared; may be repeated
    #[arg(long)]
    label: Vec<String>,
    #[command(flatten)]
    limits: LimitFlags,
    /// Pass the limits if the main branch has no such run yet, which is otherwise an error
    #[arg(long)]
    allow_no_baseline: bool,
    /// The form of the comparison with the baseline
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// How long the server may be silent [default: a minute, and more for a large run]
    #[arg(long, value_name = "SECONDS", value_parser = super::record::seconds)]
    timeout: Option<Duration>,
}

#[derive(Deserialize)]
struct Accepted {
    id: String,
}

impl Upload {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if !self.dry_run {
            return self.destination.send(&self.inputs);
        }
        let staged = prepare(&self.inputs)?.staged;
        write_output(None, |out| {
            writeln!(out, "Would send {}:", amount(&staged))?;
            listing(&staged).try_for_each(|line| writeln!(out, "{}", printable(&line)))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Files are read here first, so that nothing leaves the machine that is not about the run.
fn prepare(inputs: &Inputs) -> anyhow::Result<store::Upload> {
    let spool = SpoolFile::new_in(&std::env::temp_dir())?;
    let mut stage = Stage::new(inputs.limit.max_run_size.as_u64(), spool.path());
    stage.add_paths(&inputs.paths)?;
    let (staged, files) = stage.finish(false)?;
    staged.remarks.iter().for_each(|remark| warn(&remark.to_string()));
    files
        .iter()
        .for_each(|file| super::warn_of_problems(&file.name, &file.problems));
    if staged.unreferred_sources > 0 {
        warn(&format!(
            "left out {} that nothing in the run refers to",
            plural(staged.unreferred_sources, "source")
        ));
    }
    Ok(store::Upload { staged, spool })
}

fn amount(staged: &Staged) -> String {
    format!(
        "{}, {}",
        plural(staged.files.len(), "file"),
        bytes(staged.files.iter().map(|file| file.bytes).sum())
    )
}

fn listing(staged: &Staged) -> impl Iterator<Item = String> {
    let files = staged.files.iter().sorted_by_key(|file| &file.path);
    files.map(|file| format!("{:>9}  {}", bytes(file.bytes), file.path))
}

/// The server has to analyse and store the run before it answers.
fn default_patience(staged: &Staged) -> Duration {
    let bytes: u64 = staged.files.iter().map(|file| file.bytes).sum();
    Duration::from_secs(60 + bytes / 5_000_000 + staged.files.len() as u64 / 100)
}

impl Destination {
    /// The server, the project and the token. It fails before any long work is done.
    pub fn target(&self) -> anyhow::Result<(&PublicUrl, ProjectName, String)> {
        let server = self
            .server
            .as_ref()
            .context("give the dashboard's address with `--server` or THUNKSCOPE_SERVER")?;
        let project = self
            .project
            .as_ref()
            .context("give the project with `--project` or THUNKSCOPE_PROJECT")?;
        let token = std::env::var("THUNKSCOPE_TOKEN")
            .ok()
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        Ok((
            server,
            ProjectName::new(project)?,
            token.context("set THUNKSCOPE_TOKEN to an upload token, from the Team page")?,
        ))
    }

    #[tokio::main]
    pub(super) async fn send(&self, inputs: &Inputs) -> anyhow::Result<ExitCode> {
        let (server, project, token) = self.target()?;
        let upload = prepare(inputs)?;
        let client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(30))
            .build()?;
        let details = [
            (
                "title",
                self.title
                    .clone()
                    .unwrap_or_else(|| super::open::title_of(&inputs.paths)),
            ),
            (
                "branch",
                self.branch.clone().or_else(revision::branch).unwrap_or_default(),
            ),
            (
                "commit",
                self.commit.clone().or_else(revision::commit).unwrap_or_default(),
            ),
            ("labels", self.label.join(",")),
            (
                "pull_request",
                (self.pull_request || revision::is_pull_request()).to_string(),
            ),
        ];
        let size = upload.staged.files.iter().map(|file| file.compressed.size).sum();
        let style = ProgressStyle::with_template("Sending {bytes} of {total_bytes} {wide_bar} {eta}")?;
        let progress = ProgressBar::new(size).with_style(style);
        let watchdog = Watchdog::new(self.timeout.unwrap_or_else(|| default_patience(&upload.staged)));
        let key = secret::random::<16>();
        let request = || {
            progress.reset();
            let request = client
                .post(format!("{server}/api/v1/projects/{}/runs", project.as_str()))
                .query(&details);
            request
                .bearer_auth(&token)
                .header("idempotency-key", &key)
                .multipart(form(&upload, &progress, &watchdog))
        };
        let answer = watchdog.send_with_retries(request).await;
        progress.finish_and_clear();
        let Accepted { id } = serde_json::from_slice(&answer?.body).context("the answer is not thunkscope's")?;
        warn(&format!("sent {}:", amount(&upload.staged)));
        listing(&upload.staged).for_each(|line| warn(&line));

        let link = format!("{server}/runs/{id}");
        if matches!(self.format, Format::Json) {
            warn(&link)
        } else {
            write_output(None, |out| writeln!(out, "{link}\n"))?
        }
        self.compare(&watchdog, || {
            client
                .get(format!("{server}/api/v1/runs/{id}/compare"))
                .bearer_auth(&token)
        })
        .await
    }

    async fn compare(&self, watchdog: &Watchdog, request: impl Fn() -> RequestBuilder) -> anyhow::Result<ExitCode> {
        let limits = Limits::from(self.limits);
        let format = ["text", "markdown", "json"][self.format as usize];
        match watchdog
            .send_with_retries(|| request().query(&limits).query(&[("format", format)]))
            .await
        {
            Ok(Answer {
                is_limit_exceeded,
                body,
            }) => {
                write_output(None, |out| out.write_all(&body))?;
                Ok(ExitCode::from(u8::from(is_limit_exceeded)))
            }
            Err(Failure::Refused(StatusCode::NOT_FOUND, cause)) => {
                if limits.is_any_set() && !self.allow_no_baseline {
                    bail!("the limits cannot be checked. {cause} For a first run, give `--allow-no-baseline`");
                }
                warn(&cause);
                Ok(ExitCode::SUCCESS)
            }
            Err(failure) => Err(failure.into()),
        }
    }
}

/// Each file is opened only when its turn comes, since a run can have more than may be open at once.
fn form(upload: &store::Upload, progress: &ProgressBar, watchdog: &Watchdog) -> Form {
    let mut form = Form::new();
    for file in &upload.staged.files {
        let opening = upload.spool.clone().open(file.compressed);
        let chunks = opening
            .map_ok(|file| ReaderStream::with_capacity(file, 256 << 10))
            .try_flatten_stream();
        let progress = progress.clone();
        let watchdog = watchdog.clone();
        let body = Body::wrap_stream(chunks.inspect_ok(move |chunk| {
            progress.inc(chunk.len() as u64);
            watchdog.note_progress();
        }));
        let part = Part::stream_with_length(body, file.compressed.size).file_name(format!("{}.zst", file.path));
        form = form.part("file", part);
    }
    form
}
