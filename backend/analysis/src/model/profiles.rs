//! A cost-centre profile, in terms of the run's centres.

use std::sync::OnceLock;

use foldhash::HashMap;
use index_vec::IndexVec;
use thunkscope_formats::{Cost, LocalCentreId, Profile, StackId};

use super::centres::{CentreId, Centres};
use super::files::FileId;
use super::quantity::{Certainty, Quantity, Scale, Unit};

index_vec::define_index_type! { pub struct ProfileId = u32; }

/// It is as large as its own file, since a run may have thousands of unrelated profiles.
#[derive(Debug)]
pub struct CostProfile {
    pub id: ProfileId,
    pub file: FileId,
    pub profile: Profile,
    /// The run's id for each of the profile's centres.
    pub centres: IndexVec<LocalCentreId, CentreId>,
    local_ids: HashMap<CentreId, LocalCentreId>,
    program_alloc: u64,
    inherited: OnceLock<IndexVec<StackId, Cost>>,
    inherited_by_centre: OnceLock<IndexVec<LocalCentreId, Cost>>,
}

impl CostProfile {
    pub(super) fn new(id: ProfileId, file: FileId, profile: Profile, all_centres: &mut Centres) -> Self {
        let centres: IndexVec<_, _> = profile.centres.iter().map(|centre| all_centres.add(centre)).collect();
        let mut program_alloc = profile.total_alloc;
        for (centre, cost) in profile.centres.iter().zip(&profile.costs) {
            if centre.is_overhead() {
                program_alloc = program_alloc.saturating_sub(cost.alloc);
            }
        }
        Self {
            id,
            file,
            local_ids: centres.iter_enumerated().map(|(local, &id)| (id, local)).collect(),
            profile,
            centres,
            program_alloc,
            inherited: OnceLock::new(),
            inherited_by_centre: OnceLock::new(),
        }
    }

    /// As opposed to retainer sets alone.
    pub fn has_costs(&self) -> bool {
        !self.centres.is_empty()
    }

    /// An eventlog's profile counts neither bytes nor entries.
    pub fn has_alloc(&self) -> bool {
        self.has_costs() && self.profile.has_alloc()
    }

    /// The total without the runtime's own centres, which only `-pa` and `-pj` include.
    pub fn program_alloc(&self) -> u64 {
        self.program_alloc
    }

    pub fn lists(&self, centre: CentreId) -> bool {
        self.local_ids.contains_key(&centre)
    }

    /// Without that of its callees.
    pub fn cost(&self, centre: CentreId) -> Cost {
        let local = self.local_ids.get(&centre);
        local.map(|&local| self.profile.costs[local]).unwrap_or_default()
    }

    /// With all that it calls, counting recursion once.
    pub fn inherited_cost(&self, centre: CentreId) -> Cost {
        let costs = self.inherited_by_centre.get_or_init(|| self.sum_inherited_costs());
        self.local_ids
            .get(&centre)
            .map(|&local| costs[local])
            .unwrap_or_default()
    }

    /// The centres of the program itself, without the runtime's.
    pub fn program_costs(&self) -> impl Iterator<Item = (CentreId, Cost)> {
        let own = self
            .profile
            .centres
            .indices()
            .filter(|&local| !self.profile.centres[local].is_overhead());
        own.map(|local| (self.centres[local], self.profile.costs[local]))
    }

    pub fn alloc_scale(&self) -> Scale {
        if self.profile.exact {
            return Scale::exact(Unit::Allocated);
        }
        Scale {
            certainty: Certainty::Rounded,
            resolution: self.profile.total_alloc / 1000,
            ..Scale::exact(Unit::Allocated)
        }
    }

    pub fn time_scale(&self) -> Scale {
        Scale {
            factor: self.profile.tick_nanoseconds,
            ..Scale::exact(Unit::Time)
        }
    }

    /// `None` if this profile does not count them.
    pub fn allocated(&self, bytes: u64) -> Option<Quantity> {
        self.has_alloc().then(|| self.alloc_scale().of(bytes))
    }

    /// `None` if this profile does not count them.
    pub fn entered(&self, entries: u64) -> Option<Quantity> {
        self.has_alloc().then(|| Quantity::entries(entries))
    }

    pub fn centre_of(&self, stack: StackId) -> CentreId {
        self.centres[self.profile.stacks[stack].centre]
    }

    /// Each stack's cost with that of all below it.
    pub fn inherited(&self) -> &IndexVec<StackId, Cost> {
        self.inherited.get_or_init(|| self.profile.inherited())
    }

    /// The centres of a stack, innermost first.
    pub fn path(&self, stack: StackId) -> impl Iterator<Item = CentreId> {
        self.profile.path(stack).map(|centre| self.centres[centre])
    }

    /// Calls `visit` for each stack, with whether its centre also occurs further up.
    pub fn for_each_stack(&self, mut visit: impl FnMut(StackId, bool)) {
        let stacks = &self.profile.stacks;
        let mut open: Vec<StackId> = Vec::new();
        let mut times_open: IndexVec<LocalCentreId, u32> = index_vec::index_vec![0; self.centres.len()];
        for (id, stack) in stacks.iter_enumerated() {
            while let Some(closed) = open.pop_if(|last| Some(*last) != stack.parent) {
                times_open[stacks[closed].centre] -= 1;
            }
            visit(id, times_open[stack.centre] > 0);
            times_open[stack.centre] += 1;
            open.push(id);
        }
    }

    fn sum_inherited_costs(&self) -> IndexVec<LocalCentreId, Cost> {
        let mut costs = index_vec::index_vec![Cost::default(); self.centres.len()];
        self.for_each_stack(|stack, is_recursive| {
            if !is_recursive {
                costs[self.profile.stacks[stack].centre] += self.inherited()[stack];
            }
        });
        // Rounded percentages can sum to less than the flat table's figure.
        for (inherited, own) in costs.iter_mut().zip(&self.profile.costs) {
            inherited.alloc = inherited.alloc.max(own.alloc);
        }
        costs
    }
}
