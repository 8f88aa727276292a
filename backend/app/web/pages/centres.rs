//! The table of all cost centres.

use askama::Template;
use thunkscope_analysis::LinkedProfile;
use thunkscope_analysis::queries::{CentreQuery, CentreSort};

use super::{Page, lacking};
use crate::web::context::{RunView, Section};
use crate::web::views::{Cell, Column, Filter, Link, Tab, Table};

#[derive(Template)]
#[template(path = "pages/centres.html")]
struct Centres {
    profiles: Vec<Tab>,
    groupings: Vec<Tab>,
    module: Option<Link>,
    filter: Filter,
    exports: Vec<Link>,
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
    if names.len() > 1 {
        Tab::choices(&view.here, "profile", &names)
    } else {
        Vec::new()
    }
}

pub fn show(view: &RunView) -> Page {
    let Some(linked) = view.profile() else {
        return without_profile(view, Section::Centres);
    };
    let (here, mut query) = (&view.here, view.here.read::<CentreQuery>()?);
    let has_alloc = linked.profile.has_alloc();
    if !has_alloc && query.sort == CentreSort::Alloc {
        query.sort = CentreSort::Time;
    }
    let table = if here.get("by") == Some("module") {
        module_table
    } else {
        centre_table
    }(view, linked, &query);
    let page = Centres {
        profiles: profile_tabs(view),
        groupings: Tab::choices(
            &here.without(&["module", "sort", "reverse"]),
            "by",
            &[("centre", "By cost centre"), ("module", "By module")],
        ),
        module: query
            .module
            .as_ref()
            .map(|module| Link::new(module, here.without(&["module", "page"]))),
        filter: Filter::new(here, "filter", "Filter by name or module"),
        exports: view.exports(&[("csv&table=centres", "CSV")]),
        table: if has_alloc {
            table.sortable(here, "alloc")
        } else {
            table.without_empty_columns().sortable(here, "time")
        },
    };
    view.page(Section::Centres, "Cost centres", &page)
}

fn module_table(view: &RunView, linked: &LinkedProfile, query: &CentreQuery) -> Table {
    let profile = &linked.profile;
    let rows = view.run.module_table(linked, query).map(|row| {
        vec![
            Cell::Name(view.module_link(row.module)),
            Cell::allocated(row.own.alloc, profile),
            Cell::share(row.own.alloc, profile.total_alloc),
            Cell::share(row.own.ticks, profile.total_ticks),
            Cell::entries(row.own.entries, profile),
            Cell::count(row.centres as u64),
        ]
    });
    let columns = vec![
        Column::wide("Module").sorting("module"),
        Column::figure("Allocated").sorting("alloc"),
        Column::figure("Share"),
        Column::figure("Time").sorting("time"),
        Column::figure("Entries").sorting("entries"),
        Column::figure("Cost centres"),
    ];
    Table::paged("Modules", columns, rows, &view.here, "page")
}

fn centre_table(view: &RunView, linked: &LinkedProfile, query: &CentreQuery) -> Table {
    let (run, profile) = (&view.run, &linked.profile);
    let rows = run.centre_table(linked, query).map(|row| {
        vec![
            Cell::Name(view.centre_link(row.centre)),
            Cell::Quiet(view.module_link(&run.centres[row.centre].module)),
            Cell::allocated(row.own.alloc, profile),
            Cell::share(row.own.alloc, profile.total_alloc),
            Cell::allocated(row.inherited.alloc, profile),
            Cell::share(row.own.ticks, profile.total_ticks),
            Cell::entries(row.own.entries, profile),
            row.bytes_per_entry()
                .map_or(Cell::Empty, |bytes| Cell::allocated(bytes, profile)),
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
    Table::paged("Cost centres", columns, rows, &view.here, "page")
}
