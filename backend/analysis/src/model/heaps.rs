//! A heap profile, and the figures of its bands over any stretch of time.

use std::sync::{Arc, OnceLock};

use index_vec::{IndexVec, index_vec};
use thunkscope_formats::{BandId, Heap, Sample};

use super::files::FileId;

index_vec::define_index_type! { pub struct HeapId = u32; }

#[derive(Debug)]
pub struct HeapProfile {
    pub file: FileId,
    pub heap: Heap,
    whole_figures: OnceLock<Arc<BandFigures>>,
}

/// In seconds, both ends included. An open end is the profile's own.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TimeRange {
    pub from: Option<f64>,
    pub to: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct BandFigure {
    pub peak: u64,
    /// The sample of the peak, counted within the range.
    pub peak_at: usize,
    /// Live bytes averaged over time; the area under the band is this times the duration.
    pub mean: f64,
    /// The last sample's bytes less the first's.
    pub growth: i64,
}

pub type BandFigures = IndexVec<BandId, BandFigure>;

impl TimeRange {
    pub const WHOLE: Self = Self { from: None, to: None };

    /// The part of a list in time order that lies in the range.
    pub fn of<T>(self, items: &[T], seconds: impl Fn(&T) -> f64) -> &[T] {
        let start = items.partition_point(|item| self.from.is_some_and(|from| seconds(item) < from));
        let end = items.partition_point(|item| self.to.is_none_or(|to| seconds(item) <= to));
        &items[start..end.max(start)]
    }

    pub fn samples(self, heap: &Heap) -> &[Sample] {
        self.of(heap.samples(), |sample| sample.seconds)
    }
}

impl HeapProfile {
    pub(super) fn new(file: FileId, heap: Heap) -> Self {
        Self {
            file,
            heap,
            whole_figures: OnceLock::new(),
        }
    }

    pub fn figures(&self, range: TimeRange) -> Arc<BandFigures> {
        let samples = range.samples(&self.heap);
        let work_out = || Arc::new(figures(&self.heap, samples));
        if samples.len() < self.heap.samples().len() {
            return work_out();
        }
        Arc::clone(self.whole_figures.get_or_init(work_out))
    }

    /// A program that runs with `-l` writes each sample twice: to its `.hp` and to its eventlog. The
    /// two keep different clocks, so only the totals can be compared. Either may be cut or damaged.
    pub(super) fn is_twin_of(&self, other: &Self) -> bool {
        if self.heap.breakdown != other.heap.breakdown {
            return false;
        }
        let mut both = [self.heap.samples(), other.heap.samples()];
        both.sort_by_key(|samples| samples.len());
        let [fewer, more] = both;
        let totals: foldhash::HashSet<u64> = more.iter().map(|sample| sample.total).collect();
        let shared = fewer.iter().filter(|sample| totals.contains(&sample.total)).count();
        more.is_empty() || shared > 0 && 4 * shared >= 3 * fewer.len()
    }
}

fn figures(heap: &Heap, samples: &[Sample]) -> BandFigures {
    let mut figures = index_vec![BandFigure::default(); heap.labels().len()];
    let (Some(first), Some(last)) = (samples.first(), samples.last()) else {
        return figures;
    };
    let duration = last.seconds - first.seconds;
    for (index, sample) in samples.iter().enumerate() {
        // The trapezoid rule gives each sample half of the time on either side.
        let before = &samples[index.saturating_sub(1)];
        let after = samples.get(index + 1).unwrap_or(last);
        let weight = if duration > 0.0 {
            (after.seconds - before.seconds) / 2.0 / duration
        } else {
            1.0 / samples.len() as f64
        };
        for (band, bytes) in heap.cells(sample) {
            let figure = &mut figures[band];
            figure.mean += bytes as f64 * weight;
            if bytes > figure.peak {
                figure.peak = bytes;
                figure.peak_at = index;
            }
        }
    }
    for (band, bytes) in heap.cells(last) {
        figures[band].growth = bytes as i64;
    }
    for (band, bytes) in heap.cells(first) {
        figures[band].growth = figures[band].growth.saturating_sub(bytes as i64);
    }
    figures
}
