//! A run's title, branch and labels, its share links, and deleting it.

use askama::Template;
use axum::Form;
use axum::extract::State;
use axum::response::Redirect;
use itertools::Itertools;

use super::Page;
use crate::store::{RunRecord, RunSettings, Share};
use crate::web::App;
use crate::web::access::Visitor;
use crate::web::error::Reply;
use crate::web::urls::Urls;
use crate::web::views::{Frame, Link, Time};

#[derive(Template)]
#[template(path = "pages/settings.html")]
struct SettingsPage<'a> {
    urls: &'a Urls,
    record: &'a RunRecord,
    labels: String,
    series: String,
    shares: Vec<Share>,
    may_delete: bool,
}

/// It needs no parsed run, so that one whose files are lost can still be deleted.
pub async fn show(State(app): State<App>, visitor: Visitor, record: RunRecord) -> Page {
    let (urls, shares) = (&app.urls, app.library.store.shares(&record.id).await?);
    let may_delete = visitor.is_author_or_administrator(&record.uploader);
    let crumbs = vec![
        Link::new(&record.project, urls.project(&record.project)),
        Link::new(&record.title, urls.run(&record.id)),
    ];
    let page = SettingsPage {
        urls,
        record: &record,
        labels: record.labels().join(", "),
        series: record.series().join(", "),
        shares,
        may_delete,
    };
    Frame {
        crumbs,
        ..Frame::new(urls, &visitor, &format!("Settings · {}", record.title))
    }
    .page(&page)
}

pub async fn save(State(app): State<App>, record: RunRecord, Form(settings): Form<RunSettings>) -> Reply<Redirect> {
    app.library.store.change_settings(&record, &settings).await?;
    Ok(Redirect::to(&app.urls.run(&record.id)))
}
