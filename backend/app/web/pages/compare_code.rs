//! One definition's Core in two runs, side by side.

use askama::Template;
use axum::extract::State;
use thunkscope_analysis::SiteId;
use thunkscope_analysis::compare::Comparison;
use thunkscope_ghc_core::Definition;
use thunkscope_ghc_core::print::Line;

use super::Page;
use crate::render::changes::describe_sites;
use crate::web::App;
use crate::web::context::{RunView, Section};
use crate::web::error::WebError;
use crate::web::views::{Chip, Link, Prose};

const MAX_ROWS: usize = 1200;

#[derive(Template)]
#[template(path = "pages/compare_code.html")]
struct CodePage<'a> {
    name: &'a str,
    back: Link,
    summary: Prose,
    /// Each run's title, and its bindings of the family.
    sides: [(&'a str, Vec<Link>); 2],
    rows: Vec<(bool, [Option<Half>; 2])>,
    is_cut: bool,
}

struct Half {
    text: String,
    /// Each site, and whether the other run lacks it.
    sites: Vec<(Chip, bool)>,
}

pub async fn show(State(app): State<App>, view: RunView) -> Page {
    let base = view
        .base(&app)
        .await?
        .ok_or_else(|| WebError::not_found("There is no run to compare this one with."))?;
    view.compute(move |view| render(view, &base)).await
}

fn render(view: &RunView, base: &RunView) -> Page {
    let (comparison, module, name) = (
        Comparison {
            base: &base.run,
            new: &view.run,
        },
        view.here.required("module")?,
        view.here.required("name")?,
    );
    let family = comparison
        .family(module, name)
        .ok_or_else(|| WebError::not_found(format!("Neither run defines `{name}`.")))?;
    let half = |side: &RunView, members: &[Definition], changed: &[SiteId], line: Option<Line>| {
        let (line, module) = (line?, members.first()?.module);
        let site = |&local| {
            let id = side.run.site_id(module, local);
            (
                Chip::of_site(&side.run, id, |label| Link::new(label, side.site_url(id))),
                changed.contains(&id),
            )
        };
        Some(Half {
            text: thunkscope_analysis::format::shortened(&line.to_string(), 260),
            sites: line.sites.iter().map(site).collect(),
        })
    };
    let rows = comparison.side_by_side(&family);
    let links = |side: &RunView, members: &[Definition]| {
        members
            .iter()
            .take(20)
            .map(|&member| side.binding_link(member))
            .collect()
    };
    let page = CodePage {
        name,
        back: Link::new("Comparison", view.url("/compare").with("base", &base.record.id)),
        summary: Prose(if family.sites.is_empty() {
            "Both have the same sites.".to_owned()
        } else {
            describe_sites(comparison, &family.sites)
        }),
        sides: [
            (&base.record.title, links(base, &family.base)),
            (&view.record.title, links(view, &family.new)),
        ],
        is_cut: rows.len() > MAX_ROWS,
        rows: rows
            .into_iter()
            .take(MAX_ROWS)
            .map(|row| {
                (
                    row.is_changed,
                    [
                        half(base, &family.base, &family.sites.vanished, row.base),
                        half(view, &family.new, &family.sites.appeared, row.new),
                    ],
                )
            })
            .collect(),
    };
    view.page(Section::Compare, name, &page)
}
