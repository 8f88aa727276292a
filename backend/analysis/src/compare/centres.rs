//! What changed in each cost centre's allocation.

use std::cmp::Reverse;

use index_vec::{IndexVec, index_vec};
use indexmap::IndexMap;
use thunkscope_formats::LocalCentreId;

use super::change::{Change, NamedChange, Side, largest_first};
use super::comparison::Comparison;
use crate::model::{CentreId, Centres, CostProfile, Key};

#[derive(Debug, Clone)]
pub struct CentreChange {
    pub key: Key,
    pub alloc: Change,
    pub entries: Change,
    pub base_ids: Vec<CentreId>,
    pub new_ids: Vec<CentreId>,
}

/// The runs have no like profiles of allocation, so nothing says which centres changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NoProfiles;

pub(super) type Profiles<'a> = [(Side, &'a Centres, &'a CostProfile); 2];

impl<'a> Comparison<'a> {
    pub(super) fn profiles(self) -> Result<Profiles<'a>, NoProfiles> {
        if !self.are_alike() {
            return Err(NoProfiles);
        }
        let [base, new] = self
            .sides()
            .map(|(side, own)| Some((side, own.links.centres(), own.links.alloc_profile()?)));
        Ok([base.ok_or(NoProfiles)?, new.ok_or(NoProfiles)?])
    }

    /// Whether both runs' bytes per centre are measured, and not derived from percentages.
    pub fn is_exact(self) -> bool {
        self.profiles()
            .is_ok_and(|profiles| profiles.iter().all(|(_, _, own)| own.profile.exact))
    }

    /// Those whose allocation changed by more than its rounding, by how much.
    pub fn centres(self) -> Result<Vec<CentreChange>, NoProfiles> {
        let mut changes = by_key(self.profiles()?);
        changes.retain(|change| change.alloc.is_real());
        changes.sort_by_key(|change| Reverse(change.alloc.size()));
        Ok(changes)
    }

    pub fn modules(self) -> Result<Vec<NamedChange>, NoProfiles> {
        let mut modules: IndexMap<String, Change> = IndexMap::new();
        for CentreChange { key, alloc, .. } in by_key(self.profiles()?) {
            let sum = modules.entry(key.qualified_module()).or_default();
            sum.add(Side::Base, alloc.base, alloc.error);
            sum.add(Side::New, alloc.new, 0);
        }
        Ok(largest_first(modules))
    }

    /// What people are shown: with the line that it has now, if it stands for one lambda.
    pub fn title_of(self, change: &CentreChange) -> String {
        match (&change.base_ids[..], &change.new_ids[..]) {
            ([] | [_], &[only]) => self.new.links.centres().title(only).into_owned(),
            (&[only], []) => self.base.links.centres().title(only).into_owned(),
            _ => change.key.name.clone(),
        }
    }
}

/// All the centres of both profiles, changed or not.
pub(super) fn by_key(profiles: Profiles) -> Vec<CentreChange> {
    let mut changes: IndexMap<Key, CentreChange> = IndexMap::new();
    for (side, centres, own) in profiles {
        let errors = rounding_errors(own);
        for (local, &id) in own
            .centres
            .iter_enumerated()
            .filter(|&(_, &id)| !centres[id].is_overhead())
        {
            let change = changes
                .entry(Key::of_centre(centres, id))
                .or_insert_with_key(|key| CentreChange {
                    key: key.clone(),
                    alloc: Change::default(),
                    entries: Change::default(),
                    base_ids: Vec::new(),
                    new_ids: Vec::new(),
                });
            let cost = own.profile.costs[local];
            change.alloc.add(side, cost.alloc, errors[local]);
            change.entries.add(side, cost.entries, 0);
            match side {
                Side::Base => change.base_ids.push(id),
                Side::New => change.new_ids.push(id),
            }
        }
    }
    changes.into_values().collect()
}

/// A centre with a hundredth of all bytes has a percentage of its own. Any other is the sum of its
/// stacks' percentages, each of them rounded.
fn rounding_errors(own: &CostProfile) -> IndexVec<LocalCentreId, u64> {
    let profile = &own.profile;
    let error_of_one = own.alloc_scale().of(0).error;
    let mut errors = index_vec![0; profile.centres.len()];
    if error_of_one == 0 {
        return errors;
    }
    let hundredth = profile.total_alloc / 100;
    for stack in &profile.stacks {
        errors[stack.centre] = hundredth.min(errors[stack.centre] + error_of_one);
    }
    for (error, cost) in errors.iter_mut().zip(&profile.costs) {
        if cost.alloc > hundredth {
            *error = error_of_one;
        }
    }
    errors
}
