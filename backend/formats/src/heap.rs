//! A heap profile: live bytes by band, over time.

use std::ops::{Range, RangeInclusive};

use index_vec::{IndexSlice, IndexVec};
use indexmap::IndexSet;
use serde::Serialize;
use utoipa::ToSchema;

index_vec::define_index_type! {
    /// A band within one [`Heap`].
    pub struct BandId = u32;
}

/// What the bands of a heap profile stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Breakdown {
    CostCentre,
    ClosureType,
    Type,
    Description,
    InfoTable,
    Module,
    Retainer,
    Biography,
    Era,
}

impl Breakdown {
    /// The runtime's flag, as in `+RTS -hc`.
    pub fn flag(self) -> &'static str {
        self.names().0
    }

    /// Completes "heap by …".
    pub fn noun(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::CostCentre => ("-hc", "cost centre"),
            Self::ClosureType => ("-hT", "closure type"),
            Self::Type => ("-hy", "type"),
            Self::Description => ("-hd", "closure description"),
            Self::InfoTable => ("-hi", "info table"),
            Self::Module => ("-hm", "module"),
            Self::Retainer => ("-hr", "retainer"),
            Self::Biography => ("-hb", "biography"),
            Self::Era => ("-he", "era"),
        }
    }
}

/// One census of the heap.
#[derive(Debug, Clone)]
pub struct Sample {
    pub seconds: f64,
    pub total: u64,
    cells: Range<usize>,
}

/// Most bands are absent from most samples, so the table is sparse: each sample owns a range of
/// two parallel columns, in which a band occurs at most once. Samples are in time order and none is
/// empty; the runtime's empty first and last samples are markers, not an empty heap.
#[derive(Debug)]
pub struct Heap {
    /// The program, with its arguments and runtime flags if it was built for profiling.
    pub command: String,
    pub breakdown: Breakdown,
    /// The time of the last sample, empty or not.
    pub duration: f64,
    /// Whether the program was built with `-prof`.
    pub is_profiled: bool,
    /// Whether the runtime opened the profile and never closed it, as when the program is killed.
    pub is_unfinished: bool,
    /// The lines that it takes up, if its file has others too.
    pub lines: Option<RangeInclusive<u64>>,
    labels: IndexVec<BandId, String>,
    peaks: IndexVec<BandId, u64>,
    samples: Vec<Sample>,
    peak_at: Option<usize>,
    cell_bands: Vec<BandId>,
    cell_bytes: Vec<u64>,
}

impl Heap {
    pub fn labels(&self) -> &IndexSlice<BandId, [String]> {
        &self.labels
    }

    /// Each band's largest value. It is 0 for a band that occurs only in damaged samples.
    pub fn peaks(&self) -> &IndexSlice<BandId, [u64]> {
        &self.peaks
    }

    /// The bands that ever hold something.
    pub fn bands(&self) -> impl Iterator<Item = BandId> {
        self.peaks.indices().filter(|&band| self.peaks[band] > 0)
    }

    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The first of the largest samples.
    pub fn peak_sample(&self) -> Option<&Sample> {
        self.peak_at.map(|at| &self.samples[at])
    }

    pub fn peak(&self) -> u64 {
        self.peak_sample().map_or(0, |sample| sample.total)
    }

    /// The non-zero bands of one of this heap's samples.
    #[inline]
    pub fn cells(&self, sample: &Sample) -> impl Iterator<Item = (BandId, u64)> + use<'_> {
        let bands = self.cell_bands[sample.cells.clone()].iter().copied();
        bands.zip(self.cell_bytes[sample.cells.clone()].iter().copied())
    }
}

/// Gathers samples for any reader of heap censuses.
#[derive(Default)]
pub(crate) struct HeapBuilder {
    labels: IndexSet<Box<[u8]>, foldhash::fast::RandomState>,
    bands: IndexVec<BandId, BandState>,
    previous: Option<BandId>,
    samples: Vec<Sample>,
    open_since: usize,
    duration: f64,
    starts_with_marker: bool,
    ends_with_marker: bool,
    cell_bands: Vec<BandId>,
    cell_bytes: Vec<u64>,
}

/// More than any address space holds, and little enough that differences of two never overflow.
const MAX_SAMPLE_BYTES: u64 = 1 << 60;

/// A sample whose bands add up to more than any machine has. It is left out.
#[derive(Debug, thiserror::Error)]
#[error("the bands of a sample add up to more than an exabyte, so it is left out")]
pub(crate) struct Overflow;

struct BandState {
    /// The runtime lists bands in much the same order in each sample, so guessing that the same
    /// one comes next saves hashing most labels.
    follower: BandId,
    last_cell: usize,
    peak: u64,
}

impl HeapBuilder {
    #[inline]
    pub fn band(&mut self, label: &[u8]) -> BandId {
        let guess = self.previous.map(|previous| self.bands[previous].follower);
        let band = match guess {
            Some(guess) if *self.labels[guess.index()] == *label => guess,
            _ => self.look_up(label),
        };
        self.previous = Some(band);
        band
    }

    fn look_up(&mut self, label: &[u8]) -> BandId {
        let band = self.labels.get_index_of(label).map(BandId::new).unwrap_or_else(|| {
            self.labels.insert(label.into());
            self.bands.push(BandState {
                follower: self.bands.next_idx(),
                last_cell: usize::MAX,
                peak: 0,
            })
        });
        if let Some(previous) = self.previous {
            self.bands[previous].follower = band;
        }
        band
    }

    /// Adds to the open sample. Bands are keyed by address in the runtime, so a label can repeat.
    #[inline]
    pub fn add(&mut self, band: BandId, bytes: u64) {
        if self.is_in_open_sample(band) {
            let cell = &mut self.cell_bytes[self.bands[band].last_cell];
            *cell = cell.saturating_add(bytes);
        } else if bytes > 0 {
            self.bands[band].last_cell = self.cell_bands.len();
            self.cell_bands.push(band);
            self.cell_bytes.push(bytes);
        }
    }

    pub fn is_in_open_sample(&self, band: BandId) -> bool {
        let cell = self.bands[band].last_cell;
        cell >= self.open_since && self.cell_bands.get(cell) == Some(&band)
    }

    /// The labels as they were given, in the order of their bands.
    pub fn raw_labels(&self) -> impl Iterator<Item = &[u8]> {
        self.labels.iter().map(|label| &**label)
    }

    pub fn close_sample(&mut self, seconds: f64) -> Result<(), Overflow> {
        let cells = self.open_since..self.cell_bands.len();
        let total = self.cell_bytes[cells.clone()]
            .iter()
            .copied()
            .fold(0, u64::saturating_add);
        if total > MAX_SAMPLE_BYTES {
            self.discard_sample();
            return Err(Overflow);
        }
        self.open_since = cells.end;
        self.duration = self.duration.max(seconds);
        for (&band, &bytes) in self.cell_bands[cells.clone()]
            .iter()
            .zip(&self.cell_bytes[cells.clone()])
        {
            self.bands[band].peak = self.bands[band].peak.max(bytes);
        }
        self.ends_with_marker = total == 0;
        if total > 0 {
            self.samples.push(Sample { seconds, total, cells });
        } else if self.samples.is_empty() {
            self.starts_with_marker = true;
        }
        Ok(())
    }

    pub fn discard_sample(&mut self) {
        self.cell_bands.truncate(self.open_since);
        self.cell_bytes.truncate(self.open_since);
    }

    pub fn finish(mut self, command: String, labels: Vec<String>, breakdown: Breakdown, is_profiled: bool) -> Heap {
        self.discard_sample();
        self.samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));

        Heap {
            command,
            breakdown,
            is_profiled,
            is_unfinished: self.starts_with_marker && !self.ends_with_marker,
            lines: None,
            duration: self.duration,
            labels: labels.into(),
            peaks: self.bands.iter().map(|band| band.peak).collect(),
            peak_at: (0..self.samples.len()).rev().max_by_key(|&at| self.samples[at].total),
            samples: self.samples,
            cell_bands: self.cell_bands,
            cell_bytes: self.cell_bytes,
        }
    }
}
