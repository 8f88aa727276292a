//! Everything about a run as one JSON document. `docs/reference.md` describes each key.

use std::borrow::Cow;
use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;
use thunkscope_formats::{Breakdown, Cost, Problem, RtsSummary};
use thunkscope_ghc_core::layout::Kind;
use thunkscope_ghc_core::{explain, zencoding};
use utoipa::ToSchema;

use crate::files::FileFormat;
use crate::findings::{Finding, FindingKind, Stake};
use crate::links::{CentreRef, Counters};
use crate::notices::Notice;
use crate::run::{CentreId, LinkedHeap, LinkedProfile, Run, SiteId};
use crate::workloads::Workload;

#[derive(Serialize, ToSchema)]
pub struct Report<'a> {
    files: Vec<FileEntry<'a>>,
    workloads: Vec<WorkloadEntry<'a>>,
    /// Why the run answers no limit and is no baseline.
    flaw: Option<String>,
    profile: Option<ProfileEntry<'a>>,
    heaps: Vec<HeapEntry<'a>>,
    modules: Vec<ModuleEntry<'a>>,
    sites: Vec<SiteEntry<'a>>,
    counters: Vec<CounterEntry<'a>>,
    rts: Option<&'a RtsSummary>,
    markers: Vec<MarkerEntry<'a>>,
    findings: Vec<FindingEntry<'a>>,
    notices: Vec<Notice>,
}

#[derive(Serialize, ToSchema)]
struct FileEntry<'a> {
    name: &'a str,
    format: FileFormat,
    problems: &'a [Problem],
}

#[derive(Serialize, ToSchema)]
struct WorkloadEntry<'a> {
    command: String,
    files: Vec<&'a str>,
    alloc: Option<u64>,
    peak: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct ProfileEntry<'a> {
    file: &'a str,
    total_alloc: u64,
    total_ticks: u64,
    exact: bool,
    stacks: usize,
    cost_centres: Vec<CentreEntry<'a>>,
}

#[derive(Serialize, ToSchema)]
struct CentreEntry<'a> {
    id: u32,
    module: &'a str,
    name: &'a str,
    source: &'a str,
    #[serde(flatten)]
    own: Cost,
    sites: Vec<u32>,
    calls: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Reference<'a> {
    id: Option<u32>,
    module: Option<&'a str>,
    name: Cow<'a, str>,
}

#[derive(Serialize, ToSchema)]
struct HeapEntry<'a> {
    file: &'a str,
    breakdown: Breakdown,
    samples: usize,
    peak: u64,
    bands: Vec<BandEntry<'a>>,
}

#[derive(Serialize, ToSchema)]
struct BandEntry<'a> {
    label: &'a str,
    /// The label's meaning, if it is a known info table's address or holds a Z-encoded symbol.
    decoded: Option<String>,
    peak: u64,
    sites: Vec<u32>,
    cost_centres: Vec<Reference<'a>>,
}

#[derive(Serialize, ToSchema)]
struct ModuleEntry<'a> {
    name: &'a str,
    file: &'a str,
    bindings: usize,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct SiteEntry<'a> {
    id: u32,
    file: &'a str,
    line: u32,
    binding: &'a str,
    kind: Kind,
    closure_type: &'static str,
    constructor: Option<Cow<'a, str>>,
    bytes: Option<u32>,
    captures: Vec<&'a str>,
    certain: bool,
    builds: String,
    /// How many objects it built, if ticky counted them.
    counted: Option<u64>,
}

#[derive(Serialize, ToSchema)]
struct CounterEntry<'a> {
    name: &'a str,
    entries: u64,
    alloc: u64,
    allocd: u64,
    binding: Option<&'a str>,
    site: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct MarkerEntry<'a> {
    file: &'a str,
    seconds: f64,
    text: &'a str,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct FindingEntry<'a> {
    kind: FindingKind,
    stake: Stake,
    cost_centre: Option<Reference<'a>>,
    sites: Vec<u32>,
    summary: &'a str,
    advice: &'a str,
}

pub(crate) fn finding<'a>(run: &'a Run, finding: &'a Finding) -> FindingEntry<'a> {
    let (cost_centre, sites) = (
        finding.centre.clone().map(|centre| reference(run, centre)),
        numbers(finding.sites.iter().copied()),
    );
    FindingEntry {
        kind: finding.kind,
        stake: finding.stake,
        cost_centre,
        sites,
        summary: &finding.summary,
        advice: &finding.advice,
    }
}

fn counters<'a>(run: &'a Run, counters: &'a Counters) -> Vec<CounterEntry<'a>> {
    let rows = counters
        .rows
        .iter()
        .zip(run.counter_links(counters))
        .map(|(row, link)| CounterEntry {
            name: &row.name,
            entries: row.entries,
            alloc: row.alloc,
            allocd: row.allocd,
            binding: link.binding.map(|binding| run.printed_name(binding)),
            site: link.site.map(SiteId::raw),
        });
    rows.collect()
}

fn numbers(sites: impl IntoIterator<Item = SiteId>) -> Vec<u32> {
    sites.into_iter().map(SiteId::raw).collect()
}

impl<'a> Report<'a> {
    pub fn of(run: &'a Run) -> Self {
        let modules = run.program.modules.iter().zip(&run.module_files);
        Self {
            files: run
                .files
                .iter()
                .map(|file| FileEntry {
                    name: &file.name,
                    format: file.format,
                    problems: &file.problems,
                })
                .collect(),
            workloads: run.workloads().iter().map(|own| workload(run, own)).collect(),
            flaw: run.flaw().map(|flaw| format!("The run {flaw}.")),
            profile: run.lead().map(|lead| profile(run, lead)),
            heaps: run.heaps.iter().map(|linked| heap(run, linked)).collect(),
            modules: modules
                .map(|(module, &(file, _))| ModuleEntry {
                    name: module.name(),
                    file: run.file_name(file),
                    bindings: module.dump.tree.bindings.len(),
                })
                .collect(),
            sites: run.site_ids().map(|id| site(run, id)).collect(),
            counters: run.counters.first().map(|own| counters(run, own)).unwrap_or_default(),
            rts: run.summary(),
            markers: run
                .traces
                .iter()
                .flat_map(|(file, trace)| {
                    trace.markers.iter().map(|marker| MarkerEntry {
                        file: run.file_name(*file),
                        seconds: marker.seconds,
                        text: &marker.text,
                    })
                })
                .collect(),
            findings: run.findings().iter().map(|own| finding(run, own)).collect(),
            notices: run.notices().to_vec(),
        }
    }
}

fn workload<'a>(run: &'a Run, workload: &Workload) -> WorkloadEntry<'a> {
    WorkloadEntry {
        command: workload.invocation.to_string(),
        files: workload
            .measurements
            .iter()
            .map(|own| run.file_name(own.file))
            .unique()
            .collect(),
        alloc: workload.alloc(),
        peak: workload.peak(),
    }
}

fn profile<'a>(run: &'a Run, lead: &'a LinkedProfile) -> ProfileEntry<'a> {
    let entry = |id: CentreId| {
        let (centre, charges) = (&run.centres[id], run.charges(id));
        let sites = numbers(charges.sites.into_iter().map(|(site, _)| site));
        CentreEntry {
            id: id.raw(),
            module: &centre.module,
            name: &centre.name,
            source: &centre.source,
            own: lead.costs[id],
            sites,
            calls: charges.calls,
        }
    };
    ProfileEntry {
        file: run.file_name(lead.file),
        total_alloc: lead.profile.total_alloc,
        total_ticks: lead.profile.total_ticks,
        exact: lead.profile.exact,
        stacks: lead.profile.stacks.len(),
        cost_centres: run
            .centres
            .indices()
            .sorted_by_key(|&id| Reverse(lead.costs[id].alloc))
            .map(entry)
            .collect(),
    }
}

pub(crate) fn reference(run: &Run, centre: CentreRef) -> Reference<'_> {
    match centre {
        CentreRef::Known(id) => Reference {
            id: Some(id.raw()),
            module: Some(&run.centres[id].module),
            name: (&run.centres[id].name).into(),
        },
        CentreRef::Named(name) => Reference {
            id: None,
            module: None,
            name: name.into(),
        },
    }
}

fn heap<'a>(run: &'a Run, linked: &'a LinkedHeap) -> HeapEntry<'a> {
    let heap = &linked.heap;
    let bands = heap
        .bands()
        .sorted_by_key(|&band| Reverse(heap.peaks()[band]))
        .map(|band| {
            let (label, links) = (&heap.labels()[band], run.band_links(linked, band));
            let cost_centres = links.centres.into_iter().map(|centre| reference(run, centre)).collect();
            let named = run.info_table(linked, band).map(|_| run.whole_label(linked, band));
            let decoded = named.or_else(|| zencoding::Symbol::find_in(label).map(|symbol| symbol.qualified()));
            BandEntry {
                label,
                decoded,
                peak: heap.peaks()[band],
                sites: numbers(links.sites),
                cost_centres,
            }
        });
    HeapEntry {
        file: run.file_name(linked.file),
        breakdown: heap.breakdown,
        samples: heap.samples().len(),
        peak: heap.peak(),
        bands: bands.collect(),
    }
}

pub(crate) fn site(run: &Run, id: SiteId) -> SiteEntry<'_> {
    let (module, site) = run.site(id);
    SiteEntry {
        id: id.raw(),
        file: run.file_name(run.module_files[run.locate(id).0].0),
        line: module.line_of(site),
        binding: module.dump.tree.binding_name(site.binding),
        kind: site.shape.kind,
        closure_type: site.shape.closure_type,
        constructor: module.constructor_name(site),
        bytes: site.shape.bytes,
        captures: site
            .captures
            .iter()
            .map(|capture| module.capture_name(site, capture))
            .collect(),
        certain: site.doubt.is_none(),
        builds: explain::site_builds(module, site),
        counted: run.counted(id).map(|counted| counted.objects),
    }
}
