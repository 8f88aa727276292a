//! One closure type or constructor: what it is, and who builds it.

use askama::Template;
use thunkscope_analysis::queries::TimeRange;
use thunkscope_formats::ConstructorLabel;
use thunkscope_ghc_core::explain::{ClosureType, Family};
use thunkscope_ghc_core::names;

use super::Page;
use crate::web::context::{RunView, Section};
use crate::web::error::WebError;
use crate::web::views::{HeapChart, Link, MemoryLayout, Prose, Stat, Table, centres_table, sites_table};

#[derive(Template)]
#[template(path = "pages/closure.html")]
struct ClosurePage<'a> {
    name: &'a str,
    family: Link,
    stats: Vec<Stat>,
    meaning: Prose,
    layout: Option<MemoryLayout>,
    chart: Option<HeapChart>,
    sites: Table,
    centres: Table,
    guide: String,
}

pub fn show(view: &RunView) -> Page {
    let (run, label) = (&*view.run, view.here.required("type")?);
    let name = ConstructorLabel::parse(label).map_or(label, |constructor| constructor.name);
    let (named, links) = (ClosureType::named(label), run.links_of_sites(run.sites_building(label)));
    let live = run.bands_of_closure_type(label).filter(|(_, bands)| !bands.is_empty());
    if named.is_none() && links.sites.is_empty() && live.is_none() {
        return Err(WebError::not_found(format!(
            "This run knows no closure type or constructor `{label}`."
        )));
    }
    let first_shape = links.sites.first().map(|&site| run.site(site).1.shape);
    let laid_out = named.clone().or_else(|| ClosureType::named(first_shape?.closure_type));
    let series = live.map(|(linked, bands)| {
        (
            linked,
            run.series_of(
                linked,
                &linked.figures(TimeRange::default()),
                TimeRange::default(),
                bands,
                5,
            ),
        )
    });

    let size = laid_out
        .as_ref()
        .and_then(ClosureType::bytes)
        .map(|bytes| bytes as u64)
        .or(first_shape
            .filter(|_| named.is_none())
            .and_then(|shape| Some(shape.bytes?.into())));
    let peak = series.as_ref().map(|(_, series)| series.peak());
    let mut stats: Vec<Stat> = size.map(|size| Stat::bytes(size, true, "each")).into_iter().collect();
    stats.extend(peak.map(|peak| Stat::bytes(peak, true, "live at its peak")));
    stats.extend(
        peak.zip(size)
            .filter(|(peak, size)| peak % size == 0)
            .map(|(peak, size)| Stat::count(peak / size, "objects then")),
    );
    stats.push(Stat::count(
        links.sites.len() as u64,
        if links.sites.len() == 1 { "site" } else { "sites" },
    ));

    let family = named
        .as_ref()
        .map_or(Family::Constructor, |closure_type| closure_type.family);
    let page = ClosurePage {
        name,
        family: Link::new(family.plural(), view.url("/closures").with("family", family.singular())),
        stats,
        meaning: Prose(named.map_or_else(
            || constructor_meaning(name, laid_out.as_ref()),
            |closure_type| closure_type.meaning,
        )),
        layout: laid_out.as_ref().and_then(MemoryLayout::of),
        chart: series.map(|(linked, series)| HeapChart::linked(view, linked, &series, HeapChart::LOW)),
        sites: sites_table(view, links.sites),
        centres: centres_table(view, links.centres),
        guide: view.urls.guide("closures"),
    };
    view.page(Section::Closures, name, &page)
}

fn constructor_meaning(name: &str, layout: Option<&ClosureType>) -> String {
    let what = match (name, names::boxed_type(name)) {
        (_, Some(ty)) => format!("An evaluated `{ty}`: a box around one machine value."),
        (":", _) => {
            "A list cell, pointing at one element and at the rest of the list. A `String` has one for each character."
                .to_owned()
        }
        _ => "A data constructor: an evaluated value, whose lazy fields may still point at thunks.".to_owned(),
    };
    layout.map_or_else(
        || what.clone(),
        |layout| format!("{what} The runtime lays it out as `{}`.", layout.name),
    )
}
