//! One band of a heap profile, and what lies behind it.

use askama::Template;
use thunkscope_analysis::format::{self, share};
use thunkscope_analysis::queries::TimeRange;
use thunkscope_formats::Breakdown;
use thunkscope_ghc_core::explain::ClosureType;
use thunkscope_ghc_core::zencoding::Symbol;

use super::Page;
use crate::web::context::{RunView, Section};
use crate::web::error::WebError;
use crate::web::views::{HeapChart, Link, Prose, Stat, Table, centres_table, sites_table};

#[derive(Template)]
#[template(path = "pages/band.html")]
struct BandPage {
    label: String,
    heap: Link,
    stats: Vec<Stat>,
    about: Vec<Prose>,
    closure_type: Option<Link>,
    chart: HeapChart,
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
    let (heap, figures, links) = (&linked.heap, linked.figures(TimeRange::default()), run.band_links(linked, band));
    let figure = figures[band];

    let own = run
        .stack_of_band(linked, band)
        .map(|(profile, stack)| profile.path(stack).take(200).map(|centre| view.centre_link(centre)).collect());
    let retainers = run.retainers_of_band(linked, band).into_iter().flat_map(|set| &set.stacks).take(20).map(|stack| {
        let named = stack.iter().take(40).map(|name| view.centre_ref_link(&run.centre_by_qualified_name(name)));
        named.chain([Link::plain("MAIN")]).collect()
    });
    let closure_type = ClosureType::named(label);
    let decoded =
        Symbol::find_in(label).map(|symbol| format!("This is the {} of `{}`.", symbol.role, symbol.qualified()));
    let about = [
        closure_type.as_ref().map(|closure_type| closure_type.meaning.clone()),
        decoded,
        Some(super::heap::about(heap.breakdown).to_owned()),
    ];
    let series = run.series_of(linked, &figures, TimeRange::default(), vec![band], 1);
    let page = BandPage {
        label: format::shortened(label, 120),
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
        closure_type: (closure_type.is_some() || heap.breakdown == Breakdown::ClosureType)
            .then(|| view.closure_link(label)),
        chart: HeapChart::linked(view, linked, &series, HeapChart::LOW),
        stacks: own.into_iter().chain(retainers).collect(),
        stacks_title: if heap.breakdown == Breakdown::Retainer { "Kept alive by" } else { "Stack" },
        sites_are_candidates: links.sites.len() > 1,
        sites: sites_table(view, links.sites),
        centres: centres_table(view, links.centres),
    };
    view.page(Section::Heap, &page.label, &page)
}
