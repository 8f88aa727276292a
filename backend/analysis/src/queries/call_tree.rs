//! A tree of stacks: what flame graphs, the tree table and the exports are all made from.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use index_vec::IndexVec;
use serde::Deserialize;
use thunkscope_formats::{NumberedLabel, Sample};

use super::nodes::{FrameId, Merger, Node, NodeId, Nodes, Tally};
use super::pattern::Pattern;
use super::sampled_tree;
use crate::links::{LinkedHeap, Links};
use crate::model::{CentreId, Centres, CostProfile, ProfileId, SampledProfile, SamplesId, Scale, Unit};
use crate::recent::Recent;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    Alloc,
    Time,
    Entries,
}

#[derive(Debug, Clone, Default, Deserialize, clap::Args)]
#[serde(default)]
pub struct TreeQuery {
    /// What the stacks are weighted by [default: alloc]
    #[arg(long, value_enum)]
    pub weight: Option<Weight>,
    /// Keep only what lies below matching cost centres
    #[arg(long, value_name = "PATTERN", default_value_t, hide_default_value = true)]
    pub focus: String,
    /// Drop matching cost centres, with all below them
    #[arg(long, value_name = "PATTERN", default_value_t, hide_default_value = true)]
    pub hide: String,
    /// Give the cost of matching cost centres to their callers
    #[arg(long, value_name = "PATTERN", default_value_t, hide_default_value = true)]
    pub merge: String,
    /// Fold recursion
    #[arg(long)]
    pub fold: bool,
    /// Start from the cost centres that allocate
    #[arg(long)]
    pub invert: bool,
    /// Highlight matching cost centres in a flame graph
    #[arg(long, value_name = "PATTERN", default_value_t, hide_default_value = true)]
    pub search: String,
    /// Start at one frame: its path as in a page's address (0.3.7), or as in folded stacks (MAIN;Main.main)
    #[arg(long, value_name = "PATH", default_value_t, hide_default_value = true)]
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

impl<'a> Frame<'a> {
    pub fn of_centre(centres: &'a Centres, id: CentreId) -> Self {
        Self {
            name: centres.title(id),
            module: &centres[id].module,
            source: &centres[id].source,
            centre: Some(id),
        }
    }

    fn named(name: &'a str) -> Self {
        Self {
            name: name.into(),
            module: "",
            source: "",
            centre: None,
        }
    }

    pub fn qualified_name(&self) -> String {
        let has_module = self
            .name
            .strip_prefix(self.module)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        if self.module.is_empty() || has_module {
            return self.name.to_string();
        }
        format!("{}.{}", self.module, self.name)
    }
}

#[derive(Debug)]
pub struct CallTree<'a> {
    pub frames: IndexVec<FrameId, Frame<'a>>,
    pub nodes: Arc<Nodes>,
    pub scale: Scale,
    pub counts_entries: bool,
}

/// Keeps the trees that were built last.
#[derive(Debug, Default)]
pub struct Trees {
    of_profiles: Recent<(ProfileId, Weight), Nodes>,
    of_samples: Recent<(SamplesId, Weight), Nodes>,
}

/// A centre's frame has the centre's number.
fn frames_of(centres: &Centres) -> IndexVec<FrameId, Frame<'_>> {
    centres.ids().map(|id| Frame::of_centre(centres, id)).collect()
}

fn frame_of(centre: CentreId) -> FrameId {
    FrameId::new(centre.index())
}

impl Trees {
    /// Samples count no entries, so that weight gives bytes.
    pub fn of_samples<'a>(&self, profile: &'a SampledProfile, weight: Weight) -> CallTree<'a> {
        let (frames, merged) = sampled_tree::frames(profile);
        CallTree {
            frames,
            nodes: self
                .of_samples
                .get_or((profile.id, weight), || sampled_tree::nodes(profile, &merged, weight)),
            scale: if weight == Weight::Time {
                profile.time_scale
            } else {
                profile.alloc_scale
            },
            counts_entries: false,
        }
    }

    pub fn of_profile<'a>(&self, links: &'a Links, profile: &CostProfile, weight: Weight) -> CallTree<'a> {
        CallTree {
            frames: frames_of(links.centres()),
            nodes: self
                .of_profiles
                .get_or((profile.id, weight), || nodes_of(profile, weight)),
            scale: match weight {
                Weight::Alloc => profile.alloc_scale(),
                Weight::Time => profile.time_scale(),
                Weight::Entries => Scale::exact(Unit::Entries),
            },
            counts_entries: profile.has_alloc(),
        }
    }
}

fn nodes_of(own: &CostProfile, weight: Weight) -> Nodes {
    let profile = &own.profile;
    let nodes = profile.stacks.iter().map(|stack| {
        let value = match weight {
            Weight::Alloc => stack.own.alloc,
            Weight::Time => stack.own.ticks,
            Weight::Entries => stack.own.entries,
        };
        let parent = stack.parent.map(|parent| NodeId::new(parent.index()));
        Node::new(parent, frame_of(own.centres[stack.centre])).costing(value, stack.own.entries)
    });
    nodes.collect()
}

impl<'a> CallTree<'a> {
    /// The live bytes of one `-hc` sample. Bands without a known stack go by their text.
    pub fn of_sample(links: &'a Links, linked: LinkedHeap<'a>, sample: &Sample) -> Self {
        let mut frames = frames_of(links.centres());
        let mut by_name: HashMap<&str, FrameId> = HashMap::default();
        let mut merger = Merger::with_capacity(0);
        for (band, bytes) in linked.heap.cells(sample) {
            let innermost_first: Vec<FrameId> = match linked.stack_of(band) {
                Some((profile, stack)) => profile.path(stack).map(frame_of).collect(),
                None => {
                    let label = linked.heap.labels()[band].as_str();
                    let names = NumberedLabel::parse(label).map_or_else(|| vec![label], |label| label.names());
                    let frame = |name| *by_name.entry(name).or_insert_with(|| frames.push(Frame::named(name)));
                    names.into_iter().map(frame).collect()
                }
            };
            let mut leaf = None;
            for &frame in innermost_first.iter().rev() {
                leaf = Some(merger.child(leaf, frame));
            }
            if let Some(leaf) = leaf {
                merger.nodes[leaf].own += Tally { value: bytes, base: 0 };
            }
        }
        Self {
            frames,
            nodes: Arc::new(merger.finish()),
            scale: Scale::exact(Unit::Live),
            counts_entries: false,
        }
    }

    /// The frames of a node, innermost first.
    pub fn path(&self, node: NodeId) -> impl Iterator<Item = FrameId> {
        let nodes = std::iter::successors(Some(node), |&node| self.nodes[node].parent());
        nodes.map(|node| self.nodes[node].frame)
    }

    /// The empty pattern matches no frame.
    pub(super) fn matching(&self, pattern: &Pattern) -> IndexVec<FrameId, bool> {
        let matches = |frame: &Frame| !pattern.is_empty() && pattern.matches_in(frame.module, &frame.name);
        self.frames.iter().map(matches).collect()
    }
}
