//! The outputs of a run that are about one workload and one build, and so may be read together.

use super::builds::BuildId;
use super::files::FileId;
use super::heaps::HeapId;
use super::outputs::CountersId;
use super::profiles::ProfileId;
use super::run::Run;
use super::samples::SamplesId;
use super::workloads::WorkloadId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selection {
    pub workload: Option<WorkloadId>,
    pub build: BuildId,
    pub samples: Option<SamplesId>,
    pub profile: Option<ProfileId>,
    /// Of each breakdown, the workload's own come first.
    pub heaps: Vec<HeapId>,
    pub counters: Option<CountersId>,
}

impl Selection {
    /// Around the file that tells most.
    pub fn main(run: &Run) -> Self {
        let sampled = run.outputs.samples.iter().map(|own| own.file);
        let profiled = run.outputs.cost_profiles().map(|own| own.file);
        match sampled.chain(profiled).min_by_key(|&file| run.files[file].arrival) {
            Some(file) => Self::around(run, file),
            None => Self::of(run, run.workloads.indices().next(), None, None),
        }
    }

    /// Of the execution that wrote a file, and of those that go with it.
    pub fn around(run: &Run, file: FileId) -> Self {
        match run.execution_of(file) {
            Some(execution) if execution.workload.is_some() || execution.profile.is_some() => {
                let own_profile = run.outputs.cost_profiles().find(|profile| profile.file == file);
                let profile = own_profile.map(|profile| profile.id);
                Self::of(run, execution.workload, execution.build, profile)
            }
            Some(execution) => Self::of(run, run.workloads.indices().next(), execution.build, None),
            None => Self::main(run),
        }
    }

    pub fn with_build(&self, run: &Run, build: BuildId) -> Self {
        Self::of(run, self.workload, Some(build), self.profile)
    }

    fn of(run: &Run, workload: Option<WorkloadId>, build: Option<BuildId>, profile: Option<ProfileId>) -> Self {
        let kinship = |file: FileId| Kinship::of(run, workload, file);
        let outputs = &run.outputs;
        let build_of = |file: FileId| run.execution_of(file)?.build;

        let profile = profile.or_else(|| {
            let related = outputs.cost_profiles().filter(|own| kinship(own.file).is_some());
            let best = related.min_by_key(|own| (kinship(own.file), build_of(own.file) != build && build.is_some()));
            best.map(|own| own.id)
        });
        let mut heaps: Vec<HeapId> = outputs.heaps.indices().collect();
        heaps.retain(|&id| kinship(outputs.heaps[id].file).is_some());
        heaps.sort_by_key(|&id| {
            let own = &outputs.heaps[id];
            (own.heap.samples().is_empty(), own.heap.breakdown, kinship(own.file))
        });
        let related_samples = outputs.samples.iter().filter(|own| kinship(own.file).is_some());
        let samples = related_samples.min_by_key(|own| kinship(own.file));
        // What stays alive only under profiling is no part of the ordinary build's picture.
        if samples.is_some_and(|own| build.is_some() && build_of(own.file) == build) {
            heaps.retain(|&id| !outputs.heaps[id].heap.is_profiled);
        }
        let mut counters = outputs
            .counters
            .iter_enumerated()
            .filter(|(_, own)| kinship(own.file).is_some());
        let counters = counters.next().map(|(id, _)| id);

        let profile_file = profile.map(|id| outputs.profiles[id].file);
        let heap_files = heaps.iter().map(|&id| outputs.heaps[id].file);
        let counters_file = counters.map(|id| outputs.counters[id].file);
        let mut files = profile_file.into_iter().chain(heap_files).chain(counters_file);
        Self {
            workload,
            build: build.or_else(|| files.find_map(build_of)).unwrap_or(BuildId::new(0)),
            samples: samples.map(|own| own.id),
            profile,
            heaps,
            counters,
        }
    }

    /// Whether a file is about the selected work, as far as anything tells.
    pub fn includes(&self, run: &Run, file: FileId) -> bool {
        Kinship::of(run, self.workload, file).is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    SameWorkload,
    /// People give the profiled binary another name than the ordinary one, or repeat an execution.
    NothingDiffers,
}

impl Kinship {
    fn of(run: &Run, workload: Option<WorkloadId>, file: FileId) -> Option<Self> {
        let own = run.execution_of(file)?.workload;
        if own == workload {
            return Some(Self::SameWorkload);
        }
        let (Some(selected), Some(own)) = (workload, own) else {
            return Some(Self::NothingDiffers);
        };
        let selected = &run.workloads[selected];
        let own = &run.workloads[own];
        let are_two_jobs = selected.has_exact_total() && own.has_exact_total();
        let may_be_one = !are_two_jobs && selected.invocation.may_have_same_arguments(&own.invocation);
        may_be_one.then_some(Self::NothingDiffers)
    }
}
