//! Lists of sites, and of the cost centres behind them.

use std::cmp::Reverse;

use thunkscope_analysis::links::Counted;
use thunkscope_analysis::model::{Build, CentreRef, Estimate, SiteId};
use thunkscope_analysis::queries::Page;
use thunkscope_ghc_core::explain::{self, Family};
use thunkscope_text::format::grouped;
use thunkscope_text::text;

use super::{Cell, Chip, Column, Link, Prose, Table};
use crate::web::request::RunView;

impl Chip {
    pub fn of_site(build: &Build, id: SiteId, link: Link) -> Self {
        let (_, site) = build.site(id);
        Self {
            link: link.keyed(format!("site-{}", id.index())),
            family: Family::of(site.shape.closure_type),
            bytes: site.shape.bytes,
            is_guess: site.doubt.is_some(),
        }
    }

    pub fn leading_to_site(view: &RunView, id: SiteId) -> Self {
        Self::of_site(
            view.build(),
            id,
            Link::new(&view.build().site_label(id), view.site_url(id)),
        )
    }

    pub fn leading_to_type(view: &RunView, id: SiteId) -> Self {
        Self::of_site(view.build(), id, view.object_link(&view.build().object_of(id)))
    }
}

pub fn sites_table(view: &RunView, mut sites: Vec<SiteId>) -> Table {
    if let Some(samples) = view.links().samples() {
        sites.sort_by_cached_key(|&site| Reverse(samples.of_site(site).map(|estimate| estimate.bytes)));
    }
    let rows = Page::of(sites, view.here.page_number("sites")).map(|site| site_row(view, site));
    let columns = vec![
        Column::text("Object"),
        Column::figure("Allocated"),
        Column::wide("What it is, and why"),
        Column::text("In binding"),
        Column::text("Charged to"),
    ];
    Table::paged("Sites", columns, rows, &view.here, "sites")
        .or_else("No site in the uploaded Core builds this.")
        .without_empty_columns()
}

fn site_row(view: &RunView, id: SiteId) -> Vec<Cell> {
    let (module, site) = view.build().site(id);
    let mut builds = explain::site_builds(module, site);
    if let Some(holds) = explain::site_holds(module, site) {
        builds.push(text!(", {holds}", holds));
    }
    let mut details = vec![explain::site_reason(module, site)];
    details.extend(site.doubt.map(explain::doubt));
    if let Some(Counted { objects, entries }) = view.links().counted(id) {
        details.push(text!(
            "Ticky counted {objects} of them, and {entries} entries of their code.",
            objects = grouped(objects),
            entries = grouped(entries),
        ));
    }
    let payer = match view.links().attribution().likeliest_payer(id) {
        Some(centre) => Some(view.centre_link(centre)),
        None => module.tick_over(site.region).map(Link::plain),
    };
    vec![
        Cell::Chip(Chip::leading_to_type(view, id)),
        Cell::measured(
            view.links()
                .samples()
                .and_then(|samples| samples.of_site(id))
                .map(Estimate::quantity),
        ),
        Cell::Prose(Prose(builds), details.into_iter().map(Prose).collect()),
        Cell::Name(Link::new(module.bare_name(site.binding), view.site_url(id))),
        payer.map_or(Cell::Empty, Cell::Name),
    ]
}

pub fn centres_table(view: &RunView, centres: Vec<CentreRef>) -> Table {
    let links = view.links();
    let rows = Page::of(centres, view.here.page_number("centres")).map(|centre| match centre {
        CentreRef::Known(id) => vec![
            Cell::Name(view.centre_link(id)),
            Cell::Muted(links.centres()[id].module.clone()),
            Cell::measured(
                links
                    .profile()
                    .and_then(|profile| profile.allocated(profile.cost(id).alloc)),
            ),
            links.live_peak(id).map_or(Cell::Empty, Cell::bytes),
        ],
        CentreRef::Named(name) => vec![Cell::Name(Link::plain(&name)), Cell::Empty, Cell::Empty, Cell::Empty],
    });
    let columns = vec![
        Column::text("Cost centre"),
        Column::wide("Module"),
        Column::figure("Allocates"),
        Column::figure("Peak live"),
    ];
    Table::paged("Cost centres", columns, rows, &view.here, "centres").or_else("No cost centre is known for this.")
}
