//! What went wrong with a file: in part ([`Problem`]) or as a whole ([`ReadError`]).

use serde::Serialize;
use utoipa::ToSchema;

use crate::MAX_LINE_BYTES;

/// Something in a file that could not be read, with its place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Problem {
    /// Counted from 1. Binary formats give `offset` instead.
    pub line: Option<u64>,
    pub offset: Option<u64>,
    pub message: String,
    /// Whether the file lacks its end, so that nobody knows how much is missing.
    #[serde(skip)]
    pub is_cut: bool,
}

impl Problem {
    /// One that has no particular place.
    pub fn of_file(message: impl Into<String>) -> Self {
        Self {
            line: None,
            offset: None,
            message: message.into(),
            is_cut: false,
        }
    }

    /// What follows the file's name: `:12`, or ` at byte 4096`.
    pub fn place(&self) -> String {
        let offset = || self.offset.map(|offset| format!(" at byte {offset}"));
        self.line
            .map(|line| format!(":{line}"))
            .or_else(offset)
            .unwrap_or_default()
    }
}

/// Collects problems, up to a number that a person would still read.
#[derive(Debug, Default)]
pub struct Problems {
    listed: Vec<Problem>,
    first_unlisted: Option<Problem>,
    unlisted: u64,
}

impl Problems {
    const MAX_LISTED: usize = 100;

    pub fn at_line(&mut self, line: u64, message: impl Into<String>) {
        self.push(Problem {
            line: Some(line),
            ..Problem::of_file(message)
        });
    }

    pub fn at_offset(&mut self, offset: u64, message: impl Into<String>) {
        self.push(Problem {
            offset: Some(offset),
            ..Problem::of_file(message)
        });
    }

    pub fn cut_at_line(&mut self, line: u64, message: impl Into<String>) {
        self.push(Problem {
            line: Some(line),
            is_cut: true,
            ..Problem::of_file(message)
        });
    }

    pub fn cut_at_offset(&mut self, offset: u64, message: impl Into<String>) {
        self.push(Problem {
            offset: Some(offset),
            is_cut: true,
            ..Problem::of_file(message)
        });
    }

    pub fn push(&mut self, problem: Problem) {
        if self.listed.len() < Self::MAX_LISTED || problem.is_cut {
            self.listed.push(problem);
        } else {
            self.first_unlisted.get_or_insert(problem);
            self.unlisted += 1;
        }
    }

    pub fn finish(mut self) -> Vec<Problem> {
        let message = format!("{} more problems from here on", self.unlisted);
        self.listed
            .extend(self.first_unlisted.map(|first| Problem { message, ..first }));
        self.listed
    }
}

/// Why nothing could be taken from a file. Messages follow the file's name and a colon.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("line {0} is longer than the limit of {limit} MiB", limit = MAX_LINE_BYTES >> 20)]
    LineTooLong(u64),
    #[error("{0}")]
    Malformed(String),
}

/// The start of a bad line, for quoting in a message.
pub(crate) fn excerpt(line: &[u8]) -> String {
    const SHOWN: usize = 60;
    let line = line.trim_ascii();
    let text = String::from_utf8_lossy(&line[..line.len().min(SHOWN)]);
    let text = text.replace(char::is_control, " ");
    format!("“{text}{}”", if line.len() > SHOWN { "…" } else { "" })
}
