//! What the rules on allocation share: the parts of a program that allocate enough to matter.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;
use thunkscope_text::format::share;

use super::finding::Finding;
use super::kinds::Diagnosis;
use crate::links::{Charges, Links};
use crate::model::{Build, CentreId, CentreRef, Quantity, SiteId};
use crate::queries::accounts::Reconciliation;

/// A finding needs this share of all bytes, and this many.
const MIN_SHARE: f64 = 0.05;
const MIN_BYTES: u64 = 5_000_000;
/// Sites that can run any number of times are blamed only if they are this much of all by size.
const MIN_WEIGHT: f64 = 0.25;

/// A cost centre, with its code.
pub struct HotSpot<'a> {
    pub links: &'a Links,
    pub name: String,
    pub charges: Charges,
    /// Those that no finding explains yet.
    pub sites: Vec<SiteId>,
    centre: CentreId,
    account: Reconciliation,
    program_alloc: u64,
}

fn matters(bytes: u64, program_alloc: u64) -> bool {
    bytes >= MIN_BYTES && share(bytes, program_alloc) >= MIN_SHARE
}

impl<'a> HotSpot<'a> {
    /// The costliest first.
    pub fn all(links: &'a Links) -> Vec<Self> {
        let Some(profile) = links.alloc_profile() else {
            return Vec::new();
        };
        let program_alloc = profile.program_alloc();
        let costly = profile
            .program_costs()
            .filter(|(_, cost)| matters(cost.alloc, program_alloc));
        let ranked = costly.sorted_by_key(|(_, cost)| Reverse(cost.alloc));
        ranked
            .filter_map(|(centre, _)| Self::of_centre(links, centre, program_alloc))
            .collect()
    }

    fn of_centre(links: &'a Links, centre: CentreId, program_alloc: u64) -> Option<Self> {
        let charges = links.attribution().charges(centre);
        let account = Reconciliation::of(links, centre, &charges)?;
        if account.contradicts_core() {
            return None;
        }
        Some(Self {
            links,
            name: links.centres().title(centre).into_owned(),
            sites: charges.site_ids().collect(),
            charges,
            centre,
            account,
            program_alloc,
        })
    }

    pub fn build(&self) -> &'a Build {
        self.links.build()
    }

    pub fn matters(&self, bytes: u64) -> bool {
        matters(bytes, self.program_alloc)
    }

    pub fn is_subject_of(&self, finding: &Finding) -> bool {
        finding.centre == Some(CentreRef::Known(self.centre))
    }

    /// Drops these sites, and all inside their closures.
    pub fn pass_over(&mut self, explained: &HashSet<SiteId>) {
        let build = self.build();
        self.sites.retain(|&site| {
            let mut outward = std::iter::successors(Some(site), |&inner| build.enclosing(inner));
            !outward.any(|site| explained.contains(&site))
        });
    }

    /// How often it was entered, and what it allocated each time.
    pub fn bytes_per_entry(&self) -> Option<(u64, u64)> {
        let measured = self.account.measured;
        Some((measured.entries, measured.alloc.checked_div(measured.entries)?))
    }

    /// How many objects these sites built, if that is known.
    pub fn objects(&self, sites: &[SiteId]) -> Option<u64> {
        let objects = self.account.objects?;
        (sites.len() == self.charges.sites.len()).then_some(objects.count)
    }

    /// What part of its bytes these sites can be supposed to allocate, going by their sizes.
    pub fn weight_of(&self, sites: &[SiteId]) -> f64 {
        let size = |site: SiteId| self.build().size_of(site).unwrap_or(0);
        share(
            sites.iter().copied().map(size).sum(),
            self.charges.site_ids().map(size).sum(),
        )
    }

    /// Whether its sites' bytes can be told from those of the functions that it calls.
    pub fn is_accounted_for(&self) -> bool {
        self.account.per_entry.most.is_some() || !self.account.is_open
    }

    /// A finding about some of its sites, if they can be shown, or fairly supposed, to allocate much.
    pub fn blame_sites(&self, diagnosis: impl Into<Diagnosis>, sites: Vec<SiteId>) -> Option<Finding> {
        let is_bounded = self.account.per_entry.most.is_some();
        if sites.is_empty() || !is_bounded && self.weight_of(&sites) < MIN_WEIGHT {
            return None;
        }
        let mut stake = Quantity::allocated(self.account.bound(self.build(), &sites));
        if self.objects(&sites).is_none() {
            stake = stake.at_most();
        }
        Some(self.finding(diagnosis, stake, sites))
    }

    /// A finding that would explain all that it allocates.
    pub fn blame_all(&self, diagnosis: impl Into<Diagnosis>) -> Finding {
        let stake = Quantity::allocated(self.account.measured.alloc).at_most();
        self.finding(diagnosis, stake, self.sites.clone())
    }

    fn finding(&self, diagnosis: impl Into<Diagnosis>, stake: Quantity, sites: Vec<SiteId>) -> Finding {
        Finding {
            centre: Some(CentreRef::Known(self.centre)),
            sites,
            ..Finding::new(diagnosis, stake)
        }
    }
}
