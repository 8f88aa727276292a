//! The clock: it asks for time samples, and notes resident memory.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use nix::unistd::Pid;
use thunkscope_formats::samples::Resident;

use super::ptrace::send_tick;

const SHORTEST_PERIOD: Duration = Duration::from_millis(3);
const LONGEST_PERIOD: Duration = Duration::from_millis(20);
/// The period grows with the running time, so that a long run has not many more samples.
const TICKS_PER_RUN: u32 = 5000;
const MAX_RESIDENT_POINTS: usize = 1000;
const PAGE_BYTES: u64 = 4096;

pub enum Message {
    Started(Pid),
    Ended(Pid),
}

/// Runs until the sender of `messages` is dropped.
pub fn run(process: Pid, messages: &Receiver<Message>) -> Vec<Resident> {
    let start = Instant::now();
    let statm = File::open(format!("/proc/{process}/statm")).ok();
    let mut states: HashMap<Pid, File> = HashMap::default();
    let mut series = Series::default();
    let mut next_tick = start;
    loop {
        match messages.recv_timeout(next_tick.saturating_duration_since(Instant::now())) {
            Ok(Message::Started(thread)) => {
                if let Ok(file) = File::open(format!("/proc/{process}/task/{thread}/stat")) {
                    states.insert(thread, file);
                }
                continue;
            }
            Ok(Message::Ended(thread)) => {
                states.remove(&thread);
                continue;
            }
            Err(RecvTimeoutError::Disconnected) => return series.points,
            Err(RecvTimeoutError::Timeout) => {}
        }
        for (&thread, state) in &states {
            // A signal would interrupt the system call that a sleeping thread is in.
            if is_running(state) {
                let _ = send_tick(process, thread);
            }
        }
        if let Some(bytes) = statm.as_ref().and_then(resident_bytes) {
            series.add(start.elapsed(), bytes);
        }
        let period = (start.elapsed() / TICKS_PER_RUN).clamp(SHORTEST_PERIOD, LONGEST_PERIOD);
        // A fixed period could keep step with a rhythm of the program's.
        next_tick = Instant::now() + period.mul_f64(0.5 + fastrand::f64());
    }
}

/// The processor time that a stopped thread has used.
pub fn used_nanoseconds(process: Pid, thread: Pid) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/{process}/task/{thread}/schedstat")).ok()?;
    text.split(' ').next()?.parse().ok()
}

fn is_running(stat: &File) -> bool {
    let mut buffer = [0; 64];
    let length = stat.read_at(&mut buffer, 0).unwrap_or(0);
    // The state follows the thread's name, which is in parentheses and may hold more of them.
    let after_name = buffer[..length].rsplit(|&byte| byte == b')').next();
    after_name.is_some_and(|fields| fields.starts_with(b" R"))
}

fn resident_bytes(statm: &File) -> Option<u64> {
    let mut buffer = [0; 128];
    let length = statm.read_at(&mut buffer, 0).ok()?;
    let text = str::from_utf8(&buffer[..length]).ok()?;
    let pages: u64 = text.split(' ').nth(1)?.parse().ok()?;
    // A process that is exiting has none.
    (pages > 0).then_some(pages * PAGE_BYTES)
}

/// Keeps the highest point of each interval, and widens the intervals as time passes.
struct Series {
    points: Vec<Resident>,
    interval_seconds: f64,
}

impl Default for Series {
    fn default() -> Self {
        Self {
            points: Vec::new(),
            interval_seconds: 0.005,
        }
    }
}

impl Series {
    fn add(&mut self, elapsed: Duration, bytes: u64) {
        let seconds = elapsed.as_micros() as f64 / 1e6;
        self.merge(Resident { seconds, bytes });
        if self.points.len() > MAX_RESIDENT_POINTS {
            self.interval_seconds *= 2.0;
            for point in std::mem::take(&mut self.points) {
                self.merge(point);
            }
        }
    }

    fn merge(&mut self, point: Resident) {
        let interval = |point: &Resident| (point.seconds / self.interval_seconds) as u64;
        match self.points.last_mut() {
            Some(last) if interval(last) == interval(&point) => {
                if point.bytes >= last.bytes {
                    *last = point;
                }
            }
            _ => self.points.push(point),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_stays_short_and_keeps_its_peak() {
        let mut series = Series::default();
        for tick in 0..100_000 {
            let bytes = if tick == 777 { 900 } else { 100 };
            series.add(Duration::from_millis(2 * tick), bytes);
        }
        assert!((400..=MAX_RESIDENT_POINTS).contains(&series.points.len()));
        assert!(series.points.iter().any(|point| point.bytes == 900));
    }
}
