//! Highlighted Haskell source.

use askama::Template;
use thunkscope_analysis::format::shortened;
use thunkscope_analysis::{Source, SourcePlace};

use super::Link;
use crate::render::haskell::{Class, highlight};

pub struct SourceLine {
    pub number: u32,
    pieces: Vec<(&'static str, String)>,
    is_marked: bool,
    /// The centres that start here, each with its bytes and their share of all.
    costs: Vec<(Link, String, f64)>,
    /// Of the innermost centre that the line lies in, and how many lines that spans.
    key: Option<(String, u32)>,
}

#[derive(Template)]
#[template(path = "parts/source.html")]
pub struct SourceView {
    pub path: String,
    lines: Vec<SourceLine>,
    /// How many marked lines did not fit.
    more: u32,
    has_margin: bool,
}

impl SourceView {
    const MAX_LINES: u32 = 120;

    /// The place, with a little of what stands around it.
    pub fn around(place: SourcePlace) -> Self {
        let first = place.start.0.saturating_sub(3).max(1);
        let last = place.end.0.saturating_add(3).min(first.saturating_add(Self::MAX_LINES));
        let mut lines = lines(place.source, first, last);
        lines
            .iter_mut()
            .for_each(|line| line.is_marked = (place.start.0..=place.end.0).contains(&line.number));
        Self {
            path: place.source.path.clone(),
            lines,
            more: place.end.0.saturating_sub(last),
            has_margin: false,
        }
    }

    pub fn of_lines(source: &Source, first: u32, last: u32) -> Self {
        Self {
            path: source.path.clone(),
            lines: lines(source, first, last),
            more: 0,
            has_margin: true,
        }
    }

    /// Puts a centre in the margin, and ties its lines to it.
    pub fn annotate(&mut self, place: SourcePlace, link: Link, bytes: String, share: f64) {
        let (first, extent) = (
            self.lines.partition_point(|line| line.number < place.start.0),
            place.end.0.saturating_sub(place.start.0),
        );
        for line in self.lines[first..]
            .iter_mut()
            .take_while(|line| line.number <= place.end.0)
        {
            if line.key.as_ref().is_none_or(|&(_, outer)| extent < outer) {
                line.key = link.key.clone().map(|key| (key, extent));
            }
            if line.number == place.start.0 && line.costs.len() < 4 {
                line.costs.push((link.clone(), bytes.clone(), share));
            }
        }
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
            costs: Vec::new(),
            key: None,
        })
        .collect()
}
