//! A hot site stores thunks in the fields of one of the program's own constructors.

use itertools::Itertools;
use thunkscope_ghc_core::layout::Kind;

use super::advice::{field_indices, name_fields, strict_fields, strict_result};
use super::usage::{Usage, usage};
use super::{Finding, FindingKind, Hot};

#[derive(PartialEq, Eq, Hash)]
enum Target {
    Constructor(String),
    ResultOf(String),
}

pub(super) fn find(hot: &Hot) -> Option<Finding> {
    let run = hot.run;
    let stored = hot
        .sites
        .iter()
        .filter(|&&id| run.site(id).1.shape.kind == Kind::Thunk)
        .filter_map(|&id| match usage(run, id) {
            Usage::Field {
                constructor,
                is_own: true,
                ..
            } => Some((Target::Constructor(constructor), id)),
            Usage::ResultField { function } => Some((Target::ResultOf(function), id)),
            _ => None,
        });
    let (target, sites) = stored
        .into_group_map()
        .into_iter()
        .max_by_key(|(_, sites)| (sites.len(), sites[0]))?;
    let (place, fix) = match target {
        Target::Constructor(name) => {
            let indices = field_indices(run, &sites, &name);
            (
                format!("{} of `{name}`", name_fields(run, &name, &indices)),
                strict_fields(run, &name, &indices),
            )
        }
        Target::ResultOf(function) => (
            format!("the fields of what `{function}` returns"),
            strict_result(&function),
        ),
    };
    let summary = format!("`{}` pays for thunks in {place}.", hot.name);
    let advice = format!("{fix} That saves the thunks if the values are nearly always needed.");
    hot.may_blame(&sites).then(|| {
        hot.finding(
            FindingKind::LazyField,
            hot.stake(&sites),
            sites.clone(),
            summary,
            advice,
        )
    })
}
