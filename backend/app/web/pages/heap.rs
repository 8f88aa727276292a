//! A heap profile: its chart, and the table of its bands.

use askama::Template;
use thunkscope_analysis::LinkedHeap;
use thunkscope_analysis::format::{self, plural};
use thunkscope_analysis::queries::{BandFigures, BandQuery, Layer, LayerKind, Series, TimeRange};
use thunkscope_formats::Breakdown;

use super::{Page, lacking};
use crate::render::chart::Chart;
use crate::render::colour::Colour;
use crate::web::context::{RunView, Section};
use crate::web::urls::Url;
use crate::web::views::{Cell, Column, Filter, HeapChart, Link, Prose, Tab, Table};

#[derive(Template)]
#[template(path = "pages/heap.html")]
struct HeapPage {
    noun: &'static str,
    summary: String,
    about: Prose,
    heaps: Vec<Tab>,
    modes: Vec<Tab>,
    counts: Vec<Tab>,
    filter: Filter,
    /// The view without its time range, and that range as it was typed.
    range: Url,
    from: String,
    to: String,
    /// What narrows the view, each with a link that undoes it.
    narrowings: Vec<Link>,
    peak: Option<Link>,
    exports: Vec<Link>,
    chart: HeapChart,
    phases: Vec<Link>,
    table: Table,
}

pub fn heap_tabs(view: &RunView, base: &Url, current: Option<&LinkedHeap>) -> Vec<Tab> {
    let heaps = &view.run.heaps;
    let tab = |linked: &LinkedHeap| {
        let (name, breakdown) = (view.run.file_name(linked.file), linked.heap.breakdown);
        let is_alone = heaps.iter().filter(|other| other.heap.breakdown == breakdown).count() == 1;
        let text = if is_alone {
            breakdown.noun().to_owned()
        } else {
            format!("{} ({name})", breakdown.noun())
        };
        Tab {
            link: Link::new(&text, base.with("heap", name)),
            current: current.is_some_and(|current| current.file == linked.file),
        }
    };
    heaps.iter().take(40).map(tab).collect()
}

pub fn about(breakdown: Breakdown) -> &'static str {
    match breakdown {
        Breakdown::CostCentre => {
            "Each band is what one cost-centre stack allocated and is still alive. Its label reads from the innermost centre outwards."
        }
        Breakdown::ClosureType => "Each band is one constructor, or one layout of thunk or function.",
        Breakdown::Type => {
            "Each band is the values of one type, evaluated or not. `*` is an unknown type, and `->` starts a function's."
        }
        Breakdown::Description => "Each band is one constructor, or one thunk or function as STG names it.",
        Breakdown::InfoTable => {
            "Each band is the objects that one piece of code built. A bare address has no entry in the map: it is the runtime's own, such as the stack, or of a library built without `-finfo-table-map`."
        }
        Breakdown::Module => "Each band is what the cost centres of one module allocated and is still alive.",
        Breakdown::Retainer => {
            "Each band is what one set of retainers keeps alive. A retainer is a thunk, a stack or a mutable object, named by the cost centre that built it."
        }
        Breakdown::Biography => {
            "`LAG` has been built and not yet used. `USE` is between its first use and its last. `DRAG` will not be used again. `VOID` is never used. `INHERENT_USE` is not tracked."
        }
        Breakdown::Era => "Each band is what was allocated during one era and is still alive.",
    }
}

pub fn show(view: &RunView) -> Page {
    let Some(linked) = view.heap()? else {
        return lacking(
            view,
            Section::Heap,
            "No heap profile",
            "Run with `+RTS -hT`, or a profiled build with `+RTS -P -hc`, and add the `.hp` file.",
        );
    };
    let (heap, here, query) = (&linked.heap, &view.here, view.here.read::<BandQuery>()?);
    let figures = linked.figures(query.range());
    let series = view.run.heap_series(linked, &figures, &query);
    let href = |layer: &Layer| match layer.kind {
        LayerKind::Band(band) if query.only.is_some() => Some(view.band_url(linked, band).to_string()),
        LayerKind::Band(band) => Some(here.with("only", &heap.labels()[band]).to_string()),
        _ => None,
    };
    let mut narrowings: Vec<Link> = time_narrowing(here, query.range(), heap.duration).into_iter().collect();
    narrowings.extend(
        query
            .only
            .as_ref()
            .map(|label| Link::new(&format::shortened(label, 50), here.without(&["only"]))),
    );
    let default_count = Series::DEFAULT_BANDS.to_string();
    let mut counts = Tab::choices(
        here,
        "bands",
        &[(&default_count, &default_count), ("5", "5"), ("25", "25"), ("40", "40")],
    );
    counts.swap(0, 1);
    let moment = view.url("/sample").with("heap", view.run.file_name(linked.file));
    let page = HeapPage {
        noun: heap.breakdown.noun(),
        summary: format!(
            "{} at the peak · {} · {}",
            format::bytes(heap.peak()),
            plural(heap.samples().len(), "sample"),
            plural(heap.bands().count(), "band")
        ),
        about: Prose(about(heap.breakdown).to_owned()),
        heaps: heap_tabs(view, &view.url("/heap"), Some(linked)),
        modes: Tab::choices(
            here,
            "mode",
            &[("stacked", "Stacked"), ("normalised", "Normalised"), ("lines", "Lines")],
        ),
        counts,
        range: here.without(&["from", "to", "page"]),
        from: here.get("from").unwrap_or_default().to_owned(),
        to: here.get("to").unwrap_or_default().to_owned(),
        filter: Filter::new(here, "filter", "Filter bands"),
        narrowings,
        peak: (heap.peak() > 0).then(|| Link::new("The heap at its peak", moment.with("at", "peak"))),
        exports: view.exports(&[
            ("heap-svg", "SVG"),
            ("csv&table=bands", "Bands as CSV"),
            ("csv&table=samples", "Samples as CSV"),
        ]),
        chart: HeapChart::new(
            &Chart::new(&series, heap.breakdown, view.chosen().mode()?),
            HeapChart::WIDE,
            Some(moment.to_string()),
            href,
        ),
        phases: super::runtime::phase_links(here, view.run.trace_of(linked.file)),
        table: band_table(view, linked, &figures, &query),
    };
    view.page(Section::Heap, "Heap", &page)
}

/// The link that leaves a time range.
pub fn time_narrowing(here: &Url, range: TimeRange, end: f64) -> Option<Link> {
    let text = format!(
        "{} to {}",
        format::seconds(range.from.unwrap_or(0.0)),
        format::seconds(range.to.unwrap_or(end))
    );
    (range != TimeRange::default()).then(|| Link::new(&text, here.without(&["from", "to", "page"])))
}

fn band_table(view: &RunView, linked: &LinkedHeap, figures: &BandFigures, query: &BandQuery) -> Table {
    let (run, samples) = (&view.run, query.range().samples(&linked.heap));
    let bands = run.band_table(linked, figures, query);
    let mut sparklines = linked.sparklines(query.range(), &bands.rows, 34).into_iter();
    let whole: f64 = figures.iter().map(|figure| figure.mean).sum();
    let rows = bands.map(|band| {
        let (label, figure) = (run.whole_label(linked, band), figures[band]);
        let colour = Colour::of_band(&label, linked.heap.breakdown);
        let centres = run.band_links(linked, band).centres;
        vec![
            Cell::Swatch(
                colour,
                Link::new(&label, view.band_url(linked, band)).keyed(HeapChart::key(&label)),
            ),
            Cell::names(centres.iter().map(|centre| view.centre_ref_link(centre)), 2),
            Cell::sparkline(colour, &sparklines.next().unwrap_or_default()),
            Cell::bytes(figure.peak),
            Cell::bytes(figure.mean as u64),
            Cell::Share(if whole > 0.0 { figure.mean / whole } else { 0.0 }),
            Cell::change(figure.growth),
        ]
    });
    let columns = vec![
        Column::wide("Band").sorting("label"),
        Column::text("Cost centres"),
        Column::text("Over time"),
        Column::figure("Peak").sorting("peak"),
        Column::figure("Mean"),
        Column::figure("Area").sorting("area"),
        Column::figure("Growth").sorting("growth"),
    ];
    let when_empty = match (linked.heap.samples(), samples) {
        ([], _) => "The program ended before its first sample was due. Sample more often, with +RTS -i0.001.",
        (_, []) => "No sample falls in this time range.",
        _ => "No band matches.",
    };
    Table::paged("Bands", columns, rows, &view.here, "page")
        .without_empty_columns()
        .sortable(&view.here, "area")
        .or_else(when_empty)
}
