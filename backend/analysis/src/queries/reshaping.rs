//! Focusing a call tree, hiding and merging parts of it, and folding its recursion.

use index_vec::IndexVec;

use super::nodes::{FrameId, Merger, NodeId, Nodes, Tally};
use super::{CallTree, Pattern, TreeQuery, Weight};

/// The part of a [`TreeQuery`] that decides the tree's shape.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Reshaping {
    patterns: [Pattern; 3],
    fold: bool,
}

#[derive(Clone, Copy)]
enum Fate {
    Hidden,
    AboveFocus,
    Kept(NodeId),
}

impl CallTree<'_> {
    pub fn reshaped(self, query: &TreeQuery) -> Self {
        let reshaping = Reshaping {
            patterns: [&query.focus, &query.hide, &query.merge].map(|text| Pattern::new(text)),
            fold: query.fold,
        };
        if reshaping == Reshaping::default() {
            return self;
        }
        Self {
            nodes: self.nodes.reshaped.get_or(reshaping, || self.rebuilt(query)),
            ..self
        }
    }

    fn rebuilt(&self, query: &TreeQuery) -> Nodes {
        let [focused, hidden, merged] = [&query.focus, &query.hide, &query.merge].map(|text| self.matching(text));
        let (is_focusing, mut merger) = (
            !Pattern::new(&query.focus).is_empty(),
            Merger::with_capacity(self.nodes.len()),
        );
        let mut fates: IndexVec<NodeId, Fate> = IndexVec::with_capacity(self.nodes.len());
        let mut folding = query.fold.then(Folding::default);
        for node in self.nodes.iter() {
            let fate = match node.parent().map_or(Fate::AboveFocus, |parent| fates[parent]) {
                _ if hidden[node.frame] => Fate::Hidden,
                Fate::Hidden => Fate::Hidden,
                Fate::AboveFocus if is_focusing && !focused[node.frame] => Fate::AboveFocus,
                Fate::AboveFocus => Fate::Kept(merger.child(None, node.frame)),
                Fate::Kept(caller) if merged[node.frame] => Fate::Kept(caller),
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
                let is_own = kept.frame == node.frame;
                kept.own += if is_own || self.weight != Weight::Entries {
                    node.own
                } else {
                    Tally::default()
                };
                kept.entries = kept.entries.saturating_add(if is_own { node.entries } else { 0 });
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
