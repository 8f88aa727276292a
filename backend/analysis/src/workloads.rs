//! Which of a run's files measure the same work.
//!
//! `record` writes that down. For loose files it is told from their commands, names and totals.

use foldhash::{HashMap, HashSet};
use index_vec::IndexVec;
use itertools::Itertools;
use thunkscope_formats::Breakdown;

use crate::invocation::Invocation;
use crate::paths::{folder_of, without_extension};
use crate::run::{FileId, Run};

index_vec::define_index_type! { pub struct WorkloadId = u32; }

/// What a figure counts. Only figures of one kind can be set against each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counting {
    /// Allocation by a `.prof`, which leaves out the overhead of profiling.
    Profile,
    /// Allocation by the runtime's summary or eventlog.
    Runtime,
    Peak(Breakdown),
}

impl Counting {
    pub fn is_peak(self) -> bool {
        matches!(self, Self::Peak(_))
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

#[derive(Debug)]
pub struct Workload {
    pub invocation: Invocation,
    /// The first names it.
    pub measurements: Vec<Measurement>,
}

impl Workload {
    /// By a `.prof` if it has one.
    pub fn alloc(&self) -> Option<u64> {
        self.measurements
            .iter()
            .find(|own| !own.counting.is_peak())
            .map(|own| own.bytes)
    }

    pub fn peak(&self) -> Option<u64> {
        self.measurements
            .iter()
            .filter(|own| own.counting.is_peak())
            .map(|own| own.bytes)
            .max()
    }
}

impl Run {
    /// The one that the run's own figures are of comes first.
    pub fn workloads(&self) -> &IndexVec<WorkloadId, Workload> {
        self.workloads.get_or_init(|| {
            let mut grouping = Grouping::new(self);
            for (file, counting, bytes) in self.figures() {
                grouping.add(file, counting, bytes);
            }
            grouping.workloads
        })
    }

    pub fn measurements(&self) -> impl Iterator<Item = Measurement> {
        self.workloads()
            .iter()
            .flat_map(|workload| workload.measurements.iter().copied())
    }

    /// In the order of their arrival, and then those that tell most about a workload first.
    pub(crate) fn figures(&self) -> impl Iterator<Item = (FileId, Counting, u64)> {
        let profiles = self.cost_profiles().filter(|linked| linked.profile.has_alloc());
        let profiles = profiles.map(|linked| (linked.file, Counting::Profile, linked.program_alloc()));
        let summaries = self
            .summaries
            .iter()
            .map(|(file, summary)| (*file, Counting::Runtime, summary.allocated));
        let traces = self
            .traces
            .iter()
            .filter_map(|(file, trace)| Some((*file, Counting::Runtime, trace.allocated?)));
        let heaps = self.heaps.iter().filter(|linked| linked.heap.peak() > 0);
        let heaps = heaps.map(|linked| (linked.file, Counting::Peak(linked.heap.breakdown), linked.heap.peak()));
        profiles
            .chain(summaries)
            .chain(traces)
            .chain(heaps)
            .sorted_by_key(|&(file, ..)| self.files[file].arrival)
    }
}

struct Grouping<'a> {
    run: &'a Run,
    workloads: IndexVec<WorkloadId, Workload>,
    /// The recording that lists each file.
    recordings: HashMap<String, FileId>,
    by_recording: HashMap<FileId, WorkloadId>,
    by_stem: HashMap<&'a str, WorkloadId>,
    by_total: HashMap<(&'a Invocation, Counting, i64), WorkloadId>,
    /// The first few that have a file in or below each folder.
    by_folder: HashMap<&'a str, Vec<WorkloadId>>,
    counted: HashSet<(WorkloadId, Counting)>,
}

impl<'a> Grouping<'a> {
    const MAX_NEIGHBOURS: usize = 16;

    fn new(run: &'a Run) -> Self {
        let mut recordings = HashMap::default();
        for (file, recording) in &run.recordings {
            for name in recording.executions.iter().flat_map(|execution| &execution.files) {
                recordings.insert(format!("{}{name}", folder_of(run.file_name(*file))), *file);
            }
        }
        Self {
            run,
            workloads: IndexVec::new(),
            recordings,
            by_recording: HashMap::default(),
            by_stem: HashMap::default(),
            by_total: HashMap::default(),
            by_folder: HashMap::default(),
            counted: HashSet::default(),
        }
    }

    fn add(&mut self, file: FileId, counting: Counting, bytes: u64) {
        let name = self.run.file_name(file);
        let invocation = &self.run.files[file].invocation;
        let recording = self.recordings.get(name).copied();
        let known = match recording {
            Some(recording) => self.by_recording.get(&recording).copied(),
            None => self.infer(file, counting, bytes),
        };
        let workload = known.unwrap_or_else(|| {
            self.workloads.push(Workload {
                invocation: Invocation::default(),
                measurements: Vec::new(),
            })
        });
        self.workloads[workload].invocation.complete_from(invocation);
        self.workloads[workload].measurements.push(Measurement {
            file,
            workload,
            counting,
            bytes,
        });

        self.by_recording
            .extend(recording.map(|recording| (recording, workload)));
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
        let name = self.run.file_name(file);
        let invocation = &self.run.files[file].invocation;
        let has_room = |&workload: &WorkloadId| {
            !self.counted.contains(&(workload, counting))
                && self.workloads[workload].invocation.is_compatible_with(invocation)
        };
        // An execution names all its files alike.
        if let Some(&workload) = self.by_stem.get(without_extension(name)) {
            let is_compatible = self.workloads[workload].invocation.is_compatible_with(invocation);
            if has_room(&workload) || is_compatible && counting != Counting::Profile {
                return Some(workload);
            }
        }
        // The same work allocates the same, whatever else differs.
        if !counting.is_peak() {
            let mut close =
                (-1..=1).filter_map(|step| self.by_total.get(&(invocation, counting, magnitude(bytes) + step)));
            if let Some(&workload) = close.next() {
                return Some(workload);
            }
        }
        let mut neighbours = folders_around(name)
            .filter_map(|folder| self.by_folder.get(folder))
            .flatten()
            .copied();
        neighbours.find(has_room)
    }
}

/// Totals within half a percent of each other get the same number, or the next.
fn magnitude(bytes: u64) -> i64 {
    (bytes as f64).log(1.005) as i64
}

/// The nearest first, and the top last.
fn folders_around(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('/').map(|(slash, _)| &name[..slash]).chain([""])
}
