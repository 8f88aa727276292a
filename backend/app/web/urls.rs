//! Every address that a page links to.
//!
//! Things inside a run are named in the query and not the path, since `.`, `..` and `/` are all
//! Haskell names. They go by name and not by number, so that links outlive adding files.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::assets;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/').remove(b':').remove(b'$');

/// A path with its query, which is the whole state of a view.
#[derive(Debug, Clone, Default)]
pub struct Url {
    path: String,
    query: Vec<(String, String)>,
}

impl Url {
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), query: Vec::new() }
    }

    pub fn parse(path: String, query: Option<&str>) -> Self {
        let query: Vec<(String, String)> = serde_urlencoded::from_str(query.unwrap_or_default()).unwrap_or_default();
        // An empty field of a form means the default.
        Self { path, query: query.into_iter().filter(|(_, value)| !value.is_empty()).collect() }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.query.iter().find(|(known, _)| known == key).map(|(_, value)| &**value)
    }

    /// An empty value removes the key.
    pub fn with(&self, key: &str, value: impl Display) -> Self {
        let (mut url, value) = (self.without(&[key]), value.to_string());
        url.query.extend((!value.is_empty()).then(|| (key.to_owned(), value)));
        url
    }

    pub fn without(&self, keys: &[&str]) -> Self {
        Self {
            path: self.path.clone(),
            query: self.query.iter().filter(|(key, _)| !keys.contains(&&**key)).cloned().collect(),
        }
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.query
    }

    pub fn query(&self) -> String {
        let pairs = self.query.iter().map(|(key, value)| format!("{}={}", escaped(key), escaped(value)));
        pairs.collect::<Vec<_>>().join("&")
    }
}

impl Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}{}", self.path, if self.query.is_empty() { "" } else { "?" }, self.query())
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
