//! Ties ticky's counters to the bindings and sites that they count.

use foldhash::HashMap;
use itertools::Itertools;
use thunkscope_formats::{Counter, CounterName};
use thunkscope_ghc_core::{Definition, names};

use super::site_index::SiteIndex;
use crate::model::{Build, Counters, FileId, SiteId};

/// The two words that a profiled build adds to each object.
const PROFILING_HEADER: u64 = 16;
/// A damaged report may make a counter its own ancestor.
const MAX_NESTING: usize = 1000;

#[derive(Debug, Clone, Copy, Default)]
pub struct CounterLink {
    pub binding: Option<Definition>,
    /// The closure whose code is counted, if that is not the binding's own.
    pub site: Option<SiteId>,
}

/// How often a site's object was built, and its code entered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counted {
    pub objects: u64,
    pub entries: u64,
}

#[derive(Debug)]
pub(super) struct CounterLinks {
    rows: Vec<CounterLink>,
    by_site: HashMap<SiteId, usize>,
    recompiled: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct LinkedCounters<'a> {
    pub file: FileId,
    pub rows: &'a [Counter],
    /// One for each row.
    pub links: &'a [CounterLink],
    /// The modules whose dumps have other uniques than the counters.
    pub recompiled_modules: &'a [String],
    by_site: &'a HashMap<SiteId, usize>,
}

impl<'a> LinkedCounters<'a> {
    pub(super) fn new(counters: &'a Counters, links: &'a CounterLinks) -> Self {
        Self {
            file: counters.file,
            rows: &counters.rows,
            links: &links.rows,
            recompiled_modules: &links.recompiled,
            by_site: &links.by_site,
        }
    }

    pub fn total_alloc(self) -> u64 {
        self.rows.iter().map(|row| row.alloc).fold(0, u64::saturating_add)
    }

    pub(super) fn counted(self, build: &Build, site: SiteId) -> Option<Counted> {
        let row = &self.rows[*self.by_site.get(&site)?];
        let mut size = build.size_of(site)?;
        if build.site(site).0.is_profiled() {
            size += PROFILING_HEADER;
        }
        (row.allocd > 0 && row.allocd.is_multiple_of(size)).then(|| Counted {
            objects: row.allocd / size,
            entries: row.entries,
        })
    }
}

/// A counter's name, with its place among the rows.
type Row<'a> = (usize, CounterName<'a>);

impl CounterLinks {
    pub fn none(counters: &Counters) -> Self {
        Self {
            rows: vec![CounterLink::default(); counters.rows.len()],
            by_site: HashMap::default(),
            recompiled: Vec::new(),
        }
    }

    pub fn new(build: &Build, sites: SiteIndex, counters: &Counters) -> Self {
        let mut links = Self::none(counters);
        let named = counters
            .rows
            .iter()
            .enumerate()
            .filter_map(|(index, row)| Some((index, CounterName::parse(&row.name)?)));
        for (module, rows) in named.into_group_map_by(|(_, name)| name.module) {
            if build.has_module(module) {
                links.link_module(&ModuleNames::new(build, sites, module), &rows);
            }
        }
        links.recompiled.sort();
        for (index, link) in links.rows.iter().enumerate() {
            links.by_site.extend(link.site.map(|site| (site, index)));
        }
        links
    }

    fn link_module(&mut self, module: &ModuleNames, rows: &[Row]) {
        // Join points and constructors have counters too, but no closure of their name.
        let is_top_level_closure =
            |name: &CounterName| name.unique.starts_with('r') && !names::is_constructor(name.name);
        let is_missing = |(_, name): &Row| is_top_level_closure(name) && module.by_unique(name).is_none();
        let is_recompiled = module.has_uniques && rows.iter().any(is_missing);
        if is_recompiled {
            self.recompiled.push(module.name.to_owned());
        }
        for (index, name) in rows {
            let exact = if is_recompiled { None } else { module.by_unique(name) };
            self.rows[*index] = exact.or_else(|| module.by_bare_name(name)).unwrap_or_default();
        }

        // What is nested in a binding is part of it.
        let by_unique: HashMap<&str, &Row> = rows.iter().map(|row| (row.1.unique, row)).collect();
        for row in rows {
            let outward = std::iter::successors(Some(row), |(_, name)| by_unique.get(name.parent?).copied());
            self.rows[row.0].binding = outward
                .take(MAX_NESTING)
                .find_map(|&(outer, _)| self.rows[outer].binding);
        }
    }
}

/// The names in the dumps of one module.
struct ModuleNames<'a> {
    name: &'a str,
    build: &'a Build,
    sites: SiteIndex<'a>,
    has_uniques: bool,
    top_level: HashMap<&'a str, Definition>,
    without_uniques: HashMap<&'a str, Vec<Definition>>,
}

impl<'a> ModuleNames<'a> {
    fn new(build: &'a Build, sites: SiteIndex<'a>, name: &'a str) -> Self {
        let mut top_level = HashMap::default();
        let mut without_uniques: HashMap<&str, Vec<Definition>> = HashMap::default();
        for module in build.modules_named(name) {
            for (name, binding) in build.program[module].top_level_names() {
                let definition = Definition { module, binding };
                top_level.insert(name, definition);
                without_uniques
                    .entry(names::without_top_level_unique(name))
                    .or_default()
                    .push(definition);
            }
        }
        Self {
            name,
            build,
            sites,
            has_uniques: build
                .modules_named(name)
                .any(|module| build.program[module].has_stg_with_uniques()),
            top_level,
            without_uniques,
        }
    }

    fn by_unique(&self, counter: &CounterName) -> Option<CounterLink> {
        let with_unique = format!("{}_{}", counter.name, counter.unique);
        if let Some(&binding) = self
            .top_level
            .get(&*with_unique)
            .or_else(|| self.top_level.get(counter.name))
        {
            return Some(CounterLink {
                binding: Some(binding),
                site: None,
            });
        }
        if !self.has_uniques {
            return None;
        }
        let site = self
            .sites
            .closures_named(self.name, counter.name)
            .into_iter()
            .exactly_one()
            .ok()?;
        Some(CounterLink {
            binding: Some(self.build.definition_of(site)),
            site: Some(site),
        })
    }

    /// Only a top-level name that occurs once is believed.
    fn by_bare_name(&self, counter: &CounterName) -> Option<CounterLink> {
        if counter.parent.is_some() {
            return None;
        }
        let namesakes = self
            .without_uniques
            .get(names::without_top_level_unique(counter.name))?;
        Some(CounterLink {
            binding: Some(*namesakes.iter().all_equal_value().ok()?),
            site: None,
        })
    }
}
