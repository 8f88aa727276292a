//! Ways through a syntax tree that do not recurse.

use tree_sitter::Node;

/// The named children, less comments, pragmas and text that the parser skipped.
pub(crate) fn children(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    node.named_children(&mut cursor)
        .filter(|child| !child.is_extra() && !child.is_error())
        .collect()
}

pub(crate) fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    let mut cursor = node.walk();
    node.children(&mut cursor).find(|child| child.kind() == kind)
}

/// The children in a field of the grammar.
pub(crate) fn fields<'tree>(node: Node<'tree>, name: &str) -> Vec<Node<'tree>> {
    let mut cursor = node.walk();
    node.children_by_field_name(name, &mut cursor)
        .filter(|child| child.is_named() && !child.is_extra())
        .collect()
}

/// The first of [`fields`]. `Node::child_by_field_name` would also find a grandchild.
pub(crate) fn field<'tree>(node: Node<'tree>, name: &str) -> Option<Node<'tree>> {
    fields(node, name).first().copied()
}

/// The names that a declaration such as `a, b :: T` is about.
pub(crate) fn declared_names(node: Node) -> Vec<Node> {
    fields(field(node, "names").unwrap_or(node), "name")
}

/// The nodes without children, in order.
pub(crate) fn leaves(root: Node) -> impl Iterator<Item = Node> {
    let mut cursor = root.walk();
    let mut is_finished = false;
    std::iter::from_fn(move || {
        if is_finished {
            return None;
        }
        while cursor.goto_first_child() {}
        let leaf = cursor.node();
        while !is_finished && !cursor.goto_next_sibling() {
            is_finished = !cursor.goto_parent();
        }
        Some(leaf)
    })
}
