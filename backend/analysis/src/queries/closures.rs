//! The heap by closure type and family, beside the sites that build each type.

use std::cmp::Reverse;

use foldhash::HashSet;
use thunkscope_formats::{BandId, Breakdown, ConstructorLabel};
use thunkscope_ghc_core::explain::{ClosureType, Family};

use super::{Page, Pattern, TimeRange};
use crate::run::{LinkedHeap, Run};

#[derive(Debug)]
pub struct ClosureRow {
    /// As `-hT` spells it, or as the Core does if it was never seen live.
    pub label: String,
    pub family: Family,
    pub peak: Option<u64>,
    pub mean: Option<u64>,
    pub sites: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct FamilyShare {
    pub family: Family,
    pub bytes: u64,
}

/// The name under which sites know what a `-hT` band holds.
fn short_name(label: &str) -> &str {
    ClosureType::named(label)
        .map(|closure_type| closure_type.name)
        .or(ConstructorLabel::parse(label).map(|label| label.name))
        .unwrap_or(label)
}

impl LinkedHeap {
    /// What the heap consisted of when it was largest.
    pub fn families_at_peak(&self) -> Vec<FamilyShare> {
        let mut shares = Family::ALL.map(|family| FamilyShare { family, bytes: 0 });
        for (band, bytes) in self
            .heap
            .peak_sample()
            .into_iter()
            .flat_map(|sample| self.heap.cells(sample))
        {
            let share = &mut shares[Family::of(&self.heap.labels()[band]) as usize];
            share.bytes = share.bytes.saturating_add(bytes);
        }
        shares.into_iter().filter(|share| share.bytes > 0).collect()
    }
}

impl Run {
    pub fn closure_table(&self, filter: &str, family: Option<Family>, page: usize) -> Page<ClosureRow> {
        let (mut rows, mut live) = (Vec::new(), HashSet::default());
        if let Some(linked) = self.heap_by(Breakdown::ClosureType) {
            let figures = linked.figures(TimeRange::default());
            for band in linked.heap.bands() {
                let (label, figure) = (&linked.heap.labels()[band], figures[band]);
                live.insert(short_name(label));
                let sites = self.sites_building(label).len();
                rows.push(ClosureRow {
                    label: label.clone(),
                    family: Family::of(label),
                    peak: Some(figure.peak),
                    mean: Some(figure.mean as u64),
                    sites,
                });
            }
        }
        for (name, sites) in self.built_closure_types().filter(|(name, _)| !live.contains(name)) {
            let family = ClosureType::named(name).map_or(Family::Constructor, |closure_type| closure_type.family);
            rows.push(ClosureRow {
                label: name.to_owned(),
                family,
                peak: None,
                mean: None,
                sites,
            });
        }
        let pattern = Pattern::new(filter);
        rows.retain(|row| pattern.matches(&row.label) && family.is_none_or(|family| row.family == family));
        Page::sorted(rows, page, |a, b| {
            (Reverse((a.peak, a.sites)), &a.label).cmp(&(Reverse((b.peak, b.sites)), &b.label))
        })
    }

    /// The `-hT` bands of a closure type, under any of its spellings.
    pub fn bands_of_closure_type(&self, label: &str) -> Option<(&LinkedHeap, Vec<BandId>)> {
        let linked = self.heap_by(Breakdown::ClosureType)?;
        let is_qualified = ConstructorLabel::parse(label).is_some();
        let is_it = |known: &str| {
            if is_qualified {
                known == label
            } else {
                short_name(known) == short_name(label)
            }
        };
        Some((
            linked,
            linked
                .heap
                .bands()
                .filter(|&band| is_it(&linked.heap.labels()[band]))
                .collect(),
        ))
    }
}
