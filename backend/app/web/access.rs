//! Who gets in: holders of the printed link, of a session that it started, or of the bearer token.

use axum::extract::{Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use serde::Deserialize;

use super::App;
use super::error::{Reply, WebError};
use crate::secret;
use crate::store::Store;

pub struct Keys {
    link: blake3::Hash,
    admin_token: Option<blake3::Hash>,
    /// Browsers share cookies between ports, so each server on a host needs a name of its own.
    cookie_name: String,
}

impl Keys {
    pub fn new(origin: &str, admin_token: Option<&str>) -> (Self, String) {
        let link = secret::random::<24>();
        let cookie_name = format!("thunkscope-{}", &secret::digest(origin).to_hex()[..8]);
        (Self { link: secret::digest(&link), admin_token: admin_token.map(secret::digest), cookie_name }, link)
    }
}

pub async fn require_sign_in(
    State(app): State<App>,
    cookies: CookieJar,
    request: Request,
    next: Next,
) -> Reply<Response> {
    let authorization =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer =
        authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let is_admitted = match (bearer, cookies.get(&app.keys.cookie_name)) {
        (Some(token), _) => app.keys.admin_token == Some(secret::digest(token)),
        (None, Some(cookie)) => app.library.store.has_session(cookie.value()).await?,
        (None, None) => false,
    };
    if !is_admitted {
        return Err(WebError::new(
            StatusCode::UNAUTHORIZED,
            "Open the link that `thunkscope serve` printed when it started, or send a bearer token.",
        ));
    }
    Ok(next.run(request).await)
}

#[derive(Deserialize)]
pub struct SignIn {
    #[serde(default)]
    token: String,
    next: Option<String>,
}

pub async fn sign_in(
    State(app): State<App>,
    cookies: CookieJar,
    Query(query): Query<SignIn>,
) -> Reply<impl IntoResponse> {
    if secret::digest(&query.token) != app.keys.link {
        return Err(WebError::new(
            StatusCode::UNAUTHORIZED,
            "This link is not the one that the server printed when it last started.",
        ));
    }
    let session = Cookie::build((app.keys.cookie_name.clone(), app.library.store.start_session().await?));
    let lifetime = std::time::Duration::from_secs(Store::SESSION_SECONDS as u64).try_into().unwrap_or_default();
    let cookie = session.path("/").http_only(true).same_site(SameSite::Lax).max_age(lifetime);
    Ok((cookies.add(cookie), Redirect::to(&app.urls.local(query.next.as_deref()))))
}

pub async fn sign_out(State(app): State<App>, cookies: CookieJar) -> Reply<impl IntoResponse> {
    if let Some(cookie) = cookies.get(&app.keys.cookie_name) {
        app.library.store.end_session(cookie.value()).await?;
    }
    Ok((cookies.remove(Cookie::build(app.keys.cookie_name.clone()).path("/")), Redirect::to(&app.urls.home())))
}
