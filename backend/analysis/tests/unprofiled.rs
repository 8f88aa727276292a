//! Eventlogs, ticky and the runtime's summary, which need no profiled build.

mod support;

use support::*;
use thunkscope_analysis::findings::FindingKind;
use thunkscope_analysis::links::Counted;
use thunkscope_analysis::model::{Origin, TimeRange, read_file};
use thunkscope_analysis::queries::timeline;

#[test]
fn an_info_table_leads_to_its_one_site() {
    for version in ["9.6-plain", "9.10-plain"] {
        let run = build("stats", version);
        let linked = run.heap("hi.eventlog");
        let band = largest_band(linked);
        assert_eq!(
            linked.whole_label(band),
            "THUNK :: Double in observe (Main.hs:11:62-70)"
        );
        assert_eq!(run.labels(linked.behind(band).sites), ["THUNK"]);
    }
}

#[test]
fn a_hp_and_its_eventlog_count_once_and_the_sounder_stays() {
    let whole = run(&[
        "stats/9.10-plain/hi.hp",
        "stats/9.10-plain/hi.eventlog",
        "stats/9.6-plain/hi.hp",
    ]);
    let kept: Vec<_> = whole.links.all_heaps().map(|linked| linked.file_name()).collect();
    assert_eq!(kept, ["stats/9.10-plain/hi.eventlog", "stats/9.6-plain/hi.hp"]);

    let log = std::fs::read(fixtures().join("stats/9.10-plain/hi.eventlog")).unwrap();
    let cut_log = read_file("cut.eventlog", &log[..log.len() - 5000], Origin::Named).unwrap();
    let cut = run_with(&["stats/9.10-plain/hi.hp"], [cut_log]);
    let linked = cut.heap("hi.hp");
    assert_eq!(cut.links.all_heaps().count(), 1);
    assert!(linked.whole_label(largest_band(linked)).contains("in observe"));
}

#[test]
fn dumps_of_another_compilation_are_noticed() {
    let run = run(&[
        "stats/9.6-plain/hi.eventlog",
        "stats/9.6-plain/prog.ticky",
        "stats/9.10-plain/Main.debug.dump-simpl",
        "stats/9.10-plain/Main.debug.dump-stg-final",
    ]);
    assert!(run.says("hi.eventlog` is of another compilation"));
    assert!(run.says("prog.ticky` is of another compilation"));
    let links = run.links.counters().unwrap().links;
    assert!(links.iter().all(|link| link.site.is_none()));
    assert_eq!(run.links.build().bare_name(links[0].binding.unwrap()), "main_go3");
}

#[test]
fn a_leak_is_placed_without_cost_centres() {
    let run = build("phases", "9.10-plain");
    let finding = &run.findings()[0];
    assert_eq!((finding.kind(), finding.sites.len()), (FindingKind::ThunkLeak, 1));
    assert_eq!(
        (&*finding.places[0].file, finding.places[0].line),
        ("phases/src/Main.hs", 15)
    );
    assert!(run.advice().contains("modifyIORef'"));
}

#[test]
fn an_eventlog_alone_links_stacks_but_claims_no_bytes_for_them() {
    let run = run(&[
        "stats/9.10-auto/extra/logged.eventlog",
        "stats/9.10-auto/Main.p.dump-simpl",
    ]);
    let linked = run.heap("logged.eventlog");
    let behind = linked.behind(largest_band(linked));
    assert_eq!(run.titles(&behind.centres), ["observe"]);
    assert!(run.labels(behind.sites).contains(&"THUNK_2_0".to_owned()));
    assert!(run.links.alloc_profile().is_none());
}

#[test]
fn ticky_counts_a_site() {
    let run = build("stats", "9.10-plain");
    let site = run.links.counters().unwrap().links[0].site.unwrap();
    assert_eq!(
        run.links.counted(site),
        Some(Counted {
            objects: 500_000,
            entries: 500_000
        })
    );
    assert!(build("stats", "9.6-plain").says("adds their bytes"));
    assert!(!run.says("adds their bytes"));
}

#[test]
fn memory_keeps_its_peak_and_markers_make_ranges() {
    let run = run(&["phases/9.10-plain/hT.eventlog"]);
    let trace = &run.run().outputs.logs[0].trace;
    let series = timeline::memory(trace, None, TimeRange::WHOLE);
    assert_eq!(
        series.layers[2].bytes.iter().max(),
        trace.memory.live.iter().map(|point| &point.1).max()
    );
    let ends: Vec<f64> = timeline::phases(trace, TimeRange::WHOLE)
        .map(|phase| phase.end)
        .collect();
    assert_eq!(
        ends,
        [trace.markers[1].seconds, trace.markers[2].seconds, trace.seconds]
    );
}

#[test]
fn a_stack_log_reads_like_the_dump() {
    let dump = text("nodups/9.10-auto/Main.p.dump-simpl");
    let log: String = dump.lines().map(|line| format!("my-app   > {line}\n")).collect();
    let sites = |text: &str| {
        let run = run_with(&[], [file("build.log", text)]);
        (
            run.labels(run.links.build().site_ids()),
            run.run().files.raw[0].problems.len(),
        )
    };
    assert_eq!(sites(&log), sites(&dump));
}
