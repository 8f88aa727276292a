//! Samples as they are taken, by address. Names are found when the program has ended.

use foldhash::HashMap;
use thunkscope_formats::samples::Resident;

use super::layout::WORD;
use super::libraries::Libraries;
use super::objects::{Found, Shape};
use super::strata::Weight;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// An instruction of the executable that is running, or the entry of a thunk under evaluation.
    Code(u64),
    Return(u64),
    /// By its index in [`Tally::libraries`].
    Library(usize),
    Collector,
    Truncated,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Allocated {
    pub samples: u64,
    pub bytes: f64,
    pub objects: f64,
    pub variance: f64,
}

impl Allocated {
    pub fn add(&mut self, other: Self) {
        self.samples += other.samples;
        self.bytes += other.bytes;
        self.objects += other.objects;
        self.variance += other.variance;
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Spent {
    pub samples: u64,
    pub nanoseconds: u64,
}

impl Spent {
    pub fn add(&mut self, other: Self) {
        self.samples += other.samples;
        self.nanoseconds += other.nanoseconds;
    }
}

/// Stacks start with their innermost place.
#[derive(Default)]
pub struct Tally {
    pub allocations: HashMap<(Vec<Place>, Shape), Allocated>,
    pub times: HashMap<Vec<Place>, Spent>,
    pub libraries: Libraries,
    pub resident: Vec<Resident>,
    /// What the runtime had logged, and not yet written, when Haskell code began.
    pub first_events: Vec<u8>,
}

impl Tally {
    pub fn add_allocation(&mut self, stack: Vec<Place>, object: Found, weight: Weight) {
        let entry = self.allocations.entry((stack, object.shape)).or_default();
        entry.add(Allocated {
            samples: 1,
            bytes: (weight.words * WORD) as f64,
            objects: weight.words as f64 / object.words as f64,
            variance: weight.variance * (WORD * WORD) as f64,
        });
    }

    pub fn add_time(&mut self, stack: Vec<Place>, nanoseconds: u64) {
        self.times.entry(stack).or_default().add(Spent {
            samples: 1,
            nanoseconds,
        });
    }
}
