//! Where the object of a site goes: into a field, a loop's next round, or some other call.

use thunkscope_ghc_core::sites::Cause;
use thunkscope_ghc_core::syntax::{BinderId, Expr, ExprId, Few, Tree, deeper};
use thunkscope_ghc_core::types::{self, Signature};
use thunkscope_ghc_core::{Definition, Module, names};

use crate::run::{Run, SiteId};

/// Arguments are counted from 0, without types.
#[derive(Debug, Clone)]
pub enum Usage<'a> {
    Field {
        constructor: String,
        index: usize,
        is_own: bool,
    },
    /// A field of the record or tuple that `function` returns, where nothing tells which it is.
    ResultField {
        function: String,
    },
    /// An argument of the call by which `function` loops.
    LoopArgument {
        function: BinderId,
        index: usize,
    },
    Argument {
        callee: &'a str,
    },
    Other,
}

pub fn usage(run: &Run, id: SiteId) -> Usage<'_> {
    let (module, site) = run.site(id);
    match site.cause {
        Cause::Argument { call, index } if let Expr::Tuple { unboxed: true, items } = module.dump.tree[call] => {
            let has_state = module.dump.tree[items].iter().any(|&item| matches!(module.dump.tree[item], Expr::Var { binder: Some(binder), .. } if module.representation(binder).is_none()));
            let is_worker = run.bare_name(run.definition_of(id)).starts_with("$w");
            if is_worker && !has_state {
                field_of_result(run, run.definition_of(id), index as usize)
            } else {
                Usage::Other
            }
        }
        Cause::Argument { call, index } => usage_in(module, call, index as usize),
        Cause::Let(binder) => {
            usage_of_variable(module, binder, module.dump.tree.bindings[site.binding].value).unwrap_or(Usage::Other)
        }
        Cause::Result | Cause::Unplaced => Usage::Other,
    }
}

/// The most telling of the calls within `scope` that the variable is passed to.
fn usage_of_variable(module: &Module, binder: BinderId, scope: ExprId) -> Option<Usage<'_>> {
    let tree = &module.dump.tree;
    let uses = tree.within(scope).filter_map(|expr| {
        let index = arguments(tree, expr)
            .iter()
            .position(|&argument| is_variable(tree, argument, binder))?;
        Some(usage_in(module, expr, index))
    });
    uses.min_by_key(|usage| !matches!(usage, Usage::LoopArgument { .. } | Usage::Field { .. }))
}

/// A worker returns a constructor's fields in an unboxed tuple. Only the wrapper's type, or the
/// source's, still says which constructor that was.
fn field_of_result(run: &Run, worker: Definition, index: usize) -> Usage<'_> {
    let (module, (name, family)) = (&run.program[worker.module], run.family(worker));
    let (dump, tree) = (&module.dump, &module.dump.tree);
    let wrapper = family.into_iter().find(|&member| run.bare_name(member) == name);
    let in_core = wrapper.map(|wrapper| dump.slice(tree.binders[tree.bindings[wrapper.binding].binder].ty));
    let in_source = || {
        run.source_of_module(module.name())?
            .text
            .lines()
            .find_map(|line| line.strip_prefix(&name)?.trim_start().strip_prefix("::"))
    };
    match in_core
        .or_else(in_source)
        .and_then(|ty| types::head(Signature::parse(ty).result))
    {
        Some(tuple) if tuple.starts_with('(') => Usage::Field {
            constructor: tuple,
            index,
            is_own: false,
        },
        Some(ty)
            if let Some(constructor) = run
                .program
                .modules
                .iter()
                .find_map(|module| module.sole_constructor_of(&ty)) =>
        {
            Usage::Field {
                constructor: constructor.to_owned(),
                index,
                is_own: true,
            }
        }
        _ => Usage::ResultField { function: name },
    }
}

pub fn arguments(tree: &Tree, expr: ExprId) -> Few<ExprId> {
    match tree[expr] {
        Expr::Tuple { items, .. } => tree[items].into(),
        Expr::App { .. } => tree.call(expr).1,
        _ => Few::new(),
    }
}

/// Looks through ticks, which a profiled build scatters everywhere.
pub fn unticked(tree: &Tree, expr: ExprId) -> ExprId {
    let inner = |&expr: &ExprId| {
        if let Expr::Tick { body, .. } = tree[expr] {
            Some(tree.erased(body))
        } else {
            None
        }
    };
    std::iter::successors(Some(tree.erased(expr)), inner)
        .last()
        .unwrap_or(expr)
}

pub fn is_variable(tree: &Tree, expr: ExprId, wanted: BinderId) -> bool {
    matches!(tree[unticked(tree, expr)], Expr::Var { binder: Some(binder), .. } if binder == wanted)
}

fn usage_in(module: &Module, call: ExprId, index: usize) -> Usage<'_> {
    let tree = &module.dump.tree;
    let head = tree[tree.call(call).0];
    if let Some(constructor) = module.constructor_applied(call) {
        let is_own =
            matches!(head, Expr::Var { name, .. } if module.import(name).is_some_and(|import| import.is_in_run));
        return Usage::Field {
            is_own: is_own && !constructor.starts_with("C:"),
            constructor: constructor.into_owned(),
            index,
        };
    }
    match (head, module.callee_name(call)) {
        (
            Expr::Var {
                binder: Some(function), ..
            },
            _,
        ) if loops_by(module, function, call) => Usage::LoopArgument { function, index },
        (_, Some(callee)) => Usage::Argument { callee },
        _ => Usage::Other,
    }
}

/// Whether `call` is the last thing that `function` does on some path.
pub fn loops_by(module: &Module, function: BinderId, call: ExprId) -> bool {
    let tree = &module.dump.tree;
    tree.value_of(function)
        .is_some_and(|value| tree.contains(value, call) && ends_in(tree, tree.function(value).1, call))
}

fn ends_in(tree: &Tree, expr: ExprId, call: ExprId) -> bool {
    let leads = |inner: ExprId| tree.contains(inner, call) && deeper(|| ends_in(tree, inner, call));
    match tree[unticked(tree, expr)] {
        _ if unticked(tree, expr) == tree.erased(call) => true,
        Expr::Let { kind, binds, body } => {
            leads(body) || kind.join && tree[binds].iter().any(|bind| leads(tree.function(bind.value).1))
        }
        Expr::Case { alts, .. } => tree[alts].iter().any(|alt| leads(alt.body)),
        _ => false,
    }
}

/// A function's name as its author wrote it.
pub fn written_name(module: &Module, function: BinderId) -> &str {
    let bare = module.dump.bare_name(function);
    names::source_name(bare, |name| name.len() + 1 == bare.len()).unwrap_or(bare)
}
