//! A time and allocation profile: a tree of cost-centre stacks.

use std::ops::{AddAssign, RangeInclusive};

use index_vec::IndexVec;
use serde::Serialize;
use utoipa::ToSchema;

index_vec::define_index_type! {
    /// A cost centre within one [`Profile`].
    pub struct LocalCentreId = u32;
}

index_vec::define_index_type! {
    /// A node of a [`Profile`]'s tree.
    pub struct StackId = u32;
}

/// All three parts make a centre's identity: `CAF` and `go` recur in every module.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Centre {
    pub module: String,
    pub name: String,
    /// As printed; empty before GHC 8.0.2. See [`SourceSpan`](crate::SourceSpan).
    pub source: String,
}

impl Centre {
    /// As heap profiles show it: `CAF` alone would say nothing, so it keeps its module.
    pub fn label(&self) -> String {
        self.label_parts().concat()
    }

    /// Whether it is one of the runtime's own, which reports normally leave out.
    pub fn is_overhead(&self) -> bool {
        let builtins = [
            ("GC", "GC"),
            ("SYSTEM", "SYSTEM"),
            ("IDLE", "IDLE"),
            ("PROFILING", "OVERHEAD_of"),
            ("MAIN", "DONT_CARE"),
        ];
        builtins.contains(&(&self.module, &self.name))
    }

    pub fn label_parts(&self) -> [&str; 3] {
        if self.name == "CAF" {
            [&self.module, ".", "CAF"]
        } else {
            ["", "", &self.name]
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Cost {
    pub entries: u64,
    /// Bytes allocated, whether or not they stayed live.
    pub alloc: u64,
    pub ticks: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.entries = self.entries.saturating_add(other.entries);
        self.alloc = self.alloc.saturating_add(other.alloc);
        self.ticks = self.ticks.saturating_add(other.ticks);
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Stack {
    pub parent: Option<StackId>,
    /// The innermost centre.
    pub centre: LocalCentreId,
    /// The `no.` column, by which `-hc` bands refer to the stack. JSON reports have none.
    pub number: Option<u32>,
    /// Without the cost of the stacks below it.
    pub own: Cost,
}

/// The stacks that keep one `-hr` band alive.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RetainerSet {
    pub number: u32,
    /// Each is `Module.name` of its centres, innermost first; `MAIN` is the empty stack.
    pub stacks: Vec<Vec<String>>,
}

#[derive(Debug, Default)]
pub struct Profile {
    pub command: String,
    /// The lines that it takes up, if its file has others too.
    pub lines: Option<RangeInclusive<u64>>,
    pub total_alloc: u64,
    pub total_ticks: u64,
    pub seconds: f64,
    /// How much CPU time one tick stands for.
    pub tick_nanoseconds: u64,
    /// False for plain `-p`, whose bytes and ticks are derived from rounded percentages.
    pub exact: bool,
    pub centres: IndexVec<LocalCentreId, Centre>,
    /// Each centre's own cost over all its stacks.
    pub costs: IndexVec<LocalCentreId, Cost>,
    /// In depth-first order: a stack is followed at once by all that lie below it. Empty when the
    /// file holds retainer sets alone.
    pub stacks: IndexVec<StackId, Stack>,
    /// In the order of their numbers.
    pub retainer_sets: Vec<RetainerSet>,
}

impl Profile {
    /// An eventlog tells stacks and time, but not what they allocate.
    pub fn has_alloc(&self) -> bool {
        self.total_alloc > 0
    }

    pub fn has_stack_numbers(&self) -> bool {
        self.stacks.first().is_some_and(|stack| stack.number.is_some())
    }

    /// The centres of a stack, innermost first.
    pub fn path(&self, stack: StackId) -> impl Iterator<Item = LocalCentreId> {
        std::iter::successors(Some(stack), |&stack| self.stacks[stack].parent).map(|stack| self.stacks[stack].centre)
    }

    /// Each stack's cost together with that of all below it.
    pub fn inherited(&self) -> IndexVec<StackId, Cost> {
        let mut costs: IndexVec<StackId, Cost> = self.stacks.iter().map(|stack| stack.own).collect();
        for (id, stack) in self.stacks.iter_enumerated().rev() {
            if let Some(parent) = stack.parent {
                let below = costs[id];
                costs[parent] += below;
            }
        }
        costs
    }

    pub(crate) fn sum_costs(&mut self) {
        self.costs = index_vec::index_vec![Cost::default(); self.centres.len()];
        for stack in &self.stacks {
            self.costs[stack.centre] += stack.own;
        }
    }
}
