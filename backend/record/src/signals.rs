//! Signals for the processes that this one started.

use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How often a wait looks whether the user has interrupted it.
pub const POLL: Duration = Duration::from_millis(10);

pub const SIGINT: i32 = 2;

pub fn is_set(interrupted: &AtomicBool) -> bool {
    interrupted.load(Ordering::Relaxed)
}

#[derive(Debug, Clone, Copy)]
pub enum Signal {
    /// A Haskell program writes its reports after the first, and is killed by the second.
    Interrupt,
    Kill,
}

/// Returns whether the child was still there to be sent it.
#[cfg(unix)]
pub fn send(signal: Signal, child: u32) -> bool {
    use rustix::process::{self, Pid, WaitId, WaitIdOptions};

    let Some(pid) = child.try_into().ok().and_then(Pid::from_raw) else {
        return false;
    };
    // Another thread may have reaped the child, and then its id is free for a stranger.
    let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if process::waitid(WaitId::Pid(pid), only_look).is_err() {
        return false;
    }
    let signal = match signal {
        Signal::Interrupt => process::Signal::INT,
        Signal::Kill => process::Signal::KILL,
    };
    process::kill_process(pid, signal).is_ok()
}

/// Ctrl-C reaches every process of the console by itself, and there is no other way to ask.
#[cfg(not(unix))]
pub fn send(signal: Signal, child: u32) -> bool {
    match signal {
        Signal::Interrupt => true,
        Signal::Kill => {
            let mut taskkill = std::process::Command::new("taskkill");
            taskkill.args(["/F", "/PID", &child.to_string()]);
            taskkill.status().is_ok_and(|status| status.success())
        }
    }
}

#[cfg(unix)]
pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}
