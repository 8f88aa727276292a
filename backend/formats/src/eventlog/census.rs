//! Gathers an eventlog's heap samples, whose beginnings and ends may be lost to damage.

use super::stacks::StackTree;
use crate::heap::{HeapBuilder, Overflow};
use crate::hp::breakdown_of_labels;
use crate::text::lossy;
use crate::{Breakdown, Heap};

/// More damage than this costs the whole sample; less costs a band or two.
const TOLERATED_BYTES: u64 = 4096;

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    Between,
    Open {
        seconds: f64,
        is_damaged: bool,
    },
    /// In a sample whose beginning is lost.
    Lost,
}

#[derive(Default)]
pub struct Censuses {
    heap: HeapBuilder,
    state: State,
    breakdown: Option<Breakdown>,
    has_stacks: bool,
    pub overflow: Option<Overflow>,
}

impl Censuses {
    pub fn declare(&mut self, breakdown: u64) {
        use Breakdown::*;
        let numbered = [
            CostCentre,
            Module,
            Description,
            Type,
            Retainer,
            Biography,
            ClosureType,
            InfoTable,
            Era,
        ];
        self.breakdown = numbered.get((breakdown as usize).wrapping_sub(1)).copied();
    }

    /// Before GHC 8.10, nothing else ends a sample.
    pub fn begin(&mut self, seconds: f64) {
        self.end();
        self.state = State::Open {
            seconds,
            is_damaged: false,
        };
    }

    pub fn end(&mut self) {
        if let State::Open { seconds, .. } = std::mem::take(&mut self.state)
            && let Err(overflow) = self.heap.close_sample(seconds)
        {
            self.overflow = Some(overflow);
        }
    }

    pub fn skip(&mut self, bytes: u64) {
        if bytes > TOLERATED_BYTES {
            self.heap.discard_sample();
            self.state = State::Lost;
        } else if let State::Open { is_damaged, .. } = &mut self.state {
            *is_damaged = true;
        }
    }

    /// A band is a list of centre ids if `is_stack`, and text otherwise.
    #[inline]
    pub fn add(&mut self, band: &[u8], is_stack: bool, bytes: u64, seconds: f64) {
        let band = self.heap.band(band);
        match self.state {
            State::Lost => return,
            State::Between => self.begin(seconds),
            // The damage took the boundary between two samples.
            State::Open { is_damaged: true, .. } if self.heap.is_in_open_sample(band) => self.begin(seconds),
            State::Open { .. } => {}
        }
        self.has_stacks |= is_stack;
        self.heap.add(band, bytes);
    }

    /// `None` if the program was not run with a heap profile.
    pub fn finish(self, command: String, stacks: &mut StackTree, is_profiled: bool) -> Option<Heap> {
        let label = |raw| if self.has_stacks { stacks.label(raw) } else { lossy(raw) };
        let labels: Vec<String> = self.heap.raw_labels().map(label).collect();
        let breakdown = self
            .breakdown
            .or_else(|| (!labels.is_empty()).then(|| breakdown_of_labels(&labels)))?;
        let mut heap = self.heap.finish(command, labels, breakdown, is_profiled);
        // An eventlog has an end of its own, and a problem where that is missing.
        heap.is_unfinished = false;
        Some(heap)
    }
}
