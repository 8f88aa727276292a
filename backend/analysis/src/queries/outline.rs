//! A call tree as the rows of a table that opens on demand.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{CallTree, NodeId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Leaf(NodeId),
    Closed(NodeId),
    Open(NodeId),
    /// This many cheaper siblings, summed.
    Rest(usize),
}

#[derive(Debug, Clone, Copy)]
pub struct OutlineRow {
    pub entry: Entry,
    pub depth: usize,
    pub entries: u64,
    pub own: u64,
    pub inherited: u64,
}

/// Between these counts, siblings are shown while they have a thousandth of the dearest one's cost.
const MIN_SIBLINGS: usize = 6;
const MAX_SIBLINGS: usize = 25;
const MAX_ROWS: usize = 500;

impl CallTree<'_> {
    /// The hot path starts open: from the root, each dearest child while it has a tenth of the whole.
    /// `toggled` nodes are the other way round.
    pub fn outline(&self, toggled: &[NodeId]) -> Vec<OutlineRow> {
        let (nodes, totals) = (&self.nodes, self.nodes.inherited());
        let whole = nodes.total();
        let rows_below = |parent: Option<NodeId>, depth: usize, is_hot: bool| {
            let ranked = nodes
                .children(parent)
                .sorted_by_key(|&child| (Reverse(totals[child].value), child))
                .collect_vec();
            let weights = ranked.iter().map(|&child| totals[child].value);
            let least = weights.clone().next().unwrap_or(0) / 1000;
            let notable = weights
                .filter(|&value| value > least)
                .count()
                .clamp(MIN_SIBLINGS, MAX_SIBLINGS);
            let (shown, rest) = ranked.split_at(if ranked.len() > notable + 1 {
                notable
            } else {
                ranked.len()
            });
            let row = |entry, members: &[NodeId]| {
                let sum =
                    |part: &dyn Fn(NodeId) -> u64| members.iter().fold(0, |sum, &node| part(node).saturating_add(sum));
                OutlineRow {
                    entry,
                    depth,
                    entries: sum(&|node| nodes[node].entries),
                    own: sum(&|node| nodes[node].own.value),
                    inherited: sum(&|node| totals[node].value),
                }
            };
            let mut rows = Vec::new();
            for (rank, &node) in shown.iter().enumerate() {
                let is_hot = is_hot && rank == 0 && totals[node].value >= whole / 10;
                let entry = match nodes.children(Some(node)).next() {
                    None => Entry::Leaf(node),
                    Some(_) if is_hot != toggled.contains(&node) => Entry::Open(node),
                    Some(_) => Entry::Closed(node),
                };
                rows.push((row(entry, &[node]), is_hot));
            }
            rows.extend((!rest.is_empty()).then(|| (row(Entry::Rest(rest.len()), rest), false)));
            rows.into_iter().rev()
        };
        let (mut pending, mut rows): (Vec<_>, _) = (rows_below(None, 0, true).collect(), Vec::new());
        while let Some((row, is_hot)) = pending.pop().filter(|_| rows.len() < MAX_ROWS) {
            if let Entry::Open(node) = row.entry {
                pending.extend(rows_below(Some(node), row.depth + 1, is_hot));
            }
            rows.push(row);
        }
        rows
    }
}
