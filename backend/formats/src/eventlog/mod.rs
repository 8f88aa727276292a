//! Reads the binary log of `+RTS -l`.
//!
//! Each capability has a buffer of its own, so the file is not in time order, and definitions can
//! come after their uses. Names are therefore resolved at the end.

mod census;
mod environment;
mod frames;
mod stacks;
mod trace;

use std::io::Read;

use foldhash::HashMap;
use indexmap::IndexMap;

use self::census::Censuses;
pub use self::environment::WithoutEnvironment;
use self::frames::{Event, Frames, number};
use self::stacks::StackTree;
pub use self::trace::{InfoTable, Marker, Memory, Trace};
use crate::text::lossy;
use crate::{Centre, Counter, Heap, Problem, Profile, ReadError};

/// The events that are read, as `rts/gen_event_types.py` numbers them.
mod kind {
    pub const BLOCK: u16 = 18;
    pub const RUNTIME: u16 = 29;
    pub const ARGUMENTS: u16 = 30;
    pub const HEAP_ALLOCATED: u16 = 49;
    pub const HEAP_SIZE: u16 = 50;
    pub const HEAP_LIVE: u16 = 51;
    pub const MARKER: u16 = 58;
    pub const BLOCKS_SIZE: u16 = 91;
    pub const HEAP_PROFILE: u16 = 160;
    pub const COST_CENTRE: u16 = 161;
    pub const SAMPLE_BEGIN: u16 = 162;
    pub const STACK_BAND: u16 = 163;
    pub const NAMED_BAND: u16 = 164;
    pub const SAMPLE_END: u16 = 165;
    pub const BIOGRAPHY_SAMPLE_BEGIN: u16 = 166;
    pub const TIME_SAMPLE: u16 = 167;
    pub const TIME_PROFILE: u16 = 168;
    pub const INFO_TABLE: u16 = 169;
    pub const COUNTER: u16 = 210;
    pub const COUNTER_SAMPLE: u16 = 211;
}

#[derive(Debug)]
pub struct Eventlog {
    pub heap: Option<Heap>,
    /// The stacks of time samples and of `-hc` bands. It has ticks, but no bytes or entries.
    pub profile: Option<Profile>,
    pub counters: Vec<Counter>,
    pub trace: Trace,
}

pub fn read_eventlog(reader: impl Read) -> Result<(Eventlog, Vec<Problem>), ReadError> {
    let (mut frames, mut log) = (Frames::open(reader)?, LogReader::default());
    while let Some(event) = frames.next()? {
        log.read(&event);
    }
    if frames.is_complete {
        log.censuses.end();
        log.trace.allocated = log.allocated.values().copied().reduce(u64::saturating_add);
    }
    if let Some(overflow) = &log.censuses.overflow {
        frames.problems.push(Problem::of_file(overflow.to_string()));
    }
    log.trace.seconds = frames.latest as f64 / 1e9;
    Ok((log.finish(), frames.problems.finish()))
}

#[derive(Default)]
struct LogReader {
    trace: Trace,
    censuses: Censuses,
    centres: HashMap<u32, Centre>,
    ticks: IndexMap<Box<[u8]>, u64, foldhash::fast::RandomState>,
    tick_nanoseconds: u64,
    counters: IndexMap<u64, Counter>,
    capability: u64,
    /// Each capability's running total.
    allocated: HashMap<u64, u64>,
}

/// The NUL-terminated strings at the start of `bytes`.
fn strings(bytes: &[u8]) -> impl Iterator<Item = String> {
    bytes.split(|&byte| byte == 0).map(lossy)
}

impl LogReader {
    /// `None` for an event that is too short for its kind, which is passed over.
    #[inline]
    fn read(
        &mut self,
        &Event {
            kind,
            nanoseconds,
            payload,
            skipped,
        }: &Event,
    ) -> Option<()> {
        let (seconds, trace) = (nanoseconds as f64 / 1e9, &mut self.trace);
        let long = |at| number::<8>(payload, at);
        if skipped > 0 {
            self.censuses.skip(skipped);
        }
        match kind {
            kind::STACK_BAND => self.censuses.add(&payload[10..], true, long(1)?, seconds),
            kind::NAMED_BAND => self
                .censuses
                .add(&payload[9..payload.len() - 1], false, long(1)?, seconds),
            kind::SAMPLE_BEGIN => self.censuses.begin(seconds),
            // These are all written at exit, with the time of their census inside.
            kind::BIOGRAPHY_SAMPLE_BEGIN => self.censuses.begin(long(8)? as f64 / 1e9),
            kind::SAMPLE_END => self.censuses.end(),
            kind::HEAP_PROFILE => self.censuses.declare(number::<4>(payload, 9)?),
            kind::TIME_PROFILE => self.tick_nanoseconds = long(0)?,
            kind::TIME_SAMPLE => match self.ticks.get_mut(&payload[13..]) {
                Some(ticks) => *ticks += 1,
                None => drop(self.ticks.insert(payload[13..].into(), 1)),
            },
            kind::COST_CENTRE => {
                let (id, mut fields) = (number::<4>(payload, 0)? as u32, strings(payload.get(4..)?));
                self.centres.insert(
                    id,
                    Centre {
                        name: fields.next()?,
                        module: fields.next()?,
                        source: fields.next()?,
                    },
                );
            }
            kind::INFO_TABLE => drop(trace.info_tables.insert(long(0)?, lossy(&payload[8..]).into())),
            kind::COUNTER => {
                let (counter, mut fields) = (self.counters.entry(long(0)?).or_default(), strings(payload.get(10..)?));
                (counter.argument_kinds, counter.name) = (fields.next()?, fields.next()?);
            }
            kind::COUNTER_SAMPLE => {
                let counter = self.counters.entry(long(0)?).or_default();
                counter.entries = counter.entries.saturating_add(long(8)?);
                counter.alloc = counter.alloc.saturating_add(long(16)?);
                counter.allocd = counter.allocd.saturating_add(long(24)?);
            }
            kind::BLOCK => self.capability = number::<2>(payload, 12)?,
            kind::HEAP_ALLOCATED => {
                let total = self.allocated.entry(self.capability).or_default();
                *total = long(4)?.max(*total);
            }
            kind::HEAP_SIZE => trace.memory.heap.push((seconds, long(4)?)),
            kind::BLOCKS_SIZE => trace.memory.blocks.push((seconds, long(4)?)),
            kind::HEAP_LIVE => trace.memory.live.push((seconds, long(4)?)),
            kind::MARKER => trace.markers.push(Marker {
                seconds,
                text: lossy(payload),
            }),
            kind::RUNTIME => trace.runtime = strings(payload.get(4..)?).next()?,
            kind::ARGUMENTS => trace.command = lossy(payload.get(4..)?).replace('\0', " ").trim().to_owned(),
            _ => {}
        }
        Some(())
    }

    fn finish(self) -> Eventlog {
        let mut trace = self.trace;
        for series in [&mut trace.memory.heap, &mut trace.memory.blocks, &mut trace.memory.live] {
            series.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        trace.markers.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let is_profiled = !self.centres.is_empty();
        let mut stacks = StackTree::new(self.centres);
        let heap = self.censuses.finish(trace.command.clone(), &mut stacks, is_profiled);
        self.ticks.iter().for_each(|(ids, &ticks)| stacks.add_ticks(ids, ticks));
        // Counters are named at exit, so a killed program leaves them with only their ids.
        let named = |(id, counter): (u64, Counter)| match &*counter.name {
            "" => Counter {
                name: format!("<counter {id:#x}>"),
                ..counter
            },
            _ => counter,
        };
        Eventlog {
            heap,
            profile: stacks.finish(trace.command.clone(), self.tick_nanoseconds),
            counters: self.counters.into_iter().map(named).collect(),
            trace,
        }
    }
}
