//! A heap reduced to the few layers and few hundred samples that a chart can show.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use thunkscope_formats::{BandId, Breakdown, Heap, Marker, Sample};
use thunkscope_ghc_core::explain::Family;

use super::paging::sort_first;
use super::{BandFigures, BandQuery, TimeRange};
use crate::format::plural;
use crate::run::{CentreId, LinkedHeap, Run};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LayerKind {
    Band(BandId),
    Family(Family),
    /// One of the runtime's own figures for its memory.
    Measure(usize),
    /// All the bands that have no layer of their own.
    Other,
}

#[derive(Debug)]
pub struct Layer {
    pub kind: LayerKind,
    pub label: String,
    /// One value for each of the series' times.
    pub bytes: Vec<u64>,
}

#[derive(Debug, Default)]
pub struct Series {
    pub seconds: Vec<f64>,
    /// The largest first, and "other" last.
    pub layers: Vec<Layer>,
    pub markers: Vec<Marker>,
}

impl Series {
    pub const DEFAULT_BANDS: usize = 12;
    pub const MAX_BANDS: usize = 40;
    const BUCKETS: usize = 300;

    pub fn totals(&self) -> Vec<u64> {
        (0..self.seconds.len())
            .map(|index| {
                self.layers
                    .iter()
                    .fold(0u64, |sum, layer| sum.saturating_add(layer.bytes[index]))
            })
            .collect()
    }

    pub fn peak(&self) -> u64 {
        self.totals().into_iter().max().unwrap_or(0)
    }

    /// Adds up bands into layers; a band without a layer is left out. Where there are too many
    /// samples, each stretch of time keeps its largest, and those at `keep` stay too. So every point
    /// drawn is a real sample, and no peak is lost.
    fn gather(
        heap: &Heap,
        samples: &[Sample],
        mut layers: Vec<Layer>,
        layer_of: &IndexVec<BandId, Option<usize>>,
        keep: &[usize],
        buckets: usize,
    ) -> Self {
        let is_whole = heap.bands().all(|band| layer_of[band].is_some());
        let shown = |sample: &Sample| match is_whole {
            true => sample.total,
            false => heap
                .cells(sample)
                .filter(|&(band, _)| layer_of[band].is_some())
                .fold(0, |sum, (_, bytes)| bytes.saturating_add(sum)),
        };
        let mut chosen: Vec<usize> = (0..samples.len()).collect();
        if samples.len() > buckets {
            let (start, end) = (samples[0].seconds, samples[samples.len() - 1].seconds);
            let bucket = |index: usize| ((samples[index].seconds - start) / (end - start) * buckets as f64) as usize;
            let largest = chosen
                .chunk_by(|&a, &b| bucket(a) == bucket(b))
                .filter_map(|stretch| stretch.iter().copied().max_by_key(|&index| shown(&samples[index])));
            chosen = largest
                .chain(keep.iter().copied())
                .chain([0, samples.len() - 1])
                .sorted_unstable()
                .dedup()
                .collect();
        }
        layers.iter_mut().for_each(|layer| layer.bytes = vec![0; chosen.len()]);
        for (column, &index) in chosen.iter().enumerate() {
            for (band, bytes) in heap.cells(&samples[index]) {
                if let Some(layer) = layer_of[band] {
                    layers[layer].bytes[column] = layers[layer].bytes[column].saturating_add(bytes);
                }
            }
        }
        Self {
            seconds: chosen.iter().map(|&index| samples[index].seconds).collect(),
            layers,
            markers: Vec::new(),
        }
    }
}

fn layer(kind: LayerKind, label: String) -> Layer {
    Layer {
        kind,
        label,
        bytes: Vec::new(),
    }
}

impl Run {
    pub fn heap_series(&self, linked: &LinkedHeap, figures: &BandFigures, query: &BandQuery) -> Series {
        let bands = match &query.only {
            Some(label) => linked.find_band(label).into_iter().collect(),
            None => self.matching_bands(linked, figures, &query.filter),
        };
        self.series_of(
            linked,
            figures,
            query.range(),
            bands,
            query.bands.unwrap_or(Series::DEFAULT_BANDS),
        )
    }

    /// The live heap of one centre, by stack.
    pub fn centre_series(&self, centre: CentreId) -> Option<(&LinkedHeap, Series)> {
        let linked = self.heap_by(Breakdown::CostCentre)?;
        let bands: Vec<BandId> = linked
            .heap
            .bands()
            .filter(|&band| self.centre_of_band(linked, band) == Some(centre))
            .collect();
        (!bands.is_empty()).then(|| {
            (
                linked,
                self.series_of(
                    linked,
                    &linked.figures(TimeRange::default()),
                    TimeRange::default(),
                    bands,
                    5,
                ),
            )
        })
    }

    /// The `count` largest of `bands`, and the rest of them as "other".
    pub fn series_of(
        &self,
        linked: &LinkedHeap,
        figures: &BandFigures,
        range: TimeRange,
        mut bands: Vec<BandId>,
        count: usize,
    ) -> Series {
        // A brief spike has little area, yet is often what one is looking for.
        let prominence = |band: BandId| figures[band].mean + figures[band].peak as f64 / 4.0;
        sort_first(&mut bands, Series::MAX_BANDS + 1, |&a, &b| {
            prominence(b).total_cmp(&prominence(a)).then(a.cmp(&b))
        });
        // What would be thinner than a pixel only clutters the legend.
        let tallest = bands.iter().map(|&band| figures[band].peak).max().unwrap_or(0);
        let visible = bands
            .iter()
            .take_while(|&&band| figures[band].peak >= tallest / 300)
            .count();
        let count = count.min(visible).clamp(1, Series::MAX_BANDS);
        let (own, rest) = bands.split_at(if bands.len() <= count + 1 { bands.len() } else { count });
        let mut layers: Vec<Layer> = own
            .iter()
            .map(|&band| layer(LayerKind::Band(band), self.whole_label(linked, band)))
            .collect();
        layers.extend(
            (!rest.is_empty()).then(|| layer(LayerKind::Other, format!("other ({})", plural(rest.len(), "band")))),
        );
        let mut layer_of = index_vec![None; figures.len()];
        bands
            .iter()
            .enumerate()
            .for_each(|(rank, &band)| layer_of[band] = Some(rank.min(own.len())));
        let peaks: Vec<usize> = own.iter().map(|&band| figures[band].peak_at).collect();
        Series::gather(
            &linked.heap,
            range.samples(&linked.heap),
            layers,
            &layer_of,
            &peaks,
            Series::BUCKETS,
        )
        .marked(self.trace_of(linked.file))
    }
}

impl LinkedHeap {
    /// A `-hT` heap by family.
    pub fn family_series(&self) -> Series {
        let layers = Family::ALL.map(|family| layer(LayerKind::Family(family), family.plural().to_owned()));
        let layer_of = self
            .heap
            .labels()
            .iter()
            .map(|label| Some(Family::of(label) as usize))
            .collect();
        let mut series = Series::gather(
            &self.heap,
            self.heap.samples(),
            layers.into(),
            &layer_of,
            &[],
            Series::BUCKETS,
        );
        series.layers.retain(|layer| layer.bytes.iter().any(|&bytes| bytes > 0));
        series
    }

    /// For each of `bands`, its largest value in each of `points` stretches of the range.
    pub fn sparklines(&self, range: TimeRange, bands: &[BandId], points: usize) -> Vec<Vec<u64>> {
        let samples = range.samples(&self.heap);
        let points = points.min(samples.len());
        let mut row_of: IndexVec<BandId, u32> = index_vec![u32::MAX; self.heap.labels().len()];
        bands
            .iter()
            .enumerate()
            .for_each(|(row, &band)| row_of[band] = row as u32);
        let mut lines = vec![vec![0; points]; bands.len()];
        for (index, sample) in samples.iter().enumerate() {
            let point = index * points / samples.len();
            for (band, bytes) in self.heap.cells(sample) {
                if let Some(line) = lines.get_mut(row_of[band] as usize) {
                    line[point] = bytes.max(line[point]);
                }
            }
        }
        lines
    }
}
