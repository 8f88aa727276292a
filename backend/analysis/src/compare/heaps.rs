//! What changed in the live heap.

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use thunkscope_formats::{BandId, Breakdown, ConstructorLabel, DescriptionLabel};
use thunkscope_ghc_core::explain::ClosureType;
use thunkscope_ghc_core::names;

use super::{Change, Comparison, NamedChange, largest_first};
use crate::queries::without_number;
use crate::run::{LinkedHeap, Run};

/// A heap's peaks by [`stable_label`].
pub type NamedPeaks = BTreeMap<String, u64>;

impl<'a> Comparison<'a> {
    /// The pairs of heap profiles that are broken down alike.
    pub fn heaps(self) -> Vec<(&'a LinkedHeap, &'a LinkedHeap)> {
        let breakdowns = self.new.heaps.iter().map(|linked| linked.heap.breakdown).dedup();
        breakdowns
            .filter_map(|breakdown| Some((self.base.heap_by(breakdown)?, self.new.heap_by(breakdown)?)))
            .unique_by(|(base, _)| base.file)
            .collect()
    }

    /// The change in each band's peak. By `-hT` these are the closure types.
    pub fn bands(self, base: &LinkedHeap, new: &LinkedHeap) -> Vec<NamedChange> {
        let pairs = named_peaks(self.base, base)
            .iter()
            .merge_join_by(named_peaks(self.new, new), |a, b| a.0.cmp(b.0));
        largest_first(pairs.map(|pair| {
            let (base, new) = pair
                .as_ref()
                .map_any(|(_, peak)| **peak, |(_, peak)| **peak)
                .or_default();
            (&**pair.reduce(|base, _| base).0, Change { base, new })
        }))
    }
}

fn named_peaks<'a>(run: &Run, linked: &'a LinkedHeap) -> &'a NamedPeaks {
    linked.named_peaks.get_or_init(|| {
        let heap = &linked.heap;
        let named = heap
            .bands()
            .map(|band| (stable_label(&run.whole_label(linked, band), heap.breakdown), band));
        let named = named.sorted_unstable().collect_vec();
        let groups = named.chunk_by(|a, b| a.0 == b.0).collect_vec();
        let mut peaks = groups.iter().map(|group| heap.peaks()[group[0].1]).collect_vec();
        // Several bands may have become one, whose peak is that of their sum.
        let mut shared: IndexVec<BandId, Option<u32>> = index_vec![None; heap.labels().len()];
        for (at, group) in (0..).zip(&groups).filter(|(_, group)| group.len() > 1) {
            group.iter().for_each(|&(_, band)| shared[band] = Some(at));
        }
        let mut sums = vec![(usize::MAX, 0u64); groups.len()];
        for (index, sample) in heap.samples().iter().enumerate().filter(|_| groups.len() < named.len()) {
            for (at, bytes) in heap
                .cells(sample)
                .filter_map(|(band, bytes)| Some((shared[band]? as usize, bytes)))
            {
                let (of_sample, so_far) = sums[at];
                sums[at] = (index, bytes.saturating_add(if of_sample == index { so_far } else { 0 }));
                peaks[at] = peaks[at].max(sums[at].1);
            }
        }
        groups.iter().map(|group| group[0].0.clone()).zip(peaks).collect()
    })
}

/// A band's label without what differs between builds of one program.
pub fn stable_label(label: &str, breakdown: Breakdown) -> String {
    match (breakdown, ClosureType::named(label)) {
        (Breakdown::CostCentre | Breakdown::Retainer, _) => without_number(label)
            .split('/')
            .map(names::without_top_level_unique)
            .join("/"),
        (_, Some(closure_type)) => closure_type.name.to_owned(),
        (Breakdown::ClosureType, _) if let Some(ConstructorLabel { module, name }) = ConstructorLabel::parse(label) => {
            format!("{}.{name}", module.replace("GHC.Internal.", "GHC."))
        }
        (Breakdown::InfoTable, _)
            if let Some((without_place, _)) = label.rsplit_once(" (").filter(|_| label.ends_with(')')) =>
        {
            without_place.to_owned()
        }
        (Breakdown::Description, _) if let Some(DescriptionLabel { module, name }) = DescriptionLabel::parse(label) => {
            format!("<{module}.{}>", names::without_top_level_unique(name))
        }
        _ => label.to_owned(),
    }
}
