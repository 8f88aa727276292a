//! Keeps track of which nursery a capability fills, and for how long it may go on unseen.

use std::time::{Duration, Instant};

use super::hooks::{Epoch, Mark};
use super::memory::Memory;
use super::nursery::Nursery;

/// When collections follow faster than this, stopping after each would cost more than the samples.
/// Slower ones are all seen, since the timing of censuses depends on that.
const FAST_CYCLE: Duration = Duration::from_millis(1);

pub struct Capability {
    /// Its BaseReg.
    base: u64,
    mark: Mark,
    pub nursery: Nursery,
    cycle: Option<Cycle>,
    /// Whether a cycle that passes unseen can be taken to fill this one nursery. It cannot if the
    /// nursery comes in chunks, or if another capability may end the cycle.
    is_regular: bool,
}

/// From one collection to the next.
#[derive(Clone, Copy)]
struct Cycle {
    /// The address of the runtime's nursery.
    nursery: u64,
    epoch: Epoch,
    start: Instant,
    /// No point falls after this cycle and before the end of this epoch.
    last_epoch: Epoch,
}

impl Capability {
    pub fn new(base: u64, mark: Mark) -> Self {
        Self {
            base,
            mark,
            nursery: Nursery::new(),
            cycle: None,
            is_regular: true,
        }
    }

    pub fn note_company(&mut self) {
        self.is_regular = false;
    }

    /// Whether `nursery` describes the blocks as they are in `epoch`.
    pub fn is_current(&self, epoch: Epoch) -> bool {
        self.cycle.is_some_and(|cycle| cycle.epoch == epoch)
    }

    /// The last epoch for which the words now watched are right, if they still are.
    pub fn valid_until(&self, nursery: u64, epoch: Epoch) -> Option<Epoch> {
        let cycle = self.cycle?;
        (cycle.nursery == nursery && epoch <= cycle.last_epoch).then_some(cycle.last_epoch)
    }

    /// Gives the last epoch for which the words then watched are right.
    pub fn start_cycle(&mut self, memory: Memory, nursery: u64, epoch: Epoch, length: u64) -> Epoch {
        let mut collections = 0;
        let mut is_fast = false;
        if let Some(previous) = self.cycle {
            collections = epoch.collections_since(previous.epoch);
            is_fast = previous.start.elapsed() < FAST_CYCLE.saturating_mul(collections as u32);
            self.is_regular &= previous.nursery == nursery;
        }
        let unseen = if self.is_regular {
            collections.saturating_sub(1)
        } else {
            0
        };
        self.nursery.finish(self.mark.take(memory, self.base), unseen, length);
        self.nursery.start(memory, self.base);

        let mut last_epoch = epoch;
        if is_fast && self.is_regular {
            last_epoch = epoch.after(self.nursery.empty_cycles());
        }
        self.cycle = Some(Cycle {
            nursery,
            epoch,
            start: Instant::now(),
            last_epoch,
        });
        last_epoch
    }
}
