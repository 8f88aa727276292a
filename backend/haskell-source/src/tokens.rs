//! The text and the range of a node, in terms of the original source.
//!
//! A node may take in the comments and blank lines that follow it, so both come from its tokens.

use tree_sitter::Node;

use crate::code::Code;
use crate::forest::Forest;
use crate::range::{Positions, Range};

pub(crate) struct Tokens<'a> {
    code: &'a Code<'a>,
    positions: Positions<'a>,
    /// In order, without comments.
    tokens: Vec<Token>,
}

/// Offsets are into the code.
struct Token {
    start: usize,
    end: usize,
    is_pragma: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(code: &'a Code, forest: &Forest) -> Self {
        let tokens = forest
            .leaves()
            .filter(|leaf| !leaf.byte_range().is_empty() && !matches!(leaf.kind(), "comment" | "haddock"))
            .map(|leaf| Token {
                start: leaf.start_byte(),
                end: leaf.end_byte(),
                is_pragma: leaf.kind() == "pragma",
            })
            .collect();
        Self {
            code,
            positions: Positions::new(code.original),
            tokens,
        }
    }

    pub fn range(&self, node: Node) -> Range {
        self.range_between(node, node)
    }

    pub fn range_between(&self, first: Node, last: Node) -> Range {
        self.range_of_tokens(self.indices(first, last))
    }

    /// As for GHC, an equation's range includes the pragmas that end its `where` block.
    pub fn equation_range(&self, equation: Node) -> Range {
        let mut indices = self.indices(equation, equation);
        let column = self.range_of_tokens(indices.clone()).start.column;
        while self.tokens.get(indices.end).is_some_and(|next| next.is_pragma) {
            let pragma = self.range_of_tokens(indices.end..indices.end + 1);
            if pragma.start.column <= column {
                break;
            }
            indices.end += 1;
        }
        self.range_of_tokens(indices)
    }

    /// The text on one line, without comments or pragmas.
    pub fn text(&self, node: Node) -> String {
        let mut text = String::new();
        let mut previous_end = None;
        for token in &self.tokens[self.indices(node, node)] {
            if token.is_pragma {
                continue;
            }
            if previous_end.is_some_and(|end| end < token.start) {
                text.push(' ');
            }
            text.push_str(self.original_text(token));
            previous_end = Some(token.end);
        }
        text
    }

    /// A name without the parentheses of `(<+>)` or the backquotes of `` `on` ``.
    pub fn name(&self, node: Node) -> Box<str> {
        self.text(node).trim_matches(['(', ')', '`', ' ']).into()
    }

    /// The pragma directly before a node.
    pub fn pragma_before(&self, node: Node) -> Option<&'a str> {
        let token = self.tokens[..self.indices(node, node).start].last()?;
        token.is_pragma.then(|| self.original_text(token))
    }

    fn original_text(&self, token: &Token) -> &'a str {
        &self.code.original[self.code.original_bytes(token.start..token.end)]
    }

    /// The tokens from `first` to `last`, less any pragmas at the end.
    fn indices(&self, first: Node, last: Node) -> std::ops::Range<usize> {
        let start = self.tokens.partition_point(|token| token.start < first.start_byte());
        let mut end = self.tokens.partition_point(|token| token.start < last.end_byte());
        while end > start && self.tokens[end - 1].is_pragma {
            end -= 1;
        }
        start..end
    }

    fn range_of_tokens(&self, indices: std::ops::Range<usize>) -> Range {
        let start = self
            .tokens
            .get(indices.start)
            .map_or(self.code.text.len(), |token| token.start);
        let end = self.tokens[indices].last().map_or(start, |token| token.end);
        self.positions.range(self.code.original_bytes(start..end))
    }
}
