//! Writing and deleting comments.

use axum::Form;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use serde::Deserialize;

use crate::store::{Comment, RunRecord, plain_text};
use crate::web::App;
use crate::web::access::Visitor;
use crate::web::error::{Reply, WebError};

const MAX_CHARS: usize = 10_000;
const MAX_PER_RUN: usize = 1000;

#[derive(Deserialize)]
pub struct NewComment {
    address: String,
    about: String,
    body: String,
}

fn back_to(app: &App, record: &RunRecord, address: &str) -> Redirect {
    Redirect::to(&format!("{}{address}#comments", app.urls.run(&record.id)))
}

pub async fn add(
    State(app): State<App>,
    visitor: Visitor,
    record: RunRecord,
    Form(new): Form<NewComment>,
) -> Reply<Redirect> {
    let (store, body) = (&app.library.store, new.body.replace(['\0', '\r'], "").trim().to_owned());
    let page = new.address.split('?').next().unwrap_or_default();
    let is_a_view = page.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'/')
        && new.address.len() < 8000
        && new.address.bytes().all(|byte| byte.is_ascii_graphic());
    let refusal = match body.chars().count() {
        _ if !is_a_view => Some("This is not a view of the run.".to_owned()),
        1..=MAX_CHARS => (store.comments(&record.id).await?.len() >= MAX_PER_RUN)
            .then(|| format!("A run holds at most {MAX_PER_RUN} comments.")),
        _ => Some(format!("A comment has 1 to {MAX_CHARS} characters.")),
    };
    if let Some(cause) = refusal {
        return Err(WebError::new(StatusCode::UNPROCESSABLE_ENTITY, cause));
    }
    let (author, author_name) = visitor
        .account()
        .map(|account| (account.id.clone(), account.name.clone()))
        .unwrap_or_default();
    let comment = Comment {
        address: new.address,
        about: plain_text(&new.about),
        body,
        author,
        author_name,
        ..Comment::default()
    };
    store.add_comment(&record.id, &comment).await?;
    Ok(back_to(&app, &record, &comment.address))
}

pub async fn delete(
    State(app): State<App>,
    visitor: Visitor,
    record: RunRecord,
    Path((_, id)): Path<(String, String)>,
) -> Reply<Redirect> {
    let comment = app
        .library
        .store
        .comments(&record.id)
        .await?
        .into_iter()
        .find(|comment| comment.id == id);
    let comment = comment.ok_or_else(|| WebError::not_found("This comment has already been deleted."))?;
    if !visitor.is_author_or_administrator(&comment.author) {
        return Err(WebError::new(
            StatusCode::FORBIDDEN,
            "Only its author or an administrator can delete a comment.",
        ));
    }
    app.library.store.delete_comment(&id).await?;
    Ok(back_to(&app, &record, &comment.address))
}
