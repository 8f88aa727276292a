//! What the runtime says of itself: its summary, its memory over time, and the program's markers.

use askama::Template;
use itertools::Itertools;
use thunkscope_analysis::Run;
use thunkscope_analysis::format::{self, shortened};
use thunkscope_analysis::queries::{BandQuery, Page as Rows, Phase, Series, TimeRange};
use thunkscope_formats::{Breakdown, RtsSummary, Trace};

use super::heap::time_narrowing;
use super::{Page, lacking};
use crate::render::chart::{Chart, Mode};
use crate::web::context::{RunView, Section};
use crate::web::urls::Url;
use crate::web::views::{Cell, Column, HeapChart, Link, Prose, Stat, Tab, Table};

#[derive(Template)]
#[template(path = "pages/runtime.html")]
struct RuntimePage {
    stats: Vec<Stat>,
    difference: Option<Prose>,
    log: Option<Log>,
}

struct Log {
    files: Vec<Tab>,
    origin: String,
    narrowing: Option<Link>,
    chart: Option<HeapChart>,
    markers: Table,
}

pub fn show(view: &RunView) -> Page {
    let (run, here, range) = (&*view.run, &view.here, view.here.read::<BandQuery>()?.range());
    if run.traces.is_empty() && run.summary().is_none() {
        let remedy = "Run with `+RTS -l` or `+RTS -ssummary.txt`, and add the file.";
        return lacking(view, Section::Runtime, "No eventlog or summary", remedy);
    }
    let logs = run
        .traces
        .iter()
        .sorted_by_key(|(_, trace)| trace.memory.heap.is_empty());
    let logs = logs.map(|(file, trace)| (run.file_name(*file), trace)).collect_vec();
    let names = logs.iter().take(20).map(|&(name, _)| (name, name)).collect_vec();
    let log = logs
        .iter()
        .find(|(name, _)| here.get("file") == Some(name))
        .or(logs.first())
        .map(|&(_, trace)| {
            let series = Series::of_memory(trace, range);
            let markers = Rows::of(range.phases(trace).collect(), view.here.page_number("page")).map(|phase| {
                let seconds = |seconds: f64| Cell::Figure(format::seconds(seconds), format!("{seconds} s"));
                vec![
                    Cell::Name(phase_link(here, &phase)),
                    seconds(phase.marker.seconds),
                    seconds(phase.end - phase.marker.seconds),
                ]
            });
            let columns = vec![
                Column::wide("Marker"),
                Column::figure("At"),
                Column::figure("Until the next"),
            ];
            Log {
                files: if logs.len() > 1 {
                    Tab::choices(&here.without(&["from", "to"]), "file", &names)
                } else {
                    Vec::new()
                },
                origin: shortened(&format!("{} · {}", trace.runtime, trace.command), 300),
                narrowing: time_narrowing(here, range, trace.seconds),
                chart: (!series.layers.is_empty()).then(|| {
                    HeapChart::new(
                        &Chart::new(&series, Breakdown::Module, Mode::Lines),
                        HeapChart::WIDE,
                        None,
                        |_| None,
                    )
                }),
                markers: Table::paged("Markers", columns, markers, here, "page")
                    .or_else("None. Call traceMarkerIO, from Debug.Trace, to name the phases of a program."),
            }
        });
    let page = RuntimePage {
        stats: run.summary().map(stats).unwrap_or_default(),
        difference: explain_totals(run),
        log,
    };
    view.page(Section::Runtime, "Runtime", &page)
}

fn phase_link(here: &Url, phase: &Phase) -> Link {
    let url = here
        .without(&["page"])
        .with("from", phase.marker.seconds)
        .with("to", phase.end);
    Link::new(&shortened(&phase.marker.text, 80), url)
}

/// The first few, each leading to its time range.
pub fn phase_links(here: &Url, trace: Option<&Trace>) -> Vec<Link> {
    let phases = trace.into_iter().flat_map(|trace| TimeRange::default().phases(trace));
    phases.take(30).map(|phase| phase_link(here, &phase)).collect()
}

pub fn stats(summary: &RtsSummary) -> Vec<Stat> {
    let bytes = |bytes: Option<u64>, label| Some(Stat::bytes(bytes?, true, label));
    let seconds = |seconds: Option<f64>, label| Some(Stat::new(format::seconds(seconds?), label));
    let stats = [
        bytes(Some(summary.allocated), "allocated"),
        bytes(summary.copied, "copied"),
        bytes(summary.max_residency, "most residency"),
        bytes(summary.memory_in_use, "taken from the system"),
        seconds(summary.mutator_seconds, "in the program"),
        seconds(summary.gc_seconds, "collecting"),
        summary.collections.map(|count| Stat::count(count, "collections")),
        summary
            .productivity()
            .map(|part| Stat::new(format::percent(part), "productivity")),
    ];
    stats.into_iter().flatten().collect()
}

/// Why the runtime's total is not the `.prof`'s.
pub fn explain_totals(run: &Run) -> Option<Prose> {
    let (runtime, profile) = (run.summary()?.allocated, run.lead()?.program_alloc());
    let cause = if runtime > profile + profile / 20 {
        "A profiled build adds two words to every object. The runtime counts them, and the `.prof` leaves them out, so its figure is nearer to what an ordinary build allocates."
    } else {
        "A profiled build's summary would be larger, by two words for every object. So either the objects are few and large, or the two files are of different builds or inputs."
    };
    let (runtime, profile, ratio) = (
        format::bytes(runtime),
        format::bytes(profile),
        runtime as f64 / profile.max(1) as f64,
    );
    Some(Prose(format!(
        "The runtime's {runtime} is {ratio:.2} times the {profile} in the `.prof`. {cause}"
    )))
}
