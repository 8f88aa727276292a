//! The sites and cost centres behind a heap band, for every breakdown.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;
use thunkscope_formats::{BandId, Breakdown, ConstructorLabel, DescriptionLabel, NumberedLabel, split_module};
use thunkscope_ghc_core::explain::ClosureType;
use thunkscope_ghc_core::sites::{Cause, Constructor, Site};
use thunkscope_ghc_core::{Module, ModuleId, TypeName, names};

use super::provenance;
use crate::run::{CentreId, LinkedHeap, Run, SiteId};

/// A cost centre, or just its name where no profile tells more.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CentreRef {
    Known(CentreId),
    Named(String),
}

#[derive(Debug, Default)]
pub struct BandLinks {
    /// Candidates, the likeliest first.
    pub sites: Vec<SiteId>,
    pub centres: Vec<CentreRef>,
}

type Sites<K> = HashMap<K, Vec<SiteId>>;

#[derive(Debug, Default)]
pub struct BandIndex {
    by_closure_type: Sites<&'static str>,
    by_constructor: Sites<String>,
    by_type: OnceLock<Sites<TypeName>>,
    /// Functions and thunks by their name in STG, with its unique and without.
    by_closure_name: OnceLock<Sites<(ModuleId, String)>>,
}

impl Run {
    fn band_index(&self) -> &BandIndex {
        self.band_index.get_or_init(|| {
            let mut index = BandIndex::default();
            for id in self.site_ids() {
                let (module, site) = self.site(id);
                index
                    .by_closure_type
                    .entry(site.shape.closure_type)
                    .or_default()
                    .push(id);
                if let Some(name) = module.constructor_name(site) {
                    index.by_constructor.entry(name.into_owned()).or_default().push(id);
                }
            }
            index
        })
    }

    /// Every closure type that some site builds, with how many do. Constructors go by their names.
    pub fn built_closure_types(&self) -> impl Iterator<Item = (&str, usize)> {
        let index = self.band_index();
        let closures = index
            .by_closure_type
            .iter()
            .filter(|(name, _)| !name.starts_with("CONSTR"))
            .map(|(name, sites)| (*name, sites.len()));
        closures.chain(index.by_constructor.iter().map(|(name, sites)| (&**name, sites.len())))
    }

    /// The sites that build `THUNK_1_0`, `Just` or `base:GHC.Maybe.Just`, in no particular order.
    pub fn sites_building(&self, label: &str) -> Vec<SiteId> {
        let index = self.band_index();
        if let Some(closure_type) = ClosureType::named(label) {
            return index
                .by_closure_type
                .get(closure_type.name)
                .cloned()
                .unwrap_or_default();
        }
        let qualified = ConstructorLabel::parse(label).filter(|_| !index.by_constructor.contains_key(label));
        let sites = index
            .by_constructor
            .get(qualified.map_or(label, |label| label.name))
            .into_iter()
            .flatten()
            .copied();
        let may_be_it = |&id: &SiteId| {
            let (module, site) = self.site(id);
            qualified
                .zip(home_of_constructor(module, site))
                .is_none_or(|(label, home)| label.module == home)
        };
        sites.filter(may_be_it).collect()
    }

    pub fn band_links(&self, linked: &LinkedHeap, band: BandId) -> BandLinks {
        let label = &linked.heap.labels()[band];
        match linked.heap.breakdown {
            Breakdown::CostCentre => {
                let name = || NumberedLabel::parse(label).map_or(Some(&**label), |label| label.innermost());
                let centre = self
                    .centre_of_band(linked, band)
                    .map(CentreRef::Known)
                    .or_else(|| name().map(|name| CentreRef::Named(name.to_owned())));
                let charges = centre.iter().map(|centre| self.charges_of(centre));
                BandLinks {
                    sites: charges
                        .flat_map(|charges| charges.sites)
                        .map(|(site, _)| site)
                        .collect(),
                    centres: centre.into_iter().collect(),
                }
            }
            Breakdown::Module => {
                let centres = self
                    .centres
                    .indices()
                    .filter(|&centre| self.centres[centre].module == *label);
                BandLinks {
                    sites: Vec::new(),
                    centres: self.ranked_centres(centres),
                }
            }
            Breakdown::Retainer => BandLinks {
                sites: Vec::new(),
                centres: self.retaining_centres(linked, band),
            },
            Breakdown::ClosureType => self.links_of_sites(self.sites_building(label)),
            Breakdown::Type => self.links_of_sites(self.sites_of_type(label)),
            Breakdown::Description => self.links_of_sites(match DescriptionLabel::parse(label) {
                Some(closure) => self.sites_of_closure(
                    &closure,
                    !self
                        .heap_links(linked)
                        .recompiled
                        .iter()
                        .any(|module| module == closure.module),
                ),
                None => self.sites_building(label),
            }),
            Breakdown::InfoTable => self.links_of_sites(
                self.info_table(linked, band)
                    .map(|table| self.sites_of_table(linked, &table))
                    .unwrap_or_default(),
            ),
            Breakdown::Biography | Breakdown::Era => BandLinks::default(),
        }
    }

    /// The closure type of all that a band holds, if its label or the eventlog tells.
    pub fn closure_type_of_band(&self, linked: &LinkedHeap, band: BandId) -> Option<ClosureType> {
        ClosureType::named(&linked.heap.labels()[band])
            .or_else(|| ClosureType::numbered(self.info_table(linked, band)?.closure_type))
    }

    /// A band's label as lists show it.
    pub fn band_label<'a>(&self, linked: &'a LinkedHeap, band: BandId) -> Cow<'a, str> {
        self.info_table(linked, band)
            .map_or(Cow::from(&linked.heap.labels()[band]), |table| {
                provenance::describe(&table).into()
            })
    }

    /// A band's label, for a sentence: a constructor without its package and module.
    pub fn band_name(&self, linked: &LinkedHeap, band: BandId) -> String {
        let label = self.band_label(linked, band);
        ConstructorLabel::parse(&label)
            .filter(|_| linked.heap.breakdown == Breakdown::ClosureType)
            .map_or(&*label, |constructor| constructor.name)
            .to_owned()
    }

    /// Ranks candidate sites, and finds the centres that pay for them.
    pub fn links_of_sites(&self, mut sites: Vec<SiteId>) -> BandLinks {
        sites.sort_by_cached_key(|&site| Reverse(self.likeliest_payer(site).map(|centre| self.weight(centre))));
        let centres = self.ranked_centres(self.payers(sites.iter().copied()).into_iter().map(|(centre, _)| centre));
        BandLinks { sites, centres }
    }

    fn ranked_centres(&self, centres: impl Iterator<Item = CentreId>) -> Vec<CentreRef> {
        centres
            .sorted_by_cached_key(|&centre| Reverse(self.weight(centre)))
            .map(CentreRef::Known)
            .collect()
    }

    /// What stays live says more about a band than what is allocated, unless it is next to nothing.
    fn weight(&self, centre: CentreId) -> (u64, u64) {
        let significant = self
            .heap_by(Breakdown::CostCentre)
            .map_or(0, |linked| linked.heap.peak() / 100);
        let live = self.live_peak(centre).filter(|&live| live > significant).unwrap_or(0);
        (live, self.alloc(centre))
    }

    /// The first heap profile of a breakdown that has samples.
    pub fn heap_by(&self, breakdown: Breakdown) -> Option<&LinkedHeap> {
        self.heaps
            .iter()
            .find(|linked| linked.heap.breakdown == breakdown && !linked.heap.samples().is_empty())
    }

    /// The peak of the centre's largest `-hc` band.
    pub fn live_peak(&self, centre: CentreId) -> Option<u64> {
        self.heap_links(self.heap_by(Breakdown::CostCentre)?)
            .peaks
            .get(&centre)
            .copied()
    }

    pub fn centre_name(&self, centre: &CentreRef) -> String {
        match centre {
            CentreRef::Known(id) => self.centres[*id].label(),
            CentreRef::Named(name) => name.clone(),
        }
    }

    /// A retainer set's `Module.name`.
    pub fn centre_by_qualified_name(&self, qualified: &str) -> CentreRef {
        let named = |(module, name): (&str, &str)| {
            self.centres
                .position(|centre| centre.name == name && centre.module == module)
        };
        split_module(qualified)
            .and_then(named)
            .map_or_else(|| CentreRef::Named(qualified.to_owned()), CentreRef::Known)
    }

    fn retaining_centres(&self, linked: &LinkedHeap, band: BandId) -> Vec<CentreRef> {
        match (
            self.retainers_of_band(linked, band),
            NumberedLabel::parse(&linked.heap.labels()[band]),
        ) {
            (Some(set), _) => set
                .stacks
                .iter()
                .map(|stack| self.centre_by_qualified_name(stack.first().map_or("MAIN.MAIN", |name| name)))
                .unique()
                .collect(),
            (None, Some(label)) => label
                .text
                .split(',')
                .unique()
                .map(|name| CentreRef::Named(name.to_owned()))
                .collect(),
            (None, None) => Vec::new(),
        }
    }

    fn sites_of_type(&self, label: &str) -> Vec<SiteId> {
        if ClosureType::named(label).is_some() {
            return self.sites_building(label);
        }
        let by_type = self.band_index().by_type.get_or_init(|| {
            let typed = self
                .site_ids()
                .filter_map(|id| Some((TypeName::of_site(self.site(id).0, self.site(id).1)?, id)));
            grouped(typed)
        });
        TypeName::of_band(label)
            .and_then(|name| by_type.get(&name))
            .cloned()
            .unwrap_or_default()
    }

    pub(super) fn closures_named(&self, module: &str, name: &str) -> Vec<SiteId> {
        let by_name = self.band_index().by_closure_name.get_or_init(|| {
            grouped(self.site_ids().flat_map(|id| {
                let ((module, site), (module_id, _)) = (self.site(id), self.locate(id));
                closure_names(module, site)
                    .into_iter()
                    .flatten()
                    .unique()
                    .map(move |name| ((module_id, name.to_owned()), id))
            }))
        });
        self.modules_named(module)
            .filter_map(|id| by_name.get(&(id, name.to_owned())))
            .flatten()
            .copied()
            .collect()
    }

    /// A unique leads to one site. Without one that can be trusted, all closures of the name remain.
    pub(crate) fn sites_of_closure(&self, closure: &DescriptionLabel, trust_unique: bool) -> Vec<SiteId> {
        let exact = if trust_unique {
            self.closures_named(closure.module, closure.name)
        } else {
            Vec::new()
        };
        if exact.is_empty() {
            self.closures_named(closure.module, names::without_unique(closure.name))
        } else {
            exact
        }
    }

    /// Top-level closures are not sites, though `-hd` sees a CAF's thunk and a PAP's function.
    pub(super) fn is_unknown_closure(&self, closure: &DescriptionLabel) -> bool {
        let is_top_level = self
            .modules_named(closure.module)
            .filter_map(|id| self.program[id].stg_dump())
            .any(|stg| {
                stg.tree
                    .bindings
                    .indices()
                    .any(|id| stg.tree.unqualified_binding_name(id) == closure.name)
            });
        !is_top_level && self.closures_named(closure.module, closure.name).is_empty()
    }
}

fn grouped<K: Eq + std::hash::Hash>(pairs: impl Iterator<Item = (K, SiteId)>) -> Sites<K> {
    let mut groups = Sites::default();
    pairs.for_each(|(key, site)| groups.entry(key).or_default().push(site));
    groups
}

fn closure_names<'a>(module: &'a Module, site: &Site) -> [Option<&'a str>; 2] {
    match (module.stg_binder(site), site.cause) {
        _ if site.constructor.is_some() || site.shape.closure_type == "PAP" => [None, None],
        (Some((stg, binder)), _) => [Some(stg.tree.binder_name(binder)), Some(stg.bare_name(binder))],
        (None, Cause::Let(binder)) => [None, Some(module.dump.bare_name(binder))],
        (None, _) => [None, Some("sat")],
    }
}

/// The module that defines a site's constructor, where the dump spells it out.
fn home_of_constructor<'a>(module: &'a Module, site: &Site) -> Option<&'a str> {
    let Some(Constructor::Named(name)) = site.constructor else {
        return None;
    };
    names::qualifier(&module.dump_of_contents(site).tree[name])
}
