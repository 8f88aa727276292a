//! A call tree as the rows of a table that opens on demand.

use std::cmp::Reverse;

use itertools::Itertools;
use thunkscope_formats::Cost;

use super::{CallTree, NodeId, Weight};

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
    pub own: Cost,
    pub inherited: Cost,
}

/// Between these counts, siblings are shown while they have a thousandth of the dearest one's cost.
const MIN_SIBLINGS: usize = 6;
const MAX_SIBLINGS: usize = 25;
const MAX_ROWS: usize = 500;

impl CallTree<'_> {
    /// The hot path starts open: from the root, each dearest child while it has a tenth of the whole.
    /// `toggled` nodes are the other way round.
    pub fn outline(&self, weight: Weight, toggled: &[NodeId]) -> Vec<OutlineRow> {
        let (nodes, totals) = (&self.nodes, self.nodes.inherited());
        let whole = nodes.children(None).fold(0u64, |sum, root| sum.saturating_add(weight.of(totals[root].0)));
        let rows_below = |parent: Option<NodeId>, depth: usize, is_hot: bool| {
            let ranked =
                nodes.children(parent).sorted_by_key(|&child| Reverse(weight.of(totals[child].0))).collect_vec();
            let weights = ranked.iter().map(|&child| weight.of(totals[child].0));
            let least = weights.clone().next().unwrap_or(0) / 1000;
            let notable = weights.filter(|&value| value > least).count().clamp(MIN_SIBLINGS, MAX_SIBLINGS);
            let (shown, rest) = ranked.split_at(if ranked.len() > notable + 1 { notable } else { ranked.len() });
            let mut rows = Vec::new();
            for (rank, &node) in shown.iter().enumerate() {
                let is_hot = is_hot && rank == 0 && weight.of(totals[node].0) >= whole / 10;
                let entry = match nodes.children(Some(node)).next() {
                    None => Entry::Leaf(node),
                    Some(_) if is_hot != toggled.contains(&node) => Entry::Open(node),
                    Some(_) => Entry::Closed(node),
                };
                rows.push((OutlineRow { entry, depth, own: self.nodes[node].own, inherited: totals[node].0 }, is_hot));
            }
            if !rest.is_empty() {
                let mut row = OutlineRow {
                    entry: Entry::Rest(rest.len()),
                    depth,
                    own: Cost::default(),
                    inherited: Cost::default(),
                };
                for &node in rest {
                    row.own += self.nodes[node].own;
                    row.inherited += totals[node].0;
                }
                rows.push((row, false));
            }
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
