//! Picks one build of each module from all the dumps of a run.
//!
//! A build folder holds a module once for each way (`M`, `M.p`, `M.thr_p`), and a `Main` for each
//! program. The profile decides: its centres exist only in the dump that it was compiled from.

use std::cmp::Reverse;

use foldhash::HashSet;
use indexmap::IndexMap;
use thunkscope_ghc_core::syntax::{Expr, Language};
use thunkscope_ghc_core::{Dump, ModuleDumps};

use crate::run::FileId;

pub struct Chosen {
    pub dumps: ModuleDumps,
    pub file: FileId,
    pub stg_file: Option<FileId>,
}

/// What the profiles say about the build that they measured.
pub struct Measured<'a> {
    pub profiled: bool,
    /// The module and name of each cost centre.
    pub centres: HashSet<(&'a str, &'a str)>,
}

pub fn choose(dumps: Vec<(FileId, Dump)>, measured: &Measured, path_of: impl Fn(FileId) -> String) -> Vec<Chosen> {
    let mut by_module: IndexMap<String, Vec<(FileId, Dump)>> = IndexMap::new();
    for (file, dump) in dumps {
        by_module.entry(dump.module.clone()).or_default().push((file, dump));
    }
    by_module.sort_keys();
    let stem = |file| path_of(file).split(".dump-").next().map(str::to_owned);
    let mut chosen = Vec::new();
    for mut candidates in by_module.into_values() {
        if candidates.len() > 1 {
            candidates.sort_by_cached_key(|(_, dump)| Reverse(fitness(dump, measured)));
        }
        // Two packages may each have a module of this name.
        while !candidates.is_empty() {
            let (file, main) = candidates.remove(0);
            let is_same_module = |(_, other): &mut (FileId, Dump)| {
                main.unit.is_none() || other.unit.is_none() || main.unit == other.unit
            };
            let others: Vec<_> = candidates.extract_if(.., is_same_module).collect();
            let stg = others
                .into_iter()
                .filter(|(_, other)| main.language == Language::Core && other.language == Language::Stg);
            let (stg_file, stg) = stg.min_by_key(|&(other, _)| stem(other) != stem(file)).unzip();
            chosen.push(Chosen {
                dumps: ModuleDumps { main, stg },
                file,
                stg_file,
            });
        }
    }
    chosen
}

fn fitness(dump: &Dump, measured: &Measured) -> impl Ord + use<> {
    let tree = &dump.tree;
    let ticks = tree
        .bindings
        .indices()
        .flat_map(|id| tree.exprs_of(id))
        .filter_map(|expr| match tree[expr] {
            Expr::Tick { kind, label, .. } if kind.is_cost_centre() => Some(dump.slice(label)),
            _ => None,
        });
    let names = ticks.chain(tree.bindings.indices().map(|id| dump.bare_binding_name(id)));
    let known: HashSet<&str> = names
        .filter(|&name| measured.centres.contains(&(&*dump.module, name)))
        .collect();
    let dialect = dump.dialect;
    (
        dump.language == Language::Core,
        dump.profiled == measured.profiled,
        known.len(),
        dialect.has_id_info,
        dialect.has_types,
        dump.pass == "Tidy Core",
    )
}
