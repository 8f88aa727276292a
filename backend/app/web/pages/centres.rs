//! The table of all cost centres.

use askama::Template;
use thunkscope_analysis::queries::CentreQuery;

use super::{Page, lacking};
use crate::web::context::{RunView, Section};
use crate::web::views::{Cell, Column, Filter, Tab, Table};

#[derive(Template)]
#[template(path = "pages/centres.html")]
struct Centres {
    profiles: Vec<Tab>,
    filter: Filter,
    table: Table,
}

pub fn without_profile(view: &RunView, section: Section) -> Page {
    lacking(
        view,
        section,
        "No cost-centre profile",
        "Build with `-prof -fprof-auto`, run with `+RTS -P`, and add the `.prof` file.",
    )
}

/// Empty unless there is a choice.
pub fn profile_tabs(view: &RunView) -> Vec<Tab> {
    let names: Vec<(&str, &str)> = view
        .run
        .cost_profiles()
        .take(20)
        .map(|linked| view.run.file_name(linked.file))
        .map(|name| (name, name))
        .collect();
    if names.len() > 1 { Tab::choices(&view.here, "profile", &names) } else { Vec::new() }
}

pub fn show(view: &RunView) -> Page {
    let Some(linked) = view.profile() else { return without_profile(view, Section::Centres) };
    let (run, profile) = (&view.run, &linked.profile);
    let rows = run.centre_table(linked, &view.here.read::<CentreQuery>()?).map(|row| {
        vec![
            Cell::Name(view.centre_link(row.centre)),
            Cell::Muted(run.centres[row.centre].module.clone()),
            Cell::allocated(row.own.alloc, profile.exact),
            Cell::share(row.own.alloc, profile.total_alloc),
            Cell::allocated(row.inherited.alloc, profile.exact),
            Cell::share(row.own.ticks, profile.total_ticks),
            Cell::count(row.own.entries),
            row.bytes_per_entry().map_or(Cell::Empty, |bytes| Cell::allocated(bytes, profile.exact)),
            row.live_peak.map_or(Cell::Empty, Cell::bytes),
        ]
    });
    let columns = vec![
        Column::text("Cost centre").sorting("name"),
        Column::wide("Module").sorting("module"),
        Column::figure("Allocated").sorting("alloc"),
        Column::figure("Share"),
        Column::figure("With callees").sorting("inherited"),
        Column::figure("Time").sorting("time"),
        Column::figure("Entries").sorting("entries"),
        Column::figure("Per entry").sorting("per-entry"),
        Column::figure("Peak live").sorting("live"),
    ];
    let table = Table::paged("Cost centres", columns, rows, &view.here, "page").sortable(&view.here, "alloc");
    let page = Centres {
        profiles: profile_tabs(view),
        filter: Filter::new(&view.here, "filter", "Filter by name or module"),
        table,
    };
    view.page(Section::Centres, "Cost centres", &page)
}
