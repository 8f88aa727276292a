//! Both runs' stacks in one tree.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_formats::{LocalCentreId, StackId};

use super::centres::{NoProfiles, Profiles};
use super::change::{Change, NamedChange, Side};
use super::comparison::Comparison;
use crate::model::{CostProfile, Key};
use crate::queries::{CallTree, Frame, FrameId, Merger, NodeId, Tally};

type FramesOfProfile = IndexVec<LocalCentreId, FrameId>;

impl<'a> Comparison<'a> {
    /// Of the ordinary builds, if both were sampled.
    pub fn tree(self) -> Result<CallTree<'a>, NoProfiles> {
        self.sampled_tree().map_or_else(|| self.profile_tree(), Ok)
    }

    /// Its frames lead to the new run's centres.
    fn profile_tree(self) -> Result<CallTree<'a>, NoProfiles> {
        let [base, new] = self.profiles()?;
        let (frames, [of_new, of_base]) = shared_frames([new, base]);
        let (_, _, base) = base;
        let (_, _, new) = new;
        let nodes = self.memo.nodes.get_or_init(|| {
            let mut merger = Merger::with_capacity(new.profile.stacks.len());
            add_stacks(&mut merger, Side::New, new, &of_new);
            add_stacks(&mut merger, Side::Base, base, &of_base);
            Arc::new(merger.finish())
        });
        let less_certain = if base.profile.exact { new } else { base };
        Ok(CallTree {
            frames,
            nodes: Arc::clone(nodes),
            scale: less_certain.alloc_scale(),
            counts_entries: false,
        })
    }

    /// The `count` stacks whose own allocation changed most, each from the innermost centre outwards.
    pub fn stacks(self, count: usize) -> Result<Vec<NamedChange>, NoProfiles> {
        let tree = self.tree()?;
        let change_of = |node: NodeId| {
            let Tally { value, base } = tree.nodes[node].own;
            let error = tree.scale.of(base).error + tree.scale.of(value).error;
            Change {
                base,
                new: value,
                error,
            }
        };
        let changed = tree.nodes.indices().filter(|&node| change_of(node).is_real());
        let largest = changed.k_smallest_by_key(count, |&node| Reverse(change_of(node).size()));
        let named = largest.map(|node| NamedChange {
            name: tree.path(node).map(|frame| &tree.frames[frame].name).join("/"),
            change: change_of(node),
        });
        Ok(named.collect())
    }
}

/// One frame for each key, and each profile's frames.
fn shared_frames(profiles: Profiles<'_>) -> (IndexVec<FrameId, Frame<'_>>, [FramesOfProfile; 2]) {
    let mut frames: IndexVec<FrameId, Frame> = IndexVec::new();
    let mut by_key: HashMap<Key, (FrameId, Side)> = HashMap::default();
    let of_profiles = profiles.map(|(side, centres, profile)| {
        let mut own_frames = FramesOfProfile::new();
        for &id in &profile.centres {
            let known_frames = frames.len();
            let &mut (frame, first_side) = by_key.entry(Key::of_centre(centres, id)).or_insert_with(|| {
                let centre = (side == Side::New).then_some(id);
                (
                    frames.push(Frame {
                        centre,
                        ..Frame::of_centre(centres, id)
                    }),
                    side,
                )
            });
            // It stands for several lambdas, so no one line is its own.
            if frame.index() < known_frames && first_side == side {
                frames[frame].name = centres[id].label().into();
            }
            own_frames.push(frame);
        }
        own_frames
    });
    (frames, of_profiles)
}

fn add_stacks(merger: &mut Merger, side: Side, own: &CostProfile, frames: &FramesOfProfile) {
    let profile = &own.profile;
    let is_overhead: IndexVec<LocalCentreId, bool> =
        profile.centres.iter().map(|centre| centre.is_overhead()).collect();
    let mut nodes: IndexVec<StackId, NodeId> = IndexVec::with_capacity(profile.stacks.len());
    for stack in &profile.stacks {
        let node = merger.child(stack.parent.map(|parent| nodes[parent]), frames[stack.centre]);
        let bytes = if is_overhead[stack.centre] { 0 } else { stack.own.alloc };
        merger.nodes[node].own += side.tally(bytes);
        nodes.push(node);
    }
}
