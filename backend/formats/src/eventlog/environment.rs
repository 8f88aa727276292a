//! Blanks the process environment, secrets and all, that older runtimes write into an eventlog.
//!
//! The event is found by its shape and not by walking the log, so that it is caught in a log that
//! is cut or damaged too.

use std::io::{self, Read};
use std::ops::Range;

use memchr::memmem;

/// Event 31, and the high bytes of a timestamp from the program's first minutes.
const START: &[u8] = &[0, 31, 0, 0, 0];
/// The kind, the timestamp, the length, and a capability set that is always 0.
const HEAD: usize = 16;
/// Enough to see the first variable's `=`.
const LOOKAHEAD: usize = HEAD + 256;
const CHUNK: usize = 128 << 10;

/// Passes a file through. If it is an eventlog, the environment becomes zero bytes.
pub struct WithoutEnvironment<R> {
    reader: R,
    buffer: Vec<u8>,
    /// The part of the buffer that has been checked, and not yet handed on.
    ready: Range<usize>,
    /// Where the environment lies, which may be beyond what has been read yet.
    environment: Option<Range<usize>>,
    is_eventlog: Option<bool>,
    was_blanked: bool,
}

impl<R: Read> WithoutEnvironment<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            buffer: Vec::new(),
            ready: 0..0,
            environment: None,
            is_eventlog: None,
            was_blanked: false,
        }
    }

    pub fn was_blanked(&self) -> bool {
        self.was_blanked
    }

    fn refill(&mut self) -> io::Result<()> {
        let passed = self.buffer.drain(..self.ready.end).len();
        self.environment = self
            .environment
            .take()
            .map(|range| range.start.saturating_sub(passed)..range.end - passed);
        let is_last = self.reader.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer)? < CHUNK;
        self.ready = 0..self.buffer.len();
        if *self.is_eventlog.get_or_insert_with(|| self.buffer.starts_with(b"hdrb")) {
            self.ready.end -= if is_last { 0 } else { LOOKAHEAD };
            self.blank();
            let starts: Vec<usize> = memmem::find_iter(&self.buffer, START)
                .take_while(|at| self.ready.contains(at))
                .collect();
            for at in starts {
                if let Some(length) = environment_length(&self.buffer[at..]) {
                    self.environment = Some(at + HEAD..at + HEAD + length);
                    self.blank();
                    self.was_blanked = true;
                }
            }
        }
        Ok(())
    }

    fn blank(&mut self) {
        while let Some(Range { start, end }) = self.environment {
            let present = end.min(self.buffer.len());
            self.buffer[start..present].fill(0);
            if end >= self.ready.end {
                return;
            }
            // The runtime writes an environment of any size, but only the low sixteen bits of its length.
            self.environment = is_more_variables(&self.buffer[end..]).then_some(end..end + (1 << 16));
        }
    }
}

/// Every timestamp starts with two zero bytes, while variables have only one between them.
fn is_more_variables(bytes: &[u8]) -> bool {
    let ahead = &bytes[..bytes.len().min(LOOKAHEAD)];
    !ahead.starts_with(&[0xff, 0xff]) && ahead.windows(2).all(|pair| pair != [0, 0])
}

fn environment_length(event: &[u8]) -> Option<usize> {
    let (&[.., high, low, 0, 0, 0, 0], variables) = event.split_first_chunk::<HEAD>()? else {
        return None;
    };
    let mut name = variables
        .iter()
        .take(LOOKAHEAD - HEAD)
        .take_while(|byte| !byte.is_ascii_control());
    name.any(|&byte| byte == b'=')
        .then(|| u16::from_be_bytes([high, low]).wrapping_sub(4).into())
}

impl<R: Read> Read for WithoutEnvironment<R> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            if self.is_eventlog == Some(false) {
                return self.reader.read(target);
            }
            self.refill()?;
        }
        let count = (&self.buffer[self.ready.clone()]).read(target)?;
        self.ready.start += count;
        Ok(count)
    }
}
