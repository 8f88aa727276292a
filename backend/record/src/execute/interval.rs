//! Chooses the time between heap censuses.
//!
//! Each census costs a major collection and a walk of the heap. The runtime's timer counts only the
//! time between collections, so a short interval multiplies the time of a program with a large heap.

use thunkscope_formats::read_rts_summary;

use crate::options::Stop;

const RUNTIME_DEFAULT: f64 = 0.1;
const SHORTEST: f64 = 0.001;
const MOST_CENSUSES: f64 = 100.0;
/// Fewer would not show the heap's shape.
const FEWEST_CENSUSES: f64 = 4.0;
/// What a census of the profiled build takes, for each byte that is live in the ordinary one.
const SECONDS_PER_BYTE: f64 = 4e-9;
/// The censuses may take as long as the program itself, and this long in any case.
const LEAST_BUDGET: f64 = 2.0;

pub enum Interval {
    Seconds(f64),
    /// The flags with which the sampler times the censuses itself.
    OfSampler(Vec<String>),
}

pub fn for_unknown_heap(stop: Option<&Stop>) -> f64 {
    match stop {
        Some(Stop::After(duration)) => RUNTIME_DEFAULT.max(duration.as_secs_f64() / MOST_CENSUSES),
        _ => RUNTIME_DEFAULT,
    }
}

/// What an execution's summary says. Times are elapsed seconds, which is what the timer counts.
pub struct Measured {
    live_bytes: u64,
    mutator: f64,
    collector: f64,
}

impl Measured {
    pub fn read(summary: &str) -> Option<Self> {
        let (totals, _) = read_rts_summary(summary)?;
        Some(Self {
            live_bytes: totals.max_residency?,
            mutator: elapsed(summary, "MUT")?,
            collector: elapsed(summary, "GC")?,
        })
    }

    pub fn interval(&self) -> f64 {
        let cost = self.live_bytes as f64 * SECONDS_PER_BYTE;
        let censuses = (self.budget() / cost).clamp(FEWEST_CENSUSES, MOST_CENSUSES);
        let seconds = (self.mutator / censuses).max(SHORTEST);
        (seconds * 1000.0).round() / 1000.0
    }

    /// The collector's time counts only so far, since it may include the censuses of that execution.
    fn budget(&self) -> f64 {
        let own_time = self.mutator + self.collector.min(self.mutator);
        own_time.max(LEAST_BUDGET)
    }

    /// For an execution that had the default interval, where that was much too short.
    pub fn advice_on_interval(&self) -> Option<String> {
        let better = self.interval();
        if better < 2.0 * RUNTIME_DEFAULT || self.collector < 2.0 * self.budget() {
            return None;
        }
        Some(format!(
            "heap censuses took much of the collector's time; for fewer, give `--interval {better}`"
        ))
    }
}

/// From a line such as `MUT     time    0.512s  (  0.530s elapsed)`.
fn elapsed(summary: &str, phase: &str) -> Option<f64> {
    let line = summary
        .lines()
        .find(|line| line.split_whitespace().take(2).eq([phase, "time"]))?;
    let (_, in_brackets) = line.split_once('(')?;
    let (figure, _) = in_brackets.split_once('s')?;
    let seconds: f64 = figure.trim().replace(',', ".").parse().ok()?;
    Some(seconds.max(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(live_bytes: u64, mutator: f64, collector: f64) -> Measured {
        let summary = format!(
            "  9,000 bytes allocated in the heap\n  {live_bytes} bytes maximum residency (2 sample(s))\n\
             MUT     time    0.010s  ({mutator:7.3}s elapsed)\n  GC      time    0.010s  ({collector:7.3}s elapsed)\n"
        );
        Measured::read(&summary).unwrap()
    }

    #[test]
    fn a_small_heap_gets_many_censuses() {
        assert_eq!(measured(50_000, 3.0, 0.1).interval(), 0.03);
        assert_eq!(measured(0, 0.0, 0.0).interval(), SHORTEST);
    }

    #[test]
    fn a_large_heap_gets_few() {
        assert_eq!(measured(1_000_000_000, 2.0, 4.0).interval(), 0.5);
        assert_eq!(measured(1_000_000_000, 60.0, 20.0).interval(), 3.0);
    }

    #[test]
    fn costly_censuses_bring_advice() {
        assert!(
            measured(1_000_000_000, 2.0, 30.0)
                .advice_on_interval()
                .unwrap()
                .contains("--interval 0.5")
        );
        assert!(measured(1_000_000, 2.0, 30.0).advice_on_interval().is_none());
    }
}
