//! This run against an earlier one.

use askama::Template;
use axum::extract::State;
use itertools::Itertools;
use thunkscope_analysis::compare::{CentreChange, Change, Comparison, NamedChange};
use thunkscope_analysis::format::{self, bytes};
use thunkscope_analysis::queries::{BandQuery, CallTree, Page as Rows, TimeRange, TreeQuery};
use thunkscope_analysis::{LinkedHeap, SiteId};

use super::Page;
use crate::render::changes::{describe_sites, growth};
use crate::render::chart::{Axes, Chart, Mode};
use crate::render::flame::{Colouring, Unit};
use crate::store::RunRecord;
use crate::web::App;
use crate::web::context::{RunView, Section};
use crate::web::error::Reply;
use crate::web::views::{Cell, Column, FindingView, FlameView, HeapChart, Link, Prose, Stat, Tab, Table};

#[derive(Template)]
#[template(path = "pages/compare.html")]
struct ComparePage<'a> {
    view: &'a RunView,
    candidates: Vec<(String, String, bool)>,
    body: Option<Body>,
}

struct Body {
    base: Link,
    stats: Vec<Stat>,
    introduced: Vec<FindingView>,
    fixed: Vec<FindingView>,
    subjects: Vec<Tab>,
    changes: Table,
    flame: Option<FlameView>,
    heaps: Vec<Tab>,
    charts: Option<(HeapChart, HeapChart, Table)>,
}

pub async fn show(State(app): State<App>, view: RunView) -> Page {
    let candidates = app.library.store.runs_to_compare(&view.record).await?;
    let base = view.base(&app).await?;
    view.compute(move |view| {
        let describe = |run: &RunRecord| {
            (
                run.id.clone(),
                run.description(),
                base.as_ref().is_some_and(|base| base.record.id == run.id),
            )
        };
        let candidates = base
            .iter()
            .map(|base| &base.record)
            .chain(&candidates)
            .unique_by(|run| &run.id)
            .map(describe)
            .collect();
        view.page(
            Section::Compare,
            "Compare",
            &ComparePage {
                view,
                candidates,
                body: base.as_ref().map(|base| body(view, base)).transpose()?,
            },
        )
    })
    .await
}

fn body(view: &RunView, base: &RunView) -> Reply<Body> {
    let (comparison, here) = (
        Comparison {
            base: &base.run,
            new: &view.run,
        },
        &view.here,
    );
    let stat = |change: Option<Change>, noun: &str| {
        change.map(|change| {
            Stat::new(
                format!("{} → {}", bytes(change.base), bytes(change.new)),
                &format!("{noun} · {}", growth(change)),
            )
        })
    };
    let time = comparison.seconds().map(|(base, new)| {
        Stat::new(
            format!("{} → {}", format::seconds(base), format::seconds(new)),
            "running",
        )
    });
    let query = TreeQuery {
        weight: Default::default(),
        ..here.read()?
    };
    let unit = Unit::AllocatedBytes {
        exact: comparison.is_exact(),
    };
    let heaps = comparison.heaps();
    let choices: Vec<(&str, &str)> = heaps
        .iter()
        .map(|(base, _)| (&base.heap.breakdown.flag()[1..], base.heap.breakdown.noun()))
        .collect();
    let tabs = Tab::choices(here, "heap", &choices);
    let chosen = tabs.iter().position(|tab| tab.current).map(|index| heaps[index]);
    Ok(Body {
        base: Link::new(&base.record.title, base.url("")),
        stats: [
            stat(comparison.alloc(), "allocated"),
            stat(comparison.peak(), "peak heap"),
            time,
        ]
        .into_iter()
        .flatten()
        .collect(),
        introduced: comparison
            .introduced()
            .into_iter()
            .map(|finding| FindingView::new(view, finding))
            .collect(),
        fixed: comparison
            .fixed()
            .into_iter()
            .map(|finding| FindingView::new(base, finding))
            .collect(),
        subjects: Tab::choices(
            here,
            "by",
            &[
                ("centre", "cost centre"),
                ("stack", "stack"),
                ("module", "module"),
                ("binding", "definition"),
            ],
        ),
        changes: match here.get("by") {
            Some("stack") => named_table(view, "Stack, innermost first", comparison.stacks(500), "page"),
            Some("module") => named_table(view, "Module", comparison.modules(), "page"),
            Some("binding") => family_table(view, base, comparison),
            _ => centre_table(view, base, comparison),
        },
        flame: CallTree::of_comparison(comparison)
            .map(|tree| FlameView::new(view, &tree.reshaped(&query), &query, unit, Colouring::Change)),
        heaps: tabs,
        charts: chosen.map(|(before, after)| {
            let [left, right] = charts([(base, before), (view, after)]);
            (
                left,
                right,
                named_table(view, "Band, at its peak", comparison.bands(before, after), "bands"),
            )
        }),
    })
}

/// On shared axes.
fn charts(sides: [(&RunView, &LinkedHeap); 2]) -> [HeapChart; 2] {
    let query = BandQuery {
        bands: Some(6),
        ..BandQuery::default()
    };
    let series = sides.map(|(view, linked)| {
        view.run
            .heap_series(linked, &linked.figures(TimeRange::default()), &query)
    });
    let [a, b] = [0, 1].map(|side| Axes::fitting(&series[side], Mode::Stacked));
    let axes = Axes {
        start: a.start.min(b.start),
        end: a.end.max(b.end),
        top: a.top.max(b.top),
    };
    [0, 1].map(|side| {
        let (view, linked) = sides[side];
        HeapChart::of_bands(
            view,
            linked,
            &Chart {
                axes,
                ..Chart::new(&series[side], linked.heap.breakdown, Mode::Stacked)
            },
            (640, 240),
        )
    })
}

fn change_cells(change: Change, is_exact: bool) -> [Cell; 4] {
    [
        Cell::measured(change.base, is_exact),
        Cell::measured(change.new, is_exact),
        Cell::verdict(change.difference()),
        Cell::Figure(growth(change), String::new()),
    ]
}

fn change_columns() -> [Column; 4] {
    [
        Column::figure("Base"),
        Column::figure("New"),
        Column::figure("Change"),
        Column::figure("Growth"),
    ]
}

fn named_table(view: &RunView, subject: &'static str, changes: Vec<NamedChange>, key: &str) -> Table {
    let number = view.here.page_number(key);
    let rows = Rows::of(changes, number).map(|named| {
        [Cell::Code(format::shortened(&named.name, 240))]
            .into_iter()
            .chain(change_cells(named.change, true))
            .collect()
    });
    Table::paged(
        subject,
        [Column::wide(subject)].into_iter().chain(change_columns()).collect(),
        rows,
        &view.here,
        key,
    )
    .or_else("Nothing changed.")
    .scrolling()
}

fn code_link(view: &RunView, base: &RunView, module: &str, name: &str, text: &str) -> Link {
    Link::new(
        text,
        view.url("/compare/code")
            .with("base", &base.record.id)
            .with("module", module)
            .with("name", name),
    )
}

fn centre_table(view: &RunView, base: &RunView, comparison: Comparison) -> Table {
    let row = |change: CentreChange| {
        let sites = comparison.sites_of_centre(&change);
        let link = change
            .new_ids
            .first()
            .map(|&id| view.centre_link(id))
            .or_else(|| change.base_ids.first().map(|&id| base.centre_link(id)));
        let in_code = |side: &RunView, site: &SiteId| {
            let definition = side.run.definition_of(*site);
            code_link(
                view,
                base,
                side.run.program[definition.module].name(),
                &Comparison::family_of(&side.run, definition),
                "Compare the Core",
            )
        };
        let code = sites
            .vanished
            .first()
            .map(|site| in_code(base, site))
            .or_else(|| sites.appeared.first().map(|site| in_code(view, site)));
        let names = [link.map_or(Cell::Empty, Cell::Name), Cell::Muted(change.module.clone())];
        names
            .into_iter()
            .chain(change_cells(change.alloc, comparison.is_exact()))
            .chain([code.map_or(Cell::Empty, |link| {
                Cell::Onward(Prose(describe_sites(comparison, &sites)), link)
            })])
            .collect()
    };
    let rows = Rows::of(comparison.centres(), view.here.page_number("page")).map(row);
    let columns = [Column::text("Cost centre"), Column::text("Module")]
        .into_iter()
        .chain(change_columns())
        .chain([Column::wide("Sites")])
        .collect();
    let when_empty = if comparison.alloc().is_some() {
        "Every cost centre allocates exactly the same."
    } else {
        "Both runs need a cost-centre profile for this."
    };
    Table::paged("Cost centres", columns, rows, &view.here, "page")
        .without_empty_columns()
        .or_else(when_empty)
        .scrolling()
}

fn family_table(view: &RunView, base: &RunView, comparison: Comparison) -> Table {
    let families = comparison.families();
    let rows = Rows::of(families.iter().collect(), view.here.page_number("page")).map(|family| {
        let sites = if family.sites.is_empty() {
            "The same sites.".to_owned()
        } else {
            describe_sites(comparison, &family.sites)
        };
        vec![
            Cell::Name(code_link(view, base, &family.module, &family.name, &family.name)),
            Cell::Muted(family.module.clone()),
            Cell::prose(sites),
        ]
    });
    let columns = vec![
        Column::text("Definition"),
        Column::text("Module"),
        Column::wide("Sites"),
    ];
    Table::paged("Definitions", columns, rows, &view.here, "page")
        .or_else("The runs have the Core of no module in common.")
        .scrolling()
}
