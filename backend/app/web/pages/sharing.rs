//! Links that show one run to someone without an account.

use axum::Form;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use serde::Deserialize;

use crate::store::{DAY, RunRecord, now};
use crate::web::App;
use crate::web::access::Visitor;
use crate::web::error::{Reply, WebError};
use crate::web::views::{Link, NewSecret};

#[derive(Deserialize)]
pub struct NewShare {
    name: String,
    days: u16,
}

pub async fn create(
    State(app): State<App>,
    visitor: Visitor,
    record: RunRecord,
    headers: HeaderMap,
    Form(share): Form<NewShare>,
) -> Reply<Response> {
    let days = share.days.clamp(1, 365);
    let secret = app
        .library
        .store
        .create_share(&record.id, &share.name, now() + i64::from(days) * DAY)
        .await?;
    tracing::info!(run = record.id, days, by = visitor.account_id(), "shared");
    let link = app.urls.absolute(Some(&headers), format_args!("/shared/{secret}"));
    let lifetime = thunkscope_analysis::format::plural(days.into(), "day");
    let about = format!(
        "For {lifetime}, anyone with this link can read and download this run, with its source and Core. They see no comments and no other run."
    );
    NewSecret::page(
        &app,
        &visitor,
        "Share link",
        about,
        link,
        Link::new("Back to the run's settings", app.urls.run(&record.id) + "/settings"),
    )
}

pub async fn revoke(State(app): State<App>, Path((run, share)): Path<(String, String)>) -> Reply<Redirect> {
    app.library.store.revoke_share(&run, &share).await?;
    Ok(Redirect::to(&(app.urls.run(&run) + "/settings")))
}

/// The secret moves into cookies for this run's paths alone, so it is in no address that the guest
/// might pass on, and a guest can hold links to several runs.
pub async fn enter(State(app): State<App>, Path(secret): Path<String>) -> Reply<impl IntoResponse> {
    let share = app
        .library
        .store
        .find_share(&secret)
        .await?
        .ok_or_else(|| WebError::not_found("This link has expired or has been revoked."))?;
    let paths = [
        format!("/runs/{}", share.run),
        format!("/api/v1/runs/{}", share.run),
        "/guides".to_owned(),
    ];
    let cookies = paths.map(|path| {
        (
            header::SET_COOKIE,
            app.urls
                .cookie("share", secret.clone(), &path, share.expires - now())
                .to_string(),
        )
    });
    Ok((AppendHeaders(cookies), Redirect::to(&app.urls.run(&share.run))))
}
