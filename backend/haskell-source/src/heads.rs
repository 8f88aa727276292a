//! The left side of an equation, in each of the ways it can be written.

use tree_sitter::Node;

use crate::nodes::{child_of_kind, children, field};
use crate::patterns;

pub(crate) struct Head<'tree> {
    pub equation: Node<'tree>,
    /// `None` for a binding that takes a value apart.
    pub name: Option<Node<'tree>>,
    pub arguments: Vec<Node<'tree>>,
    /// The left side runs from `first` to `last`.
    pub first: Node<'tree>,
    pub last: Node<'tree>,
}

impl<'tree> Head<'tree> {
    /// `None` if the left side is broken, or binds an implicit parameter.
    pub fn read(equation: Node<'tree>) -> Option<Self> {
        let mut parts = children(equation);
        let body = parts.iter().position(|part| part.kind() == "match")?;
        parts.truncate(body);
        let first = *parts.first()?;
        let last = *parts.last()?;
        let has_skipped_text =
            child_of_kind(equation, "ERROR").is_some_and(|error| error.start_byte() < last.end_byte());
        if has_skipped_text || parts.iter().any(Node::has_error) || first.kind() == "implicit_variable" {
            return None;
        }

        let mut head = Self {
            equation,
            name: None,
            arguments: Vec::new(),
            first,
            last,
        };
        match field(equation, "pattern") {
            Some(pattern) => head.name = patterns::sole_variable(pattern),
            None => head.read_function()?,
        }
        Some(head)
    }

    /// Works inwards through `(f x) y` and `(x <+> y) z`, so it meets the arguments last first.
    fn read_function(&mut self) -> Option<()> {
        let mut node = self.equation;
        loop {
            let patterns = field(node, "patterns").map(children).unwrap_or_default();
            self.arguments.extend(
                patterns
                    .into_iter()
                    .rev()
                    .filter(|pattern| pattern.kind() != "type_binder"),
            );
            match field(node, "parens") {
                Some(inner) => node = inner,
                None => break,
            }
        }
        if let Some(infix) = child_of_kind(node, "infix") {
            self.arguments.push(field(infix, "right_operand")?);
            self.arguments.push(field(infix, "left_operand")?);
            self.name = Some(field(infix, "operator")?);
        } else {
            self.name = Some(field(node, "name")?);
        }
        self.arguments.reverse();
        Some(())
    }
}
