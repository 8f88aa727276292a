//! Cuts a log down to the part that is read, since the rest may hold anything, passwords too.
//!
//! What is left out becomes empty lines, so that every line keeps its number.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::RangeInclusive;

use crate::decoded;

#[derive(Debug)]
pub enum Excerpt {
    Text(String),
    /// For a profile, which may be too large to hold.
    Lines(RangeInclusive<u64>),
}

impl Excerpt {
    /// What `keep` gives of each line of `text`, which it is shown with its offset. `None` if that is all of it.
    pub fn of<'a>(text: &'a str, mut keep: impl FnMut(usize, &'a str) -> &'a str) -> Option<Self> {
        let mut excerpt = String::new();
        let mut is_whole = true;
        let mut offset = 0;
        for line in text.split_inclusive('\n') {
            let content = line.trim_end_matches(['\r', '\n']);
            let kept = keep(offset, content);
            is_whole &= kept.trim() == content.trim();
            excerpt.push_str(kept);
            excerpt.push_str(&line[content.len()..]);
            offset += line.len();
        }
        if is_whole { None } else { Some(Self::Text(excerpt)) }
    }

    /// `original` is the file that the excerpt is of.
    pub fn write(&self, original: impl Read, out: &mut impl Write) -> io::Result<()> {
        let lines = match self {
            Self::Text(text) => return out.write_all(text.as_bytes()),
            Self::Lines(lines) => lines,
        };
        let mut original = BufReader::new(decoded(original));
        let mut line = Vec::new();
        for number in 1..=*lines.end() {
            line.clear();
            original.read_until(b'\n', &mut line)?;
            out.write_all(if lines.contains(&number) { &line } else { b"\n" })?;
        }
        Ok(())
    }
}
