//! Folded stacks and speedscope's own format.

use std::io::{self, Write};

use thunkscope_analysis::model::Unit;
use thunkscope_analysis::queries::{Frame, ShownStacks};
use thunkscope_formats::SourceSpan;

use crate::view::Stacks;

pub fn folded(stacks: &Stacks, shown: &ShownStacks, out: &mut dyn Write) -> io::Result<()> {
    // The format has no escapes.
    let plain_name = |frame: &Frame| {
        frame
            .qualified_name()
            .replace(|c: char| c == ';' || c.is_control(), "_")
    };
    let names: Vec<String> = stacks.tree.frames.iter().map(plain_name).collect();
    for (frames, weight) in shown.of(&stacks.tree) {
        for (depth, frame) in frames.into_iter().enumerate() {
            if depth > 0 {
                out.write_all(b";")?;
            }
            out.write_all(names[frame.index()].as_bytes())?;
        }
        writeln!(out, " {weight}")?;
    }
    Ok(())
}

/// A "sampled" profile of <https://www.speedscope.app/file-format-schema.json>.
pub fn speedscope(stacks: &Stacks, shown: &ShownStacks, out: &mut dyn Write) -> io::Result<()> {
    let scale = stacks.tree.scale;
    let unit = match scale.unit {
        Unit::Allocated | Unit::Live => "bytes",
        Unit::Time => "nanoseconds",
        Unit::Entries => "none",
    };
    let weights: Vec<u64> = shown
        .weights(&stacks.tree)
        .map(|weight| scale.of(weight).value)
        .collect();
    let total = weights.iter().fold(0, |sum, weight| weight.saturating_add(sum));
    let document = Speedscope {
        schema: "https://www.speedscope.app/file-format-schema.json",
        exporter: concat!("thunkscope ", env!("CARGO_PKG_VERSION")),
        shared: Shared { frames: Frames(stacks) },
        profiles: [Sampled {
            kind: "sampled",
            name: &stacks.title,
            unit,
            start_value: 0,
            end_value: total,
            samples: Samples(stacks, shown),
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
    shared: Shared<'a>,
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
struct Samples<'a>(&'a Stacks<'a>, &'a ShownStacks);

impl serde::Serialize for Samples<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(stacks, shown) = self;
        serializer.collect_seq(shown.of(&stacks.tree).map(|(frames, _)| frames))
    }
}

#[derive(serde::Serialize)]
struct Shared<'a> {
    frames: Frames<'a>,
}

/// A run can have hundreds of thousands, so they too are written one by one.
struct Frames<'a>(&'a Stacks<'a>);

impl serde::Serialize for Frames<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.tree.frames.iter().map(|frame| NamedFrame {
            name: frame.qualified_name(),
            place: SourceSpan::parse(frame.source).map(|span| Place {
                file: span.path,
                line: span.start.0,
                col: span.start.1,
            }),
        }))
    }
}

#[derive(serde::Serialize)]
struct NamedFrame<'a> {
    name: String,
    #[serde(flatten)]
    place: Option<Place<'a>>,
}

#[derive(serde::Serialize)]
struct Place<'a> {
    file: &'a str,
    line: u32,
    col: u32,
}
