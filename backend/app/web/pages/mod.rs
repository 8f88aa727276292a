//! One module for each page.

mod band;
mod binding;
mod centre;
mod centres;
mod closure;
mod closures;
mod compare;
mod compare_code;
mod core;
mod counters;
mod guides;
mod heap;
mod overview;
mod projects;
mod runtime;
mod sample;
mod search;
mod source;
mod stacks;

use askama::Template;
use axum::Router;
use axum::response::Html;
use axum::routing::{MethodRouter, get};

use super::App;
use super::context::{RunView, Section};
use super::error::Reply;
use super::views::Prose;

type Page = Reply<Html<String>>;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(projects::list))
        .route("/projects/{project}", get(projects::show))
        .route("/guides/{topic}", get(guides::show))
        .route("/runs/{id}", get(overview::show))
        .route("/runs/{id}/centres", of_run(centres::show))
        .route("/runs/{id}/centre", of_run(centre::show))
        .route("/runs/{id}/flame", of_run(stacks::flame))
        .route("/runs/{id}/tree", of_run(stacks::tree))
        .route("/runs/{id}/sample", of_run(sample::show))
        .route("/runs/{id}/source", of_run(source::show))
        .route("/runs/{id}/search", of_run(search::show))
        .route("/runs/{id}/compare", get(compare::show))
        .route("/runs/{id}/compare/code", get(compare_code::show))
        .route("/runs/{id}/heap", of_run(heap::show))
        .route("/runs/{id}/band", of_run(band::show))
        .route("/runs/{id}/closures", of_run(closures::show))
        .route("/runs/{id}/closure", of_run(closure::show))
        .route("/runs/{id}/counters", of_run(counters::show))
        .route("/runs/{id}/runtime", of_run(runtime::show))
        .route("/runs/{id}/core", of_run(core::show))
        .route("/runs/{id}/binding", of_run(binding::show))
}

fn of_run(show: fn(&RunView) -> Page) -> MethodRouter<App> {
    get(move |view: RunView| view.compute(show))
}

#[derive(Template)]
#[template(path = "pages/lacking.html")]
struct Lacking {
    title: &'static str,
    remedy: Prose,
    overview: String,
}

/// For a page whose kind of file the run does not have.
fn lacking(view: &RunView, section: Section, title: &'static str, remedy: &str) -> Page {
    view.page(
        section,
        title,
        &Lacking { title, remedy: Prose(remedy.to_owned()), overview: format!("{}#files", view.url("")) },
    )
}

fn page_number(view: &RunView) -> usize {
    view.here.get("page").and_then(|number| number.parse().ok()).unwrap_or(1)
}
