//! Finds the definitions of functions and values, at every depth.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tree_sitter::Node;

use crate::heads::Head;
use crate::nodes::{children, declared_names, field};
use crate::patterns::{self, Pattern};
use crate::range::Range;
use crate::tokens::Tokens;

/// What GHC calls a binding such as `(a, b) = …` in the names of cost centres.
pub(crate) const PATTERN_BINDING: &str = "(...)";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    /// An operator has no parentheses. `(a, b) = …` defines `a`, `b` and `(...)`, all with one
    /// range; the last is the parent of what is local to the binding.
    pub name: Box<str>,
    pub kind: DefinitionKind,
    /// All the equations and their `where` blocks, but not the signature: the span of GHC's cost
    /// centre. A foreign import, or a class method without a default, has that of its declaration.
    pub range: Range,
    /// The name where it is first defined: the span of a cost centre added by `-fprof-late`.
    pub name_range: Range,
    /// The type after `::`, on one line and without comments.
    pub signature: Option<Arc<str>>,
    pub equations: Box<[Equation]>,
    /// An index into the file's definitions.
    pub(crate) parent: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    TopLevel,
    ClassMethod,
    InstanceMethod,
    /// Bound by `where` or `let`.
    Local,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Equation {
    /// What comes before the guards or the `=`, such as `go acc []` or `x <+> y`.
    pub left_side: Range,
    pub arguments: Box<[Pattern]>,
}

/// The definitions in order of their starts, so a parent precedes its children.
pub(crate) fn read(declarations: &[Node], tokens: &Tokens) -> Box<[Definition]> {
    let mut definitions = Vec::new();
    let top_level = Block {
        kind: DefinitionKind::TopLevel,
        parent: None,
    };
    let mut pending = top_level.tasks(declarations, tokens);
    pending.reverse();
    while let Some(task) = pending.pop() {
        let tasks = match task {
            Task::Define(binding) => {
                let parent = definitions.len() as u32;
                let tasks = binding
                    .equations
                    .iter()
                    .map(|head| Task::Search {
                        node: head.equation,
                        parent,
                    })
                    .collect();
                definitions.push(binding.into_definition(tokens));
                tasks
            }
            Task::Search { node, parent } => search(node, parent, tokens),
            Task::ReadMethods { body, kind } => Block { kind, parent: None }.tasks(&children(body), tokens),
        };
        pending.extend(tasks.into_iter().rev());
    }
    definitions.into()
}

/// A stack of these takes the place of recursion.
enum Task<'tree> {
    Define(Box<Binding<'tree>>),
    /// Look for local definitions.
    Search {
        node: Node<'tree>,
        parent: u32,
    },
    ReadMethods {
        body: Node<'tree>,
        kind: DefinitionKind,
    },
}

impl<'tree> Task<'tree> {
    fn define(definition: Definition, equations: Vec<Head<'tree>>) -> Self {
        Self::Define(Box::new(Binding { definition, equations }))
    }
}

fn search<'tree>(node: Node<'tree>, parent: u32, tokens: &Tokens) -> Vec<Task<'tree>> {
    match node.kind() {
        "local_binds" => Block {
            kind: DefinitionKind::Local,
            parent: Some(parent),
        }
        .tasks(&children(node), tokens),
        // Quoted code is defined wherever it is spliced.
        "quote" | "typed_quote" => Vec::new(),
        _ => children(node)
            .into_iter()
            .filter(|child| child.child_count() > 0)
            .map(|node| Task::Search { node, parent })
            .collect(),
    }
}

/// A list of declarations: the top level, the body of a class or instance, a `where` or a `let`.
#[derive(Clone, Copy)]
struct Block {
    kind: DefinitionKind,
    parent: Option<u32>,
}

impl Block {
    fn tasks<'tree>(self, declarations: &[Node<'tree>], tokens: &Tokens) -> Vec<Task<'tree>> {
        let mut tasks = Vec::new();
        for &node in declarations {
            match node.kind() {
                "function" | "bind" => self.add_equation(node, tokens, &mut tasks),
                "signature" if self.kind == DefinitionKind::ClassMethod => {
                    tasks.extend(self.declare(declared_names(node), tokens.range(node), tokens));
                }
                "foreign_import" => {
                    let names = field(node, "signature").map(declared_names).unwrap_or_default();
                    tasks.extend(self.declare(names, tokens.range(node), tokens));
                }
                "class" => tasks.extend(read_methods(node, DefinitionKind::ClassMethod)),
                "instance" => tasks.extend(read_methods(node, DefinitionKind::InstanceMethod)),
                _ => {}
            }
        }
        if self.kind == DefinitionKind::ClassMethod {
            remove_declarations_with_defaults(&mut tasks);
        }
        let signatures = signatures(declarations, tokens);
        for task in &mut tasks {
            if let Task::Define(binding) = task {
                binding.definition.signature = signatures.get(&binding.definition.name).cloned();
            }
        }
        tasks
    }

    fn add_equation<'tree>(self, node: Node<'tree>, tokens: &Tokens, tasks: &mut Vec<Task<'tree>>) {
        let Some(head) = Head::read(node) else {
            return;
        };
        let range = tokens.equation_range(node);
        let Some(name_node) = head.name else {
            tasks.extend(self.declare(patterns::bound_variables(head.first), range, tokens));
            let definition = self.definition(PATTERN_BINDING.into(), tokens.range(head.first), range);
            tasks.push(Task::define(definition, vec![head]));
            return;
        };
        let name = tokens.name(name_node);
        if let Some(Task::Define(binding)) = tasks.last_mut()
            && binding.definition.name == name
            && !binding.equations.is_empty()
        {
            binding.definition.range.extend_to(range);
            binding.equations.push(head);
        } else {
            let definition = self.definition(name, tokens.range(name_node), range);
            tasks.push(Task::define(definition, vec![head]));
        }
    }

    /// Defines names that have no equations of their own.
    fn declare<'tree>(self, names: Vec<Node>, range: Range, tokens: &Tokens) -> Vec<Task<'tree>> {
        names
            .into_iter()
            .map(|name| self.definition(tokens.name(name), tokens.range(name), range))
            .map(|definition| Task::define(definition, Vec::new()))
            .collect()
    }

    fn definition(self, name: Box<str>, name_range: Range, range: Range) -> Definition {
        Definition {
            name,
            kind: self.kind,
            range,
            name_range,
            signature: None,
            equations: Box::default(),
            parent: self.parent,
        }
    }
}

fn read_methods(declaration: Node, kind: DefinitionKind) -> Option<Task> {
    let body = field(declaration, "declarations")?;
    Some(Task::ReadMethods { body, kind })
}

/// A class method with a default is found at its equations, not at its signature as well.
fn remove_declarations_with_defaults(tasks: &mut Vec<Task>) {
    let mut defaults = HashSet::new();
    for task in tasks.iter() {
        if let Task::Define(binding) = task
            && !binding.equations.is_empty()
        {
            defaults.insert(binding.definition.name.clone());
        }
    }
    tasks.retain(|task| match task {
        Task::Define(binding) if binding.equations.is_empty() => !defaults.contains(&binding.definition.name),
        _ => true,
    });
}

fn signatures(declarations: &[Node], tokens: &Tokens) -> HashMap<Box<str>, Arc<str>> {
    let mut signatures = HashMap::new();
    for &node in declarations {
        let signature = match node.kind() {
            "signature" => Some(node),
            "foreign_import" => field(node, "signature"),
            _ => None,
        };
        if let Some(signature) = signature
            && !signature.has_error()
            && let Some(ty) = field(signature, "type")
        {
            let text: Arc<str> = tokens.text(ty).into();
            for name in declared_names(signature) {
                signatures.insert(tokens.name(name), Arc::clone(&text));
            }
        }
    }
    signatures
}

/// A definition whose equations are still being gathered.
struct Binding<'tree> {
    definition: Definition,
    equations: Vec<Head<'tree>>,
}

impl Binding<'_> {
    fn into_definition(self, tokens: &Tokens) -> Definition {
        let equation = |head: &Head| Equation {
            left_side: tokens.range_between(head.first, head.last),
            arguments: head
                .arguments
                .iter()
                .map(|&argument| patterns::read(argument, tokens))
                .collect(),
        };
        Definition {
            equations: self.equations.iter().map(equation).collect(),
            ..self.definition
        }
    }
}
