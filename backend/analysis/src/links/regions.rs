//! The regions of a build's Core, each with the centres that own it and the regions that it leads into.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_ghc_core::sites::{LocalRegionId, Region, Scope};
use thunkscope_ghc_core::{Definition, ModuleId};

use super::owners::{Evidence, OwnerFinder, Owners};
use crate::model::{Build, CentreId, SiteId};

index_vec::define_index_type! { pub struct RegionId = u32; }

#[derive(Debug)]
pub struct Node {
    pub module: ModuleId,
    pub local: LocalRegionId,
    pub owners: Owners,
}

impl Node {
    pub fn region<'a>(&self, build: &'a Build) -> &'a Region {
        &build.program[self.module].regions[self.local]
    }

    pub fn definition(&self, build: &Build) -> Definition {
        Definition {
            module: self.module,
            binding: self.region(build).binding,
        }
    }

    pub fn centres(&self) -> impl Iterator<Item = CentreId> {
        self.owners.iter().map(|&(centre, _)| centre)
    }

    /// The bindings of the build that it calls or passes on.
    fn referenced<'a>(&self, build: &'a Build) -> impl Iterator<Item = Definition> + use<'a> {
        let module = self.module;
        let references = self.region(build).references.iter();
        references.filter_map(move |&reference| build.program.definition(module, reference))
    }
}

#[derive(Debug, Default)]
pub struct Regions {
    pub nodes: IndexVec<RegionId, Node>,
    first_regions: IndexVec<ModuleId, RegionId>,
    by_label: HashMap<String, Vec<RegionId>>,
}

impl Regions {
    pub fn new(build: &Build, finder: &OwnerFinder) -> Self {
        let mut regions = Self::default();
        regions
            .nodes
            .reserve(build.program.modules.iter().map(|module| module.regions.len()).sum());
        for (module, analysed) in build.program.modules.iter_enumerated() {
            regions.first_regions.push(regions.nodes.next_idx());
            for (local, owners) in finder.owners(analysed).into_iter_enumerated() {
                let region = regions.nodes.push(Node { module, local, owners });
                if let Some(label) = analysed.tick_over(local) {
                    regions.by_label.entry(label.to_owned()).or_default().push(region);
                }
            }
        }
        regions.disown_dead_copies(build, finder);
        regions.add_program_start(build, finder);
        regions.hand_over_lambdas(build);
        regions
    }

    /// Specialising and inlining leave the original behind, ticks and all. Where `main` reaches
    /// some of a centre's code and all its callers are in view, the rest cannot have run.
    fn disown_dead_copies(&mut self, build: &Build, finder: &OwnerFinder) {
        let reached = self.reached_from_main(build);
        let is_reached = |node: &Node| reached.contains(&node.definition(build));
        let reached_nodes = self.nodes.iter().filter(|node| is_reached(node));
        let mut settled: HashSet<CentreId> = reached_nodes.flat_map(Node::centres).collect();
        if settled.is_empty() {
            return;
        }
        for (caller, callee) in finder.edges() {
            let caller = &finder.centres[*caller];
            if caller.name != "MAIN" && !build.has_module(&caller.module) {
                settled.remove(callee);
            }
        }
        for node in self.nodes.iter_mut().filter(|node| !is_reached(node)) {
            let unsettled = node
                .owners
                .iter()
                .copied()
                .filter(|(centre, _)| !settled.contains(centre));
            node.owners = unsettled.collect();
        }
    }

    fn reached_from_main(&self, build: &Build) -> HashSet<Definition> {
        let mut pending: Vec<Definition> = program_starts(build).collect();
        let mut reached: HashSet<Definition> = pending.iter().copied().collect();
        while let Some(definition) = pending.pop() {
            for region in self.regions_of(build, definition) {
                pending.extend(
                    self.nodes[region]
                        .referenced(build)
                        .filter(|&next| reached.insert(next)),
                );
            }
        }
        reached
    }

    /// The runtime calls `main` under the centre `MAIN`.
    fn add_program_start(&mut self, build: &Build, finder: &OwnerFinder) {
        let Some(root) = finder.root() else { return };
        for start in program_starts(build) {
            let entry = self.entry(build, start);
            if self.nodes[entry].owners.is_empty() {
                self.nodes[entry].owners = [(root, Evidence::Call)].into();
            }
        }
    }

    /// A lambda belongs to the centre that calls it, if the function it is passed to has one.
    fn hand_over_lambdas(&mut self, build: &Build) {
        for lambda in self.nodes.indices() {
            let node = &self.nodes[lambda];
            let Scope::Passed { callee, .. } = node.region(build).scope else {
                continue;
            };
            let Some(callee) = build.program.definition(node.module, callee) else {
                continue;
            };
            let nodes = self.regions_of(build, callee).map(|region| &self.nodes[region]);
            let calling = nodes.filter(|node| node.region(build).calls_unknown);
            let owners: Owners = calling
                .flat_map(Node::centres)
                .unique()
                .map(|centre| (centre, Evidence::Passed))
                .collect();
            if !owners.is_empty() {
                self.nodes[lambda].owners = owners;
            }
        }
    }

    /// Each region with each that it leads into, unless that has an owner of its own.
    pub fn calls(&self, build: &Build) -> Vec<(RegionId, RegionId)> {
        let mut is_plain_data: IndexVec<RegionId, Option<bool>> = index_vec::index_vec![None; self.nodes.len()];
        let mut into_lambdas = Vec::new();
        let mut into_bindings = Vec::new();
        for (id, node) in self.nodes.iter_enumerated() {
            for callee in node.referenced(build) {
                let entry = self.entry(build, callee);
                let look_up = || build.module_of(callee).is_plain_data(callee.binding);
                if !*is_plain_data[entry].get_or_insert_with(look_up) {
                    into_bindings.push((id, entry));
                }
            }
            match node.region(build).scope {
                Scope::Passed { outer, .. } => into_lambdas.push((self.first_regions[node.module] + outer.index(), id)),
                // A top-level value pays for the functions inside it while it is being evaluated.
                Scope::Caf => into_bindings.push((id, self.entry(build, node.definition(build)))),
                Scope::Caller | Scope::Centre { .. } => {}
            }
        }
        let mut calls = into_lambdas;
        calls.append(&mut into_bindings);
        calls.retain(|&(caller, callee)| caller != callee && self.nodes[callee].owners.is_empty());
        calls
    }

    pub fn labelled(&self, label: &str) -> &[RegionId] {
        self.by_label.get(label).map_or(&[], Vec::as_slice)
    }

    pub fn entry(&self, build: &Build, definition: Definition) -> RegionId {
        let first = self.regions_of(build, definition).next();
        first.unwrap_or(self.first_regions[definition.module])
    }

    pub fn regions_of(&self, build: &Build, definition: Definition) -> impl Iterator<Item = RegionId> + use<> {
        let first = self.first_regions[definition.module];
        let own = build.module_of(definition).regions_of(definition.binding);
        own.map(move |local| first + local.index())
    }

    pub fn region_of(&self, build: &Build, site: SiteId) -> RegionId {
        let (module, local) = build.locate(site);
        self.first_regions[module] + build.program[module].sites[local].region.index()
    }
}

fn program_starts(build: &Build) -> impl Iterator<Item = Definition> {
    build.modules_named("Main").filter_map(|module| {
        let binding = build.program[module].program_start()?;
        Some(Definition { module, binding })
    })
}
