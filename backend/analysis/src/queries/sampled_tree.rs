//! The sampler's stacks as a call tree, with one frame for each function.

use foldhash::HashMap;
use index_vec::IndexVec;
use thunkscope_formats::samples;

use super::call_tree::{Frame, Weight};
use super::nodes::{FrameId, Merger, NodeId, Nodes, Tally};
use crate::model::{SampledProfile, function_name};

/// The tree's frames, and for each of the sampler's the one that it is part of.
pub fn frames(profile: &SampledProfile) -> (IndexVec<FrameId, Frame<'_>>, IndexVec<samples::FrameId, FrameId>) {
    let mut frames: IndexVec<FrameId, Frame> = IndexVec::new();
    let mut by_name: HashMap<(&str, &str), FrameId> = HashMap::default();
    let mut merged = IndexVec::new();
    for own in &profile.samples.frames {
        let id = *by_name.entry((&own.module, &own.name)).or_insert_with(|| {
            frames.push(Frame {
                name: function_name(own).into(),
                module: &own.module,
                source: "",
                centre: None,
            })
        });
        if frames[id].source.is_empty() && own.is_own {
            frames[id].source = own.span.as_deref().unwrap_or_default();
        }
        merged.push(id);
    }
    (frames, merged)
}

pub fn nodes(profile: &SampledProfile, frames: &IndexVec<samples::FrameId, FrameId>, weight: Weight) -> Nodes {
    let samples = &profile.samples;
    let mut merger = Merger::with_capacity(samples.stacks.len());
    let mut nodes: IndexVec<samples::NodeId, NodeId> = IndexVec::with_capacity(samples.stacks.len());
    for stack in &samples.stacks {
        let frame = frames[stack.frame];
        let node = match stack.parent.map(|parent| nodes[parent]) {
            Some(parent) if merger.nodes[parent].frame == frame => parent,
            parent => merger.child(parent, frame),
        };
        nodes.push(node);
    }
    let mut add = |stack: samples::NodeId, value| merger.nodes[nodes[stack]].own += Tally { value, base: 0 };
    if weight == Weight::Time {
        samples.times.iter().for_each(|time| add(time.stack, time.nanoseconds));
    } else {
        samples
            .allocations
            .iter()
            .for_each(|allocation| add(allocation.stack, allocation.bytes));
    }
    merger.finish()
}
