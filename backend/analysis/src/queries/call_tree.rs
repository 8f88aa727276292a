//! A tree of stacks that can be focused, thinned and folded: what flame graphs, the tree table and
//! the exports are all made from.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use index_vec::IndexVec;
use serde::{Deserialize, Serialize};
use thunkscope_formats::{Cost, NumberedLabel, Sample};

use super::Pattern;
use super::nodes::{FrameId, Merger, Node, NodeId, Nodes};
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
}

fn frames_of(run: &Run) -> IndexVec<FrameId, Frame<'_>> {
    let frames = run.centres.iter_enumerated().map(|(id, centre)| {
        let name = if centre.name == "CAF" { centre.label().into() } else { Cow::from(&centre.name) };
        Frame { name, module: &centre.module, source: &centre.source, centre: Some(id) }
    });
    frames.collect()
}

impl<'a> CallTree<'a> {
    pub fn of_profile(run: &'a Run, linked: &LinkedProfile) -> Self {
        let nodes = linked.profile.stacks.iter().map(|stack| Node {
            parent: stack.parent.map(|parent| NodeId::new(parent.index())),
            frame: FrameId::new(linked.centres[stack.centre].index()),
            own: stack.own,
            base: 0,
        });
        let nodes = linked.nodes.get_or_init(|| Arc::new(nodes.collect::<IndexVec<_, _>>().into()));
        Self { frames: frames_of(run), nodes: Arc::clone(nodes) }
    }

    /// The live bytes of one `-hc` sample, as `alloc`. Bands without a known stack go by their text.
    pub fn of_sample(run: &'a Run, linked: &'a LinkedHeap, sample: &Sample) -> Self {
        let (mut frames, mut merger, mut named) =
            (frames_of(run), Merger::default(), HashMap::<&str, FrameId>::default());
        for (band, bytes) in linked.heap.cells(sample) {
            let label = &linked.heap.labels()[band];
            let path: Vec<FrameId> = match run.stack_of_band(linked, band) {
                Some((profile, stack)) => profile.path(stack).map(|centre| FrameId::new(centre.index())).collect(),
                None => {
                    let names = NumberedLabel::parse(label).map_or_else(|| vec![&**label], |label| label.names());
                    let mut frame = |name| {
                        *named.entry(name).or_insert_with(|| {
                            frames.push(Frame { name: Cow::from(name), module: "", source: "", centre: None })
                        })
                    };
                    names.into_iter().map(&mut frame).collect()
                }
            };
            if let Some(leaf) = path.into_iter().rev().fold(None, |parent, frame| Some(merger.child(parent, frame))) {
                merger.nodes[leaf].own += Cost { alloc: bytes, ..Cost::default() };
            }
        }
        Self { frames, nodes: Arc::new(merger.nodes.into()) }
    }

    /// Both runs' stacks in one tree. Frames lead to the new run's centres.
    pub fn of_comparison(comparison: Comparison<'a>) -> Option<Self> {
        let (mut frames, mut merger, mut by_name) = (IndexVec::new(), Merger::default(), HashMap::default());
        for (run, is_new) in [(comparison.new, true), (comparison.base, false)] {
            let lead = run.lead()?;
            let own_frames = frames_of(run).into_iter().zip(&run.centres).map(|(frame, centre)| {
                *by_name
                    .entry(stable_name(centre))
                    .or_insert_with(|| frames.push(Frame { centre: frame.centre.filter(|_| is_new), ..frame }))
            });
            let (own_frames, mut placed): (IndexVec<CentreId, FrameId>, Vec<NodeId>) =
                (own_frames.collect(), Vec::new());
            for (id, stack) in lead.profile.stacks.iter_enumerated() {
                let node =
                    merger.child(stack.parent.map(|parent| placed[parent.index()]), own_frames[lead.centre_of(id)]);
                placed.push(node);
                match is_new {
                    _ if run.centres[lead.centre_of(id)].is_overhead() => {}
                    true => merger.nodes[node].own += stack.own,
                    false => merger.nodes[node].base = merger.nodes[node].base.saturating_add(stack.own.alloc),
                }
            }
        }
        Some(Self { frames, nodes: Arc::new(merger.nodes.into()) })
    }

    /// The frames of a node, innermost first.
    pub fn path(&self, node: NodeId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent).map(|node| self.nodes[node].frame)
    }

    pub fn matching(&self, text: &str) -> IndexVec<FrameId, bool> {
        let pattern = Pattern::new(text);
        self.frames.iter().map(|frame| !pattern.is_empty() && pattern.matches_in(frame.module, &frame.name)).collect()
    }

    /// Applies the query's focus, hiding, merging and folding.
    pub fn reshaped(self, query: &TreeQuery) -> Self {
        let has = |text: &str| !Pattern::new(text).is_empty();
        if !(has(&query.focus) || has(&query.hide) || has(&query.merge) || query.fold) {
            return self;
        }
        #[derive(Clone, Copy)]
        enum Fate {
            Hidden,
            AboveFocus,
            Kept(NodeId),
        }
        let (focused, hidden, merged) =
            (self.matching(&query.focus), self.matching(&query.hide), self.matching(&query.merge));
        let (is_focusing, mut merger) = (has(&query.focus), Merger::default());
        if !is_focusing {
            merger.nodes.reserve(self.nodes.len());
        }
        let mut fates: IndexVec<NodeId, Fate> = IndexVec::with_capacity(self.nodes.len());
        // For each kept node, a bit for each frame on its path, which spares most searches for a recurrence.
        let (mut above_bits, bit) = (IndexVec::<NodeId, u128>::new(), |frame: FrameId| 1u128 << (frame.raw() % 128));
        for node in self.nodes.iter() {
            let fate = match node.parent.map_or(Fate::AboveFocus, |parent| fates[parent]) {
                _ if hidden[node.frame] => Fate::Hidden,
                Fate::Hidden => Fate::Hidden,
                Fate::AboveFocus if is_focusing && !focused[node.frame] => Fate::AboveFocus,
                Fate::AboveFocus => Fate::Kept(merger.child(None, node.frame)),
                Fate::Kept(caller) if merged[node.frame] => Fate::Kept(caller),
                Fate::Kept(caller) => {
                    // The runtime itself folds long cycles, so looking further back finds nothing.
                    let mut above = std::iter::successors(Some(caller), |&above| merger.nodes[above].parent)
                        .take(if query.fold && above_bits[caller] & bit(node.frame) != 0 { 256 } else { 0 });
                    let earlier = above.find(|&above| merger.nodes[above].frame == node.frame);
                    Fate::Kept(earlier.unwrap_or_else(|| merger.child(Some(caller), node.frame)))
                }
            };
            if let Fate::Kept(kept) = fate {
                if kept == above_bits.next_idx() {
                    above_bits.push(merger.nodes[kept].parent.map_or(0, |parent| above_bits[parent]) | bit(node.frame));
                }
                // Entries of a merged centre are not entries of its caller.
                let entries = if merger.nodes[kept].frame == node.frame { node.own.entries } else { 0 };
                merger.nodes[kept].own += Cost { entries, ..node.own };
                merger.nodes[kept].base = merger.nodes[kept].base.saturating_add(node.base);
            }
            fates.push(fate);
        }
        Self { frames: self.frames, nodes: Arc::new(merger.nodes.into()) }
    }
}
