//! Turns the stacks of an eventlog, which are lists of centre ids, into the tree that a `.prof` has.

use foldhash::HashMap;
use index_vec::IndexVec;

use crate::{Centre, Cost, LocalCentreId, Profile, Stack, StackId};

/// Longer labels are cut as the runtime cuts them; the tree has the rest.
const LABEL_BYTES: usize = 120;

/// Stacks are numbered in the order in which they are met, which is not GHC's.
pub struct StackTree {
    defined: HashMap<u32, Centre>,
    centres: IndexVec<LocalCentreId, Centre>,
    centre_ids: HashMap<u32, LocalCentreId>,
    stacks: IndexVec<StackId, Stack>,
    children: HashMap<(StackId, u32), StackId>,
}

const ROOT: StackId = StackId::from_raw_unchecked(0);

impl StackTree {
    pub fn new(defined: HashMap<u32, Centre>) -> Self {
        let main = Centre {
            module: "MAIN".to_owned(),
            name: "MAIN".to_owned(),
            source: "<built-in>".to_owned(),
        };
        let root = Stack {
            parent: None,
            centre: LocalCentreId::new(0),
            number: Some(0),
            own: Cost::default(),
        };
        Self {
            defined,
            centres: vec![main].into(),
            centre_ids: HashMap::default(),
            stacks: vec![root].into(),
            children: HashMap::default(),
        }
    }

    /// `ids` are four bytes each, innermost first, without `MAIN`.
    fn stack(&mut self, ids: &[u8]) -> StackId {
        ids.as_chunks()
            .0
            .iter()
            .rev()
            .map(|&id| u32::from_be_bytes(id))
            .fold(ROOT, |parent, id| {
                *self.children.entry((parent, id)).or_insert_with(|| {
                    let unknown = || Centre {
                        module: String::new(),
                        name: format!("<centre {id}>"),
                        source: String::new(),
                    };
                    let centre = *self
                        .centre_ids
                        .entry(id)
                        .or_insert_with(|| self.centres.push(self.defined.remove(&id).unwrap_or_else(unknown)));
                    let number = Some(self.stacks.next_idx().raw());
                    self.stacks.push(Stack {
                        parent: Some(parent),
                        centre,
                        number,
                        own: Cost::default(),
                    })
                })
            })
    }

    /// Time spent idle or collecting is left out, as it is from a `.prof`.
    pub fn add_ticks(&mut self, ids: &[u8], ticks: u64) {
        let stack = self.stack(ids);
        if !self.centres[self.stacks[stack].centre].is_overhead() {
            self.stacks[stack].own.ticks += ticks;
        }
    }

    /// The label that a `.hp` file would give the stack.
    pub fn label(&mut self, ids: &[u8]) -> String {
        let mut stack = self.stack(ids);
        let mut label = if stack == ROOT {
            "MAIN".to_owned()
        } else {
            format!("({})", stack.raw())
        };
        while let Some(parent) = self.stacks[stack].parent {
            label.extend(self.centres[self.stacks[stack].centre].label_parts());
            if parent != ROOT {
                label.push_str(if label.len() < LABEL_BYTES { "/" } else { "..." });
            }
            stack = if label.ends_with("...") { ROOT } else { parent };
        }
        label
    }

    /// `None` if no stack was met.
    pub fn finish(self, command: String, tick_nanoseconds: u64) -> Option<Profile> {
        let mut below: IndexVec<StackId, Vec<StackId>> = self.stacks.iter().map(|_| Vec::new()).collect();
        for (id, stack) in self.stacks.iter_enumerated().rev() {
            stack.parent.into_iter().for_each(|parent| below[parent].push(id));
        }
        let mut profile = Profile {
            command,
            tick_nanoseconds,
            exact: true,
            centres: self.centres,
            ..Profile::default()
        };
        let mut pending = vec![(ROOT, None)];
        while let Some((id, parent)) = pending.pop() {
            let placed = profile.stacks.push(Stack {
                parent,
                ..self.stacks[id]
            });
            pending.extend(below[id].iter().map(|&child| (child, Some(placed))));
            profile.total_ticks += self.stacks[id].own.ticks;
        }
        profile.seconds = profile.total_ticks as f64 * tick_nanoseconds as f64 / 1e9;
        profile.sum_costs();
        (profile.stacks.len() > 1).then_some(profile)
    }
}
