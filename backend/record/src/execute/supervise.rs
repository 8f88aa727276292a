//! Waits for a program, stops it when that is planned or asked for, and judges how it ended.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use thunkscope_formats::Ending;

use super::process::{Exit, Process};
use crate::console::announce;
use crate::options::{Options, Stop};
use crate::signals::{POLL, SIGINT, Signal, fatal_signal, is_set};

/// How long a program may take to write its reports once it is interrupted.
const GRACE: Duration = Duration::from_secs(60);

pub struct Outcome {
    pub exit: Exit,
    pub ending: Ending,
    pub notice: Option<String>,
}

/// Why a program is stopped.
enum Reason {
    Planned,
    Interrupted,
    LoadFailed(String),
}

pub fn until_end(process: &Process, options: &Options, interrupted: &AtomicBool) -> io::Result<Outcome> {
    let mut schedule = Schedule {
        stop: options.stop.as_ref(),
        started: Instant::now(),
        load: None,
    };
    loop {
        if let Some(exit) = process.wait(POLL)? {
            return Ok(ended_by_itself(exit, options));
        }
        let due = schedule.reason_to_stop();
        // Ctrl-C ends the load too, which is no failure of it.
        let reason = if is_set(interrupted) {
            Some(Reason::Interrupted)
        } else {
            due
        };
        if let Some(reason) = reason {
            drop(schedule);
            return stop(process, reason, options);
        }
    }
}

fn ended_by_itself(exit: Exit, options: &Options) -> Outcome {
    let ending = ending_of(exit.status, options);
    Outcome {
        exit,
        ending,
        notice: None,
    }
}

fn ending_of(status: ExitStatus, options: &Options) -> Ending {
    if let Some(signal) = fatal_signal(status) {
        return Ending::Killed(signal);
    }
    match status.code() {
        Some(code) if code != options.expected_status => Ending::Failed(code),
        _ if matches!(options.stop, Some(Stop::With { .. })) => Ending::Interrupted,
        _ => Ending::Finished,
    }
}

fn stop(process: &Process, reason: Reason, options: &Options) -> io::Result<Outcome> {
    if !process.signal(Signal::Interrupt) {
        return Ok(ended_by_itself(wait_for_exit(process)?, options));
    }
    let Some(exit) = process.wait(GRACE)? else {
        process.signal(Signal::Kill);
        let exit = wait_for_exit(process)?;
        let ending = fatal_signal(exit.status).map_or(Ending::Interrupted, Ending::Killed);
        let notice = "the program did not exit within a minute of SIGINT, and was killed before it wrote its reports";
        return Ok(Outcome {
            exit,
            ending,
            notice: Some(notice.to_owned()),
        });
    };
    let (ending, notice) = match reason {
        Reason::Planned => match fatal_signal(exit.status) {
            Some(signal) if signal != SIGINT => (Ending::Killed(signal), None),
            _ => (Ending::Stopped, None),
        },
        Reason::Interrupted => (Ending::Interrupted, None),
        Reason::LoadFailed(cause) => {
            let notice = format!("the load command failed ({cause}), so the run may show an idle program");
            (Ending::Interrupted, Some(notice))
        }
    };
    Ok(Outcome { exit, ending, notice })
}

fn wait_for_exit(process: &Process) -> io::Result<Exit> {
    loop {
        if let Some(exit) = process.wait(GRACE)? {
            return Ok(exit);
        }
    }
}

/// Knows when a service has had its time or its load. A load that still runs ends with it.
struct Schedule<'a> {
    stop: Option<&'a Stop>,
    started: Instant,
    load: Option<Child>,
}

impl Schedule<'_> {
    fn reason_to_stop(&mut self) -> Option<Reason> {
        let elapsed = self.started.elapsed();
        match self.stop? {
            Stop::After(duration) if elapsed >= *duration => Some(Reason::Planned),
            Stop::With { load, warm_up } if elapsed >= *warm_up => match self.status_of_load(load) {
                Ok(None) => None,
                Ok(Some(status)) if status.success() => Some(Reason::Planned),
                Ok(Some(status)) => Some(Reason::LoadFailed(status.to_string())),
                Err(cause) => Some(Reason::LoadFailed(cause.to_string())),
            },
            _ => None,
        }
    }

    /// Starts it, the first time.
    fn status_of_load(&mut self, load: &str) -> io::Result<Option<ExitStatus>> {
        if let Some(child) = &mut self.load {
            return child.try_wait();
        }
        let mut shell = Command::new("sh");
        shell.args(["-c", load]).stdout(io::stderr());
        announce(&shell);
        self.load = Some(shell.spawn()?);
        Ok(None)
    }
}

impl Drop for Schedule<'_> {
    fn drop(&mut self) {
        if let Some(child) = &mut self.load {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
