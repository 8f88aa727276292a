//! Two runs side by side.
//!
//! Uniques, stack numbers, line numbers and package hashes all change from build to build, so things
//! are matched by what is left of their names without them.

mod code;
mod heaps;
mod limits;
mod pairing;
mod report;

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use thunkscope_formats::Centre;
use thunkscope_ghc_core::names;
use utoipa::ToSchema;

pub use self::code::{CodeChange, Row, SiteChanges};
pub(crate) use self::heaps::NamedPeaks;
pub use self::heaps::stable_label;
pub use self::limits::{Limit, Limits, Unanswerable, Verdict};
pub use self::report::ComparisonReport;
use crate::findings::Finding;
use crate::queries::{CallTree, Nodes};
use crate::recent::Recent;
use crate::run::{CentreId, Run};

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub base: &'a Run,
    pub new: &'a Run,
}

/// What a run keeps of its latest comparisons, by the `serial` of each base.
#[derive(Debug)]
pub(crate) struct Compared {
    serial: u64,
    nodes: Recent<u64, Nodes>,
    families: Recent<u64, Vec<CodeChange>>,
}

impl Default for Compared {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: NEXT.fetch_add(1, Ordering::Relaxed),
            nodes: Recent::default(),
            families: Recent::default(),
        }
    }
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
        if self.base == self.new {
            0.0
        } else {
            100.0 * self.difference() as f64 / self.base as f64
        }
    }

    fn add(&mut self, side: Side, bytes: u64) {
        let own = if side == Side::Base {
            &mut self.base
        } else {
            &mut self.new
        };
        *own = own.saturating_add(bytes);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Side {
    Base,
    New,
}

impl std::fmt::Display for Side {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if *self == Self::Base { "base" } else { "new" })
    }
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

fn largest_first<'a>(changes: impl Iterator<Item = (&'a str, Change)>) -> Vec<NamedChange> {
    let changed = changes.filter(|(_, change)| change.base != change.new);
    let ranked = changed.sorted_by_key(|(_, change)| Reverse(change.difference().unsigned_abs()));
    ranked
        .map(|(name, change)| NamedChange {
            name: name.to_owned(),
            change,
        })
        .collect()
}

impl<'a> Comparison<'a> {
    pub(crate) fn nodes_or(self, merge: impl FnOnce() -> Nodes) -> Arc<Nodes> {
        self.new.compared.nodes.get_or(self.base.compared.serial, merge)
    }

    fn sides(self) -> [(Side, &'a Run); 2] {
        [(Side::Base, self.base), (Side::New, self.new)]
    }

    pub fn alloc(self) -> Option<Change> {
        let (base_counting, base) = self.base.counted_alloc()?;
        let (new_counting, new) = self.new.counted_alloc()?;
        // A `.prof` and the runtime count differently, so one is never set against the other.
        (base_counting == new_counting).then_some(Change { base, new })
    }

    pub fn seconds(self) -> Option<(f64, f64)> {
        Some((self.base.lead()?.profile.seconds, self.new.lead()?.profile.seconds))
    }

    pub fn peak(self) -> Option<Change> {
        Some(Change {
            base: self.base.peak_heap()?,
            new: self.new.peak_heap()?,
        })
    }

    /// Whether both runs' bytes per centre are measured, and not derived from percentages.
    pub fn is_exact(self) -> bool {
        self.sides()
            .iter()
            .all(|(_, run)| run.lead().is_some_and(|lead| lead.profile.exact))
    }

    /// Those whose allocation changed, by how much. Empty unless both runs have a profile.
    pub fn centres(self) -> Vec<CentreChange> {
        let mut changes: IndexMap<(&str, &str), CentreChange> = IndexMap::new();
        for (side, run) in self
            .sides()
            .into_iter()
            .filter(|_| self.base.lead().is_some() && self.new.lead().is_some())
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
                if side == Side::Base {
                    &mut change.base_ids
                } else {
                    &mut change.new_ids
                }
                .push(id);
            }
        }
        let changed = changes
            .into_values()
            .filter(|change| change.alloc.base != change.alloc.new);
        changed
            .sorted_by_key(|change| Reverse(change.alloc.difference().unsigned_abs()))
            .collect()
    }

    pub fn modules(self) -> Vec<NamedChange> {
        let mut changes: IndexMap<String, Change> = IndexMap::new();
        for centre in self.centres() {
            // Unchanged centres count towards their module's totals too.
            changes.entry(centre.module).or_default();
        }
        for (side, run) in self.sides() {
            for (id, centre) in run.centres.iter_enumerated() {
                changes
                    .get_mut(&centre.module)
                    .into_iter()
                    .for_each(|change| change.add(side, run.alloc(id)));
            }
        }
        largest_first(changes.iter().map(|(name, &change)| (&**name, change)))
    }

    /// The `count` stacks whose own allocation changed most, each from the innermost centre outwards.
    pub fn stacks(self, count: usize) -> Vec<NamedChange> {
        let Some(tree) = CallTree::of_comparison(self) else {
            return Vec::new();
        };
        let changed = tree
            .nodes
            .iter_enumerated()
            .map(|(id, node)| {
                (
                    id,
                    Change {
                        base: node.own.base,
                        new: node.own.value,
                    },
                )
            })
            .filter(|(_, change)| change.base != change.new);
        let largest = changed.k_smallest_by_key(count, |(_, change)| Reverse(change.difference().unsigned_abs()));
        largest
            .map(|(id, change)| NamedChange {
                name: tree.path(id).map(|frame| &*tree.frames[frame].name).join("/"),
                change,
            })
            .collect()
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
        finding
            .centre
            .as_ref()
            .map(|centre| names::without_top_level_unique(&run.centre_name(centre)).to_owned())
    };
    let is_same =
        |a: &Finding, b: &Finding| a.kind == b.kind && centre(run, a).zip(centre(other, b)).is_none_or(|(a, b)| a == b);
    let could_show = |finding: &&Finding| match finding.bands.first() {
        Some(&(heap, _)) => other
            .heaps
            .iter()
            .any(|linked| linked.heap.breakdown == run.heaps[heap].heap.breakdown),
        None => other.lead().is_some() && !other.program.modules.is_empty(),
    };
    run.findings()
        .iter()
        .filter(could_show)
        .filter(|finding| !other.findings().iter().any(|known| is_same(finding, known)))
        .collect()
}
