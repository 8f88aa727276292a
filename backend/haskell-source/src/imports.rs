//! Import declarations.

use tree_sitter::Node;

use crate::nodes::{child_of_kind, children, field, fields};
use crate::range::Range;
use crate::tokens::Tokens;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    pub module: Box<str>,
    pub is_qualified: bool,
    pub alias: Option<Box<str>>,
    pub names: ImportedNames,
    pub range: Range,
}

/// Operators have no parentheses. `T(A, b)` lists `T`, `A` and `b`, and `T(..)` only `T`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ImportedNames {
    All,
    Only(Vec<Box<str>>),
    Hiding(Vec<Box<str>>),
}

pub(crate) fn read(declarations: &[Node], tokens: &Tokens) -> Box<[Import]> {
    declarations
        .iter()
        .filter(|node| node.kind() == "import")
        .filter_map(|&node| read_import(node, tokens))
        .collect()
}

fn read_import(node: Node, tokens: &Tokens) -> Option<Import> {
    let is_hiding = child_of_kind(node, "hiding").is_some();
    let names = match field(node, "names") {
        None => ImportedNames::All,
        Some(list) if is_hiding => ImportedNames::Hiding(listed_names(list, tokens)),
        Some(list) => ImportedNames::Only(listed_names(list, tokens)),
    };
    Some(Import {
        module: tokens.name(field(node, "module")?),
        is_qualified: child_of_kind(node, "qualified").is_some(),
        alias: field(node, "alias").map(|alias| tokens.name(alias)),
        names,
        range: tokens.range(node),
    })
}

fn listed_names(list: Node, tokens: &Tokens) -> Vec<Box<str>> {
    let mut names = Vec::new();
    for part in fields(list, "name").into_iter().flat_map(children) {
        match part.kind() {
            "namespace" => {}
            "children" => {
                let members = children(part).into_iter().filter(|member| member.kind() != "all_names");
                names.extend(members.map(|member| tokens.name(member)));
            }
            _ => names.push(tokens.name(part)),
        }
    }
    names
}
