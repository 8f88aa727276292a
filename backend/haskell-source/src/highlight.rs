//! Classifies the text of each line for highlighting.

use std::ops::Range;

use tree_sitter::Node;

use crate::code::Code;
use crate::forest::Forest;
use crate::lines::{Dialect, LineKind, lines};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Plain,
    Keyword,
    /// Also the name of a type, a class or a module.
    Constructor,
    Literal,
    /// Also pragmas, literate prose and preprocessor directives.
    Comment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<'a> {
    pub class: Class,
    pub text: &'a str,
}

/// The stretches of the original text that are not plain. They are in order and do not overlap.
#[derive(Debug, Default)]
pub(crate) struct Highlights(Box<[Highlight]>);

#[derive(Debug)]
struct Highlight {
    start: u32,
    end: u32,
    class: Class,
}

impl Highlights {
    pub fn new(code: &Code, dialect: Dialect, forest: &Forest) -> Self {
        let mut found = Vec::new();
        for leaf in forest.leaves() {
            let bytes = code.original_bytes(leaf.byte_range());
            let class = classify(leaf, &code.original[bytes.clone()]);
            if class != Class::Plain {
                found.push((bytes, class));
            }
        }
        for line in lines(code.original, dialect) {
            if matches!(line.kind, LineKind::Prose | LineKind::Directive) {
                found.push((line.offset..line.offset + line.text.len(), Class::Comment));
            }
        }
        found.sort_by_key(|(bytes, _)| bytes.start);

        let mut highlights = Vec::new();
        let mut covered = 0;
        for (bytes, class) in found {
            // A comment or a string may reach across lines that are not code.
            let start = bytes.start.max(covered);
            if start < bytes.end {
                highlights.push(Highlight {
                    start: start as u32,
                    end: bytes.end as u32,
                    class,
                });
                covered = bytes.end;
            }
        }
        Self(highlights.into())
    }

    /// Pieces that add up to `text[line]`. None is empty.
    pub fn pieces<'a>(&self, text: &'a str, line: Range<usize>) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let mut covered = line.start;
        let mut extend_to = |end: usize, class: Class| {
            let end = end.min(line.end);
            if covered < end {
                pieces.push(Piece {
                    class,
                    text: &text[covered..end],
                });
                covered = end;
            }
        };
        let first = self.0.partition_point(|highlight| highlight.end as usize <= line.start);
        let last = self
            .0
            .partition_point(|highlight| (highlight.start as usize) < line.end);
        for highlight in &self.0[first..last] {
            extend_to(highlight.start as usize, Class::Plain);
            extend_to(highlight.end as usize, highlight.class);
        }
        extend_to(line.end, Class::Plain);
        pieces
    }
}

fn classify(leaf: Node, text: &str) -> Class {
    // The grammar leaves keywords unnamed, and so too the single letter of `[d| … |]`.
    let is_keyword = !leaf.is_named() && text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_lowercase());
    match leaf.kind() {
        _ if is_keyword => Class::Keyword,
        "comment" | "haddock" | "pragma" | "cpp" => Class::Comment,
        "integer" | "float" | "char" | "string" | "quasiquote_body" | "import_package" => Class::Literal,
        "deriving_strategy" | "calling_convention" | "safety" => Class::Keyword,
        _ if text.starts_with(char::is_uppercase) => Class::Constructor,
        _ => Class::Plain,
    }
}
