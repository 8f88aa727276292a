//! The comments on what a page is about, and the form for another.

use askama::Template;

use super::{Link, Time};
use crate::store::Comment;
use crate::web::context::RunView;
use crate::web::urls::Url;

/// The parameters that say what each page is about. The others only change how it is shown.
const SUBJECTS: [(&str, &[&str]); 6] = [
    ("/centre", &["module", "name", "source"]),
    ("/band", &["heap", "label"]),
    ("/binding", &["module", "name", "nth"]),
    ("/closure", &["type"]),
    ("/source", &["path"]),
    ("/compare/code", &["module", "name"]),
];
const MAX_SHOWN: usize = 100;

#[derive(Template)]
#[template(path = "parts/comments.html")]
pub struct Comments<'a> {
    action: String,
    address: String,
    about: &'a str,
    /// Each with its view, and whether the visitor may delete it.
    pub shown: Vec<(&'a Comment, Link, bool)>,
    earlier: usize,
}

fn subject(address: &str) -> (&str, Vec<Option<String>>) {
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let (url, keys) = (
        Url::parse(String::new(), Some(query)),
        SUBJECTS.iter().find(|(own, _)| *own == path),
    );
    (
        path,
        keys.into_iter()
            .flat_map(|(_, keys)| *keys)
            .map(|key| url.get(key).map(str::to_owned))
            .collect(),
    )
}

/// Whether a comment is on the same thing as the view at `url`.
fn is_about(view: &RunView, comment: &Comment, url: &Url) -> bool {
    subject(&comment.address) == subject(&view.address_of(url))
}

impl<'a> Comments<'a> {
    /// The overview shows all. Any other page shows its own, and those on the `related` views.
    pub fn new(view: &'a RunView, about: &'a str, related: &[Url]) -> Self {
        let (run, address) = (view.urls.run(&view.record.id), view.address_of(&view.here));
        let applies = |comment: &&Comment| {
            subject(&address).0.is_empty()
                || related
                    .iter()
                    .chain([&view.here])
                    .any(|url| is_about(view, comment, url))
        };
        let mut shown: Vec<_> = view.comments.iter().filter(applies).collect();
        let earlier = shown.drain(..shown.len().saturating_sub(MAX_SHOWN)).count();
        let entry = |comment: &'a Comment| {
            (
                comment,
                Link::new(&comment.about, format_args!("{run}{}", comment.address)),
                view.visitor.is_author_or_administrator(&comment.author),
            )
        };
        Self {
            action: format!("{run}/comments"),
            about,
            shown: shown.into_iter().map(entry).collect(),
            earlier,
            address,
        }
    }
}
