//! `thunkscope upload`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use backon::{ExponentialBuilder, Retryable};
use clap::Args;
use futures_util::{TryFutureExt, TryStreamExt};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::multipart::{Form, Part};
use reqwest::{Body, Client, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use thunkscope_analysis::compare::Limits;
use tokio_util::io::ReaderStream;

use super::diff::{Format, LimitFlags};
use super::{Inputs, revision, warn, write_output};
use crate::intake::{Budget, Stage, StagedFile};
use crate::secret;
use crate::store::ProjectName;
use crate::web::PublicUrl;

#[derive(Args)]
#[command(after_help = "The token comes from THUNKSCOPE_TOKEN.")]
pub struct Upload {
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
}

#[derive(Deserialize)]
struct Accepted {
    id: String,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the server cannot be reached")]
    Network(#[from] reqwest::Error),
    #[error("the server answered {}: {}", .0.as_u16(), .1)]
    Refused(StatusCode, String),
}

impl Failure {
    fn may_pass(&self) -> bool {
        !matches!(self, Self::Refused(status, _) if !matches!(status.as_u16(), 408 | 429 | 500 | 502 | 503 | 504))
    }
}

impl Upload {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        self.destination.send(&self.inputs)
    }
}

impl Destination {
    /// The server, the project and the token. It fails before any long work is done.
    pub fn target(&self) -> anyhow::Result<(&PublicUrl, ProjectName, String)> {
        let server =
            self.server.as_ref().context("give the dashboard's address with `--server` or THUNKSCOPE_SERVER")?;
        let project = self.project.as_ref().context("give the project with `--project` or THUNKSCOPE_PROJECT")?;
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
        // Files are read here first, so that nothing unrelated and no eventlog's environment leaves the machine.
        let mut stage = Stage::new(Budget::new(inputs.limit.max_run_size.as_u64()), std::env::temp_dir());
        stage.add_paths(&inputs.paths)?;
        let staged = stage.finish()?;
        staged.remarks.iter().for_each(|file| warn(&format!("{}: {}", file.path, file.remark)));
        staged.read.into_iter().for_each(|file| super::warn_of_problems(&file.name, &file.problems));

        let client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(30))
            .build()?;
        let details = [
            ("title", self.title.clone().unwrap_or_else(|| super::open::title_of(&inputs.paths))),
            ("branch", self.branch.clone().or_else(revision::branch).unwrap_or_default()),
            ("commit", self.commit.clone().or_else(revision::commit).unwrap_or_default()),
            ("labels", self.label.join(",")),
        ];
        let size = staged.files.iter().map(|file| file.compressed.size).sum();
        let style = ProgressStyle::with_template("Sending {bytes} of {total_bytes} {wide_bar} {eta}")?;
        let (progress, key) = (ProgressBar::new(size).with_style(style), secret::random::<16>());
        let (_, accepted) = patiently(|| {
            progress.reset();
            let request = client.post(format!("{server}/api/v1/projects/{}/runs", project.as_str())).query(&details);
            request.bearer_auth(&token).header("idempotency-key", &key).multipart(form(&staged.files, &progress))
        })
        .await?;
        progress.finish_and_clear();
        let Accepted { id } = serde_json::from_slice(&accepted).context("the answer is not thunkscope's")?;
        let link = format!("{server}/runs/{id}");
        if matches!(self.format, Format::Json) {
            warn(&link)
        } else {
            write_output(None, |out| writeln!(out, "{link}\n"))?
        }
        self.compare(|| client.get(format!("{server}/api/v1/runs/{id}/compare")).bearer_auth(&token)).await
    }

    async fn compare(&self, request: impl Fn() -> RequestBuilder) -> anyhow::Result<ExitCode> {
        let limits = Limits::from(self.limits);
        let format = ["text", "markdown", "json"][self.format as usize];
        match patiently(|| request().query(&limits).query(&[("format", format)])).await {
            Ok((is_exceeded, comparison)) => {
                write_output(None, |out| out.write_all(&comparison)).map(|()| ExitCode::from(u8::from(is_exceeded)))
            }
            Err(Failure::Refused(StatusCode::NOT_FOUND, cause)) => {
                if (limits.max_alloc_growth.is_some() || limits.max_peak_growth.is_some()) && !self.allow_no_baseline {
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
fn form(files: &[StagedFile], progress: &ProgressBar) -> Form {
    files.iter().fold(Form::new(), |form, file| {
        let (opening, progress) = (file.compressed.clone().open(), progress.clone());
        let chunks = opening.map_ok(|file| ReaderStream::with_capacity(file, 256 << 10)).try_flatten_stream();
        let body = Body::wrap_stream(chunks.inspect_ok(move |chunk| progress.inc(chunk.len() as u64)));
        form.part("file", Part::stream_with_length(body, file.compressed.size).file_name(format!("{}.zst", file.path)))
    })
}

/// Tries for about half a minute. Returns whether a limit was exceeded, and the body.
async fn patiently(request: impl Fn() -> RequestBuilder) -> Result<(bool, Vec<u8>), Failure> {
    let attempt = async || answer(request().send().await?).await;
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(6);
    let tell =
        |failure: &Failure, pause: Duration| warn(&format!("{failure}; trying again in {:.1} s", pause.as_secs_f64()));
    attempt.retry(pauses).when(Failure::may_pass).notify(tell).await
}

async fn answer(response: Response) -> Result<(bool, Vec<u8>), Failure> {
    let (status, is_exceeded) =
        (response.status(), response.headers().get("thunkscope-limits").is_some_and(|value| value == "exceeded"));
    let body = response.bytes().await?;
    if status.is_success() {
        return Ok((is_exceeded, body.into()));
    }
    let message = serde_json::from_slice::<serde_json::Value>(&body)
        .ok()
        .and_then(|body| Some(body["error"].as_str()?.to_owned()));
    Err(Failure::Refused(status, message.unwrap_or_else(|| status.canonical_reason().unwrap_or_default().to_owned())))
}
