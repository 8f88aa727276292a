//! Every address that a page links to.
//!
//! Things inside a run are named in the query and not the path, since `.`, `..` and `/` are all
//! Haskell names. They go by name and not by number, so that links outlive adding files.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::assets;
use crate::query::Params;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/').remove(b':').remove(b'$');

/// A path with its query, which is the whole state of a view.
#[derive(Debug, Clone, Default)]
pub struct Url {
    path: String,
    pub params: Params,
}

impl Url {
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), params: Params::default() }
    }

    pub fn parse(path: String, query: Option<&str>) -> Self {
        Self { path, params: Params::parse(query.unwrap_or_default()) }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.params.get(key)
    }

    /// An empty value removes the key.
    pub fn with(&self, key: &str, value: impl Display) -> Self {
        let mut url = self.clone();
        url.params.set(key, value);
        url
    }

    pub fn without(&self, keys: &[&str]) -> Self {
        keys.iter().fold(self.clone(), |url, key| url.with(key, ""))
    }

    pub fn pairs(&self) -> &[(String, String)] {
        self.params.pairs()
    }
}

impl Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.path)?;
        let mut pairs = self.pairs().iter().enumerate();
        pairs.try_for_each(|(index, (key, value))| {
            write!(out, "{}{}={}", if index == 0 { '?' } else { '&' }, escaped(key), escaped(value))
        })
    }
}

pub fn escaped(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

#[derive(Debug, Clone, Default)]
pub struct Urls {
    /// What a reverse proxy puts before every path.
    prefix: String,
}

impl Urls {
    pub fn at(&self, path: impl Display) -> String {
        format!("{}{path}", self.prefix)
    }

    pub fn home(&self) -> String {
        self.at("/")
    }

    /// A path that a visitor supplied, if it stays on this server.
    pub fn local(&self, path: Option<&str>) -> String {
        let is_local = |path: &&str| {
            path.starts_with('/')
                && !path.starts_with("//")
                && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
        };
        self.at(path.filter(is_local).unwrap_or("/"))
    }

    pub fn asset(&self, name: &str) -> String {
        self.at(format_args!("/static/{name}?v={}", assets::version(name)))
    }

    pub fn guide(&self, topic: &str) -> String {
        self.at(format_args!("/guides/{topic}"))
    }

    pub fn project(&self, name: &str) -> String {
        self.at(format_args!("/projects/{}", escaped(name)))
    }

    pub fn run(&self, id: &str) -> String {
        self.at(format_args!("/runs/{id}"))
    }

    pub fn api(&self, path: impl Display) -> String {
        self.at(format_args!("/api/v1/{path}"))
    }
}
