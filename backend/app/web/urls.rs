//! Every address that a page links to.
//!
//! Things inside a run are named in the query and not the path, since `.`, `..` and `/` are all
//! Haskell names. They go by name and not by number, so that links outlive adding files.

use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::str::FromStr;
use std::sync::Arc;

use axum::http::{HeaderMap, Uri, header};
use axum_extra::extract::cookie::{Cookie, SameSite};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::assets;
use crate::query::Params;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'/')
    .remove(b':')
    .remove(b'$');

/// A path with its query, which is the whole state of a view.
#[derive(Debug, Clone, Default)]
pub struct Url {
    path: String,
    pub params: Params,
}

impl Url {
    pub fn new(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            params: Params::default(),
        }
    }

    pub fn parse(path: String, query: Option<&str>) -> Self {
        Self {
            path,
            params: Params::parse(query.unwrap_or_default()),
        }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.params.get(key)
    }

    /// Which page of a table `key` asks for, counted from 1.
    pub fn page_number(&self, key: &str) -> usize {
        self.get(key)
            .and_then(|number| number.parse::<u32>().ok())
            .unwrap_or(1)
            .max(1) as usize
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
            write!(
                out,
                "{}{}={}",
                if index == 0 { '?' } else { '&' },
                escaped(key),
                escaped(value)
            )
        })
    }
}

pub fn escaped(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

/// Where a server is found from outside, with any path before its own and no slash at the end.
#[derive(Debug, Clone)]
pub struct PublicUrl {
    origin: String,
    prefix: String,
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |url: &reqwest::Url| {
            matches!(url.scheme(), "http" | "https")
                && url.query().is_none()
                && url.username().is_empty()
                && !url.path().contains(';')
        };
        let url = reqwest::Url::parse(text)
            .ok()
            .filter(is_plain)
            .ok_or("expected an address such as https://example.org/thunkscope")?;
        Ok(Self {
            origin: url.origin().ascii_serialization(),
            prefix: url.path().trim_end_matches('/').to_owned(),
        })
    }
}

impl Display for PublicUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.origin, self.prefix)
    }
}

#[derive(Debug, Clone)]
pub struct Urls {
    base: Arc<PublicUrl>,
    /// Whether the base was given, and is not just the address that is listened on.
    is_public: bool,
}

impl Urls {
    pub fn new(listening: SocketAddr, public: Option<PublicUrl>) -> Self {
        let host = if listening.ip().is_unspecified() {
            format!("localhost:{}", listening.port())
        } else {
            listening.to_string()
        };
        let local = PublicUrl {
            origin: format!("http://{host}"),
            prefix: String::new(),
        };
        Self {
            is_public: public.is_some(),
            base: Arc::new(public.unwrap_or(local)),
        }
    }

    pub fn public_origin(&self) -> Option<&str> {
        self.is_public.then_some(&self.base.origin)
    }

    pub fn at(&self, path: impl Display) -> String {
        format!("{}{path}", self.base.prefix)
    }

    /// For use outside the browser. Without a public address, the one that the request came by is best.
    pub fn absolute(&self, request: Option<&HeaderMap>, path: impl Display) -> String {
        let host = request
            .filter(|_| !self.is_public)
            .and_then(|headers| headers.get(header::HOST)?.to_str().ok());
        host.map_or_else(|| format!("{}{path}", self.base), |host| format!("http://{host}{path}"))
    }

    /// Some proxies take the prefix off, and some leave it on.
    pub fn remove_prefix(&self, uri: &mut Uri) {
        let rest = uri
            .path_and_query()
            .and_then(|whole| whole.as_str().strip_prefix(&self.base.prefix));
        let rest =
            rest.filter(|rest| !self.base.prefix.is_empty() && (rest.is_empty() || rest.starts_with(['/', '?'])));
        if let Some(Ok(shorter)) = rest.map(|rest| format!("/{}", rest.trim_start_matches('/')).parse()) {
            *uri = shorter;
        }
    }

    /// Browsers share cookies between ports, so each server on a host needs names of its own.
    pub fn cookie_name(&self, purpose: &str) -> String {
        format!(
            "thunkscope-{purpose}-{}",
            &blake3::hash(self.base.to_string().as_bytes()).to_hex()[..8]
        )
    }

    pub fn cookie(&self, purpose: &str, value: String, path: &str, seconds: i64) -> Cookie<'static> {
        let lifetime = std::time::Duration::from_secs(seconds.max(0) as u64)
            .try_into()
            .unwrap_or_default();
        // `/prefix/` would not cover `/prefix` itself.
        let path = if path == "/" && !self.base.prefix.is_empty() {
            self.at("")
        } else {
            self.at(path)
        };
        let cookie = Cookie::build((self.cookie_name(purpose), value))
            .path(path)
            .max_age(lifetime);
        cookie
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.base.origin.starts_with("https:"))
            .build()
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
        self.at(format_args!("/runs/{}", escaped(id)))
    }

    pub fn api(&self, path: impl Display) -> String {
        self.at(format_args!("/api/v1/{path}"))
    }
}
