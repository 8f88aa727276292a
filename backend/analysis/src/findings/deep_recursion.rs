//! The stack takes up much of the heap, and no leak of thunks explains it.

use thunkscope_ghc_core::syntax::Expr;

use super::live::{Census, Matter, live_stake};
use super::usage::loops_by;
use super::{Finding, FindingKind};
use crate::format::{bytes, percent, seconds, share};
use crate::links::CentreRef;
use crate::run::{CentreId, Run};

const MIN_BYTES: u64 = 4_000_000;
const MIN_SHARE: f64 = 0.4;
/// No frame is larger than this in practice, so a centre with fewer entries cannot be the cause.
const MAX_FRAME_BYTES: u64 = 1000;

pub(super) fn find(census: &Census) -> Option<Finding> {
    let (run, (sample, stack)) = (census.run, census.peak_of(Matter::Stack));
    if stack < MIN_BYTES || share(stack, sample.total) < MIN_SHARE {
        return None;
    }
    let entries = |centre: CentreId| run.lead().map_or(0, |lead| lead.costs[centre].entries);
    let suspects = run
        .centres
        .indices()
        .filter(|&centre| entries(centre) >= stack / MAX_FRAME_BYTES && waits_for_itself(run, centre));
    let centre = suspects.max_by_key(|&centre| entries(centre));
    let suspect = centre.map(|centre| {
        format!(
            " The likeliest cause is `{}`, which has work left after calling itself.",
            run.centres[centre].name
        )
    });
    Some(Finding {
        kind: FindingKind::DeepRecursion,
        stake: live_stake(stack),
        centre: centre.map(CentreRef::Known),
        sites: Vec::new(),
        bands: census.main_bands(Matter::Stack).into_iter().map(|band| (census.id, band)).collect(),
        summary: format!("Stacks take {} at {}, {} of the heap.{}", bytes(stack), seconds(sample.seconds), percent(share(stack, sample.total)), suspect.unwrap_or_default()),
        advice: "Make the recursive call the last thing that the function does, with a strict accumulator. `foldr` of a strict function, and `mapM` over a long list, have the same effect; use `foldl'` or `mapM_`. Very many threads also look like this.".to_owned(),
    })
}

/// Whether the centre's code evaluates a call of itself and then goes on.
fn waits_for_itself(run: &Run, centre: CentreId) -> bool {
    run.charges(centre).bindings.iter().any(|(definition, _)| {
        let (module, tree) = (&run.program[definition.module], &run.program[definition.module].dump.tree);
        tree.exprs_of(definition.binding).any(|expr| {
            let Expr::Case { scrutinee, .. } = tree[expr] else { return false };
            let call = super::usage::unticked(tree, scrutinee);
            matches!(tree[tree.call(call).0], Expr::Var { binder: Some(function), .. } if module.is_recursive_call(call) && !loops_by(module, function, call))
        })
    })
}
