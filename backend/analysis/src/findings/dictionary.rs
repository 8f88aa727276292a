//! Hot code runs on class dictionaries.

use thunkscope_ghc_core::Definition;
use thunkscope_ghc_core::names::{source_name, unqualified};
use thunkscope_ghc_core::syntax::{Alt, Expr, Pattern};

use super::{Finding, FindingKind, Hot};
use crate::format::listing;
use crate::run::Run;

pub(super) fn find(hot: &Hot) -> Option<Finding> {
    let run = hot.run;
    let definitions = || hot.charges.bindings.iter().map(|&(definition, _)| definition);
    let methods = listing(
        hot.charges
            .methods
            .iter()
            .filter(|method| !method.starts_with("$p"))
            .map(|method| format!("`{method}`")),
        3,
    );
    let (overloaded, methods) = match definitions().find(|&definition| takes_dictionary(run, definition)) {
        Some(overloaded) if !methods.is_empty() => (overloaded, methods),
        _ => (
            definitions().find(|&definition| hot.charges.calls_unknown && takes_methods(run, definition))?,
            "its class methods".to_owned(),
        ),
    };
    let name = source_name(run.bare_name(overloaded), |_| false).unwrap_or(hot.name);
    let summary = format!(
        "`{}` calls {methods} through a class dictionary, because `{name}` is compiled once for all types. Such calls cannot be inlined, and their arguments and results are boxed and lazy.",
        hot.name
    );
    let advice = format!(
        "Add `{{-# INLINABLE {name} #-}}`, so that each caller gets a copy for its own type; or give `{name}` a concrete type, or a `SPECIALIZE` pragma."
    );
    Some(hot.finding(
        FindingKind::Dictionary,
        hot.whole_stake(),
        hot.sites.clone(),
        summary,
        advice,
    ))
}

/// A `HasCallStack` constraint is a dictionary too, but nothing is called through it.
fn takes_dictionary(run: &Run, Definition { module, binding }: Definition) -> bool {
    let (dump, tree) = (&run.program[module].dump, &run.program[module].dump.tree);
    let ty = dump.slice(tree.binders[tree.bindings[binding].binder].ty);
    let is_dictionary = |param| dump.bare_name(param).starts_with("$d") && !dump.bare_name(param).starts_with("$dIP");
    ty.contains("=>") && !ty.contains("CallStack")
        || tree
            .exprs_of(binding)
            .any(|expr| matches!(tree[expr], Expr::Lambda { params, .. } if params.iter().any(is_dictionary)))
}

/// Up to GHC 9.2 a wrapper takes the dictionary apart, and passes its worker the methods.
fn takes_methods(run: &Run, worker: Definition) -> bool {
    let opens_dictionary = |&wrapper: &Definition| {
        let tree = &run.program[wrapper.module].dump.tree;
        let is_class =
            |alt: &Alt| matches!(alt.pattern, Pattern::Constructor(name) if unqualified(&tree[name]).starts_with("C:"));
        tree.exprs_of(wrapper.binding)
            .any(|expr| matches!(tree[expr], Expr::Case { alts, .. } if tree[alts].iter().any(is_class)))
    };
    run.bare_name(worker).starts_with("$w") && run.family(worker).1.iter().any(opens_dictionary)
}
