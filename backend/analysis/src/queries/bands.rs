//! The table of a heap's bands, over any stretch of time.

use std::cmp::Ordering;
use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use serde::Deserialize;
use thunkscope_formats::{BandId, Heap, Sample};

use super::rows::{Page, RowQuery, Sort};
use super::series::Series;
use crate::links::LinkedHeap;
use crate::model::{BandFigures, TimeRange, without_number};

#[derive(Debug, Clone, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct BandQuery {
    /// Start at this time
    #[arg(long, value_name = "SECONDS")]
    pub from: Option<f64>,
    /// End at this time
    #[arg(long, value_name = "SECONDS")]
    pub to: Option<f64>,
    /// How many bands to draw before "other"
    #[arg(long, value_name = "COUNT")]
    pub bands: Option<usize>,
    /// Keep only the band with this label
    #[arg(long, value_name = "LABEL")]
    pub only: Option<String>,
}

impl BandQuery {
    pub fn range(&self) -> TimeRange {
        TimeRange {
            from: self.from,
            to: self.to,
        }
    }
}

/// The bands that a view of a heap has. Its chart, its table and its exports all come from this.
pub struct Bands<'a> {
    pub linked: LinkedHeap<'a>,
    pub range: TimeRange,
    pub figures: Arc<BandFigures>,
    /// Those that hold something in the range, and pass the filter.
    matching: Vec<BandId>,
    drawn: usize,
    rows: RowQuery,
}

impl<'a> Bands<'a> {
    pub fn new(linked: LinkedHeap<'a>, query: &BandQuery, rows: &RowQuery) -> Self {
        let figures = linked.figures(query.range());
        let pattern = rows.pattern();
        let is_wanted = |band: BandId| match &query.only {
            Some(only) => linked.heap.labels()[band] == *only || linked.whole_label(band) == *only,
            None => pattern.is_empty() || pattern.matches(&linked.whole_label(band)),
        };
        Self {
            matching: figures
                .indices()
                .filter(|&band| figures[band].peak > 0 && is_wanted(band))
                .collect(),
            linked,
            range: query.range(),
            figures,
            drawn: query.bands.unwrap_or(Series::DEFAULT_BANDS),
            rows: rows.clone(),
        }
    }

    pub fn all(linked: LinkedHeap<'a>) -> Self {
        Self::new(linked, &BandQuery::default(), &RowQuery::default())
    }

    pub fn is_empty(&self) -> bool {
        self.matching.is_empty()
    }

    pub fn samples(&self) -> &'a [Sample] {
        self.range.samples(self.linked.heap)
    }

    pub fn series(&self) -> Series {
        Series::of_bands(
            self.linked,
            self.range,
            &self.figures,
            self.matching.clone(),
            self.drawn,
        )
    }

    pub fn page(&self) -> Page<BandId> {
        Page::sorted(self.matching.clone(), self.rows.page, |&one, &other| {
            self.order(one, other)
        })
    }

    /// The whole table, for export.
    pub fn sorted(&self) -> Vec<BandId> {
        let mut bands = self.matching.clone();
        bands.sort_unstable_by(|&one, &other| self.order(one, other));
        bands
    }

    /// The mean of the whole heap, filtered or not.
    pub fn whole_mean(&self) -> f64 {
        self.figures.iter().map(|figure| figure.mean).sum()
    }

    /// For each of `bands`, its largest value in each of `points` stretches of the range.
    pub fn sparklines(&self, bands: &[BandId], points: usize) -> Vec<Vec<u64>> {
        let heap = self.linked.heap;
        let samples = self.samples();
        let points = points.min(samples.len());
        let mut row_of: IndexVec<BandId, u32> = index_vec![u32::MAX; heap.labels().len()];
        for (row, &band) in (0..).zip(bands) {
            row_of[band] = row;
        }
        let mut lines = vec![vec![0; points]; bands.len()];
        for (index, sample) in samples.iter().enumerate() {
            let point = index * points / samples.len();
            for (band, bytes) in heap.cells(sample) {
                if let Some(line) = lines.get_mut(row_of[band] as usize) {
                    line[point] = bytes.max(line[point]);
                }
            }
        }
        lines
    }

    fn order(&self, one: BandId, other: BandId) -> Ordering {
        let figures = &self.figures;
        let label = |band: BandId| without_number(&self.linked.heap.labels()[band]);
        let order = match self.rows.sort {
            Some(Sort::Peak) => figures[other].peak.cmp(&figures[one].peak),
            Some(Sort::Growth) => figures[other].growth.cmp(&figures[one].growth),
            Some(Sort::Label) => label(one).cmp(label(other)),
            _ => figures[other].mean.total_cmp(&figures[one].mean),
        };
        self.rows.direct(order).then(one.cmp(&other))
    }
}

/// The place of the sample that is nearest to a time.
pub fn sample_near(heap: &Heap, seconds: f64) -> Option<usize> {
    let distance = |index: usize| (heap.samples()[index].seconds - seconds).abs();
    (0..heap.samples().len()).min_by(|&one, &other| distance(one).total_cmp(&distance(other)))
}

/// The place of the first of the largest samples.
pub fn largest_sample(heap: &Heap) -> Option<usize> {
    (0..heap.samples().len())
        .rev()
        .max_by_key(|&index| heap.samples()[index].total)
}

/// The bands of one sample with their bytes, the largest first.
pub fn cells(heap: &Heap, sample: &Sample, page: usize) -> Page<(BandId, u64)> {
    let key = |&(band, bytes): &(BandId, u64)| (std::cmp::Reverse(bytes), band);
    Page::sorted(heap.cells(sample).collect(), page, |one, other| {
        key(one).cmp(&key(other))
    })
}
