//! Lists of sites, and of the cost centres behind them.

use thunkscope_analysis::format::grouped;
use thunkscope_analysis::queries::Page;
use thunkscope_analysis::{CentreRef, Counted, Run, SiteId};
use thunkscope_ghc_core::Definition;
use thunkscope_ghc_core::explain::{self, Family};

use super::{Cell, Chip, Column, Link, Prose, Table};
use crate::web::context::RunView;

impl Chip {
    /// `link` gets the site's closure type or constructor.
    pub fn of_site(run: &Run, id: SiteId, link: impl FnOnce(&str) -> Link) -> Self {
        let (_, site) = run.site(id);
        let link = link(&run.site_label(id)).keyed(format!("site-{}", id.index()));
        Self {
            link,
            family: Family::of(site.shape.closure_type),
            bytes: site.shape.bytes,
            is_guess: site.doubt.is_some(),
        }
    }
}

pub fn sites_table(view: &RunView, sites: Vec<SiteId>) -> Table {
    let run = &*view.run;
    let number = view.here.page_number("sites");
    let rows = Page::of(sites, number).map(|id| {
        let (module, site) = run.site(id);
        let builds = explain::site_builds(module, site);
        let builds =
            explain::site_holds(module, site).map_or_else(|| builds.clone(), |holds| format!("{builds}, {holds}"));
        let details = [Some(explain::site_reason(module, site)), site.doubt.map(explain::doubt)]
            .into_iter()
            .flatten();
        let counted = run.counted(id).map(|Counted { objects, entries }| {
            format!(
                "Ticky counted {} of them, and {} entries of their code.",
                grouped(objects),
                grouped(entries)
            )
        });
        let binding = run.bare_name(Definition {
            module: run.locate(id).0,
            binding: site.binding,
        });
        let payer = run
            .likeliest_payer(id)
            .map(|centre| view.centre_link(centre))
            .or_else(|| run.tick_over(id).map(Link::plain));
        vec![
            Cell::Chip(Chip::of_site(run, id, |label| view.closure_link(label))),
            Cell::Prose(
                Prose(builds),
                details.map(str::to_owned).chain(counted).map(Prose).collect(),
            ),
            Cell::Name(Link::new(binding, view.site_url(id))),
            payer.map_or(Cell::Empty, Cell::Name),
        ]
    });
    let columns = vec![
        Column::text("Object"),
        Column::wide("What it is, and why"),
        Column::text("In binding"),
        Column::text("Charged to"),
    ];
    Table::paged("Sites", columns, rows, &view.here, "sites")
        .or_else("No site in the uploaded Core builds this.")
        .without_empty_columns()
}

pub fn centres_table(view: &RunView, centres: Vec<CentreRef>) -> Table {
    let number = view.here.page_number("centres");
    let rows = Page::of(centres, number).map(|centre| match (&centre, view.profile()) {
        (&CentreRef::Known(id), Some(profile)) => vec![
            Cell::Name(view.centre_link(id)),
            Cell::Muted(view.run.centres[id].module.clone()),
            Cell::allocated(profile.costs[id].alloc, &profile.profile),
            view.run.live_peak(id).map_or(Cell::Empty, Cell::bytes),
        ],
        _ => vec![
            Cell::Name(view.centre_ref_link(&centre)),
            Cell::Empty,
            Cell::Empty,
            Cell::Empty,
        ],
    });
    let columns = vec![
        Column::text("Cost centre"),
        Column::wide("Module"),
        Column::figure("Allocates"),
        Column::figure("Peak live"),
    ];
    Table::paged("Cost centres", columns, rows, &view.here, "centres").or_else("No cost centre is known for this.")
}
