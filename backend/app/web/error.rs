//! One error type for all handlers, shown as a page or as JSON according to who asked.

use askama::Template;
use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::App;
use super::access::{Visitor, password};
use super::views::{Frame, Prose};
use crate::intake::IntakeError;
use crate::library::{Failure, LibraryError};
use crate::store::{BadName, StoreError};
use crate::view::ViewError;

pub type Reply<T> = Result<T, WebError>;

#[derive(Debug, Clone)]
pub struct WebError {
    status: StatusCode,
    /// Safe to show to whoever asked. Code is marked with backquotes.
    message: String,
    /// A page where something can be done about it.
    way_out: Option<(&'static str, String)>,
}

impl WebError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            way_out: None,
        }
    }

    pub fn leading_to(self, text: &'static str, address: String) -> Self {
        Self {
            way_out: Some((text, address)),
            ..self
        }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    fn disk_full() -> Self {
        tracing::error!("the disk is full");
        Self::new(
            StatusCode::INSUFFICIENT_STORAGE,
            "The server's disk is full. Deleting runs frees it.",
        )
    }

    /// The cause goes to the log, and not to the visitor.
    pub fn internal(cause: &dyn std::fmt::Display) -> Self {
        tracing::error!(%cause, "request failed");
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "The server could not do that. Its log says why.",
        )
    }
}

impl From<LibraryError> for WebError {
    fn from(error: LibraryError) -> Self {
        let status = match &error {
            LibraryError::Intake(IntakeError::TooLarge(_) | IntakeError::TooManyFiles) => StatusCode::PAYLOAD_TOO_LARGE,
            LibraryError::Intake(IntakeError::Unreadable(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            LibraryError::Intake(IntakeError::BrokeOff(_)) => StatusCode::BAD_REQUEST,
            LibraryError::Intake(IntakeError::DiskFull) => return Self::disk_full(),
            LibraryError::Busy(_) | LibraryError::ShortOfMemory => StatusCode::SERVICE_UNAVAILABLE,
            LibraryError::Refused(Failure::Memory(_) | Failure::Time(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            LibraryError::Refused(Failure::Crash(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            LibraryError::Unanalysable(cause) => {
                return Self::new(
                    StatusCode::UNPROCESSABLE_ENTITY,
                    format!("This run cannot be shown: {cause}."),
                );
            }
            LibraryError::Store(cause) if cause.is_disk_full() => return Self::disk_full(),
            LibraryError::Gone => StatusCode::NOT_FOUND,
            _ => return Self::internal(&error),
        };
        Self::new(status, error.to_string())
    }
}

impl From<ViewError> for WebError {
    fn from(error: ViewError) -> Self {
        Self::new(
            if matches!(error, ViewError::Malformed(_)) {
                StatusCode::BAD_REQUEST
            } else {
                StatusCode::NOT_FOUND
            },
            sentence(&error),
        )
    }
}

/// Errors are worded to follow a colon on the command line.
fn sentence(error: &dyn std::fmt::Display) -> String {
    let text = error.to_string();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!("{}{rest}.", first.to_uppercase())
}

impl From<BadName> for WebError {
    fn from(error: BadName) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error.to_string())
    }
}

macro_rules! internal_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for WebError {
            fn from(error: $error) -> Self {
                Self::internal(&error)
            }
        }
    )*};
}

internal_errors!(askama::Error, tokio::task::JoinError, serde_json::Error);

impl From<StoreError> for WebError {
    fn from(error: StoreError) -> Self {
        LibraryError::Store(error).into()
    }
}

impl From<std::io::Error> for WebError {
    fn from(error: std::io::Error) -> Self {
        if error.kind() == std::io::ErrorKind::BrokenPipe {
            return Self::new(StatusCode::BAD_REQUEST, "The visitor has gone.");
        }
        Self::internal(&error)
    }
}

impl IntoResponse for WebError {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

#[derive(Template)]
#[template(path = "pages/error.html")]
struct ErrorPage {
    title: &'static str,
    message: Prose,
    way_out: Option<(&'static str, String)>,
}

/// Gives every failure its body, those of extractors and other layers too.
pub async fn present(State(app): State<App>, request: Request, next: Next) -> Response {
    let is_api = request.uri().path().starts_with("/api/");
    let address = request
        .uri()
        .path_and_query()
        .filter(|_| request.method() == Method::GET)
        .map(ToString::to_string);
    let response = next.run(request).await;
    let status = response.status();
    let is_page = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|own| own.as_bytes().starts_with(b"text/html"));
    if is_page || !status.is_client_error() && !status.is_server_error() {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let error = parts.extensions.remove::<WebError>();
    let way_out = error.as_ref().and_then(|error| error.way_out.clone());
    let message = match (error, status) {
        (Some(error), _) => error.message,
        (None, StatusCode::FORBIDDEN) => "Another site tried to change something here, and was refused.".to_owned(),
        (None, _) => String::from_utf8_lossy(&axum::body::to_bytes(body, 4096).await.unwrap_or_default()).into_owned(),
    };
    let title = match status {
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::UNPROCESSABLE_ENTITY => "That did not work",
        StatusCode::NOT_FOUND => "Not found",
        _ => status.canonical_reason().unwrap_or("Error"),
    };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    if status == StatusCode::UNAUTHORIZED {
        parts
            .headers
            .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    if is_api {
        return (
            parts,
            Json(super::openapi::Failure {
                error: if message.is_empty() { title.to_owned() } else { message },
            }),
        )
            .into_response();
    }
    let visitor = parts.extensions.remove::<Visitor>().unwrap_or_default();
    let page = match status {
        StatusCode::UNAUTHORIZED => password::page(&app, &address.unwrap_or_default(), None),
        _ => {
            let way_out = way_out.or(visitor.account().map(|_| ("All projects", app.urls.home())));
            Frame::new(&app.urls, &visitor, title).page(&ErrorPage {
                title,
                message: Prose(message),
                way_out,
            })
        }
    };
    (parts, page.unwrap_or(axum::response::Html(String::new()))).into_response()
}
