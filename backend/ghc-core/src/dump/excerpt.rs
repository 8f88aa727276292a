//! The dumps in a build log, without the log.

use itertools::Itertools;
use thunkscope_formats::Excerpt;

use super::Dump;
use super::sections::{BANNER, COMPILING};
use crate::syntax::Span;

/// The starts of a dump's lines that belong to no binding.
const FRAME: [&str; 6] = [BANNER, "Result size", "= {terms:", "-- RHS size", "Rec {", "end Rec }"];

/// `dumps` are all that one file gave.
pub fn dumps_excerpt(dumps: &[Dump]) -> Option<Excerpt> {
    let mut sections = Spans::new(dumps.iter().map(|dump| dump.section));
    let mut bindings = Spans::new(
        dumps
            .iter()
            .flat_map(|dump| &dump.tree.bindings)
            .map(|binding| binding.span),
    );
    Excerpt::of(dumps.first()?.text(), |offset, line| {
        let is_frame = sections.contains(offset) && FRAME.iter().any(|start| line.trim_start().starts_with(start));
        // It tells the module and the build way of the dumps after it.
        let is_announcement = line.starts_with('[') && line.contains(COMPILING);
        if is_frame || is_announcement || bindings.contains(offset) {
            line
        } else {
            ""
        }
    })
}

/// Answers for offsets that only grow.
struct Spans(std::iter::Peekable<std::vec::IntoIter<Span>>);

impl Spans {
    fn new(spans: impl Iterator<Item = Span>) -> Self {
        Self(spans.sorted_by_key(|span| span.start).peekable())
    }

    fn contains(&mut self, offset: usize) -> bool {
        while self.0.next_if(|span| span.end as usize <= offset).is_some() {}
        self.0.peek().is_some_and(|span| span.start as usize <= offset)
    }
}
