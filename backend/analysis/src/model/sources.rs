//! A run's Haskell sources.

use std::sync::{Arc, OnceLock};

use thunkscope_haskell_source::{Dialect, Range, Syntax, module_name};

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
    pub fn contains(&self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}
