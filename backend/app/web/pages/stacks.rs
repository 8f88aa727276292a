//! The tree of cost-centre stacks, as a flame graph or as a table.

use askama::Template;
use itertools::Itertools;
use thunkscope_analysis::queries::{Entry, NodeId, OutlineRow};

use super::Page;
use super::centres::{profile_tabs, without_profile};
use crate::render::flame::Colouring;
use crate::view::Stacks;
use crate::web::context::{RunView, Section};
use crate::web::views::{Cell, Column, Filter, FlameView, Link, Tab, Table, reshaping_toggle};

#[derive(Template)]
#[template(path = "pages/stacks.html")]
struct StacksPage {
    title: &'static str,
    total: String,
    profiles: Vec<Tab>,
    weights: Vec<Tab>,
    patterns: [Filter; 3],
    fold: Vec<Tab>,
    exports: Vec<Link>,
    flame: Option<FlameView>,
    tree: Option<Table>,
}

pub fn flame(view: &RunView) -> Page {
    show(view, Section::Flame, "Flame graph")
}

pub fn tree(view: &RunView) -> Page {
    show(view, Section::Tree, "Call tree")
}

fn show(view: &RunView, section: Section, title: &'static str) -> Page {
    const WEIGHTS: [(&str, &str); 3] = [("alloc", "Allocation"), ("time", "Time"), ("entries", "Entries")];
    let Some(profile) = view
        .profile()
        .map(|linked| &linked.profile)
        .filter(|profile| profile.has_alloc() || profile.total_ticks > 0)
    else {
        return without_profile(view, section);
    };
    let (stacks, here) = (view.chosen().stacks()?, &view.here);
    let total = stacks.tree.nodes.total();
    let unzoomed = here.without(&["zoom", "open"]);
    let page = StacksPage {
        title,
        total: format!("{} {}", stacks.unit.show(total), stacks.unit.noun()),
        profiles: profile_tabs(view),
        weights: Tab::choices(
            here,
            "weight",
            if profile.has_alloc() { &WEIGHTS } else { &WEIGHTS[1..2] },
        ),
        patterns: [("focus", "Focus on…"), ("hide", "Hide…"), ("merge", "Merge away…")]
            .map(|(key, label)| Filter::new(&unzoomed, key, label)),
        fold: (section == Section::Tree)
            .then(|| reshaping_toggle(here, "fold", "Fold recursion"))
            .into_iter()
            .collect(),
        exports: view.exports(&[
            ("flame-svg", "SVG"),
            ("folded", "Folded stacks"),
            ("pprof", "pprof"),
            ("speedscope", "speedscope"),
        ]),
        flame: (section == Section::Flame)
            .then(|| FlameView::new(view, &stacks.tree, &stacks.query, stacks.unit, Colouring::Module)),
        tree: (section == Section::Tree).then(|| outline(view, &stacks, total)),
    };
    view.page(section, title, &page)
}

fn outline(view: &RunView, stacks: &Stacks, total: u64) -> Table {
    let numbers = view
        .here
        .get("open")
        .unwrap_or_default()
        .split('.')
        .filter_map(|number| number.parse::<u32>().ok());
    let toggled: Vec<NodeId> = numbers.map(NodeId::from_raw).collect();
    let toggle = |node: NodeId| {
        let others = toggled.iter().copied().filter(|&other| other != node);
        view.here
            .with(
                "open",
                others
                    .chain((!toggled.contains(&node)).then_some(node))
                    .map(NodeId::raw)
                    .join("."),
            )
            .to_string()
    };
    let figure = |value: u64| Cell::Figure(stacks.unit.show(value), thunkscope_analysis::format::grouped(value));
    let row = |OutlineRow {
                   entry,
                   depth,
                   entries,
                   own,
                   inherited,
               }| {
        let (link, module) = match entry {
            Entry::Leaf(node) | Entry::Open(node) | Entry::Closed(node) => {
                let frame = &stacks.tree.frames[stacks.tree.nodes[node].frame];
                (
                    frame
                        .centre
                        .map_or_else(|| Link::plain(&frame.name), |centre| view.centre_link(centre)),
                    frame.module,
                )
            }
            Entry::Rest(count) => (Link::plain(&format!("{count} more")), ""),
        };
        let toggle = match entry {
            Entry::Open(node) => Some((node.index(), true, toggle(node))),
            Entry::Closed(node) => Some((node.index(), false, toggle(node))),
            _ => None,
        };
        vec![
            Cell::Branch {
                indent: 12 * depth.min(70),
                toggle,
                link,
            },
            Cell::Muted(module.to_owned()),
            figure(inherited),
            Cell::share(inherited, total),
            figure(own),
            view.profile()
                .map_or(Cell::Empty, |linked| Cell::entries(entries, &linked.profile)),
        ]
    };
    let columns = vec![
        Column::wide("Cost centre"),
        Column::text("Module"),
        Column::figure("With callees"),
        Column::figure("Share"),
        Column::figure("Own"),
        Column::figure("Entries"),
    ];
    Table::new("Call tree", columns, stacks.tree.outline(&toggled).into_iter().map(row)).without_empty_columns()
}
