//! The text that the parser is given, and the way back from it to the original.

use std::ops::Range;

use crate::hsc;
use crate::lines::{Dialect, Line, LineKind, lines};
use crate::range::Position;

/// The lines of code alone. Tabs become spaces, because the grammar knows no tab stops and would
/// misread the layout.
pub(crate) struct Code<'a> {
    pub original: &'a str,
    pub text: String,
    has_quotes: bool,
    /// In order. From each anchor to the next, both texts advance byte for byte.
    anchors: Vec<Anchor>,
}

struct Anchor {
    code: usize,
    original: usize,
}

impl<'a> Code<'a> {
    /// `None` if the code is longer than `limit` bytes.
    pub fn new(original: &'a str, dialect: Dialect, limit: usize) -> Option<Self> {
        let mut code = Self {
            original,
            text: String::new(),
            has_quotes: original.contains("|]"),
            anchors: vec![Anchor { code: 0, original: 0 }],
        };
        for line in lines(original, dialect) {
            code.push_line(&line, dialect);
            if code.text.len() > limit {
                return None;
            }
        }
        Some(code)
    }

    fn push_line(&mut self, line: &Line, dialect: Dialect) {
        let Some(code) = line.code() else {
            return;
        };
        let masked;
        let mut text = code;
        if dialect == Dialect::Hsc {
            masked = hsc::mask_constructs(code);
            text = &masked;
        }

        let mut position = Position::START;
        let mut start = line.offset;
        self.anchor_at(start);
        if line.kind == LineKind::BirdTrack {
            self.text.push(' ');
            position = position.after(' ');
            start += 1;
        }
        for (offset, character) in text.char_indices() {
            if character == '|' && !self.has_quotes && ends_like_a_quoter(&text[..offset]) {
                self.text.push(' ');
                self.anchor_at(start + offset);
            }
            let next = position.after(character);
            if character == '\t' {
                let width = next.column - position.column;
                self.text.extend(std::iter::repeat_n(' ', width as usize));
                self.anchor_at(start + offset + 1);
            } else {
                self.text.push(character);
            }
            position = next;
        }
        self.text.push('\n');
    }

    fn anchor_at(&mut self, original: usize) {
        self.anchors.push(Anchor {
            code: self.text.len(),
            original,
        });
    }

    /// Where some bytes of the code came from.
    pub fn original_bytes(&self, bytes: Range<usize>) -> Range<usize> {
        self.original_offset(bytes.start)..self.original_offset(bytes.end)
    }

    fn original_offset(&self, offset: usize) -> usize {
        let passed = self.anchors.partition_point(|anchor| anchor.code <= offset);
        let anchor = &self.anchors[passed - 1];
        let mut original = anchor.original + (offset - anchor.code);
        if let Some(next) = self.anchors.get(passed) {
            // The spaces of a tab outnumber its one byte.
            original = original.min(next.original);
        }
        self.original.floor_char_boundary(original)
    }
}

/// The grammar takes the `[x|` of `[x|x <- xs]` for the start of a quasiquote, even if none ever
/// ends. A space before the bar leaves no doubt.
fn ends_like_a_quoter(text: &str) -> bool {
    let before_name = text.trim_end_matches(|c: char| c.is_alphanumeric() || "._'".contains(c));
    before_name.ends_with('[') && text[before_name.len()..].starts_with(char::is_alphanumeric)
}
