//! The modules of a run, and their bindings.

use askama::Template;
use thunkscope_ghc_core::print::{Detail, tidy};
use thunkscope_ghc_core::zencoding::Symbol;

use super::{Page, lacking};
use crate::web::context::{RunView, Section};
use crate::web::views::{Cell, Column, Filter, Link, Prose, Tab, Table};

const LISTED_MODULES: usize = 400;

#[derive(Template)]
#[template(path = "pages/core.html")]
struct CorePage {
    modules: Vec<(Tab, usize)>,
    unlisted: usize,
    filter: Filter,
    decoded: Option<Prose>,
    table: Table,
    guide: String,
}

pub fn show(view: &RunView) -> Page {
    let (run, here) = (&*view.run, &view.here);
    if run.program.modules.is_empty() {
        return lacking(
            view,
            Section::Core,
            "No Core",
            "Build with `-ddump-simpl -ddump-stg-final -ddump-to-file`, and add the dumps or the whole build folder.",
        );
    }
    let (filter, chosen) = (here.get("filter").unwrap_or_default(), here.get("module"));
    let rows = run
        .binding_table(chosen, filter, view.here.page_number("page"))
        .map(|row| {
            let module = &run.program[row.definition.module];
            let (dump, binding) = (&module.dump, module.dump.tree.bindings[row.definition.binding]);
            let ty = tidy(
                dump.slice(dump.tree.binders[binding.binder].ty),
                Detail::default(),
                dump.dialect.has_uniques,
            );
            vec![
                Cell::Name(view.binding_link(row.definition)),
                Cell::Muted(module.name().to_owned()),
                Cell::Code(thunkscope_analysis::format::shortened(&ty, 140)),
                Cell::count(row.sites as u64),
                row.centre
                    .map_or(Cell::Empty, |centre| Cell::Name(view.centre_link(centre))),
            ]
        });
    let columns = vec![
        Column::text("Binding"),
        Column::text("Module"),
        Column::wide("Type"),
        Column::figure("Sites"),
        Column::text("Dearest centre"),
    ];
    let tab = |text: &str, name: Option<&str>| Tab {
        link: Link::new(text, here.without(&["page"]).with("module", name.unwrap_or_default())),
        current: chosen == name,
    };
    let listed = run
        .program
        .modules
        .iter()
        .take(LISTED_MODULES)
        .map(|module| (tab(module.name(), Some(module.name())), module.sites.len()));
    let page = CorePage {
        modules: [(tab("All modules", None), run.site_ids().count())]
            .into_iter()
            .chain(listed)
            .collect(),
        unlisted: run.program.modules.len().saturating_sub(LISTED_MODULES),
        filter: Filter::new(here, "filter", "Filter by name, or paste a linker symbol"),
        decoded: Symbol::find_in(filter).map(|symbol| {
            Prose(format!(
                "That symbol is the {} of `{}`.",
                symbol.role,
                symbol.qualified()
            ))
        }),
        table: Table::paged("Bindings", columns, rows, here, "page"),
        guide: view.urls.guide("core"),
    };
    view.page(Section::Core, "Core", &page)
}
