//! What changed in the live heap.

use std::collections::BTreeMap;
use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use thunkscope_formats::{BandId, Heap};

use super::change::{Change, NamedChange, Side, largest_first};
use super::comparison::Comparison;
use crate::links::LinkedHeap;
use crate::model::stable_label;

impl<'a> Comparison<'a> {
    /// The pairs of heap profiles that are broken down alike.
    pub fn heaps(self) -> Vec<(LinkedHeap<'a>, LinkedHeap<'a>)> {
        if !self.are_alike() {
            return Vec::new();
        }
        let breakdowns = self.new.links.heaps().map(|linked| linked.heap.breakdown).unique();
        let pair = |breakdown| Some((self.base.links.heap_by(breakdown)?, self.new.links.heap_by(breakdown)?));
        breakdowns.filter_map(pair).collect()
    }

    /// The change in each band's peak. By `-hT` these are the closure types.
    pub fn bands(self, base: LinkedHeap, new: LinkedHeap) -> Arc<Vec<NamedChange>> {
        self.memo.bands.get_or((base.id, new.id), || {
            let (of_base, of_new) = rayon::join(|| peaks_by_key(base), || peaks_by_key(new));
            let mut changes: BTreeMap<String, Change> = BTreeMap::new();
            for (side, peaks) in [(Side::Base, of_base), (Side::New, of_new)] {
                for (key, peak) in peaks {
                    changes.entry(key).or_default().add(side, peak, 0);
                }
            }
            largest_first(changes)
        })
    }
}

fn peaks_by_key(linked: LinkedHeap) -> Vec<(String, u64)> {
    let heap = linked.heap;
    let key_of = |band| stable_label(&linked.whole_label(band), heap.breakdown);
    let mut peaks = Vec::new();
    let mut shared_keys = Vec::new();
    let mut groups = Vec::new();
    for (key, bands) in heap.bands().into_group_map_by(|&band| key_of(band)) {
        if let [only] = bands[..] {
            peaks.push((key, heap.peaks()[only]));
        } else {
            shared_keys.push(key);
            groups.push(bands);
        }
    }
    if !groups.is_empty() {
        peaks.extend(shared_keys.into_iter().zip(peaks_of_sums(heap, &groups)));
    }
    peaks
}

/// Bands that have one key peak when their sum does.
fn peaks_of_sums(heap: &Heap, groups: &[Vec<BandId>]) -> Vec<u64> {
    #[derive(Clone, Copy, Default)]
    struct Running {
        sample: usize,
        sum: u64,
        peak: u64,
    }
    let mut group_of: IndexVec<BandId, Option<u32>> = index_vec![None; heap.labels().len()];
    for (group, bands) in (0..).zip(groups) {
        for &band in bands {
            group_of[band] = Some(group);
        }
    }
    let mut running = vec![Running::default(); groups.len()];
    for (index, sample) in heap.samples().iter().enumerate() {
        for (band, bytes) in heap.cells(sample) {
            let Some(group) = group_of[band] else { continue };
            let own = &mut running[group as usize];
            if own.sample != index {
                own.sample = index;
                own.sum = 0;
            }
            own.sum = own.sum.saturating_add(bytes);
            own.peak = own.peak.max(own.sum);
        }
    }
    running.into_iter().map(|own| own.peak).collect()
}
