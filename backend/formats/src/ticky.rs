//! Reads the table of counters in the report that a `-ticky` build writes with `+RTS -r`:
//!
//! ```text
//!     Entries       Alloc     Alloc'd  Non-void Arguments      STG Name
//! --------------------------------------------------------------------------------
//!      500000    95997952     8000000   1 M                    sat_s2Mk{v} (Main) (fun,se) in r2Kp
//! ```

use crate::problem::excerpt;
use crate::{Excerpt, Problem, Problems, split_module};

/// What one piece of generated code did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counter {
    /// As printed; see [`CounterName`].
    pub name: String,
    /// A letter for each argument.
    pub argument_kinds: String,
    pub entries: u64,
    /// Bytes allocated by the code, without those of code that has its own counter.
    pub alloc: u64,
    /// Bytes allocated as this closure, with `-ticky-allocd`. They are part of some `alloc` too.
    pub allocd: u64,
}

/// `Main.$wgo{v r4no} (fun)`, `go{v r4nW} (Main) (fun)` or `sat_s4rk{v} (Main) (thk) in r4np`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CounterName<'a> {
    pub module: &'a str,
    /// A local closure's ends in its unique.
    pub name: &'a str,
    pub unique: &'a str,
    /// The unique of the code that it is nested in.
    pub parent: Option<&'a str>,
}

impl<'a> CounterName<'a> {
    pub fn parse(printed: &'a str) -> Option<Self> {
        let (name, rest) = printed.split_once('{')?;
        let (braced, rest) = rest.split_once('}')?;
        let in_parentheses = || {
            rest.trim_start()
                .strip_prefix('(')?
                .split_once(')')
                .map(|(module, _)| module)
        };
        let (module, name) = split_module(name.trim_start_matches(':'))
            .or_else(|| Some((in_parentheses()?.rsplit(':').next()?, name)))?;
        let unique = braced
            .split(' ')
            .nth(1)
            .or_else(|| Some(name.rsplit_once('_')?.1))
            .unwrap_or_default();
        Some(Self {
            module,
            name,
            unique,
            parent: rest.rsplit_once(" in ").map(|(_, parent)| parent.trim()),
        })
    }
}

/// `None` if the text has no such table.
pub fn read_ticky(text: &str) -> Option<(Vec<Counter>, Vec<Problem>)> {
    let mut lines = (1..).zip(text.split_inclusive('\n'));
    let header = lines.find_map(|(_, line)| Header::parse(line))?;
    let (mut counters, mut problems) = (Vec::new(), Problems::default());
    for (number, line) in lines.filter(|(_, line)| !line.starts_with("---")) {
        match header.row(line.trim_end()) {
            _ if line.starts_with("***") => break,
            _ if line.trim().is_empty() => {}
            Some(counter) if line.ends_with('\n') || line.contains('}') => counters.push(counter),
            _ if !line.ends_with('\n') => problems.cut_at_line(
                number,
                "the file stops inside the table; the counters after this line are missing",
            ),
            // The global counters, in a report that has no line of stars before them.
            _ if line.contains("_ctr") => break,
            _ => problems.at_line(
                number,
                format!("expected a counter, found {}", excerpt(line.as_bytes())),
            ),
        }
    }
    Some((counters, problems.finish()))
}

/// The table of counters, without what stands around it.
pub fn ticky_excerpt(text: &str) -> Option<Excerpt> {
    let mut header: Option<Header> = None;
    let mut has_ended = false;
    Excerpt::of(text, |_, line| {
        let Some(header) = &header else {
            header = Header::parse(line);
            return if header.is_some() { line } else { "" };
        };
        has_ended |= line.starts_with("***");
        if !has_ended && header.row(line.trim_end()).is_some() {
            line
        } else {
            ""
        }
    })
}

struct Header {
    /// Of the two columns after the entries.
    width: usize,
    /// Up to GHC 7.6, which also has the arity and the stack where later ones have `Alloc'd` and the arity.
    counts_words: bool,
}

impl Header {
    fn parse(line: &str) -> Option<Self> {
        let rest = line.trim_start().strip_prefix("Entries")?;
        let (gap, rest) = rest.split_once("Alloc").filter(|(gap, _)| gap.trim().is_empty())?;
        let counts_words = rest.starts_with('s') && rest.contains("Kinds");
        (counts_words || rest.contains("Alloc'd")).then_some(Self {
            width: (gap.len() + 5).clamp(11, 12),
            counts_words,
        })
    }

    fn row(&self, line: &str) -> Option<Counter> {
        let ([entries, alloc, third, fourth], rest) = spaced(line).or_else(|| self.fused(line))?;
        let arity = if self.counts_words { third } else { fourth } as usize;
        let (first_word, after) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
        let (kinds, name) = if arity > 0 && !first_word.contains('{') && !after.is_empty() {
            (first_word, after)
        } else {
            ("", rest)
        };
        let (alloc, allocd) = if self.counts_words {
            (alloc.saturating_mul(8), 0)
        } else {
            (alloc, third)
        };
        let counter = Counter {
            name: name.trim().to_owned(),
            argument_kinds: kinds.to_owned(),
            entries,
            alloc,
            allocd,
        };
        (!counter.name.is_empty()).then_some(counter)
    }

    /// The columns have no separator, so a figure that fills its own touches the one before.
    fn fused<'a>(&self, mut line: &'a str) -> Option<([u64; 4], &'a str)> {
        let mut figures = [0; 4];
        for (figure, width) in figures.iter_mut().zip([11, self.width, self.width, 4]) {
            // A figure that is wider than its column pushes the rest to the right.
            let digits = line.bytes().take_while(u8::is_ascii_digit).count();
            let (own, rest) = line.split_at_checked(if (width..width + self.width).contains(&digits) {
                digits
            } else {
                width
            })?;
            (*figure, line) = (own.trim().parse().ok()?, rest);
        }
        Some((figures, line))
    }
}

fn spaced(mut line: &str) -> Option<([u64; 4], &str)> {
    let mut figures = [0; 4];
    for figure in &mut figures {
        let (word, rest) = line.trim_start().split_once([' ', '\t'])?;
        (*figure, line) = (word.parse().ok()?, rest);
    }
    Some((figures, line))
}
