//! The table of cost centres, and what lies around one.

use std::cmp::{Ordering, Reverse};

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thunkscope_formats::{Cost, StackId};
use thunkscope_ghc_core::explain;

use super::{Page, Pattern};
use crate::format::{bytes, listing, plural};
use crate::links::Charges;
use crate::run::{CentreId, LinkedProfile, Run, SiteId};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CentreSort {
    #[default]
    Alloc,
    Inherited,
    Time,
    Entries,
    PerEntry,
    Live,
    Name,
    Module,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct CentreQuery {
    pub filter: String,
    pub module: Option<String>,
    pub sort: CentreSort,
    /// Figures normally come largest first, and names from A to Z.
    pub reverse: bool,
    pub page: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct CentreRow {
    pub centre: CentreId,
    pub own: Cost,
    /// With all that it calls, counting recursion once.
    pub inherited: Cost,
    pub live_peak: Option<u64>,
}

impl CentreRow {
    pub fn bytes_per_entry(&self) -> Option<u64> {
        (self.own.entries > 0).then(|| (self.own.alloc as f64 / self.own.entries as f64).round() as u64)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct ModuleRow<'a> {
    pub module: &'a str,
    pub own: Cost,
    pub centres: usize,
}

/// The centres directly above and below one, each with the cost that flows along that edge.
#[derive(Debug, Default)]
pub struct Neighbours {
    pub callers: Vec<(CentreId, Cost)>,
    pub callees: Vec<(CentreId, Cost)>,
}

impl LinkedProfile {
    /// Calls `visit` for each stack, with whether its centre also occurs further up.
    fn for_each_stack(&self, mut visit: impl FnMut(StackId, bool)) {
        let mut open: Vec<StackId> = Vec::new();
        let mut depths: IndexVec<CentreId, u32> = index_vec![0; self.costs.centres];
        for (id, stack) in self.profile.stacks.iter_enumerated() {
            while let Some(closed) = open.pop_if(|last| Some(*last) != stack.parent) {
                depths[self.centre_of(closed)] -= 1;
            }
            visit(id, depths[self.centre_of(id)] > 0);
            depths[self.centre_of(id)] += 1;
            open.push(id);
        }
    }

    fn inherited_by_centre(&self) -> &IndexVec<CentreId, Cost> {
        self.inherited_by_centre.get_or_init(|| {
            let mut costs = index_vec![Cost::default(); self.costs.centres];
            self.for_each_stack(|stack, is_recursive| {
                if !is_recursive {
                    costs[self.centre_of(stack)] += self.inherited()[stack];
                }
            });
            // Rounded percentages can sum to less than the flat table's figure.
            for &centre in &self.centres {
                costs[centre].alloc = costs[centre].alloc.max(self.costs[centre].alloc);
            }
            costs
        })
    }

    pub fn neighbours(&self, centre: CentreId) -> Neighbours {
        let (mut callers, mut callees) = (
            HashMap::<CentreId, Cost>::default(),
            HashMap::<CentreId, Cost>::default(),
        );
        self.for_each_stack(|id, is_recursive| {
            let (stack, own) = (&self.profile.stacks[id], self.centre_of(id));
            let Some(caller) = stack
                .parent
                .map(|parent| self.centre_of(parent))
                .filter(|&caller| caller != own)
            else {
                return;
            };
            // The cost below a recursive entry is already in that of the outer one.
            let flow = Cost {
                entries: stack.own.entries,
                ..if is_recursive {
                    Cost::default()
                } else {
                    self.inherited()[id]
                }
            };
            if own == centre {
                *callers.entry(caller).or_default() += flow;
            } else if caller == centre {
                *callees.entry(own).or_default() += flow;
            }
        });
        let ranked = |edges: HashMap<CentreId, Cost>| {
            edges
                .into_iter()
                .sorted_by_key(|&(id, cost)| (Reverse((cost.alloc, cost.entries)), id))
                .collect()
        };
        Neighbours {
            callers: ranked(callers),
            callees: ranked(callees),
        }
    }
}

impl Run {
    pub fn centre_row(&self, profile: &LinkedProfile, centre: CentreId) -> CentreRow {
        CentreRow {
            centre,
            own: profile.costs[centre],
            inherited: profile.inherited_by_centre()[centre],
            live_peak: self.live_peak(centre),
        }
    }

    pub fn module_table(&self, profile: &LinkedProfile, query: &CentreQuery) -> Page<ModuleRow<'_>> {
        let (pattern, mut rows) = (Pattern::new(&query.filter), HashMap::<&str, ModuleRow>::default());
        for &id in &profile.centres {
            let row = rows
                .entry(&self.centres[id].module)
                .or_insert_with_key(|&module| ModuleRow {
                    module,
                    own: Cost::default(),
                    centres: 0,
                });
            row.own += profile.costs[id];
            row.centres += 1;
        }
        Page::sorted(
            rows.into_values().filter(|row| pattern.matches(row.module)).collect(),
            query.page,
            |a, b| {
                let order = match query.sort {
                    CentreSort::Name | CentreSort::Module => a.module.cmp(b.module),
                    CentreSort::Time => b.own.ticks.cmp(&a.own.ticks),
                    CentreSort::Entries => b.own.entries.cmp(&a.own.entries),
                    _ => b.own.alloc.cmp(&a.own.alloc),
                };
                if query.reverse { order.reverse() } else { order }.then(a.module.cmp(b.module))
            },
        )
    }

    pub fn centre_table(&self, profile: &LinkedProfile, query: &CentreQuery) -> Page<CentreRow> {
        Page::sorted(
            self.matching_centres(profile, query),
            query.page,
            self.centre_order(query),
        )
    }

    /// The whole table, for export.
    pub fn all_centres(&self, profile: &LinkedProfile, query: &CentreQuery) -> impl Iterator<Item = CentreRow> {
        self.matching_centres(profile, query)
            .into_iter()
            .sorted_by(self.centre_order(query))
    }

    fn matching_centres(&self, profile: &LinkedProfile, query: &CentreQuery) -> Vec<CentreRow> {
        let pattern = Pattern::new(&query.filter);
        let matching = profile
            .centres
            .iter()
            .filter(|&&id| pattern.matches_in(&self.centres[id].module, &self.centres[id].name));
        let in_module = matching.filter(|&&id| {
            query
                .module
                .as_ref()
                .is_none_or(|module| self.centres[id].module == *module)
        });
        in_module.map(|&id| self.centre_row(profile, id)).collect()
    }

    fn centre_order(&self, query: &CentreQuery) -> impl Fn(&CentreRow, &CentreRow) -> Ordering {
        |a, b| {
            let (first, second) = (&self.centres[a.centre], &self.centres[b.centre]);
            let order = match query.sort {
                CentreSort::Alloc => b.own.alloc.cmp(&a.own.alloc),
                CentreSort::Inherited => b.inherited.alloc.cmp(&a.inherited.alloc),
                CentreSort::Time => b.own.ticks.cmp(&a.own.ticks),
                CentreSort::Entries => b.own.entries.cmp(&a.own.entries),
                CentreSort::PerEntry => b.bytes_per_entry().cmp(&a.bytes_per_entry()),
                CentreSort::Live => b.live_peak.cmp(&a.live_peak),
                CentreSort::Name => first.name.cmp(&second.name),
                CentreSort::Module => first.module.cmp(&second.module),
            };
            if query.reverse { order.reverse() } else { order }
                .then(b.own.alloc.cmp(&a.own.alloc))
                .then(a.centre.cmp(&b.centre))
        }
    }

    /// `source` tells apart centres of one name; without it the dearest is meant.
    pub fn find_centre(&self, module: &str, name: &str, source: Option<&str>) -> Option<CentreId> {
        let named = self
            .centres
            .iter_enumerated()
            .filter(|(_, centre)| centre.name == name && centre.module == module);
        named
            .min_by_key(|&(id, centre)| (Some(&*centre.source) != source, Reverse(self.alloc(id))))
            .map(|(id, _)| id)
    }

    /// `THUNK_0_2`, or the constructor's name.
    pub fn site_label(&self, id: SiteId) -> String {
        let (module, site) = self.site(id);
        module
            .constructor_name(site)
            .map_or_else(|| site.shape.closure_type.to_owned(), Into::into)
    }

    /// "a thunk for `x`: `THUNK_1_0`, 24 B, capturing `y`".
    pub fn describe_site(&self, id: SiteId) -> String {
        let (module, site) = self.site(id);
        let details = [
            Some(format!("`{}`", self.site_label(id))),
            site.shape.bytes.map(|size| bytes(size.into())),
            explain::site_holds(module, site),
        ];
        format!(
            "{}: {}",
            explain::site_builds(module, site),
            details.into_iter().flatten().join(", ")
        )
    }

    /// A sentence or two on what a centre's sites build.
    pub fn describe_charges(&self, charges: &Charges) -> Option<String> {
        let sites: Vec<SiteId> = charges.sites.iter().map(|&(site, _)| site).collect();
        let built = match sites[..] {
            [] if charges.bindings.is_empty() => return None,
            [] => "Its own code allocates nothing.".to_owned(),
            [only] => format!("Builds {}.", self.describe_site(only)),
            [first, second] => format!(
                "Builds {}. Also {}.",
                self.describe_site(first),
                self.describe_site(second)
            ),
            _ => {
                let counts = sites.iter().map(|&site| self.site_label(site)).counts();
                let ranked = counts.iter().sorted_by_key(|&(label, &count)| (Reverse(count), label));
                let listed = ranked.map(|(label, &count)| {
                    if count > 1 {
                        format!("`{label}` ×{count}")
                    } else {
                        format!("`{label}`")
                    }
                });
                format!(
                    "Has {}, which build {}.",
                    plural(sites.len(), "site"),
                    listing(listed, 5)
                )
            }
        };
        let calls = charges
            .calls
            .iter()
            .map(|call| format!("`{}`", thunkscope_ghc_core::names::unqualified(call)));
        Some(if charges.calls.is_empty() {
            built
        } else {
            format!("{built} It also pays for calls of {}.", listing(calls, 3))
        })
    }
}
