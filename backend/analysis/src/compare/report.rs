//! A comparison as one JSON document.

use serde::Serialize;
use thunkscope_formats::Breakdown;
use utoipa::ToSchema;

use super::{Change, Comparison, NamedChange, SiteChanges, Verdict};
use crate::report::{FindingEntry, SiteEntry, finding, site};

/// How many rows of each list are given; those that changed most come first.
const MAX_ROWS: usize = 500;

#[derive(Serialize, ToSchema)]
pub struct ComparisonReport<'a> {
    alloc: Option<Change>,
    peak: Option<Change>,
    limits: Vec<Verdict>,
    cost_centres: Vec<CentreDifference<'a>>,
    stacks: Vec<NamedChange>,
    modules: Vec<NamedChange>,
    heaps: Vec<HeapDifference>,
    bindings: Vec<BindingDifference<'a>>,
    fixed_findings: Vec<FindingEntry<'a>>,
    new_findings: Vec<FindingEntry<'a>>,
}

#[derive(Serialize, ToSchema)]
struct CentreDifference<'a> {
    module: String,
    name: String,
    alloc: Change,
    entries: Change,
    #[serde(flatten)]
    sites: SiteDifference<'a>,
}

#[derive(Serialize, ToSchema)]
struct HeapDifference {
    breakdown: Breakdown,
    /// The peak of each band.
    bands: Vec<NamedChange>,
}

#[derive(Serialize, ToSchema)]
struct BindingDifference<'a> {
    module: String,
    name: String,
    #[serde(flatten)]
    sites: SiteDifference<'a>,
}

#[derive(Serialize, ToSchema)]
struct SiteDifference<'a> {
    vanished: Vec<SiteEntry<'a>>,
    appeared: Vec<SiteEntry<'a>>,
}

impl<'a> ComparisonReport<'a> {
    pub fn of(comparison: Comparison<'a>, verdicts: &[Verdict]) -> Self {
        let Comparison { base, new } = comparison;
        let sites = |changes: SiteChanges| SiteDifference {
            vanished: changes.vanished.into_iter().map(|id| site(base, id)).collect(),
            appeared: changes.appeared.into_iter().map(|id| site(new, id)).collect(),
        };
        let centres = comparison
            .centres()
            .into_iter()
            .take(MAX_ROWS)
            .map(|centre| CentreDifference {
                sites: sites(comparison.sites_of_centre(&centre)),
                module: centre.module,
                name: centre.name,
                alloc: centre.alloc,
                entries: centre.entries,
            });
        let heaps = comparison.heaps().into_iter().map(|(base, new)| HeapDifference {
            breakdown: base.heap.breakdown,
            bands: comparison.bands(base, new).into_iter().take(MAX_ROWS).collect(),
        });
        let families = comparison.families();
        Self {
            alloc: comparison.alloc(),
            peak: comparison.peak(),
            limits: verdicts.to_vec(),
            cost_centres: centres.collect(),
            stacks: comparison.stacks(MAX_ROWS),
            modules: comparison.modules(),
            heaps: heaps.collect(),
            bindings: families
                .iter()
                .filter(|family| !family.sites.is_empty())
                .cloned()
                .map(|family| BindingDifference {
                    module: family.module,
                    name: family.name,
                    sites: sites(family.sites),
                })
                .collect(),
            fixed_findings: comparison.fixed().into_iter().map(|own| finding(base, own)).collect(),
            new_findings: comparison
                .introduced()
                .into_iter()
                .map(|own| finding(new, own))
                .collect(),
        }
    }
}
