//! Highlighted Haskell source.

use askama::Template;
use thunkscope_analysis::format::shortened;
use thunkscope_analysis::{Source, SourcePlace};

use crate::render::haskell::{Class, highlight};

pub struct SourceLine {
    pub number: u32,
    pieces: Vec<(&'static str, String)>,
    is_marked: bool,
}

#[derive(Template)]
#[template(path = "parts/source.html")]
pub struct SourceView {
    pub path: String,
    lines: Vec<SourceLine>,
    /// How many marked lines did not fit.
    more: u32,
}

impl SourceView {
    const MAX_LINES: u32 = 120;

    /// The place, with a little of what stands around it.
    pub fn around(place: SourcePlace) -> Self {
        let first = place.start.0.saturating_sub(3).max(1);
        let last = place.end.0.saturating_add(3).min(first.saturating_add(Self::MAX_LINES));
        let mut lines = lines(place.source, first, last);
        lines.iter_mut().for_each(|line| line.is_marked = (place.start.0..=place.end.0).contains(&line.number));
        Self { path: place.source.path.clone(), lines, more: place.end.0.saturating_sub(last) }
    }
}

fn lines(source: &Source, first: u32, last: u32) -> Vec<SourceLine> {
    let all = (1..=last).zip(highlight(&source.text, source.path.ends_with(".lhs")));
    let piece = |(class, text): (Class, &str)| {
        let class = match class {
            Class::Plain => "",
            Class::Keyword => "keyword",
            Class::Constructor => "constructor",
            Class::Literal => "literal",
            Class::Comment => "note",
        };
        (class, shortened(text, 300))
    };
    all.skip(first as usize - 1)
        .map(|(number, pieces)| SourceLine {
            number,
            pieces: pieces.into_iter().take(60).map(piece).collect(),
            is_marked: false,
        })
        .collect()
}
