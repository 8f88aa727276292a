//! What an eventlog's info tables say about the bands of a `-hi` profile, whose labels are addresses.

use thunkscope_formats::{BandId, Breakdown, DescriptionLabel, Heap, InfoTable, SourceSpan, Trace};
use thunkscope_ghc_core::explain::ClosureType;
use thunkscope_ghc_core::{TypeName, names, types};

use crate::run::{FileId, LinkedHeap, Run, SiteId};
use crate::sources::SourcePlace;

impl Run {
    /// The heap's own log or, for a `.hp`, the log of the same program that knows most of its addresses.
    pub(super) fn trace_with_tables(&self, file: FileId, heap: &Heap) -> Option<usize> {
        let known = |trace: &Trace| {
            heap.labels()
                .iter()
                .filter(|label| trace.info_table(label).is_some())
                .count()
        };
        let fitting = self
            .traces
            .iter()
            .enumerate()
            .filter(|(_, (own, trace))| *own == file || program(&trace.command) == program(&heap.command));
        let ranked = fitting.map(|(index, (own, trace))| ((*own == file, known(trace)), index));
        ranked
            .filter(|((_, known), _)| *known > 0)
            .max()
            .map(|(_, index)| index)
    }

    pub fn info_table(&self, linked: &LinkedHeap, band: BandId) -> Option<InfoTable<'_>> {
        let trace = (linked.heap.breakdown == Breakdown::InfoTable).then(|| self.heap_links(linked).trace)??;
        self.traces[trace].1.info_table(&linked.heap.labels()[band])
    }

    pub fn source_of_table(&self, table: &InfoTable) -> Option<SourcePlace<'_>> {
        self.source_at(&SourceSpan::parse(table.source)?, table.module)
    }

    pub(super) fn sites_of_table(&self, linked: &LinkedHeap, table: &InfoTable) -> Vec<SiteId> {
        let closure_type = ClosureType::numbered(table.closure_type).map(|closure_type| closure_type.name);
        let mut sites = match table.constructor() {
            Some(constructor) => self.sites_building(constructor),
            None => {
                let is_recompiled = self
                    .heap_links(linked)
                    .recompiled
                    .iter()
                    .any(|module| module == table.module);
                self.sites_of_closure(
                    &DescriptionLabel {
                        module: table.module,
                        name: table.closure(),
                    },
                    !is_recompiled,
                )
            }
        };
        // With `-fdistinct-constructor-tables`, each module has its own tables for the constructors that it builds.
        let is_shared = table.name.strip_suffix("_con_info") == table.constructor();
        sites.retain(|&id| {
            let (module, site) = self.site(id);
            (is_shared && table.constructor().is_some())
                || module.name() == table.module
                    && (Some(site.shape.closure_type) == closure_type || site.doubt.is_some())
        });
        // Without a unique to go by, the type may still tell namesakes apart.
        let has_type = |&id: &SiteId| matches!(TypeName::of_site(self.site(id).0, self.site(id).1), Some(TypeName::Named(ty)) if types::head(table.ty).is_some_and(|own| own == ty));
        if sites.iter().any(has_type) {
            sites.retain(has_type);
        }
        sites
    }
}

fn program(command: &str) -> &str {
    let path = command.split_whitespace().next().unwrap_or_default();
    path.rsplit(['/', '\\']).next().unwrap_or(path).trim_end_matches(".exe")
}

/// `THUNK_1_0 :: Int in observe (Main.hs:11:46-52)`.
pub(super) fn describe(table: &InfoTable) -> String {
    let closure_type = ClosureType::numbered(table.closure_type).map(|closure_type| closure_type.name);
    let object = table
        .constructor()
        .or(closure_type)
        .unwrap_or_else(|| names::without_unique(table.closure()));
    let part = |before: &str, text: &str, after: &str| {
        if text.is_empty() {
            String::new()
        } else {
            format!("{before}{text}{after}")
        }
    };
    let place = if table.label.is_empty() {
        table.module
    } else {
        table.label
    };
    [
        object.to_owned(),
        part(" :: ", table.ty, ""),
        part(" in ", place, ""),
        part(" (", table.source, ")"),
    ]
    .concat()
}
