//! The table of a heap's bands, over any stretch of time.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use serde::{Deserialize, Serialize};
use thunkscope_formats::{BandId, Heap, Sample};

use super::{Page, Pattern};
use crate::run::{LinkedHeap, Run};

/// In seconds, both ends included. An open end is the profile's own.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TimeRange {
    pub from: Option<f64>,
    pub to: Option<f64>,
}

impl TimeRange {
    pub fn samples(self, heap: &Heap) -> &[Sample] {
        self.of(heap.samples(), |sample| sample.seconds)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BandSort {
    #[default]
    Area,
    Peak,
    Growth,
    Label,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct BandQuery {
    pub filter: String,
    pub from: Option<f64>,
    pub to: Option<f64>,
    /// How many bands a chart draws before "other".
    pub bands: Option<usize>,
    /// The label of the only band to draw.
    pub only: Option<String>,
    pub sort: BandSort,
    pub reverse: bool,
    pub page: usize,
}

impl BandQuery {
    pub fn range(&self) -> TimeRange {
        TimeRange {
            from: self.from,
            to: self.to,
        }
    }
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

fn figures(heap: &Heap, samples: &[Sample]) -> BandFigures {
    let mut figures = index_vec![BandFigure::default(); heap.labels().len()];
    let (Some(first), Some(last)) = (samples.first(), samples.last()) else {
        return figures;
    };
    let duration = last.seconds - first.seconds;
    for (index, sample) in samples.iter().enumerate() {
        // The trapezoid rule gives each sample half of the time on either side.
        let (before, after) = (
            &samples[index.saturating_sub(1)],
            samples.get(index + 1).unwrap_or(last),
        );
        let weight = if duration > 0.0 {
            (after.seconds - before.seconds) / 2.0 / duration
        } else {
            1.0 / samples.len() as f64
        };
        for (band, bytes) in heap.cells(sample) {
            let figure = &mut figures[band];
            figure.mean += bytes as f64 * weight;
            if bytes > figure.peak {
                (figure.peak, figure.peak_at) = (bytes, index);
            }
        }
    }
    heap.cells(last)
        .for_each(|(band, bytes)| figures[band].growth = bytes as i64);
    heap.cells(first)
        .for_each(|(band, bytes)| figures[band].growth = figures[band].growth.saturating_sub(bytes as i64));
    figures
}

impl LinkedHeap {
    pub fn figures(&self, range: TimeRange) -> Arc<BandFigures> {
        let samples = range.samples(&self.heap);
        let compute = || Arc::new(figures(&self.heap, samples));
        if samples.len() == self.heap.samples().len() {
            Arc::clone(self.figures.get_or_init(compute))
        } else {
            compute()
        }
    }

    pub fn find_band(&self, label: &str) -> Option<BandId> {
        self.heap.labels().position(|known| known == label)
    }
}

impl Run {
    /// The bands that hold something in the range and pass the filter.
    pub(crate) fn matching_bands(&self, linked: &LinkedHeap, figures: &BandFigures, filter: &str) -> Vec<BandId> {
        let pattern = Pattern::new(filter);
        let matches = |band| pattern.is_empty() || pattern.matches(&self.whole_label(linked, band));
        figures
            .indices()
            .filter(|&band| figures[band].peak > 0 && matches(band))
            .collect()
    }

    pub fn band_table(&self, linked: &LinkedHeap, figures: &BandFigures, query: &BandQuery) -> Page<BandId> {
        Page::sorted(
            self.matching_bands(linked, figures, &query.filter),
            query.page,
            band_order(linked, figures, query),
        )
    }

    /// The whole table, for export.
    pub fn all_bands(&self, linked: &LinkedHeap, figures: &BandFigures, query: &BandQuery) -> Vec<BandId> {
        let mut bands = self.matching_bands(linked, figures, &query.filter);
        bands.retain(|&band| {
            query
                .only
                .as_ref()
                .is_none_or(|only| linked.heap.labels()[band] == *only)
        });
        bands.sort_unstable_by(band_order(linked, figures, query));
        bands
    }
}

fn band_order(
    linked: &LinkedHeap,
    figures: &BandFigures,
    query: &BandQuery,
) -> impl Fn(&BandId, &BandId) -> std::cmp::Ordering {
    |&a, &b| {
        let order = match query.sort {
            BandSort::Area => figures[b].mean.total_cmp(&figures[a].mean),
            BandSort::Peak => figures[b].peak.cmp(&figures[a].peak),
            BandSort::Growth => figures[b].growth.cmp(&figures[a].growth),
            BandSort::Label => without_number(&linked.heap.labels()[a]).cmp(without_number(&linked.heap.labels()[b])),
        };
        if query.reverse { order.reverse() } else { order }.then(a.cmp(&b))
    }
}

/// A `-hc` or `-hr` label without the number that changes from one execution to the next.
pub fn without_number(label: &str) -> &str {
    let numbered = label
        .strip_prefix('(')
        .and_then(|rest| rest.split_once(')'))
        .filter(|(number, _)| number.parse::<u32>().is_ok());
    numbered.map_or(label, |(_, text)| text)
}
