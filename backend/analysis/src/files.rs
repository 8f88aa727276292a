//! Reads one file of any format, whatever it is called.

use std::io::{self, Read};

use serde::Serialize;
use thunkscope_formats::{self as formats, Counter, Eventlog, Format, Heap, Problem, Profile, ReadError, RtsSummary};
use thunkscope_ghc_core::syntax::Language;
use thunkscope_ghc_core::{Dump, MAX_DUMP_BYTES, is_dump, read_dumps};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FileFormat {
    Hp,
    Prof,
    ProfJson,
    Eventlog,
    Ticky,
    RtsSummary,
    Core,
    Stg,
    Haskell,
}

impl FileFormat {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Hp => "Heap profile",
            Self::Prof => "Cost-centre profile",
            Self::ProfJson => "Cost-centre profile in JSON",
            Self::Eventlog => "Eventlog",
            Self::Ticky => "Ticky report",
            Self::RtsSummary => "The runtime's summary",
            Self::Core => "Core",
            Self::Stg => "STG",
            Self::Haskell => "Haskell source",
        }
    }
}

pub(crate) enum Content {
    Heap(Heap),
    Profile(Profile),
    Eventlog(Box<Eventlog>),
    Counters(Vec<Counter>),
    Summary(RtsSummary),
    Dumps(Vec<Dump>),
    Source(String),
}

/// A file that has been read, and not yet linked with the others.
pub struct ReadFile {
    pub name: String,
    pub format: FileFormat,
    pub problems: Vec<Problem>,
    pub(crate) content: Content,
}

/// Why a file is of no use. Messages follow the file's name and a colon.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Nothing of GHC's. Inside a folder it is passed over in silence.
    #[error("{0}")]
    Unrelated(&'static str),
    #[error(transparent)]
    Unreadable(#[from] ReadError),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error.into())
    }
}

/// Text that is copied from a web page or a chat has these for its runs of spaces.
const NO_BREAK_SPACE: &str = "\u{a0}";

pub fn read_file(name: &str, reader: impl Read) -> Result<ReadFile, Refusal> {
    let mut reader = formats::decoded(reader);
    let mut head = Vec::with_capacity(formats::HEAD_BYTES);
    reader.by_ref().take(formats::HEAD_BYTES as u64).read_to_end(&mut head)?;
    if !head.contains(&b'\n') && !head.contains(&0) && head.iter().filter(|&&byte| byte == b'\r').count() > 2 {
        return Err(Refusal::Unrelated("its lines end in carriage returns alone; save it with line feeds"));
    }
    let whole = head.chain(reader);
    let profile = |(profile, problems)| (Content::Profile(profile), problems);
    let (format, (content, problems)) = match formats::recognise(&head) {
        Format::Hp => {
            (FileFormat::Hp, formats::read_hp(whole).map(|(heap, problems)| (Content::Heap(heap), problems))?)
        }
        Format::Prof if String::from_utf8_lossy(&head).contains(NO_BREAK_SPACE) => {
            (FileFormat::Prof, profile(formats::read_prof_text(read_plain(whole)?.as_bytes())?))
        }
        Format::Prof => (FileFormat::Prof, profile(formats::read_prof_text(whole)?)),
        Format::ProfJson => (FileFormat::ProfJson, profile(formats::read_prof_json(whole)?)),
        Format::Text => return read_text(name, whole),
        Format::Eventlog => (
            FileFormat::Eventlog,
            formats::read_eventlog(whole).map(|(log, problems)| (Content::Eventlog(log.into()), problems))?,
        ),
        Format::Binary => return Err(Refusal::Unrelated("it is binary data, not a profile, a dump or Haskell source")),
        Format::Empty if name.ends_with(".prof") => {
            let cause = "it is empty. GHC writes the report at exit, which SIGTERM and SIGKILL prevent; stop the program with SIGINT (Ctrl-C)";
            return Err(ReadError::Malformed(cause.to_owned()).into());
        }
        Format::Empty if name.ends_with(".eventlog") || name.ends_with(".hp") => {
            let cause = "it is empty: the program was killed, or is still running, before it flushed anything";
            return Err(ReadError::Malformed(cause.to_owned()).into());
        }
        Format::Empty => return Err(Refusal::Unrelated("it is empty")),
    };
    Ok(ReadFile { name: name.to_owned(), format, problems, content })
}

/// All of a text, unless it is past what any dump could be.
fn read_lines(mut reader: impl Read) -> Result<Vec<u8>, Refusal> {
    const STEP: usize = 1 << 20;
    let (mut bytes, mut line_start) = (Vec::new(), 0);
    loop {
        let before = bytes.len();
        if reader.by_ref().take(STEP as u64).read_to_end(&mut bytes)? < STEP {
            bytes.shrink_to_fit();
            return Ok(bytes);
        }
        line_start = bytes[before..].iter().rposition(|&byte| byte == b'\n').map_or(line_start, |at| before + at);
        if bytes.len() - line_start > formats::MAX_LINE_BYTES {
            return Err(Refusal::Unrelated("it has a line longer than the limit of 16 MiB"));
        }
        if bytes.len() > MAX_DUMP_BYTES {
            return Err(
                ReadError::Malformed("it is longer than the limit of 4 GiB for one file of Core".to_owned()).into()
            );
        }
    }
}

fn read_plain(reader: impl Read) -> Result<String, Refusal> {
    let bytes = read_lines(reader)?;
    let text = String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Ok(if text.contains(NO_BREAK_SPACE) { text.replace(NO_BREAK_SPACE, " ") } else { text })
}

fn read_text(name: &str, reader: impl Read) -> Result<ReadFile, Refusal> {
    let text = read_plain(reader)?;
    let (format, content, problems) = if is_dump(&text) {
        let (dumps, problems) = read_dumps(name, text)?;
        let has_core = dumps.iter().any(|dump| dump.language == Language::Core);
        (if has_core { FileFormat::Core } else { FileFormat::Stg }, Content::Dumps(dumps), problems)
    } else if [".hs", ".lhs", ".hsc"].iter().any(|extension| name.ends_with(extension)) {
        // Profiles refer to sources by path, so here the name is what matters.
        (FileFormat::Haskell, Content::Source(text), Vec::new())
    } else if [".md", ".markdown", ".rst", ".org", ".html"].iter().any(|extension| name.ends_with(extension)) {
        // A README that quotes a summary would pass for one.
        return Err(Refusal::Unrelated("it is documentation"));
    } else if let Some((counters, problems)) = formats::read_ticky(&text) {
        (FileFormat::Ticky, Content::Counters(counters), problems)
    } else if let Some((summary, problems)) = formats::read_rts_summary(&text) {
        (FileFormat::RtsSummary, Content::Summary(summary), problems)
    } else {
        return Err(Refusal::Unrelated("it is not a profile, a runtime report, a Core or STG dump, or Haskell source"));
    };
    Ok(ReadFile { name: name.to_owned(), format, problems, content })
}

impl ReadFile {
    /// The program that wrote the file, if it says.
    pub fn program(&self) -> Option<&str> {
        match &self.content {
            Content::Heap(Heap { command, .. }) | Content::Profile(Profile { command, .. }) => {
                command.split_whitespace().next()
            }
            Content::Eventlog(log) => log.trace.command.split_whitespace().next()?.rsplit(['/', '\\']).next(),
            _ => None,
        }
    }
}
