//! The syntax trees of a file: one if it is sound, or else one for each top-level declaration.

use tree_sitter::{Node, Tree};

use crate::boundaries::declaration_boundaries;
use crate::nodes::{children, leaves};
use crate::parser;

pub(crate) struct Forest {
    parts: Vec<Part>,
}

struct Part {
    tree: Tree,
    /// The offset of the first thing that is not a space.
    start: usize,
}

impl Forest {
    /// `None` if the code takes more work than its size allows.
    pub fn parse(code: &str) -> Option<Self> {
        if let Some(tree) = parser::parse_whole(code) {
            return Some(Self {
                parts: vec![Part { tree, start: 0 }],
            });
        }
        // One error can derail the rest of the file, so each declaration gets a fresh start.
        let boundaries = declaration_boundaries(code);
        let trees = parser::parse_parts(code, &boundaries)?;
        let starts = boundaries
            .iter()
            .map(|&boundary| code.len() - code[boundary..].trim_start().len());
        let parts = trees
            .into_iter()
            .zip(starts)
            .map(|(tree, start)| Part { tree, start })
            .collect();
        Some(Self { parts })
    }

    pub fn has_errors(&self) -> bool {
        self.parts.iter().any(|part| part.tree.root_node().has_error())
    }

    pub fn leaves(&self) -> impl Iterator<Item = Node<'_>> {
        self.parts.iter().flat_map(|part| leaves(part.tree.root_node()))
    }

    /// The imports and the top-level declarations, in order.
    pub fn declarations(&self) -> Vec<Node<'_>> {
        let mut declarations = Vec::new();
        for part in &self.parts {
            let root = part.tree.root_node();
            let is_section = |node: &Node| matches!(node.kind(), "imports" | "declarations");
            for node in children(root).into_iter().filter(is_section).flat_map(children) {
                // After an error, the parser may take a local binding for a top-level one.
                if !root.has_error() || node.start_byte() == part.start {
                    declarations.push(node);
                }
            }
        }
        declarations
    }
}
