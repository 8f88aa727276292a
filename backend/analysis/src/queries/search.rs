//! One search over everything in a selection that has a name.

use std::cmp::Reverse;

use itertools::Itertools;
use thunkscope_formats::BandId;
use thunkscope_ghc_core::Definition;

use super::pattern::Pattern;
use super::rows::RowQuery;
use super::{allocation, bindings, closures};
use crate::links::{Expression, LinkedHeap, Links};
use crate::model::{CentreId, Object};

/// The best few of each kind: exact names first, and then the costliest.
#[derive(Default)]
pub struct Hits<'a> {
    pub expressions: Vec<&'a Expression>,
    pub centres: Vec<CentreId>,
    pub bindings: Vec<Definition>,
    pub bands: Vec<(LinkedHeap<'a>, BandId)>,
    pub objects: Vec<Object>,
    pub modules: Vec<&'a str>,
}

pub fn search<'a>(links: &'a Links, text: &str, of_each_kind: usize) -> Hits<'a> {
    let search = Search {
        links,
        text: text.trim(),
        pattern: Pattern::new(text),
        count: of_each_kind,
    };
    if search.pattern.is_empty() {
        return Hits::default();
    }
    let rows = RowQuery {
        filter: search.text.to_owned(),
        ..RowQuery::default()
    };
    let objects = closures::table(links, None, &rows)
        .rows
        .into_iter()
        .map(|row| row.object);
    let expressions = links
        .samples()
        .into_iter()
        .flat_map(|samples| allocation::matching(samples, &rows));
    Hits {
        expressions: expressions.take(of_each_kind).collect(),
        centres: search.centres(),
        bindings: search.bindings(&rows),
        bands: search.bands(),
        objects: objects.take(of_each_kind).collect(),
        modules: search.modules(),
    }
}

struct Search<'a, 't> {
    links: &'a Links,
    text: &'t str,
    pattern: Pattern,
    count: usize,
}

impl<'a> Search<'a, '_> {
    /// Least for the very name, and less for a name that matches without its module.
    fn distance(&self, name: &str) -> impl Ord + use<> {
        let is_exact = name == self.text || name.rsplit('.').next() == Some(self.text);
        Reverse((is_exact, self.pattern.matches(name)))
    }

    fn centres(&self) -> Vec<CentreId> {
        let centres = self.links.centres().iter();
        let matching = centres.filter(|(_, centre)| self.pattern.matches_in(&centre.module, &centre.name));
        let best = matching.k_smallest_by_key(self.count, |&(id, centre)| {
            (self.distance(&centre.name), Reverse(self.links.alloc(id)))
        });
        best.map(|(id, _)| id).collect()
    }

    fn bindings(&self, rows: &RowQuery) -> Vec<Definition> {
        let matching = bindings::table(self.links, None, rows)
            .rows
            .into_iter()
            .map(|row| row.definition);
        let ranked = matching.sorted_by_key(|&definition| self.distance(self.links.build().bare_name(definition)));
        ranked.take(self.count).collect()
    }

    fn bands(&self) -> Vec<(LinkedHeap<'a>, BandId)> {
        let bands = self
            .links
            .all_heaps()
            .flat_map(|linked| linked.heap.bands().map(move |band| (linked, band)));
        let matching = bands.filter(|&(linked, band)| self.pattern.matches(&linked.label(band)));
        matching
            .k_smallest_by_key(self.count, |&(linked, band)| Reverse(linked.heap.peaks()[band]))
            .collect()
    }

    fn modules(&self) -> Vec<&'a str> {
        let with_centres = self.links.centres().iter().map(|(_, centre)| &*centre.module);
        let with_core = self.links.build().program.modules.iter().map(|module| module.name());
        let matching = with_centres
            .chain(with_core)
            .unique()
            .filter(|module| self.pattern.matches(module));
        matching
            .k_smallest_by_key(self.count, |&module| (module.len(), module))
            .collect()
    }
}
