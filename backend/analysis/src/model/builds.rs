//! One compilation's dumps, with their sites numbered through all modules.

use std::fmt;

use index_vec::IndexVec;
use thunkscope_formats::split_module;
use thunkscope_ghc_core::explain::{ClosureType, Family};
use thunkscope_ghc_core::inspect::DataConstructor;
use thunkscope_ghc_core::sites::{LocalSiteId, Site};
use thunkscope_ghc_core::{Definition, Module, ModuleDumps, ModuleId, Program, names};

use super::files::FileId;

index_vec::define_index_type! { pub struct BuildId = u32; }
index_vec::define_index_type! {
    /// A site within one build.
    pub struct SiteId = u32;
}

#[derive(Debug)]
pub struct Build {
    /// What addresses and reports call it: `profiled`, `ordinary`, `profiled-2`.
    pub name: String,
    pub is_profiled: bool,
    pub program: Program,
    pub module_files: IndexVec<ModuleId, ModuleFiles>,
    first_sites: IndexVec<ModuleId, SiteId>,
    site_count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ModuleFiles {
    pub main: FileId,
    /// The STG beside its Core.
    pub stg: Option<FileId>,
}

/// What a site builds, or a band by closure type holds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Object {
    Closure(&'static str),
    Constructor(DataConstructor),
}

impl Object {
    /// Reads `THUNK_1_0`, `Just`, `GHC.Maybe.Just` or `base:GHC.Maybe.Just`.
    pub fn parse(label: &str) -> Self {
        if let Some(closure_type) = ClosureType::named(label) {
            return Self::Closure(closure_type.name);
        }
        let qualified = split_module(label);
        Self::Constructor(DataConstructor {
            name: qualified.map_or(label, |(_, name)| name).to_owned(),
            module: qualified.map(|(module, _)| module.to_owned()),
        })
    }

    /// Without a module.
    pub fn name(&self) -> &str {
        match self {
            Self::Closure(name) => name,
            Self::Constructor(constructor) => &constructor.name,
        }
    }

    pub fn closure_type(&self) -> Option<ClosureType> {
        match self {
            Self::Closure(name) => ClosureType::named(name),
            Self::Constructor(_) => None,
        }
    }

    pub fn family(&self) -> Family {
        self.closure_type()
            .map_or(Family::Constructor, |closure_type| closure_type.family)
    }

    pub fn may_be(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Constructor(own), Self::Constructor(other)) => own.may_be(other),
            _ => self == other,
        }
    }
}

/// As [`Object::parse`] reads it.
impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Closure(name) => out.write_str(name),
            Self::Constructor(constructor) => constructor.fmt(out),
        }
    }
}

impl Build {
    /// `modules` are sorted by name.
    pub(super) fn analyse(name: String, is_profiled: bool, modules: Vec<(ModuleFiles, ModuleDumps)>) -> Self {
        let (module_files, dumps): (Vec<_>, Vec<_>) = modules.into_iter().unzip();
        let program = Program::analyse(dumps);
        let mut first_sites = IndexVec::new();
        let mut site_count = 0;
        for module in &program.modules {
            first_sites.push(SiteId::new(site_count));
            site_count += module.sites.len();
        }
        Self {
            name,
            is_profiled,
            program,
            module_files: module_files.into(),
            first_sites,
            site_count,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.program.modules.is_empty()
    }

    /// Two packages may share a name.
    pub fn modules_named(&self, name: &str) -> impl Iterator<Item = ModuleId> + Clone + use<> {
        let modules = &self.program.modules.raw;
        let start = modules.partition_point(|module| module.name() < name);
        let end = modules.partition_point(|module| module.name() <= name);
        (start..end).map(ModuleId::new)
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.modules_named(name).next().is_some()
    }

    pub fn module_of(&self, definition: Definition) -> &Module {
        &self.program[definition.module]
    }

    pub fn definitions_in(&self, module: ModuleId) -> impl Iterator<Item = Definition> + use<> {
        self.program[module]
            .bindings()
            .map(move |binding| Definition { module, binding })
    }

    pub fn printed_name(&self, definition: Definition) -> &str {
        self.module_of(definition).printed_name(definition.binding)
    }

    pub fn bare_name(&self, definition: Definition) -> &str {
        self.module_of(definition).bare_name(definition.binding)
    }

    /// `name` as printed, or else without its module or unique. Suppressed dumps repeat names, which
    /// `nth` tells apart.
    pub fn find_binding(&self, module: &str, name: &str, nth: usize) -> Option<Definition> {
        let all = || {
            self.modules_named(module)
                .flat_map(|module| self.definitions_in(module))
        };
        let with_bare_name = |bare: &str| all().find(|&definition| self.bare_name(definition) == bare);
        let unqualified = names::unqualified(name);
        all()
            .filter(|&definition| self.printed_name(definition) == name)
            .nth(nth)
            .or_else(|| with_bare_name(unqualified))
            .or_else(|| with_bare_name(names::without_top_level_unique(unqualified)))
    }

    /// The inverse of [`find_binding`](Self::find_binding)'s `nth`.
    pub fn namesakes_before(&self, definition: Definition) -> usize {
        let module = self.module_of(definition);
        let name = self.printed_name(definition);
        let earlier_modules = self
            .modules_named(module.name())
            .filter(|&other| other < definition.module);
        let elsewhere = earlier_modules.flat_map(|other| self.definitions_in(other));
        elsewhere.filter(|&other| self.printed_name(other) == name).count()
            + module.namesakes_before(definition.binding)
    }

    pub fn site_count(&self) -> usize {
        self.site_count
    }

    pub fn site_ids(&self) -> impl Iterator<Item = SiteId> + use<> {
        (0..self.site_count).map(SiteId::new)
    }

    pub fn site_id(&self, module: ModuleId, site: LocalSiteId) -> SiteId {
        self.first_sites[module] + site.index()
    }

    pub fn sites_of(&self, definition: Definition) -> impl Iterator<Item = SiteId> + Clone + use<> {
        let first = self.first_sites[definition.module];
        let sites = self.module_of(definition).sites_of(definition.binding);
        sites.map(move |site| first + site.index())
    }

    pub fn locate(&self, site: SiteId) -> (ModuleId, LocalSiteId) {
        let module = ModuleId::new(self.first_sites.raw.partition_point(|&first| first <= site) - 1);
        let local = LocalSiteId::new(site.index() - self.first_sites[module].index());
        (module, local)
    }

    pub fn site(&self, site: SiteId) -> (&Module, &Site) {
        let (module, local) = self.locate(site);
        (&self.program[module], &self.program[module].sites[local])
    }

    pub fn definition_of(&self, site: SiteId) -> Definition {
        let (module, local) = self.locate(site);
        let binding = self.program[module].sites[local].binding;
        Definition { module, binding }
    }

    /// The closure whose body a site is in.
    pub fn enclosing(&self, site: SiteId) -> Option<SiteId> {
        let (module, local) = self.locate(site);
        Some(self.site_id(module, self.program[module].sites[local].within?))
    }

    /// `None` if it varies.
    pub fn size_of(&self, site: SiteId) -> Option<u64> {
        self.site(site).1.shape.bytes.map(u64::from)
    }

    pub fn object_of(&self, site: SiteId) -> Object {
        let (module, site) = self.site(site);
        match module.data_constructor(site) {
            Some(constructor) => Object::Constructor(constructor),
            None => Object::Closure(site.shape.closure_type),
        }
    }

    /// `THUNK_0_2`, or the constructor's name.
    pub fn site_label(&self, site: SiteId) -> String {
        let (module, site) = self.site(site);
        match module.constructor_name(site) {
            Some(name) => name.into_owned(),
            None => site.shape.closure_type.to_owned(),
        }
    }
}
