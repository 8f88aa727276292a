//! Splits an eventlog into events, and finds its way back into one that is damaged.

use std::io::{self, Read};

use super::kind;
use crate::{Problems, ReadError};

/// The kind and the timestamp.
const EVENT_HEAD: usize = 10;
const LONGEST_EVENT: usize = EVENT_HEAD + 2 + u16::MAX as usize;
const VARIABLE: u16 = 0xffff;
const END_MARKER: &[u8] = &[0xff, 0xff];
const SECOND: u64 = 1_000_000_000;
const DAY: u64 = 86_400 * SECOND;

/// How many events in a row prove a place to be the start of one: a few if their times are near
/// those seen so far, and many otherwise.
const SHORT_CHAIN: usize = 4;
const LONG_CHAIN: usize = 12;

pub struct Event<'a> {
    pub kind: u16,
    pub nanoseconds: u64,
    pub payload: &'a [u8],
    /// How many unreadable bytes lay just before it.
    pub skipped: u64,
}

#[derive(Clone, Copy)]
struct Frame {
    kind: u16,
    nanoseconds: u64,
    payload: usize,
    end: usize,
}

pub struct Frames<R> {
    reader: R,
    buffer: Vec<u8>,
    start: usize,
    /// The place of the buffer's first byte in the file.
    base: u64,
    is_exhausted: bool,
    /// The payload size of each kind that the header declares.
    sizes: Vec<Option<u16>>,
    pub latest: u64,
    /// Whether the end marker was reached, which a killed program never writes.
    pub is_complete: bool,
    pub problems: Problems,
}

/// A big-endian number of `N` bytes.
#[inline]
pub fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[8 - N..].copy_from_slice(bytes.get(at..at + N)?);
    Some(u64::from_be_bytes(wide))
}

impl<R: Read> Frames<R> {
    pub fn open(reader: R) -> Result<Self, ReadError> {
        let mut frames = Self {
            reader,
            buffer: Vec::new(),
            start: 0,
            base: 0,
            is_exhausted: false,
            sizes: Vec::new(),
            latest: 0,
            is_complete: false,
            problems: Problems::default(),
        };
        frames.fill(LONGEST_EVENT)?;
        let cause = "its header is cut or damaged, and the events cannot be read without it. If the program is still running, it has not yet flushed the log";
        frames
            .read_header()
            .ok_or_else(|| ReadError::Malformed(cause.to_owned()))?;
        Ok(frames)
    }

    fn read_header(&mut self) -> Option<()> {
        let mut rest = self.buffer.strip_prefix(b"hdrbhetb")?;
        while let Some(record) = rest.strip_prefix(b"etb\0") {
            let (kind, size) = (number::<2>(record, 0)? as usize, number::<2>(record, 2)? as u16);
            let extension = record.get(8 + number::<4>(record, 4)? as usize..)?;
            rest = extension
                .get(4 + number::<4>(extension, 0)? as usize..)?
                .strip_prefix(b"ete\0")?;
            self.sizes.resize(self.sizes.len().max(kind + 1), None);
            self.sizes[kind] = Some(size);
        }
        self.start = self.buffer.len() - rest.strip_prefix(b"hetehdredatb")?.len();
        Some(())
    }

    /// Makes `wanted` bytes available, unless the file ends first.
    #[inline]
    fn fill(&mut self, wanted: usize) -> io::Result<()> {
        if self.buffer.len() - self.start < wanted && !self.is_exhausted {
            self.refill(wanted)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn refill(&mut self, wanted: usize) -> io::Result<()> {
        self.buffer.drain(..self.start);
        self.base += std::mem::take(&mut self.start) as u64;
        self.buffer.reserve(4 * wanted);
        self.is_exhausted = self
            .reader
            .by_ref()
            .take(4 * wanted as u64)
            .read_to_end(&mut self.buffer)?
            < 4 * wanted;
        Ok(())
    }

    fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    #[inline]
    pub fn next(&mut self) -> io::Result<Option<Event<'_>>> {
        self.fill(LONGEST_EVENT)?;
        let (frame, skipped) = match self.frame(self.start) {
            Some(frame) if frame.nanoseconds <= self.latest + DAY => (frame, 0),
            _ => match self.recover()? {
                Some(found) => found,
                None => return Ok(None),
            },
        };
        (self.start, self.latest) = (frame.end, self.latest.max(frame.nanoseconds));
        let payload = &self.buffer[frame.payload..frame.end];
        Ok(Some(Event {
            kind: frame.kind,
            nanoseconds: frame.nanoseconds,
            payload,
            skipped,
        }))
    }

    #[inline]
    fn frame(&self, at: usize) -> Option<Frame> {
        let (kind, nanoseconds) = (
            number::<2>(&self.buffer, at)? as u16,
            number::<8>(&self.buffer, at + 2)?,
        );
        let (payload, mut size) = match (*self.sizes.get(usize::from(kind))?)? {
            VARIABLE => (
                at + EVENT_HEAD + 2,
                number::<2>(&self.buffer, at + EVENT_HEAD)? as usize,
            ),
            size => (at + EVENT_HEAD, size.into()),
        };
        if kind == kind::INFO_TABLE {
            // Since 9.6.5 these declare one byte more than they hold, so the sixth string decides.
            size = 9 + memchr::memchr_iter(0, self.buffer.get(payload + 8..payload + size)?).nth(5)?;
        }
        let is_sound = nanoseconds >> 56 == 0 && is_well_formed(kind, self.buffer.get(payload..payload + size)?);
        is_sound.then_some(Frame {
            kind,
            nanoseconds,
            payload,
            end: payload + size,
        })
    }

    /// Skips to the next event that can be believed, and says how far that was.
    #[cold]
    fn recover(&mut self) -> io::Result<Option<(Frame, u64)>> {
        let from = self.offset();
        loop {
            self.fill(LONG_CHAIN * LONGEST_EVENT)?;
            let (rest, skipped) = (&self.buffer[self.start..], self.offset() - from);
            if let Some(after) = rest
                .strip_prefix(END_MARKER)
                .filter(|after| skipped == 0 && !self.starts_events(after))
            {
                if !after.is_empty() {
                    self.problems
                        .at_offset(from + 2, "what follows the end of the log is left out");
                }
                self.is_complete = true;
                return Ok(None);
            }
            if rest.is_empty() {
                let cause = "the log stops here without its end marker; the program was killed or is still running";
                self.problems.cut_at_offset(from, cause);
                return Ok(None);
            }
            if let Some(frame) = self.chain() {
                if skipped > 0 {
                    self.problems
                        .at_offset(from, format!("skipped {skipped} bytes that are not events"));
                }
                return Ok(Some((frame, skipped)));
            }
            self.start += 1;
        }
    }

    /// Whether the two bytes before `after` were damage that only looks like the end marker.
    fn starts_events(&self, after: &[u8]) -> bool {
        !after.starts_with(b"hdrb") && after.len() > LONGEST_EVENT
    }

    /// The event at the current place, if enough others follow it.
    fn chain(&self) -> Option<Frame> {
        let first = self.frame(self.start).filter(|first| first.nanoseconds > 0)?;
        let horizon = 2 * self.latest + 10 * SECOND;
        let (length, horizon) = if first.nanoseconds <= horizon {
            (SHORT_CHAIN, horizon)
        } else {
            (LONG_CHAIN, first.nanoseconds + DAY)
        };
        let mut last = first;
        for _ in 1..length {
            if self.buffer[last.end..] == *END_MARKER {
                break;
            }
            last = self
                .frame(last.end)
                .filter(|next| (1..=horizon).contains(&next.nanoseconds))?;
        }
        Some(first)
    }
}

/// The timer's signal can write one event into the middle of another, so those whose figures are
/// used have to look right inside too.
#[inline]
fn is_well_formed(kind: u16, payload: &[u8]) -> bool {
    let is_stack = |at: usize| {
        payload
            .get(at..)
            .and_then(<[u8]>::split_first)
            .is_some_and(|(&depth, ids)| {
                let (ids, rest) = ids.as_chunks::<4>();
                let highest = ids.iter().fold(0, |bits, &id| bits | u32::from_ne_bytes(id));
                ids.len() == usize::from(depth) && rest.is_empty() && u32::from_be(highest) >> 22 == 0
            })
    };
    let is_size = |at: usize| number::<8>(payload, at).is_some_and(|bytes| bytes >> 46 == 0);
    match kind {
        kind::STACK_BAND => is_size(1) && is_stack(9),
        kind::NAMED_BAND => is_size(1) && memchr::memchr(0, &payload[9..]).is_some_and(|at| at + 10 == payload.len()),
        kind::TIME_SAMPLE => is_stack(12),
        kind::HEAP_SIZE | kind::HEAP_LIVE | kind::BLOCKS_SIZE => number::<4>(payload, 0) == Some(0) && is_size(4),
        _ => true,
    }
}
