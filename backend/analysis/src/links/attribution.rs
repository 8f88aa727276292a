//! Which cost centres pay for which sites.
//!
//! Core is divided into regions, each under one `scc<>` or under none. A region without a centre is
//! paid for by whoever calls it, so regions form a graph, and a centre is charged with all that it
//! reaches without passing another centre. That is searched for each question, as the answers for
//! all centres together can be quadratic in size.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use serde::Serialize;
use thunkscope_ghc_core::facts::Role;
use thunkscope_ghc_core::sites::{LocalRegionId, Reference, Scope};
use thunkscope_ghc_core::{Definition, Module, ModuleId, names, types};

use super::CentreRef;
use super::owners::{OwnerFinder, Owners, label};
use crate::run::{CentreId, Run, SiteId};

index_vec::define_index_type! { struct RegionId = u32; }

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
struct Node {
    module: ModuleId,
    local: LocalRegionId,
    owners: Owners,
    sites: Vec<SiteId>,
    /// Regions without an owner that this one leads into.
    callees: Vec<RegionId>,
    callers: Vec<RegionId>,
    /// Of the centres that pay for it, the one that allocates most.
    likeliest: Option<CentreId>,
}

#[derive(Debug)]
pub struct Attribution {
    nodes: IndexVec<RegionId, Node>,
    first_regions: IndexVec<ModuleId, RegionId>,
    owned: IndexVec<CentreId, Vec<(RegionId, Evidence)>>,
    by_label: HashMap<String, Vec<RegionId>>,
}

impl Attribution {
    fn new(run: &Run) -> Self {
        let mut graph = Self {
            nodes: IndexVec::new(),
            first_regions: IndexVec::new(),
            owned: index_vec![Vec::new(); run.centres.len()],
            by_label: HashMap::default(),
        };
        let finder = OwnerFinder::new(run);
        for (id, module) in run.program.modules.iter_enumerated() {
            graph.add_module(run, id, finder.owners(module));
        }
        graph.disown_dead_copies(run, &finder);
        graph.add_program_start(run);
        graph.hand_over_lambdas(run);
        graph.add_calls(run);
        for (region, node) in graph.nodes.iter_enumerated() {
            node.owners.iter().for_each(|&(centre, evidence)| graph.owned[centre].push((region, evidence)));
        }
        graph.find_likeliest(run);
        graph
    }

    fn add_module(&mut self, run: &Run, module: ModuleId, owners: IndexVec<LocalRegionId, Owners>) {
        let (first, analysed) = (self.nodes.next_idx(), &run.program[module]);
        self.first_regions.push(first);
        for (local, owners) in owners.into_iter_enumerated() {
            let region = self.nodes.push(Node {
                module,
                local,
                owners,
                sites: Vec::new(),
                callees: Vec::new(),
                callers: Vec::new(),
                likeliest: None,
            });
            if let Some(label) = label(analysed, &analysed.regions[local]) {
                self.by_label.entry(label.to_owned()).or_default().push(region);
            }
        }
        for (local, site) in analysed.sites.iter_enumerated() {
            self.nodes[first + site.region.index()].sites.push(run.site_id(module, local));
        }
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
        let is_reached = |node: &Node| {
            reached.contains(&Definition {
                module: node.module,
                binding: run.program[node.module].regions[node.local].binding,
            })
        };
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
            node.owners.retain(|(centre, _)| !settled.contains(centre));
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
                self.nodes[entry].owners.push((root, Evidence::Call));
            }
        }
    }

    /// A lambda belongs to the centre that calls it, if the function it is passed to has one.
    fn hand_over_lambdas(&mut self, run: &Run) {
        for lambda in self.nodes.indices() {
            let (id, module) = (self.nodes[lambda].module, &run.program[self.nodes[lambda].module]);
            let Scope::Passed { outer, callee } = module.regions[self.nodes[lambda].local].scope else { continue };
            let regions = run
                .program
                .definition(id, callee)
                .into_iter()
                .flat_map(|callee| self.regions_of(run, callee))
                .map(|region| &self.nodes[region]);
            let calling = regions.filter(|node| run.program[node.module].regions[node.local].calls_unknown);
            let owners: Owners =
                calling.flat_map(|node| &node.owners).map(|&(centre, _)| (centre, Evidence::Passed)).unique().collect();
            if !owners.is_empty() {
                self.nodes[lambda].owners = owners;
            } else {
                self.add_call(self.first_regions[id] + outer.index(), lambda);
            }
        }
    }

    fn add_call(&mut self, caller: RegionId, callee: RegionId) {
        if self.nodes[callee].owners.is_empty() && callee != caller {
            self.nodes[caller].callees.push(callee);
            self.nodes[callee].callers.push(caller);
        }
    }

    fn add_calls(&mut self, run: &Run) {
        for caller in self.nodes.indices() {
            let (id, module) = (self.nodes[caller].module, &run.program[self.nodes[caller].module]);
            let region = &module.regions[self.nodes[caller].local];
            let referenced = region.references.iter().filter_map(|&reference| run.program.definition(id, reference));
            // A top-level value pays for the functions inside it while it is being evaluated.
            let own = (region.scope == Scope::Caf).then_some(Definition { module: id, binding: region.binding });
            for definition in referenced.filter(|&definition| !is_plain_data(run, definition)).chain(own) {
                self.add_call(caller, self.entry(run, definition));
            }
        }
    }

    fn find_likeliest(&mut self, run: &Run) {
        for centre in run.centres.indices().sorted_by_key(|&centre| Reverse(run.alloc(centre))) {
            let mut pending: Vec<RegionId> = self.owned[centre].iter().map(|&(region, _)| region).collect();
            while let Some(region) = pending.pop() {
                if self.nodes[region].likeliest.is_none() {
                    self.nodes[region].likeliest = Some(centre);
                    pending.extend(&self.nodes[region].callees);
                }
            }
        }
    }

    fn entry(&self, run: &Run, definition: Definition) -> RegionId {
        self.regions_of(run, definition).next().unwrap_or(self.first_regions[definition.module])
    }

    fn regions_of(
        &self,
        run: &Run,
        Definition { module, binding }: Definition,
    ) -> impl Iterator<Item = RegionId> + use<> {
        let first = self.first_regions[module];
        run.program[module].regions_of(binding).map(move |local| first + local.index())
    }

    fn region_of(&self, run: &Run, site: SiteId) -> RegionId {
        let (module, local) = run.locate(site);
        self.first_regions[module] + run.program[module].sites[local].region.index()
    }

    /// Breadth first, so that what is nearest comes first.
    fn reach(
        &self,
        mut found: Vec<(RegionId, Evidence)>,
        next: impl Fn(&Node) -> &[RegionId],
    ) -> Vec<(RegionId, Evidence)> {
        let mut seen: HashSet<RegionId> = HashSet::default();
        found.retain(|&(region, _)| seen.insert(region));
        let mut index = 0;
        while let Some(&(region, _)) = found.get(index) {
            found.extend(
                next(&self.nodes[region])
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
        for (region, evidence) in self.reach(owned, |node| &node.callees) {
            let Node { module: id, local, ref sites, .. } = self.nodes[region];
            let (module, region) = (&run.program[id], &run.program[id].regions[local]);
            charges.sites.extend(sites.iter().map(|&site| (site, evidence)));
            if evidence != Evidence::Call || !sites.is_empty() {
                charges.bindings.push((Definition { module: id, binding: region.binding }, evidence));
            }
            charges.calls.extend(region.references.iter().filter_map(|&reference| library_call(module, reference)));
            charges.methods.extend(region.references.iter().filter_map(|&reference| method(module, reference)));
            charges.calls_unknown |= region.calls_unknown;
        }
        charges.bindings = charges.bindings.into_iter().unique_by(|&(definition, _)| definition).collect();
        charges.methods = charges.methods.into_iter().unique().collect();
        charges.calls = charges.calls.into_iter().unique().collect();
        charges
    }

    fn payers(&self, regions: impl Iterator<Item = RegionId>) -> Vec<(CentreId, Evidence)> {
        let reached = self.reach(regions.map(|region| (region, Evidence::Tick)).collect(), |node| &node.callers);
        let owners = reached.into_iter().flat_map(|(region, path)| {
            self.nodes[region].owners.iter().map(move |&(centre, evidence)| (centre, evidence.max(path)))
        });
        owners.unique_by(|&(centre, _)| centre).collect()
    }
}

/// GHC's own `:Main.main`, which comes last and runs the user's.
fn mains(run: &Run) -> impl Iterator<Item = Definition> {
    run.modules_named("Main").filter_map(|module| {
        let dump = &run.program[module].dump;
        Some(Definition {
            module,
            binding: dump.tree.bindings.indices().rfind(|&id| dump.bare_binding_name(id) == "main")?,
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

fn library_call(module: &Module, reference: Reference) -> Option<String> {
    let Reference::Import(name) = reference else { return None };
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
            info.starts_with("[GblId[ClassOp]").then(|| dump.bare_binding_name(binding))
        }
    }
    .map(str::to_owned)
}

impl Run {
    fn attribution(&self) -> &Attribution {
        self.attribution.get_or_init(|| Attribution::new(self))
    }

    pub fn charges(&self, centre: CentreId) -> Charges {
        self.attribution().charges(self, self.attribution().owned[centre].clone())
    }

    /// A centre that no profile lists is found by the label of its ticks.
    pub fn charges_of(&self, centre: &CentreRef) -> Charges {
        let label = match centre {
            CentreRef::Known(id) => return self.charges(*id),
            CentreRef::Named(label) => label,
        };
        let regions = self.attribution().by_label.get(label).into_iter().flatten();
        self.attribution().charges(self, regions.map(|&region| (region, Evidence::Name)).collect())
    }

    /// Whether the start of a binding has no centre of its own.
    pub(crate) fn is_charged_to_callers(&self, definition: Definition) -> bool {
        self.attribution().nodes[self.attribution().entry(self, definition)].owners.is_empty()
    }

    /// Whether any Core stands under the centre.
    pub fn has_core(&self, centre: CentreId) -> bool {
        !self.attribution().owned[centre].is_empty()
    }

    /// The centres that pay for any of these sites, nearest first.
    pub fn payers(&self, sites: impl IntoIterator<Item = SiteId>) -> Vec<(CentreId, Evidence)> {
        self.attribution().payers(sites.into_iter().map(|site| self.attribution().region_of(self, site)))
    }

    /// The centres that pay for any part of a binding.
    pub fn payers_of_binding(&self, definition: Definition) -> Vec<(CentreId, Evidence)> {
        let graph = self.attribution();
        let does_something = |&region: &RegionId| {
            let node = &graph.nodes[region];
            !node.owners.is_empty()
                || !node.sites.is_empty()
                || !self.program[node.module].regions[node.local].references.is_empty()
        };
        graph.payers(graph.regions_of(self, definition).filter(does_something))
    }

    /// The centres whose ticks or name a binding has, with no search.
    pub fn own_centres(&self, definition: Definition) -> impl Iterator<Item = CentreId> {
        let graph = self.attribution();
        graph
            .regions_of(self, definition)
            .flat_map(|region| &graph.nodes[region].owners)
            .map(|&(centre, _)| centre)
            .unique()
    }

    /// Of the centres that pay for a site, the one that allocates most. `None` if it never ran.
    pub fn likeliest_payer(&self, site: SiteId) -> Option<CentreId> {
        self.attribution().nodes[self.attribution().region_of(self, site)].likeliest
    }

    /// The label of the tick that a site stands under, whether or not a profile lists it.
    pub fn tick_over(&self, site: SiteId) -> Option<&str> {
        let (module, site) = self.site(site);
        label(module, &module.regions[site.region])
    }
}
