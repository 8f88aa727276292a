//! Accepting an invitation.

use askama::Template;
use axum::Form;
use axum::extract::{Path, State};
use axum::response::{Html, Response};
use axum_extra::extract::CookieJar;
use serde::Deserialize;

use super::{Visitor, admit, password};
use crate::store::{Credential, Invitation};
use crate::web::App;
use crate::web::error::{Reply, WebError};
use crate::web::urls::Url;
use crate::web::views::Frame;

#[derive(Template)]
#[template(path = "pages/invitation.html")]
struct InvitationPage {
    invitation: Invitation,
    single_sign_on: Option<Url>,
}

fn spent() -> WebError {
    WebError::not_found("This invitation has been used, withdrawn, or has expired. Ask an administrator for another.")
}

pub async fn find(app: &App, secret: &str) -> Reply<Invitation> {
    app.library.store.find_invitation(secret).await?.ok_or_else(spent)
}

pub async fn form(State(app): State<App>, Path(secret): Path<String>) -> Reply<Html<String>> {
    let single_sign_on = app
        .keys
        .single_sign_on
        .as_ref()
        .map(|_| Url::new(app.urls.at("/sign-in/sso")).with("invitation", &secret));
    Frame::new(&app.urls, &Visitor::Nobody, "Invitation").page(&InvitationPage {
        invitation: find(&app, &secret).await?,
        single_sign_on,
    })
}

#[derive(Deserialize)]
pub struct Acceptance {
    password: String,
}

pub async fn accept(
    State(app): State<App>,
    Path(secret): Path<String>,
    cookies: CookieJar,
    Form(form): Form<Acceptance>,
) -> Reply<Response> {
    let invitation = find(&app, &secret).await?;
    join(
        &app,
        cookies,
        &invitation,
        Credential::PasswordHash(password::hash(form.password).await?),
    )
    .await
}

pub async fn join(app: &App, cookies: CookieJar, invitation: &Invitation, credential: Credential) -> Reply<Response> {
    let account = app
        .library
        .store
        .accept(invitation, credential)
        .await?
        .ok_or_else(spent)?;
    admit(app, cookies, Some(&account), None).await
}
