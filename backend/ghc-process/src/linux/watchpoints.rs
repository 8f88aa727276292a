//! A thread's four debug registers. Each stops the thread just after it writes to one word.

use std::mem::offset_of;

use nix::libc;
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::hooks::Hooks;

const DOORBELL: usize = 3;
const STATUS: usize = 6;
const CONTROL: usize = 7;
/// All four are on, for writes to eight bytes.
const WATCH_ALL: u64 = 0x9999_0055;

/// The words of a nursery to watch.
pub type Watched = [Option<u64>; 3];

pub enum Hit {
    Doorbell,
    Nursery(u64),
}

pub struct Watchpoints {
    thread: Pid,
    /// Moving a watchpoint is cheaper than turning it off and on, so an unused one is put here.
    parked: u64,
    watched: Watched,
}

impl Watchpoints {
    pub fn enable(thread: Pid, hooks: &Hooks) -> nix::Result<Self> {
        let parked = hooks.unwritten_word();
        for register in 0..DOORBELL {
            set(thread, register, parked)?;
        }
        set(thread, DOORBELL, hooks.doorbell())?;
        set(thread, CONTROL, WATCH_ALL)?;
        Ok(Self {
            thread,
            parked,
            watched: Watched::default(),
        })
    }

    pub fn watch(&mut self, wanted: Watched) -> nix::Result<()> {
        for (register, address) in wanted.into_iter().enumerate() {
            if self.watched[register] != address {
                set(self.thread, register, address.unwrap_or(self.parked))?;
                self.watched[register] = address;
            }
        }
        Ok(())
    }

    /// What stopped the thread.
    pub fn hit(&self) -> Option<Hit> {
        let status = ptrace::read_user(self.thread, offset(STATUS)).ok()?;
        let register = (0..=DOORBELL).find(|register| status & (1 << register) != 0)?;
        if register == DOORBELL {
            return Some(Hit::Doorbell);
        }
        self.watched[register].map(Hit::Nursery)
    }
}

fn set(thread: Pid, register: usize, value: u64) -> nix::Result<()> {
    ptrace::write_user(thread, offset(register), value.cast_signed())
}

fn offset(register: usize) -> ptrace::AddressType {
    let offset = offset_of!(libc::user, u_debugreg) + register * size_of::<u64>();
    std::ptr::without_provenance_mut(offset)
}
