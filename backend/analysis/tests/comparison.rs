mod support;

use support::*;
use thunkscope_analysis::compare::{Change, Limits, NoProfiles};
use thunkscope_analysis::model::Key;

fn auto(program: &str) -> Example {
    build(program, "9.10-auto")
}

/// Each row has a centre's name and source, and its bytes.
fn profile(rows: &[(&str, &str, u64)]) -> Example {
    let total: u64 = rows.iter().map(|row| row.2).sum();
    let mut text = format!("Time and Allocation Profiling Report\np\ntotal alloc = {total} bytes\n");
    text += "COST CENTRE  MODULE SRC                  no. entries %time %alloc %time %alloc ticks bytes\n";
    text += "MAIN         MAIN   <built-in>             1 0 0.0 0.0 0.0 0.0 0 0\n";
    for (number, (name, source, bytes)) in (2..).zip(rows) {
        text += &format!(" {name:12}M      {source:20} {number:3} 1 0.0 0.0 0.0 0.0 0 {bytes}\n");
    }
    run_with(&[], [file("p.prof", &text)])
}

fn changes(base: &Example, new: &Example) -> Vec<(String, i64)> {
    let centres = compare(base, new).centres().unwrap();
    centres
        .iter()
        .map(|centre| (centre.key.to_string(), centre.alloc.difference()))
        .collect()
}

#[test]
fn the_fix_of_nodups_reads_as_a_vanished_thunk() {
    let base = auto("nodups");
    let new = auto("nodups-fixed");
    let comparison = compare(&base, &new);
    let ok = &comparison.centres().unwrap()[0];
    assert_eq!((&*ok.key.name, ok.alloc), ("nodups'.ok", Change::exact(188_958_032, 0)));
    let vanished = comparison.sites_of_centre(ok).vanished;
    assert_eq!(base.labels(vanished.clone()), ["THUNK_0_2"]);
    let family = comparison
        .family(&Key::of_site(base.links.build(), vanished[0]))
        .unwrap();
    assert!(
        family
            .new
            .iter()
            .any(|&member| new.links.build().bare_name(member) == "$wok")
    );
    assert!(comparison.side_by_side(&family).iter().any(|row| row.is_changed));
}

#[test]
fn builds_of_one_program_match_although_numbers_uniques_and_packages_differ() {
    let base = build("nodups", "9.6-auto");
    let new = auto("nodups");
    let comparison = compare(&base, &new);
    assert!(comparison.fixed().is_empty() && comparison.introduced().is_empty());
    let large: Vec<_> = changes(&base, &new)
        .into_iter()
        .filter(|(_, bytes)| bytes.abs() > 100_000)
        .collect();
    assert_eq!(large.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["Main.main"]);
    let stacks = comparison.stacks(100).unwrap();
    assert!(
        stacks
            .iter()
            .all(|stack| !stack.name.starts_with("nodups'.ok") || stack.change.base > 0)
    );
    let bands = comparison.bands(base.heap("hT.hp"), new.heap("hT.hp"));
    assert!(bands.iter().all(|band| !band.name.contains("ThreadId")), "{bands:?}");
}

#[test]
fn only_what_ghc_named_loses_its_unique() {
    let base = profile(&[
        ("to_rgb", "M.hs:1:1-20", 900),
        ("to_raw", "M.hs:2:1-20", 100),
        ("CAF:lvl_r2vv", "<no location info>", 5),
    ]);
    let new = profile(&[
        ("to_rgb", "M.hs:3:1-20", 100),
        ("to_raw", "M.hs:4:1-20", 900),
        ("CAF:lvl_r3Ab", "<no location info>", 5),
    ]);
    assert_eq!(
        changes(&base, &new),
        [("M.to_rgb".to_owned(), -800), ("M.to_raw".to_owned(), 800)]
    );
}

#[test]
fn one_module_in_two_packages_is_two() {
    let base = profile(&[("go", "a/M.hs:1:1-20", 900), ("go", "b/M.hs:1:1-20", 100)]);
    let new = profile(&[("go", "a/M.hs:1:1-20", 100), ("go", "b/M.hs:1:1-20", 900)]);
    assert_eq!(changes(&base, &new).len(), 2);
}

#[test]
fn a_finding_that_moves_to_another_module_is_fixed_there_and_new_here() {
    let in_module = |module: &str| {
        let renamed = |name: &str| file(name, &text(&format!("nodups/9.10-auto/{name}")).replace("Main", module));
        run_with(&[], [renamed("prog.prof"), renamed("Main.p.dump-simpl")])
    };
    let base = in_module("Util");
    let new = in_module("Main");
    assert_eq!(
        (
            compare(&base, &new).fixed().len(),
            compare(&base, &new).introduced().len()
        ),
        (1, 1)
    );
}

#[test]
fn without_profiles_nothing_is_said_of_centres() {
    let base = run(&["stats/9.10-auto/extra/stats.txt"]);
    let new = run(&["phases/9.10-plain/runtime-summary.txt"]);
    assert!(compare(&base, &new).alloc().is_some());
    assert_eq!(compare(&base, &new).centres().err(), Some(NoProfiles));
}

#[test]
fn rounding_is_no_change() {
    let rounded = run(&["stats/9.10-auto/extra/percent.prof"]);
    let exact = run(&["stats/9.10-auto/prog.prof"]);
    assert_eq!(changes(&rounded, &exact), []);
    assert!(compare(&rounded, &exact).stacks(10).unwrap().is_empty());
    assert!(compare(&rounded, &exact).modules().unwrap().is_empty());
    let fixed = auto("stats-fixed");
    assert!(compare(&rounded, &fixed).centres().unwrap()[0].alloc.error > 0);
}

#[test]
fn limits_blame_and_never_pass_for_want_of_data() {
    let base = auto("stats-fixed");
    let limits = Limits {
        max_alloc_growth: Some(50.0),
        max_peak_growth: Some(50.0),
        ..Limits::default()
    };
    let verdicts = compare(&base, &auto("stats")).check(limits).unwrap();
    assert_eq!((verdicts[0].exceeded, verdicts[1].exceeded), (false, true));
    assert!(verdicts[1].blame[0].name.starts_with("observe/"));
    let refusal = compare(&base, &run(&["stats/9.10-auto/prog.prof"]))
        .check(limits)
        .unwrap_err();
    assert!(refusal.to_string().contains("the new run has no heap sample"));
}

#[test]
fn summaries_answer_a_limit_but_never_against_a_prof() {
    let small = run(&["stats/9.10-auto/extra/stats.txt"]);
    let limits = Limits {
        max_alloc_growth: Some(10.0),
        ..Limits::default()
    };
    assert!(
        compare(&small, &run(&["phases/9.10-plain/runtime-summary.txt"]))
            .check(limits)
            .unwrap()[0]
            .exceeded
    );
    assert!(
        compare(&small, &run(&["stats/9.10-auto/prog.prof"]))
            .check(limits)
            .is_err()
    );
}

#[test]
fn json_and_text_reports_of_one_program_compare_equal() {
    let text = run(&["stats/9.10-auto/prog.prof"]);
    let json = run(&["stats/9.10-auto/extra/json.prof"]);
    assert!(compare(&text, &json).alloc().unwrap().growth().abs() < 0.01);
}

#[test]
fn bands_that_become_one_have_the_peak_of_their_sum() {
    let heap = |samples: &str| run_with(&[], [file("p.hp", &format!("JOB \"p\"\n{samples}"))]);
    let base = heap(
        "BEGIN_SAMPLE 1\n(1)go\t50\n(2)go\t10\n(3)old\t1\nEND_SAMPLE 1\nBEGIN_SAMPLE 2\n(1)go\t30\n(2)go\t40\nEND_SAMPLE 2\n",
    );
    let new = heap("BEGIN_SAMPLE 1\n(7)go\t5\n(8)new\t2\nEND_SAMPLE 1\n");
    let changes = compare(&base, &new).bands(base.heap("p.hp"), new.heap("p.hp"));
    let changes: Vec<_> = changes
        .iter()
        .map(|band| (&*band.name, band.change.base, band.change.new))
        .collect();
    assert_eq!(changes, [("go", 70, 5), ("new", 0, 2), ("old", 1, 0)]);
}
