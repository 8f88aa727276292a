//! Says what a site builds, why, and what it holds on to.

use itertools::Itertools;

use crate::layout::Kind;
use crate::names;
use crate::program::Module;
use crate::sites::{Cause, Doubt, Site};
use crate::syntax::{Expr, ExprId, TickKind};

/// A noun phrase: "a thunk for argument 1 of its own recursive call".
pub fn site_builds(module: &Module, site: &Site) -> String {
    let dump = &module.dump;
    let object = match (site.shape.kind, module.constructor_name(site)) {
        (_, Some(name)) => constructor_noun(&name),
        (Kind::Thunk, _) if site.shape.closure_type == "THUNK_SELECTOR" => "a selector thunk".to_owned(),
        (Kind::Thunk, _) => "a thunk".to_owned(),
        (Kind::Pap, _) => return format!("a partial application of {}", callee(module, site.expr)),
        (Kind::Primop, _) => return format!("a runtime object, with {}", callee(module, site.expr)),
        (Kind::Fun | Kind::Constructor, _) => "a function closure".to_owned(),
    };
    match site.cause {
        Cause::Let(binder) => format!("{object} for `{}`", dump.bare_name(binder)),
        Cause::Result => format!("{object} as a result"),
        Cause::Unplaced => object,
        Cause::Argument { call, index } => match (module.constructor_applied(call).as_deref(), index) {
            (Some(":"), 0) => format!("{object} for the head of a list cell"),
            (Some(":"), _) => format!("{object} for the tail of a list cell"),
            (Some(tuple), _) if tuple.starts_with('(') => format!("{object} for component {} of a tuple", index + 1),
            (Some(constructor), _) => format!("{object} for field {} of `{constructor}`", index + 1),
            (None, _) if module.is_recursive_call(call) => {
                format!("{object} for argument {} of its own recursive call", index + 1)
            }
            (None, _) => format!("{object} for argument {} of {}", index + 1, callee(module, call)),
        },
    }
}

fn constructor_noun(name: &str) -> String {
    match name {
        ":" => "a list cell".to_owned(),
        "(,)" => "a pair".to_owned(),
        _ if name.starts_with("(,") => "a tuple".to_owned(),
        _ => match (names::boxed_type(name), name.strip_prefix("C:")) {
            (Some(ty), _) => format!("a boxed `{ty}`"),
            (_, Some(class)) => format!("a dictionary of the class `{class}`"),
            _ => format!("the constructor `{name}`"),
        },
    }
}

fn callee(module: &Module, call: ExprId) -> String {
    module
        .callee_name(call)
        .map_or_else(|| "a computed function".to_owned(), |name| format!("`{name}`"))
}

/// A sentence on why the compiler cannot do without the object.
pub fn site_reason(module: &Module, site: &Site) -> &'static str {
    let tree = &module.dump.tree;
    let under_ticks = std::iter::successors(Some(tree.erased(site.expr)), |&expr| match tree[expr] {
        Expr::Tick { kind, body, .. } if kind != TickKind::Source => Some(tree.erased(body)),
        _ => None,
    });
    let is_ticked_value = under_ticks
        .skip(1)
        .last()
        .is_some_and(|inner| matches!(tree[inner], Expr::Lambda { .. }) || module.constructor_applied(inner).is_some());
    match (site.shape.kind, site.cause) {
        (_, Cause::Unplaced) => "The STG shows this object, though no single expression of the Core accounts for it.",
        (Kind::Thunk, _) if is_ticked_value => {
            "A cost centre stands in front of this value, so it must wait until it is needed. An unprofiled build may have no thunk here."
        }
        (Kind::Thunk, _) if site.shape.closure_type == "THUNK_SELECTOR" => {
            "It picks one field of a value that may not be evaluated yet, as a lazy pattern does."
        }
        (Kind::Thunk, Cause::Argument { call, .. }) if module.constructor_applied(call).is_some() => {
            "The field is lazy, so the expression is stored unevaluated."
        }
        (Kind::Thunk, Cause::Argument { .. }) => {
            "The function is not known to evaluate this argument, so it is passed unevaluated. Core shows no `let` for that."
        }
        (Kind::Thunk, _) => "Its value may never be needed, so it is kept unevaluated.",
        (Kind::Fun, Cause::Let(_)) => {
            "A local function that is not a join point is a closure, holding the variables that it uses."
        }
        (Kind::Fun, _) => "A function that is passed or returned is a closure, holding the variables that it uses.",
        (Kind::Constructor, _)
            if module
                .constructor_name(site)
                .is_some_and(|name| names::boxed_type(&name).is_some()) =>
        {
            "A machine value needs a box wherever a lazy or polymorphic value is expected."
        }
        (Kind::Constructor, _) => "A constructor with fields is built on the heap each time.",
        (Kind::Pap, _) => {
            "The function gets fewer arguments than it needs, so the runtime stores them until the rest arrive."
        }
        (Kind::Primop, _) => "This primop makes a new object each time.",
    }
}

/// "capturing `x#` and `i#`", for a closure that holds anything.
pub fn site_holds(module: &Module, site: &Site) -> Option<String> {
    const NAMED: usize = 6;
    if site.captures.is_empty() || site.shape.kind == Kind::Constructor {
        return None;
    }
    let mut parts: Vec<String> = site
        .captures
        .iter()
        .filter(|capture| capture.binder.is_some())
        .map(|capture| module.capture_name(site, capture))
        .filter(|&name| name != "sat")
        .take(NAMED)
        .map(|name| format!("`{name}`"))
        .collect();
    match (site.captures.len() - parts.len(), parts.is_empty()) {
        (0, _) => {}
        (1, true) => parts.push("one value".to_owned()),
        (more, true) => parts.push(format!("{more} values")),
        (more, false) => parts.push(format!("{more} more")),
    }
    let last = parts.pop()?;
    Some(if parts.is_empty() {
        format!("capturing {last}")
    } else {
        format!("capturing {} and {last}", parts.iter().join(", "))
    })
}

pub fn doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::UnknownCallee => {
            "A guess: the function's strictness and arity are not known for sure. Add its module's Core, or this module's STG."
        }
        Doubt::SuppressedInfo => {
            "A guess: the dump omits strictness, so it was inferred. Dump without `-dsuppress-idinfo`, or add the STG."
        }
        Doubt::UnknownRepresentation => {
            "The closure type is a guess: nothing shows whether one of its values is boxed."
        }
    }
}
