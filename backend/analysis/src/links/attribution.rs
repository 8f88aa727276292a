//! Which cost centres pay for which sites.
//!
//! Core is divided into regions, each under one `scc<>` or under none. A region without a centre is
//! paid for by whoever calls it, so regions form a graph, and a centre is charged with all that it
//! reaches without passing another centre. That is searched for each question, as the answers for
//! all centres together can be quadratic in size.

use std::cmp::Reverse;

use foldhash::HashSet;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use serde::Serialize;
use thunkscope_ghc_core::facts::Role;
use thunkscope_ghc_core::sites::Reference;
use thunkscope_ghc_core::{Definition, Module, names};

use super::CentreRef;
use super::lists::Lists;
use super::owners::label;
use super::regions::{Node, RegionId, Regions};
use crate::run::{CentreId, Run, SiteId};

/// What ties a site to a cost centre, strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// It stands under the centre's tick.
    Tick,
    /// Its binding or its tick has the centre's name.
    Name,
    /// Its binding has no centre, and is called from this one.
    Call,
    /// It is in a lambda that is passed to this centre's code, and runs there.
    Passed,
}

/// All that one cost centre pays for.
#[derive(Debug, Default)]
pub struct Charges {
    pub sites: Vec<(SiteId, Evidence)>,
    pub bindings: Vec<(Definition, Evidence)>,
    /// Functions whose Core is not in the run.
    pub calls: Vec<String>,
    /// Whether it calls functions that it was given, which may allocate anything.
    pub calls_unknown: bool,
    /// The class methods among its calls, which are looked up in a dictionary each time.
    pub methods: Vec<String>,
}

#[derive(Debug)]
pub struct Attribution {
    regions: Regions,
    sites: Lists<RegionId, SiteId>,
    callees: Lists<RegionId, RegionId>,
    callers: Lists<RegionId, RegionId>,
    owned: Lists<CentreId, (RegionId, Evidence)>,
    /// Of the centres that pay for a region, the one that allocates most.
    likeliest: IndexVec<RegionId, Option<CentreId>>,
}

impl Attribution {
    fn new(run: &Run) -> Self {
        let regions = Regions::new(run);
        let (count, calls) = (regions.nodes.len(), regions.calls(run));
        let sites = run
            .site_ids()
            .map(|site| (regions.region_of(run, site), site))
            .collect_vec();
        let owned = regions.nodes.iter_enumerated().flat_map(|(region, node)| {
            node.owners
                .iter()
                .map(move |&(centre, evidence)| (centre, (region, evidence)))
        });
        let mut graph = Self {
            sites: Lists::new(count, sites.iter().copied()),
            callees: Lists::new(count, calls.iter().copied()),
            callers: Lists::new(count, calls.iter().map(|&(caller, callee)| (callee, caller))),
            owned: Lists::new(run.centres.len(), owned.collect_vec().into_iter()),
            likeliest: index_vec![None; count],
            regions,
        };
        graph.find_likeliest(run);
        graph
    }

    fn find_likeliest(&mut self, run: &Run) {
        for centre in run
            .centres
            .indices()
            .sorted_by_key(|&centre| Reverse(run.alloc(centre)))
        {
            let mut pending: Vec<RegionId> = self.owned[centre].iter().map(|&(region, _)| region).collect();
            while let Some(region) = pending.pop() {
                if self.likeliest[region].is_none() {
                    self.likeliest[region] = Some(centre);
                    pending.extend(&self.callees[region]);
                }
            }
        }
    }

    /// Breadth first, so that what is nearest comes first.
    fn reach(
        &self,
        mut found: Vec<(RegionId, Evidence)>,
        next: &Lists<RegionId, RegionId>,
    ) -> Vec<(RegionId, Evidence)> {
        let mut seen: HashSet<RegionId> = HashSet::default();
        found.retain(|&(region, _)| seen.insert(region));
        let mut index = 0;
        while let Some(&(region, _)) = found.get(index) {
            found.extend(
                next[region]
                    .iter()
                    .filter(|&&other| seen.insert(other))
                    .map(|&other| (other, Evidence::Call)),
            );
            index += 1;
        }
        found
    }

    fn charges(&self, run: &Run, owned: Vec<(RegionId, Evidence)>) -> Charges {
        let mut charges = Charges::default();
        for (region, evidence) in self.reach(owned, &self.callees) {
            let (&Node { module: id, local, .. }, sites) = (&self.regions.nodes[region], &self.sites[region]);
            let (module, region) = (&run.program[id], &run.program[id].regions[local]);
            charges.sites.extend(sites.iter().map(|&site| (site, evidence)));
            if evidence != Evidence::Call || !sites.is_empty() {
                charges.bindings.push((
                    Definition {
                        module: id,
                        binding: region.binding,
                    },
                    evidence,
                ));
            }
            charges.calls.extend(
                region
                    .references
                    .iter()
                    .filter_map(|&reference| library_call(module, reference)),
            );
            charges.methods.extend(
                region
                    .references
                    .iter()
                    .filter_map(|&reference| method(module, reference)),
            );
            charges.calls_unknown |= region.calls_unknown;
        }
        charges.bindings = charges
            .bindings
            .into_iter()
            .unique_by(|&(definition, _)| definition)
            .collect();
        charges.methods = charges.methods.into_iter().unique().collect();
        charges.calls = charges.calls.into_iter().unique().collect();
        charges
    }

    fn payers(&self, regions: impl Iterator<Item = RegionId>) -> Vec<(CentreId, Evidence)> {
        let reached = self.reach(regions.map(|region| (region, Evidence::Tick)).collect(), &self.callers);
        let owners = reached.into_iter().flat_map(|(region, path)| {
            self.regions.nodes[region]
                .owners
                .iter()
                .map(move |&(centre, evidence)| (centre, evidence.max(path)))
        });
        owners.unique_by(|&(centre, _)| centre).collect()
    }
}

fn library_call(module: &Module, reference: Reference) -> Option<String> {
    let Reference::Import(name) = reference else {
        return None;
    };
    let printed = &module.dump.tree[name];
    match module.import(name) {
        Some(import) if import.definition.is_some() => None,
        Some(import) if !import.guessed => Some(format!("{}.{}", import.module, names::unqualified(printed))),
        _ => Some(printed.to_owned()),
    }
}

fn method(module: &Module, reference: Reference) -> Option<String> {
    let dump = &module.dump;
    match reference {
        Reference::Import(name) => {
            (module.import(name)?.facts.role == Role::Method).then(|| dump.tree.unqualified(name))
        }
        Reference::Own(binding) => {
            let info = dump.slice(dump.tree.binders[dump.tree.bindings[binding].binder].info);
            info.starts_with("[GblId[ClassOp]")
                .then(|| dump.bare_binding_name(binding))
        }
    }
    .map(str::to_owned)
}

impl Run {
    fn attribution(&self) -> &Attribution {
        self.attribution.get_or_init(|| Attribution::new(self))
    }

    pub fn charges(&self, centre: CentreId) -> Charges {
        self.attribution()
            .charges(self, self.attribution().owned[centre].to_vec())
    }

    /// A centre that no profile lists is found by the label of its ticks.
    pub fn charges_of(&self, centre: &CentreRef) -> Charges {
        let label = match centre {
            CentreRef::Known(id) => return self.charges(*id),
            CentreRef::Named(label) => label,
        };
        let regions = self.attribution().regions.by_label.get(label).into_iter().flatten();
        self.attribution()
            .charges(self, regions.map(|&region| (region, Evidence::Name)).collect())
    }

    /// Whether the start of a binding has no centre of its own.
    pub(crate) fn is_charged_to_callers(&self, definition: Definition) -> bool {
        let regions = &self.attribution().regions;
        regions.nodes[regions.entry(self, definition)].owners.is_empty()
    }

    /// Whether any Core stands under the centre.
    pub fn has_core(&self, centre: CentreId) -> bool {
        !self.attribution().owned[centre].is_empty()
    }

    /// The centres that pay for any of these sites, nearest first.
    pub fn payers(&self, sites: impl IntoIterator<Item = SiteId>) -> Vec<(CentreId, Evidence)> {
        self.attribution().payers(
            sites
                .into_iter()
                .map(|site| self.attribution().regions.region_of(self, site)),
        )
    }

    /// The centres that pay for any part of a binding.
    pub fn payers_of_binding(&self, definition: Definition) -> Vec<(CentreId, Evidence)> {
        let graph = self.attribution();
        let does_something = |&region: &RegionId| {
            let node = &graph.regions.nodes[region];
            !node.owners.is_empty() || !graph.sites[region].is_empty() || !node.region(self).references.is_empty()
        };
        graph.payers(graph.regions.regions_of(self, definition).filter(does_something))
    }

    /// The centres whose ticks or name a binding has, with no search.
    pub fn own_centres(&self, definition: Definition) -> impl Iterator<Item = CentreId> {
        let regions = &self.attribution().regions;
        regions
            .regions_of(self, definition)
            .flat_map(|region| &regions.nodes[region].owners)
            .map(|&(centre, _)| centre)
            .unique()
    }

    /// Of the centres that pay for a site, the one that allocates most. `None` if it never ran.
    pub fn likeliest_payer(&self, site: SiteId) -> Option<CentreId> {
        self.attribution().likeliest[self.attribution().regions.region_of(self, site)]
    }

    /// The label of the tick that a site stands under, whether or not a profile lists it.
    pub fn tick_over(&self, site: SiteId) -> Option<&str> {
        let (module, site) = self.site(site);
        label(module, &module.regions[site.region])
    }
}
