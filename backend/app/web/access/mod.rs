//! Who a visitor is, and whether that is enough for a route.

pub mod invitation;
pub mod password;
pub mod single_sign_on;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;

pub use self::single_sign_on::SingleSignOn;
use super::App;
use super::connections::Connection;
use super::error::{Reply, WebError};
use crate::secret::digest;
use crate::store::{Account, Role, RunRecord, Store};

/// The credentials that come from the server's settings.
pub struct Keys {
    admin_token: Option<blake3::Hash>,
    metrics_token: Option<blake3::Hash>,
    single_sign_on: Option<SingleSignOn>,
}

impl Keys {
    pub fn new(
        admin_token: Option<String>,
        metrics_token: Option<String>,
        single_sign_on: Option<SingleSignOn>,
    ) -> Self {
        let hashed = |token: Option<String>| {
            token
                .as_deref()
                .map(str::trim)
                .filter(|token| !token.is_empty())
                .map(digest)
        };
        Self {
            admin_token: hashed(admin_token),
            metrics_token: hashed(metrics_token),
            single_sign_on,
        }
    }
}

#[derive(Clone, Default)]
pub enum Visitor {
    #[default]
    Nobody,
    /// By the printed link or the administrator's token, the account's id is empty.
    Member(Account),
    Guest {
        run: String,
    },
    UploadToken {
        project: String,
    },
    Monitor,
}

#[derive(Debug, Clone, Copy)]
pub enum Need {
    Nothing,
    /// Any account, or any share link.
    Admission,
    Role(Role),
    /// A viewer's account, or a link that shares this run.
    ViewRun,
    /// A viewer's account, or a token for the run's project.
    CompareRun,
    UploadToProject,
    Monitor,
}

impl Visitor {
    pub fn account(&self) -> Option<&Account> {
        if let Self::Member(account) = self {
            Some(account)
        } else {
            None
        }
    }

    pub fn is_admitted(&self) -> bool {
        matches!(self, Self::Member(_) | Self::Guest { .. })
    }

    pub fn account_id(&self) -> &str {
        self.account().map_or("", |account| &account.id)
    }

    /// What tells one uploader from another. A project's tokens count as one.
    pub fn sender(&self) -> String {
        match self {
            Self::UploadToken { project } => format!("project {project}"),
            _ => format!("account {}", self.account_id()),
        }
    }

    pub fn is(&self, role: Role) -> bool {
        self.account().is_some_and(|account| account.role >= role)
    }

    /// Whether the visitor may remove what `author` added.
    pub fn is_author_or_administrator(&self, author: &str) -> bool {
        self.is(Role::Administrator) || !author.is_empty() && self.account_id() == author
    }

    pub fn may_compare(&self, run: &RunRecord) -> bool {
        self.is(Role::Viewer) || matches!(self, Self::UploadToken { project } if *project == run.project)
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(parts.extensions.get().cloned().unwrap_or_default())
    }
}

pub async fn identify(State(app): State<App>, cookies: CookieJar, mut request: Request, next: Next) -> Reply<Response> {
    // PostgreSQL's text cannot hold one, and no name does.
    if request
        .uri()
        .path_and_query()
        .is_some_and(|address| address.as_str().contains("%00"))
    {
        return Err(WebError::new(
            StatusCode::BAD_REQUEST,
            "This address holds a NUL character.",
        ));
    }
    let authorization = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let visitor = match authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        _ if request.uri().path().starts_with("/static/") => Visitor::Nobody,
        Some((_, token)) => by_token(&app, token.trim()).await?,
        None => by_cookies(&app, &cookies).await?,
    };
    if !matches!(visitor, Visitor::Nobody)
        && let Some(connection) = request.extensions().get::<Arc<Connection>>()
    {
        connection.mark_as_known();
    }
    request.extensions_mut().insert(visitor.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(visitor);
    Ok(response)
}

async fn by_token(app: &App, token: &str) -> Reply<Visitor> {
    let hash = Some(digest(token));
    Ok(if app.keys.admin_token == hash {
        Visitor::Member(Account::of_host())
    } else if app.keys.metrics_token == hash {
        Visitor::Monitor
    } else {
        app.library
            .store
            .find_token(token)
            .await?
            .map_or(Visitor::Nobody, |token| Visitor::UploadToken { project: token.project })
    })
}

async fn by_cookies(app: &App, cookies: &CookieJar) -> Reply<Visitor> {
    let (store, cookie) = (&app.library.store, |purpose| {
        cookies.get(&app.urls.cookie_name(purpose))
    });
    if let Some(session) = cookie("session")
        && let Some(account) = store.session(session.value()).await?
    {
        return Ok(Visitor::Member(account));
    }
    let Some(share) = cookie("share") else {
        return Ok(Visitor::Nobody);
    };
    Ok(store
        .find_share(share.value())
        .await?
        .map_or(Visitor::Nobody, |share| Visitor::Guest { run: share.run }))
}

pub async fn require(
    State((app, need)): State<(App, Need)>,
    visitor: Visitor,
    request: Request,
    next: Next,
) -> Reply<Response> {
    let (mut parts, body) = request.into_parts();
    let params = Path::<HashMap<String, String>>::from_request_parts(&mut parts, &app)
        .await
        .map(|path| path.0)
        .unwrap_or_default();
    let is_enough = match (need, &visitor) {
        (Need::Nothing, _) | (Need::Monitor, Visitor::Monitor) => true,
        (Need::Admission, _) => visitor.is_admitted(),
        (Need::ViewRun, Visitor::Guest { run }) => params.get("id") == Some(run),
        (Need::UploadToProject, Visitor::UploadToken { project }) => params.get("project") == Some(project),
        (Need::CompareRun, Visitor::UploadToken { .. }) => RunRecord::from_request_parts(&mut parts, &app)
            .await
            .is_ok_and(|run| visitor.may_compare(&run)),
        (Need::ViewRun | Need::CompareRun, _) => visitor.is(Role::Viewer),
        (Need::UploadToProject, _) => visitor.is(Role::Uploader),
        (Need::Monitor, _) => visitor.is(Role::Administrator),
        (Need::Role(role), _) => visitor.is(role),
    };
    if is_enough {
        Ok(next.run(Request::from_parts(parts, body)).await)
    } else {
        Err(refusal(&visitor))
    }
}

fn refusal(visitor: &Visitor) -> WebError {
    let cause = match visitor {
        Visitor::Nobody => return WebError::new(StatusCode::UNAUTHORIZED, "Sign in, or send a valid bearer token."),
        Visitor::Member(account) => {
            format!(
                "The role of {} does not allow this. An administrator can change it.",
                account.role.name()
            )
        }
        Visitor::Guest { .. } => "The link that you came by shows one run, and nothing else.".to_owned(),
        Visitor::UploadToken { project } => format!("This token can only upload to `{project}`, and compare its runs."),
        Visitor::Monitor => "This token can only read the metrics.".to_owned(),
    };
    WebError::new(StatusCode::FORBIDDEN, cause)
}

/// Signs the browser in, and sends it on to `next` if that is on this server.
async fn admit(app: &App, cookies: CookieJar, account: Option<&Account>, next: Option<&str>) -> Reply<Response> {
    let session = app.library.store.start_session(account).await?;
    tracing::info!(account = account.map(|account| &account.name), "signed in");
    let cookie = app.urls.cookie("session", session, "/", Store::SESSION_SECONDS);
    Ok((cookies.add(cookie), Redirect::to(&app.urls.local(next))).into_response())
}

pub async fn sign_out(State(app): State<App>, cookies: CookieJar) -> Reply<impl IntoResponse> {
    if let Some(cookie) = cookies.get(&app.urls.cookie_name("session")) {
        app.library.store.end_session(cookie.value()).await?;
    }
    Ok((
        cookies.add(app.urls.cookie("session", String::new(), "/", 0)),
        Redirect::to(&app.urls.at("/sign-in")),
    ))
}
