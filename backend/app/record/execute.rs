//! Runs a built program, once for each profile that a diagnosis needs.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use thunkscope_formats::{Ending, RecordedExecution, Recording};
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
    pub expected_status: i32,
    pub folder: &'a Path,
    pub recording: Recording,
}

impl Execution<'_> {
    /// Each census costs a major collection, so the summary is of a run that takes none. It stops at
    /// the first execution that is not whole, and returns how the last ended.
    pub async fn of_batch(&mut self) -> anyhow::Result<Ending> {
        let by = if self.program.is_profiled {
            "cost centre"
        } else {
            "info table"
        };
        say(&format!(
            "the program will run 3 times: to time it, for its heap by closure type, and for its heap by {by}"
        ));
        let started = Instant::now();
        let ending = self
            .run(
                self.command(vec![self.flag("-s", SUMMARY)]),
                vec![SUMMARY.to_owned()],
                None,
            )
            .await?;
        if ending == Ending::Interrupted {
            bail!(
                "interrupted before anything was profiled; for a program that never exits, give `--duration` or `--while`"
            );
        }
        if !ending.is_whole() {
            return Ok(ending);
        }
        let summary =
            thunkscope_formats::read_rts_summary(&fs::read_to_string(self.folder.join(SUMMARY)).unwrap_or_default());
        let seconds = summary
            .and_then(|(summary, _)| summary.mutator_seconds)
            .unwrap_or(started.elapsed().as_secs_f64());
        for breakdown in ["-hT", self.best_breakdown()] {
            let ending = self.profile(breakdown, seconds, Vec::new(), None).await?;
            if !ending.is_whole() {
                return Ok(ending);
            }
        }
        Ok(Ending::Finished)
    }

    pub async fn of_service(&mut self, stop: &Stop, by_closure_type: bool) -> anyhow::Result<Ending> {
        say("the program will run once, and be stopped with SIGINT so that it writes its reports");
        let seconds = if let Stop::After(duration) = stop {
            duration.as_secs_f64()
        } else {
            10.0
        };
        let breakdown = if by_closure_type { "-hT" } else { self.best_breakdown() };
        let mut flags = vec![self.flag("-s", SUMMARY)];
        flags.extend((by_closure_type && self.program.is_profiled).then(|| "-P".into()));
        self.profile(breakdown, seconds, flags, Some(stop)).await
    }

    fn best_breakdown(&self) -> &'static str {
        if self.program.is_profiled { "-hc" } else { "-hi" }
    }

    fn flag(&self, flag: &str, file: &str) -> OsString {
        [flag.as_ref(), self.folder.join(file).as_os_str()].join("".as_ref())
    }

    async fn profile(
        &mut self,
        breakdown: &str,
        seconds: f64,
        mut flags: Vec<OsString>,
        stop: Option<&Stop>,
    ) -> anyhow::Result<Ending> {
        let interval = self
            .interval
            .unwrap_or(((seconds / SAMPLES_WANTED * 1000.0).round() / 1000.0).max(0.001));
        let stem = &breakdown[1..];
        flags.extend([breakdown.into(), format!("-i{interval}").into()]);
        flags.extend(
            ["-P", "-L120"]
                .into_iter()
                .filter(|_| breakdown == "-hc")
                .map(OsString::from),
        );
        if !self.program.is_profiled {
            flags.extend(["-l".into(), self.flag("-ol", &format!("{stem}.eventlog"))]);
        }
        let can_place = self.program.version.can_place_heap_profile();
        flags.extend((can_place || self.program.is_profiled).then(|| self.flag("-po", stem)));
        let mut files: Vec<String> = ["hp", "prof", "eventlog"]
            .map(|extension| format!("{stem}.{extension}"))
            .into();
        files.extend(stop.map(|_| SUMMARY.to_owned()));
        if can_place {
            return self.run(self.command(flags), files, stop).await;
        }
        // The file is then named after the program, in the current folder, where the user may have one of their own.
        let (mut command, mut name) = (
            self.command(flags),
            self.program.executable.file_name().unwrap_or_default().to_owned(),
        );
        let written = |name: &OsStr| Path::new(name).with_added_extension("hp");
        #[cfg(unix)]
        if written(&name).exists() {
            name.push(format!("-{}", std::process::id()));
            command.arg0(&name);
        }
        ensure!(
            !written(&name).exists(),
            "{} would be overwritten; move it away first",
            written(&name).display()
        );
        let ending = self.run(command, files, stop).await?;
        if ending.is_whole() || written(&name).exists() {
            copy(&written(&name), &self.folder.join(format!("{stem}.hp")))?;
            fs::remove_file(written(&name))?;
        }
        Ok(ending)
    }

    fn command(&self, flags: Vec<OsString>) -> Command {
        let mut command = Command::new(Path::new(".").join(&self.program.executable));
        command
            .arg("+RTS")
            .args(flags)
            .arg("-RTS")
            .args(self.arguments)
            .stdout(std::io::stderr());
        command
    }

    /// The description is written first, so that it tells even of an execution that this process does not outlive.
    async fn run(&mut self, command: Command, files: Vec<String>, stop: Option<&Stop>) -> anyhow::Result<Ending> {
        self.recording.executions.push(RecordedExecution {
            files: files.clone(),
            ending: Ending::Unknown,
        });
        self.write_description()?;
        let ending = self.execute(command, stop).await?;
        self.recording.executions.pop();
        self.recording.executions.push(RecordedExecution { files, ending });
        self.write_description()?;
        Ok(ending)
    }

    fn write_description(&self) -> anyhow::Result<()> {
        Ok(fs::write(
            self.folder.join(Recording::FILE_NAME),
            serde_json::to_vec_pretty(&self.recording)?,
        )?)
    }

    /// A program that is interrupted still writes its reports.
    async fn execute(&self, mut command: Command, stop: Option<&Stop>) -> anyhow::Result<Ending> {
        let input = self
            .input
            .map(|path| File::open(path).with_context(|| format!("cannot read {}", path.display())));
        command
            .stdin(input.transpose()?.map_or(Stdio::null(), Stdio::from))
            .kill_on_drop(true);
        // A second SIGINT kills a Haskell program outright, so the terminal's must reach it only through us.
        #[cfg(unix)]
        command.process_group(0);
        announce(command.as_std());
        let mut child = command.spawn().context("cannot start the program")?;
        let ending = tokio::select! {
            status = child.wait() => return Ok(self.ending_of(status?, stop)),
            planned = wait_for(stop) => planned,
            () = stop_requested() => Ok(Ending::Interrupted),
        };
        interrupt(&child)?;
        let cause = "the program did not exit within a minute of SIGINT, and was killed before it wrote its reports";
        timeout(GRACE, child.wait()).await.context(cause)??;
        ending
    }

    /// Of a program that ended by itself.
    fn ending_of(&self, status: ExitStatus, stop: Option<&Stop>) -> Ending {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Ending::Killed(signal);
        }
        match status.code() {
            Some(code) if code != self.expected_status => Ending::Failed(code),
            _ if matches!(stop, Some(Stop::With { .. })) => Ending::Interrupted,
            _ => Ending::Finished,
        }
    }
}

/// Completes when a service is to be stopped, and tells whether it had its load until then.
async fn wait_for(stop: Option<&Stop>) -> anyhow::Result<Ending> {
    match stop {
        None => std::future::pending().await,
        Some(Stop::After(duration)) => sleep(*duration).await,
        Some(Stop::With { load, warm_up }) => {
            sleep(*warm_up).await;
            let mut shell = Command::new("sh");
            announce(
                shell
                    .args(["-c", load])
                    .stdout(std::io::stderr())
                    .kill_on_drop(true)
                    .as_std(),
            );
            let status = shell.status().await.context("cannot start the load command")?;
            if !status.success() {
                say(&format!(
                    "the load command failed ({status}), so the profile may show an idle program"
                ));
                return Ok(Ending::Interrupted);
            }
        }
    }
    Ok(Ending::Stopped)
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
