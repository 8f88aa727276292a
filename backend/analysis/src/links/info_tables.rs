//! What info tables say about the bands of a `-hi` profile, whose labels are addresses.

use thunkscope_formats::{DescriptionLabel, Heap, InfoTable};
use thunkscope_ghc_core::explain::ClosureType;
use thunkscope_ghc_core::{TypeName, names, types};

use super::site_index::SiteIndex;
use crate::model::{Build, FileId, Log, Object, SiteId};

/// The heap's own log or, for a `.hp`, the log of the same program that knows most of its addresses.
pub fn find_log(logs: &[Log], file: FileId, heap: &Heap) -> Option<usize> {
    let mut best = None;
    for (index, log) in logs.iter().enumerate() {
        let is_own = log.file == file;
        if is_own || program(&log.trace.command) == program(&heap.command) {
            let known = heap
                .labels()
                .iter()
                .filter(|label| log.trace.info_table(label).is_some())
                .count();
            if known > 0 {
                best = best.max(Some((is_own, known, index)));
            }
        }
    }
    best.map(|(.., index)| index)
}

fn program(command: &str) -> &str {
    let path = command.split_whitespace().next().unwrap_or_default();
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.trim_end_matches(".exe")
}

/// `None` for a constructor.
pub fn closure<'a>(table: &InfoTable<'a>) -> Option<DescriptionLabel<'a>> {
    table.constructor().is_none().then(|| DescriptionLabel {
        module: table.module,
        name: table.closure(),
    })
}

pub fn sites(build: &Build, index: SiteIndex, table: &InfoTable, trusts_unique: bool) -> Vec<SiteId> {
    let mut sites = match closure(table) {
        Some(closure) => index.of_closure(closure, trusts_unique),
        None => index.building(&Object::parse(table.constructor().unwrap_or_default())),
    };
    // With `-fdistinct-constructor-tables`, each module has its own tables for the constructors that it builds.
    let is_shared = table.constructor().is_some() && table.name.strip_suffix("_con_info") == table.constructor();
    if !is_shared {
        let closure_type = ClosureType::numbered(table.closure_type).map(|closure_type| closure_type.name);
        sites.retain(|&id| {
            let (module, site) = build.site(id);
            let may_have_shape = site.doubt.is_some() || Some(site.shape.closure_type) == closure_type;
            module.name() == table.module && may_have_shape
        });
    }
    // Without a unique to go by, the type may still tell namesakes apart.
    if let Some(ty) = types::head(table.ty).map(TypeName::Named) {
        let has_type = |&site: &SiteId| index.type_of(site).as_ref() == Some(&ty);
        if sites.iter().any(has_type) {
            sites.retain(has_type);
        }
    }
    sites
}

/// `THUNK_1_0 :: Int in observe (Main.hs:11:46-52)`.
pub fn describe(table: &InfoTable) -> String {
    let closure_type = ClosureType::numbered(table.closure_type).map(|closure_type| closure_type.name);
    let object = table.constructor().or(closure_type);
    let mut label = object
        .unwrap_or_else(|| names::without_unique(table.closure()))
        .to_owned();
    if !table.ty.is_empty() {
        label += &format!(" :: {}", table.ty);
    }
    let place = if table.label.is_empty() {
        table.module
    } else {
        table.label
    };
    if !place.is_empty() {
        label += &format!(" in {place}");
    }
    if !table.source.is_empty() {
        label += &format!(" ({})", table.source);
    }
    label
}
