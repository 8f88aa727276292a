//! The regions of a run's Core, each with the centres that own it and the regions that it leads into.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_ghc_core::sites::{LocalRegionId, Region, Scope};
use thunkscope_ghc_core::{Definition, ModuleId, types};

use super::Evidence;
use super::owners::{OwnerFinder, Owners, label};
use crate::run::{CentreId, Run, SiteId};

index_vec::define_index_type! { pub struct RegionId = u32; }

#[derive(Debug)]
pub struct Node {
    pub module: ModuleId,
    pub local: LocalRegionId,
    pub owners: Owners,
}

impl Node {
    pub fn region<'a>(&self, run: &'a Run) -> &'a Region {
        &run.program[self.module].regions[self.local]
    }

    fn definition(&self, run: &Run) -> Definition {
        Definition {
            module: self.module,
            binding: self.region(run).binding,
        }
    }
}

#[derive(Debug, Default)]
pub struct Regions {
    pub nodes: IndexVec<RegionId, Node>,
    first_regions: IndexVec<ModuleId, RegionId>,
    pub by_label: HashMap<String, Vec<RegionId>>,
}

impl Regions {
    pub fn new(run: &Run) -> Self {
        let (mut regions, finder) = (Self::default(), OwnerFinder::new(run));
        regions
            .nodes
            .reserve(run.program.modules.iter().map(|module| module.regions.len()).sum());
        for (id, module) in run.program.modules.iter_enumerated() {
            regions.first_regions.push(regions.nodes.next_idx());
            for (local, owners) in finder.owners(module).into_iter_enumerated() {
                let region = regions.nodes.push(Node {
                    module: id,
                    local,
                    owners,
                });
                if let Some(label) = label(module, &module.regions[local]) {
                    regions.by_label.entry(label.to_owned()).or_default().push(region);
                }
            }
        }
        regions.disown_dead_copies(run, &finder);
        regions.add_program_start(run);
        regions.hand_over_lambdas(run);
        regions
    }

    /// A lambda belongs to the centre that calls it, if the function it is passed to has one.
    fn hand_over_lambdas(&mut self, run: &Run) {
        for lambda in self.nodes.indices() {
            let Node { module, local, .. } = self.nodes[lambda];
            let Scope::Passed { callee, .. } = run.program[module].regions[local].scope else {
                continue;
            };
            let regions = run
                .program
                .definition(module, callee)
                .into_iter()
                .flat_map(|callee| self.regions_of(run, callee));
            let calling = regions
                .map(|region| &self.nodes[region])
                .filter(|node| node.region(run).calls_unknown);
            let owners: Owners = calling
                .flat_map(|node| &node.owners)
                .map(|&(centre, _)| (centre, Evidence::Passed))
                .unique()
                .collect();
            if !owners.is_empty() {
                self.nodes[lambda].owners = owners;
            }
        }
    }

    /// Each region with each that it leads into, unless that has an owner of its own.
    pub fn calls(&self, run: &Run) -> Vec<(RegionId, RegionId)> {
        let is_plain = |node: &Node| is_plain_data(run, node.definition(run));
        let mut plain: IndexVec<RegionId, Option<bool>> = index_vec::index_vec![None; self.nodes.len()];
        let (mut passed, mut calls) = (Vec::new(), Vec::new());
        for (id, &Node { module, local, .. }) in self.nodes.iter_enumerated() {
            let region = &run.program[module].regions[local];
            let referenced = region
                .references
                .iter()
                .filter_map(|&reference| run.program.definition(module, reference));
            let entries = referenced.map(|definition| self.entry(run, definition));
            let code = entries.filter(|&entry| !*plain[entry].get_or_insert_with(|| is_plain(&self.nodes[entry])));
            calls.extend(code.map(|entry| (id, entry)));
            match region.scope {
                Scope::Passed { outer, .. } => passed.push((self.first_regions[module] + outer.index(), id)),
                // A top-level value pays for the functions inside it while it is being evaluated.
                Scope::Caf => calls.push((
                    id,
                    self.entry(
                        run,
                        Definition {
                            module,
                            binding: region.binding,
                        },
                    ),
                )),
                Scope::Caller | Scope::Centre { .. } => {}
            }
        }
        passed.append(&mut calls);
        passed.retain(|&(caller, callee)| caller != callee && self.nodes[callee].owners.is_empty());
        passed
    }

    /// Specialising and inlining leave the original behind, ticks and all. Where `main` reaches
    /// some of a centre's code and all its callers are in view, the rest cannot have run.
    fn disown_dead_copies(&mut self, run: &Run, finder: &OwnerFinder) {
        let mut pending: Vec<Definition> = mains(run).collect();
        let mut reached: HashSet<Definition> = pending.iter().copied().collect();
        while let Some(Definition { module, binding }) = pending.pop() {
            let references = run.program[module]
                .regions_of(binding)
                .flat_map(|region| &run.program[module].regions[region].references);
            pending.extend(
                references
                    .filter_map(|&reference| run.program.definition(module, reference))
                    .filter(|&next| reached.insert(next)),
            );
        }
        let is_reached = |node: &Node| reached.contains(&node.definition(run));
        let mut settled: HashSet<CentreId> = self
            .nodes
            .iter()
            .filter(|node| is_reached(node))
            .flat_map(|node| &node.owners)
            .map(|&(centre, _)| centre)
            .collect();
        let is_in_view = |centre: CentreId| {
            run.centres[centre].name == "MAIN" || run.modules_named(&run.centres[centre].module).next().is_some()
        };
        if !settled.is_empty() {
            finder
                .edges()
                .iter()
                .filter(|&&(caller, _)| !is_in_view(caller))
                .for_each(|(_, callee)| _ = settled.remove(callee));
        }
        for node in self.nodes.iter_mut().filter(|node| !is_reached(node)) {
            node.owners = node
                .owners
                .iter()
                .copied()
                .filter(|(centre, _)| !settled.contains(centre))
                .collect();
        }
    }

    /// The runtime calls `main` under the centre `MAIN`.
    fn add_program_start(&mut self, run: &Run) {
        let Some(root) = run
            .cost_profiles()
            .next()
            .and_then(|lead| lead.profile.stacks.indices().next().map(|stack| lead.centre_of(stack)))
        else {
            return;
        };
        for main in mains(run) {
            let entry = self.entry(run, main);
            if self.nodes[entry].owners.is_empty() {
                self.nodes[entry].owners = [(root, Evidence::Call)].into();
            }
        }
    }

    pub fn entry(&self, run: &Run, definition: Definition) -> RegionId {
        self.regions_of(run, definition)
            .next()
            .unwrap_or(self.first_regions[definition.module])
    }

    pub fn regions_of(
        &self,
        run: &Run,
        Definition { module, binding }: Definition,
    ) -> impl Iterator<Item = RegionId> + use<> {
        let first = self.first_regions[module];
        run.program[module]
            .regions_of(binding)
            .map(move |local| first + local.index())
    }

    pub fn region_of(&self, run: &Run, site: SiteId) -> RegionId {
        let (module, local) = run.locate(site);
        self.first_regions[module] + run.program[module].sites[local].region.index()
    }
}

/// GHC's own `:Main.main`, which comes last and runs the user's.
fn mains(run: &Run) -> impl Iterator<Item = Definition> {
    run.modules_named("Main").filter_map(|module| {
        let dump = &run.program[module].dump;
        Some(Definition {
            module,
            binding: dump
                .tree
                .bindings
                .indices()
                .rfind(|&id| dump.bare_binding_name(id) == "main")?,
        })
    })
}

/// Whether the binding's type rules out that using it runs any of its code again.
fn is_plain_data(run: &Run, Definition { module, binding }: Definition) -> bool {
    let dump = &run.program[module].dump;
    let ty = dump.slice(dump.tree.binders[dump.tree.bindings[binding].binder].ty);
    let containers = [
        "[]",
        "Int",
        "Integer",
        "Double",
        "Bool",
        "Char",
        "Map",
        "IntMap",
        "Set",
        "IntSet",
        "Text",
        "ByteString",
        "Vector",
        "Array",
    ];
    !ty.contains("->")
        && !ty.contains("=>")
        && !ty.contains("IO")
        && types::head(ty).is_some_and(|head| containers.contains(&&*head))
}
