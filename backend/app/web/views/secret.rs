//! The one showing of a new link or token.

use askama::Template;
use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::{Frame, Link, Prose};
use crate::web::App;
use crate::web::access::Visitor;
use crate::web::error::Reply;

#[derive(Template)]
#[template(path = "pages/secret.html")]
pub struct NewSecret {
    title: &'static str,
    about: Prose,
    secret: String,
    back: Link,
}

impl NewSecret {
    pub fn page(
        app: &App,
        visitor: &Visitor,
        title: &'static str,
        about: String,
        secret: String,
        back: Link,
    ) -> Reply<Response> {
        let page = Frame::new(&app.urls, visitor, title).page(&Self {
            title,
            about: Prose(about),
            secret,
            back,
        })?;
        Ok(([(header::CACHE_CONTROL, "no-store")], page).into_response())
    }
}
