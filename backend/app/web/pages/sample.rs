//! The heap at one moment.

use askama::Template;
use thunkscope_analysis::format;
use thunkscope_analysis::queries::Page as Rows;
use thunkscope_formats::Breakdown;

use super::Page;
use crate::render::colour::Colour;
use crate::render::flame::Colouring;
use crate::web::context::{RunView, Section};
use crate::web::views::{Cell, Column, FlameView, Link, Stat, Tab, Table};

#[derive(Template)]
#[template(path = "pages/sample.html")]
struct SamplePage {
    title: String,
    heap: Link,
    stats: Vec<Stat>,
    steps: Vec<Tab>,
    exports: Vec<Link>,
    flame: Option<FlameView>,
    table: Table,
}

pub fn show(view: &RunView) -> Page {
    let (run, here) = (&*view.run, &view.here);
    here.required("at")?;
    let linked = view.chosen().heap()?;
    let (heap, index) = (&linked.heap, view.chosen().sample(linked)?);
    let sample = &heap.samples()[index];
    let step = |text: &str, at: String, current: bool| Tab {
        link: Link::new(text, here.without(&["page"]).with("at", at)),
        current,
    };
    let neighbour =
        |text: &str, index: Option<usize>| Some(step(text, heap.samples().get(index?)?.seconds.to_string(), false));
    let steps = [
        neighbour("← Earlier", index.checked_sub(1)),
        Some(step("Peak", "peak".to_owned(), sample.total == heap.peak())),
        neighbour("Later →", Some(index + 1)),
    ];
    let rows = Rows::sorted(heap.cells(sample).collect(), view.here.page_number("page"), |a, b| {
        b.1.cmp(&a.1).then(a.0.cmp(&b.0))
    })
    .map(|(band, bytes)| {
        let (label, centres) = (run.whole_label(linked, band), run.band_links(linked, band).centres);
        vec![
            Cell::Swatch(
                Colour::of_band(&label, heap.breakdown),
                Link::new(&label, view.band_url(linked, band)),
            ),
            Cell::names(centres.iter().map(|centre| view.centre_ref_link(centre)), 2),
            Cell::bytes(bytes),
            Cell::share(bytes, sample.total),
        ]
    });
    let stacks = (heap.breakdown == Breakdown::CostCentre)
        .then(|| view.chosen().stacks())
        .transpose()?;
    let page = SamplePage {
        title: format!("The heap at {}", format::seconds(sample.seconds)),
        heap: Link::new(&format!("Heap by {}", heap.breakdown.noun()), view.heap_url(linked)),
        stats: vec![
            Stat::bytes(sample.total, true, "live"),
            Stat::new(format!("{} of {}", index + 1, heap.samples().len()), "sample"),
        ],
        steps: steps.into_iter().flatten().collect(),
        exports: if stacks.is_some() {
            view.exports(&[
                ("flame-svg", "SVG"),
                ("folded", "Folded stacks"),
                ("pprof", "pprof"),
                ("speedscope", "speedscope"),
            ])
        } else {
            Vec::new()
        },
        flame: stacks.map(|stacks| FlameView::new(view, &stacks.tree, &stacks.query, stacks.unit, Colouring::Module)),
        table: Table::paged(
            "Bands",
            vec![
                Column::wide("Band"),
                Column::text("Cost centres"),
                Column::figure("Live"),
                Column::figure("Share"),
            ],
            rows,
            here,
            "page",
        ),
    };
    view.page(Section::Heap, &page.title, &page)
}
