//! Two runs side by side.
//!
//! Uniques, stack numbers, line numbers and package hashes all change from build to build, so things
//! are matched by what is left of their names without them.

mod code;
mod limits;
mod report;

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use thunkscope_formats::{Breakdown, Centre, ConstructorLabel, DescriptionLabel};
use thunkscope_ghc_core::explain::ClosureType;
use thunkscope_ghc_core::names;
use utoipa::ToSchema;

pub use self::code::{CodeChange, Row, SiteChanges};
pub use self::limits::{Limit, Limits, Unanswerable, Verdict};
pub use self::report::ComparisonReport;
use crate::findings::Finding;
use crate::queries::{CallTree, without_number};
use crate::run::{CentreId, LinkedHeap, Run};

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub base: &'a Run,
    pub new: &'a Run,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Change {
    pub base: u64,
    pub new: u64,
}

impl Change {
    pub fn difference(self) -> i64 {
        (i128::from(self.new) - i128::from(self.base)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    /// In percent; infinite from nothing to something.
    pub fn growth(self) -> f64 {
        if self.base == self.new { 0.0 } else { 100.0 * self.difference() as f64 / self.base as f64 }
    }

    fn add(&mut self, side: Side, bytes: u64) {
        let own = if side == Side::Base { &mut self.base } else { &mut self.new };
        *own = own.saturating_add(bytes);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Base,
    New,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct NamedChange {
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
}

/// Centres of one module and name count as one, since their lines move.
#[derive(Debug, Clone)]
pub struct CentreChange {
    pub module: String,
    pub name: String,
    pub alloc: Change,
    pub entries: Change,
    pub base_ids: Vec<CentreId>,
    pub new_ids: Vec<CentreId>,
}

/// `CAF:lvl_r2vv` and late centres carry uniques.
pub fn stable_name(centre: &Centre) -> (&str, &str) {
    (&centre.module, names::without_top_level_unique(&centre.name))
}

fn largest_first(changes: IndexMap<String, Change>) -> Vec<NamedChange> {
    let changed = changes
        .into_iter()
        .filter(|(_, change)| change.base != change.new)
        .map(|(name, change)| NamedChange { name, change });
    changed.sorted_by_key(|named| Reverse(named.change.difference().unsigned_abs())).collect()
}

impl<'a> Comparison<'a> {
    fn sides(self) -> [(Side, &'a Run); 2] {
        [(Side::Base, self.base), (Side::New, self.new)]
    }

    pub fn alloc(self) -> Option<Change> {
        // A `.prof` and the runtime count differently, so one is never set against the other.
        let is_alike = self.base.lead().is_some() == self.new.lead().is_some();
        is_alike.then_some(Change { base: self.base.total_alloc()?, new: self.new.total_alloc()? })
    }

    pub fn seconds(self) -> Option<(f64, f64)> {
        Some((self.base.lead()?.profile.seconds, self.new.lead()?.profile.seconds))
    }

    pub fn peak(self) -> Option<Change> {
        Some(Change { base: self.base.peak_heap()?, new: self.new.peak_heap()? })
    }

    /// Whether both runs' bytes per centre are measured, and not derived from percentages.
    pub fn is_exact(self) -> bool {
        self.sides().iter().all(|(_, run)| run.lead().is_some_and(|lead| lead.profile.exact))
    }

    /// Those whose allocation changed, by how much. Empty unless both runs have a profile.
    pub fn centres(self) -> Vec<CentreChange> {
        let mut changes: IndexMap<(&str, &str), CentreChange> = IndexMap::new();
        for (side, run) in self.sides().into_iter().filter(|_| self.base.lead().is_some() && self.new.lead().is_some())
        {
            let Some(lead) = run.lead() else { continue };
            for &id in lead.centres.iter().filter(|&&id| !run.centres[id].is_overhead()) {
                let (module, name) = stable_name(&run.centres[id]);
                let change = changes.entry((module, name)).or_insert_with(|| CentreChange {
                    module: module.to_owned(),
                    name: name.to_owned(),
                    alloc: Change::default(),
                    entries: Change::default(),
                    base_ids: Vec::new(),
                    new_ids: Vec::new(),
                });
                change.alloc.add(side, lead.costs[id].alloc);
                change.entries.add(side, lead.costs[id].entries);
                if side == Side::Base { &mut change.base_ids } else { &mut change.new_ids }.push(id);
            }
        }
        let changed = changes.into_values().filter(|change| change.alloc.base != change.alloc.new);
        changed.sorted_by_key(|change| Reverse(change.alloc.difference().unsigned_abs())).collect()
    }

    pub fn modules(self) -> Vec<NamedChange> {
        let mut changes: IndexMap<String, Change> = IndexMap::new();
        for centre in self.centres() {
            // Unchanged centres count towards their module's totals too.
            changes.entry(centre.module).or_default();
        }
        for (side, run) in self.sides() {
            for (id, centre) in run.centres.iter_enumerated() {
                changes.get_mut(&centre.module).into_iter().for_each(|change| change.add(side, run.alloc(id)));
            }
        }
        largest_first(changes)
    }

    /// The `count` stacks whose own allocation changed most, each from the innermost centre outwards.
    pub fn stacks(self, count: usize) -> Vec<NamedChange> {
        let Some(tree) = CallTree::of_comparison(self) else { return Vec::new() };
        let changed = tree
            .nodes
            .iter_enumerated()
            .map(|(id, node)| (id, Change { base: node.base, new: node.own.alloc }))
            .filter(|(_, change)| change.base != change.new);
        let largest = changed.k_smallest_by_key(count, |(_, change)| Reverse(change.difference().unsigned_abs()));
        largest
            .map(|(id, change)| NamedChange {
                name: tree.path(id).map(|frame| &*tree.frames[frame].name).join("/"),
                change,
            })
            .collect()
    }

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
        let mut changes: IndexMap<String, Change> = IndexMap::new();
        for ((side, run), linked) in self.sides().into_iter().zip([base, new]) {
            let heap = &linked.heap;
            let slots: Vec<usize> = heap
                .labels()
                .indices()
                .map(|band| {
                    let entry = changes.entry(stable_label(&run.whole_label(linked, band), heap.breakdown));
                    let slot = entry.index();
                    entry.or_default();
                    slot
                })
                .collect();
            // Several bands may have become one, whose peak is that of their sum.
            let (mut peaks, mut sums) = (vec![0u64; changes.len()], vec![0u64; changes.len()]);
            for sample in heap.samples() {
                heap.cells(sample).for_each(|(band, bytes)| {
                    sums[slots[band.index()]] = sums[slots[band.index()]].saturating_add(bytes)
                });
                for slot in heap.cells(sample).map(|(band, _)| slots[band.index()]) {
                    peaks[slot] = peaks[slot].max(std::mem::take(&mut sums[slot]));
                }
            }
            changes.values_mut().zip(peaks).for_each(|(change, peak)| change.add(side, peak));
        }
        largest_first(changes)
    }

    /// The findings that only the base has, where the new run's files could have shown them too.
    pub fn fixed(self) -> Vec<&'a Finding> {
        findings_only_in(self.base, self.new)
    }

    pub fn introduced(self) -> Vec<&'a Finding> {
        findings_only_in(self.new, self.base)
    }
}

fn findings_only_in<'a>(run: &'a Run, other: &Run) -> Vec<&'a Finding> {
    let centre = |run: &Run, finding: &Finding| {
        finding.centre.as_ref().map(|centre| names::without_top_level_unique(&run.centre_name(centre)).to_owned())
    };
    let is_same =
        |a: &Finding, b: &Finding| a.kind == b.kind && centre(run, a).zip(centre(other, b)).is_none_or(|(a, b)| a == b);
    let could_show = |finding: &&Finding| match finding.bands.first() {
        Some(&(heap, _)) => other.heaps.iter().any(|linked| linked.heap.breakdown == run.heaps[heap].heap.breakdown),
        None => other.lead().is_some() && !other.program.modules.is_empty(),
    };
    run.findings()
        .iter()
        .filter(could_show)
        .filter(|finding| !other.findings().iter().any(|known| is_same(finding, known)))
        .collect()
}

/// A band's label without what differs between builds of one program.
pub fn stable_label(label: &str, breakdown: Breakdown) -> String {
    match (breakdown, ClosureType::named(label)) {
        (Breakdown::CostCentre | Breakdown::Retainer, _) => {
            without_number(label).split('/').map(names::without_top_level_unique).join("/")
        }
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
