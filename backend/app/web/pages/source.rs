//! A source file, with what each cost centre allocates in the margin.

use askama::Template;
use itertools::Itertools;
use thunkscope_analysis::format::{self, share};
use thunkscope_analysis::{CentreId, Source};

use super::{Page, lacking};
use crate::web::context::{RunView, Section};
use crate::web::error::WebError;
use crate::web::views::{Link, SourceView, Tab};

const LINES: u32 = 800;

#[derive(Template)]
#[template(path = "pages/source.html")]
struct SourcePage {
    files: Vec<(Tab, String)>,
    source: SourceView,
    /// The costliest centres of the file, each leading to its line.
    dearest: Vec<(Link, String)>,
    earlier: Option<Link>,
    later: Option<Link>,
    core: Option<Link>,
}

pub fn show(view: &RunView) -> Page {
    let (run, here) = (&*view.run, &view.here);
    let alloc = |centre: CentreId| view.profile().map_or(0, |linked| linked.costs[centre].alloc);
    let by_module = run
        .centres
        .iter_enumerated()
        .map(|(id, centre)| (&*centre.module, id))
        .into_group_map();
    let centres = |source: &Source| by_module.get(&*source.module).into_iter().flatten().copied();
    let total = |source: &Source| centres(source).fold(0, |sum, centre| alloc(centre).saturating_add(sum));
    let ranked: Vec<&Source> = run
        .sources
        .iter()
        .sorted_by_cached_key(|&source| std::cmp::Reverse(total(source)))
        .collect();
    let source = match (here.get("path"), ranked.first()) {
        (Some(path), _) => run
            .sources
            .iter()
            .find(|source| source.path == path)
            .ok_or_else(|| WebError::not_found(format!("This run has no source `{path}`.")))?,
        (None, Some(dearest)) => dearest,
        (None, None) => {
            return lacking(
                view,
                Section::Source,
                "No source",
                "Add the `.hs` files, or the folder that holds them, to see their cost line by line.",
            );
        }
    };

    let line = here
        .get("line")
        .and_then(|line| line.parse::<u32>().ok())
        .unwrap_or(1)
        .clamp(1, u32::MAX / 2);
    let first = (line - 1) / LINES * LINES + 1;
    let mut listing = SourceView::of_lines(source, first, first + LINES - 1);
    let whole = view.profile().map_or(0, |linked| linked.profile.total_alloc);
    let about = if view.profile().is_some_and(|linked| linked.profile.exact) {
        ""
    } else {
        "≈ "
    };
    let mut dearest = Vec::new();
    for centre in centres(source).sorted_by_key(|&centre| std::cmp::Reverse(alloc(centre))) {
        if let Some(place) = run
            .source_of_centre(&run.centres[centre])
            .filter(|place| place.source.file == source.file)
        {
            let bytes = if whole > 0 {
                format!("{about}{}", format::bytes(alloc(centre)))
            } else {
                String::new()
            };
            if dearest.len() < 6 && share(alloc(centre), total(source)) >= 0.01 {
                dearest.push((
                    Link {
                        text: run.centres[centre].name.clone(),
                        ..view.source_link(place)
                    },
                    bytes.clone(),
                ));
            }
            listing.annotate(place, view.centre_link(centre), bytes, share(alloc(centre), whole));
        }
    }
    let url = |source: &Source| view.url("/source").with("path", &source.path);
    let file = |&other: &&Source| {
        let cost = Some(total(other))
            .filter(|&bytes| bytes > 0)
            .map(format::bytes)
            .unwrap_or_default();
        (
            Tab {
                link: Link::new(&other.module, url(other)),
                current: other.file == source.file,
            },
            cost,
        )
    };
    let page = SourcePage {
        files: ranked.iter().take(400).map(file).collect(),
        earlier: (first > 1).then(|| Link::new("Earlier lines", url(source).with("line", first - LINES))),
        later: (source.text.lines().count() as u32 >= first + LINES)
            .then(|| Link::new("Later lines", url(source).with("line", first + LINES))),
        core: run
            .modules_named(&source.module)
            .next()
            .map(|_| Link::new("Its Core", view.url("/core").with("module", &source.module))),
        source: listing,
        dearest,
    };
    view.page(Section::Source, &source.module, &page)
}
