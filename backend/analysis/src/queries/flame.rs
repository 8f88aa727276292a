//! Lays a call tree out as a flame graph, descending only into what is wide enough to see.

use std::collections::BinaryHeap;

use foldhash::HashMap;
use index_vec::IndexVec;
use itertools::Itertools;

use super::{CallTree, FrameId, NodeId, Tally, TreeQuery};

#[derive(Debug, Clone, Copy)]
pub struct Bar {
    pub frame: FrameId,
    /// Its place in [`Flame::bars`].
    pub parent: Option<usize>,
    pub depth: usize,
    /// `start` and `width` are in the unit of [`Flame::width`].
    pub start: u64,
    pub width: u64,
    pub value: u64,
    /// In a comparison, the base run's value. The width is then the sum of both, so that what
    /// vanished can still be seen.
    pub base: u64,
    pub is_match: bool,
}

#[derive(Debug, Default)]
pub struct Flame {
    /// The frames above the zoomed one, outermost first.
    pub trail: Vec<FrameId>,
    /// Parents before their children.
    pub bars: Vec<Bar>,
    pub width: u64,
    /// The value of the whole tree, zoomed or not.
    pub total: u64,
    /// The value of the stacks on which a searched-for centre stands, each counted once.
    pub matched: u64,
    pub is_zoomed: bool,
}

/// Nodes that share one bar. Top-down these are siblings; inverted, they are how far up each
/// costly stack has been followed.
struct Group {
    frame: FrameId,
    members: Vec<(NodeId, Tally)>,
    tally: Tally,
}

struct Layout<'a> {
    tree: &'a CallTree<'a>,
    query: &'a TreeQuery,
}

impl Flame {
    const MAX_DEPTH: usize = 160;

    /// The widest `max_bars` that are at least `1 / resolution` of the view.
    pub fn of(tree: &CallTree, query: &TreeQuery, resolution: u64, max_bars: usize) -> Self {
        let layout = Layout { tree, query };
        let mut level = layout.below(None);
        let total = level.iter().fold(0, |sum, group| group.tally.value.saturating_add(sum));
        let mut flame = Self {
            total,
            matched: matched(tree, query),
            ..Self::default()
        };
        let mut zoomed: Option<Group> = None;
        for frame in query.zoom.split('.').map_while(|number| number.parse::<u32>().ok()) {
            let Some(at) = level.iter().position(|group| group.frame.raw() == frame) else {
                break;
            };
            flame.trail.extend(zoomed.map(|outer| outer.frame));
            let group = level.swap_remove(at);
            level = layout.below(Some(&group));
            zoomed = Some(group);
        }
        flame.is_zoomed = zoomed.is_some();
        let top = zoomed.map_or(level, |group| vec![group]);
        flame.width = top.iter().fold(0, |sum, group| group.width().saturating_add(sum));
        flame.fill(&layout, top, (flame.width / resolution).max(1), max_bars);
        flame
    }

    /// Widest first, so that the limit on bars cuts what matters least.
    fn fill(&mut self, layout: &Layout, top: Vec<Group>, min_width: u64, max_bars: usize) {
        let matches = layout.tree.matching(&layout.query.search);
        let (mut waiting, mut widest) = (Vec::<Option<(Bar, Group)>>::new(), BinaryHeap::new());
        let (mut groups, mut parent, mut start, mut depth) = (top, None, 0u64, 0);
        loop {
            for group in groups {
                let (width, Tally { value, base }) = (group.width(), group.tally);
                if width >= min_width && depth < Self::MAX_DEPTH {
                    widest.push((width, std::cmp::Reverse(waiting.len())));
                    waiting.push(Some((
                        Bar {
                            frame: group.frame,
                            parent,
                            depth,
                            start,
                            width,
                            value,
                            base,
                            is_match: matches[group.frame],
                        },
                        group,
                    )));
                }
                start = start.saturating_add(width);
            }
            let Some((bar, group)) = widest
                .pop()
                .filter(|_| self.bars.len() < max_bars)
                .and_then(|(_, at)| waiting[at.0].take())
            else {
                return;
            };
            (groups, parent, start, depth) = (
                layout.below(Some(&group)),
                Some(self.bars.len()),
                bar.start,
                bar.depth + 1,
            );
            self.bars.push(bar);
        }
    }
}

impl Group {
    fn width(&self) -> u64 {
        self.tally.value.saturating_add(self.tally.base)
    }
}

impl Layout<'_> {
    /// The groups under a bar, or at the top; the widest first.
    fn below(&self, above: Option<&Group>) -> Vec<Group> {
        let nodes = &self.tree.nodes;
        let mut groups: HashMap<FrameId, Group> = HashMap::default();
        let mut add = |node: NodeId, tally: Tally| {
            if tally != Tally::default() {
                let group = groups.entry(nodes[node].frame).or_insert_with_key(|&frame| Group {
                    frame,
                    members: Vec::new(),
                    tally: Tally::default(),
                });
                group.members.push((node, tally));
                group.tally += tally;
            }
        };
        let total = |node: NodeId| nodes.inherited()[node];
        match (self.query.invert, above) {
            (false, None) => nodes.children(None).for_each(|root| add(root, total(root))),
            (false, Some(above)) => above
                .members
                .iter()
                .flat_map(|&(node, _)| nodes.children(Some(node)))
                .for_each(|child| add(child, total(child))),
            (true, None) => nodes.iter_enumerated().for_each(|(id, node)| add(id, node.own)),
            (true, Some(above)) => above
                .members
                .iter()
                .for_each(|&(node, tally)| nodes[node].parent().into_iter().for_each(|caller| add(caller, tally))),
        }
        groups
            .into_values()
            .sorted_unstable_by_key(|group| (std::cmp::Reverse(group.width()), group.frame))
            .collect()
    }
}

fn matched(tree: &CallTree, query: &TreeQuery) -> u64 {
    if query.search.is_empty() {
        return 0;
    }
    let (matches, mut is_under, mut sum) = (
        tree.matching(&query.search),
        IndexVec::<NodeId, bool>::with_capacity(tree.nodes.len()),
        0u64,
    );
    for node in tree.nodes.iter() {
        let under = matches[node.frame] || node.parent().is_some_and(|parent| is_under[parent]);
        is_under.push(under);
        sum = sum.saturating_add(if under { node.own.value } else { 0 });
    }
    sum
}
