//! Bytes to lines and numbers, without copying.

use std::io::{ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::ReadError;

/// The longest line of a profile. GHC's own stay below a few kilobytes.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// Small enough to stay in the processor's cache between being filled and being parsed.
const BUFFER_BYTES: usize = 128 << 10;

/// Follows a byte-order mark, as PowerShell and Windows editors write one; other bytes pass through.
pub fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader)
}

pub(crate) struct Line<'a> {
    /// Without the line ending and any other trailing white space.
    pub text: &'a [u8],
    pub number: u64,
    /// False for a last line with no newline, which may have been cut anywhere.
    pub terminated: bool,
}

/// Lends each line out of one reused buffer; `BufRead::read_until` would copy every byte again.
pub(crate) struct Lines<R> {
    reader: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            buffer: vec![0; BUFFER_BYTES],
            start: 0,
            end: 0,
            number: 0,
        }
    }

    /// The number of the line last returned.
    pub fn number(&self) -> u64 {
        self.number
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Line<'_>>, ReadError> {
        let mut searched = 0;
        let (length, terminated) = loop {
            let unsearched = &self.buffer[self.start + searched..self.end];
            if let Some(found) = memchr::memchr(b'\n', unsearched) {
                break (searched + found, true);
            }
            searched = self.end - self.start;
            if !self.refill()? {
                if searched == 0 {
                    return Ok(None);
                }
                break (searched, false);
            }
        };
        let text = self.buffer[self.start..self.start + length].trim_ascii_end();
        self.start += length + usize::from(terminated);
        self.number += 1;
        Ok(Some(Line {
            text,
            number: self.number,
            terminated,
        }))
    }

    #[cold]
    fn refill(&mut self) -> Result<bool, ReadError> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        if self.end == self.buffer.len() {
            if self.end >= MAX_LINE_BYTES {
                return Err(ReadError::LineTooLong(self.number + 1));
            }
            self.buffer.resize(self.end * 2, 0);
        }
        loop {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => {
                    let count = result?;
                    self.end += count;
                    return Ok(count > 0);
                }
            }
        }
    }
}

/// Digits alone. Eighteen at most, so that a few such values can be added without overflow.
#[inline]
pub(crate) fn integer(text: &[u8]) -> Option<u64> {
    if text.is_empty() || text.len() > 18 {
        return None;
    }
    text.iter().try_fold(0, |value, byte| {
        byte.is_ascii_digit().then(|| value * 10 + u64::from(byte - b'0'))
    })
}

/// Digits in groups, as in `1,234,567`.
pub(crate) fn grouped_integer(text: &[u8]) -> Option<u64> {
    let digits: Vec<u8> = text.iter().copied().filter(|&byte| byte != b',').collect();
    integer(&digits)
}

/// A fraction with a point or, from a program that set its locale, a comma.
#[inline]
pub(crate) fn decimal(text: &[u8]) -> Option<f64> {
    let (sign, text) = text.strip_prefix(b"-").map_or((1.0, text), |rest| (-1.0, rest));
    let Some(point) = text.iter().position(|byte| matches!(byte, b'.' | b',')) else {
        return Some(sign * integer(text)? as f64);
    };
    let fraction = &text[point + 1..];
    let scale = 10f64.powi(fraction.len() as i32);
    Some(sign * (integer(&text[..point])? as f64 * scale + integer(fraction)? as f64) / scale)
}

pub(crate) fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Takes the last word off `text`, which must not end in white space.
#[inline]
pub(crate) fn pop_word<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let start = text.iter().rposition(|&byte| byte <= b' ').map_or(0, |space| space + 1);
    let (rest, word) = text.split_at(start);
    *text = trim_padding(rest);
    word
}

/// `trim_ascii_end`, eight spaces at a time: most of a large `.prof` is padding.
#[inline]
pub(crate) fn trim_padding(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = text.strip_suffix(b"        ") {
        text = rest;
    }
    text.trim_ascii_end()
}

pub(crate) fn lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}
