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
use thunkscope_ghc_core::sites::LocalRegionId;
use thunkscope_ghc_core::{Definition, ModuleId};

use super::lists::Lists;
use super::owners::{Evidence, OwnerFinder};
use super::regions::{RegionId, Regions};
use crate::model::{Build, CentreId, CentreRef, Centres, CostProfile, SiteId};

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
    /// Whether some of this code may be another centre's instead.
    pub is_shared: bool,
}

impl Charges {
    pub fn site_ids(&self) -> impl Iterator<Item = SiteId> + Clone {
        self.sites.iter().map(|&(site, _)| site)
    }

    pub fn definitions(&self) -> impl Iterator<Item = Definition> + Clone {
        self.bindings.iter().map(|&(definition, _)| definition)
    }
}

#[derive(Debug)]
pub(super) struct RegionGraph {
    regions: Regions,
    sites: Lists<RegionId, SiteId>,
    callees: Lists<RegionId, RegionId>,
    callers: Lists<RegionId, RegionId>,
    owned: Lists<CentreId, (RegionId, Evidence)>,
    /// Of the centres that pay for a region, the one that allocates most.
    likeliest: IndexVec<RegionId, Option<CentreId>>,
    /// Centres that stand around one call, and left no tick.
    call_centres: HashSet<CentreId>,
}

impl RegionGraph {
    /// `profiles` are those of the build, and `selected` ranks their centres.
    pub fn new(build: &Build, centres: &Centres, profiles: Vec<&CostProfile>, selected: Option<&CostProfile>) -> Self {
        let finder = OwnerFinder::new(centres, profiles, selected);
        let regions = Regions::new(build, &finder);
        let count = regions.nodes.len();
        let calls = regions.calls(build);
        let reversed_calls = calls.iter().map(|&(caller, callee)| (callee, caller)).collect_vec();
        let sites = build
            .site_ids()
            .map(|site| (regions.region_of(build, site), site))
            .collect_vec();
        let mut owned = Vec::new();
        for (region, node) in regions.nodes.iter_enumerated() {
            owned.extend(
                node.owners
                    .iter()
                    .map(|&(centre, evidence)| (centre, (region, evidence))),
            );
        }
        let mut graph = Self {
            sites: Lists::new(count, &sites),
            callees: Lists::new(count, &calls),
            callers: Lists::new(count, &reversed_calls),
            owned: Lists::new(centres.len(), &owned),
            likeliest: index_vec![None; count],
            call_centres: finder.into_call_centres(),
            regions,
        };
        let alloc = |centre| selected.map_or(0, |profile| profile.cost(centre).alloc);
        for centre in centres.ids().sorted_by_cached_key(|&centre| Reverse(alloc(centre))) {
            graph.claim_unclaimed_regions(centre);
        }
        graph
    }

    fn claim_unclaimed_regions(&mut self, centre: CentreId) {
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
fn reach(mut found: Vec<(RegionId, Evidence)>, next: &Lists<RegionId, RegionId>) -> Vec<(RegionId, Evidence)> {
    let mut seen: HashSet<RegionId> = HashSet::default();
    found.retain(|&(region, _)| seen.insert(region));
    let mut index = 0;
    while let Some(&(region, _)) = found.get(index) {
        for &other in &next[region] {
            if seen.insert(other) {
                found.push((other, Evidence::Call));
            }
        }
        index += 1;
    }
    found
}

#[derive(Clone, Copy)]
pub struct Attribution<'a> {
    build: &'a Build,
    graph: &'a RegionGraph,
}

impl<'a> Attribution<'a> {
    pub(super) fn new(build: &'a Build, graph: &'a RegionGraph) -> Self {
        Self { build, graph }
    }

    pub fn charges(self, centre: CentreId) -> Charges {
        self.charges_from(self.graph.owned[centre].to_vec())
    }

    /// A centre that no profile lists is found by the label of its ticks.
    pub fn charges_of(self, centre: &CentreRef) -> Charges {
        match centre {
            CentreRef::Known(id) => self.charges(*id),
            CentreRef::Named(label) => {
                let regions = self.graph.regions.labelled(label).iter();
                self.charges_from(regions.map(|&region| (region, Evidence::Name)).collect())
            }
        }
    }

    /// What a binding does itself, without the bindings that it calls.
    pub fn charges_within(self, definitions: &[Definition]) -> Charges {
        let regions = definitions
            .iter()
            .flat_map(|&definition| self.graph.regions.regions_of(self.build, definition));
        self.charges_in(regions.map(|region| (region, Evidence::Name)).collect())
    }

    fn charges_from(self, owned: Vec<(RegionId, Evidence)>) -> Charges {
        self.charges_in(reach(owned, &self.graph.callees))
    }

    fn charges_in(self, regions: Vec<(RegionId, Evidence)>) -> Charges {
        let mut charges = Charges::default();
        for (id, evidence) in regions {
            let node = &self.graph.regions.nodes[id];
            let module = &self.build.program[node.module];
            let region = node.region(self.build);
            let sites = &self.graph.sites[id];
            charges.sites.extend(sites.iter().map(|&site| (site, evidence)));
            if evidence != Evidence::Call || !sites.is_empty() {
                charges.bindings.push((node.definition(self.build), evidence));
            }
            for &reference in &region.references {
                charges.calls.extend(module.library_function(reference));
                charges
                    .methods
                    .extend(module.class_method(reference).map(str::to_owned));
            }
            charges.calls_unknown |= region.calls_unknown;
            charges.is_shared |= evidence == Evidence::Name && node.owners.len() > 1;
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

    /// The regions under a centre's label that are some other centre's.
    pub fn namesakes(self, centre: CentreId, label: &str) -> Vec<(ModuleId, LocalRegionId)> {
        let nodes = self
            .graph
            .regions
            .labelled(label)
            .iter()
            .map(|&region| &self.graph.regions.nodes[region]);
        let foreign = nodes.filter(|node| !node.owners.is_empty() && node.centres().all(|owner| owner != centre));
        foreign.map(|node| (node.module, node.local)).collect()
    }

    /// Whether the start of a binding has no centre of its own.
    pub fn is_charged_to_callers(self, definition: Definition) -> bool {
        let regions = &self.graph.regions;
        regions.nodes[regions.entry(self.build, definition)].owners.is_empty()
    }

    /// Whether any Core stands under the centre.
    pub fn has_core(self, centre: CentreId) -> bool {
        !self.graph.owned[centre].is_empty()
    }

    /// Whether it is one of `-fprof-late-overloaded-calls`, which is named after the function that is called.
    pub fn is_call_centre(self, centre: CentreId) -> bool {
        self.graph.call_centres.contains(&centre)
    }

    /// The centres that pay for any of these sites, nearest first.
    pub fn payers(self, sites: impl IntoIterator<Item = SiteId>) -> Vec<(CentreId, Evidence)> {
        self.payers_of_regions(
            sites
                .into_iter()
                .map(|site| self.graph.regions.region_of(self.build, site)),
        )
    }

    /// The centres that pay for any part of a binding.
    pub fn payers_of_binding(self, definition: Definition) -> Vec<(CentreId, Evidence)> {
        let does_something = |&region: &RegionId| {
            let node = &self.graph.regions.nodes[region];
            let calls_something = !node.region(self.build).references.is_empty();
            calls_something || !node.owners.is_empty() || !self.graph.sites[region].is_empty()
        };
        self.payers_of_regions(
            self.graph
                .regions
                .regions_of(self.build, definition)
                .filter(does_something),
        )
    }

    fn payers_of_regions(self, regions: impl Iterator<Item = RegionId>) -> Vec<(CentreId, Evidence)> {
        let starts = regions.map(|region| (region, Evidence::Tick)).collect();
        let mut payers = Vec::new();
        for (region, of_path) in reach(starts, &self.graph.callers) {
            let owners = &self.graph.regions.nodes[region].owners;
            payers.extend(owners.iter().map(|&(centre, evidence)| (centre, evidence.max(of_path))));
        }
        payers.into_iter().unique_by(|&(centre, _)| centre).collect()
    }

    /// The centres whose ticks or name a binding has, with no search.
    pub fn own_centres(self, definition: Definition) -> impl Iterator<Item = CentreId> + use<'a> {
        let regions = &self.graph.regions;
        let own = regions.regions_of(self.build, definition);
        own.flat_map(|region| regions.nodes[region].centres()).unique()
    }

    /// Of the centres that pay for a site, the one that allocates most. `None` if it never ran.
    pub fn likeliest_payer(self, site: SiteId) -> Option<CentreId> {
        self.graph.likeliest[self.graph.regions.region_of(self.build, site)]
    }
}
