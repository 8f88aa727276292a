//! Runs a built program, once for each profile that a diagnosis needs.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::{Program, announce, copy, say};
use crate::signals::stop_requested;

/// The runtime's summary, which also marks a folder as a recorded run.
pub const SUMMARY: &str = "runtime-summary.txt";
const SAMPLES_WANTED: f64 = 100.0;
/// How long a program may take to write its reports once it is interrupted.
const GRACE: Duration = Duration::from_secs(60);

/// When a program that never exits is interrupted.
pub enum Stop {
    After(Duration),
    /// When this shell command ends. It starts once the program has had `warm_up` to get ready.
    With {
        load: String,
        warm_up: Duration,
    },
}

pub struct Execution<'a> {
    pub program: &'a Program,
    pub arguments: &'a [OsString],
    pub input: Option<&'a Path>,
    /// Seconds between heap samples, if not to be chosen.
    pub interval: Option<f64>,
    pub folder: &'a Path,
}

impl Execution<'_> {
    /// Each census costs a major collection, so the summary is of a run that takes none.
    pub async fn of_batch(&self) -> anyhow::Result<()> {
        let by = if self.program.is_profiled { "cost centre" } else { "info table" };
        say(&format!(
            "the program will run 3 times: to time it, for its heap by closure type, and for its heap by {by}"
        ));
        let started = Instant::now();
        if !self.run(self.command(vec![self.flag("-s", SUMMARY)]), None).await? {
            bail!(
                "interrupted before anything was profiled; for a program that never exits, give `--duration` or `--while`"
            );
        }
        let summary =
            thunkscope_formats::read_rts_summary(&fs::read_to_string(self.folder.join(SUMMARY)).unwrap_or_default());
        let seconds =
            summary.and_then(|(summary, _)| summary.mutator_seconds).unwrap_or(started.elapsed().as_secs_f64());
        for breakdown in ["-hT", self.best_breakdown()] {
            if !self.profile(breakdown, seconds, Vec::new(), None).await? {
                break;
            }
        }
        Ok(())
    }

    pub async fn of_service(&self, stop: &Stop, by_closure_type: bool) -> anyhow::Result<()> {
        say("the program will run once, and be stopped with SIGINT so that it writes its reports");
        let seconds = if let Stop::After(duration) = stop { duration.as_secs_f64() } else { 10.0 };
        let breakdown = if by_closure_type { "-hT" } else { self.best_breakdown() };
        let mut flags = vec![self.flag("-s", SUMMARY)];
        flags.extend((by_closure_type && self.program.is_profiled).then(|| "-P".into()));
        self.profile(breakdown, seconds, flags, Some(stop)).await.map(drop)
    }

    fn best_breakdown(&self) -> &'static str {
        if self.program.is_profiled { "-hc" } else { "-hi" }
    }

    fn flag(&self, flag: &str, file: &str) -> OsString {
        [flag.as_ref(), self.folder.join(file).as_os_str()].join("".as_ref())
    }

    async fn profile(
        &self,
        breakdown: &str,
        seconds: f64,
        mut flags: Vec<OsString>,
        stop: Option<&Stop>,
    ) -> anyhow::Result<bool> {
        let interval = self.interval.unwrap_or(((seconds / SAMPLES_WANTED * 1000.0).round() / 1000.0).max(0.001));
        let stem = &breakdown[1..];
        flags.extend([breakdown.into(), format!("-i{interval}").into()]);
        flags.extend(["-P", "-L120"].into_iter().filter(|_| breakdown == "-hc").map(OsString::from));
        if !self.program.is_profiled {
            flags.extend(["-l".into(), self.flag("-ol", &format!("{stem}.eventlog"))]);
        }
        let can_place = self.program.version.can_place_heap_profile();
        flags.extend((can_place || self.program.is_profiled).then(|| self.flag("-po", stem)));
        if can_place {
            return self.run(self.command(flags), stop).await;
        }
        // The file is then named after the program, in the current folder, where the user may have one of their own.
        let (mut command, mut name) =
            (self.command(flags), self.program.executable.file_name().unwrap_or_default().to_owned());
        let written = |name: &OsStr| Path::new(name).with_added_extension("hp");
        #[cfg(unix)]
        if written(&name).exists() {
            name.push(format!("-{}", std::process::id()));
            command.arg0(&name);
        }
        ensure!(!written(&name).exists(), "{} would be overwritten; move it away first", written(&name).display());
        let is_finished = self.run(command, stop).await?;
        copy(&written(&name), &self.folder.join(format!("{stem}.hp")))?;
        fs::remove_file(written(&name))?;
        Ok(is_finished)
    }

    fn command(&self, flags: Vec<OsString>) -> Command {
        let mut command = Command::new(Path::new(".").join(&self.program.executable));
        command.arg("+RTS").args(flags).arg("-RTS").args(self.arguments).stdout(std::io::stderr());
        command
    }

    /// Returns false if the user interrupted it, in which case it has still written its reports.
    async fn run(&self, mut command: Command, stop: Option<&Stop>) -> anyhow::Result<bool> {
        let input = self.input.map(|path| File::open(path).with_context(|| format!("cannot read {}", path.display())));
        command.stdin(input.transpose()?.map_or(Stdio::null(), Stdio::from)).kill_on_drop(true);
        // A second SIGINT kills a Haskell program outright, so the terminal's must reach it only through us.
        #[cfg(unix)]
        command.process_group(0);
        announce(command.as_std());
        let mut child = command.spawn().context("cannot start the program")?;
        let (is_finished, load) = tokio::select! {
            status = child.wait() => return self.check(status?, stop).map(|()| true),
            load = wait_for(stop) => (true, load),
            () = stop_requested() => (false, Ok(())),
        };
        interrupt(&child)?;
        let cause = "the program did not exit within a minute of SIGINT, and was killed before it wrote its reports";
        timeout(GRACE, child.wait()).await.context(cause)??;
        load.map(|()| is_finished)
    }

    /// A program that fails has usually written its reports all the same, and they may show why.
    fn check(&self, status: ExitStatus, stop: Option<&Stop>) -> anyhow::Result<()> {
        ensure!(status.success() || self.folder.join(SUMMARY).exists(), "the program failed ({status})");
        if !status.success() || stop.is_some() {
            say(&format!("the program ended by itself ({status}), and its profile covers only what it did until then"));
        }
        Ok(())
    }
}

async fn wait_for(stop: Option<&Stop>) -> anyhow::Result<()> {
    match stop {
        None => std::future::pending().await,
        Some(Stop::After(duration)) => sleep(*duration).await,
        Some(Stop::With { load, warm_up }) => {
            sleep(*warm_up).await;
            let mut shell = Command::new("sh");
            announce(shell.args(["-c", load]).stdout(std::io::stderr()).kill_on_drop(true).as_std());
            let status = shell.status().await.context("cannot start the load command")?;
            if !status.success() {
                say(&format!("the load command failed ({status}), so the profile may show an idle program"));
            }
        }
    }
    Ok(())
}

#[cfg(unix)]
fn interrupt(child: &Child) -> anyhow::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    Ok(pid.map_or(Ok(()), |pid| kill_process(pid, Signal::INT))?)
}

#[cfg(not(unix))]
fn interrupt(_: &Child) -> anyhow::Result<()> {
    bail!("stopping a program so that it writes its reports needs SIGINT, which this system lacks")
}
