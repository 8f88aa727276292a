//! Folded stacks and speedscope's own format.

use std::io::{self, Write};

use serde_json::json;
use thunkscope_analysis::queries::{Frame, FrameId, NodeId};
use thunkscope_formats::SourceSpan;

use crate::render::flame::Unit;
use crate::view::Stacks;

impl Stacks<'_> {
    /// Each stack that has a weight of its own.
    pub(super) fn weighted(&self) -> impl Iterator<Item = (NodeId, u64)> {
        self.tree
            .nodes
            .iter_enumerated()
            .map(|(id, node)| (id, node.own.value))
            .filter(|&(_, weight)| weight > 0)
    }

    /// From the root to the leaf, or the other way if inverted.
    fn frames_of(&self, node: NodeId) -> Vec<FrameId> {
        let mut frames: Vec<FrameId> = self.tree.path(node).collect();
        if !self.query.invert {
            frames.reverse();
        }
        frames
    }
}

pub(super) fn qualified(frame: &Frame) -> String {
    if frame.module.is_empty() || frame.name.starts_with(frame.module) {
        frame.name.to_string()
    } else {
        format!("{}.{}", frame.module, frame.name)
    }
}

pub fn folded(stacks: &Stacks, out: &mut dyn Write) -> io::Result<()> {
    // The format has no escapes.
    let names: Vec<String> = stacks
        .tree
        .frames
        .iter()
        .map(|frame| qualified(frame).replace(|c: char| c == ';' || c.is_control(), "_"))
        .collect();
    for (node, weight) in stacks.weighted() {
        for (depth, frame) in stacks.frames_of(node).into_iter().enumerate() {
            out.write_all(if depth > 0 { b";" } else { b"" })?;
            out.write_all(names[frame.index()].as_bytes())?;
        }
        writeln!(out, " {weight}")?;
    }
    Ok(())
}

/// A "sampled" profile of <https://www.speedscope.app/file-format-schema.json>.
pub fn speedscope(stacks: &Stacks, out: &mut dyn Write) -> io::Result<()> {
    let (unit, scale) = match stacks.unit {
        Unit::AllocatedBytes { .. } | Unit::LiveBytes => ("bytes", 1),
        Unit::Ticks { nanoseconds } => ("nanoseconds", nanoseconds),
        Unit::Entries => ("none", 1),
    };
    let frames = stacks
        .tree
        .frames
        .iter()
        .map(|frame| match SourceSpan::parse(frame.source) {
            Some(span) => {
                json!({ "name": qualified(frame), "file": span.path, "line": span.start.0, "col": span.start.1 })
            }
            None => json!({ "name": qualified(frame) }),
        });
    let weights: Vec<u64> = stacks
        .weighted()
        .map(|(_, weight)| weight.saturating_mul(scale))
        .collect();
    let total = weights.iter().fold(0, |sum, weight| weight.saturating_add(sum));
    let document = Speedscope {
        schema: "https://www.speedscope.app/file-format-schema.json",
        exporter: concat!("thunkscope ", env!("CARGO_PKG_VERSION")),
        shared: json!({ "frames": frames.collect::<Vec<_>>() }),
        profiles: [Sampled {
            kind: "sampled",
            name: &stacks.title,
            unit,
            start_value: 0,
            end_value: total,
            samples: Samples(stacks),
            weights,
        }],
    };
    crate::render::json::write(&document, out)
}

#[derive(serde::Serialize)]
struct Speedscope<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    exporter: &'static str,
    shared: serde_json::Value,
    profiles: [Sampled<'a>; 1],
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Sampled<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    name: &'a str,
    unit: &'static str,
    start_value: u64,
    end_value: u64,
    samples: Samples<'a>,
    weights: Vec<u64>,
}

/// Each is written whole, so those of a deep tree together would not fit in memory.
struct Samples<'a>(&'a Stacks<'a>);

impl serde::Serialize for Samples<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.weighted().map(|(node, _)| self.0.frames_of(node)))
    }
}
