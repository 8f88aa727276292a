//! The heap by family and by closure type.

use askama::Template;
use serde::Deserialize;
use thunkscope_analysis::format::{self, share};
use thunkscope_formats::{Breakdown, ConstructorLabel};
use thunkscope_ghc_core::explain::{ClosureType, Family};

use super::{Page, lacking};
use crate::web::context::{RunView, Section};
use crate::web::views::{Cell, Chip, Column, Filter, HeapChart, Stat, Tab, Table};

#[derive(Template)]
#[template(path = "pages/closures.html")]
struct Closures {
    shares: Vec<Stat>,
    chart: Option<HeapChart>,
    families: Vec<Tab>,
    filter: Filter,
    table: Table,
    guide: String,
}

#[derive(Deserialize)]
struct Chosen {
    family: Option<Family>,
}

pub fn show(view: &RunView) -> Page {
    let (run, here) = (&*view.run, &view.here);
    let heap = run.heap_by(Breakdown::ClosureType);
    if heap.is_none() && run.program.modules.is_empty() {
        return lacking(
            view,
            Section::Closures,
            "No closure types",
            "Run with `+RTS -hT` and add the `.hp` file. That needs no profiled build.",
        );
    }
    let rows = run
        .closure_table(
            here.get("filter").unwrap_or_default(),
            here.read::<Chosen>()?.family,
            view.here.page_number("page"),
        )
        .map(|row| {
            let meaning = ClosureType::named(&row.label).map(|closure_type| {
                closure_type
                    .meaning
                    .split(". ")
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches('.')
                    .to_owned()
            });
            let home = ConstructorLabel::parse(&row.label).map(|label| format!("A constructor of `{}`", label.module));
            vec![
                Cell::Chip(Chip {
                    link: view.closure_link(&row.label),
                    family: row.family,
                    bytes: None,
                    is_guess: false,
                }),
                Cell::prose(meaning.or(home).unwrap_or_else(|| {
                    if row.family == Family::Constructor {
                        "A constructor"
                    } else {
                        ""
                    }
                    .to_owned()
                })),
                row.peak.map_or(Cell::Empty, Cell::bytes),
                row.mean.map_or(Cell::Empty, Cell::bytes),
                Cell::count(row.sites as u64),
            ]
        });
    let columns = vec![
        Column::text("Closure type"),
        Column::wide("What it is"),
        Column::figure("Peak live"),
        Column::figure("Mean live"),
        Column::figure("Sites"),
    ];
    let shares = heap.iter().flat_map(|linked| {
        let stat = |own: thunkscope_analysis::queries::FamilyShare| {
            Stat::bytes(
                own.bytes,
                true,
                &format!(
                    "{} · {}",
                    own.family.plural().to_lowercase(),
                    format::percent(share(own.bytes, linked.heap.peak()))
                ),
            )
        };
        linked.families_at_peak().into_iter().map(stat)
    });
    let families: Vec<(&str, &str)> = [("all", "All")]
        .into_iter()
        .chain(Family::ALL.map(|family| (family.singular(), family.plural())))
        .collect();
    let page = Closures {
        shares: shares.collect(),
        chart: heap.map(|linked| HeapChart::linked(view, linked, &linked.family_series(), (1040, 260))),
        families: Tab::choices(here, "family", &families),
        filter: Filter::new(here, "filter", "Filter closure types"),
        table: Table::paged("Closure types", columns, rows, here, "page"),
        guide: view.urls.guide("closures"),
    };
    view.page(Section::Closures, "Closure types", &page)
}
