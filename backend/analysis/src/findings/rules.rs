//! Runs the rules. Those on the live heap come first. Those on allocation then look at each hot spot,
//! and pass over sites that an earlier finding explains, so that one cause is one finding.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::census::Census;
use super::finding::Finding;
use super::hot_spots::HotSpot;
use super::kinds::{
    Diagnosis, FindingKind, boxing, deep_recursion, dictionary, heap_growth, lazy_argument, lazy_field, list_append,
    retention, thunk_leak,
};
use super::places;
use crate::links::Links;
use crate::model::SiteId;

/// The first that applies is taken for the cause: unspecialised code is lazy, and lazy code boxes.
const ALLOCATION_RULES: [fn(&HotSpot) -> Option<Finding>; 5] = [
    list_append::find,
    dictionary::find,
    lazy_argument::find,
    lazy_field::find,
    boxing::find,
];

/// The most important first: memory held before memory churned, and then by bytes.
pub fn diagnose(links: &Links) -> Vec<Finding> {
    // Where the ordinary build was sampled, the profiled one is accused of nothing.
    if links.sampled_profile().is_some() && links.samples().is_none() {
        return Vec::new();
    }
    let mut findings = of_live_heap(links);
    match profiled_stand_in(links) {
        Some(profiled) => add_confirmed_findings(links, &profiled, &mut findings),
        None => add_allocation_findings(links, &mut findings),
    }
    for finding in &mut findings {
        finding.places = places::of(links, finding);
    }
    findings.sort_by_key(|finding| (finding.stake.unit, Reverse(finding.stake.value)));
    findings
}

fn of_live_heap(links: &Links) -> Vec<Finding> {
    let Some(census) = Census::of(links) else {
        return Vec::from_iter(heap_growth::find(links));
    };
    // Forcing a leak is what fills the stack, and the leak's thunks are what hold the data.
    let mut findings = Vec::from_iter(thunk_leak::find(&census).or_else(|| deep_recursion::find(&census)));
    if let Some(retained) = retention::find(&census)
        && findings
            .iter()
            .all(|other| retained.stake.value > 10 * other.stake.value)
    {
        findings.push(retained);
    }
    findings
}

/// Before GHC 9.2 samples name no expression, so only cost centres can tell what to change.
fn profiled_stand_in(links: &Links) -> Option<Links> {
    if links.samples()?.profile.has_places() {
        return None;
    }
    let build = links.run().execution_of(links.alloc_profile()?.file)?.build?;
    Some(links.in_build(build))
}

/// The profiled build's findings, if it allocates so little more that profiling cannot have made them.
fn add_confirmed_findings(links: &Links, profiled: &Links, findings: &mut Vec<Finding>) {
    let (Some(samples), Some(profile)) = (links.samples(), links.alloc_profile()) else {
        return;
    };
    let excess = profile.program_alloc().saturating_sub(samples.profile.alloc.bytes);
    let mut candidates = Vec::new();
    add_allocation_findings(profiled, &mut candidates);
    for mut finding in candidates {
        let is_explained = findings.iter().any(|known| known.has_same_remedy_as(&finding));
        if excess < finding.stake.value / 2 && !is_explained {
            finding.stake = finding.stake.at_most();
            finding.places = places::of(profiled, &finding);
            // They are the other build's.
            finding.sites.clear();
            findings.push(finding);
        }
    }
}

fn add_allocation_findings(links: &Links, findings: &mut Vec<Finding>) {
    let mut hot_spots = HotSpot::all(links);
    hot_spots.retain(|hot| {
        let mut leaks = findings
            .iter()
            .filter(|finding| finding.kind() != FindingKind::Retention);
        !leaks.any(|finding| hot.is_subject_of(finding))
    });
    for rule in ALLOCATION_RULES {
        let mut unexplained = Vec::new();
        for mut hot in hot_spots {
            let explained: HashSet<SiteId> = findings.iter().flat_map(|finding| &finding.sites).copied().collect();
            hot.pass_over(&explained);
            match rule(&hot) {
                Some(finding) if hot.matters(finding.stake.value) => add_or_merge(findings, finding),
                _ => unexplained.push(hot),
            }
        }
        hot_spots = unexplained;
    }
}

/// Hot spots that need the same fix have the same cause. The costliest came first, and speaks for all.
fn add_or_merge(findings: &mut Vec<Finding>, finding: Finding) {
    let has_same_cause = |known: &&mut Finding| match (&known.diagnosis, &finding.diagnosis) {
        (Diagnosis::Dictionary(known), Diagnosis::Dictionary(new)) => known.overloaded == new.overloaded,
        _ => false,
    };
    match findings.iter_mut().find(has_same_cause) {
        Some(known) => {
            known.stake.value = known.stake.value.saturating_add(finding.stake.value);
            known.sites.extend(finding.sites);
        }
        None => findings.push(finding),
    }
}
