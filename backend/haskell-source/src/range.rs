//! Places in a source file, counted as GHC counts them.

use std::fmt;

/// Lines and columns count from 1. A column is a character, and tab stops are 8 columns apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    /// The position of whatever follows `character`.
    pub(crate) fn after(self, character: char) -> Self {
        let Self { line, column } = self;
        match character {
            '\n' => Self {
                line: line + 1,
                column: 1,
            },
            '\t' => Self {
                line,
                column: column.next_multiple_of(8) + 1,
            },
            BYTE_ORDER_MARK if self == Self::START => self,
            _ => Self {
                line,
                column: column + 1,
            },
        }
    }
}

/// The byte at which a column of one line starts, or the line's length if it is shorter.
pub fn offset_of_column(line: &str, column: u32) -> usize {
    let mut position = Position::START;
    for (offset, character) in line.char_indices() {
        if position.column >= column {
            return offset;
        }
        position = position.after(character);
    }
    line.len()
}

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// A stretch of the original text. It displays as in a profile: `4:1-20` or `(4,1)-(6,12)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub start: Position,
    /// The last character, which is included.
    pub end: Position,
    start_byte: u32,
    end_byte: u32,
}

impl Range {
    pub fn bytes(&self) -> std::ops::Range<usize> {
        self.start_byte as usize..self.end_byte as usize
    }

    pub(crate) fn extend_to(&mut self, later: Self) {
        self.end = later.end;
        self.end_byte = later.end_byte;
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, end, .. } = self;
        if start == end {
            write!(f, "{}:{}", start.line, start.column)
        } else if start.line == end.line {
            write!(f, "{}:{}-{}", start.line, start.column, end.column)
        } else {
            write!(f, "({},{})-({},{})", start.line, start.column, end.line, end.column)
        }
    }
}

/// Turns byte offsets into positions. It counts on from the nearest checkpoint, since counting
/// from the start of the line would be quadratic on a long one.
pub(crate) struct Positions<'a> {
    text: &'a str,
    checkpoints: Vec<(usize, Position)>,
}

impl<'a> Positions<'a> {
    const CHARACTERS_PER_CHECKPOINT: usize = 64;

    pub fn new(text: &'a str) -> Self {
        let mut checkpoints = vec![(0, Position::START)];
        let mut position = Position::START;
        for (count, (offset, character)) in text.char_indices().enumerate() {
            if count % Self::CHARACTERS_PER_CHECKPOINT == 0 {
                checkpoints.push((offset, position));
            }
            position = position.after(character);
        }
        Self { text, checkpoints }
    }

    pub fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        let last_character = self.text.floor_char_boundary(bytes.end.saturating_sub(1));
        Range {
            start: self.position(bytes.start),
            end: self.position(last_character.max(bytes.start)),
            start_byte: bytes.start as u32,
            end_byte: bytes.end as u32,
        }
    }

    fn position(&self, offset: usize) -> Position {
        let passed = self.checkpoints.partition_point(|&(start, _)| start <= offset);
        let (start, position) = self.checkpoints[passed - 1];
        self.text[start..offset].chars().fold(position, Position::after)
    }
}
