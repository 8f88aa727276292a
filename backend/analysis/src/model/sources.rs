//! A run's Haskell sources.

use std::sync::{Arc, OnceLock};

use thunkscope_haskell_source::{Dialect, Range, Syntax, module_name, offset_of_column};

use super::files::FileId;

index_vec::define_index_type! { pub struct SourceId = u32; }

#[derive(Debug)]
pub struct Source {
    pub file: FileId,
    pub path: String,
    pub module: String,
    text: Arc<str>,
    syntax: OnceLock<Syntax>,
}

/// Lines and columns count from 1, both ends included.
#[derive(Debug, Clone, Copy)]
pub struct SourcePlace<'a> {
    pub source: &'a Source,
    pub start: (u32, u32),
    pub end: (u32, u32),
}

fn dialect_of(path: &str) -> Dialect {
    Dialect::from_file_name(path).unwrap_or(Dialect::Plain)
}

/// The module that a source says it is.
pub(super) fn declared_module(path: &str, text: &str) -> String {
    module_name(text, dialect_of(path)).to_string()
}

impl Source {
    pub(super) fn new(file: FileId, path: &str, text: String) -> Self {
        Self {
            file,
            path: path.to_owned(),
            module: declared_module(path, &text),
            text: text.into(),
            syntax: OnceLock::new(),
        }
    }

    /// Most of a project's sources are never looked at, so each is parsed on first use.
    pub fn syntax(&self) -> &Syntax {
        self.syntax
            .get_or_init(|| Syntax::parse(Arc::clone(&self.text), dialect_of(&self.path)))
    }

    pub fn place(&self, range: Range) -> SourcePlace<'_> {
        SourcePlace {
            source: self,
            start: (range.start.line, range.start.column),
            end: (range.end.line, range.end.column),
        }
    }

    pub fn slice(&self, range: Range) -> &str {
        &self.text[range.bytes()]
    }
}

impl SourcePlace<'_> {
    /// As much of its first line as it covers.
    pub fn first_line(&self) -> &str {
        let line = self.source.syntax().line(self.start.0).unwrap_or_default();
        line.get(self.bytes_in_line(self.start.0)).unwrap_or_default()
    }

    /// Which bytes of one of its lines it covers.
    pub fn bytes_in_line(&self, number: u32) -> std::ops::Range<usize> {
        let line = self.source.syntax().line(number).unwrap_or_default();
        let first = if number == self.start.0 { self.start.1 } else { 1 };
        let last = if number == self.end.0 { self.end.1 } else { u32::MAX };
        offset_of_column(line, first)..offset_of_column(line, last.saturating_add(1))
    }

    pub fn contains(&self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}
