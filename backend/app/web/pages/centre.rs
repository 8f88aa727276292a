//! One cost centre: what it allocates, and the source and Core that do it.

use askama::Template;
use itertools::Itertools;
use thunkscope_analysis::format::{self, share};
use thunkscope_analysis::{CentreId, CentreRef, Charges, Evidence, LinkedProfile, SiteId};
use thunkscope_formats::{Centre, Cost, SourceSpan};
use thunkscope_ghc_core::Definition;

use super::Page;
use super::centres::without_profile;
use crate::store::{Role, Summary};
use crate::web::context::{RunView, Section};
use crate::web::error::WebError;
use crate::web::urls::Url;
use crate::web::views::{
    Cell, Chip, CodeOptions, CodeView, Column, FindingView, HeapChart, Link, Prose, SourceView, Stat, Tab, Table,
    sites_table,
};

const SHOWN_BINDINGS: usize = 3;

#[derive(Template)]
#[template(path = "pages/centre.html")]
struct CentrePage<'a> {
    centre: &'a Centre,
    module: Link,
    stats: Vec<Stat>,
    verdict: Prose,
    account: Option<Prose>,
    findings: Vec<FindingView>,
    views: Vec<Link>,
    source_link: Option<Link>,
    source: Result<SourceView, Prose>,
    forms: Vec<Tab>,
    toggles: Vec<Tab>,
    bindings: Vec<(Link, &'static str, CodeView)>,
    other_bindings: Vec<Link>,
    sites: Table,
    closure_types: Vec<(Chip, usize)>,
    calls: Vec<String>,
    callers: Table,
    callees: Table,
    live: Option<HeapChart>,
}

pub fn show(view: &RunView) -> Page {
    let Some(linked) = view.profile() else {
        return without_profile(view, Section::Centres);
    };
    let (run, name) = (&*view.run, view.here.required("name")?);
    let id = run.find_centre(view.here.required("module")?, name, view.here.get("source"));
    let id = id.ok_or_else(|| WebError::not_found(format!("This run has no cost centre `{name}`.")))?;
    let (centre, charges, neighbours) = (&run.centres[id], run.charges(id), linked.neighbours(id));
    let sites: Vec<SiteId> = charges.sites.iter().map(|&(site, _)| site).collect();

    let charged = sites.iter().copied().sorted_unstable().collect_vec();
    let options = CodeOptions {
        charged: Some(&charged),
        ..CodeOptions::from_url(&view.here, 110)
    };
    let ranked = ranked_bindings(view, &charges);
    let (shown, others) = ranked.split_at(ranked.len().min(SHOWN_BINDINGS));
    let bindings = shown.iter().map(|&(definition, evidence, focus)| {
        let why = match evidence {
            Evidence::Tick => "",
            Evidence::Name => "matched by name",
            Evidence::Call => "has no centre of its own, and is called from this one",
            Evidence::Passed => "passes a lambda to this centre, which runs it",
        };
        (
            view.binding_link(definition),
            why,
            CodeView::new(view, definition, CodeOptions { focus, ..options }),
        )
    });
    let by_type = sites.iter().copied().into_group_map_by(|&site| run.site_label(site));
    let closure_types = by_type
        .into_values()
        .sorted_by_key(|sites| (std::cmp::Reverse(sites.len()), sites[0]))
        .take(30)
        .map(|sites| {
            (
                Chip {
                    bytes: None,
                    is_guess: false,
                    ..Chip::of_site(run, sites[0], |label| view.closure_link(label))
                },
                sites.len(),
            )
        });
    let unexplained = || {
        format!(
            "The Core of `{}` is not in this run. Build it with `-ddump-simpl -ddump-to-file` and add the dump to see what this centre builds.",
            centre.module
        )
    };
    let has_dump = run.modules_named(&centre.module).next().is_some();
    let page = CentrePage {
        centre,
        module: view.module_link(&centre.module),
        account: run
            .account(linked, id, &charges)
            .map(|account| account.describe())
            .filter(|text| !text.is_empty())
            .map(Prose),
        findings: run
            .findings()
            .iter()
            .filter(|finding| finding.centre == Some(CentreRef::Known(id)))
            .map(|finding| FindingView::new(view, finding))
            .collect(),
        views: [("Flame graph", "/flame"), ("Call tree", "/tree")]
            .map(|(text, path)| {
                Link::new(
                    text,
                    view.url(path)
                        .with("focus", format_args!("={}.{}", centre.module, centre.label())),
                )
            })
            .into_iter()
            .chain(view.visitor.is(Role::Viewer).then(|| {
                Link::new(
                    "Over time",
                    Url::new(view.urls.project(&view.record.project)).with("centre", Summary::centre_key(centre)),
                )
            }))
            .collect(),
        source_link: run.source_of_centre(centre).map(|place| view.source_link(place)),
        stats: stats(view, linked, id),
        verdict: Prose(run.describe_charges(&charges).unwrap_or_else(|| {
            if has_dump {
                "No Core of this run stands under this centre.".to_owned()
            } else {
                unexplained()
            }
        })),
        source: run.source_of_centre(centre).map(SourceView::around).ok_or_else(|| {
            Prose(
                SourceSpan::parse(&centre.source)
                    .map_or("The profile gives no place in the source.".to_owned(), |span| {
                        format!("Add `{}` to see it here.", span.path)
                    }),
            )
        }),
        forms: CodeOptions::forms(
            &view.here,
            shown
                .iter()
                .any(|(definition, ..)| run.program[definition.module].stg.is_some()),
        ),
        toggles: options.toggles(&view.here),
        bindings: bindings.collect(),
        other_bindings: others
            .iter()
            .take(60)
            .map(|&(definition, ..)| view.binding_link(definition))
            .collect(),
        closure_types: closure_types.collect(),
        sites: sites_table(view, sites),
        calls: charges.calls.iter().take(60).cloned().collect(),
        callers: neighbour_table(view, linked, "Called from", &neighbours.callers)
            .or_else("Nothing: this is the root."),
        callees: neighbour_table(view, linked, "Calls", &neighbours.callees).or_else("No other cost centre."),
        live: run
            .centre_series(id)
            .map(|(heap, series)| HeapChart::linked(view, heap, &series, HeapChart::LOW)),
    };
    let related: Vec<_> = shown
        .iter()
        .map(|&(definition, ..)| view.binding_url(definition))
        .collect();
    view.page_about(Section::Centres, &centre.name, &related, &page)
}

/// The bindings with most of the centre's sites first, each with the first of those sites.
fn ranked_bindings(view: &RunView, charges: &Charges) -> Vec<(Definition, Evidence, Option<SiteId>)> {
    let sites = charges
        .sites
        .iter()
        .map(|&(site, _)| site)
        .into_group_map_by(|&site| view.run.definition_of(site));
    let ranked = charges
        .bindings
        .iter()
        .sorted_by_key(|(definition, _)| std::cmp::Reverse(sites.get(definition).map_or(0, Vec::len)));
    ranked
        .map(|&(definition, evidence)| (definition, evidence, sites.get(&definition).map(|sites| sites[0])))
        .collect()
}

fn stats(view: &RunView, linked: &LinkedProfile, id: CentreId) -> Vec<Stat> {
    let (row, profile) = (view.run.centre_row(linked, id), &linked.profile);
    let mut stats = vec![
        Stat::bytes(row.own.alloc, profile.exact, "allocated"),
        Stat::new(format::percent(share(row.own.alloc, profile.total_alloc)), "of all"),
        Stat::count(row.own.entries, "entries"),
    ];
    stats.extend(
        row.bytes_per_entry()
            .map(|bytes| Stat::bytes(bytes, profile.exact, "per entry")),
    );
    stats.push(Stat::bytes(row.inherited.alloc, profile.exact, "with callees"));
    stats.retain(|_| profile.has_alloc());
    stats.extend(row.live_peak.map(|peak| Stat::bytes(peak, true, "peak live")));
    stats.extend(
        (profile.total_ticks > 0)
            .then(|| Stat::new(format::percent(share(row.own.ticks, profile.total_ticks)), "of time")),
    );
    stats
}

fn neighbour_table(view: &RunView, linked: &LinkedProfile, title: &'static str, edges: &[(CentreId, Cost)]) -> Table {
    let rows = edges.iter().take(15).map(|&(id, cost)| {
        vec![
            Cell::Name(view.centre_link(id)),
            Cell::allocated(cost.alloc, &linked.profile),
            Cell::entries(cost.entries, &linked.profile),
        ]
    });
    let rest = edges.get(15..).filter(|rest| !rest.is_empty()).map(|rest| {
        let sum = |part: fn(&Cost) -> u64| rest.iter().fold(0, |sum, (_, cost)| part(cost).saturating_add(sum));
        vec![
            Cell::Muted(format!("{} more", rest.len())),
            Cell::allocated(sum(|cost| cost.alloc), &linked.profile),
            Cell::entries(sum(|cost| cost.entries), &linked.profile),
        ]
    });
    Table::new(
        title,
        vec![
            Column::wide(title),
            Column::figure("Allocated below"),
            Column::figure("Entries"),
        ],
        rows.chain(rest),
    )
    .without_empty_columns()
}
