//! `thunkscope record`.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::Args;
use thunkscope_formats::Ending;

use super::open::Open;
use super::upload::Destination;
use super::{Inputs, SizeLimit, warn, write_output};
use crate::record::{Execution, Recipe, Stop};
use crate::render::{document, terminal};

#[derive(Args)]
pub struct Record {
    /// A Haskell file, or an executable of the cabal project in the current folder
    target: String,
    /// The program's own arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
    /// A new or empty folder for the run [default: one in the build folder, named by the time]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Where to build, apart from your usual build
    #[arg(long, value_name = "DIR", default_value = "dist-thunkscope")]
    build_folder: PathBuf,
    /// Record by info tables, in a build without profiling (GHC 9.2 and later)
    #[arg(long)]
    no_profiling: bool,
    /// The compiler to use
    #[arg(long, value_name = "PATH", default_value = "ghc")]
    ghc: PathBuf,
    /// One more flag for the compiler, such as -O2; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    ghc_option: Vec<String>,
    /// What the program reads on standard input, each time that it runs
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The exit status with which the program has done its work
    #[arg(long, value_name = "STATUS", default_value_t = 0)]
    expect_status: i32,
    /// The time between heap samples [default: for about a hundred of them]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    interval: Option<Duration>,
    /// Run a service once, and stop it after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, group = "service")]
    duration: Option<Duration>,
    /// Run a service once, and stop it when this shell command ends
    #[arg(long = "while", value_name = "COMMAND", group = "service")]
    load: Option<String>,
    /// How long the service gets to start before the command of --while
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "1")]
    warm_up: Duration,
    /// Take a service's one heap profile by closure type, which shows whether thunks fill it
    #[arg(long, requires = "service")]
    by_closure_type: bool,
    /// Only print the report; without a terminal, that is the default
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    limit: SizeLimit,
    /// Send the run to a dashboard, as `upload` does
    #[arg(long)]
    upload: bool,
    #[command(flatten)]
    destination: Destination,
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds, such as 30 or 0.5")
}

impl Record {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let dated = || {
            self.build_folder
                .join(jiff::Timestamp::now().strftime("run-%Y%m%d-%H%M%S").to_string())
        };
        let folder = self.output.clone().unwrap_or_else(dated);
        let is_empty = folder.read_dir().map_or(true, |mut entries| entries.next().is_none());
        ensure!(
            is_empty,
            "{} is not empty; give another folder with `--output`",
            folder.display()
        );
        self.upload.then(|| self.destination.target()).transpose()?;
        let ending = self.record_into(&folder)?;
        warn(&format!("the run is in {}", folder.display()));
        if let Ending::Failed(status) = ending {
            bail!(
                "the program {ending}, and the run is marked so. If that is as meant, give `--expect-status {status}`"
            );
        }
        ensure!(
            ending.is_whole() || ending == Ending::Interrupted,
            "the program {ending}, and the run is marked so"
        );

        let inputs = Inputs {
            paths: vec![folder],
            limit: self.limit,
        };
        if self.upload && ending.is_whole() {
            return self.destination.send(&inputs);
        }
        let report = document::of_run(inputs.read()?);
        write_output(None, |out| terminal::write(&report, out))?;
        if !self.no_open && std::io::stdout().is_terminal() {
            Open::of(inputs).run()?;
        }
        ensure!(ending.is_whole(), "the program {ending}, and the run is marked so");
        Ok(ExitCode::SUCCESS)
    }

    #[tokio::main(flavor = "current_thread")]
    async fn record_into(&self, folder: &std::path::Path) -> anyhow::Result<Ending> {
        let recipe = Recipe {
            target: self.target.clone(),
            ghc: self.ghc.clone(),
            ghc_options: self.ghc_option.clone(),
            is_profiled: !self.no_profiling,
            build_folder: self.build_folder.clone(),
        };
        let program = recipe.build()?;
        std::fs::create_dir_all(folder)?;
        let mut execution = Execution {
            recording: program.gather(folder)?,
            expected_status: self.expect_status,
            program: &program,
            arguments: &self.arguments,
            input: self.stdin.as_deref(),
            interval: self.interval.map(|interval| interval.as_secs_f64()),
            // The program may change its working directory before it writes anything.
            folder: &std::path::absolute(folder)?,
        };
        let with_load = self.load.clone().map(|load| Stop::With {
            load,
            warm_up: self.warm_up,
        });
        match with_load.or(self.duration.map(Stop::After)) {
            Some(stop) => execution.of_service(&stop, self.by_closure_type).await,
            None => execution.of_batch().await,
        }
    }
}
