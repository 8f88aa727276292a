//! One row of either table of a text report.
//!
//! Numbers overflow their columns and source paths contain spaces, so numbers are read from the
//! right and names from the left, and the header's positions only settle what is left in doubt.

use memchr::memmem;

use crate::text::{decimal, integer, pop_word, trim_padding, words};

/// Where a table's header puts its columns, counted in characters.
#[derive(Debug, Clone, Copy)]
pub(super) struct Columns {
    module: usize,
    has_source: bool,
    /// The right edge of `no.`, which only the tree has.
    number_end: Option<usize>,
    /// Whether `ticks` and `bytes` follow the percentages (`-P`, `-pa`).
    pub exact: bool,
}

pub(super) struct Row<'a> {
    pub depth: usize,
    pub names: Names<'a>,
    pub number: u32,
    pub entries: u64,
    pub cost: RowCost,
}

pub(super) struct Names<'a> {
    pub name: &'a [u8],
    pub module: &'a [u8],
    pub source: &'a [u8],
}

#[derive(Clone, Copy)]
pub(super) enum RowCost {
    Exact { ticks: u64, alloc: u64 },
    Percent { time: f64, alloc: f64 },
}

impl Columns {
    pub fn from_header(header: &[u8]) -> Option<Self> {
        if !header.starts_with(b"COST CENTRE ") {
            return None;
        }
        Some(Self {
            module: memmem::find(header, b" MODULE")? + 1,
            has_source: memmem::find(header, b" SRC ").is_some(),
            number_end: memmem::find(header, b"no. ").map(|at| at + 3),
            exact: words(header).next_back() == Some(b"bytes"),
        })
    }

    pub fn is_tree(&self) -> bool {
        self.number_end.is_some()
    }

    #[inline]
    pub fn row<'a>(&self, line: &'a [u8]) -> Option<Row<'a>> {
        let mut rest = line;
        let exact = if self.exact {
            let alloc = integer(pop_word(&mut rest))?;
            Some(RowCost::Exact {
                alloc,
                ticks: integer(pop_word(&mut rest))?,
            })
        } else {
            None
        };
        if self.is_tree() {
            let _inherited = (percentage(&mut rest)?, percentage(&mut rest)?);
        }
        let (alloc, time) = (percentage(&mut rest)?, percentage(&mut rest)?);
        let cost = match exact {
            Some(cost) => cost,
            None => RowCost::Percent {
                time: decimal(time)?,
                alloc: decimal(alloc)?,
            },
        };
        let (number, entries) = match self.number_end {
            Some(number_end) => self.number_and_entries(&mut rest, number_end)?,
            None => (0, 0),
        };
        let depth = rest.iter().position(|&byte| byte != b' ')?;
        let names = self.names(rest, depth)?;
        // A row without a name does not show its depth.
        let depth = if names.name.is_empty() { usize::MAX } else { depth };
        Some(Row {
            depth,
            names,
            number: number.try_into().ok()?,
            entries,
            cost,
        })
    }

    fn number_and_entries(&self, rest: &mut &[u8], number_end: usize) -> Option<(u64, u64)> {
        let whole = *rest;
        let entries = pop_word(rest);
        let entries_start = whole.len() - entries.len();
        // GHC 8.0 to 8.8 leave no space before `entries` of eleven digits or more.
        if entries.len() > 11
            && let Some(split) = offset_of_column(whole, number_end).filter(|&split| split > entries_start)
        {
            return Some((integer(&whole[entries_start..split])?, integer(&whole[split..])?));
        }
        let before_entries = *rest;
        let word = pop_word(rest);
        if let Some(number) = integer(word) {
            return Some((number, integer(entries)?));
        }
        // Up to 7.10 the widest module touches a `no.` that fills its six columns. The module may
        // itself end in a digit, so the header decides, if it can.
        let digits_start = before_entries.iter().rposition(|byte| !byte.is_ascii_digit())? + 1;
        let column_start = offset_of_column(before_entries, number_end.checked_sub(6)?).unwrap_or(0);
        let split = digits_start.max(column_start);
        *rest = &before_entries[..split];
        Some((
            integer(&before_entries[split..]).filter(|_| !self.has_source)?,
            integer(entries)?,
        ))
    }

    fn names<'a>(&self, text: &'a [u8], depth: usize) -> Option<Names<'a>> {
        let starts_word =
            |&at: &usize| at > 0 && text[at - 1] == b' ' && text.get(at).is_some_and(|&byte| byte != b' ');
        // Before 7.2 a long name pushes the module out of its column.
        let after_first_word = || Some(depth + memchr::memchr(b' ', &text[depth..])?);
        let split = offset_of_column(text, self.module)
            .filter(starts_word)
            .or_else(after_first_word)?;
        let (name, rest) = text.split_at(split);
        let rest = rest.trim_ascii_start();
        let (module, source) = rest.split_at(memchr::memchr(b' ', rest).unwrap_or(rest.len()));
        let name = trim_padding(name).get(depth..).unwrap_or_default();
        let source = source.trim_ascii_start();
        (source.is_empty() != self.has_source).then_some(Names { name, module, source })
    }
}

/// Takes a number with one decimal place off the end, which is what marks a line as a row.
#[inline]
fn percentage<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let word = pop_word(rest);
    matches!(word, [.., b'0'..=b'9', b'.' | b',', b'0'..=b'9']).then_some(word)
}

/// GHC pads by code points, not bytes.
#[inline]
fn offset_of_column(text: &[u8], column: usize) -> Option<usize> {
    if text.get(..column)?.is_ascii() {
        return Some(column);
    }
    let starts = text.iter().enumerate().filter(|(_, byte)| *byte & 0xC0 != 0x80);
    starts.map(|(at, _)| at).nth(column)
}
