//! Blanks the process environment, secrets and all, that older runtimes write into an eventlog.
//!
//! The event is found by its shape and not by walking the log, so that it is caught in a log that
//! is cut or damaged too.

use std::io::{self, Read};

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
    ready: std::ops::Range<usize>,
    /// How many bytes of the environment have not been read yet.
    owed: usize,
    is_eventlog: Option<bool>,
    was_blanked: bool,
}

impl<R: Read> WithoutEnvironment<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::new(), ready: 0..0, owed: 0, is_eventlog: None, was_blanked: false }
    }

    pub fn was_blanked(&self) -> bool {
        self.was_blanked
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.ready.end);
        let kept = self.buffer.len();
        let is_last = self.reader.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer)? < CHUNK;
        self.ready = 0..self.buffer.len();
        if *self.is_eventlog.get_or_insert_with(|| self.buffer.starts_with(b"hdrb")) {
            self.blank(kept, self.owed);
            self.ready.end -= if is_last { 0 } else { LOOKAHEAD };
            let starts: Vec<usize> =
                memmem::find_iter(&self.buffer, START).take_while(|at| self.ready.contains(at)).collect();
            for at in starts {
                if let Some(length) = environment_length(&self.buffer[at..]) {
                    self.blank(at + HEAD, length);
                    self.was_blanked = true;
                }
            }
        }
        Ok(())
    }

    fn blank(&mut self, from: usize, length: usize) {
        let present = length.min(self.buffer.len() - from);
        self.buffer[from..from + present].fill(0);
        self.owed = length - present;
    }
}

fn environment_length(event: &[u8]) -> Option<usize> {
    let (&[.., high, low, 0, 0, 0, 0], variables) = event.split_first_chunk::<HEAD>()? else { return None };
    let mut name = variables.iter().take(LOOKAHEAD - HEAD).take_while(|byte| !byte.is_ascii_control());
    usize::from(u16::from_be_bytes([high, low])).checked_sub(4).filter(|_| name.any(|&byte| byte == b'='))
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
