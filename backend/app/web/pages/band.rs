//! One band of a heap profile, and what lies behind it.

use askama::Template;
use thunkscope_analysis::format::{self, share};
use thunkscope_analysis::queries::TimeRange;
use thunkscope_formats::Breakdown;

use thunkscope_ghc_core::zencoding::Symbol;

use super::Page;
use crate::web::context::{RunView, Section};
use crate::web::error::WebError;
use crate::web::views::{HeapChart, Link, Prose, SourceView, Stat, Table, centres_table, sites_table};

#[derive(Template)]
#[template(path = "pages/band.html")]
struct BandPage {
    label: String,
    heap: Link,
    stats: Vec<Stat>,
    about: Vec<Prose>,
    closure_type: Option<Link>,
    chart: HeapChart,
    source: Option<(Link, SourceView)>,
    /// The band's own stack, or those of its retainers; innermost first.
    stacks: Vec<Vec<Link>>,
    stacks_title: &'static str,
    sites: Table,
    sites_are_candidates: bool,
    centres: Table,
}

pub fn show(view: &RunView) -> Page {
    let (run, label) = (&*view.run, view.here.required("label")?);
    let found = view.heap()?.and_then(|linked| Some((linked, linked.find_band(label)?)));
    let (linked, band) =
        found.ok_or_else(|| WebError::not_found(format!("This heap profile has no band `{label}`.")))?;
    let (heap, figures, links) = (
        &linked.heap,
        linked.figures(TimeRange::default()),
        run.band_links(linked, band),
    );
    let figure = figures[band];

    let own = run.stack_of_band(linked, band).map(|(profile, stack)| {
        profile
            .path(stack)
            .take(200)
            .map(|centre| view.centre_link(centre))
            .collect()
    });
    let retainers = run
        .retainers_of_band(linked, band)
        .into_iter()
        .flat_map(|set| &set.stacks)
        .take(20)
        .map(|stack| {
            let named = stack
                .iter()
                .take(40)
                .map(|name| view.centre_ref_link(&run.centre_by_qualified_name(name)));
            named.chain([Link::plain("MAIN")]).collect()
        });
    let (closure_type, table) = (run.closure_type_of_band(linked, band), run.info_table(linked, band));
    let decoded =
        Symbol::find_in(label).map(|symbol| format!("This is the {} of `{}`.", symbol.role, symbol.qualified()));
    let about = [
        closure_type.as_ref().map(|closure_type| closure_type.meaning.clone()),
        decoded,
        table.map(|table| {
            format!(
                "Its info table is `{}` of `{}`, at `{label}`.",
                table.name, table.module
            )
        }),
        Some(super::heap::about(heap.breakdown).to_owned()),
    ];
    let series = run.series_of(linked, &figures, TimeRange::default(), vec![band], 1);
    let page = BandPage {
        label: format::shortened(&run.band_label(linked, band), 120),
        source: table
            .and_then(|table| run.source_of_table(&table))
            .map(|place| (view.source_link(place), SourceView::around(place))),
        heap: Link::new(&format!("Heap by {}", heap.breakdown.noun()), view.heap_url(linked)),
        stats: vec![
            Stat::bytes(figure.peak, true, "live at its peak"),
            Stat::new(
                format::percent(share(
                    figure.peak,
                    heap.samples().get(figure.peak_at).map_or(0, |sample| sample.total),
                )),
                "of the heap then",
            ),
            Stat::bytes(figure.mean as u64, true, "on average"),
            Stat::new(format::signed_bytes(figure.growth), "from first sample to last"),
        ],
        about: about.into_iter().flatten().map(Prose).collect(),
        closure_type: (closure_type.is_some() && table.is_none()
            || heap.breakdown == Breakdown::ClosureType
            || !links.sites.is_empty() && table.is_some())
        .then(|| {
            view.closure_link(table.map_or(label, |table| {
                table
                    .constructor()
                    .or(closure_type.map(|own| own.name))
                    .unwrap_or(label)
            }))
        }),
        chart: HeapChart::linked(view, linked, &series, HeapChart::LOW),
        stacks: own.into_iter().chain(retainers).collect(),
        stacks_title: if heap.breakdown == Breakdown::Retainer {
            "Kept alive by"
        } else {
            "Stack"
        },
        sites_are_candidates: links.sites.len() > 1,
        sites: sites_table(view, links.sites),
        centres: centres_table(view, links.centres),
    };
    view.page(Section::Heap, &page.label, &page)
}
