//! Tells the lines of code from literate prose and from the preprocessor's lines.

use crate::range::BYTE_ORDER_MARK;

/// How code is set out in a file. Any dialect may use the C preprocessor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `.hs`
    Plain,
    /// `.lhs`, with bird tracks or `\begin{code}`.
    Literate,
    /// `.hsc`, the input of `hsc2hs`.
    Hsc,
}

impl Dialect {
    /// `None` if the name is not that of a Haskell source.
    pub fn from_file_name(name: &str) -> Option<Self> {
        let (_, extension) = name.rsplit_once('.')?;
        match extension.to_ascii_lowercase().as_str() {
            "hs" => Some(Self::Plain),
            "lhs" => Some(Self::Literate),
            "hsc" => Some(Self::Hsc),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LineKind {
    Code,
    /// Code after a `>`, which counts as a space.
    BirdTrack,
    Prose,
    Directive,
    /// Code in a branch of `#if` that is not taken.
    Skipped,
}

pub(crate) struct Line<'a> {
    pub kind: LineKind,
    pub offset: usize,
    /// Without the line ending.
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn code(&self) -> Option<&'a str> {
        match self.kind {
            LineKind::Code => Some(self.text),
            LineKind::BirdTrack => Some(&self.text[1..]),
            LineKind::Prose | LineKind::Directive | LineKind::Skipped => None,
        }
    }
}

pub(crate) fn lines(text: &str, dialect: Dialect) -> impl Iterator<Item = Line<'_>> {
    let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let mut next_offset = text.len() - body.len();
    let mut classifier = Classifier {
        dialect,
        is_in_code_block: false,
        continuation: Continuation::None,
        conditionals: Vec::new(),
    };
    body.split_inclusive('\n').map(move |line| {
        let offset = next_offset;
        next_offset += line.len();
        let text = line.trim_end_matches(['\n', '\r']);
        Line {
            kind: classifier.classify(text),
            offset,
            text,
        }
    })
}

struct Classifier {
    dialect: Dialect,
    is_in_code_block: bool,
    continuation: Continuation,
    /// The `#if`s that are open, outermost first.
    conditionals: Vec<Branch>,
}

/// Why a directive goes on in the next line.
#[derive(Clone, Copy, PartialEq)]
enum Continuation {
    None,
    Backslash,
    OpenBrace,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// Skipped, but a later branch may be taken.
    Waiting,
    /// Skipped, and so are all later branches.
    Finished,
}

impl Classifier {
    fn classify(&mut self, line: &str) -> LineKind {
        if self.continuation == Continuation::OpenBrace || self.opens_hsc_block(line) {
            self.continuation = if line.contains('}') {
                Continuation::None
            } else {
                Continuation::OpenBrace
            };
            return LineKind::Directive;
        }
        if self.continuation == Continuation::Backslash || self.apply_directive(line) {
            self.continuation = if line.ends_with('\\') {
                Continuation::Backslash
            } else {
                Continuation::None
            };
            return LineKind::Directive;
        }
        let kind = match self.dialect {
            Dialect::Literate => self.classify_literate(line),
            Dialect::Plain | Dialect::Hsc => LineKind::Code,
        };
        if kind != LineKind::Prose && self.is_skipping() {
            return LineKind::Skipped;
        }
        kind
    }

    fn classify_literate(&mut self, line: &str) -> LineKind {
        if self.is_in_code_block {
            if !line.starts_with("\\end{code}") {
                return LineKind::Code;
            }
            self.is_in_code_block = false;
        } else if line.starts_with('>') {
            return LineKind::BirdTrack;
        } else if line.trim() == "\\begin{code}" {
            self.is_in_code_block = true;
        }
        LineKind::Prose
    }

    fn opens_hsc_block(&self, line: &str) -> bool {
        self.dialect == Dialect::Hsc && line.starts_with("#{")
    }

    fn is_skipping(&self) -> bool {
        self.conditionals.last().is_some_and(|&branch| branch != Branch::Taken)
    }

    /// Returns whether the line is a directive.
    fn apply_directive(&mut self, line: &str) -> bool {
        if line.starts_with("#!") {
            return true;
        }
        let Some(directive) = line.strip_prefix('#') else {
            return false;
        };
        let directive = directive.trim_start_matches(['#', ' ', '\t']);
        let argument = directive.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let name = &directive[..directive.len() - argument.len()];
        let branch = if is_evidently_false(argument.trim()) {
            Branch::Waiting
        } else {
            Branch::Taken
        };
        match name {
            "if" | "ifdef" | "ifndef" if self.is_skipping() => self.conditionals.push(Branch::Finished),
            "if" | "ifdef" | "ifndef" => self.conditionals.push(branch),
            "elif" | "else" => match self.conditionals.last_mut() {
                Some(current @ Branch::Waiting) => *current = branch,
                Some(current) => *current = Branch::Finished,
                None => {}
            },
            "endif" => {
                self.conditionals.pop();
            }
            "define" | "undef" | "include" | "error" | "warning" | "line" | "pragma" => {}
            "def" | "enum" | "let" => return self.dialect == Dialect::Hsc,
            // A line marker, such as `# 12 "Main.hs"`.
            "" => return argument.starts_with(|c: char| c.is_ascii_digit()),
            _ => return false,
        }
        true
    }
}

/// Macros are unknown here, so a condition holds unless it is `0` or asks for an old version.
fn is_evidently_false(condition: &str) -> bool {
    let asks_for_old_compiler = condition
        .strip_prefix("__GLASGOW_HASKELL__")
        .is_some_and(|comparison| comparison.trim_start().starts_with('<'));
    let asks_for_old_package = condition.starts_with("!MIN_VERSION_") || condition.starts_with("!(MIN_VERSION_");
    condition == "0" || asks_for_old_compiler || asks_for_old_package
}
