//! Pairs a heap profile with the `.prof` of the same execution, and its bands with stacks.
//!
//! The numbers in labels mean something only within one execution, so each is checked against the
//! label's text before it is believed.

use foldhash::HashMap;
use index_vec::{IndexVec, index_vec};
use thunkscope_formats::{
    BandId, Breakdown, Centre, DescriptionLabel, Heap, NumberedLabel, Profile, RetainerSet, StackId,
};

use super::by_text;
use crate::run::{CentreId, LinkedHeap, LinkedProfile, ProfileId, Run};

#[derive(Debug, Default)]
pub struct HeapLinks {
    /// The profile that `stacks` and `retainer_sets` refer to.
    pub profile: Option<ProfileId>,
    /// Whether that profile's numbers agree with the labels. If not, stacks are found by their text.
    pub same_execution: bool,
    pub stacks: IndexVec<BandId, Option<StackId>>,
    /// Each `-hc` band's innermost centre, which may be clear where its stack is not.
    pub centres: IndexVec<BandId, Option<CentreId>>,
    /// The largest band of each centre.
    pub peaks: HashMap<CentreId, u64>,
    /// Which of the run's traces has the info tables of a `-hi` profile.
    pub trace: Option<usize>,
    /// The modules whose STG has other uniques than this `-hd` or `-hi` profile.
    pub recompiled: Vec<String>,
}

impl Run {
    pub(crate) fn heap_links<'a>(&self, linked: &'a LinkedHeap) -> &'a HeapLinks {
        linked.links.get_or_init(|| {
            let count = linked.heap.labels().len();
            let mut links = HeapLinks {
                stacks: index_vec![None; count],
                centres: index_vec![None; count],
                ..HeapLinks::default()
            };
            match linked.heap.breakdown {
                Breakdown::CostCentre => self.link_stacks(&linked.heap, &mut links),
                Breakdown::Retainer => {
                    links.profile = self
                        .profiles
                        .position(|profile| lists_sets(&profile.profile, &linked.heap))
                }
                Breakdown::Description => {
                    links.recompiled = self.recompiled_modules(
                        linked
                            .heap
                            .labels()
                            .iter()
                            .filter_map(|label| DescriptionLabel::parse(label)),
                    )
                }
                Breakdown::InfoTable => {
                    links.trace = self.trace_with_tables(linked.file, &linked.heap);
                    let tables = linked
                        .heap
                        .labels()
                        .iter()
                        .filter_map(|label| self.traces[links.trace?].1.info_table(label));
                    let closures = tables.filter(|table| table.constructor().is_none());
                    links.recompiled = self.recompiled_modules(closures.map(|table| DescriptionLabel {
                        module: table.module,
                        name: table.closure(),
                    }));
                }
                _ => {}
            }
            links
        })
    }

    fn link_stacks(&self, heap: &Heap, links: &mut HeapLinks) {
        let by_number = self
            .profiles
            .iter_enumerated()
            .filter_map(|(id, linked)| Some((id, stacks_by_number(&linked.profile, heap)?)));
        let best = by_number.min_by_key(|(id, stacks)| {
            let same_command = self.profiles[*id].profile.command.starts_with(&heap.command);
            (stacks.iter().filter(|stack| stack.is_none()).count(), !same_command)
        });
        if let Some((id, stacks)) = best {
            links.centres = stacks
                .iter()
                .map(|stack| stack.map(|stack| self.profiles[id].centre_of(stack)))
                .collect();
            (links.profile, links.same_execution, links.stacks) = (Some(id), true, stacks);
        } else if let Some(lead) = self.cost_profiles().next() {
            links.profile = Some(ProfileId::new(0));
            by_text::link(lead, heap, links);
        }
        for (band, centre) in links.centres.iter_enumerated() {
            if let Some(centre) = centre {
                let peak = links.peaks.entry(*centre).or_default();
                *peak = heap.peaks()[band].max(*peak);
            }
        }
    }

    /// One name that the STG lacks shows that all the module's uniques are another compilation's.
    fn recompiled_modules<'a>(&self, labels: impl Iterator<Item = DescriptionLabel<'a>>) -> Vec<String> {
        let has_uniques = |module: &str| {
            self.modules_named(module)
                .any(|id| self.program[id].stg_dump().is_some_and(|stg| stg.dialect.has_uniques))
        };
        let is_stranger = |label: &DescriptionLabel| has_uniques(label.module) && self.is_unknown_closure(label);
        let mut modules: Vec<String> = labels
            .filter(is_stranger)
            .map(|label| label.module.to_owned())
            .collect();
        modules.sort();
        modules.dedup();
        modules
    }

    /// The stack that a `-hc` band stands for.
    pub fn stack_of_band(&self, linked: &LinkedHeap, band: BandId) -> Option<(&LinkedProfile, StackId)> {
        let links = self.heap_links(linked);
        Some((&self.profiles[links.profile?], links.stacks[band]?))
    }

    /// A `-hc` band's innermost centre.
    pub fn centre_of_band(&self, linked: &LinkedHeap, band: BandId) -> Option<CentreId> {
        self.heap_links(linked).centres[band]
    }

    /// The stacks that keep a `-hr` band alive.
    pub fn retainers_of_band(&self, linked: &LinkedHeap, band: BandId) -> Option<&RetainerSet> {
        let profile = &self.profiles[self.heap_links(linked).profile?].profile;
        retainer_set(profile, &NumberedLabel::parse(&linked.heap.labels()[band])?)
    }

    /// A band's label, with a `-hc` stack in full where the runtime cut it short, and a `-hi` address named.
    pub fn whole_label(&self, linked: &LinkedHeap, band: BandId) -> String {
        let label = &linked.heap.labels()[band];
        match (NumberedLabel::parse(label), self.stack_of_band(linked, band)) {
            (Some(NumberedLabel { number, cut: true, .. }), Some((profile, stack))) => {
                let names: Vec<String> = without_root(&profile.profile, stack).map(Centre::label).collect();
                format!("({number}){}", names.join("/"))
            }
            _ => self.band_label(linked, band).into_owned(),
        }
    }
}

/// `None` if any number names a stack with other text. Built-in stacks are missing from most reports.
fn stacks_by_number(profile: &Profile, heap: &Heap) -> Option<IndexVec<BandId, Option<StackId>>> {
    let mut stacks: IndexVec<BandId, Option<StackId>> = index_vec![None; heap.labels().len()];
    let mut bands: HashMap<u32, (BandId, NumberedLabel, bool)> = HashMap::default();
    for (band, label) in heap.labels().iter_enumerated() {
        match NumberedLabel::parse(label) {
            Some(label) => drop(bands.insert(label.number, (band, label, false))),
            None if label == "MAIN" => stacks[band] = profile.stacks.indices().next(),
            None => {}
        }
    }
    for (id, stack) in profile.stacks.iter_enumerated() {
        if let Some((band, label, is_listed)) = bands.get_mut(&stack.number?) {
            *is_listed = true;
            stacks[*band] = stacks[*band].or(spells(profile, id, label).then_some(id));
        }
    }
    let agrees = bands
        .values()
        .all(|&(band, _, is_listed)| !is_listed || stacks[band].is_some());
    (agrees && bands.values().any(|&(.., is_listed)| is_listed)).then_some(stacks)
}

fn without_root(profile: &Profile, stack: StackId) -> impl Iterator<Item = &Centre> {
    profile
        .path(stack)
        .map(|centre| &profile.centres[centre])
        .filter(|centre| centre.name != "MAIN" || centre.module != "MAIN")
}

pub(super) fn spells(profile: &Profile, stack: StackId, label: &NumberedLabel) -> bool {
    let mut rest = label.text;
    let parts = without_root(profile, stack).enumerate().flat_map(|(index, centre)| {
        [if index > 0 { "/" } else { "" }]
            .into_iter()
            .chain(centre.label_parts())
    });
    for part in parts {
        match rest.strip_prefix(part) {
            Some(after) => rest = after,
            None => return label.cut && part.starts_with(rest),
        }
    }
    rest.is_empty()
}

fn retainer_set<'a>(profile: &'a Profile, label: &NumberedLabel) -> Option<&'a RetainerSet> {
    let sets = &profile.retainer_sets;
    Some(&sets[sets.binary_search_by_key(&label.number, |set| set.number).ok()?])
}

fn lists_sets(profile: &Profile, heap: &Heap) -> bool {
    let agrees = |set: &RetainerSet, label: &NumberedLabel| {
        let innermost = set.stacks.iter().map(|stack| {
            stack
                .first()
                .map_or("MAIN", |centre| thunkscope_ghc_core::names::unqualified(centre))
        });
        innermost.collect::<Vec<_>>().join(",").starts_with(label.text)
    };
    let labels = heap.labels().iter().filter_map(|label| NumberedLabel::parse(label));
    let listed: Vec<bool> = labels
        .filter_map(|label| Some(agrees(retainer_set(profile, &label)?, &label)))
        .collect();
    !listed.is_empty() && listed.iter().all(|&agrees| agrees)
}
