//! Ticky's counters, each with the binding and site that it counts.

use askama::Template;
use thunkscope_analysis::links::LinkedCounters;
use thunkscope_analysis::queries::counters;
use thunkscope_formats::CounterName;

use super::{Page, lacking};
use crate::web::request::RunView;
use crate::web::views::{Cell, Chip, Column, Filter, Link, Section, Tab, Table};

#[derive(Template)]
#[template(path = "pages/counters.html")]
struct CountersPage {
    files: Vec<Tab>,
    filter: Filter,
    table: Table,
}

pub fn show(view: &RunView) -> Page {
    let here = &view.here;
    let all = &view.run().outputs.counters;
    let names = all.iter().map(|own| view.run().file_name(own.file));
    let chosen = all.position(|own| here.get("file") == Some(view.run().file_name(own.file)));
    let Some(id) = chosen.or(all.indices().next()) else {
        let remedy = "Build with `-ticky -ticky-allocd`, run with `+RTS -r`, and add the `.ticky` file.";
        return lacking(view, Section::Counters, "No counters", remedy);
    };
    let view = &view.around(all[id].file);
    let linked = view.links().counters_by_id(id);
    let total = linked.total_alloc();
    let rows = counters::table(linked, &here.read()?).map(|index| row(view, linked, index, total));
    let page = CountersPage {
        files: Tab::files(here, "file", names),
        filter: Filter::new(here, "filter", "Filter by name or module"),
        table: Table::paged("Counters", columns(), rows, here, "page").sortable(here, "alloc"),
    };
    view.page(Section::Counters, "Counters", &page)
}

pub fn table(view: &RunView, counters: LinkedCounters, rows: impl Iterator<Item = usize>) -> Table {
    let total = counters.total_alloc();
    Table::new(
        "Counters",
        columns(),
        rows.map(|index| row(view, counters, index, total)),
    )
    .without_empty_columns()
}

fn columns() -> Vec<Column> {
    vec![
        Column::text("Code"),
        Column::text("Module"),
        Column::wide("In binding"),
        Column::text("Site"),
        Column::figure("Allocates").sorting("alloc"),
        Column::figure("Share"),
        Column::figure("Entries").sorting("entries"),
        Column::figure("Its own closures").sorting("allocd"),
    ]
}

fn row(view: &RunView, counters: LinkedCounters, index: usize, total: u64) -> Vec<Cell> {
    let counter = &counters.rows[index];
    let link = counters.links[index];
    let name = CounterName::parse(&counter.name);
    vec![
        Cell::Name(Link::plain(name.map_or(&*counter.name, |name| name.name))),
        Cell::Muted(name.map(|name| name.module.to_owned()).unwrap_or_default()),
        link.binding.map_or(Cell::Muted(String::new()), |binding| {
            Cell::Name(view.binding_link(binding))
        }),
        link.site
            .map_or(Cell::Empty, |site| Cell::Chip(Chip::leading_to_site(view, site))),
        Cell::bytes(counter.alloc),
        Cell::share(counter.alloc, total),
        Cell::count(counter.entries),
        if counter.allocd > 0 {
            Cell::bytes(counter.allocd)
        } else {
            Cell::Empty
        },
    ]
}
