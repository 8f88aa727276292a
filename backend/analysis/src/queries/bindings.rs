//! Finding top-level bindings: by name, by family, and by what uses them.

use std::cmp::Reverse;

use foldhash::HashSet;
use thunkscope_ghc_core::sites::Reference;
use thunkscope_ghc_core::syntax::BindingId;
use thunkscope_ghc_core::zencoding::Symbol;
use thunkscope_ghc_core::{Definition, Module, names};

use super::{Page, Pattern};
use crate::run::{CentreId, Run};

#[derive(Debug, Clone, Copy)]
pub struct BindingRow {
    pub definition: Definition,
    pub sites: usize,
    /// The dearest centre that pays for one of its sites.
    pub centre: Option<CentreId>,
    pub centre_alloc: u64,
}

impl Run {
    /// The bindings behind the dearest centres come first. `filter` may be a linker symbol.
    pub fn binding_table(&self, module: Option<&str>, filter: &str, page: usize) -> Page<BindingRow> {
        let symbol = Symbol::find_in(filter);
        let pattern = Pattern::new(filter);
        let mut rows = Vec::new();
        for (id, analysed) in self
            .program
            .modules
            .iter_enumerated()
            .filter(|(_, other)| module.is_none_or(|wanted| wanted == other.name()))
        {
            let dump = &analysed.dump;
            let wanted = |&binding: &BindingId| {
                let name = dump.tree.unqualified_binding_name(binding);
                match &symbol {
                    Some(symbol) => {
                        symbol.module.trim_start_matches(':') == analysed.name()
                            && [name, dump.bare_binding_name(binding)].contains(&&*symbol.name)
                    }
                    None if pattern.is_empty() => !names::is_type_metadata(name),
                    None => pattern.matches_in(analysed.name(), name),
                }
            };
            rows.extend(
                dump.tree
                    .bindings
                    .indices()
                    .filter(wanted)
                    .map(|binding| self.binding_row(Definition { module: id, binding })),
            );
        }
        Page::sorted(rows, page, |a, b| {
            (Reverse((a.centre_alloc, a.sites)), a.definition).cmp(&(Reverse((b.centre_alloc, b.sites)), b.definition))
        })
    }

    pub fn binding_row(&self, definition: Definition) -> BindingRow {
        let sites = self.program[definition.module].sites_of(definition.binding);
        let payers = sites
            .clone()
            .filter_map(|site| self.likeliest_payer(self.site_id(definition.module, site)));
        let centre = payers.max_by_key(|&centre| self.alloc(centre));
        BindingRow {
            definition,
            sites: sites.count(),
            centre,
            centre_alloc: centre.map_or(0, |centre| self.alloc(centre)),
        }
    }

    /// `name` as printed, or else without its module or unique. Suppressed dumps repeat names, which
    /// `nth` tells apart.
    pub fn find_binding(&self, module: &str, name: &str, nth: usize) -> Option<Definition> {
        let all = || {
            self.modules_named(module).flat_map(|module| {
                self.program[module]
                    .dump
                    .tree
                    .bindings
                    .indices()
                    .map(move |binding| Definition { module, binding })
            })
        };
        let printed = all()
            .filter(|&definition| self.printed_name(definition) == name)
            .nth(nth);
        printed.or_else(|| {
            all().find(|&definition| {
                self.bare_name(definition) == names::without_top_level_unique(names::unqualified(name))
            })
        })
    }

    /// The inverse of [`find_binding`](Self::find_binding)'s `nth`.
    pub fn namesakes_before(&self, definition: Definition) -> usize {
        let module = &self.program[definition.module];
        let earlier_modules = self
            .modules_named(module.name())
            .filter(|&other| other < definition.module);
        let name = self.printed_name(definition);
        let elsewhere = earlier_modules
            .map(|other| &self.program[other].dump.tree)
            .flat_map(|tree| tree.bindings.indices().filter(|&id| tree.binding_name(id) == name));
        elsewhere.count() + module.dump.tree.bindings[definition.binding].namesakes_before as usize
    }

    pub fn printed_name(&self, Definition { module, binding }: Definition) -> &str {
        self.program[module].dump.tree.binding_name(binding)
    }

    pub fn bare_name(&self, Definition { module, binding }: Definition) -> &str {
        self.program[module].dump.bare_binding_name(binding)
    }

    /// The bindings, in any module, that refer to `used`.
    pub fn uses(&self, used: Definition) -> Vec<Definition> {
        let mut uses = Vec::new();
        for (id, module) in self.program.modules.iter_enumerated() {
            let is_it = |&reference: &Reference| self.program.definition(id, reference) == Some(used);
            let users = module
                .regions
                .iter()
                .filter(|region| region.references.iter().any(is_it));
            uses.extend(
                users
                    .map(|region| Definition {
                        module: id,
                        binding: region.binding,
                    })
                    .filter(|&user| user != used),
            );
        }
        uses.dedup();
        uses
    }

    /// A binding's name in the source, and all that GHC made of that definition: wrapper, worker,
    /// specialisations, and what was floated out of them.
    pub fn family(&self, Definition { module: id, binding }: Definition) -> (String, Vec<Definition>) {
        let module = &self.program[id];
        let origins = origins(module);
        let members = module
            .dump
            .tree
            .bindings
            .indices()
            .filter(|&other| origins[other.index()] == origins[binding.index()]);
        let (_, name) = origins[binding.index()];
        (
            name.to_owned(),
            members.map(|binding| Definition { module: id, binding }).collect(),
        )
    }
}

/// For each binding, the instance (if any) and the source name that it descends from. What GHC
/// invented goes with its first user; users come later in a dump.
pub(crate) fn origins(module: &Module) -> Vec<(&str, &str)> {
    let (dump, bindings) = (&module.dump, &module.dump.tree.bindings);
    let defined: HashSet<&str> = bindings
        .indices()
        .map(|id| dump.bare_binding_name(id).trim_start_matches("$w"))
        .collect();
    let named = |id| {
        let bare = dump.bare_binding_name(id);
        let instance = bare.rsplit_once("_$c").map_or("", |(instance, _)| instance);
        Some((instance, names::source_name(bare, |name| defined.contains(name))?))
    };
    let mut origins: Vec<Option<(&str, &str)>> = bindings.indices().map(named).collect();
    let is_invented: Vec<bool> = origins.iter().map(Option::is_none).collect();
    for region in module.regions.iter().rev() {
        for reference in &region.references {
            if let Reference::Own(used) = *reference
                && is_invented[used.index()]
            {
                origins[used.index()] = origins[region.binding.index()].or(origins[used.index()]);
            }
        }
    }
    origins
        .into_iter()
        .zip(bindings.indices())
        .map(|(origin, id)| origin.unwrap_or(("", dump.bare_binding_name(id))))
        .collect()
}
