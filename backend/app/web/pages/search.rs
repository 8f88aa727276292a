//! Search within a run. The dialog on every page shows this page's results.

use askama::Template;
use thunkscope_analysis::links::{Expression, LinkedHeap};
use thunkscope_analysis::model::{CentreId, Object};
use thunkscope_analysis::queries::allocation::Location;
use thunkscope_analysis::queries::search::search;
use thunkscope_formats::BandId;
use thunkscope_ghc_core::Definition;
use thunkscope_text::format::{bytes, shortened};

use super::Page;
use crate::web::request::RunView;
use crate::web::views::{Filter, Link, Section, expression_link};

/// A link, and a word on it.
type Hit = (Link, String);

#[derive(Template)]
#[template(path = "pages/search.html")]
struct SearchPage {
    filter: Filter,
    has_query: bool,
    groups: Vec<(&'static str, Vec<Hit>)>,
}

pub fn show(view: &RunView) -> Page {
    let text = view.here.get("q").unwrap_or_default();
    let hits = search(view.links(), text, 6);
    let mut groups: Vec<(_, Vec<Hit>)> = vec![
        (
            "Expressions",
            hits.expressions
                .into_iter()
                .filter_map(|own| expression(view, own))
                .collect(),
        ),
        (
            "Cost centres",
            hits.centres.into_iter().map(|id| centre(view, id)).collect(),
        ),
        (
            "Bindings",
            hits.bindings.into_iter().map(|own| binding(view, own)).collect(),
        ),
        (
            "Closure types",
            hits.objects.iter().map(|own| object(view, own)).collect(),
        ),
        (
            "Bands",
            hits.bands
                .into_iter()
                .map(|(linked, id)| band(view, linked, id))
                .collect(),
        ),
        (
            "Modules",
            hits.modules.into_iter().map(|name| module(view, name)).collect(),
        ),
    ];
    groups.retain(|(_, hits)| !hits.is_empty());
    let page = SearchPage {
        filter: Filter::new(&view.here, "q", "Search this run"),
        has_query: !text.is_empty(),
        groups,
    };
    view.page(Section::None, "Search", &page)
}

fn expression(view: &RunView, expression: &Expression) -> Option<Hit> {
    let samples = view.links().samples()?;
    let location = Location::of(view.links(), samples.profile.frame(expression.frame?));
    let note = format!(
        "{} · {}",
        view.location_link(location).text,
        expression.estimate.quantity().with_noun()
    );
    let link = expression_link(view, samples, expression);
    link.href.is_some().then_some((link, note))
}

fn centre(view: &RunView, id: CentreId) -> Hit {
    let mut note = view.run().centres()[id].module.clone();
    if let Some(profile) = view.links().alloc_profile().filter(|profile| profile.lists(id)) {
        note += &format!(" · {}", profile.alloc_scale().of(profile.cost(id).alloc).with_noun());
    }
    (view.centre_link(id), note)
}

fn binding(view: &RunView, definition: Definition) -> Hit {
    (
        view.binding_link(definition),
        view.build().module_of(definition).name().to_owned(),
    )
}

fn object(view: &RunView, object: &Object) -> Hit {
    let module = match object {
        Object::Constructor(constructor) => constructor.module.clone(),
        Object::Closure(_) => None,
    };
    (view.object_link(object), module.unwrap_or_default())
}

fn band(view: &RunView, linked: LinkedHeap, band: BandId) -> Hit {
    let link = Link::new(&shortened(&linked.label(band), 70), view.band_url(linked, band));
    (
        link,
        format!(
            "by {} · {} live",
            linked.heap.breakdown.noun(),
            bytes(linked.heap.peaks()[band])
        ),
    )
}

fn module(view: &RunView, name: &str) -> Hit {
    if view.build().has_module(name) {
        (
            Link::new(name, view.build_url("/core").with("module", name)),
            "its Core".to_owned(),
        )
    } else {
        (view.module_link(name), "its cost centres".to_owned())
    }
}
