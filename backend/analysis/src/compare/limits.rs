//! Limits on growth, for failing a CI job. Each workload is checked against its like.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thunkscope_formats::Breakdown;
use thunkscope_text::format::shortened;
use utoipa::ToSchema;

use super::centres::by_key;
use super::change::{Change, NamedChange, Side, largest_first};
use super::comparison::Comparison;
use super::pairing::{Known, Pairing};
use crate::Selected;
use crate::model::{Counting, Flaw, Run};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// In percent, like the next.
    pub max_alloc_growth: Option<f64>,
    pub max_peak_growth: Option<f64>,
    /// Whether executions are alike even if their arguments differ.
    pub ignore_arguments: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Alloc,
    Peak,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Verdict {
    pub limit: Limit,
    /// The new run's file that it is of, if this limit has several verdicts.
    pub workload: Option<String>,
    pub allowed_percent: f64,
    #[serde(flatten)]
    pub change: Change,
    pub exceeded: bool,
    /// What grew most: cost centres, or bands where no profile names centres.
    pub blame: Vec<NamedChange>,
}

/// The files cannot say whether a limit holds, which must never pass for its holding.
#[derive(Debug, thiserror::Error)]
#[error("cannot check the growth of {}: the {side} run {cause}", limit.noun())]
pub struct Unanswerable {
    limit: Limit,
    side: Side,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Flawed(Flaw),
    #[error("has no cost-centre profile or runtime summary; run with `+RTS -P` or `-s`")]
    NoTotal,
    #[error("has no heap sample; run with `+RTS -hT -i0.01`")]
    NoPeak,
    #[error("has no cost-centre profile while the other has, and the two count differently")]
    CountsDifferently,
    #[error("did not measure the ordinary build, and the other did; record it again with this version")]
    NotOrdinary,
    #[error("has a damaged file, {0}, which may lack part of the figure")]
    Damaged(String),
    #[error("has {0}, and the other has no file of that name or command to set against it")]
    Unmatched(String),
    #[error("is of `{new}`, and the base of `{base}`; if they do the same work, give `--ignore-arguments`")]
    OtherArguments { base: String, new: String },
}

impl Limits {
    pub fn is_any_set(self) -> bool {
        self.max_alloc_growth.is_some() || self.max_peak_growth.is_some()
    }
}

impl Limit {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Alloc => "allocation",
            Self::Peak => "the peak heap",
        }
    }
}

type Pair<'a> = (Known<'a>, Known<'a>);

impl<'a> Comparison<'a> {
    /// For each limit that is set, a verdict on each workload.
    pub fn check(self, limits: Limits) -> Result<Vec<Verdict>, Unanswerable> {
        let mut verdicts = Vec::new();
        for (limit, allowed) in [
            (Limit::Alloc, limits.max_alloc_growth),
            (Limit::Peak, limits.max_peak_growth),
        ] {
            if let Some(allowed_percent) = allowed {
                let pairs = self
                    .pairs(limit, limits)
                    .map_err(|(side, cause)| Unanswerable { limit, side, cause })?;
                verdicts.extend(self.verdicts(limit, allowed_percent, &pairs));
            }
        }
        Ok(verdicts)
    }

    fn pairs(self, limit: Limit, limits: Limits) -> Result<Vec<Pair<'a>>, (Side, Cause)> {
        for (side, own) in self.sides() {
            let run = own.run();
            if let Some(flaw) = Flaw::of(run) {
                return Err((side, Cause::Flawed(flaw)));
            }
            match limit {
                Limit::Alloc if run.total_alloc().is_none() => return Err((side, Cause::NoTotal)),
                Limit::Peak if run.peak_heap().is_none() => return Err((side, Cause::NoPeak)),
                _ => {}
            }
        }
        if !self.are_alike() {
            let side = if self.base.run().is_of_ordinary_build() {
                Side::New
            } else {
                Side::Base
            };
            return Err((side, Cause::NotOrdinary));
        }
        let Pairing { pairs, base, new } = Pairing::of(self.base.run(), self.new.run(), limit == Limit::Peak);
        if pairs.is_empty() && limit == Limit::Alloc && self.alloc().is_none() {
            let side = if self.base.links.alloc_profile().is_some() {
                Side::New
            } else {
                Side::Base
            };
            return Err((side, Cause::CountsDifferently));
        }
        for (base, new) in &pairs {
            require_sound(self.base.run(), base).map_err(|cause| (Side::Base, cause))?;
            require_sound(self.new.run(), new).map_err(|cause| (Side::New, cause))?;
            if !limits.ignore_arguments && !base.invocation.may_have_same_arguments(new.invocation) {
                let base = shortened(&base.invocation.to_string(), 200);
                let new = shortened(&new.invocation.to_string(), 200);
                return Err((Side::New, Cause::OtherArguments { base, new }));
            }
        }
        // What someone dropped on a baseline must not hold up everybody's CI.
        let originals = base.iter().filter(|own| !own.is_addition);
        require_checked(originals, pairs.iter().map(|(base, _)| base)).map_err(|cause| (Side::Base, cause))?;
        require_checked(new.iter(), pairs.iter().map(|(_, new)| new)).map_err(|cause| (Side::New, cause))?;
        Ok(pairs)
    }

    fn verdicts(self, limit: Limit, allowed_percent: f64, pairs: &[Pair<'a>]) -> Vec<Verdict> {
        let is_exceeded = |change: Change| allowed_percent.is_nan() || change.growth() > allowed_percent;
        let groups = match limit {
            Limit::Alloc => one_total_for_each_workload(pairs, is_exceeded),
            Limit::Peak => peaks_by_workload(pairs),
        };
        let verdict = |group: &Vec<Pair<'a>>| {
            let change = largest(group);
            let exceeded = is_exceeded(change);
            let mut blame = if exceeded { self.growers(group) } else { Vec::new() };
            blame.retain(|named| named.change.difference() > (change.difference() / 50).max(0));
            blame.truncate(5);
            let workload = (groups.len() > 1).then(|| group[0].1.name.to_owned());
            Verdict {
                limit,
                workload,
                allowed_percent,
                change,
                exceeded,
                blame,
            }
        };
        groups.iter().map(verdict).collect()
    }

    fn growers(self, group: &[Pair<'a>]) -> Vec<NamedChange> {
        let by_centre = group
            .iter()
            .find(|(_, new)| new.measurement.counting == Counting::Peak(Breakdown::CostCentre));
        let (base, new) = by_centre.unwrap_or(&group[0]);
        if base.measurement.counting != new.measurement.counting {
            return Vec::new();
        }
        let changes = match new.measurement.counting {
            Counting::Ordinary if self.is_selected(base, new) => self.functions(),
            Counting::OrdinaryPeak if self.is_selected(base, new) => {
                self.heaps().first().map(|&(base, new)| self.bands(base, new).to_vec())
            }
            Counting::Peak(_) => self.growing_bands(base, new),
            _ => self.growing_centres(base, new),
        };
        changes.unwrap_or_default()
    }

    fn is_selected(self, base: &Known, new: &Known) -> bool {
        let is_selected =
            |own: &Selected, known: &Known| own.links.selection().workload == Some(known.measurement.workload);
        is_selected(self.base, base) && is_selected(self.new, new)
    }

    fn growing_bands(self, base: &Known, new: &Known) -> Option<Vec<NamedChange>> {
        let heap = |own: &'a Selected, known: &Known| {
            own.links
                .all_heaps()
                .find(|linked| linked.file == known.measurement.file)
        };
        Some(self.bands(heap(self.base, base)?, heap(self.new, new)?).to_vec())
    }

    fn growing_centres(self, base: &Known, new: &Known) -> Option<Vec<NamedChange>> {
        let profile = |side, own: &'a Selected, known: &Known| {
            let profile = own
                .run()
                .outputs
                .profiles
                .iter()
                .find(|own| own.file == known.measurement.file)?;
            Some((side, own.links.centres(), profile))
        };
        let changes = by_key([
            profile(Side::Base, self.base, base)?,
            profile(Side::New, self.new, new)?,
        ]);
        Some(largest_first(
            changes.into_iter().map(|change| (change.key, change.alloc)),
        ))
    }
}

/// A profile states its total in its header, so only a cut makes that doubtful.
fn require_sound(run: &Run, own: &Known) -> Result<(), Cause> {
    let file = &run.files[own.measurement.file];
    let is_summary = run
        .outputs
        .summaries
        .iter()
        .any(|summary| summary.file == own.measurement.file);
    let any_problem_matters = is_summary || own.measurement.counting.is_peak();
    if file
        .problems
        .iter()
        .any(|problem| any_problem_matters || problem.is_cut)
    {
        return Err(Cause::Damaged(file.name.clone()));
    }
    Ok(())
}

/// A measurement needs no like if another of its workload has one.
fn require_checked<'a>(
    unmatched: impl Iterator<Item = &'a Known<'a>>,
    matched: impl Iterator<Item = &'a Known<'a>>,
) -> Result<(), Cause> {
    let checked: HashSet<_> = matched.map(|own| own.measurement.workload).collect();
    match unmatched
        .into_iter()
        .find(|own| !checked.contains(&own.measurement.workload))
    {
        Some(own) => Err(Cause::Unmatched(own.name.to_owned())),
        None => Ok(()),
    }
}

fn largest(group: &[Pair]) -> Change {
    let base = group.iter().map(|(base, _)| base.measurement.bytes).max();
    let new = group.iter().map(|(_, new)| new.measurement.bytes).max();
    Change::exact(base.unwrap_or(0), new.unwrap_or(0))
}

/// A workload's first pair speaks for it, unless only another is past the limit.
fn one_total_for_each_workload<'a>(pairs: &[Pair<'a>], is_exceeded: impl Fn(Change) -> bool) -> Vec<Vec<Pair<'a>>> {
    let mut by_workload: IndexMap<_, Vec<Pair>> = IndexMap::new();
    for &(base, new) in pairs {
        let chosen = by_workload
            .entry((base.measurement.workload, new.measurement.workload))
            .or_default();
        if chosen.is_empty() || !is_exceeded(largest(chosen)) && is_exceeded(largest(&[(base, new)])) {
            *chosen = vec![(base, new)];
        }
    }
    by_workload.into_values().collect()
}

/// A peak depends on when the samples fell, so a workload's heaps of different breakdowns count together.
fn peaks_by_workload<'a>(pairs: &[Pair<'a>]) -> Vec<Vec<Pair<'a>>> {
    let mut seen: HashMap<_, usize> = HashMap::default();
    let mut groups: IndexMap<_, Vec<Pair>> = IndexMap::new();
    for &(base, new) in pairs {
        let workloads = (base.measurement.workload, new.measurement.workload);
        let repeats = seen.entry((workloads, new.measurement.counting)).or_default();
        *repeats += 1;
        groups.entry((workloads, *repeats)).or_default().push((base, new));
    }
    groups.into_values().collect_vec()
}
