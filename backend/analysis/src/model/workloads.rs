//! Which of a run's files measure the same work.
//!
//! `record` writes that down. For loose files it is told from their commands, names and totals.

use foldhash::{HashMap, HashSet};
use index_vec::{IndexSlice, IndexVec};
use thunkscope_formats::Breakdown;

use super::files::{FileId, FileInfo};
use super::invocation::Invocation;
use super::outputs::Outputs;
use super::paths::without_extension;

index_vec::define_index_type! { pub struct WorkloadId = u32; }

/// What a figure counts. Only figures of one kind can be set against each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counting {
    /// Allocation by the runtime, in a build that is known to be the ordinary one.
    Ordinary,
    /// The most that survived a major collection, in such a build.
    OrdinaryPeak,
    /// Allocation by a `.prof`, which leaves out the overhead of profiling.
    Profile,
    /// Allocation by the runtime's summary or eventlog.
    Runtime,
    Peak(Breakdown),
}

impl Counting {
    pub fn is_peak(self) -> bool {
        matches!(self, Self::Peak(_) | Self::OrdinaryPeak)
    }

    pub fn is_ordinary(self) -> bool {
        matches!(self, Self::Ordinary | Self::OrdinaryPeak)
    }
}

/// One figure for a whole execution.
#[derive(Debug, Clone, Copy)]
pub struct Measurement {
    pub file: FileId,
    pub workload: WorkloadId,
    pub counting: Counting,
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub struct Workload {
    pub invocation: Invocation,
    /// In the order of their arrival, and then those that tell most first.
    pub measurements: Vec<Measurement>,
}

impl Workload {
    pub fn alloc(&self) -> Option<Measurement> {
        self.measurements.iter().copied().find(|own| !own.counting.is_peak())
    }

    pub fn peak(&self) -> Option<u64> {
        let peaks = self.measurements.iter().filter(|own| own.counting.is_peak());
        peaks.map(|own| own.bytes).max()
    }

    /// Whether its total is one that the same work would give again.
    pub fn has_exact_total(&self) -> bool {
        self.measurements
            .iter()
            .any(|own| matches!(own.counting, Counting::Profile | Counting::Ordinary))
    }
}

/// What `record` wrote down of one file.
#[derive(Debug, Clone, Copy)]
pub(super) struct Recorded {
    /// The description that lists it.
    pub recording: FileId,
    pub is_ordinary: bool,
}

/// Sorts files into workloads.
pub(super) struct Grouping<'a> {
    files: &'a IndexSlice<FileId, [FileInfo]>,
    recordings: HashMap<FileId, Recorded>,
    pub workloads: IndexVec<WorkloadId, Workload>,
    by_file: HashMap<FileId, WorkloadId>,
    by_recording: HashMap<FileId, WorkloadId>,
    by_stem: HashMap<&'a str, WorkloadId>,
    by_total: HashMap<(&'a Invocation, Counting, i64), WorkloadId>,
    /// The first few that have a file in or below each folder.
    by_folder: HashMap<&'a str, Vec<WorkloadId>>,
    counted: HashSet<(WorkloadId, Counting)>,
}

impl<'a> Grouping<'a> {
    const MAX_NEIGHBOURS: usize = 16;

    pub fn new(
        files: &'a IndexSlice<FileId, [FileInfo]>,
        outputs: &Outputs,
        recordings: HashMap<FileId, Recorded>,
    ) -> Self {
        let mut grouping = Self {
            files,
            recordings,
            workloads: IndexVec::new(),
            by_file: HashMap::default(),
            by_recording: HashMap::default(),
            by_stem: HashMap::default(),
            by_total: HashMap::default(),
            by_folder: HashMap::default(),
            counted: HashSet::default(),
        };
        let mut figures = ordinary_figures(outputs, &grouping.recordings);
        // The ordinary build speaks for its recording, so the profiled one adds no figure.
        let spoken_for: HashSet<FileId> = figures
            .iter()
            .map(|(file, ..)| grouping.recordings[file].recording)
            .collect();
        let is_spoken_for = |file: &FileId| {
            grouping
                .recordings
                .get(file)
                .is_some_and(|own| spoken_for.contains(&own.recording))
        };
        figures.extend(
            other_figures(outputs)
                .into_iter()
                .filter(|(file, ..)| !is_spoken_for(file)),
        );
        figures.sort_by_key(|&(file, ..)| files[file].arrival);
        for (file, counting, bytes) in figures {
            grouping.add(file, counting, bytes);
        }
        grouping
    }

    /// A file without a figure of its own, such as ticky's, goes with the nearest that it may belong to.
    pub fn workload_of(&self, file: FileId) -> Option<WorkloadId> {
        let known = self
            .by_file
            .get(&file)
            .or_else(|| self.by_recording.get(&self.recordings.get(&file)?.recording));
        let FileInfo { name, invocation, .. } = &self.files[file];
        let namesake = self.by_stem.get(without_extension(name)).copied();
        let mut near = namesake.into_iter().chain(self.neighbours(name));
        known
            .copied()
            .or_else(|| near.find(|&workload| self.workloads[workload].invocation.is_compatible_with(invocation)))
    }

    fn add(&mut self, file: FileId, counting: Counting, bytes: u64) {
        let FileInfo { name, invocation, .. } = &self.files[file];
        let recording = self.recordings.get(&file).map(|own| own.recording);
        let known = match recording {
            Some(recording) => self.by_recording.get(&recording).copied(),
            None => self.infer(file, counting, bytes),
        };
        let workload = known.unwrap_or_else(|| self.workloads.push(Workload::default()));
        self.workloads[workload].invocation.complete_from(invocation);
        self.workloads[workload].measurements.push(Measurement {
            file,
            workload,
            counting,
            bytes,
        });

        if let Some(recording) = recording {
            self.by_recording.insert(recording, workload);
        }
        self.by_file.entry(file).or_insert(workload);
        self.by_stem.entry(without_extension(name)).or_insert(workload);
        self.by_total
            .entry((invocation, counting, magnitude(bytes)))
            .or_insert(workload);
        self.counted.insert((workload, counting));
        for folder in folders_around(name) {
            let neighbours = self.by_folder.entry(folder).or_default();
            if neighbours.len() < Self::MAX_NEIGHBOURS && !neighbours.contains(&workload) {
                neighbours.push(workload);
            }
        }
    }

    fn infer(&self, file: FileId, counting: Counting, bytes: u64) -> Option<WorkloadId> {
        let FileInfo { name, invocation, .. } = &self.files[file];
        let is_compatible = |workload: WorkloadId| self.workloads[workload].invocation.is_compatible_with(invocation);
        let lacks_this_figure = |workload: WorkloadId| !self.counted.contains(&(workload, counting));

        // An execution names all its files alike.
        if let Some(&workload) = self.by_stem.get(without_extension(name))
            && is_compatible(workload)
            && (lacks_this_figure(workload) || counting != Counting::Profile)
        {
            return Some(workload);
        }
        // The same work allocates the same, whatever else differs.
        if !counting.is_peak() {
            for step in -1..=1 {
                if let Some(&workload) = self.by_total.get(&(invocation, counting, magnitude(bytes) + step)) {
                    return Some(workload);
                }
            }
        }
        self.neighbours(name)
            .find(|&workload| lacks_this_figure(workload) && is_compatible(workload))
    }

    /// The nearest first.
    fn neighbours(&self, name: &'a str) -> impl Iterator<Item = WorkloadId> {
        folders_around(name)
            .filter_map(|folder| self.by_folder.get(folder))
            .flatten()
            .copied()
    }
}

fn ordinary_figures(outputs: &Outputs, recorded: &HashMap<FileId, Recorded>) -> Vec<(FileId, Counting, u64)> {
    let mut figures = Vec::new();
    for own in &outputs.summaries {
        if recorded.get(&own.file).is_some_and(|own| own.is_ordinary) {
            figures.push((own.file, Counting::Ordinary, own.summary.allocated));
            figures.extend(
                own.summary
                    .max_residency
                    .map(|bytes| (own.file, Counting::OrdinaryPeak, bytes)),
            );
        }
    }
    figures
}

/// Those that tell most about a workload first.
fn other_figures(outputs: &Outputs) -> Vec<(FileId, Counting, u64)> {
    let mut figures = Vec::new();
    for profile in outputs.profiles.iter().filter(|profile| profile.has_alloc()) {
        figures.push((profile.file, Counting::Profile, profile.program_alloc()));
    }
    for own in &outputs.summaries {
        figures.push((own.file, Counting::Runtime, own.summary.allocated));
    }
    for log in &outputs.logs {
        figures.extend(log.trace.allocated.map(|bytes| (log.file, Counting::Runtime, bytes)));
    }
    for own in outputs.heaps.iter().filter(|own| own.heap.peak() > 0) {
        figures.push((own.file, Counting::Peak(own.heap.breakdown), own.heap.peak()));
    }
    figures
}

/// Totals within half a percent of each other get the same number, or the next.
fn magnitude(bytes: u64) -> i64 {
    (bytes as f64).log(1.005) as i64
}

/// The nearest first, and the top last.
fn folders_around(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('/').map(|(slash, _)| &name[..slash]).chain([""])
}
