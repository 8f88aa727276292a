//! Each kind of finding has a pair of programs, the second of which follows the advice.

mod support;

use support::*;
use thunkscope_analysis::FindingKind::{self, *};
use thunkscope_analysis::compare::{Comparison, Limits};
use thunkscope_analysis::{Quantity, Run};

fn auto(program: &str) -> Run {
    build(program, "9.10-auto")
}

fn kinds(run: &Run) -> Vec<FindingKind> {
    run.findings().iter().map(|finding| finding.kind).collect()
}

#[test]
fn following_the_advice_removes_the_cost_that_ghc_measured() {
    for (program, kind, centre, advice) in [
        (
            "stats",
            ThunkLeak,
            "observe",
            "`count :: !Int, total :: !Double, peak :: !Double`",
        ),
        ("tally", ThunkLeak, "tally.\\", "`Data.Map.Strict`"),
        ("retained", Retention, "squares", "use `squares` only once"),
        ("deep", DeepRecursion, "weigh", "strict accumulator"),
        (
            "nodups",
            LazyArgument,
            "nodups'.ok",
            "The `[]` case ignores it. Make it strict: `ok !_ [] = …`.",
        ),
        ("vectors", LazyField, "walk", "`east :: !Double, north :: !Double`"),
        ("counter", Boxing, "count", "strict argument of the loop"),
        ("overloaded", Dictionary, "horner", "`{-# INLINABLE horner #-}`"),
        ("append", ListAppend, "collect", "`reverse` once"),
    ] {
        let (before, after) = (auto(program), auto(&format!("{program}-fixed")));
        let finding = &before.findings()[0];
        assert_eq!(
            (finding.kind, &*before.centre_name(finding.centre.as_ref().unwrap())),
            (kind, centre)
        );
        assert!(finding.advice.contains(advice), "{program}: {}", finding.advice);
        let measure = |run: &Run| {
            if finding.stake.quantity == Quantity::Live {
                run.peak_heap().unwrap_or(0)
            } else {
                run.total_alloc().unwrap()
            }
        };
        assert!(
            measure(&before) - measure(&after) >= finding.stake.bytes / 10 * 9,
            "{program}"
        );
        assert!(!kinds(&after).contains(&kind), "{program}");
        assert_eq!(
            Comparison {
                base: &before,
                new: &after
            }
            .fixed()[0]
                .kind,
            kind
        );
    }
}

#[test]
fn without_closure_types_a_growing_heap_is_called_no_more_than_that() {
    let [before, after] = ["stats", "stats-fixed"].map(|program| run(&[&format!("{program}/9.10-auto/hc.hp")]));
    assert_eq!((kinds(&before), kinds(&after)), (vec![HeapGrowth], vec![]));
}

#[test]
fn healthy_programs_raise_no_alarm_and_one_cause_is_one_finding() {
    for program in [
        "interpreter",
        "nodups-fixed",
        "stats-fixed",
        "tally-fixed",
        "deep-fixed",
    ] {
        assert_eq!(kinds(&auto(program)), [], "{program}");
    }
    assert_eq!(
        kinds(&auto("nodups")),
        [LazyArgument],
        "the box inside the thunk is no finding of its own"
    );
    assert_eq!(
        kinds(&auto("stats")),
        [ThunkLeak],
        "nor are the lazy fields, the data or the stack"
    );
}

#[test]
fn the_advice_needs_no_source() {
    let run = run(&["nodups/9.0-auto"]);
    assert!(run.findings()[0].advice.ends_with("`ok !_ [] = …`."));
}

#[test]
fn sizes_force_a_count_only_where_nothing_else_allocates() {
    let account = |run: &Run, name| {
        run.account(run.lead().unwrap(), centre(run, name), &run.charges(centre(run, name)))
            .unwrap()
    };
    let ok = account(&auto("nodups"), "nodups'.ok");
    assert_eq!(
        (ok.cheapest, ok.dearest, ok.objects),
        (0, Some(32), Some((5_904_938, 32)))
    );
    let collect = account(&auto("append"), "collect");
    assert!(collect.objects.is_none() && collect.unexplained().unwrap() > collect.measured.alloc / 100 * 99);
    assert!(
        collect
            .describe()
            .ends_with("must come from the functions that it calls.")
    );
    assert_eq!(
        account(&auto("nodups"), "main.rows").dearest,
        None,
        "its sites are in a loop"
    );
}

#[test]
fn the_fix_of_nodups_reads_as_a_vanished_thunk() {
    let (base, new) = (auto("nodups"), auto("nodups-fixed"));
    let comparison = Comparison { base: &base, new: &new };
    let ok = &comparison.centres()[0];
    assert_eq!((&*ok.name, ok.alloc.base, ok.alloc.new), ("nodups'.ok", 188_958_032, 0));
    assert_eq!(labels(&base, comparison.sites_of_centre(ok).vanished), ["THUNK_0_2"]);
    let family = comparison.family("Main", "ok").unwrap();
    assert!(family.new.iter().any(|&member| new.bare_name(member) == "$wok"));
    assert!(comparison.side_by_side(&family).iter().any(|row| row.is_changed));
}

#[test]
fn builds_of_one_program_match_although_numbers_uniques_and_packages_differ() {
    let (base, new) = (build("nodups", "9.6-auto"), auto("nodups"));
    let comparison = Comparison { base: &base, new: &new };
    assert!(comparison.fixed().is_empty() && comparison.introduced().is_empty());
    let changed: Vec<_> = comparison
        .centres()
        .into_iter()
        .filter(|centre| centre.alloc.difference().abs() > 100_000)
        .collect();
    assert_eq!(changed.iter().map(|centre| &*centre.name).collect::<Vec<_>>(), ["main"]);
    assert!(
        comparison
            .stacks(100)
            .iter()
            .all(|stack| !stack.name.starts_with("nodups'.ok") || stack.change.base > 0)
    );
    let bands = comparison.bands(heap(&base, "hT.hp"), heap(&new, "hT.hp"));
    assert!(bands.iter().all(|band| !band.name.contains("ThreadId")), "{bands:?}");
}

#[test]
fn limits_blame_and_never_pass_for_want_of_data() {
    let (base, new) = (auto("stats-fixed"), auto("stats"));
    let limits = Limits {
        max_alloc_growth: Some(50.0),
        max_peak_growth: Some(50.0),
        ..Limits::default()
    };
    let verdicts = Comparison { base: &base, new: &new }.check(limits).unwrap();
    assert_eq!((verdicts[0].exceeded, verdicts[1].exceeded), (false, true));
    assert!(verdicts[1].blame[0].name.starts_with("observe/"));
    let profile_only = run(&["stats/9.10-auto/prog.prof"]);
    assert!(
        Comparison {
            base: &base,
            new: &profile_only
        }
        .check(limits)
        .unwrap_err()
        .to_string()
        .contains("the new run has no heap sample")
    );
}

#[test]
fn json_and_text_reports_of_one_program_compare_equal() {
    let (text, json) = (
        run(&["stats/9.10-auto/prog.prof"]),
        run(&["stats/9.10-auto/extra/json.prof"]),
    );
    assert!(
        Comparison {
            base: &text,
            new: &json
        }
        .alloc()
        .unwrap()
        .growth()
        .abs()
            < 0.01
    );
}
