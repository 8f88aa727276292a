//! Signing in by password or by the printed link, and changing a password.

use std::net::SocketAddr;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use askama::Template;
use axum::Form;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum_extra::extract::CookieJar;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::{Visitor, admit};
use crate::store::{Account, Store};
use crate::web::App;
use crate::web::error::{Reply, WebError};
use crate::web::urls::Url;
use crate::web::views::Frame;

const MIN_LENGTH: usize = 10;
/// In each period. An office shares one address.
const ATTEMPTS_BY_NAME: i64 = 10;
const ATTEMPTS_BY_ADDRESS: i64 = 200;

/// Each hash takes 19 MiB and a core.
async fn slowly<T: Send + 'static>(work: impl FnOnce(Argon2) -> T + Send + 'static) -> Reply<T> {
    static TURNS: Semaphore = Semaphore::const_new(2);
    let turn = TURNS.acquire().await;
    Ok(tokio::task::spawn_blocking(move || (work(Argon2::default()), turn).0).await?)
}

pub async fn hash(password: String) -> Reply<String> {
    if password.chars().count() < MIN_LENGTH {
        return Err(WebError::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format!("A password needs at least {MIN_LENGTH} characters."),
        ));
    }
    let hashed = slowly(move |argon| argon.hash_password(password.as_bytes()).map(|hash| hash.to_string())).await?;
    hashed.map_err(|cause| WebError::internal(&cause))
}

/// Counts as an attempt before it is checked, so that simultaneous guesses count too.
async fn verify(app: &App, name: &str, password: String, address: Option<String>) -> Reply<Option<Account>> {
    let (store, by_name) = (&app.library.store, format!("name {}", Account::normal_name(name)));
    let limits = address
        .map(|address| (format!("address {address}"), ATTEMPTS_BY_ADDRESS))
        .into_iter()
        .chain([(by_name.clone(), ATTEMPTS_BY_NAME)]);
    for (source, limit) in limits {
        if store.count_attempt(&source).await? > limit {
            let message = format!(
                "There have been too many attempts. Try again in {} minutes.",
                Store::ATTEMPT_PERIOD_SECONDS / 60
            );
            return Err(WebError::new(StatusCode::TOO_MANY_REQUESTS, message));
        }
    }
    let account = store.account_named(name).await?;
    let stored = account.as_ref().and_then(|account| account.password_hash.clone());
    let is_right = slowly(move |argon| match stored.as_deref().map(PasswordHash::new) {
        Some(Ok(hash)) => argon.verify_password(password.as_bytes(), &hash).is_ok(),
        // An unknown name must take as long as a known one.
        _ => argon.hash_password(password.as_bytes()).is_ok_and(|_| false),
    });
    let account = if is_right.await? { account } else { None };
    if account.is_some() {
        store.forget_attempts(&by_name).await?;
    }
    Ok(account)
}

#[derive(Template)]
#[template(path = "pages/sign_in.html")]
struct SignInPage<'a> {
    action: String,
    next: &'a str,
    single_sign_on: Option<Url>,
    failure: Option<&'a str>,
}

/// `next` is where the visitor was going.
pub fn page(app: &App, next: &str, failure: Option<&str>) -> Reply<Html<String>> {
    let single_sign_on = app
        .keys
        .single_sign_on
        .as_ref()
        .map(|_| Url::new(app.urls.at("/sign-in/sso")).with("next", next));
    Frame::new(&app.urls, &Visitor::Nobody, "Sign in").page(&SignInPage {
        action: app.urls.at("/sign-in"),
        next,
        single_sign_on,
        failure,
    })
}

fn refused(app: &App, next: &str, failure: &str) -> Reply<Response> {
    Ok((StatusCode::UNAUTHORIZED, page(app, next, Some(failure))?).into_response())
}

pub async fn form(State(app): State<App>, cookies: CookieJar, visitor: Visitor, here: Url) -> Reply<Response> {
    let next = here.get("next").unwrap_or_default();
    match here.get("token") {
        None => Ok(page(&app, next, None)?.into_response()),
        Some(_) if visitor.account().is_some() => {
            Ok(axum::response::Redirect::to(&app.urls.local(Some(next))).into_response())
        }
        Some(token) if app.library.store.is_printed_link(token).await? => admit(&app, cookies, None, Some(next)).await,
        Some(_) => refused(
            &app,
            next,
            "This link no longer works. It ends when the server restarts, or when an administrator has an account.",
        ),
    }
}

#[derive(Deserialize)]
pub struct Attempt {
    name: String,
    password: String,
    #[serde(default)]
    next: String,
}

pub async fn sign_in(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    cookies: CookieJar,
    Form(Attempt { name, password, next }): Form<Attempt>,
) -> Reply<Response> {
    // A proxy appends the address that it saw. Without one, the header is whatever the sender likes.
    let forwarded = headers
        .get_all("x-forwarded-for")
        .iter()
        .next_back()
        .and_then(|list| list.to_str().ok()?.rsplit(',').next());
    let address = forwarded
        .filter(|_| app.urls.public_origin().is_some())
        .map_or_else(|| peer.ip().to_string(), |last| last.trim().to_owned());
    match verify(&app, &name, password, Some(address)).await? {
        Some(account) => admit(&app, cookies, Some(&account), Some(&next)).await,
        None => refused(&app, &next, "The name or the password is wrong."),
    }
}

#[derive(Template)]
#[template(path = "pages/account.html")]
struct AccountPage<'a> {
    account: &'a Account,
    team: String,
}

pub async fn account(State(app): State<App>, visitor: Visitor) -> Reply<Html<String>> {
    let account = visitor.account().ok_or_else(|| super::refusal(&visitor))?;
    Frame::new(&app.urls, &visitor, "Account").page(&AccountPage {
        account,
        team: app.urls.at("/team"),
    })
}

#[derive(Deserialize)]
pub struct Change {
    current: String,
    password: String,
}

pub async fn change(
    State(app): State<App>,
    visitor: Visitor,
    cookies: CookieJar,
    Form(change): Form<Change>,
) -> Reply<Response> {
    let account = verify(
        &app,
        visitor.account().map_or("", |account| &account.name),
        change.current,
        None,
    )
    .await?;
    let account =
        account.ok_or_else(|| WebError::new(StatusCode::UNPROCESSABLE_ENTITY, "The current password is wrong."))?;
    app.library
        .store
        .set_password(&account.id, &hash(change.password).await?)
        .await?;
    admit(&app, cookies, Some(&account), None).await
}
