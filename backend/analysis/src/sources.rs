//! Haskell sources, and finding the one that a profile means.

use thunkscope_formats::{Centre, SourceSpan};

use crate::paths::{may_be_same_file, shared_tail};
use crate::run::{FileId, Run};

#[derive(Debug)]
pub struct Source {
    pub file: FileId,
    pub path: String,
    pub module: String,
    pub text: String,
}

/// Lines and columns count from 1, both ends included.
#[derive(Debug, Clone, Copy)]
pub struct SourcePlace<'a> {
    pub source: &'a Source,
    pub start: (u32, u32),
    pub end: (u32, u32),
}

/// The module that a source says it is.
pub(crate) fn declared_module(text: &str) -> &str {
    let module = code_lines(text).find_map(|line| {
        line.strip_prefix("module ")?
            .split([' ', '(', '\t'])
            .find(|word| !word.is_empty())
    });
    module.unwrap_or("Main")
}

impl Source {
    pub(crate) fn new(file: FileId, path: &str, text: String) -> Self {
        Self {
            file,
            path: path.to_owned(),
            module: declared_module(&text).to_owned(),
            text,
        }
    }

    /// The lines of a top-level definition, for profiles that give no span.
    pub fn definition(&self, name: &str) -> Option<SourcePlace<'_>> {
        let defines = |line: &str| {
            let rest = line
                .strip_prefix(name)
                .or_else(|| line.strip_prefix('(')?.strip_prefix(name)?.strip_prefix(')'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
        };
        let mut lines = (1..).zip(code_lines(&self.text)).skip_while(|(_, line)| !defines(line));
        let (first, _) = lines.next()?;
        let rest = lines.take_while(|(_, line)| defines(line) || line.is_empty() || line.starts_with([' ', '\t']));
        let last = rest
            .filter(|(_, line)| !line.trim().is_empty())
            .last()
            .map_or(first, |(number, _)| number);
        Some(SourcePlace {
            source: self,
            start: (first, 1),
            end: (last, u32::MAX),
        })
    }
}

impl<'a> SourcePlace<'a> {
    /// Each whole line that the place touches, with its number.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &'a str)> + use<'a> {
        let (first, last) = (self.start.0, self.end.0);
        (1..)
            .zip(self.source.text.lines())
            .skip_while(move |&(number, _)| number < first)
            .take_while(move |&(number, _)| number <= last)
    }
}

/// Literate Haskell marks its code with `> `.
fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.strip_prefix("> ").unwrap_or(line))
}

impl Run {
    pub fn source_at<'a>(&'a self, span: &SourceSpan, module: &str) -> Option<SourcePlace<'a>> {
        let is_meant = |source: &&Source| source.module == module && may_be_same_file(&source.path, span.path);
        let candidates = self.sources.iter().rev().filter(is_meant);
        let source = candidates.max_by_key(|source| shared_tail(&source.path, span.path))?;
        Some(SourcePlace {
            source,
            start: span.start,
            end: span.end,
        })
    }

    /// The source of a module, unless several files claim the name.
    pub fn source_of_module(&self, module: &str) -> Option<&Source> {
        let in_profile = self
            .centres
            .iter()
            .filter(|centre| centre.module == module)
            .find_map(|centre| SourceSpan::parse(&centre.source));
        if let Some(span) = in_profile {
            return self.source_at(&span, module).map(|place| place.source);
        }
        let mut named = self.sources.iter().filter(|source| source.module == module);
        named.next().filter(|_| named.next().is_none())
    }

    pub fn source_of_centre(&self, centre: &Centre) -> Option<SourcePlace<'_>> {
        match SourceSpan::parse(&centre.source) {
            Some(span) => self.source_at(&span, &centre.module),
            None => self.source_of_name(&centre.module, centre.name.split('.').next()?),
        }
    }

    /// The definition that a Core name such as `$wgo1` descends from.
    pub fn source_of_name(&self, module: &str, bare: &str) -> Option<SourcePlace<'_>> {
        let source = self.source_of_module(module)?;
        source.definition(thunkscope_ghc_core::names::source_name(bare, |name| {
            source.definition(name).is_some()
        })?)
    }
}
