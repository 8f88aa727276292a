//! Finds the stacks that `-hc` labels spell, where their numbers are of another execution.
//!
//! Thousands of stacks can share an innermost name, so labels and stacks are narrowed down together,
//! one name at a time.

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use thunkscope_formats::{BandId, Centre, Heap, LocalCentreId, NumberedLabel, StackId};

use super::stacks::{ByBand, StackLinks, peaks_by_centre, spells};
use crate::model::{CentreId, CostProfile};

/// The bands that have one text.
struct Spelling<'a> {
    label: NumberedLabel<'a>,
    /// Those that are whole, innermost first.
    names: Vec<&'a str>,
    bands: Vec<BandId>,
}

#[derive(Clone, Copy)]
struct Candidate {
    stack: StackId,
    /// The stack above it whose centre is the next to compare.
    next: StackId,
}

/// Spellings and stacks whose first `depth` names agree.
#[derive(Default)]
struct Group<'a> {
    depth: usize,
    spellings: Vec<Spelling<'a>>,
    candidates: Vec<Candidate>,
}

/// `None` if the label was cut within it.
pub fn innermost_name(label: &str) -> Option<&str> {
    match NumberedLabel::parse(label) {
        Some(numbered) => numbered.innermost(),
        None => Some(label),
    }
}

pub fn link(own: &CostProfile, heap: &Heap) -> StackLinks {
    let profile = &own.profile;
    let names: IndexVec<LocalCentreId, String> = profile.centres.iter().map(Centre::label).collect();
    let mut centres = centres_by_name(own, &names, heap);
    let mut stacks: ByBand<StackId> = index_vec![None; heap.labels().len()];
    if let Some(root) = heap.labels().position(|label| label == "MAIN") {
        stacks[root] = profile.stacks.indices().next();
    }

    let mut pending = vec![Group {
        depth: 0,
        spellings: spellings(heap),
        candidates: profile
            .stacks
            .indices()
            .map(|stack| Candidate { stack, next: stack })
            .collect(),
    }];
    while let Some(group) = pending.pop() {
        let mut by_next_name: HashMap<&str, Group> = HashMap::default();
        for spelling in group.spellings {
            match spelling.names.get(group.depth) {
                Some(&name) => by_next_name.entry(name).or_default().spellings.push(spelling),
                None => settle(own, &spelling, &group.candidates, &mut stacks, &mut centres),
            }
        }
        for Candidate { stack, next } in group.candidates {
            let compared = &profile.stacks[next];
            if let Some(narrower) = by_next_name.get_mut(&*names[compared.centre])
                && let Some(next) = compared.parent
            {
                narrower.candidates.push(Candidate { stack, next });
            }
        }
        for narrower in by_next_name
            .into_values()
            .filter(|narrower| !narrower.candidates.is_empty())
        {
            pending.push(Group {
                depth: group.depth + 1,
                ..narrower
            });
        }
    }
    StackLinks {
        profile: own.id,
        is_same_execution: false,
        peaks: peaks_by_centre(heap, &centres),
        stacks,
        centres,
    }
}

/// For each band, the only centre with its innermost name.
fn centres_by_name(own: &CostProfile, names: &IndexVec<LocalCentreId, String>, heap: &Heap) -> ByBand<CentreId> {
    let by_name = names
        .iter()
        .map(String::as_str)
        .zip(own.centres.iter().copied())
        .into_group_map();
    let sole_centre = |label: &String| {
        let centres = by_name.get(innermost_name(label)?)?;
        centres.iter().copied().all_equal_value().ok()
    };
    heap.labels().iter().map(sole_centre).collect()
}

fn spellings(heap: &Heap) -> Vec<Spelling<'_>> {
    let mut by_text: HashMap<(&str, bool), Spelling> = HashMap::default();
    for (band, text) in heap.labels().iter_enumerated() {
        let Some(label) = NumberedLabel::parse(text) else {
            continue;
        };
        let spelling = by_text.entry((label.text, label.cut)).or_insert_with(|| Spelling {
            label,
            names: label.names().into_iter().filter(|&name| name != "…").collect(),
            bands: Vec::new(),
        });
        spelling.bands.push(band);
    }
    by_text.into_values().collect()
}

/// Several stacks may spell a cut label, and still agree on its centre.
fn settle(
    own: &CostProfile,
    spelling: &Spelling,
    candidates: &[Candidate],
    stacks: &mut ByBand<StackId>,
    centres: &mut ByBand<CentreId>,
) {
    let mut spelled = candidates.iter().map(|candidate| candidate.stack).collect_vec();
    spelled.retain(|&stack| spells(&own.profile, stack, &spelling.label));
    if spelled.is_empty() {
        return;
    }
    let stack = spelled.iter().copied().exactly_one().ok();
    let centre = spelled.iter().map(|&stack| own.centre_of(stack)).all_equal_value().ok();
    for &band in &spelling.bands {
        stacks[band] = stack;
        centres[band] = centre;
    }
}
