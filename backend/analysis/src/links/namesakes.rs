//! Tells apart the centres that share a label, such as two lambdas of one function. A tick has no
//! span, so this goes by what the profile says of each centre.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_ghc_core::Module;
use thunkscope_ghc_core::sites::{LocalRegionId, Scope};

use super::owners::{OwnerFinder, Owners, owned_by_one_of};
use crate::model::CentreId;

/// What a region does under its own tick.
#[derive(Default)]
struct Contents<'a> {
    bytes: u64,
    inner_ticks: Vec<&'a str>,
}

pub fn tell_apart(finder: &OwnerFinder, module: &Module, owners: &mut IndexVec<LocalRegionId, Owners>) {
    let is_tick = |region: LocalRegionId| matches!(module.regions[region].scope, Scope::Centre { .. });
    let contested = owners
        .indices()
        .filter(|&region| owners[region].len() > 1 && is_tick(region))
        .collect_vec();
    if contested.is_empty() {
        return;
    }
    let contents = contents_of(module, &contested);

    let mut candidates: HashMap<LocalRegionId, Vec<CentreId>> = HashMap::default();
    let mut explained = Vec::new();
    for &region in &contested {
        let mut centres = owners[region].iter().map(|&(centre, _)| centre).collect_vec();
        for label in &contents[&region].inner_ticks {
            narrow(&mut centres, |centre| calls(finder, centre, label));
        }
        if narrow(&mut centres, |centre| {
            allocates_for_each_entry(finder, centre, contents[&region].bytes)
        }) {
            explained.extend(centres.iter().map(|&centre| (centre, contents[&region].bytes)));
        }
        candidates.insert(region, centres);
    }
    for (region, centres) in &mut candidates {
        // A centre whose every byte is explained has no bytes left for a region of another size.
        let bytes = contents[region].bytes;
        narrow(centres, |centre| {
            explained.iter().all(|&(other, size)| other != centre || size == bytes)
        });
    }
    // Each of the centres has some code. If one is left with none, a size matched by chance.
    let placed: HashSet<CentreId> = candidates.values().flatten().copied().collect();
    for (region, centres) in candidates {
        if owners[region].iter().all(|(centre, _)| placed.contains(centre)) {
            owners[region] = owned_by_one_of(&centres);
        }
    }
    for (id, region) in module.regions.iter_enumerated() {
        if let Scope::Passed { outer, .. } = region.scope {
            owners[id] = owners[outer].clone();
        }
    }
}

fn contents_of<'a>(module: &'a Module, regions: &[LocalRegionId]) -> HashMap<LocalRegionId, Contents<'a>> {
    let mut contents: HashMap<_, _> = regions.iter().map(|&region| (region, Contents::default())).collect();
    for site in &module.sites {
        if let Some(own) = contents.get_mut(&site.region) {
            own.bytes += u64::from(site.shape.bytes.unwrap_or(0));
        }
    }
    for (id, region) in module.regions.iter_enumerated() {
        if let Scope::Centre { outer, .. } = region.scope
            && let Some(own) = contents.get_mut(&outer)
            && module.tick_over(id) != module.tick_over(outer)
        {
            own.inner_ticks.extend(module.tick_over(id));
        }
    }
    contents
}

/// Keeps those that pass the test, unless none does. Returns whether any did.
fn narrow(centres: &mut Vec<CentreId>, test: impl Fn(CentreId) -> bool) -> bool {
    let passed = centres.iter().copied().filter(|&centre| test(centre)).collect_vec();
    if passed.is_empty() {
        return false;
    }
    *centres = passed;
    true
}

fn calls(finder: &OwnerFinder, caller: CentreId, label: &str) -> bool {
    let mut callees = finder.centres_named(label).iter();
    callees.any(|&callee| finder.edges().contains(&(caller, callee)))
}

fn allocates_for_each_entry(finder: &OwnerFinder, centre: CentreId, bytes: u64) -> bool {
    let cost = finder.selected.map(|profile| profile.cost(centre)).unwrap_or_default();
    cost.alloc > 0 && cost.entries.checked_mul(bytes) == Some(cost.alloc)
}
