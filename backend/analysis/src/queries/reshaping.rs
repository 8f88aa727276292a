//! Focusing a call tree, hiding and merging parts of it, and folding its recursion.

use index_vec::IndexVec;

use super::call_tree::{CallTree, TreeQuery};
use super::nodes::{FrameId, Merger, NodeId, Nodes, Reshaping};
use super::pattern::Pattern;
use crate::model::Unit;

#[derive(Clone, Copy)]
enum Fate {
    Hidden,
    AboveFocus,
    Kept(NodeId),
}

impl Reshaping {
    fn of(query: &TreeQuery) -> Self {
        Self {
            focus: Pattern::new(&query.focus),
            hide: Pattern::new(&query.hide),
            merge: Pattern::new(&query.merge),
            fold: query.fold,
        }
    }
}

impl CallTree<'_> {
    pub fn reshaped(self, query: &TreeQuery) -> Self {
        let reshaping = Reshaping::of(query);
        if reshaping == Reshaping::default() {
            return self;
        }
        let nodes = self
            .nodes
            .reshaped
            .get_or(reshaping, || self.rebuilt(&Reshaping::of(query)));
        Self { nodes, ..self }
    }

    fn rebuilt(&self, reshaping: &Reshaping) -> Nodes {
        let is_focused = self.matching(&reshaping.focus);
        let is_hidden = self.matching(&reshaping.hide);
        let is_merged = self.matching(&reshaping.merge);
        let mut merger = Merger::with_capacity(self.nodes.len());
        let mut fates: IndexVec<NodeId, Fate> = IndexVec::with_capacity(self.nodes.len());
        let mut folding = reshaping.fold.then(Folding::default);
        for node in self.nodes.iter() {
            let fate = match node.parent().map_or(Fate::AboveFocus, |parent| fates[parent]) {
                _ if is_hidden[node.frame] => Fate::Hidden,
                Fate::Hidden => Fate::Hidden,
                Fate::AboveFocus if !reshaping.focus.is_empty() && !is_focused[node.frame] => Fate::AboveFocus,
                Fate::AboveFocus => Fate::Kept(merger.child(None, node.frame)),
                Fate::Kept(caller) if is_merged[node.frame] => Fate::Kept(caller),
                Fate::Kept(caller) => {
                    let earlier = folding
                        .as_mut()
                        .and_then(|folding| folding.find(&merger, caller, node.frame));
                    Fate::Kept(earlier.unwrap_or_else(|| merger.child(Some(caller), node.frame)))
                }
            };
            if let Fate::Kept(kept) = fate {
                let kept = &mut merger.nodes[kept];
                // Entries of a merged centre are not entries of its caller.
                if kept.frame == node.frame {
                    kept.own += node.own;
                    kept.entries = kept.entries.saturating_add(node.entries);
                } else if self.scale.unit != Unit::Entries {
                    kept.own += node.own;
                }
            }
            fates.push(fate);
        }
        merger.finish()
    }
}

/// Finds where a frame already stands on a stack.
#[derive(Default)]
struct Folding {
    /// The stack that was asked about last, from its root. The next one mostly shares all but its end.
    path: Vec<(NodeId, FrameId)>,
    /// For each frame, where on that stack it last stood.
    depths: Vec<usize>,
    below_fork: Vec<(NodeId, FrameId)>,
}

impl Folding {
    #[inline]
    fn find(&mut self, merger: &Merger, caller: NodeId, frame: FrameId) -> Option<NodeId> {
        self.move_to(merger, caller);
        let &(node, own) = self.path.get(*self.depths.get(frame.index())?)?;
        (own == frame).then_some(node)
    }

    /// Parents have lower numbers than their children, so both stacks are walked up to where they meet.
    #[inline]
    fn move_to(&mut self, merger: &Merger, node: NodeId) {
        let mut next = Some(node);
        while next != self.path.last().map(|&(last, _)| last) {
            match next.filter(|&node| self.path.last().is_none_or(|&(last, _)| last < node)) {
                Some(node) => {
                    self.below_fork.push((node, merger.nodes[node].frame));
                    next = merger.nodes[node].parent();
                }
                None => drop(self.path.pop()),
            }
        }
        while let Some((node, frame)) = self.below_fork.pop() {
            self.depths.resize(self.depths.len().max(frame.index() + 1), 0);
            self.depths[frame.index()] = self.path.len();
            self.path.push((node, frame));
        }
    }
}
