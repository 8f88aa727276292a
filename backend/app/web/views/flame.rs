//! A flame graph on a page, with its controls and the figures that hovering shows.

use askama::Template;
use indexmap::IndexSet;
use itertools::Itertools;
use serde::Serialize;
use thunkscope_analysis::format::{self, share};
use thunkscope_analysis::queries::{Bar, CallTree, Flame, FrameId, TreeQuery};

use super::{Filter, Link, Tab};
use crate::render::flame::{Colouring, FlamePicture, Unit};
use crate::web::context::RunView;
use crate::web::urls::Url;

#[derive(Template)]
#[template(path = "parts/flame.html")]
pub struct FlameView {
    picture: FlamePicture,
    data: String,
    is_empty: bool,
    search: Filter,
    matched: Option<String>,
    toggles: Vec<Tab>,
    /// The way back out of a zoom.
    trail: Vec<Link>,
    /// The zoomed frame's cost centre.
    centre: Option<Link>,
}

/// `FlameData` in `frontend/src/flame.ts`.
#[derive(Serialize)]
struct FlameData<'a> {
    /// The zoom path of the first bar's parent.
    above: String,
    /// Each frame's number, name, module and page.
    frames: Vec<(FrameId, String, &'a str, Option<String>)>,
    /// Each bar's parent (or -1), its place in `frames`, and its figures.
    bars: Vec<(i64, usize, String)>,
}

impl FlameView {
    pub fn new(view: &RunView, tree: &CallTree, query: &TreeQuery, unit: Unit, colouring: Colouring) -> Self {
        let (flame, here) = (Flame::of(tree, query, 900, 1800), &view.here);
        let used: IndexSet<FrameId> = flame.bars.iter().map(|bar| bar.frame).collect();
        let figures = |bar: &Bar| match colouring {
            Colouring::Module => {
                format!(
                    "{} · {}",
                    unit.show(bar.value),
                    format::percent(share(bar.value, flame.total))
                )
            }
            Colouring::Change => format!("{} to {}", unit.show(bar.base), unit.show(bar.value)),
        };
        let page = |frame: FrameId| {
            tree.frames[frame]
                .centre
                .map(|centre| view.centre_url(centre).to_string())
        };
        let data = FlameData {
            above: flame.trail.iter().map(|frame| frame.raw()).join("."),
            frames: used
                .iter()
                .map(|&frame| {
                    (
                        frame,
                        format::shortened(&tree.frames[frame].name, 120),
                        tree.frames[frame].module,
                        page(frame),
                    )
                })
                .collect(),
            bars: flame
                .bars
                .iter()
                .map(|bar| {
                    (
                        bar.parent.map_or(-1, |parent| parent as i64),
                        used.get_index_of(&bar.frame).unwrap_or(0),
                        figures(bar),
                    )
                })
                .collect(),
        };
        let outer = flame
            .trail
            .iter()
            .enumerate()
            .skip(flame.trail.len().saturating_sub(8))
            .map(|(depth, &frame)| {
                Link::new(
                    &tree.frames[frame].name,
                    here.with("zoom", flame.trail[..=depth].iter().map(|frame| frame.raw()).join(".")),
                )
            });
        let zoomed = flame
            .bars
            .first()
            .filter(|_| flame.is_zoomed)
            .and_then(|bar| tree.frames[bar.frame].centre);
        Self {
            picture: FlamePicture::new(tree, &flame, colouring),
            data: serde_json::to_string(&data).unwrap_or_default(),
            is_empty: flame.bars.is_empty(),
            search: Filter::new(here, "search", "Search cost centres"),
            matched: (!query.search.is_empty()).then(|| {
                format!(
                    "{} matches: {}",
                    format::percent(share(flame.matched, flame.total)),
                    unit.show(flame.matched)
                )
            }),
            toggles: vec![
                reshaping_toggle(here, "invert", "Inverted"),
                reshaping_toggle(here, "fold", "Fold recursion"),
            ],
            trail: flame
                .is_zoomed
                .then(|| Link::new("Everything", here.without(&["zoom"])))
                .into_iter()
                .chain(outer)
                .collect(),
            centre: zoomed.map(|centre| view.centre_link(centre)),
        }
    }
}

/// A zoom or an opened row means nothing once the tree has another shape.
pub fn reshaping_toggle(here: &Url, key: &str, text: &str) -> Tab {
    let current = here.get(key) == Some("true");
    Tab {
        link: Link::new(
            text,
            here.without(&["zoom", "open"])
                .with(key, if current { "" } else { "true" }),
        ),
        current,
    }
}
