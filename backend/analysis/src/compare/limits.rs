//! Limits on growth, for failing a CI job.

use serde::{Deserialize, Serialize};
use thunkscope_formats::Breakdown;
use utoipa::ToSchema;

use super::{Change, Comparison, NamedChange};
use crate::run::Run;

/// In percent.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Limits {
    pub max_alloc_growth: Option<f64>,
    pub max_peak_growth: Option<f64>,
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
    side: &'static str,
    cause: String,
}

impl Limit {
    pub fn noun(self) -> &'static str {
        if self == Self::Alloc { "allocation" } else { "the peak heap" }
    }

    fn measure(self, run: &Run) -> Result<u64, String> {
        let damaged = run.heaps.iter().map(|linked| &run.files[linked.file]).find(|file| !file.problems.is_empty());
        match (self, damaged) {
            (Self::Alloc, _) => run
                .total_alloc()
                .ok_or_else(|| "has no cost-centre profile or runtime summary; run with `+RTS -P` or `-s`".to_owned()),
            (Self::Peak, Some(file)) => {
                Err(format!("has a damaged heap profile, {}, which may lack its peak", file.name))
            }
            (Self::Peak, None) => {
                run.peak_heap().ok_or_else(|| "has no heap sample; run with `+RTS -hT -i0.01`".to_owned())
            }
        }
    }
}

impl Comparison<'_> {
    /// A verdict for each limit that is set.
    pub fn check(self, limits: Limits) -> Result<Vec<Verdict>, Unanswerable> {
        let set = [(Limit::Alloc, limits.max_alloc_growth), (Limit::Peak, limits.max_peak_growth)];
        set.into_iter().filter_map(|(limit, allowed)| Some(self.verdict(limit, allowed?))).collect()
    }

    fn verdict(self, limit: Limit, allowed_percent: f64) -> Result<Verdict, Unanswerable> {
        let measure = |side, run| limit.measure(run).map_err(|cause| Unanswerable { limit, side, cause });
        let change = Change { base: measure("base", self.base)?, new: measure("new", self.new)? };
        if limit == Limit::Alloc && self.base.lead().is_some() != self.new.lead().is_some() {
            let side = if self.base.lead().is_some() { "new" } else { "base" };
            return Err(Unanswerable {
                limit,
                side,
                cause: "has no cost-centre profile while the other has, and the two count differently".to_owned(),
            });
        }
        let exceeded = allowed_percent.is_nan() || change.growth() > allowed_percent;
        let mut blame = if exceeded { self.growers(limit) } else { Vec::new() };
        blame.retain(|named| named.change.difference() > (change.difference() / 50).max(0));
        blame.truncate(5);
        Ok(Verdict { limit, allowed_percent, change, exceeded, blame })
    }

    fn growers(self, limit: Limit) -> Vec<NamedChange> {
        if limit == Limit::Alloc {
            return self
                .centres()
                .into_iter()
                .map(|centre| NamedChange { name: format!("{}.{}", centre.module, centre.name), change: centre.alloc })
                .collect();
        }
        let best = self.heaps().into_iter().min_by_key(|(base, _)| base.heap.breakdown != Breakdown::CostCentre);
        best.map(|(base, new)| self.bands(base, new)).unwrap_or_default()
    }
}
