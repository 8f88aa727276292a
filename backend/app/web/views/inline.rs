//! Links, labels and figures.

use std::fmt::Display;

use askama::Template;
use thunkscope_analysis::format;
use thunkscope_ghc_core::explain::Family;

#[derive(Clone, Template)]
#[template(path = "parts/link.html")]
pub struct Link {
    pub text: String,
    /// `None` for a name that leads nowhere.
    pub href: Option<String>,
    /// Elements with the same key stand for the same thing, and light up together.
    pub key: Option<String>,
}

impl Link {
    /// Stacks run to thousands of characters.
    const MAX_CHARS: usize = 240;

    pub fn new(text: &str, href: impl Display) -> Self {
        Self {
            href: Some(href.to_string()),
            ..Self::plain(text)
        }
    }

    pub fn plain(text: &str) -> Self {
        Self {
            text: format::shortened(text, Self::MAX_CHARS),
            href: None,
            key: None,
        }
    }

    pub fn keyed(self, key: String) -> Self {
        Self { key: Some(key), ..self }
    }
}

/// A closure type or constructor, in its family's colour.
#[derive(Clone, Template)]
#[template(path = "parts/chip.html")]
pub struct Chip {
    pub link: Link,
    pub family: Family,
    pub bytes: Option<u32>,
    pub is_guess: bool,
}

/// An instant, which scripts show in the visitor's own zone.
#[derive(Template)]
#[template(path = "parts/time.html")]
pub struct Time(jiff::Timestamp);

impl Time {
    pub fn of_seconds(seconds: i64) -> Self {
        Self::of_micros(seconds.saturating_mul(1_000_000))
    }

    pub fn of_micros(micros: i64) -> Self {
        Self(jiff::Timestamp::from_microsecond(micros).unwrap_or_default())
    }
}

/// A headline figure.
pub struct Stat {
    pub value: String,
    pub label: String,
    /// The exact figure, shown on hover.
    pub exact: String,
}

impl Stat {
    pub fn new(value: String, label: &str) -> Self {
        Self {
            value,
            label: label.to_owned(),
            exact: String::new(),
        }
    }

    pub fn bytes(bytes: u64, is_exact: bool, label: &str) -> Self {
        let (value, exact) = shown_bytes(bytes, is_exact);
        Self {
            exact,
            ..Self::new(value, label)
        }
    }

    pub fn count(count: u64, label: &str) -> Self {
        Self {
            exact: format::grouped(count),
            ..Self::new(format::count(count), label)
        }
    }
}

/// A figure, and what to say on hover. What was derived from percentages never looks measured.
pub fn shown_bytes(bytes: u64, is_exact: bool) -> (String, String) {
    match is_exact {
        true => (format::bytes(bytes), format!("{} bytes", format::grouped(bytes))),
        false => (
            format!("≈ {}", format::bytes(bytes)),
            "derived from a rounded percentage".to_owned(),
        ),
    }
}
