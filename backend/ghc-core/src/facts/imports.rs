//! Decides what each imported name refers to.
//!
//! A name is printed with its defining module, with whatever qualifier the source imported it under,
//! or with none. So several definitions may fit, and then the choice is marked as a guess.

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

use super::{Facts, Role, boot};
use crate::demand::Strictness;
use crate::dump::Dump;
use crate::layout::Rep;
use crate::names;
use crate::program::{Definition, ModuleId};
use crate::syntax::{BindingId, Expr, NameId, Pattern};

#[derive(Debug, Clone)]
pub struct Import {
    pub module: String,
    pub facts: Facts,
    /// Where it is, if its Core was uploaded.
    pub definition: Option<Definition>,
    /// Whether one of the run's modules defines it. A constructor has no binding to lead to.
    pub is_in_run: bool,
    /// Whether the facts may be those of a namesake, of another compiler version, or inferred.
    pub guessed: bool,
}

/// What the modules of a run offer each other, by unqualified name and then in the order of their modules' names.
#[derive(Default)]
pub struct Exports(HashMap<String, Vec<(ModuleId, Import)>>);

impl Exports {
    pub fn add(&mut self, module: ModuleId, dump: &Dump, name: &str, binding: Option<BindingId>, facts: Facts) {
        let definition = binding.map(|binding| Definition { module, binding });
        let import = Import {
            module: dump.module.clone(),
            facts,
            definition,
            is_in_run: true,
            guessed: binding.is_some() && !dump.dialect.has_id_info,
        };
        let offers = self.0.entry(name.to_owned()).or_default();
        offers.insert(offers.partition_point(|(_, other)| other.module <= import.module), (module, import));
    }
}

#[derive(Debug, Default)]
pub struct Imports(IndexVec<NameId, Option<Box<Import>>>);

impl Imports {
    pub fn resolve(module: ModuleId, dump: &Dump, version: u16, exports: &Exports) -> Self {
        let mut imports = index_vec![None; dump.tree.names.len()];
        for (name, fields) in imported_names(dump) {
            imports[name] = resolve(&dump.tree[name], fields, module, dump, version, exports).map(Box::new);
        }
        Self(imports)
    }

    /// The unqualified names that a dump uses and does not bind.
    pub fn wanted_by(dump: &Dump) -> impl Iterator<Item = &str> {
        imported_names(dump).map(|(name, _)| names::unqualified(&dump.tree[name]))
    }

    pub fn get(&self, name: NameId) -> Option<&Import> {
        self.0.get(name)?.as_deref()
    }

    /// Which compiler of the boot table, among those that the dialect allows, knows most of the
    /// names that these dumps import.
    pub fn likeliest_version<'a>(dumps: impl Iterator<Item = &'a Dump>, oldest: u16, newest: u16) -> u16 {
        let tabled = boot::VERSIONS.map(|(version, _)| version);
        let mut votes: Vec<(usize, u16)> =
            tabled.iter().filter(|version| (oldest..=newest).contains(version)).map(|&version| (0, version)).collect();
        for dump in dumps.take(if votes.len() > 1 { 20 } else { 0 }) {
            for (name, _) in imported_names(dump) {
                let rows: Vec<boot::Row> = boot::rows(names::unqualified(&dump.tree[name])).collect();
                for (count, version) in &mut votes {
                    *count += usize::from(rows.iter().any(|row| row.distance(*version) == Some(0)));
                }
            }
        }
        votes.into_iter().max().map_or(tabled[tabled.len() - 1].clamp(oldest, newest), |(_, version)| version)
    }
}

/// Each name without a binder in the dump; for a constructor that is matched, its number of fields.
fn imported_names(dump: &Dump) -> impl Iterator<Item = (NameId, Option<usize>)> {
    let tree = &dump.tree;
    let mut used: IndexVec<NameId, Option<Option<usize>>> = index_vec![None; tree.names.len()];
    for expr in &tree.exprs {
        match *expr {
            Expr::Var { name, binder: None } => drop(used[name].get_or_insert(None)),
            Expr::Case { alts, .. } => {
                for alt in &tree[alts] {
                    if let Pattern::Constructor(name) = alt.pattern {
                        used[name] = Some(Some(tree.values(alt.binders).count()));
                    }
                }
            }
            _ => {}
        }
    }
    used.into_iter_enumerated().filter_map(|(name, fields)| Some((name, fields?)))
}

fn resolve(
    printed: &str,
    fields: Option<usize>,
    importer: ModuleId,
    dump: &Dump,
    version: u16,
    exports: &Exports,
) -> Option<Import> {
    let (qualifier, name) = (names::qualifier(printed), names::unqualified(printed));
    // A module's own constructors have no binder, but its own functions do.
    let is_visible = |(module, import): &&(ModuleId, Import)| *module != importer || import.definition.is_none();
    // Thousands of modules may define the name, and none fits better than the one that is named.
    let (offers, home) = (exports.0.get(name).map_or(&[][..], Vec::as_slice), qualifier.unwrap_or(&dump.module));
    let named = &offers[offers.partition_point(|(_, offer)| &*offer.module < home)
        ..offers.partition_point(|(_, offer)| &*offer.module <= home)];
    let offers = if named.iter().any(|offer| is_visible(&offer)) { named } else { offers };
    let own = offers.iter().filter(is_visible).map(|(_, import)| import.clone());
    let rows: Vec<boot::Row> = boot::rows(name).collect();
    let nearest = rows.iter().filter_map(|row| row.distance(version)).min();
    let library = rows.iter().filter(|row| row.distance(version) == nearest).map(|row| {
        let facts = row.facts();
        // Names that GHC numbers or prefixes mean something else in another version.
        let unstable = name.starts_with('$') || name.ends_with(|c: char| c.is_ascii_digit());
        Import {
            module: row.module.to_owned(),
            guessed: nearest != Some(0) && unstable,
            facts,
            definition: None,
            is_in_run: false,
        }
    });
    let fits = |import: &Import| {
        fields.is_none_or(|fields| import.facts.role != Role::Constructor || import.facts.arity == fields)
    };
    let mut candidates: Vec<(Fit, Import)> = own
        .chain(library)
        .filter(fits)
        .filter_map(|import| Some((fit(qualifier, &import, &dump.module)?, import)))
        .collect();
    let everyone_agrees = candidates.iter().map(|(_, import)| shape(&import.facts)).all_equal();
    let best = candidates.iter().map(|&(fit, _)| fit).min()?;
    candidates.retain(|&(fit, _)| fit == best);
    // Where prefixes are suppressed, the lack of one does not speak for `Prelude`.
    let is_blind = qualifier.is_none() && best != Fit::Exact && !dump.dialect.has_module_prefixes;
    let contested = if is_blind {
        !everyone_agrees
    } else {
        !candidates.iter().map(|(_, import)| shape(&import.facts)).all_equal()
    };
    let mut import = candidates.swap_remove(0).1;
    import.guessed |= contested || (best == Fit::Alias && import.definition.is_none());
    Some(import)
}

fn shape(facts: &Facts) -> (usize, Strictness, &[Rep]) {
    (facts.arity, facts.strictness, &facts.params)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    /// `Map.` or `Data.Map.` for `Data.Map.Internal`.
    Resembles,
    Alias,
    /// Without a qualifier, and from the same run or from where `Prelude` gets its names.
    Familiar,
    Unqualified,
}

const PRELUDE_SOURCES: [&str; 19] = [
    "Base",
    "Classes",
    "Types",
    "Prim",
    "List",
    "Enum",
    "Err",
    "Float",
    "Maybe",
    "Num",
    "Read",
    "Real",
    "Show",
    "Data.Foldable",
    "Data.Maybe",
    "Data.OldList",
    "Data.Tuple",
    "Control.Monad",
    "System.IO",
];

/// GHC 9.10 moved most of `base` under `GHC.Internal`.
fn moved(module: &str) -> &str {
    module.trim_start_matches("GHC.").trim_start_matches("Internal.")
}

fn fit(qualifier: Option<&str>, import: &Import, importer: &str) -> Option<Fit> {
    let module = &*import.module;
    let Some(qualifier) = qualifier else {
        let is_familiar = import.definition.is_some() || PRELUDE_SOURCES.contains(&moved(module));
        return Some(if module == importer {
            Fit::Exact
        } else if is_familiar {
            Fit::Familiar
        } else {
            Fit::Unqualified
        });
    };
    if qualifier == module || (qualifier.contains('.') && moved(qualifier) == moved(module)) {
        Some(Fit::Exact)
    } else if qualifier
        .split('.')
        .all(|part| matches!(part, "Strict" | "Lazy") || module.split('.').any(|own| own == part))
    {
        Some(Fit::Resembles)
    } else {
        (!qualifier.contains('.') && qualifier != importer).then_some(Fit::Alias)
    }
}
