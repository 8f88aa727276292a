//! A flame graph's stacks one by one, zoomed and inverted as it is.

use index_vec::IndexVec;

use super::call_tree::{CallTree, TreeQuery};
use super::flame::Zoom;
use super::nodes::{FrameId, NodeId};

pub struct ShownStacks {
    /// Those that have a weight of their own.
    nodes: Vec<NodeId>,
    is_inverted: bool,
    /// How many frames stand above the zoomed one.
    hidden_rows: usize,
}

impl ShownStacks {
    /// `None` if the tree has no such frame to zoom to.
    pub fn new(tree: &CallTree, query: &TreeQuery) -> Option<Self> {
        let mut nodes: Vec<NodeId> = tree
            .nodes
            .indices()
            .filter(|&id| tree.nodes[id].own.value > 0)
            .collect();
        let mut hidden_rows = 0;
        if !query.zoom.is_empty() {
            let Zoom { path, is_found, .. } = Zoom::find(tree, query);
            if !is_found {
                return None;
            }
            if query.invert {
                nodes.retain(|&node| tree.path(node).take(path.len()).eq(path.iter().copied()));
            } else {
                let matched = matched_frames(tree, &path);
                nodes.retain(|&node| matched[node] == Some(path.len()));
            }
            hidden_rows = path.len().saturating_sub(1);
        }
        Some(Self {
            nodes,
            is_inverted: query.invert,
            hidden_rows,
        })
    }

    pub fn weights(&self, tree: &CallTree) -> impl Iterator<Item = u64> {
        self.nodes.iter().map(|&node| tree.nodes[node].own.value)
    }

    /// Each stack from the graph's top row down, with its weight.
    pub fn of(&self, tree: &CallTree) -> impl Iterator<Item = (Vec<FrameId>, u64)> {
        self.nodes
            .iter()
            .map(|&node| self.frames_of(tree, node))
            .zip(self.weights(tree))
    }

    fn frames_of(&self, tree: &CallTree, node: NodeId) -> Vec<FrameId> {
        let mut frames: Vec<FrameId> = tree.path(node).collect();
        if !self.is_inverted {
            frames.reverse();
        }
        frames.drain(..self.hidden_rows);
        frames
    }
}

/// For each node, how many frames of `path` its stack starts with. `None` once it has left the path.
fn matched_frames(tree: &CallTree, path: &[FrameId]) -> IndexVec<NodeId, Option<usize>> {
    let mut matched: IndexVec<NodeId, Option<usize>> = IndexVec::with_capacity(tree.nodes.len());
    for node in tree.nodes.iter() {
        let above = node.parent().map_or(Some(0), |parent| matched[parent]);
        matched.push(above.and_then(|count| match path.get(count) {
            Some(&next) if next == node.frame => Some(count + 1),
            Some(_) => None,
            None => Some(count),
        }));
    }
    matched
}
