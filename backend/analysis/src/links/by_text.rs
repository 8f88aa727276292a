//! Finds the stacks that `-hc` labels spell, where their numbers are of another execution.
//!
//! Thousands of stacks can share an innermost name, so labels and stacks are narrowed down together,
//! one name at a time.

use foldhash::HashMap;
use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_formats::{BandId, Heap, LocalCentreId, NumberedLabel, StackId};

use super::stacks::{HeapLinks, spells};
use crate::run::LinkedProfile;

/// The bands that have one text.
struct Text<'a> {
    label: NumberedLabel<'a>,
    /// Those that are whole, innermost first.
    names: Vec<&'a str>,
    bands: Vec<BandId>,
}

/// Texts and stacks whose first `depth` names agree.
struct Group<'a> {
    depth: usize,
    texts: Vec<Text<'a>>,
    /// Each with the stack that its next name is of.
    stacks: Vec<(StackId, StackId)>,
}

pub fn link(linked: &LinkedProfile, heap: &Heap, links: &mut HeapLinks) {
    let profile = &linked.profile;
    let names: IndexVec<LocalCentreId, String> = profile.centres.iter().map(|centre| centre.label()).collect();
    let centres_named = names
        .iter()
        .zip(&linked.centres)
        .map(|(name, &centre)| (&**name, centre))
        .into_group_map();
    let mut texts: HashMap<(&str, bool), Text> = HashMap::default();
    for (band, text) in heap.labels().iter_enumerated() {
        let label = NumberedLabel::parse(text);
        let named = label
            .map_or(Some(&**text), |label| label.innermost())
            .and_then(|name| centres_named.get(name));
        links.centres[band] = named.and_then(|centres| centres.iter().copied().all_equal_value().ok());
        if let Some(label) = label {
            let names = || label.names().into_iter().filter(|&name| name != "…").collect();
            texts
                .entry((label.text, label.cut))
                .or_insert_with(|| Text {
                    label,
                    names: names(),
                    bands: Vec::new(),
                })
                .bands
                .push(band);
        } else if text == "MAIN" {
            links.stacks[band] = profile.stacks.indices().next();
        }
    }

    let stacks = profile.stacks.indices().map(|stack| (stack, stack)).collect();
    let mut pending = vec![Group {
        depth: 0,
        texts: texts.into_values().collect(),
        stacks,
    }];
    while let Some(Group { depth, texts, stacks }) = pending.pop() {
        let mut below: HashMap<&str, Group> = HashMap::default();
        for text in texts {
            match text.names.get(depth) {
                Some(&name) => below
                    .entry(name)
                    .or_insert_with(|| Group {
                        depth: depth + 1,
                        texts: Vec::new(),
                        stacks: Vec::new(),
                    })
                    .texts
                    .push(text),
                None => settle(linked, &text, &stacks, links),
            }
        }
        for (stack, at) in stacks {
            if let (Some(group), Some(parent)) = (
                below.get_mut(&*names[profile.stacks[at].centre]),
                profile.stacks[at].parent,
            ) {
                group.stacks.push((stack, parent));
            }
        }
        pending.extend(below.into_values().filter(|group| !group.stacks.is_empty()));
    }
}

/// Several stacks may spell a cut label, and still agree on its centre.
fn settle(linked: &LinkedProfile, text: &Text, candidates: &[(StackId, StackId)], links: &mut HeapLinks) {
    let spelled = candidates
        .iter()
        .map(|&(stack, _)| stack)
        .filter(|&stack| spells(&linked.profile, stack, &text.label))
        .collect_vec();
    let centre = spelled
        .iter()
        .map(|&stack| linked.centre_of(stack))
        .all_equal_value()
        .ok();
    for &band in text.bands.iter().filter(|_| !spelled.is_empty()) {
        (links.stacks[band], links.centres[band]) = ((spelled.len() == 1).then_some(spelled[0]), centre);
    }
}
