//! The heap by family and by closure type.

use askama::Template;
use serde::Deserialize;
use thunkscope_analysis::links::LinkedHeap;
use thunkscope_analysis::model::{Object, Quantity};
use thunkscope_analysis::queries::Series;
use thunkscope_analysis::queries::closures::{self, ClosureRow};
use thunkscope_ghc_core::explain::Family;
use thunkscope_text::format::{percent, share};
use thunkscope_text::{Text, text};

use super::{Page, lacking};
use crate::web::request::RunView;
use crate::web::views::{Cell, Chip, Column, Filter, HeapChart, Section, Stat, Tab, Table};

#[derive(Deserialize)]
struct ClosuresQuery {
    family: Option<Family>,
}

#[derive(Template)]
#[template(path = "pages/closures.html")]
struct ClosuresPage {
    shares: Vec<Stat>,
    chart: Option<HeapChart>,
    families: Vec<Tab>,
    filter: Filter,
    table: Table,
    guide: String,
}

pub fn show(view: &RunView) -> Page {
    let here = &view.here;
    let heap = closures::heap_by_type(view.links());
    if heap.is_none() && view.build().is_empty() {
        let remedy = "Run with `+RTS -hT` and add the `.hp` file. That needs no profiled build.";
        return lacking(view, Section::Closures, "No closure types", remedy);
    }
    let query: ClosuresQuery = here.read()?;
    let rows = closures::table(view.links(), query.family, &here.read()?).map(|own| row(view, own));
    let columns = vec![
        Column::text("Closure type"),
        Column::wide("What it is"),
        Column::figure("Peak live"),
        Column::figure("Mean live"),
        Column::figure("Sites"),
    ];
    let mut families = vec![("all", "All")];
    families.extend(Family::ALL.map(|family| (family.singular(), family.plural())));
    let page = ClosuresPage {
        shares: heap.map(shares).unwrap_or_default(),
        chart: heap.map(|linked| HeapChart::linked(view, linked, &Series::of_families(linked), (1040, 260))),
        families: Tab::choices(here, "family", &families),
        filter: Filter::new(here, "filter", "Filter closure types"),
        table: Table::paged("Closure types", columns, rows, here, "page"),
        guide: view.urls.guide("closures"),
    };
    view.page(Section::Closures, "Closure types", &page)
}

fn shares(linked: LinkedHeap) -> Vec<Stat> {
    let stat = |(family, bytes): (Family, u64)| {
        let label = format!(
            "{} · {}",
            family.plural().to_lowercase(),
            percent(share(bytes, linked.heap.peak()))
        );
        Stat::of(Quantity::live(bytes), &label)
    };
    closures::families_at_peak(linked).into_iter().map(stat).collect()
}

fn row(view: &RunView, row: ClosureRow) -> Vec<Cell> {
    let meaning = match &row.object {
        Object::Constructor(_) if row.family != Family::Constructor => Text::default(),
        Object::Constructor(constructor) => match &constructor.module {
            Some(module) => text!("A constructor of `{module}`", module),
            None => text!("A constructor"),
        },
        closure => closure.closure_type().map(|own| own.summary()).unwrap_or_default(),
    };
    let chip = Chip {
        link: view.object_link(&row.object),
        family: row.family,
        bytes: None,
        is_guess: false,
    };
    vec![
        Cell::Chip(chip),
        Cell::prose(meaning),
        row.peak.map_or(Cell::Empty, Cell::bytes),
        row.mean.map_or(Cell::Empty, Cell::bytes),
        Cell::count(row.sites as u64),
    ]
}
