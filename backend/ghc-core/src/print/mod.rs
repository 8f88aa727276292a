//! Turns a binding into lines of classified text, for any front end to colour and link.

mod clean;
mod naming;
mod original;

use std::ops::Range;

use foldhash::HashMap;

pub use self::clean::clean;
pub use self::original::original;
use crate::sites::LocalSiteId;
use crate::syntax::{BinderId, ExprId, NameId};

/// What the clean view shows beyond the bare terms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Detail {
    pub types: bool,
    pub casts: bool,
    pub id_info: bool,
    pub uniques: bool,
    pub modules: bool,
    pub ticks: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Keyword,
    Literal,
    Type,
    Coercion,
    /// IdInfo, or a comment.
    Note,
    Tick(ExprId),
    Binder(BinderId),
    Variable(BinderId),
    /// A function, primop or constructor without a binder in this dump.
    Import(NameId),
}

#[derive(Debug, Clone)]
pub struct Piece {
    pub text: String,
    pub role: Role,
    /// The innermost site whose expression it is part of.
    pub site: Option<LocalSiteId>,
}

#[derive(Debug, Clone, Default)]
pub struct Line {
    pub indent: usize,
    pub pieces: Vec<Piece>,
    /// The sites whose expression starts on this line.
    pub sites: Vec<LocalSiteId>,
}

impl Line {
    fn push(&mut self, text: &str, role: Role, site: Option<LocalSiteId>) {
        match self.pieces.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if role == Role::Plain && (last.role, last.site) == (role, site) => last.text += text,
            _ => self.pieces.push(Piece {
                text: text.to_owned(),
                role,
                site,
            }),
        }
    }
}

/// A window on a binding, which may run to a million lines.
#[derive(Debug, Default)]
pub struct Listing {
    pub lines: Vec<Line>,
    pub window: Range<usize>,
    /// Unless it [is unfinished](Self::is_unfinished).
    pub total_lines: usize,
    /// The line of every site that was reached, inside the window or not.
    pub site_lines: HashMap<LocalSiteId, usize>,
}

impl Listing {
    /// Types and strings can run to megabytes.
    const MAX_PIECE_CHARS: usize = 400;

    fn new(window: Range<usize>) -> Self {
        Self {
            window,
            ..Self::default()
        }
    }

    /// Whether printing stopped, so far past the window that nobody needs the exact number of lines.
    pub fn is_unfinished(&self) -> bool {
        self.total_lines >= self.window.end.saturating_add(5000)
    }

    fn shows_next_line(&self) -> bool {
        self.window.contains(&self.total_lines)
    }

    fn add(&mut self, line: Line) {
        self.site_lines
            .extend(line.sites.iter().map(|&site| (site, self.total_lines)));
        if self.shows_next_line() {
            self.lines.push(line);
        }
        self.total_lines += 1;
    }
}

impl std::fmt::Display for Listing {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:1$}", "", self.indent)?;
        self.pieces.iter().try_for_each(|piece| out.write_str(&piece.text))
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(Listing::MAX_PIECE_CHARS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}

/// Wrapped text on one line, without the qualifiers and uniques that `detail` hides.
pub fn tidy(text: &str, detail: Detail, has_uniques: bool) -> String {
    let words = text
        .split_whitespace()
        .take(Listing::MAX_PIECE_CHARS)
        .collect::<Vec<_>>()
        .join(" ");
    let parts = words
        .split_inclusive([' ', '(', ')', '[', ']', '{', '}', ',', '@', '<'])
        .map(|part| {
            let name = part.trim_end_matches([' ', '(', ')', '[', ']', '{', '}', ',', '@', '<', '.']);
            let mut shown = if detail.modules {
                name
            } else {
                crate::names::unqualified(name)
            };
            if has_uniques && !detail.uniques && shown.starts_with(char::is_lowercase) {
                shown = crate::names::without_unique(shown);
            }
            [shown, &part[name.len()..]]
        });
    shortened(&parts.flatten().collect::<String>())
}
