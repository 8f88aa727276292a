//! Patterns, as arguments and on the left of a binding.

use tree_sitter::Node;

use crate::nodes::{children, field};
use crate::range::Range;
use crate::tokens::Tokens;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pattern {
    pub kind: PatternKind,
    pub range: Range,
}

/// Parentheses and type annotations make no difference: `(n :: Int)` is a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatternKind {
    Variable,
    /// `_`, or a name such as `_rest` that is marked as unused.
    Wildcard,
    Banged,
    Other,
}

pub(crate) fn read(node: Node, tokens: &Tokens) -> Pattern {
    let inner = unwrap(node, &["parens", "signature"]);
    let kind = match inner.kind() {
        "wildcard" => PatternKind::Wildcard,
        "variable" if tokens.text(inner).starts_with('_') => PatternKind::Wildcard,
        "variable" => PatternKind::Variable,
        "strict" => PatternKind::Banged,
        _ => PatternKind::Other,
    };
    Pattern {
        kind,
        range: tokens.range(node),
    }
}

/// The variable of a pattern such as `!x` or `(x :: Int)`, which takes nothing apart.
pub(crate) fn sole_variable(pattern: Node) -> Option<Node> {
    let inner = unwrap(pattern, &["parens", "signature", "strict", "irrefutable"]);
    (inner.kind() == "variable").then_some(inner)
}

/// The variables that a pattern binds, in order.
pub(crate) fn bound_variables(pattern: Node) -> Vec<Node> {
    let mut variables = Vec::new();
    let mut pending = vec![pattern];
    while let Some(node) = pending.pop() {
        match node.kind() {
            "variable" => variables.push(node),
            "signature" | "view_pattern" => pending.extend(field(node, "pattern")),
            // Without a pattern, the field's own name is bound.
            "field_pattern" => pending.extend(field(node, "pattern").or(field(node, "field"))),
            "splice" | "quasiquote" | "type_binder" => {}
            _ => pending.extend(children(node).into_iter().rev()),
        }
    }
    variables
}

fn unwrap<'tree>(mut pattern: Node<'tree>, wrappers: &[&str]) -> Node<'tree> {
    while wrappers.contains(&pattern.kind())
        && let Some(inner) = field(pattern, "pattern")
    {
        pattern = inner;
    }
    pattern
}
