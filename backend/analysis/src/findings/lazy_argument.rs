//! A hot loop builds a thunk for its own argument.

use thunkscope_ghc_core::layout::Kind;

use super::advice::{strict_arguments, written_position};
use super::usage::{Usage, usage, written_name};
use super::{Finding, FindingKind, Hot};
use crate::format::{count, listing};
use crate::run::SiteId;

pub(super) fn find(hot: &Hot) -> Option<Finding> {
    let run = hot.run;
    let argument = |id: SiteId| {
        let (_, site) = run.site(id);
        match usage(run, id) {
            Usage::LoopArgument { function, index } if site.shape.kind == Kind::Thunk => {
                Some((run.locate(id).0, function, index))
            }
            _ => None,
        }
    };
    let (home, function, _) = hot.sites.iter().find_map(|&id| argument(id))?;
    let found: Vec<(SiteId, usize)> = hot
        .sites
        .iter()
        .filter_map(|&id| {
            argument(id)
                .filter(|found| (found.0, found.1) == (home, function))
                .map(|found| (id, found.2))
        })
        .collect();
    let (sites, mut indices): (Vec<SiteId>, Vec<usize>) = found.into_iter().unzip();
    indices.sort_unstable();
    indices.dedup();

    let module = &run.program[home];
    let numbers = indices.iter().map(|&index| {
        (written_position(module, function, index).map_or(index, |(position, _)| position) + 1).to_string()
    });
    let what = if indices.len() == 1 {
        "a thunk for argument"
    } else {
        "thunks for arguments"
    };
    let how_many = hot
        .account
        .objects
        .filter(|_| sites.len() == hot.charges.sites.len())
        .map(|(objects, _)| format!(", about {} times", count(objects)));
    let summary = format!(
        "The loop `{}` builds {what} {} of its own recursive call{}.",
        written_name(module, function),
        listing(numbers, 4),
        how_many.unwrap_or_default()
    );
    let advice = strict_arguments(run, module, function, &indices);
    hot.may_blame(&sites).then(|| {
        hot.finding(
            FindingKind::LazyArgument,
            hot.stake(&sites),
            sites.clone(),
            summary,
            advice,
        )
    })
}
