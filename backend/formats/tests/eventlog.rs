use std::io::Read;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thunkscope_formats::{
    Breakdown, Eventlog, Heap, Problem, WithoutEnvironment, read_eventlog, read_hp, read_prof_text,
};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(bytes: &[u8]) -> (Eventlog, Vec<Problem>) {
    read_eventlog(bytes).unwrap()
}

fn totals(heap: &Heap) -> Vec<u64> {
    heap.samples().iter().map(|sample| sample.total).collect()
}

fn first_event(log: &[u8]) -> usize {
    memchr::memmem::find(log, b"datb").unwrap() + 4
}

fn event(kind: u16, nanoseconds: u64, payload: &[u8]) -> Vec<u8> {
    [
        &kind.to_be_bytes()[..],
        &nanoseconds.to_be_bytes(),
        &(payload.len() as u16).to_be_bytes(),
        payload,
    ]
    .concat()
}

fn inserted(log: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    [&log[..at], bytes, &log[at..]].concat()
}

#[test]
fn the_heap_is_that_of_the_same_executions_hp() {
    for stem in [
        "9.0-auto/extra/logged",
        "9.10-auto/extra/logged",
        "9.6-plain/hi",
        "9.10-plain/hi",
        "9.10-plain/hT",
    ] {
        let (log, problems) = read(&fixture(&format!("stats/{stem}.eventlog")));
        let (heap, hp) = (
            log.heap.unwrap(),
            read_hp(&fixture(&format!("stats/{stem}.hp"))[..]).unwrap().0,
        );
        assert_eq!(
            (totals(&heap), heap.breakdown, heap.is_profiled),
            (totals(&hp), hp.breakdown, hp.is_profiled),
            "{stem}"
        );
        assert_eq!(problems, []);
    }
}

#[test]
fn time_samples_add_up_to_the_ticks_of_the_prof() {
    let profile = read(&fixture("stats/9.10-auto/extra/logged.eventlog"))
        .0
        .profile
        .unwrap();
    let prof = read_prof_text(&fixture("stats/9.10-auto/extra/logged.prof")[..])
        .unwrap()
        .0;
    for (centre, cost) in prof.centres.iter().zip(&prof.costs).filter(|(_, cost)| cost.ticks > 0) {
        assert_eq!(
            profile.costs[profile.centres.position(|own| own == centre).unwrap()].ticks,
            cost.ticks
        );
    }
    assert_eq!((profile.total_ticks, profile.has_alloc()), (prof.total_ticks, false));
}

#[test]
fn info_tables_markers_and_memory() {
    let Eventlog { heap, trace, .. } = read(&fixture("phases/9.10-plain/hi.eventlog")).0;
    let heap = heap.unwrap();
    let mut tables = heap.labels().iter().filter_map(|label| trace.info_table(label));
    assert_eq!(heap.breakdown, Breakdown::InfoTable);
    assert!(tables.clone().any(|table| table.constructor() == Some("Bin")));
    assert!(tables.any(|table| (table.source, table.label, table.closure_type) == ("Main.hs:15:51-63", "main", 15)));
    assert_eq!(
        trace.markers.iter().map(|marker| &*marker.text).collect::<Vec<_>>(),
        ["index", "größe <sum>", "print"]
    );
    let most = |series: &[(f64, u64)]| series.iter().map(|point| point.1).max().unwrap();
    assert!(most(&trace.memory.heap) > most(&trace.memory.live) && most(&trace.memory.live) >= heap.peak());
    assert_eq!(trace.allocated.unwrap() / 10_000_000, 65);
}

#[test]
fn a_marker_need_not_be_utf_8() {
    let log = fixture("stats/9.10-plain/hi.eventlog");
    let (log, problems) = read(&inserted(&log, first_event(&log), &event(58, 5, b"gr\xf6\xdfe")));
    assert_eq!(
        (&*log.trace.markers[0].text, problems.len()),
        ("gr\u{fffd}\u{fffd}e", 0)
    );
}

#[test]
fn ticky_samples_are_summed_and_named_afterwards() {
    let log = fixture("stats/9.10-plain/hi.eventlog");
    let sample = |figures: [u64; 4]| {
        [
            &211u16.to_be_bytes()[..],
            &9u64.to_be_bytes(),
            &figures.map(u64::to_be_bytes).concat(),
        ]
        .concat()
    };
    let definition = event(
        210,
        10,
        &[&7u64.to_be_bytes()[..], b"\0\x01L\0Main.go{v r1} (fun)\0"].concat(),
    );
    let events = [sample([7, 2, 48, 0]), sample([7, 3, 16, 8]), definition].concat();
    let counters = read(&inserted(&log, first_event(&log), &events)).0.counters;
    let figures: Vec<_> = counters
        .iter()
        .map(|row| (&*row.name, row.entries, row.alloc, row.allocd))
        .collect();
    assert_eq!(figures, [("Main.go{v r1} (fun)", 5, 64, 8)]);
}

#[test]
fn the_environment_is_blanked_wherever_it_lies_and_nothing_else_changes() {
    let log = fixture("stats/9.0-auto/extra/logged.eventlog");
    let variables = [&b"\0\0\0\0HOME=/home/x\0"[..], &b"TOKEN=hunter2\0".repeat(3000)].concat();
    let blank = |bytes: &[u8]| {
        let (mut reader, mut out) = (WithoutEnvironment::new(bytes), Vec::new());
        reader.read_to_end(&mut out).unwrap();
        (out, reader.was_blanked())
    };
    assert!(blank(&log) == (log.clone(), false));
    let padded = [&log[..], &log[4..], &log[4..]].concat();
    for at in [
        first_event(&log),
        100_000,
        (128 << 10) - 280,
        (128 << 10) - 260,
        (128 << 10) - 3,
        padded.len(),
    ] {
        let [secret, blanked] = [variables.clone(), vec![0; variables.len()]]
            .map(|payload| inserted(&padded, at, &event(31, 90_000, &payload)));
        assert!(blank(&secret) == (blanked.clone(), true), "at {at}");
        assert!(blank(&secret[..at + 50]).0 == blanked[..at + 50], "cut after {at}");
    }
}

#[test]
fn an_environment_too_long_for_its_length_field_is_blanked_whole() {
    let log = fixture("stats/9.0-auto/extra/logged.eventlog");
    for count in [4681, 5000, 9362, 30_000] {
        let variables = [&[0; 4][..], &b"TOKEN=hunter2\0".repeat(count)].concat();
        let [secret, blanked] = [variables.clone(), vec![0; variables.len()]]
            .map(|payload| inserted(&log, first_event(&log), &event(31, 90_000, &payload)));
        let mut out = Vec::new();
        WithoutEnvironment::new(&secret[..]).read_to_end(&mut out).unwrap();
        assert!(out == blanked, "{count} variables");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_cut_keeps_the_samples_before_it_and_says_so(cut in 3000..64_650usize) {
        let log = fixture("stats/9.10-auto/extra/logged.eventlog");
        let (cut, problems) = read(&log[..cut.max(first_event(&log))]);
        prop_assert!(totals(&read(&log).0.heap.unwrap()).starts_with(&cut.heap.as_ref().map(totals).unwrap_or_default()));
        prop_assert!(problems.last().unwrap().message.contains("without its end marker"));
    }

    #[test]
    fn junk_costs_at_most_the_sample_that_it_lands_in(at in 4000..64_000usize, junk in prop::collection::vec(1..=255u8, 20..200)) {
        let log = fixture("stats/9.10-auto/extra/logged.eventlog");
        let (damaged, problems) = read(&inserted(&log, at, &junk));
        let (whole, kept) = (totals(&read(&log).0.heap.unwrap()), totals(&damaged.heap.unwrap()));
        prop_assert!(!problems.is_empty() && kept.len() == whole.len());
        prop_assert!(whole.iter().zip(&kept).filter(|(a, b)| a != b).count() <= 1);
    }
}
