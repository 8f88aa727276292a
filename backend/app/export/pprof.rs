//! pprof's gzipped protocol buffer, with the fields of its `profile.proto` that are needed.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexSet;
use itertools::Itertools;
use prost::Message;
use thunkscope_formats::SourceSpan;

use super::stacks::qualified;
use crate::render::flame::Unit;
use crate::view::Stacks;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
}

#[derive(Message)]
struct ValueType {
    #[prost(int64, tag = "1")]
    kind: i64,
    #[prost(int64, tag = "2")]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    value: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function_id: u64,
    #[prost(int64, tag = "2")]
    line: i64,
}

/// It has no system name, as pprof would take one for C++ and strip the brackets from `$fShow(,)`.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    name: i64,
    #[prost(int64, tag = "4")]
    filename: i64,
}

pub fn write(stacks: &Stacks, out: &mut dyn Write) -> io::Result<()> {
    let mut strings = IndexSet::from([String::new()]);
    let mut intern = |text: &str| strings.insert_full(text.to_owned()).0 as i64;
    let (kind, unit, scale) = match stacks.unit {
        Unit::AllocatedBytes { .. } => ("alloc_space", "bytes", 1),
        Unit::LiveBytes => ("inuse_space", "bytes", 1),
        Unit::Ticks { nanoseconds } => ("cpu", "nanoseconds", nanoseconds),
        Unit::Entries => ("entries", "count", 1),
    };
    let mut profile = Profile {
        sample_type: vec![ValueType {
            kind: intern(kind),
            unit: intern(unit),
        }],
        ..Profile::default()
    };
    for (id, frame) in (1..).zip(&stacks.tree.frames) {
        let span = SourceSpan::parse(frame.source);
        profile.function.push(Function {
            id,
            name: intern(&qualified(frame)),
            filename: intern(span.map_or("", |span| span.path)),
        });
        profile.location.push(Location {
            id,
            line: vec![Line {
                function_id: id,
                line: span.map_or(0, |span| span.start.0.into()),
            }],
        });
    }
    profile.string_table = strings.into_iter().collect();
    let mut gzip = GzEncoder::new(out, Compression::fast());
    gzip.write_all(&profile.encode_to_vec())?;
    // Messages that follow each other are read as one, so the samples need never be held together.
    for batch in &stacks.weighted().chunks(64) {
        let samples = batch.map(|(node, weight)| Sample {
            location_id: stacks.tree.path(node).map(|frame| u64::from(frame.raw()) + 1).collect(),
            value: vec![weight.saturating_mul(scale).try_into().unwrap_or(i64::MAX)],
        });
        gzip.write_all(
            &Profile {
                sample: samples.collect(),
                ..Profile::default()
            }
            .encode_to_vec(),
        )?;
    }
    gzip.finish().map(drop)
}
