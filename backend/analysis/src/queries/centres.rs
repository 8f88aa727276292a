//! The tables of cost centres and of their modules, and what lies around one centre.

use std::cmp::{Ordering, Reverse};

use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;
use thunkscope_formats::Cost;
use thunkscope_text::format::share;

use super::rows::{Page, RowQuery, Sort};
use crate::links::Links;
use crate::model::{CentreId, CostProfile};

#[derive(Debug, Clone, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct CentreQuery {
    /// Keep only the cost centres of this module
    #[arg(long, value_name = "NAME")]
    pub module: Option<String>,
    /// What each row of the table of cost centres stands for
    #[arg(long, value_enum, default_value_t)]
    pub by: Grouping,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    #[default]
    Centre,
    Module,
}

#[derive(Debug, Clone, Copy)]
pub struct CentreRow {
    pub centre: CentreId,
    pub own: Cost,
    /// With all that it calls, counting recursion once.
    pub inherited: Cost,
    pub live_peak: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub struct ModuleRow<'a> {
    pub module: &'a str,
    pub own: Cost,
    pub centres: usize,
}

impl CentreRow {
    pub fn new(links: &Links, profile: &CostProfile, centre: CentreId) -> Self {
        Self {
            centre,
            own: profile.cost(centre),
            inherited: profile.inherited_cost(centre),
            live_peak: links.live_peak(centre),
        }
    }

    pub fn bytes_per_entry(&self) -> Option<u64> {
        (self.own.entries > 0).then(|| (self.own.alloc as f64 / self.own.entries as f64).round() as u64)
    }
}

/// A view of one profile's table. Its page and its export both come from this.
pub struct CentreTable<'a> {
    pub links: &'a Links,
    pub profile: &'a CostProfile,
    pub query: CentreQuery,
    pub rows: RowQuery,
}

impl<'a> CentreTable<'a> {
    pub fn centre_page(&self) -> Page<CentreRow> {
        Page::sorted(self.centres(), self.rows.page, |one, other| {
            self.centre_order(one, other)
        })
    }

    pub fn all_centres(&self) -> impl Iterator<Item = CentreRow> {
        self.centres()
            .into_iter()
            .sorted_by(|one, other| self.centre_order(one, other))
    }

    pub fn module_page(&self) -> Page<ModuleRow<'a>> {
        Page::of(self.all_modules(), self.rows.page)
    }

    pub fn all_modules(&self) -> Vec<ModuleRow<'a>> {
        let mut by_module: HashMap<&str, ModuleRow> = HashMap::default();
        for (centre, cost) in self.profile.profile.centres.iter().zip(&self.profile.profile.costs) {
            let row = by_module.entry(&centre.module).or_insert(ModuleRow {
                module: &centre.module,
                own: Cost::default(),
                centres: 0,
            });
            row.own += *cost;
            row.centres += 1;
        }
        let pattern = self.rows.pattern();
        let matching = by_module.into_values().filter(|row| pattern.matches(row.module));
        matching.sorted_by(|one, other| self.module_order(one, other)).collect()
    }

    /// Without bytes, time is what there is.
    pub fn sort(&self) -> Sort {
        match self.rows.sort {
            None | Some(Sort::Alloc) if !self.profile.has_alloc() => Sort::Time,
            chosen => chosen.unwrap_or(Sort::Alloc),
        }
    }

    fn centres(&self) -> Vec<CentreRow> {
        let centres = self.links.centres();
        let pattern = self.rows.pattern();
        let is_wanted = |&id: &CentreId| {
            let module = &centres[id].module;
            let is_in_module = self.query.module.as_ref().is_none_or(|wanted| wanted == module);
            is_in_module && pattern.matches_in(module, &centres[id].name)
        };
        let wanted = self.profile.centres.iter().copied().filter(is_wanted);
        wanted.map(|id| CentreRow::new(self.links, self.profile, id)).collect()
    }

    fn centre_order(&self, one: &CentreRow, other: &CentreRow) -> Ordering {
        let centres = self.links.centres();
        let by_alloc = other.own.alloc.cmp(&one.own.alloc);
        let order = match self.sort() {
            Sort::Inherited => other.inherited.alloc.cmp(&one.inherited.alloc),
            Sort::Time => other.own.ticks.cmp(&one.own.ticks),
            Sort::Entries => other.own.entries.cmp(&one.own.entries),
            Sort::PerEntry => other.bytes_per_entry().cmp(&one.bytes_per_entry()),
            Sort::Live => other.live_peak.cmp(&one.live_peak),
            Sort::Name => centres[one.centre].name.cmp(&centres[other.centre].name),
            Sort::Module => centres[one.centre].module.cmp(&centres[other.centre].module),
            _ => by_alloc,
        };
        self.rows
            .direct(order)
            .then(by_alloc)
            .then(one.centre.cmp(&other.centre))
    }

    fn module_order(&self, one: &ModuleRow, other: &ModuleRow) -> Ordering {
        let by_name = one.module.cmp(other.module);
        let order = match self.sort() {
            Sort::Name | Sort::Module => by_name,
            Sort::Time => other.own.ticks.cmp(&one.own.ticks),
            Sort::Entries => other.own.entries.cmp(&one.own.entries),
            _ => other.own.alloc.cmp(&one.own.alloc),
        };
        self.rows.direct(order).then(by_name)
    }
}

/// At most `count` of the program's centres that each have a thousandth of its bytes, the costliest first.
pub fn top_allocators(profile: &CostProfile, count: usize) -> Vec<(CentreId, Cost)> {
    top(profile, count, |cost| cost.alloc, profile.program_alloc())
}

/// The same for time.
pub fn top_by_time(profile: &CostProfile, count: usize) -> Vec<(CentreId, Cost)> {
    top(profile, count, |cost| cost.ticks, profile.profile.total_ticks)
}

fn top(profile: &CostProfile, count: usize, figure: fn(&Cost) -> u64, total: u64) -> Vec<(CentreId, Cost)> {
    let costs = profile.program_costs().filter(|(_, cost)| figure(cost) > 0);
    let mut top = costs
        .k_smallest_by_key(count, |&(id, cost)| (Reverse(figure(&cost)), id))
        .collect_vec();
    let notable = top
        .iter()
        .take_while(|(_, cost)| share(figure(cost), total) >= 0.001)
        .count();
    top.truncate(notable.max(1));
    top
}

/// The centres directly above and below one, each with the cost that flows along that edge.
#[derive(Debug, Default)]
pub struct Neighbours {
    pub callers: Vec<(CentreId, Cost)>,
    pub callees: Vec<(CentreId, Cost)>,
}

impl Neighbours {
    pub fn of(profile: &CostProfile, centre: CentreId) -> Self {
        let mut callers: HashMap<CentreId, Cost> = HashMap::default();
        let mut callees: HashMap<CentreId, Cost> = HashMap::default();
        profile.for_each_stack(|id, is_recursive| {
            let stack = &profile.profile.stacks[id];
            let Some(parent) = stack.parent else { return };
            let caller = profile.centre_of(parent);
            let callee = profile.centre_of(id);
            // The cost below a recursive entry is already in that of the outer one.
            let mut flow = if is_recursive {
                Cost::default()
            } else {
                profile.inherited()[id]
            };
            flow.entries = stack.own.entries;
            if callee == centre && caller != centre {
                *callers.entry(caller).or_default() += flow;
            } else if caller == centre && callee != centre {
                *callees.entry(callee).or_default() += flow;
            }
        });
        Self {
            callers: ranked(callers),
            callees: ranked(callees),
        }
    }
}

fn ranked(edges: HashMap<CentreId, Cost>) -> Vec<(CentreId, Cost)> {
    edges
        .into_iter()
        .sorted_by_key(|&(id, cost)| (Reverse((cost.alloc, cost.entries)), id))
        .collect()
}
