//! Ties ticky's counters to the bindings and sites that they count.

use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;
use thunkscope_formats::{Counter, CounterName};
use thunkscope_ghc_core::{Definition, names};

use crate::run::{FileId, Run, SiteId};

/// The counters of one execution, those that allocate most first.
#[derive(Debug)]
pub struct Counters {
    pub file: FileId,
    pub rows: Vec<Counter>,
    links: OnceLock<Links>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct CounterLink {
    pub binding: Option<Definition>,
    /// The closure whose code is counted, if that is not the binding's own.
    pub site: Option<SiteId>,
}

#[derive(Debug)]
struct Links {
    rows: Vec<CounterLink>,
    by_site: HashMap<SiteId, usize>,
    /// The modules whose dumps have other uniques than the counters.
    recompiled: Vec<String>,
}

/// How often a site's object was built, and its code entered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counted {
    pub objects: u64,
    pub entries: u64,
}

impl Counters {
    pub(crate) fn new(file: FileId, mut rows: Vec<Counter>) -> Self {
        rows.sort_by_key(|row| std::cmp::Reverse((row.alloc, row.entries)));
        Self {
            file,
            rows,
            links: OnceLock::new(),
        }
    }
}

impl Run {
    /// One for each row.
    pub fn counter_links<'a>(&self, counters: &'a Counters) -> &'a [CounterLink] {
        &self.links_of_counters(counters).rows
    }

    pub(crate) fn modules_not_counted<'a>(&self, counters: &'a Counters) -> &'a [String] {
        &self.links_of_counters(counters).recompiled
    }

    /// Known only from `-ticky-allocd`, and only for the very build that the dumps are of.
    pub fn counted(&self, id: SiteId) -> Option<Counted> {
        const PROFILING_HEADER: u64 = 16;
        let (module, site) = self.site(id);
        let size = u64::from(site.shape.bytes?) + if module.dump.profiled { PROFILING_HEADER } else { 0 };
        let row = self
            .counters
            .iter()
            .find_map(|counters| Some(&counters.rows[*self.links_of_counters(counters).by_site.get(&id)?]))?;
        (row.allocd > 0 && row.allocd % size == 0).then_some(Counted {
            objects: row.allocd / size,
            entries: row.entries,
        })
    }

    fn links_of_counters<'a>(&self, counters: &'a Counters) -> &'a Links {
        counters.links.get_or_init(|| {
            let parsed: Vec<Option<CounterName>> =
                counters.rows.iter().map(|row| CounterName::parse(&row.name)).collect();
            let mut links = Links {
                rows: vec![CounterLink::default(); parsed.len()],
                by_site: HashMap::default(),
                recompiled: Vec::new(),
            };
            let by_module = parsed
                .iter()
                .enumerate()
                .filter_map(|(row, name)| Some((name.as_ref()?.module, (row, (*name)?))))
                .into_group_map();
            for (module, rows) in by_module
                .into_iter()
                .filter(|(module, _)| self.modules_named(module).next().is_some())
            {
                if !self.link_module(module, &rows, &mut links.rows) {
                    links.recompiled.push(module.to_owned());
                }
            }
            links.recompiled.sort();
            links.by_site = links
                .rows
                .iter()
                .enumerate()
                .filter_map(|(row, link)| Some((link.site?, row)))
                .collect();
            links
        })
    }

    /// Returns whether the uniques agree. If they do not, only names that occur once are believed.
    fn link_module(&self, module: &str, rows: &[(usize, CounterName)], links: &mut [CounterLink]) -> bool {
        let top_level = self.top_level_names(module);
        let by_bare_name = top_level
            .iter()
            .into_group_map_by(|(name, _)| names::without_top_level_unique(name));
        let has_stg = self
            .modules_named(module)
            .any(|id| self.program[id].stg_dump().is_some_and(|stg| stg.dialect.has_uniques));
        let exact = |name: &CounterName| {
            let binding = [format!("{}_{}", name.name, name.unique), name.name.to_owned()]
                .iter()
                .find_map(|name| top_level.get(&**name).copied());
            let site = || {
                self.closures_named(module, name.name)
                    .into_iter()
                    .exactly_one()
                    .ok()
                    .filter(|_| has_stg)
            };
            binding
                .map(|binding| CounterLink {
                    binding: Some(binding),
                    site: None,
                })
                .or_else(|| {
                    site().map(|site| CounterLink {
                        binding: Some(self.definition_of(site)),
                        site: Some(site),
                    })
                })
        };
        // Join points and constructors have counters too, but no closure of their name.
        let is_closure =
            |row: &&(usize, CounterName)| row.1.unique.starts_with('r') && !names::is_constructor(row.1.name);
        let agrees = !has_stg || rows.iter().filter(is_closure).all(|(_, name)| exact(name).is_some());
        for (row, name) in rows {
            let by_name = || {
                let namesakes = by_bare_name
                    .get(names::without_top_level_unique(name.name))
                    .filter(|_| name.parent.is_none())?;
                Some(CounterLink {
                    binding: Some(*namesakes.iter().map(|(_, binding)| *binding).all_equal_value().ok()?),
                    site: None,
                })
            };
            links[*row] = exact(name).filter(|_| agrees).or_else(by_name).unwrap_or_default();
        }
        // What is nested in a binding is part of it.
        let by_unique: HashMap<&str, &(usize, CounterName)> = rows.iter().map(|row| (row.1.unique, row)).collect();
        for row in rows {
            let outward = std::iter::successors(Some(row), |(_, name)| by_unique.get(name.parent?).copied());
            links[row.0].binding = outward.take(1000).find_map(|&(outer, _)| links[outer].binding);
        }
        agrees
    }

    /// Each name at the top level of a module's Core or STG, unqualified, with the binding that it is part of.
    fn top_level_names(&self, name: &str) -> HashMap<&str, Definition> {
        let mut found = HashMap::default();
        for module in self.modules_named(name) {
            let own = &self.program[module];
            let in_core = own
                .dump
                .tree
                .bindings
                .indices()
                .map(|binding| (own.dump.tree.binding_name(binding), binding));
            let in_stg = own.stg.iter().flat_map(|stg| {
                stg.owners
                    .iter_enumerated()
                    .filter_map(|(id, &owner)| Some((stg.dump.tree.binding_name(id), owner?)))
            });
            found.extend(
                in_stg
                    .chain(in_core)
                    .map(|(name, binding)| (names::unqualified(name), Definition { module, binding })),
            );
        }
        found
    }
}
