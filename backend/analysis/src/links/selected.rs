//! Holds the links of one selection, each kind worked out on first use.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_formats::{Breakdown, RtsSummary};

use super::attribution::{Attribution, RegionGraph};
use super::bands::{BandLinks, HeapLinks, LinkedHeap};
use super::counters::{Counted, CounterLinks, LinkedCounters};
use super::samples::{LinkedSamples, SampleLinks};
use super::site_index::{SiteIndex, SiteTables};
use super::sources::{SourceTables, Sources};
use crate::model::{
    Build, BuildId, CentreId, CentreRef, Centres, CostProfile, CountersId, Counting, FileId, HeapId, Run,
    SampledProfile, Selection, SiteId,
};

#[derive(Debug)]
pub struct Links {
    run: Arc<Run>,
    selection: Selection,
    regions: OnceLock<RegionGraph>,
    sites: SiteTables,
    samples: OnceLock<SampleLinks>,
    sources: OnceLock<SourceTables>,
    heaps: IndexVec<HeapId, HeapLinks>,
    counters: IndexVec<CountersId, OnceLock<CounterLinks>>,
}

impl Links {
    pub fn new(run: Arc<Run>, selection: Selection) -> Self {
        Self {
            heaps: run.outputs.heaps.iter().map(|_| HeapLinks::default()).collect(),
            counters: run.outputs.counters.iter().map(|_| OnceLock::new()).collect(),
            regions: OnceLock::new(),
            sites: SiteTables::default(),
            samples: OnceLock::new(),
            sources: OnceLock::new(),
            run,
            selection,
        }
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn build(&self) -> &Build {
        &self.run.builds[self.selection.build]
    }

    pub fn centres(&self) -> &Centres {
        self.run.centres()
    }

    /// It may be an eventlog's, which has only time.
    pub fn profile(&self) -> Option<&CostProfile> {
        self.selection.profile.map(|id| &self.run.outputs.profiles[id])
    }

    pub fn alloc_profile(&self) -> Option<&CostProfile> {
        self.profile().filter(|profile| profile.has_alloc())
    }

    /// What a centre itself allocates. It is 0 if that was not measured, so use it only for ranking.
    pub fn alloc(&self, centre: CentreId) -> u64 {
        self.profile().map_or(0, |profile| profile.cost(centre).alloc)
    }

    /// The workload's, whichever build is selected.
    pub fn sampled_profile(&self) -> Option<&SampledProfile> {
        self.selection.samples.map(|id| &self.run.outputs.samples[id])
    }

    /// `None` also if another build is selected than the one that was sampled.
    pub fn samples(&self) -> Option<LinkedSamples<'_>> {
        let profile = self.sampled_profile().filter(|own| self.is_of_build(own.file))?;
        let links = self
            .samples
            .get_or_init(|| SampleLinks::new(self.build(), self.sites(), profile));
        Some(LinkedSamples::new(profile, links))
    }

    pub fn summary(&self) -> Option<&RtsSummary> {
        let mut summaries = self.run.outputs.summaries.iter();
        let selected = summaries.find(|own| self.selection.includes(&self.run, own.file))?;
        Some(&selected.summary)
    }

    /// The same work, in another build.
    pub fn in_build(&self, build: BuildId) -> Self {
        Self::new(Arc::clone(&self.run), self.selection().with_build(&self.run, build))
    }

    /// The processor time of the execution that the run's totals are of.
    pub fn seconds(&self) -> Option<f64> {
        match self.run.alloc()?.counting {
            Counting::Ordinary => self.summary()?.total_seconds,
            Counting::Profile => Some(self.alloc_profile()?.profile.seconds),
            _ => None,
        }
    }

    /// Whether the names in a file can be those of the selected build.
    pub fn is_of_build(&self, file: FileId) -> bool {
        let own = self.run.execution_of(file).and_then(|execution| execution.build);
        own.is_none_or(|own| own == self.selection.build)
    }

    pub fn attribution(&self) -> Attribution<'_> {
        let graph = self.regions.get_or_init(|| {
            let profiles = self
                .run
                .outputs
                .profiles
                .iter()
                .filter(|own| self.is_of_build(own.file));
            let ranking = self.profile().filter(|own| self.is_of_build(own.file));
            RegionGraph::new(self.build(), self.centres(), profiles.collect(), ranking)
        });
        Attribution::new(self.build(), graph)
    }

    pub fn sites(&self) -> SiteIndex<'_> {
        SiteIndex::new(self.build(), &self.sites)
    }

    pub fn sources(&self) -> Sources<'_> {
        let tables = self
            .sources
            .get_or_init(|| SourceTables::new(&self.run, &self.selection));
        Sources::new(&self.run, tables)
    }

    /// Any heap of the run, selected or not.
    pub fn heap(&self, id: HeapId) -> LinkedHeap<'_> {
        LinkedHeap::new(self, id, &self.heaps[id])
    }

    pub fn all_heaps(&self) -> impl Iterator<Item = LinkedHeap<'_>> + Clone {
        self.run.outputs.heaps.indices().map(|id| self.heap(id))
    }

    pub fn heaps(&self) -> impl Iterator<Item = LinkedHeap<'_>> + Clone {
        self.selection.heaps.iter().map(|&id| self.heap(id))
    }

    /// The selected heap of a breakdown, if it has samples.
    pub fn heap_by(&self, breakdown: Breakdown) -> Option<LinkedHeap<'_>> {
        self.heaps()
            .find(|linked| linked.heap.breakdown == breakdown && !linked.heap.samples().is_empty())
    }

    /// The peak of the centre's largest `-hc` band.
    pub fn live_peak(&self, centre: CentreId) -> Option<u64> {
        self.heap_by(Breakdown::CostCentre)?.peak_of_centre(centre)
    }

    /// Any counters of the run, selected or not.
    pub fn counters_by_id(&self, id: CountersId) -> LinkedCounters<'_> {
        let counters = &self.run.outputs.counters[id];
        let links = self.counters[id].get_or_init(|| {
            if self.is_of_build(counters.file) {
                CounterLinks::new(self.build(), self.sites(), counters)
            } else {
                CounterLinks::none(counters)
            }
        });
        LinkedCounters::new(counters, links)
    }

    pub fn counters(&self) -> Option<LinkedCounters<'_>> {
        self.selection.counters.map(|id| self.counters_by_id(id))
    }

    /// Known only from `-ticky-allocd`, and only for the very build that the dumps are of.
    pub fn counted(&self, site: SiteId) -> Option<Counted> {
        let counters = &self.run.outputs.counters;
        let mut selected = counters
            .indices()
            .filter(|&id| self.selection.includes(&self.run, counters[id].file));
        selected.find_map(|id| self.counters_by_id(id).counted(self.build(), site))
    }

    /// Ranks candidate sites, and finds the centres that pay for them.
    pub fn rank_sites(&self, mut sites: Vec<SiteId>) -> BandLinks {
        let attribution = self.attribution();
        sites.sort_by_cached_key(|&site| Reverse(attribution.likeliest_payer(site).map(|centre| self.weight(centre))));
        let payers = attribution.payers(sites.iter().copied());
        let centres = self.rank_centres(payers.into_iter().map(|(centre, _)| centre));
        BandLinks { sites, centres }
    }

    pub(super) fn rank_centres(&self, centres: impl Iterator<Item = CentreId>) -> Vec<CentreRef> {
        let ranked = centres.sorted_by_cached_key(|&centre| Reverse(self.weight(centre)));
        ranked.map(CentreRef::Known).collect()
    }

    /// What stays live says more about a band than what is allocated, unless it is next to nothing.
    fn weight(&self, centre: CentreId) -> (u64, u64) {
        let whole = self
            .heap_by(Breakdown::CostCentre)
            .map_or(0, |linked| linked.heap.peak());
        let live = self.live_peak(centre).unwrap_or(0);
        let notable_live = if live > whole / 100 { live } else { 0 };
        (notable_live, self.alloc(centre))
    }

    /// `source` tells apart centres of one name; without it, the one that allocates most is meant.
    pub fn find_centre(&self, module: &str, name: &str, source: Option<&str>) -> Option<CentreId> {
        let centres = self.centres();
        let is_at_source = |id: CentreId| Some(&*centres[id].source) == source;
        centres
            .named(module, name)
            .min_by_key(|&id| Reverse((is_at_source(id), self.alloc(id))))
    }
}
