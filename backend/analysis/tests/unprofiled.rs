//! Eventlogs, ticky and the runtime's summary, which need no profiled build.

mod support;

use support::*;
use thunkscope_analysis::compare::{Comparison, Limits};
use thunkscope_analysis::queries::{Series, TimeRange};
use thunkscope_analysis::{Counted, FindingKind, Origin, Run, read_file};

fn says(run: &Run, text: &str) -> bool {
    run.notices().iter().any(|notice| notice.message.contains(text))
}

#[test]
fn an_info_table_leads_to_its_one_site_and_its_source() {
    for version in ["9.6-plain", "9.10-plain"] {
        let run = build("stats", version);
        let linked = heap(&run, "hi.eventlog");
        let band = largest_band(linked);
        assert_eq!(
            run.whole_label(linked, band),
            "THUNK :: Double in observe (Main.hs:11:62-70)"
        );
        assert_eq!(labels(&run, run.band_links(linked, band).sites), ["THUNK"]);
        assert_eq!(
            run.source_of_table(&run.info_table(linked, band).unwrap())
                .unwrap()
                .start,
            (11, 62)
        );
    }
}

#[test]
fn a_hp_and_its_eventlog_count_once_and_the_sounder_stays() {
    let whole = run(&[
        "stats/9.10-plain/hi.hp",
        "stats/9.10-plain/hi.eventlog",
        "stats/9.6-plain/hi.hp",
    ]);
    let kept: Vec<_> = whole.heaps.iter().map(|linked| whole.file_name(linked.file)).collect();
    assert_eq!(kept, ["stats/9.10-plain/hi.eventlog", "stats/9.6-plain/hi.hp"]);

    let log = std::fs::read(fixtures().join("stats/9.10-plain/hi.eventlog")).unwrap();
    let mut both = files(&["stats/9.10-plain/hi.hp"]);
    both.push(read_file("cut.eventlog", &log[..log.len() - 5000], Origin::Named).unwrap());
    let cut = Run::link(both);
    let linked = heap(&cut, "hi.hp");
    assert!(cut.heaps.len() == 1 && cut.whole_label(linked, largest_band(linked)).contains("in observe"));
}

#[test]
fn dumps_of_another_compilation_are_noticed() {
    let run = run(&[
        "stats/9.6-plain/hi.eventlog",
        "stats/9.6-plain/prog.ticky",
        "stats/9.10-plain/Main.debug.dump-simpl",
        "stats/9.10-plain/Main.debug.dump-stg-final",
    ]);
    assert!(
        says(&run, "hi.eventlog` is of another compilation") && says(&run, "prog.ticky` is of another compilation")
    );
    let links = run.counter_links(&run.counters[0]);
    assert!(links.iter().all(|link| link.site.is_none()));
    assert_eq!(run.bare_name(links[0].binding.unwrap()), "main_go3");
}

#[test]
fn a_leak_is_placed_without_cost_centres() {
    let run = build("phases", "9.10-plain");
    let finding = &run.findings()[0];
    assert_eq!((finding.kind, finding.sites.len()), (FindingKind::ThunkLeak, 1));
    assert!(
        finding.summary.contains("Main.hs:15:51-63") && finding.advice.contains("modifyIORef'"),
        "{finding:?}"
    );
}

#[test]
fn an_eventlog_alone_links_stacks_but_claims_no_bytes_for_them() {
    let run = run(&[
        "stats/9.10-auto/extra/logged.eventlog",
        "stats/9.10-auto/Main.p.dump-simpl",
    ]);
    let links = run.band_links(&run.heaps[0], largest_band(&run.heaps[0]));
    assert_eq!(names(&run, &links.centres), ["observe"]);
    assert!(labels(&run, links.sites).contains(&"THUNK_2_0".to_owned()) && run.lead().is_none());
}

#[test]
fn ticky_counts_a_site() {
    let run = build("stats", "9.10-plain");
    let site = run.counter_links(&run.counters[0])[0].site.unwrap();
    assert_eq!(
        run.counted(site),
        Some(Counted {
            objects: 500_000,
            entries: 500_000
        })
    );
    assert!(says(&build("stats", "9.6-plain"), "adds their bytes") && !says(&run, "adds their bytes"));
}

#[test]
fn memory_keeps_its_peak_and_markers_make_ranges() {
    let run = run(&["phases/9.10-plain/hT.eventlog"]);
    let trace = &run.traces[0].1;
    let series = Series::of_memory(trace, TimeRange::default());
    assert_eq!(
        series.layers[2].bytes.iter().max(),
        trace.memory.live.iter().map(|point| &point.1).max()
    );
    let ends: Vec<f64> = TimeRange::default().phases(trace).map(|phase| phase.end).collect();
    assert_eq!(
        ends,
        [trace.markers[1].seconds, trace.markers[2].seconds, trace.seconds]
    );
}

#[test]
fn summaries_answer_a_limit_but_never_against_a_prof() {
    let [small, large, prof] = [
        "stats/9.10-auto/extra/stats.txt",
        "phases/9.10-plain/runtime-summary.txt",
        "stats/9.10-auto/prog.prof",
    ]
    .map(|file| run(&[file]));
    let limits = Limits {
        max_alloc_growth: Some(10.0),
        max_peak_growth: None,
        ..Limits::default()
    };
    assert!(
        Comparison {
            base: &small,
            new: &large
        }
        .check(limits)
        .unwrap()[0]
            .exceeded
    );
    assert!(
        Comparison {
            base: &small,
            new: &prof
        }
        .check(limits)
        .is_err()
    );
}

#[test]
fn a_stack_log_reads_like_the_dump() {
    let dump = text("nodups/9.10-auto/Main.p.dump-simpl");
    let log: String = dump.lines().map(|line| format!("my-app   > {line}\n")).collect();
    let sites = |text: &str| {
        let run = Run::link(vec![read_file("build.log", text.as_bytes(), Origin::Named).unwrap()]);
        (labels(&run, run.site_ids()), run.files.raw[0].problems.len())
    };
    assert_eq!(sites(&log), sites(&dump));
}
