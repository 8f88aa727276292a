//! Finds the cost centres that own each region of a module's Core.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use thunkscope_ghc_core::sites::{LocalRegionId, Region, Scope};
use thunkscope_ghc_core::syntax::deeper;
use thunkscope_ghc_core::{Module, names};

use super::Evidence;
use crate::run::{CentreId, Run};

pub type Owners = Box<[(CentreId, Evidence)]>;

pub struct OwnerFinder<'a> {
    run: &'a Run,
    by_name: HashMap<&'a str, Vec<CentreId>>,
    by_module: HashMap<&'a str, Vec<CentreId>>,
    /// Caller and callee, for each edge of any profile's tree.
    edges: OnceCell<HashSet<(CentreId, CentreId)>>,
}

impl<'a> OwnerFinder<'a> {
    pub fn new(run: &'a Run) -> Self {
        let mut finder = Self {
            run,
            by_name: HashMap::default(),
            by_module: HashMap::default(),
            edges: OnceCell::new(),
        };
        for (id, centre) in run.centres.iter_enumerated() {
            finder.by_name.entry(&centre.name).or_default().push(id);
            finder.by_module.entry(&centre.module).or_default().push(id);
        }
        finder
    }

    pub fn owners(&self, module: &Module) -> IndexVec<LocalRegionId, Owners> {
        if self.run.centres.is_empty() {
            return module.regions.iter().map(|_| Owners::default()).collect();
        }
        let dump = &module.dump;
        let defined: HashSet<&str> = dump
            .tree
            .bindings
            .indices()
            .map(|id| dump.bare_binding_name(id))
            .collect();
        let ticked: HashSet<&str> = module
            .regions
            .iter()
            .filter_map(|region| label(module, region))
            .collect();
        // Centres that no tick names were added after the dump was made, or their ticks suppressed.
        let own = self.by_module.get(module.name()).into_iter().flatten();
        let mut unticked: HashMap<&str, Vec<CentreId>> = HashMap::default();
        for &centre in own.filter(|&&centre| !ticked.contains(&*self.run.centres[centre].name)) {
            unticked.entry(&self.run.centres[centre].name).or_default().push(centre);
        }
        let by_binder = ByBinder::new(&unticked, &defined);

        let mut owners: IndexVec<LocalRegionId, Owners> = IndexVec::with_capacity(module.regions.len());
        for region in &module.regions {
            let (bare, printed) = (
                dump.bare_binding_name(region.binding),
                dump.tree.unqualified_binding_name(region.binding),
            );
            let named = || {
                by_binder
                    .centres(bare, printed)
                    .iter()
                    .map(|&centre| (centre, Evidence::Name))
                    .collect::<Owners>()
            };
            let found = match region.scope {
                Scope::Centre { label, outer } => self.of_tick(dump.slice(label), module, &defined, &owners[outer]),
                Scope::Caller => named(),
                Scope::Passed { outer, .. } => owners[outer].clone(),
                Scope::Caf => Some(named()).filter(|found| !found.is_empty()).unwrap_or_else(|| {
                    let pooled = [format!("CAF:{printed}"), format!("CAF:{bare}"), "CAF".to_owned()]
                        .into_iter()
                        .find_map(|name| unticked.get(&*name));
                    pooled
                        .into_iter()
                        .flatten()
                        .map(|&centre| (centre, Evidence::Tick))
                        .collect()
                }),
            };
            owners.push(found);
        }
        owners
    }

    /// A tick names no module, and travels with inlining.
    fn of_tick(&self, label: &str, module: &Module, defined: &HashSet<&str>, outer: &Owners) -> Owners {
        let named = self.by_name.get(label).map_or(&[][..], Vec::as_slice);
        let (own, foreign): (Vec<CentreId>, Vec<CentreId>) = named
            .iter()
            .partition(|&&centre| self.run.centres[centre].module == module.name());
        let called = |centres: &[CentreId]| -> Vec<CentreId> {
            let is_called = |centre: &CentreId| {
                outer
                    .iter()
                    .any(|&(caller, _)| self.edges().contains(&(caller, *centre)))
            };
            centres.iter().copied().filter(is_called).collect()
        };
        // The module's own centre of this name may simply never have been entered.
        let is_native = label.split('.').next().is_some_and(|top| defined.contains(top));
        let choices = match named {
            [_] if !own.is_empty() => vec![own],
            _ => vec![
                called(&own),
                called(&foreign),
                own,
                if is_native { Vec::new() } else { foreign },
            ],
        };
        let centres = choices
            .into_iter()
            .find(|centres| !centres.is_empty())
            .unwrap_or_default();
        let evidence = if centres.len() > 1 {
            Evidence::Name
        } else {
            Evidence::Tick
        };
        centres.into_iter().map(|centre| (centre, evidence)).collect()
    }

    pub fn edges(&self) -> &HashSet<(CentreId, CentreId)> {
        self.edges.get_or_init(|| {
            let edges = self.run.profiles.iter().flat_map(|linked| {
                let stacks = linked.profile.stacks.iter_enumerated();
                stacks.filter_map(|(id, stack)| Some((linked.centre_of(stack.parent?), linked.centre_of(id))))
            });
            edges.collect()
        })
    }
}

pub fn label<'a>(module: &'a Module, region: &Region) -> Option<&'a str> {
    match region.scope {
        Scope::Centre { label, .. } => Some(module.dump.slice(label)),
        Scope::Passed { outer, .. } => deeper(|| label(module, &module.regions[outer])),
        Scope::Caller | Scope::Caf => None,
    }
}

/// Matches centres to top-level bindings by name.
struct ByBinder<'a> {
    exact: &'a HashMap<&'a str, Vec<CentreId>>,
    /// `ok` for `nodups'.ok`, since local functions float to the top level under their own name.
    by_last_part: HashMap<&'a str, Vec<CentreId>>,
    /// Whether the centres are named after Core's binders, as with `-fprof-late`. A binding
    /// without one of its own then has none.
    are_late: bool,
}

impl<'a> ByBinder<'a> {
    fn new(exact: &'a HashMap<&'a str, Vec<CentreId>>, defined: &HashSet<&str>) -> Self {
        let mut by_last_part: HashMap<&str, Vec<CentreId>> = HashMap::default();
        for (name, centres) in exact {
            if let Some((_, last)) = name.rsplit_once('.') {
                by_last_part.entry(last).or_default().extend(centres);
            }
        }
        by_last_part.values_mut().for_each(|centres| centres.sort_unstable());
        Self {
            exact,
            by_last_part,
            are_late: exact
                .keys()
                .all(|name| name.starts_with("CAF") || defined.contains(name)),
        }
    }

    fn centres(&self, bare: &str, printed: &str) -> &[CentreId] {
        let from_source = || {
            let is_centre = |name: &str| self.exact.contains_key(name) || self.by_last_part.contains_key(name);
            let source = names::source_name(bare, is_centre).filter(|_| !self.are_late)?;
            self.exact.get(source).or_else(|| self.by_last_part.get(source))
        };
        self.exact
            .get(printed)
            .or_else(|| self.exact.get(bare))
            .or_else(from_source)
            .map_or(&[], Vec::as_slice)
    }
}
