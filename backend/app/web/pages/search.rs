//! Search within a run. The dialog on every page shows this page's results.

use askama::Template;
use thunkscope_analysis::format::{bytes, shortened};

use super::Page;
use crate::web::context::{RunView, Section};
use crate::web::views::{Filter, Link};

#[derive(Template)]
#[template(path = "pages/search.html")]
struct SearchPage {
    filter: Filter,
    has_query: bool,
    /// Each kind of thing, with its hits and a word on each.
    groups: Vec<(&'static str, Vec<(Link, String)>)>,
}

pub fn show(view: &RunView) -> Page {
    let (run, text) = (&*view.run, view.here.get("q").unwrap_or_default());
    let hits = run.search(text, 6);
    let centres = hits.centres.iter().map(|&id| {
        (
            view.centre_link(id),
            format!("{} · {} allocated", run.centres[id].module, bytes(run.alloc(id))),
        )
    });
    let bindings = hits.bindings.iter().map(|&definition| {
        (
            view.binding_link(definition),
            run.program[definition.module].name().to_owned(),
        )
    });
    let bands = hits.bands.iter().map(|&(linked, band)| {
        (
            Link::new(
                &shortened(&run.band_label(linked, band), 70),
                view.band_url(linked, band),
            ),
            format!(
                "by {} · {} live",
                linked.heap.breakdown.noun(),
                bytes(linked.heap.peaks()[band])
            ),
        )
    });
    let modules = hits
        .modules
        .iter()
        .map(|&module| match run.modules_named(module).next() {
            Some(_) => (
                Link::new(module, view.url("/core").with("module", module)),
                "its Core".to_owned(),
            ),
            None => (view.module_link(module), "its cost centres".to_owned()),
        });
    let mut groups = vec![
        ("Cost centres", centres.collect::<Vec<_>>()),
        ("Bindings", bindings.collect()),
        (
            "Closure types",
            hits.closure_types
                .iter()
                .map(|label| (view.closure_link(label), String::new()))
                .collect(),
        ),
        ("Bands", bands.collect()),
        ("Modules", modules.collect()),
    ];
    groups.retain(|(_, hits)| !hits.is_empty());
    view.page(
        Section::None,
        "Search",
        &SearchPage {
            filter: Filter::new(&view.here, "q", "Search this run"),
            has_query: !text.is_empty(),
            groups,
        },
    )
}
