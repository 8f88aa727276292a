//! A loop adds to the end of the list that it carries, and so copies the list every round.

use thunkscope_ghc_core::Module;
use thunkscope_ghc_core::syntax::{BinderId, Expr, ExprId};

use super::usage::{arguments, is_variable, unticked, written_name};
use super::{Finding, FindingKind, Hot};
use crate::format::{bytes, count};

/// Copying a list of ten takes about this much, so less for each entry is no sign of a long one.
const MIN_BYTES_PER_ENTRY: u64 = 1000;

pub(super) fn find(hot: &Hot) -> Option<Finding> {
    let (run, measured) = (hot.run, hot.account.measured);
    let per_entry = measured
        .alloc
        .checked_div(measured.entries)
        .filter(|&bytes| bytes >= MIN_BYTES_PER_ENTRY)?;
    let (module, function) = hot.charges.bindings.iter().find_map(|(definition, _)| {
        let module = &run.program[definition.module];
        Some((
            module,
            module
                .dump
                .tree
                .exprs_of(definition.binding)
                .find_map(|expr| appending_loop(module, expr))?,
        ))
    })?;
    let summary = format!(
        "The loop `{}` appends to the list that it carries, and `++` copies that list each time: {} for each of {} entries.",
        written_name(module, function),
        bytes(per_entry),
        count(measured.entries)
    );
    let advice =
        "Add at the front with `:` and `reverse` once at the end, or use a `Seq` or a difference list.".to_owned();
    Some(hot.finding(
        FindingKind::ListAppend,
        hot.whole_stake(),
        hot.sites.clone(),
        summary,
        advice,
    ))
}

/// The function, if `call` is its own `go (acc ++ …)`.
fn appending_loop(module: &Module, call: ExprId) -> Option<BinderId> {
    let tree = &module.dump.tree;
    let (
        Expr::App { .. },
        Expr::Var {
            binder: Some(function), ..
        },
    ) = (tree[call], tree[tree.call(call).0])
    else {
        return None;
    };
    let params = tree
        .function(tree.value_of(function).filter(|_| module.is_recursive_call(call))?)
        .0;
    let extends = |(&argument, &param): (&ExprId, &BinderId)| {
        let argument = match tree[unticked(tree, argument)] {
            Expr::Var {
                binder: Some(binder), ..
            } => tree.value_of(binder).unwrap_or(argument),
            _ => argument,
        };
        let append = unticked(tree, argument);
        module.callee_name(append).is_some_and(|name| name.starts_with("++"))
            && arguments(tree, append)
                .iter()
                .any(|&operand| is_variable(tree, operand, param))
            && arguments(tree, append)
                .last()
                .is_some_and(|&last| !is_variable(tree, last, param))
    };
    arguments(tree, call)
        .iter()
        .zip(&params)
        .any(extends)
        .then_some(function)
}
