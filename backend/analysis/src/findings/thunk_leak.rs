//! Thunks pile up in the heap.

use itertools::Itertools;
use thunkscope_ghc_core::syntax::Expr;

use super::advice::evaluate_early;
use super::live::{Blame, Census, Matter, live_stake};
use super::{Finding, FindingKind};
use crate::format::{bytes, listing, percent, seconds, share};
use crate::run::Run;

const MIN_BYTES: u64 = 2_000_000;
/// Low, because each thunk also keeps alive whatever it captured.
const MIN_SHARE: f64 = 0.15;

pub(super) fn find(census: &Census) -> Option<Finding> {
    let (run, (sample, thunks)) = (census.run, census.peak_of(Matter::Thunks));
    let part = share(thunks, sample.total);
    if thunks < MIN_BYTES || part < MIN_SHARE {
        return None;
    }
    let bands = census.main_bands(Matter::Thunks);
    let blame = census.blame(&bands);
    let kinds = listing(
        bands
            .iter()
            .map(|&band| format!("`{}`", run.band_name(census.linked, band))),
        3,
    );
    let (stack_sample, stack) = census.peak_of(Matter::Stack);
    let unwinding = if stack >= thunks / 10 && stack_sample.seconds >= sample.seconds {
        format!(" Forcing them at last takes {} of stack.", bytes(stack))
    } else {
        String::new()
    };
    let summary = format!(
        "{} of thunks are alive at {}, {} of the heap{}.{}{}{unwinding}",
        bytes(thunks),
        seconds(sample.seconds),
        percent(part),
        if kinds.is_empty() { kinds } else { format!(": {kinds}") },
        blame.describe(run),
        suspended_code(run, &blame).unwrap_or_default()
    );
    let general = "Look for a lazy accumulator: use `foldl'`, `modifyIORef'`, `modify'` and the `.Strict` containers, and make record fields strict.";
    let is_placed = blame.centre.is_some()
        || blame.is_measured
        || blame.sites.iter().map(|&site| run.definition_of(site)).all_equal();
    Some(Finding {
        kind: FindingKind::ThunkLeak,
        stake: live_stake(thunks),
        bands: census.evidence(&bands, &blame),
        advice: evaluate_early(run, &blame.sites)
            .filter(|_| is_placed)
            .unwrap_or_else(|| general.to_owned()),
        centre: blame.centre,
        sites: blame.sites,
        summary,
    })
}

/// Inlining can put a function's thunks under its caller's centre, with its own tick inside them.
fn suspended_code(run: &Run, blame: &Blame) -> Option<String> {
    let (module, site) = run.site(*blame.sites.first()?);
    let Expr::Tick { label, .. } = module.dump.tree[module.dump.tree.erased(site.expr)] else {
        return None;
    };
    let label = Some(module.dump.slice(label)).filter(|&label| {
        blame
            .centre
            .as_ref()
            .is_some_and(|centre| run.centre_name(centre) != label)
    })?;
    Some(format!(" What they suspend is code of `{label}`."))
}
