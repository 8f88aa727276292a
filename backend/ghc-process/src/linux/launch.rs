//! Starts the program, and prepares it for sampling before its first instruction.

use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::hooks::Hooks;
use super::memory::Memory;
use super::ptrace::{Event, Registers, resume, trace_from_start, wait_for};
use super::runtime::Runtime;
use super::watchpoints::{Hit, Watchpoints};
use crate::Unsupported;

const SYSCALL: [u8; 2] = [0x0f, 0x05];
const BREAKPOINT: u8 = 0xcc;
/// A longer one only shows that the machine was busy at that moment.
const LONGEST_ROUND_TRIP: Duration = Duration::from_micros(100);

/// A process that is traced, stopped and hooked.
pub struct Child {
    pub pid: Pid,
    /// What it was sent while it was being prepared, and has still to receive.
    pub held_signals: Vec<Signal>,
    /// What a stop at a watchpoint takes on this machine.
    pub round_trip: Duration,
}

pub fn launch(runtime: &Runtime, mut command: Command) -> Result<Child, Unsupported> {
    trace_from_start(&mut command);
    let process = command.spawn().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => Unsupported::Unreadable(cause),
        _ => Unsupported::TracingDenied(cause),
    })?;
    let mut child = Child {
        pid: Pid::from_raw(process.id().cast_signed()),
        held_signals: Vec::new(),
        round_trip: Duration::ZERO,
    };
    match child.prepare(runtime) {
        Ok(()) => Ok(child),
        Err(cause) => {
            child.discard();
            Err(cause)
        }
    }
}

impl Child {
    fn prepare(&mut self, runtime: &Runtime) -> Result<(), Unsupported> {
        self.seize().map_err(Unsupported::TracingDenied)?;
        let running = fs::metadata(format!("/proc/{}/exe", self.pid));
        if !runtime.is_file(&running.map_err(Unsupported::TracingDenied)?) {
            return Err(Unsupported::OtherProgram);
        }
        self.install(&runtime.hooks).map_err(Unsupported::TracingDenied)?;
        self.try_watchpoint(&runtime.hooks)
            .map_err(Unsupported::WatchpointsDenied)
    }

    /// Only a process that was seized can be stopped and continued by job control, so the first
    /// attachment is exchanged for one of that kind while the process is held still.
    fn seize(&mut self) -> io::Result<()> {
        self.expect(Event::Signal(libc::SIGTRAP))?;
        ptrace::detach(self.pid, Signal::SIGSTOP)?;
        self.expect(Event::Signal(libc::SIGSTOP))?;
        let options = Options::PTRACE_O_EXITKILL | Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_TRACEEXEC;
        ptrace::seize(self.pid, options)?;
        self.expect(Event::Suspended)?;
        kill(self.pid, Signal::SIGCONT)?;
        self.run_until(libc::SIGCONT)
    }

    fn expect(&self, expected: Event) -> io::Result<()> {
        let event = wait_for(self.pid)?;
        if event != expected {
            return Err(unexpected(event));
        }
        Ok(())
    }

    /// Leaves the process about to receive `wanted`, which resuming it then drops.
    fn run_until(&mut self, wanted: libc::c_int) -> io::Result<()> {
        loop {
            resume(self.pid, 0)?;
            match wait_for(self.pid)? {
                Event::Signal(signal) if signal == wanted => return Ok(()),
                Event::Signal(libc::SIGSEGV | libc::SIGILL | libc::SIGBUS | libc::SIGSYS) => {
                    return Err(io::Error::other("it may not run the sampler's code"));
                }
                Event::Signal(signal) => self.held_signals.extend(Signal::try_from(signal)),
                Event::Woken => {}
                event => return Err(unexpected(event)),
            }
        }
    }

    fn install(&mut self, hooks: &Hooks) -> io::Result<()> {
        self.map(hooks.stub_pages(), libc::PROT_READ | libc::PROT_EXEC)?;
        self.map(hooks.data_pages(), libc::PROT_READ | libc::PROT_WRITE)?;
        hooks.install(&Memory(self.pid).code()?)?;
        // Some sandboxes allow tracing, and yet not the calls that read and write memory.
        let memory = Memory(self.pid);
        let written = memory.write_words(hooks.doorbell(), &[0]);
        if written.is_none() || hooks.epoch(memory).is_none() {
            return Err(io::Error::other("its memory cannot be reached"));
        }
        Ok(())
    }

    fn map(&mut self, pages: Range<u64>, protection: libc::c_int) -> io::Result<()> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let (after, _) = self.execute(&SYSCALL, |registers| {
            registers.rax = libc::SYS_mmap as u64;
            registers.rdi = pages.start;
            registers.rsi = pages.end - pages.start;
            registers.rdx = protection as u64;
            registers.r10 = flags as u64;
            registers.r8 = u64::MAX;
            registers.r9 = 0;
        })?;
        if after.rax != pages.start {
            return Err(io::Error::other("it cannot map the sampler's pages"));
        }
        Ok(())
    }

    /// Some virtual machines accept a watchpoint, and then never act on it.
    fn try_watchpoint(&mut self, hooks: &Hooks) -> io::Result<()> {
        let watchpoints = Watchpoints::enable(self.pid, hooks)?;
        let mut times = [Duration::ZERO; 15];
        for time in &mut times {
            (_, *time) = self.execute(&hooks.ring_instruction(), |_| {})?;
            if !matches!(watchpoints.hit(), Some(Hit::Doorbell)) {
                return Err(io::Error::other("one was set, and did not fire"));
            }
        }
        times.sort();
        self.round_trip = times[times.len() / 2].min(LONGEST_ROUND_TRIP);
        Ok(())
    }

    /// Runs one instruction in the process, and then puts its code and registers back. Gives the
    /// registers after it, and the time that it took.
    fn execute(
        &mut self,
        instruction: &[u8],
        set_registers: impl FnOnce(&mut Registers),
    ) -> io::Result<(Registers, Duration)> {
        let memory = Memory(self.pid);
        let code = memory.code()?;
        let saved = ptrace::getregs(self.pid)?;
        let Some(original) = memory.bytes(saved.rip, instruction.len() as u64 + 1) else {
            return Err(io::Error::other("its memory cannot be reached"));
        };

        code.write(saved.rip, &[instruction, &[BREAKPOINT]].concat())?;
        let mut registers = saved;
        set_registers(&mut registers);
        ptrace::setregs(self.pid, registers)?;
        let start = Instant::now();
        self.run_until(libc::SIGTRAP)?;
        let elapsed = start.elapsed();
        let after = ptrace::getregs(self.pid)?;

        code.write(saved.rip, &original)?;
        ptrace::setregs(self.pid, saved)?;
        Ok((after, elapsed))
    }

    fn discard(&self) {
        // Once the process has been waited for, its number may be another's.
        let flags = WaitPidFlag::WNOHANG;
        match waitpid(self.pid, Some(flags)) {
            Err(_) => return,
            Ok(WaitStatus::Exited(..)) => return,
            Ok(WaitStatus::Signaled(..)) => return,
            Ok(_) => {}
        }
        let _ = kill(self.pid, Signal::SIGKILL);
        while let Ok(event) = wait_for(self.pid) {
            if matches!(event, Event::Ended(_)) {
                break;
            }
        }
    }
}

fn unexpected(event: Event) -> io::Error {
    match event {
        Event::Ended(status) => io::Error::other(format!("it ended with {status}")),
        _ => io::Error::other("it stopped unexpectedly"),
    }
}
