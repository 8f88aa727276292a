//! A run: the files of one version of a program, linked.

use std::sync::{Arc, OnceLock};

use index_vec::IndexVec;
use indexmap::IndexSet;
use itertools::Itertools;
use thunkscope_formats::{
    Centre, Cost, Eventlog, Heap, LocalCentreId, Problem, Profile, Recording, RtsSummary, StackId, Trace,
};
use thunkscope_ghc_core::sites::{LocalSiteId, Site};
use thunkscope_ghc_core::{Definition, Module, ModuleId, Program};

use crate::builds::{self, Measured};
use crate::compare::{Compared, NamedPeaks};
use crate::files::{Content, FileFormat, ReadFile};
use crate::findings::Finding;
use crate::invocation::Invocation;
use crate::links::{Attribution, BandIndex, Counters, HeapLinks};
use crate::notices::Notice;
use crate::queries::{BandFigures, Nodes, Weight};
use crate::recent::Recent;
use crate::sources::Source;
use crate::workloads::{Counting, Workload, WorkloadId};

index_vec::define_index_type! { pub struct FileId = u32; }
index_vec::define_index_type! { pub struct ProfileId = u32; }
index_vec::define_index_type! { pub struct HeapId = u32; }
index_vec::define_index_type! {
    /// A cost centre, the same in all of a run's profiles.
    pub struct CentreId = u32;
}
index_vec::define_index_type! {
    /// A site, numbered through all of a run's modules.
    pub struct SiteId = u32;
}

#[derive(Debug)]
pub struct FileInfo {
    pub name: String,
    pub format: FileFormat,
    pub problems: Vec<Problem>,
    /// 0 if the run was made with it, and higher for each later addition.
    pub arrival: u32,
    pub(crate) invocation: Invocation,
}

/// Each centre's own cost in one profile. It is sparse, as a run may have thousands of unrelated profiles.
#[derive(Debug, Default)]
pub struct Costs {
    listed: foldhash::HashMap<CentreId, Cost>,
    /// How many centres the run has.
    pub(crate) centres: usize,
}

impl std::ops::Index<CentreId> for Costs {
    type Output = Cost;

    fn index(&self, centre: CentreId) -> &Cost {
        self.listed.get(&centre).unwrap_or(&Cost {
            entries: 0,
            alloc: 0,
            ticks: 0,
        })
    }
}

#[derive(Debug)]
pub struct LinkedProfile {
    pub file: FileId,
    pub profile: Profile,
    /// The run's id for each of the profile's centres.
    pub centres: IndexVec<LocalCentreId, CentreId>,
    pub costs: Costs,
    inherited: OnceLock<IndexVec<StackId, Cost>>,
    pub(crate) inherited_by_centre: OnceLock<IndexVec<CentreId, Cost>>,
    pub(crate) nodes: Recent<Weight, Nodes>,
}

#[derive(Debug)]
pub struct LinkedHeap {
    pub file: FileId,
    pub heap: Heap,
    pub(crate) links: OnceLock<HeapLinks>,
    pub(crate) figures: OnceLock<Arc<BandFigures>>,
    pub(crate) named_peaks: OnceLock<NamedPeaks>,
}

/// What takes time to link is worked out when it is first asked for, so that drawing one heap does
/// not pay for analysing the rest.
#[derive(Debug, Default)]
pub struct Run {
    pub files: IndexVec<FileId, FileInfo>,
    /// The one that leads comes first.
    pub profiles: IndexVec<ProfileId, LinkedProfile>,
    /// The leading profile's come first.
    pub centres: IndexVec<CentreId, Centre>,
    pub heaps: IndexVec<HeapId, LinkedHeap>,
    pub traces: Vec<(FileId, Trace)>,
    /// The first leads, here and among the summaries.
    pub counters: Vec<Counters>,
    pub summaries: Vec<(FileId, RtsSummary)>,
    pub recordings: Vec<(FileId, Recording)>,
    /// Each file whose heap is left out, with the file of the same execution that stands for it.
    pub(crate) twins: Vec<(FileId, FileId)>,
    pub program: Program,
    /// The file of each module's dump, and of the STG beside it.
    pub module_files: IndexVec<ModuleId, (FileId, Option<FileId>)>,
    pub sources: Vec<Source>,
    first_sites: IndexVec<ModuleId, SiteId>,
    namesakes: OnceLock<IndexVec<CentreId, bool>>,
    pub(crate) attribution: OnceLock<Attribution>,
    pub(crate) findings: OnceLock<Vec<Finding>>,
    pub(crate) notices: OnceLock<Vec<Notice>>,
    pub(crate) band_index: OnceLock<BandIndex>,
    pub(crate) workloads: OnceLock<IndexVec<WorkloadId, Workload>>,
    pub(crate) compared: Compared,
}

impl Run {
    pub fn link(files: Vec<ReadFile>) -> Self {
        let (mut run, mut profiles, mut dumps) = (Self::default(), Vec::new(), Vec::new());
        for ReadFile {
            name,
            format,
            problems,
            arrival,
            invocation,
            content,
            ..
        } in files
        {
            let file = run.files.next_idx();
            match content {
                Content::Heap(heap) => run.heaps.extend([LinkedHeap::new(file, heap)]),
                Content::Eventlog(log) => {
                    let Eventlog {
                        heap,
                        profile,
                        counters,
                        trace,
                    } = *log;
                    run.heaps.extend(heap.map(|heap| LinkedHeap::new(file, heap)));
                    profiles.extend(profile.map(|profile| (file, profile)));
                    run.counters
                        .extend((!counters.is_empty()).then(|| Counters::new(file, counters)));
                    run.traces.push((file, trace));
                }
                Content::Counters(rows) => run.counters.push(Counters::new(file, rows)),
                Content::Summary(summary) => run.summaries.push((file, summary)),
                Content::Profile(profile) => profiles.push((file, profile)),
                Content::Dumps(found) => dumps.extend(found.into_iter().map(|dump| (file, dump))),
                Content::Source(text) => run.sources.push(Source::new(file, &name, text)),
                Content::Recording(recording) => run.recordings.push((file, recording)),
                Content::Lost => {}
            }
            run.files.push(FileInfo {
                name,
                format,
                problems,
                arrival,
                invocation,
            });
        }
        run.twins = run.drop_twin_heaps();
        let depth = |file: FileId| run.files[file].name.matches('/').count();
        let arrival = |file: FileId| run.files[file].arrival;
        run.heaps.sort_by_key(|linked| {
            (
                linked.heap.samples().is_empty(),
                linked.heap.breakdown,
                arrival(linked.file),
                depth(linked.file),
            )
        });
        profiles.sort_by_key(|(file, profile)| {
            (
                profile.centres.is_empty(),
                !profile.has_alloc(),
                arrival(*file),
                !profile.exact,
                !profile.has_stack_numbers(),
                depth(*file),
            )
        });
        run.summaries.sort_by_key(|&(file, _)| (arrival(file), depth(file)));
        run.add_profiles(profiles);

        let measured = Measured {
            profiled: !run.profiles.is_empty()
                || run.heaps.is_empty() && run.counters.is_empty()
                || run.heaps.iter().any(|linked| linked.heap.is_profiled),
            centres: run
                .centres
                .iter()
                .map(|centre| (&*centre.module, &*centre.name))
                .collect(),
        };
        let chosen = builds::choose(dumps, &measured, |file| run.files[file].name.clone());
        run.module_files = chosen.iter().map(|chosen| (chosen.file, chosen.stg_file)).collect();
        run.program = Program::analyse(chosen.into_iter().map(|chosen| chosen.dumps).collect());
        let mut next = SiteId::new(0);
        for module in &run.program.modules {
            run.first_sites.push(next);
            next += module.sites.len();
        }
        run
    }

    fn add_profiles(&mut self, profiles: Vec<(FileId, Profile)>) {
        let mut centres: IndexSet<Centre, foldhash::fast::RandomState> = IndexSet::default();
        for (file, profile) in profiles {
            let ids = profile
                .centres
                .iter()
                .map(|centre| CentreId::new(centres.insert_full(centre.clone()).0))
                .collect();
            let (inherited, inherited_by_centre, nodes) = Default::default();
            self.profiles.push(LinkedProfile {
                file,
                profile,
                centres: ids,
                costs: Costs::default(),
                inherited,
                inherited_by_centre,
                nodes,
            });
        }
        self.centres = centres.into_iter().collect();
        for linked in &mut self.profiles {
            linked.costs.centres = self.centres.len();
            for (&centre, &cost) in linked.centres.iter().zip(&linked.profile.costs) {
                *linked.costs.listed.entry(centre).or_default() += cost;
            }
        }
    }

    /// The profiles that have costs, as opposed to retainer sets alone.
    pub fn cost_profiles(&self) -> impl Iterator<Item = &LinkedProfile> {
        self.profiles.iter().filter(|linked| !linked.profile.centres.is_empty())
    }

    /// The best profile of allocation: one with exact bytes and stack numbers, if there is such a one.
    pub fn lead(&self) -> Option<&LinkedProfile> {
        self.cost_profiles().next().filter(|linked| linked.profile.has_alloc())
    }

    pub fn summary(&self) -> Option<&RtsSummary> {
        self.summaries.first().map(|(_, summary)| summary)
    }

    /// By the runtime's own count, which includes the overhead of profiling.
    pub fn runtime_alloc(&self) -> Option<u64> {
        self.summary()
            .map(|summary| summary.allocated)
            .or_else(|| self.traces.iter().find_map(|(_, trace)| trace.allocated))
    }

    /// What a centre itself allocates, by the leading profile.
    pub fn alloc(&self, centre: CentreId) -> u64 {
        self.lead().map_or(0, |lead| lead.costs[centre].alloc)
    }

    /// All that the program allocated, and how that was counted. Files that are added later do not change it.
    pub fn counted_alloc(&self) -> Option<(Counting, u64)> {
        self.figures()
            .find(|(_, counting, _)| !counting.is_peak())
            .map(|(_, counting, bytes)| (counting, bytes))
    }

    pub fn total_alloc(&self) -> Option<u64> {
        self.counted_alloc().map(|(_, bytes)| bytes)
    }

    pub fn heap_id(&self, linked: &LinkedHeap) -> HeapId {
        self.heaps
            .position(|other| std::ptr::eq(other, linked))
            .expect("a heap of this run")
    }

    pub fn file_name(&self, file: FileId) -> &str {
        &self.files[file].name
    }

    pub fn site_ids(&self) -> impl Iterator<Item = SiteId> + use<> {
        let count: usize = self.program.modules.iter().map(|module| module.sites.len()).sum();
        (0..count).map(SiteId::new)
    }

    pub fn site_id(&self, module: ModuleId, site: LocalSiteId) -> SiteId {
        self.first_sites[module] + site.index()
    }

    pub fn locate(&self, site: SiteId) -> (ModuleId, LocalSiteId) {
        let module = ModuleId::new(self.first_sites.raw.partition_point(|&first| first <= site) - 1);
        (
            module,
            LocalSiteId::new(site.index() - self.first_sites[module].index()),
        )
    }

    pub fn site(&self, site: SiteId) -> (&Module, &Site) {
        let (module, local) = self.locate(site);
        (&self.program[module], &self.program[module].sites[local])
    }

    pub fn definition_of(&self, site: SiteId) -> Definition {
        Definition {
            module: self.locate(site).0,
            binding: self.site(site).1.binding,
        }
    }

    /// Whether another centre has the same module and name.
    pub fn has_namesake(&self, centre: CentreId) -> bool {
        let namesakes = self.namesakes.get_or_init(|| {
            let counts = self.centres.iter().counts_by(|centre| (&centre.module, &centre.name));
            self.centres
                .iter()
                .map(|centre| counts[&(&centre.module, &centre.name)] > 1)
                .collect()
        });
        namesakes[centre]
    }

    /// Modules are sorted by name, and two packages may share one.
    pub fn modules_named(&self, name: &str) -> impl Iterator<Item = ModuleId> + use<> {
        let modules = &self.program.modules.raw;
        (modules.partition_point(|module| module.name() < name)
            ..modules.partition_point(|module| module.name() <= name))
            .map(ModuleId::new)
    }

    /// The largest live heap that any profile saw. Files that are added later do not change it.
    pub fn peak_heap(&self) -> Option<u64> {
        let sampled = self.heaps.iter().filter(|linked| linked.heap.peak() > 0);
        let earliest = sampled.min_set_by_key(|linked| self.files[linked.file].arrival);
        earliest.into_iter().map(|linked| linked.heap.peak()).max()
    }
}

impl LinkedHeap {
    fn new(file: FileId, heap: Heap) -> Self {
        Self {
            file,
            heap,
            links: OnceLock::new(),
            figures: OnceLock::new(),
            named_peaks: OnceLock::new(),
        }
    }
}

impl LinkedProfile {
    /// The total without the runtime's own centres, which only `-pa` and `-pj` include.
    pub fn program_alloc(&self) -> u64 {
        let hidden = self
            .profile
            .centres
            .iter()
            .zip(&self.profile.costs)
            .filter(|(centre, _)| centre.is_overhead());
        hidden.fold(self.profile.total_alloc, |total, (_, cost)| {
            total.saturating_sub(cost.alloc)
        })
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
}
