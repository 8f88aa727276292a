//! Ticky's counters, each with the binding and site that it counts.

use askama::Template;
use itertools::Itertools;
use thunkscope_analysis::Counters;
use thunkscope_analysis::queries::{Page as Rows, Pattern};
use thunkscope_formats::{Counter, CounterName};

use super::{Page, lacking};
use crate::web::context::{RunView, Section};
use crate::web::views::{Cell, Chip, Column, Filter, Link, Tab, Table};

#[derive(Template)]
#[template(path = "pages/counters.html")]
struct CountersPage {
    files: Vec<Tab>,
    filter: Filter,
    table: Table,
}

pub fn show(view: &RunView) -> Page {
    let (run, here) = (&*view.run, &view.here);
    let chosen = run
        .counters
        .iter()
        .find(|counters| here.get("file") == Some(run.file_name(counters.file)));
    let Some(counters) = chosen.or(run.counters.first()) else {
        let remedy = "Build with `-ticky -ticky-allocd`, run with `+RTS -r`, and add the `.ticky` file.";
        return lacking(view, Section::Counters, "No counters", remedy);
    };
    let pattern = Pattern::new(here.get("filter").unwrap_or_default());
    let figure: fn(&Counter) -> u64 = match here.get("sort") {
        Some("entries") => |counter| counter.entries,
        Some("allocd") => |counter| counter.allocd,
        _ => |counter| counter.alloc,
    };
    let mut matching = counters
        .rows
        .iter()
        .positions(|row| pattern.matches(&row.name))
        .collect_vec();
    matching.sort_by_key(|&row| std::cmp::Reverse(figure(&counters.rows[row])));
    if here.get("reverse") == Some("true") {
        matching.reverse();
    }
    let whole = total(counters);
    let rows = Rows::of(matching, view.here.page_number("page")).map(|index| row(view, counters, index, whole));
    let names = run
        .counters
        .iter()
        .map(|own| (run.file_name(own.file), run.file_name(own.file)))
        .collect_vec();
    let page = CountersPage {
        files: if names.len() > 1 {
            Tab::choices(here, "file", &names)
        } else {
            Vec::new()
        },
        filter: Filter::new(here, "filter", "Filter by name or module"),
        table: Table::paged("Counters", columns(), rows, here, "page").sortable(here, "alloc"),
    };
    view.page(Section::Counters, "Counters", &page)
}

pub fn table(view: &RunView, counters: &Counters, rows: impl Iterator<Item = usize>) -> Table {
    let whole = total(counters);
    Table::new(
        "Counters",
        columns(),
        rows.map(|index| row(view, counters, index, whole)),
    )
    .without_empty_columns()
}

fn total(counters: &Counters) -> u64 {
    counters.rows.iter().fold(0, |sum, row| row.alloc.saturating_add(sum))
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

fn row(view: &RunView, counters: &Counters, index: usize, whole: u64) -> Vec<Cell> {
    let (counter, link) = (&counters.rows[index], view.run.counter_links(counters)[index]);
    let name = CounterName::parse(&counter.name);
    vec![
        Cell::Name(Link::plain(name.map_or(&*counter.name, |name| name.name))),
        Cell::Muted(name.map(|name| name.module.to_owned()).unwrap_or_default()),
        link.binding.map_or(Cell::Muted(String::new()), |binding| {
            Cell::Name(view.binding_link(binding))
        }),
        link.site.map_or(Cell::Empty, |site| {
            Cell::Chip(Chip::of_site(&view.run, site, |label| {
                Link::new(label, view.site_url(site))
            }))
        }),
        Cell::bytes(counter.alloc),
        Cell::share(counter.alloc, whole),
        Cell::count(counter.entries),
        if counter.allocd > 0 {
            Cell::bytes(counter.allocd)
        } else {
            Cell::Empty
        },
    ]
}
