//! Looks definitions up by name, path and position, by binary search.

use crate::definitions::{Definition, PATTERN_BINDING};
use crate::range::Position;

/// Bounds the ways in which a path of dots and symbols is tried.
const MAX_OPERATOR_BYTES: usize = 32;

/// The numbers are indices into `definitions`. Where keys are equal, they are in source order.
#[derive(Debug, Default)]
pub(crate) struct Scopes {
    pub definitions: Box<[Definition]>,
    by_name: Box<[u32]>,
    by_parent_and_name: Box<[u32]>,
    /// Each position at which the innermost definition changes, in order.
    innermost: Box<[(Position, Option<u32>)]>,
}

impl Scopes {
    pub fn new(definitions: Box<[Definition]>) -> Self {
        let mut by_name: Box<[u32]> = (0..definitions.len() as u32).collect();
        by_name.sort_by_key(|&index| &definitions[index as usize].name);
        let mut by_parent_and_name = by_name.clone();
        by_parent_and_name.sort_by_key(|&index| definitions[index as usize].parent);
        let innermost = innermost_changes(&definitions);
        Self {
            definitions,
            by_name,
            by_parent_and_name,
            innermost,
        }
    }

    fn get(&self, index: u32) -> &Definition {
        &self.definitions[index as usize]
    }

    pub fn at_position(&self, position: Position) -> Option<&Definition> {
        let passed = self.innermost.partition_point(|&(start, _)| start <= position);
        let &(_, index) = self.innermost[..passed].last()?;
        Some(self.get(index?))
    }

    pub fn within(&self, outer: &Definition, name: &str) -> Vec<&Definition> {
        let count_through = |position: Position| {
            self.by_name.partition_point(|&index| {
                let definition = self.get(index);
                (&*definition.name, definition.range.start) <= (name, position)
            })
        };
        let first = count_through(outer.range.start);
        let last = count_through(outer.range.end).max(first);
        self.by_name[first..last].iter().map(|&index| self.get(index)).collect()
    }

    pub fn at_path(&self, path: &str) -> Vec<&Definition> {
        let mut found = vec![None];
        let mut rest = path;
        while !rest.is_empty() {
            let Some((name, next)) = self.step(&found, rest) else {
                return Vec::new();
            };
            found = next;
            rest = &rest[name.len()..];
            rest = rest.strip_prefix('.').unwrap_or(rest);
        }
        found.into_iter().flatten().map(|index| self.get(index)).collect()
    }

    /// The first name of `path`, and the children of `parents` that have it.
    fn step<'a>(&self, parents: &[Option<u32>], path: &'a str) -> Option<(&'a str, Vec<Option<u32>>)> {
        for name in possible_first_names(path) {
            // A lambda is part of the definition around it.
            if name == "\\" {
                return Some((name, parents.to_vec()));
            }
            let children: Vec<_> = parents
                .iter()
                .flat_map(|&parent| self.children(parent, name))
                .map(|&index| Some(index))
                .collect();
            if !children.is_empty() {
                return Some((name, children));
            }
        }
        None
    }

    fn children(&self, parent: Option<u32>, name: &str) -> &[u32] {
        let key = |index: u32| (self.get(index).parent, &*self.get(index).name);
        let first = self
            .by_parent_and_name
            .partition_point(|&index| key(index) < (parent, name));
        let last = self
            .by_parent_and_name
            .partition_point(|&index| key(index) <= (parent, name));
        &self.by_parent_and_name[first..last]
    }
}

/// Longest first. A dot ends a name, but it may also be part of an operator, as in `<.>.go`.
fn possible_first_names(path: &str) -> Vec<&str> {
    if path.starts_with(PATTERN_BINDING) {
        return vec![PATTERN_BINDING];
    }
    if path.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return path.split('.').take(1).collect();
    }
    (1..=path.len().min(MAX_OPERATOR_BYTES))
        .rev()
        .filter(|&end| matches!(path.as_bytes().get(end), None | Some(b'.')))
        .map(|end| &path[..end])
        .collect()
}

fn innermost_changes(definitions: &[Definition]) -> Box<[(Position, Option<u32>)]> {
    let mut changes = Vec::new();
    // The definitions around the current one, outermost first, each with its end.
    let mut open: Vec<(u32, Position)> = Vec::new();
    for (index, definition) in (0..).zip(definitions) {
        while let Some((_, end)) = open.pop_if(|(outer, _)| Some(*outer) != definition.parent) {
            // The variables of a pattern binding share its range.
            let change = end.after(' ').min(definition.range.start);
            changes.push((change, open.last().map(|&(outer, _)| outer)));
        }
        changes.push((definition.range.start, Some(index)));
        open.push((index, definition.range.end));
    }
    while let Some((_, end)) = open.pop() {
        changes.push((end.after(' '), open.last().map(|&(outer, _)| outer)));
    }
    changes.into()
}
