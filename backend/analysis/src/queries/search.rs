//! One search over everything in a run that has a name.

use std::cmp::Reverse;

use itertools::Itertools;
use thunkscope_formats::BandId;
use thunkscope_ghc_core::Definition;

use super::Pattern;
use crate::run::{CentreId, LinkedHeap, Run};

/// The best few of each kind: exact names first, and then the dearest.
#[derive(Default)]
pub struct Hits<'a> {
    pub centres: Vec<CentreId>,
    pub bindings: Vec<Definition>,
    pub bands: Vec<(&'a LinkedHeap, BandId)>,
    pub closure_types: Vec<String>,
    pub modules: Vec<&'a str>,
}

impl Run {
    pub fn search(&self, text: &str, each: usize) -> Hits<'_> {
        let (pattern, text) = (Pattern::new(text), text.trim());
        if pattern.is_empty() {
            return Hits::default();
        }
        let closeness = |name: &str| {
            Reverse((
                name == text || name.rsplit('.').next() == Some(text),
                pattern.matches(name),
            ))
        };
        let centres = self
            .centres
            .indices()
            .filter(|&id| pattern.matches_in(&self.centres[id].module, &self.centres[id].name));
        let bindings = self
            .binding_table(None, text, 1)
            .rows
            .into_iter()
            .map(|row| row.definition);
        let bands = self
            .heaps
            .iter()
            .flat_map(|linked| linked.heap.bands().map(move |band| (linked, band)));
        let bands = bands.filter(|&(linked, band)| pattern.matches(&self.band_label(linked, band)));
        let modules = self
            .centres
            .iter()
            .map(|centre| &*centre.module)
            .chain(self.program.modules.iter().map(|module| module.name()));
        Hits {
            centres: centres
                .k_smallest_by_key(each, |&id| (closeness(&self.centres[id].name), Reverse(self.alloc(id))))
                .collect(),
            bindings: bindings
                .sorted_by_key(|&definition| closeness(self.bare_name(definition)))
                .take(each)
                .collect(),
            bands: bands
                .k_smallest_by_key(each, |&(linked, band)| Reverse(linked.heap.peaks()[band]))
                .collect(),
            closure_types: self
                .closure_table(text, None, 1)
                .rows
                .into_iter()
                .take(each)
                .map(|row| row.label)
                .collect(),
            modules: modules
                .unique()
                .filter(|module| pattern.matches(module))
                .k_smallest_by_key(each, |&module| (module.len(), module))
                .collect(),
        }
    }
}
