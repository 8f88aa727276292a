//! A tree of stacks: what flame graphs, the tree table and the exports are all made from.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use index_vec::IndexVec;
use serde::{Deserialize, Serialize};
use thunkscope_formats::{Cost, NumberedLabel, Sample};

use super::Pattern;
use super::nodes::{FrameId, Merger, Node, NodeId, Nodes, Tally};
use crate::compare::{Comparison, stable_name};
use crate::run::{CentreId, LinkedHeap, LinkedProfile, Run};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    #[default]
    Alloc,
    Time,
    Entries,
}

impl Weight {
    pub fn of(self, cost: Cost) -> u64 {
        match self {
            Self::Alloc => cost.alloc,
            Self::Time => cost.ticks,
            Self::Entries => cost.entries,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct TreeQuery {
    pub weight: Weight,
    /// Keeps only what lies below a matching centre.
    pub focus: String,
    /// Drops matching centres with all below them.
    pub hide: String,
    /// Gives the cost of matching centres to their callers.
    pub merge: String,
    /// Takes a centre that recurs on a stack back to where it first stood.
    pub fold: bool,
    /// Starts from the centres that allocate, and branches into their callers.
    pub invert: bool,
    pub search: String,
    /// The frames from the root to the one that fills the view, by number, with dots between.
    pub zoom: String,
}

/// What a node is called.
#[derive(Debug, Clone)]
pub struct Frame<'a> {
    pub name: Cow<'a, str>,
    pub module: &'a str,
    pub source: &'a str,
    pub centre: Option<CentreId>,
}

#[derive(Debug)]
pub struct CallTree<'a> {
    pub frames: IndexVec<FrameId, Frame<'a>>,
    pub nodes: Arc<Nodes>,
    pub(super) weight: Weight,
}

fn frames_of(run: &Run) -> IndexVec<FrameId, Frame<'_>> {
    let frames = run.centres.iter_enumerated().map(|(id, centre)| {
        let name = if centre.name == "CAF" {
            centre.label().into()
        } else {
            Cow::from(&centre.name)
        };
        Frame {
            name,
            module: &centre.module,
            source: &centre.source,
            centre: Some(id),
        }
    });
    frames.collect()
}

impl<'a> CallTree<'a> {
    pub fn of_profile(run: &'a Run, linked: &LinkedProfile, weight: Weight) -> Self {
        let nodes = linked.profile.stacks.iter().map(|stack| {
            let parent = stack.parent.map(|parent| NodeId::new(parent.index()));
            Node::new(parent, FrameId::new(linked.centres[stack.centre].index()))
                .costing(weight.of(stack.own), stack.own.entries)
        });
        Self {
            frames: frames_of(run),
            nodes: linked.nodes.get_or(weight, || nodes.collect()),
            weight,
        }
    }

    /// The live bytes of one `-hc` sample. Bands without a known stack go by their text.
    pub fn of_sample(run: &'a Run, linked: &'a LinkedHeap, sample: &Sample) -> Self {
        let (mut frames, mut merger, mut named) = (
            frames_of(run),
            Merger::with_capacity(0),
            HashMap::<&str, FrameId>::default(),
        );
        for (band, bytes) in linked.heap.cells(sample) {
            let label = &linked.heap.labels()[band];
            let path: Vec<FrameId> = match run.stack_of_band(linked, band) {
                Some((profile, stack)) => profile.path(stack).map(|centre| FrameId::new(centre.index())).collect(),
                None => {
                    let names = NumberedLabel::parse(label).map_or_else(|| vec![&**label], |label| label.names());
                    let mut frame = |name| {
                        *named.entry(name).or_insert_with(|| {
                            frames.push(Frame {
                                name: Cow::from(name),
                                module: "",
                                source: "",
                                centre: None,
                            })
                        })
                    };
                    names.into_iter().map(&mut frame).collect()
                }
            };
            if let Some(leaf) = path
                .into_iter()
                .rev()
                .fold(None, |parent, frame| Some(merger.child(parent, frame)))
            {
                merger.nodes[leaf].own += Tally { value: bytes, base: 0 };
            }
        }
        Self {
            frames,
            nodes: Arc::new(merger.finish()),
            weight: Weight::Alloc,
        }
    }

    /// Both runs' stacks in one tree. Frames lead to the new run's centres.
    pub fn of_comparison(comparison: Comparison<'a>) -> Option<Self> {
        let (mut frames, mut by_name) = (IndexVec::new(), HashMap::default());
        let mut side = |run: &'a Run, is_new: bool| {
            let own_frames = frames_of(run).into_iter().zip(&run.centres).map(|(frame, centre)| {
                let new = || {
                    frames.push(Frame {
                        centre: frame.centre.filter(|_| is_new),
                        ..frame
                    })
                };
                (
                    *by_name.entry(stable_name(centre)).or_insert_with(new),
                    centre.is_overhead(),
                )
            });
            Some((run.lead()?, own_frames.collect::<IndexVec<CentreId, _>>(), is_new))
        };
        let sides = [side(comparison.new, true)?, side(comparison.base, false)?];
        let nodes = comparison.nodes_or(|| {
            let mut merger = Merger::with_capacity(sides[0].0.profile.stacks.len());
            for (lead, own_frames, is_new) in sides {
                let mut placed: Vec<NodeId> = Vec::with_capacity(lead.profile.stacks.len());
                for stack in &lead.profile.stacks {
                    let (frame, is_overhead) = own_frames[lead.centres[stack.centre]];
                    let node = merger.child(stack.parent.map(|parent| placed[parent.index()]), frame);
                    let bytes = if is_overhead { 0 } else { stack.own.alloc };
                    merger.nodes[node].own += if is_new {
                        Tally { value: bytes, base: 0 }
                    } else {
                        Tally { value: 0, base: bytes }
                    };
                    placed.push(node);
                }
            }
            merger.finish()
        });
        Some(Self {
            frames,
            nodes,
            weight: Weight::Alloc,
        })
    }

    /// The frames of a node, innermost first.
    pub fn path(&self, node: NodeId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent()).map(|node| self.nodes[node].frame)
    }

    pub fn matching(&self, text: &str) -> IndexVec<FrameId, bool> {
        let pattern = Pattern::new(text);
        self.frames
            .iter()
            .map(|frame| !pattern.is_empty() && pattern.matches_in(frame.module, &frame.name))
            .collect()
    }
}
