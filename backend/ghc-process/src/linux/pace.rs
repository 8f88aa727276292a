//! Adapts the length of strata to a program whose size and speed are not known until it ends.

use std::time::{Duration, Instant};

use super::layout::WORD;

/// The share of the elapsed time that the program may stand still for allocation samples. It loses
/// about as much again to cold caches and to waking up.
const STOPPED_SHARE: f64 = 0.15;
/// The length is adjusted after this many stops.
const WINDOW_STOPS: u32 = 16;

// Lengths are in words. Whatever the time allows, they are bounded by what was allocated before.
const SHORTEST: u64 = 8;
/// Keeps the samples of a long run few.
const SMALLEST_SHARE: u64 = 10_000;
/// Keeps the total right, wherever the program ends.
const LARGEST_SHARE: u64 = 120;
/// A program that is over in a moment still needs samples, so the first of its words are sampled
/// densely at any cost: about 3,500 times.
const EARLY_WORDS: u64 = (3 << 30) / WORD;
const EARLY_FACTOR: u64 = 160;

pub struct Pace {
    /// What it takes to stop a thread and let it go. A virtual machine takes several times longer.
    round_trip: Duration,
    length: u64,
    total_words: u64,
    window_start: Instant,
    window_stops: u32,
    window_stopped: Duration,
}

impl Pace {
    pub fn new(round_trip: Duration) -> Self {
        Self {
            round_trip,
            length: SHORTEST,
            total_words: 0,
            window_start: Instant::now(),
            window_stops: 0,
            window_stopped: Duration::ZERO,
        }
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn note_words(&mut self, words: u64) {
        self.total_words = self.total_words.saturating_add(words);
    }

    /// `handling` is how long the tracer worked on it.
    pub fn note_stop(&mut self, handling: Duration) {
        self.window_stops += 1;
        self.window_stopped += self.round_trip + handling;
        if self.window_stops < WINDOW_STOPS {
            return;
        }
        let share = self.window_stopped.div_duration_f64(self.window_start.elapsed());
        let wanted = self.length as f64 * (share / STOPPED_SHARE).sqrt().clamp(0.5, 4.0);
        self.length = bounded(wanted as u64, self.total_words);
        self.window_start = Instant::now();
        self.window_stops = 0;
        self.window_stopped = Duration::ZERO;
    }
}

fn bounded(length: u64, total_words: u64) -> u64 {
    let mut longest = total_words / LARGEST_SHARE;
    if total_words < EARLY_WORDS {
        longest = longest.min((total_words * EARLY_FACTOR).isqrt());
    }
    let shortest = total_words / SMALLEST_SHARE;
    length.max(shortest).min(longest).max(SHORTEST)
}
