//! The summary of one source file.

use std::sync::Arc;

use crate::code::Code;
use crate::data_types::{Constructor, DataType, DataTypes};
use crate::definitions::{self, Definition};
use crate::forest::Forest;
use crate::header::{self, Extensions};
use crate::highlight::{Highlights, Piece};
use crate::imports::{self, Import};
use crate::lines::Dialect;
use crate::range::Position;
use crate::scopes::Scopes;
use crate::tokens::Tokens;

/// The longest text that is parsed, counting the spaces that its tabs stand for.
pub const MAX_BYTES: usize = 512 << 10;

/// How much of a file was understood. It depends on the text alone, not on the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    Complete,
    /// There are syntax errors. A declaration with one may be missing, or its range too short.
    Partial,
    /// The text is longer than [`MAX_BYTES`], or takes far more work to parse than ordinary code of
    /// its length. It has its module's name and its lines, which are all plain.
    OverLimit,
}

/// What a source file declares, and where.
#[derive(Debug)]
pub struct Syntax {
    text: Arc<str>,
    line_starts: Box<[u32]>,
    coverage: Coverage,
    module_name: Box<str>,
    extensions: Extensions,
    imports: Box<[Import]>,
    scopes: Scopes,
    data_types: DataTypes,
    highlights: Highlights,
}

impl Syntax {
    /// Keeps the text: a `&str` is copied, and an `Arc<str>` is shared.
    pub fn parse(text: impl Into<Arc<str>>, dialect: Dialect) -> Self {
        let text: Arc<str> = text.into();
        let mut syntax = Self {
            text: Arc::clone(&text),
            line_starts: line_starts(&text),
            coverage: Coverage::OverLimit,
            module_name: header::module_name(&text, dialect).into(),
            extensions: Extensions::default(),
            imports: Box::default(),
            scopes: Scopes::default(),
            data_types: DataTypes::default(),
            highlights: Highlights::default(),
        };
        if text.len() <= MAX_BYTES
            && let Some(code) = Code::new(&text, dialect, MAX_BYTES)
            && let Some(forest) = Forest::parse(&code.text)
        {
            syntax.summarise(&code, dialect, &forest);
        }
        syntax
    }

    fn summarise(&mut self, code: &Code, dialect: Dialect, forest: &Forest) {
        let tokens = Tokens::new(code, forest);
        let declarations = forest.declarations();
        self.coverage = if forest.has_errors() {
            Coverage::Partial
        } else {
            Coverage::Complete
        };
        self.extensions = Extensions::read(code.original, dialect);
        self.imports = imports::read(&declarations, &tokens);
        self.scopes = Scopes::new(definitions::read(&declarations, &tokens));
        let has_strict_data = self.extension("StrictData") == Some(true);
        self.data_types = DataTypes::read(&declarations, &tokens, has_strict_data);
        self.highlights = Highlights::new(code, dialect, forest);
    }

    /// The original text, which [`Range::bytes`](crate::Range::bytes) indexes.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    /// `Main` if the file gives none.
    pub fn module_name(&self) -> &str {
        &self.module_name
    }

    /// Whether the file's pragmas turn a language extension on or off. `None` leaves it to the
    /// language edition and the build's flags.
    pub fn extension(&self, name: &str) -> Option<bool> {
        self.extensions.get(name)
    }

    pub fn imports(&self) -> &[Import] {
        &self.imports
    }

    /// The definitions at every depth, in source order.
    pub fn definitions(&self) -> &[Definition] {
        &self.scopes.definitions
    }

    /// The definition that one of this file's is local to.
    pub fn parent(&self, definition: &Definition) -> Option<&Definition> {
        self.definitions().get(definition.parent? as usize)
    }

    /// The definitions that a cost centre's name may mean, such as `nodups'.ok`, in source order.
    /// Methods of different instances share a path, and so do namesakes in different `let`s.
    /// A lambda, as in `main.\`, means the definition around it.
    pub fn definitions_at_path(&self, path: &str) -> Vec<&Definition> {
        self.scopes.at_path(path)
    }

    /// The innermost definition whose range holds the position.
    pub fn definition_at(&self, position: Position) -> Option<&Definition> {
        self.scopes.at_position(position)
    }

    /// The local definitions of a name at any depth under `outer`, in source order.
    pub fn definitions_within(&self, outer: &Definition, name: &str) -> Vec<&Definition> {
        self.scopes.within(outer, name)
    }

    pub fn data_types(&self) -> &[DataType] {
        &self.data_types.all
    }

    pub fn constructor(&self, name: &str) -> Option<&Constructor> {
        self.data_types.constructor(name)
    }

    /// Lines are those of [`str::lines`].
    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// A line without its ending. The first is number 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.text[self.line_start(number)?..].lines().next()
    }

    /// Pieces that add up to [`line`](Self::line). None is empty.
    pub fn highlighted_line(&self, number: u32) -> Option<Vec<Piece<'_>>> {
        let start = self.line_start(number)?;
        let end = start + self.line(number)?.len();
        Some(self.highlights.pieces(&self.text, start..end))
    }

    fn line_start(&self, number: u32) -> Option<usize> {
        let index = number.checked_sub(1)?;
        Some(*self.line_starts.get(index as usize)? as usize)
    }
}

fn line_starts(text: &str) -> Box<[u32]> {
    let after_newlines = text.match_indices('\n').map(|(offset, _)| offset + 1);
    std::iter::once(0)
        .chain(after_newlines)
        .filter(|&start| start < text.len())
        .map_while(|start| u32::try_from(start).ok())
        .collect()
}
