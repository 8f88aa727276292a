//! What surrounds every page.

use askama::Template;
use axum::response::Html;
use thunkscope_analysis::format;

use super::{Comments, Link};
use crate::store::Role;
use crate::web::access::Visitor;
use crate::web::error::Reply;
use crate::web::urls::{Url, Urls};

/// One of several links, of which one is the view being shown.
pub struct Tab {
    pub link: Link,
    pub current: bool,
}

impl Tab {
    /// A tab for each `(value, text)` of one parameter. The first is the default, and has no value.
    pub fn choices(here: &Url, key: &str, choices: &[(&str, &str)]) -> Vec<Self> {
        let chosen = choices
            .iter()
            .position(|&(value, _)| here.get(key) == Some(value))
            .unwrap_or(0);
        let tab = |(index, &(value, text)): (usize, &(&str, &str))| Self {
            link: Link::new(
                text,
                here.without(&["page"]).with(key, if index == 0 { "" } else { value }),
            ),
            current: index == chosen,
        };
        choices.iter().enumerate().map(tab).collect()
    }
}

pub struct Frame {
    pub urls: Urls,
    pub title: String,
    pub crumbs: Vec<Link>,
    pub tabs: Vec<Tab>,
    /// The search page of the run that is shown.
    pub search: Option<String>,
    pub visitor: Visitor,
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a, Body: Template> {
    frame: &'a Frame,
    body: &'a Body,
    comments: Option<Comments<'a>>,
}

impl Frame {
    pub fn new(urls: &Urls, visitor: &Visitor, title: &str) -> Self {
        Self {
            urls: urls.clone(),
            title: title.to_owned(),
            crumbs: Vec::new(),
            tabs: Vec::new(),
            search: None,
            visitor: visitor.clone(),
        }
    }

    pub fn page(&self, body: &impl Template) -> Reply<Html<String>> {
        self.page_with(body, None)
    }

    pub fn page_with(&self, body: &impl Template, comments: Option<Comments>) -> Reply<Html<String>> {
        Ok(Html(
            Layout {
                frame: self,
                body,
                comments,
            }
            .render()?,
        ))
    }
}
