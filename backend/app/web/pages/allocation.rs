//! The expressions of the ordinary build, by what they allocate.

use askama::Template;
use thunkscope_analysis::queries::allocation;
use thunkscope_text::format::grouped;

use super::{Page, lacking};
use crate::web::request::RunView;
use crate::web::views::{Filter, Link, Section, Table, expression_columns, expression_row};

#[derive(Template)]
#[template(path = "pages/allocation.html")]
struct AllocationPage {
    total: String,
    samples: String,
    filter: Filter,
    exports: Vec<Link>,
    table: Table,
}

pub fn show(view: &RunView) -> Page {
    let view = &view.around_samples();
    let Some(samples) = view.links().samples() else {
        let remedy = "`thunkscope record` samples the ordinary build, on x86-64 Linux.";
        return lacking(view, Section::Allocation, "No samples of allocation", remedy);
    };
    let here = &view.here;
    let rows = allocation::table(samples, &here.read()?).map(|own| expression_row(view, samples, own));
    let page = AllocationPage {
        total: samples.profile.alloc.quantity().with_noun(),
        samples: grouped(samples.profile.alloc.samples),
        filter: Filter::new(here, "filter", "Filter by function or closure type"),
        exports: view.downloads(&[("CSV", "csv", "expressions")]),
        table: Table::paged("Expressions", expression_columns(), rows, here, "page"),
    };
    view.page(Section::Allocation, "Allocation", &page)
}
