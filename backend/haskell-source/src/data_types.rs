//! `data` and `newtype` declarations.

use std::sync::Arc;

use tree_sitter::Node;

use crate::nodes::{child_of_kind, children, declared_names, field, fields};
use crate::range::Range;
use crate::tokens::Tokens;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataType {
    /// For an instance of a data family, the family's name.
    pub name: Box<str>,
    pub is_newtype: bool,
    pub range: Range,
    /// Those with syntax errors are left out, since their fields could be miscounted.
    pub constructors: Box<[Constructor]>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Constructor {
    /// An operator has no parentheses.
    pub name: Box<str>,
    pub range: Range,
    pub fields: Arc<[Field]>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// `None` outside a record.
    pub name: Option<Box<str>>,
    /// The name, which is the span of the selector's cost centre. Outside a record, the type.
    pub range: Range,
    /// On one line, without comments, pragmas, `!` or `~`.
    pub type_text: Arc<str>,
    /// Includes the `!` or `~`. The fields of `a, b :: T` share it.
    pub type_range: Range,
    /// Whether it has a `!`, or the file's own `StrictData` applies to it.
    pub is_strict: bool,
    /// Whether it has an `UNPACK` pragma.
    pub is_unpacked: bool,
}

#[derive(Debug, Default)]
pub(crate) struct DataTypes {
    pub all: Box<[DataType]>,
    /// The indices of a type and of its constructor, in order of the constructor's name.
    by_constructor: Box<[(usize, usize)]>,
}

impl DataTypes {
    pub fn read(declarations: &[Node], tokens: &Tokens, has_strict_data: bool) -> Self {
        let mut all = Vec::new();
        let mut pending: Vec<Node> = declarations.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            match node.kind() {
                "data_type" => {
                    let reader = Reader {
                        tokens,
                        is_strict_by_default: has_strict_data,
                    };
                    all.extend(reader.data_type(node));
                }
                "newtype" => {
                    let reader = Reader {
                        tokens,
                        is_strict_by_default: false,
                    };
                    all.extend(reader.data_type(node));
                }
                "instance" | "instance_declarations" | "data_instance" => {
                    pending.extend(children(node).into_iter().rev());
                }
                _ => {}
            }
        }

        let mut by_constructor = Vec::new();
        for (owner, data_type) in all.iter().enumerate() {
            by_constructor.extend((0..data_type.constructors.len()).map(|index| (owner, index)));
        }
        by_constructor.sort_by_key(|&(owner, index)| &all[owner].constructors[index].name);
        Self {
            all: all.into(),
            by_constructor: by_constructor.into(),
        }
    }

    pub fn constructor(&self, name: &str) -> Option<&Constructor> {
        let get = |&(owner, index): &(usize, usize)| &self.all[owner].constructors[index];
        let found = self
            .by_constructor
            .binary_search_by_key(&name, |entry| &get(entry).name)
            .ok()?;
        Some(get(&self.by_constructor[found]))
    }
}

struct Reader<'a> {
    tokens: &'a Tokens<'a>,
    is_strict_by_default: bool,
}

impl Reader<'_> {
    fn data_type(&self, node: Node) -> Option<DataType> {
        let declarations = match field(node, "constructors") {
            Some(list) => children(list),
            None => fields(node, "constructor"),
        };
        let mut constructors = Vec::new();
        for declaration in declarations {
            if !declaration.has_error() {
                constructors.extend(self.constructors(declaration));
            }
        }
        Some(DataType {
            name: self.tokens.name(type_name(node)?),
            is_newtype: node.kind() == "newtype",
            range: self.tokens.range(node),
            constructors: constructors.into(),
        })
    }

    /// There are several in `A, B :: T`.
    fn constructors(&self, declaration: Node) -> Vec<Constructor> {
        let node = field(declaration, "constructor").unwrap_or(declaration);
        let names = match node.kind() {
            "infix" => fields(node, "operator"),
            _ => declared_names(node),
        };
        let range = self.tokens.range(declaration);
        let fields: Arc<[Field]> = self.fields(node).unwrap_or_default().into();
        names
            .into_iter()
            .map(|name| Constructor {
                name: self.tokens.name(name),
                range,
                fields: Arc::clone(&fields),
            })
            .collect()
    }

    fn fields(&self, constructor: Node) -> Option<Vec<Field>> {
        let types = match constructor.kind() {
            "record" => return Some(self.record_fields(constructor)),
            "infix" => vec![
                field(constructor, "left_operand")?,
                field(constructor, "right_operand")?,
            ],
            "newtype_constructor" => {
                let content = field(constructor, "field")?;
                if content.kind() == "record" {
                    return Some(self.record_fields(content));
                }
                vec![content]
            }
            "gadt_constructor" => {
                let signature = field(constructor, "type")?;
                if signature.kind() == "record" {
                    return Some(self.record_fields(signature));
                }
                parameter_types(field(signature, "type")?)
            }
            _ => fields(constructor, "field"),
        };
        Some(types.into_iter().map(|ty| self.unnamed_field(ty)).collect())
    }

    fn record_fields(&self, record: Node) -> Vec<Field> {
        let mut found = Vec::new();
        for declaration in fields(field(record, "fields").unwrap_or(record), "field") {
            let Some(ty) = field(declaration, "type") else {
                continue;
            };
            let unnamed = self.unnamed_field(ty);
            for name in fields(declaration, "name") {
                found.push(Field {
                    name: Some(self.tokens.name(name)),
                    range: self.tokens.range(name),
                    ..unnamed.clone()
                });
            }
        }
        found
    }

    fn unnamed_field(&self, ty: Node) -> Field {
        let written = self.tokens.text(ty);
        let range = self.tokens.range(ty);
        Field {
            name: None,
            range,
            type_text: written.trim_start_matches(['!', '~', ' ']).into(),
            type_range: range,
            is_strict: written.starts_with('!') || (self.is_strict_by_default && !written.starts_with('~')),
            is_unpacked: self.tokens.pragma_before(ty).is_some_and(is_unpack_pragma),
        }
    }
}

fn type_name(declaration: Node) -> Option<Node> {
    let mut head = declaration;
    while let Some(inner) = child_of_kind(head, "parens") {
        head = inner;
    }
    field(head, "name").or_else(|| field(child_of_kind(head, "infix")?, "operator"))
}

/// `a` and `b`, of `a -> b -> c`.
fn parameter_types(mut ty: Node) -> Vec<Node> {
    let mut parameters = Vec::new();
    while let Some(parameter) = field(ty, "parameter")
        && let Some(result) = field(ty, "result")
    {
        parameters.push(parameter);
        ty = result;
    }
    parameters
}

fn is_unpack_pragma(pragma: &str) -> bool {
    let inside = pragma.trim_matches(|c: char| !c.is_alphabetic());
    inside.eq_ignore_ascii_case("UNPACK")
}
