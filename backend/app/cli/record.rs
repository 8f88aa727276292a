//! `thunkscope record`.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::{Args, ValueEnum};
use thunkscope_formats::Ending;
use thunkscope_record::{BuildTool, CostCentres, Options, Stop};

use super::open::Open;
use super::upload::Destination;
use super::{Inputs, SizeLimit, warn, write_output};
use crate::render::{run_report, terminal};
use crate::signals::stop_requested;

#[derive(Args)]
pub struct Record {
    /// A Haskell file; an executable, test suite or benchmark of the cabal or stack project in the
    /// current folder; or the path of a binary that is already built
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
    /// Measure only the ordinary build, and leave out the execution with cost centres
    #[arg(long)]
    no_profiling: bool,
    /// Where the second execution has cost centres
    #[arg(
        long,
        value_enum,
        value_name = "WHICH",
        default_value = "late",
        conflicts_with = "no_profiling"
    )]
    cost_centres: Centres,
    /// What builds the project [default: the one that its files suggest]
    #[arg(long, value_enum, value_name = "TOOL")]
    build_tool: Option<Tool>,
    /// The compiler to use [default: the project's own choice, or else ghc]
    #[arg(long, value_name = "PATH")]
    ghc: Option<PathBuf>,
    /// One more flag for the compiler, such as -O2; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    ghc_option: Vec<String>,
    /// What the program reads on standard input, each time that it runs
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The exit status with which the program has done its work
    #[arg(long, value_name = "STATUS", default_value_t = 0)]
    expect_status: i32,
    /// The time between heap samples [default: follows the heap's size]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    interval: Option<Duration>,
    /// Stop a service after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, group = "service")]
    duration: Option<Duration>,
    /// Stop a service when this shell command ends
    #[arg(long = "while", value_name = "COMMAND", group = "service")]
    load: Option<String>,
    /// How long the service gets to start before the command of --while
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "1")]
    warm_up: Duration,
    /// Take the ordinary build's heap profile by closure type, and not by info table
    #[arg(long)]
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

#[derive(Clone, Copy, ValueEnum)]
enum Centres {
    /// After optimisation, where GHC can (9.4 and later)
    Late,
    /// On every binding of the source, which hinders optimisation
    Auto,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tool {
    Cabal,
    Stack,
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
        let report = run_report::of_run(&inputs.read()?.main_per_build());
        write_output(None, |out| terminal::write(&report, out))?;
        if !self.no_open && std::io::stdout().is_terminal() {
            Open::of(inputs).run()?;
        }
        ensure!(ending.is_whole(), "the program {ending}, and the run is marked so");
        Ok(ExitCode::SUCCESS)
    }

    /// A signal ends the program early, and what was measured until then is kept.
    #[tokio::main(flavor = "current_thread")]
    async fn record_into(&self, folder: &Path) -> anyhow::Result<Ending> {
        let interrupted = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&interrupted);
        tokio::spawn(async move {
            stop_requested().await;
            flag.store(true, Ordering::Relaxed);
        });
        let options = self.options();
        let folder = folder.to_owned();
        let record = move || thunkscope_record::record(&options, &folder, &interrupted);
        Ok(tokio::task::spawn_blocking(record).await??)
    }

    fn options(&self) -> Options {
        let centres = match self.cost_centres {
            Centres::Late => CostCentres::Late,
            Centres::Auto => CostCentres::Auto,
        };
        let with_load = self.load.clone().map(|load| Stop::With {
            load,
            warm_up: self.warm_up,
        });
        Options {
            target: self.target.clone(),
            arguments: self.arguments.clone(),
            build_folder: self.build_folder.clone(),
            build_tool: self.build_tool.map(|tool| match tool {
                Tool::Cabal => BuildTool::Cabal,
                Tool::Stack => BuildTool::Stack,
            }),
            ghc: self.ghc.clone(),
            ghc_options: self.ghc_option.clone(),
            cost_centres: (!self.no_profiling).then_some(centres),
            stdin: self.stdin.clone(),
            expected_status: self.expect_status,
            interval: self.interval,
            stop: with_load.or(self.duration.map(Stop::After)),
            by_closure_type: self.by_closure_type,
        }
    }
}
