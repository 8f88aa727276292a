//! The administrator's page: accounts, invitations and upload tokens.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Redirect, Response};
use serde::Deserialize;

use super::Page;
use crate::store::{Account, Invitation, ProjectName, Role, UploadToken};
use crate::web::App;
use crate::web::access::Visitor;
use crate::web::error::{Reply, WebError};
use crate::web::views::{Frame, Link, NewSecret, Time};

#[derive(Template)]
#[template(path = "pages/team.html")]
struct TeamPage<'a> {
    base: String,
    own_id: &'a str,
    accounts: Vec<Account>,
    invitations: Vec<Invitation>,
    tokens: Vec<UploadToken>,
}

pub async fn show(State(app): State<App>, visitor: Visitor) -> Page {
    let store = &app.library.store;
    let (accounts, invitations, tokens) = (
        store.accounts().await?,
        store.invitations().await?,
        store.tokens().await?,
    );
    let page = TeamPage {
        base: app.urls.at("/team"),
        own_id: visitor.account_id(),
        accounts,
        invitations,
        tokens,
    };
    Frame::new(&app.urls, &visitor, "Team").page(&page)
}

fn back(app: &App) -> Redirect {
    Redirect::to(&app.urls.at("/team"))
}

fn refused(cause: &str) -> WebError {
    WebError::new(StatusCode::UNPROCESSABLE_ENTITY, cause)
}

#[derive(Deserialize)]
pub struct Invitee {
    name: String,
    role: Role,
    /// Set where a new way in for an existing account is meant.
    #[serde(default)]
    reset: bool,
}

pub async fn invite(
    State(app): State<App>,
    visitor: Visitor,
    headers: HeaderMap,
    Form(invitee): Form<Invitee>,
) -> Reply<Response> {
    let (store, name) = (&app.library.store, Account::normal_name(&invitee.name));
    if name.is_empty() || !invitee.reset && store.account_named(&name).await?.is_some() {
        return Err(refused("Give a name that no account has yet."));
    }
    let secret = store.invite(&name, invitee.role).await?;
    tracing::info!(name, role = invitee.role.name(), by = visitor.account_id(), "invited");
    let link = app.urls.absolute(Some(&headers), format_args!("/invitations/{secret}"));
    let about = format!("Send this link to `{name}`. It works once, and for a week.");
    NewSecret::page(
        &app,
        &visitor,
        "Invitation link",
        about,
        link,
        Link::new("Back to the team", app.urls.at("/team")),
    )
}

pub async fn withdraw(State(app): State<App>, Path(invitation): Path<String>) -> Reply<Redirect> {
    app.library.store.withdraw_invitation(&invitation).await?;
    Ok(back(&app))
}

/// A form without a role removes the account.
#[derive(Deserialize)]
pub struct Change {
    role: Option<Role>,
}

pub async fn change_account(
    State(app): State<App>,
    visitor: Visitor,
    Path(account): Path<String>,
    Form(change): Form<Change>,
) -> Reply<Redirect> {
    if account == visitor.account_id() {
        return Err(refused(
            "Only another administrator can change or remove your account, so that the team keeps one.",
        ));
    }
    app.library.store.set_role(&account, change.role).await?;
    tracing::info!(
        account,
        role = change.role.map_or("removed", Role::name),
        by = visitor.account_id(),
        "changed an account"
    );
    Ok(back(&app))
}

#[derive(Deserialize)]
pub struct NewToken {
    project: String,
    name: String,
}

pub async fn create_token(State(app): State<App>, visitor: Visitor, Form(token): Form<NewToken>) -> Reply<Response> {
    let secret = app
        .library
        .store
        .create_token(&ProjectName::new(token.project.trim())?, &token.name)
        .await?;
    let about = format!(
        "Give this to `thunkscope upload --project {}` as `THUNKSCOPE_TOKEN`.",
        token.project.trim()
    );
    NewSecret::page(
        &app,
        &visitor,
        "Upload token",
        about,
        secret,
        Link::new("Back to the team", app.urls.at("/team")),
    )
}

pub async fn revoke_token(State(app): State<App>, Path(token): Path<String>) -> Reply<Redirect> {
    app.library.store.revoke_token(&token).await?;
    Ok(back(&app))
}
