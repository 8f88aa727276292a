//! Signing in through an OpenID Connect provider, by the authorisation code flow with PKCE.
//!
//! What must be remembered between the two steps travels in a cookie, so any replica can finish
//! what another started.

use std::time::Duration;

use anyhow::{Context, ensure};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreErrorResponseType, CoreProviderMetadata,
    CoreRequestTokenError, CoreTokenResponse,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError,
    Scope, TokenResponse,
};
use serde::{Deserialize, Serialize};

use super::{admit, invitation};
use crate::store::{Credential, Role};
use crate::web::App;
use crate::web::error::{Reply, WebError};
use crate::web::urls::Url;

const PATH: &str = "/sign-in/sso";

pub struct SingleSignOn {
    pub issuer: IssuerUrl,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// For anyone whom the provider knows. Without it, only invited people get in.
    pub role_without_invitation: Option<Role>,
}

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

#[derive(Serialize, Deserialize)]
struct Pending {
    state: String,
    nonce: String,
    verifier: String,
    next: Option<String>,
    invitation: Option<String>,
}

async fn send(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(Duration::from_secs(20))
        .build()?;
    let response = client.execute(request.try_into()?).await?;
    let mut answer = HttpResponse::default();
    (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
    *answer.body_mut() = response.bytes().await?.into();
    Ok(answer)
}

fn settings(app: &App) -> Reply<&SingleSignOn> {
    app.keys
        .single_sign_on
        .as_ref()
        .ok_or_else(|| WebError::not_found("Single sign-on is not set up here."))
}

/// Asks the provider each time, since its keys rotate.
async fn client(app: &App, settings: &SingleSignOn) -> anyhow::Result<Client> {
    let provider = CoreProviderMetadata::discover_async(settings.issuer.clone(), &send).await?;
    let authentication = client_authentication(&provider);
    let id = ClientId::new(settings.client_id.clone());
    let secret = settings.client_secret.clone().map(ClientSecret::new);
    let callback = RedirectUrl::new(app.urls.absolute(None, format_args!("{PATH}/callback")))?;
    let client = CoreClient::from_provider_metadata(provider, id, secret);
    Ok(client.set_redirect_uri(callback).set_auth_type(authentication))
}

/// A provider that lists no method takes the secret in a header.
fn client_authentication(provider: &CoreProviderMetadata) -> AuthType {
    let methods = provider
        .token_endpoint_auth_methods_supported()
        .map_or(&[][..], Vec::as_slice);
    if methods.contains(&CoreClientAuthMethod::ClientSecretPost)
        && !methods.contains(&CoreClientAuthMethod::ClientSecretBasic)
    {
        AuthType::RequestBody
    } else {
        AuthType::BasicAuth
    }
}

fn provider_failed(cause: anyhow::Error) -> WebError {
    tracing::warn!(cause = format!("{cause:#}"), "single sign-on failed");
    WebError::new(
        StatusCode::BAD_GATEWAY,
        "The identity provider did not confirm who you are. The server's log says why.",
    )
}

pub async fn start(State(app): State<App>, cookies: CookieJar, here: Url) -> Reply<Response> {
    let client = client(&app, settings(&app)?).await.map_err(provider_failed)?;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let request = client.authorize_url(
        CoreAuthenticationFlow::AuthorizationCode,
        CsrfToken::new_random,
        Nonce::new_random,
    );
    let (url, state, nonce) = request
        .add_scopes(["email", "profile"].map(|scope| Scope::new(scope.to_owned())))
        .set_pkce_challenge(challenge)
        .url();
    let pending = Pending {
        state: state.into_secret(),
        nonce: nonce.secret().clone(),
        verifier: verifier.into_secret(),
        next: here.get("next").filter(|next| next.len() < 1000).map(str::to_owned),
        invitation: here.get("invitation").map(str::to_owned),
    };
    let cookie = app
        .urls
        .cookie("sso", hex::encode(serde_json::to_vec(&pending)?), PATH, 600);
    Ok((cookies.add(cookie), Redirect::to(url.as_str())).into_response())
}

pub async fn finish(State(app): State<App>, cookies: CookieJar, here: Url) -> Reply<Response> {
    let (settings, store) = (settings(&app)?, &app.library.store);
    let pending = cookies
        .get(&app.urls.cookie_name("sso"))
        .and_then(|cookie| serde_json::from_slice(&hex::decode(cookie.value()).ok()?).ok());
    let pending: Pending = pending
        .filter(|pending: &Pending| here.get("state") == Some(&pending.state))
        .ok_or_else(|| {
            WebError::new(
                StatusCode::BAD_REQUEST,
                "This sign-in was not started in this browser, or took too long. Start again.",
            )
        })?;
    let (identity, name) = identify(&app, settings, &pending, &here)
        .await
        .map_err(provider_failed)?;
    let (cookies, known) = (
        cookies.add(app.urls.cookie("sso", String::new(), PATH, 0)),
        store.account_with_identity(&identity).await?,
    );
    let refused = |cause: String| WebError::new(StatusCode::FORBIDDEN, cause);
    if let Some(secret) = &pending.invitation {
        let invitation = invitation::find(&app, secret).await?;
        if let Some(other) = known.filter(|account| account.name != invitation.name) {
            return Err(refused(format!(
                "You already have an account here, as `{}`.",
                other.name
            )));
        }
        return invitation::join(&app, cookies, &invitation, Credential::Identity(identity)).await;
    }
    // Accounts are never matched by name or address, which people can often choose at their provider.
    let account = match (known, settings.role_without_invitation) {
        (None, _) if store.was_removed(&identity).await? => {
            return Err(refused(format!(
                "`{name}` was removed from this team. Only a new invitation admits you again."
            )));
        }
        (None, Some(role)) => store.enrol(&name, role, &identity).await?,
        (known, _) => known,
    };
    let account = account.ok_or_else(|| {
        refused(format!(
            "`{name}` cannot sign in this way yet. Ask an administrator for an invitation."
        ))
    })?;
    admit(&app, cookies, Some(&account), pending.next.as_deref()).await
}

/// The person's lasting identity, and a name for them.
async fn identify(
    app: &App,
    settings: &SingleSignOn,
    pending: &Pending,
    here: &Url,
) -> anyhow::Result<(String, String)> {
    ensure!(
        here.get("error").is_none(),
        "the provider answered {:?}",
        here.get("error")
    );
    let code = here.get("code").context("no code came back")?;
    let client = client(app, settings).await?;
    let tokens = match redeem(&client, code, pending).await? {
        // A provider may list both methods, and hold each client to the one that it was registered with.
        Err(RequestTokenError::ServerResponse(refusal)) if *refusal.error() == CoreErrorResponseType::InvalidClient => {
            redeem(&client.clone().set_auth_type(AuthType::RequestBody), code, pending).await??
        }
        outcome => outcome?,
    };
    // Other audiences are harmless if the token was issued to this client, which `azp` then has to say.
    let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
    let token = tokens.id_token().context("no ID token came back")?;
    let claims = token.claims(&verifier, &Nonce::new(pending.nonce.clone()))?;
    match claims.authorized_party() {
        Some(party) => ensure!(
            **party == settings.client_id,
            "the ID token was issued to the client {}",
            **party
        ),
        None => ensure!(
            claims.audiences().len() == 1,
            "the ID token has several audiences, and no `azp`"
        ),
    }
    let name = claims
        .email()
        .map(|email| email.as_str())
        .or(claims.preferred_username().map(|name| name.as_str()));
    Ok((
        format!("{} {}", claims.issuer().as_str(), claims.subject().as_str()),
        name.unwrap_or(claims.subject()).to_owned(),
    ))
}

type Redeemed = Result<CoreTokenResponse, CoreRequestTokenError<reqwest::Error>>;

async fn redeem(client: &Client, code: &str, pending: &Pending) -> anyhow::Result<Redeemed> {
    let exchange = client.exchange_code(AuthorizationCode::new(code.to_owned()))?;
    Ok(exchange
        .set_pkce_verifier(PkceCodeVerifier::new(pending.verifier.clone()))
        .request_async(&send)
        .await)
}
