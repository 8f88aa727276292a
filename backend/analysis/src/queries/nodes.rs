//! The nodes of a call tree, and how they are put together.

use std::ops::{AddAssign, Deref};
use std::sync::OnceLock;

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};

use super::reshaping::Reshaping;
use crate::recent::Recent;

index_vec::define_index_type! { pub struct NodeId = u32; }
index_vec::define_index_type! { pub struct FrameId = u32; }

/// An amount of what a tree is weighted by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub value: u64,
    /// In a comparison, the base run's.
    pub base: u64,
}

impl AddAssign for Tally {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        (self.value, self.base) = (
            self.value.saturating_add(other.value),
            self.base.saturating_add(other.base),
        );
    }
}

/// Stands for no node. Trees are rebuilt while a visitor waits, and an `Option` would be twice the size.
const NONE: NodeId = NodeId::from_raw_unchecked(u32::MAX);

fn some(node: NodeId) -> Option<NodeId> {
    (node != NONE).then_some(node)
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    parent: NodeId,
    pub frame: FrameId,
    pub own: Tally,
    pub entries: u64,
}

impl Node {
    pub(super) fn new(parent: Option<NodeId>, frame: FrameId) -> Self {
        Self {
            parent: parent.unwrap_or(NONE),
            frame,
            own: Tally::default(),
            entries: 0,
        }
    }

    pub(super) fn costing(self, value: u64, entries: u64) -> Self {
        Self {
            own: Tally { value, base: 0 },
            entries,
            ..self
        }
    }

    pub fn parent(&self) -> Option<NodeId> {
        some(self.parent)
    }
}

/// Parents come before their children. There may be several roots.
#[derive(Debug)]
pub struct Nodes {
    list: IndexVec<NodeId, Node>,
    children: Children,
    inherited: OnceLock<IndexVec<NodeId, Tally>>,
    pub(super) reshaped: Recent<Reshaping, Nodes>,
}

impl Deref for Nodes {
    type Target = IndexVec<NodeId, Node>;

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl Nodes {
    fn new(list: IndexVec<NodeId, Node>, children: Children) -> Self {
        Self {
            list,
            children,
            inherited: OnceLock::new(),
            reshaped: Recent::default(),
        }
    }

    /// Each node's own tally together with that of all below it.
    pub fn inherited(&self) -> &IndexVec<NodeId, Tally> {
        self.inherited.get_or_init(|| {
            let mut totals: IndexVec<NodeId, Tally> = self.iter().map(|node| node.own).collect();
            for (id, node) in self.iter_enumerated().rev() {
                if let (Some(parent), below) = (node.parent(), totals[id]) {
                    totals[parent] += below;
                }
            }
            totals
        })
    }

    pub fn total(&self) -> u64 {
        self.children(None)
            .fold(0, |sum, root| self.inherited()[root].value.saturating_add(sum))
    }

    /// With `None`, the roots.
    pub fn children(&self, parent: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        self.children.of(parent)
    }
}

impl FromIterator<Node> for Nodes {
    fn from_iter<I: IntoIterator<Item = Node>>(nodes: I) -> Self {
        let list: IndexVec<NodeId, Node> = nodes.into_iter().collect();
        let mut children = Children {
            first_root: NONE,
            links: index_vec![Links::LEAF; list.len()],
        };
        list.iter_enumerated()
            .rev()
            .for_each(|(id, node)| children.insert(id, node.parent(), None));
        Self::new(list, children)
    }
}

/// Each node's children as a linked list.
#[derive(Debug)]
struct Children {
    first_root: NodeId,
    links: IndexVec<NodeId, Links>,
}

#[derive(Debug, Clone, Copy)]
struct Links {
    first_child: NodeId,
    next_sibling: NodeId,
}

impl Links {
    const LEAF: Self = Self {
        first_child: NONE,
        next_sibling: NONE,
    };
}

impl Children {
    #[inline]
    fn insert(&mut self, child: NodeId, parent: Option<NodeId>, after: Option<NodeId>) {
        let link = match (after, parent) {
            (Some(sibling), _) => &mut self.links[sibling].next_sibling,
            (None, Some(parent)) => &mut self.links[parent].first_child,
            (None, None) => &mut self.first_root,
        };
        self.links[child].next_sibling = std::mem::replace(link, child);
    }

    #[inline]
    fn of(&self, parent: Option<NodeId>) -> impl Iterator<Item = NodeId> {
        let first = parent.map_or(self.first_root, |parent| self.links[parent].first_child);
        std::iter::successors(some(first), |&child| some(self.links[child].next_sibling))
    }
}

/// Builds a tree in which no two siblings have the same frame.
pub(super) struct Merger {
    pub nodes: IndexVec<NodeId, Node>,
    children: Children,
    /// The first few children of a node are searched for in its list, which lies close by in memory.
    later_children: HashMap<(Option<NodeId>, FrameId), NodeId>,
}

impl Merger {
    const FEW: usize = 8;

    pub fn with_capacity(nodes: usize) -> Self {
        let children = Children {
            first_root: NONE,
            links: IndexVec::with_capacity(nodes),
        };
        Self {
            nodes: IndexVec::with_capacity(nodes),
            children,
            later_children: HashMap::default(),
        }
    }

    #[inline]
    pub fn child(&mut self, parent: Option<NodeId>, frame: FrameId) -> NodeId {
        let (mut passed, mut last) = (0, None);
        for child in self.children.of(parent).take(Self::FEW) {
            if self.nodes[child].frame == frame {
                return child;
            }
            (passed, last) = (passed + 1, Some(child));
        }
        let new = self.nodes.next_idx();
        let child = if passed < Self::FEW {
            new
        } else {
            *self.later_children.entry((parent, frame)).or_insert(new)
        };
        if child == new {
            self.nodes.push(Node::new(parent, frame));
            self.children.links.push(Links::LEAF);
            self.children.insert(new, parent, last);
        }
        child
    }

    pub fn finish(self) -> Nodes {
        Nodes::new(self.nodes, self.children)
    }
}
