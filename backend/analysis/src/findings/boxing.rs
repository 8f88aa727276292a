//! A hot loop allocates little but boxes for machine numbers.

use thunkscope_ghc_core::layout::Kind;
use thunkscope_ghc_core::names::boxed_type;
use thunkscope_ghc_core::sites::Cause;
use thunkscope_ghc_core::syntax::Expr;

use super::advice::{strict_arguments, strict_fields, strict_result};
use super::usage::{Usage, unticked, usage};
use super::{Finding, FindingKind, Hot};
use crate::run::{Run, SiteId};

/// A box that goes into a list cell or a tuple is less than half of what is built.
const MIN_WEIGHT: f64 = 0.5;

pub(super) fn find(hot: &Hot) -> Option<Finding> {
    let run = hot.run;
    let is_box = |&id: &SiteId| boxed_type(&run.site_label(id)).is_some() && !is_unavoidable(run, id);
    let sites: Vec<SiteId> = hot.sites.iter().copied().filter(is_box).collect();
    let is_theirs = hot.account.dearest.is_some() || !hot.account.is_open;
    if hot.weight_of(&sites) < MIN_WEIGHT || !is_theirs {
        return None;
    }
    let ((module, _), label) = (run.site(sites[0]), run.site_label(sites[0]));
    let (place, advice) = match usage(run, sites[0]) {
        Usage::LoopArgument { function, index } => ("to pass to its own next round", strict_arguments(run, module, function, &[index])),
        Usage::Field { constructor, index, is_own: true } => ("to store in a lazy field", strict_fields(run, &constructor, &[index])),
        Usage::ResultField { function } => ("to store in a lazy field", strict_result(&function)),
        Usage::Argument { callee } if callee.ends_with('#') => (
            "to store in a reference or a boxed array",
            "Carry the number as a strict argument of the loop, or keep it in an unboxed array.".to_owned(),
        ),
        Usage::Argument { .. } | Usage::Field { .. } => (
            "to hand to lazy or polymorphic code",
            "Make the receiving function strict in it, or specialise or inline that function.".to_owned(),
        ),
        Usage::Other => ("to return", "Let it be inlined into its caller. Profile with `-fprof-late` first: a cost centre can be what prevents unboxing.".to_owned()),
    };
    let summary = format!(
        "`{}` boxes each `{}` in a new `{label}`, {place}.",
        hot.name,
        boxed_type(&label)?
    );
    Some(hot.finding(FindingKind::Boxing, hot.stake(&sites), sites, summary, advice))
}

/// What a thunk evaluates to must be boxed, so there the thunk is the cause. A box that is opened at
/// once exists only because a cost centre stands between the two.
fn is_unavoidable(run: &Run, id: SiteId) -> bool {
    let (module, site) = run.site(id);
    let tree = &module.dump.tree;
    let ends_thunk = site.cause == Cause::Result
        && site
            .within
            .is_some_and(|outer| module.sites[outer].shape.kind == Kind::Thunk);
    let opens_it = |expr| matches!(tree[expr], Expr::Case { scrutinee, .. } if unticked(tree, scrutinee) == site.expr);
    ends_thunk || tree.exprs_of(site.binding).any(opens_it)
}
