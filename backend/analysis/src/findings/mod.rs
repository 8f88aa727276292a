//! Diagnoses, each with its evidence and a fix to try. `docs/findings.md` gives each rule's arithmetic.
//!
//! Rules on the live heap come first. Rules on allocation then look at each hot centre, and pass over
//! sites that an earlier finding already explains, so that one cause is one finding.

mod advice;
mod boxing;
mod deep_recursion;
mod dictionary;
mod lazy_argument;
mod lazy_field;
mod list_append;
mod live;
mod retention;
mod thunk_leak;
mod usage;

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;
use thunkscope_formats::BandId;
use utoipa::ToSchema;

use crate::account::Account;
use crate::format::{bytes, share};
use crate::links::{CentreRef, Charges};
use crate::run::{CentreId, HeapId, Run, SiteId};

/// An allocation finding needs this share of all bytes, and this many.
const MIN_SHARE: f64 = 0.05;
const MIN_ALLOCATED: u64 = 5_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    ThunkLeak,
    Retention,
    DeepRecursion,
    HeapGrowth,
    Dictionary,
    ListAppend,
    LazyArgument,
    LazyField,
    Boxing,
}

impl FindingKind {
    pub fn title(self) -> &'static str {
        match self {
            Self::ThunkLeak => "Thunks pile up",
            Self::Retention => "Data is retained",
            Self::DeepRecursion => "The stack grows deep",
            Self::HeapGrowth => "The heap grows",
            Self::Dictionary => "Unspecialised code",
            Self::ListAppend => "Appending in a loop",
            Self::LazyArgument => "A lazy loop argument",
            Self::LazyField => "Lazy fields",
            Self::Boxing => "Boxed numbers",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Quantity {
    Live,
    Allocated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Certainty {
    Measured,
    /// The centre's bytes were measured, and its other sites or calls may have some of them.
    AtMost,
}

#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct Stake {
    pub bytes: u64,
    pub quantity: Quantity,
    pub certainty: Certainty,
}

impl std::fmt::Display for Stake {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let bound = if self.certainty == Certainty::AtMost {
            "up to "
        } else {
            ""
        };
        write!(
            out,
            "{bound}{} {}",
            bytes(self.bytes),
            if self.quantity == Quantity::Live {
                "live"
            } else {
                "allocated"
            }
        )
    }
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub kind: FindingKind,
    pub stake: Stake,
    pub centre: Option<CentreRef>,
    pub sites: Vec<SiteId>,
    pub bands: Vec<(HeapId, BandId)>,
    /// Code is marked with backquotes, here and in `advice`.
    pub summary: String,
    pub advice: String,
}

/// A centre that allocates enough to matter, with the sites that no finding explains yet.
struct Hot<'a> {
    run: &'a Run,
    centre: CentreId,
    name: &'a str,
    charges: Charges,
    account: Account,
    sites: Vec<SiteId>,
}

impl Hot<'_> {
    /// For a finding about some of the centre's sites.
    fn stake(&self, sites: &[SiteId]) -> Stake {
        let is_everything = self.account.objects.is_some() && sites.len() == self.charges.sites.len();
        let certainty = if is_everything {
            Certainty::Measured
        } else {
            Certainty::AtMost
        };
        Stake {
            bytes: self.run.bound(&self.account, sites),
            quantity: Quantity::Allocated,
            certainty,
        }
    }

    /// For a finding that would explain all that the centre allocates.
    fn whole_stake(&self) -> Stake {
        Stake {
            bytes: self.account.measured.alloc,
            quantity: Quantity::Allocated,
            certainty: Certainty::AtMost,
        }
    }

    /// What part of the size of all the centre's sites these make up.
    fn weight_of(&self, sites: &[SiteId]) -> f64 {
        let size = |site: SiteId| u64::from(self.run.site(site).1.shape.bytes.unwrap_or(0));
        share(
            sites.iter().copied().map(size).sum(),
            self.charges.sites.iter().map(|&(site, _)| size(site)).sum(),
        )
    }

    /// Whether these sites can be shown, or fairly supposed, to allocate much of the centre's bytes.
    fn may_blame(&self, sites: &[SiteId]) -> bool {
        !sites.is_empty() && (self.account.dearest.is_some() || self.weight_of(sites) >= 0.25)
    }

    fn finding(&self, kind: FindingKind, stake: Stake, sites: Vec<SiteId>, summary: String, advice: String) -> Finding {
        Finding {
            kind,
            stake,
            centre: Some(CentreRef::Known(self.centre)),
            sites,
            bands: Vec::new(),
            summary,
            advice,
        }
    }
}

/// The first that applies is taken for the cause: unspecialised code is lazy, and lazy code boxes.
const ALLOCATION_RULES: [fn(&Hot) -> Option<Finding>; 5] = [
    list_append::find,
    dictionary::find,
    lazy_argument::find,
    lazy_field::find,
    boxing::find,
];

/// Centres that need the same fix have the same cause. The dearest came first, and speaks for all.
fn add_or_merge(findings: &mut Vec<Finding>, finding: Finding) {
    match findings
        .iter_mut()
        .find(|known| known.kind == FindingKind::Dictionary && known.advice == finding.advice)
    {
        Some(known) => {
            known.stake.bytes = known.stake.bytes.saturating_add(finding.stake.bytes);
            known.sites.extend(finding.sites);
        }
        None => findings.push(finding),
    }
}

impl Run {
    /// The most important first: memory held before memory churned, and then by bytes.
    pub fn findings(&self) -> &[Finding] {
        self.findings.get_or_init(|| {
            let mut findings = live::find(self);
            self.add_allocation_findings(&mut findings);
            findings.sort_by_key(|finding| (finding.stake.quantity, Reverse(finding.stake.bytes)));
            findings
        })
    }

    fn add_allocation_findings(&self, findings: &mut Vec<Finding>) {
        let Some(lead) = self.lead() else { return };
        let matters = |bytes: u64| bytes >= MIN_ALLOCATED && share(bytes, lead.program_alloc()) >= MIN_SHARE;
        let has_finding = |centre| {
            findings.iter().any(|finding| {
                finding.kind != FindingKind::Retention && finding.centre == Some(CentreRef::Known(centre))
            })
        };
        let centres = self
            .centres
            .indices()
            .filter(|&centre| matters(self.alloc(centre)) && !has_finding(centre));
        let mut hot: Vec<Hot> = centres
            .sorted_by_key(|&centre| Reverse(self.alloc(centre)))
            .filter_map(|centre| {
                let charges = self.charges(centre);
                let (account, sites) = (
                    self.account(lead, centre, &charges)?,
                    charges.sites.iter().map(|&(site, _)| site).collect(),
                );
                Some(Hot {
                    run: self,
                    centre,
                    name: &self.centres[centre].name,
                    charges,
                    account,
                    sites,
                })
            })
            .collect();
        for rule in ALLOCATION_RULES {
            hot.retain_mut(|hot| {
                let explained: HashSet<SiteId> = findings.iter().flat_map(|finding| &finding.sites).copied().collect();
                hot.sites
                    .retain(|&site| !self.site_and_enclosing(site).any(|site| explained.contains(&site)));
                let found = rule(hot).filter(|finding| matters(finding.stake.bytes));
                found.map(|finding| add_or_merge(findings, finding)).is_none()
            });
        }
    }

    /// A site, and the closures around it.
    fn site_and_enclosing(&self, site: SiteId) -> impl Iterator<Item = SiteId> {
        std::iter::successors(Some(site), |&site| {
            Some(self.site_id(self.locate(site).0, self.site(site).1.within?))
        })
    }
}
