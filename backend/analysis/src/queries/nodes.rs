//! The nodes of a call tree, and how they are put together.

use std::ops::Deref;
use std::sync::OnceLock;

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};
use thunkscope_formats::Cost;

index_vec::define_index_type! { pub struct NodeId = u32; }
index_vec::define_index_type! { pub struct FrameId = u32; }

#[derive(Debug, Clone, Copy)]
pub struct Node {
    pub parent: Option<NodeId>,
    pub frame: FrameId,
    pub own: Cost,
    /// In a comparison, the base run's own allocation.
    pub base: u64,
}

/// Parents come before their children. There may be several roots.
#[derive(Debug)]
pub struct Nodes {
    list: IndexVec<NodeId, Node>,
    children: OnceLock<Children>,
    inherited: OnceLock<IndexVec<NodeId, (Cost, u64)>>,
}

impl From<IndexVec<NodeId, Node>> for Nodes {
    fn from(list: IndexVec<NodeId, Node>) -> Self {
        Self { list, children: OnceLock::new(), inherited: OnceLock::new() }
    }
}

impl Deref for Nodes {
    type Target = IndexVec<NodeId, Node>;

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl Nodes {
    /// Each node's cost, and base allocation, together with that of all below it.
    pub fn inherited(&self) -> &IndexVec<NodeId, (Cost, u64)> {
        self.inherited.get_or_init(|| {
            let mut totals: IndexVec<NodeId, (Cost, u64)> = self.iter().map(|node| (node.own, node.base)).collect();
            for (id, node) in self.iter_enumerated().rev() {
                if let (Some(parent), (cost, base)) = (node.parent, totals[id]) {
                    totals[parent].0 += cost;
                    totals[parent].1 = totals[parent].1.saturating_add(base);
                }
            }
            totals
        })
    }

    /// With `None`, the roots.
    pub fn children(&self, parent: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        let children = self.children.get_or_init(|| {
            let mut children = Children { links: index_vec![Links::NONE; self.len()], ..Children::default() };
            self.iter_enumerated().rev().for_each(|(id, node)| children.prepend(node.parent, id));
            children
        });
        children.of(parent)
    }
}

/// Each node's children as a linked list.
#[derive(Debug, Default)]
struct Children {
    first_root: Option<NodeId>,
    links: IndexVec<NodeId, Links>,
}

/// Half the size of two options, in a table that may be built for each request.
#[derive(Debug, Clone, Copy)]
struct Links {
    first_child: NodeId,
    next_sibling: NodeId,
}

impl Links {
    const END: NodeId = NodeId::from_raw_unchecked(u32::MAX);
    const NONE: Self = Self { first_child: Self::END, next_sibling: Self::END };
}

impl Children {
    fn prepend(&mut self, parent: Option<NodeId>, child: NodeId) {
        self.links[child].next_sibling = match parent {
            Some(parent) => std::mem::replace(&mut self.links[parent].first_child, child),
            None => self.first_root.replace(child).unwrap_or(Links::END),
        };
    }

    fn of(&self, parent: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        let some = |node: NodeId| (node != Links::END).then_some(node);
        let first = parent.map_or(self.first_root, |parent| some(self.links[parent].first_child));
        std::iter::successors(first, move |&child| some(self.links[child].next_sibling))
    }
}

/// Builds a tree in which no two siblings have the same frame.
#[derive(Default)]
pub(super) struct Merger {
    pub nodes: IndexVec<NodeId, Node>,
    /// The first few children of a node lie close by in memory, which those in a hash table do not.
    first_few: Children,
    others: HashMap<(Option<NodeId>, FrameId), NodeId>,
}

impl Merger {
    const FEW: usize = 6;

    pub fn child(&mut self, parent: Option<NodeId>, frame: FrameId) -> NodeId {
        let mut listed = 0;
        if let Some(found) =
            self.first_few.of(parent).inspect(|_| listed += 1).find(|&child| self.nodes[child].frame == frame)
        {
            return found;
        }
        let new = self.nodes.next_idx();
        let child = if listed < Self::FEW { new } else { *self.others.entry((parent, frame)).or_insert(new) };
        if child == new {
            self.nodes.push(Node { parent, frame, own: Cost::default(), base: 0 });
            self.first_few.links.push(Links::NONE);
            if listed < Self::FEW {
                self.first_few.prepend(parent, new);
            }
        }
        child
    }
}
