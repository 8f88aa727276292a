mod support;

use std::collections::BTreeMap;

use proptest::prelude::*;
use support::*;
use thunkscope_analysis::compare::{Change, Comparison};
use thunkscope_analysis::queries::{BandQuery, CallTree, Entry, Flame, TimeRange, TreeQuery, Weight};
use thunkscope_analysis::{Origin, Run, read_file};

/// MAIN calls `a`, which calls `b`, which calls `a` again; and MAIN calls `b`.
fn recursive() -> Run {
    profile(&[("MAIN", 0), (" a", 1), ("  b", 20), ("   a", 300), (" b", 4000)])
}

/// Each name is indented by its depth.
fn profile(rows: &[(impl std::fmt::Display, u64)]) -> Run {
    let total: u64 = rows.iter().map(|row| row.1).sum();
    let table: String = rows
        .iter()
        .enumerate()
        .map(|(no, (name, bytes))| format!("{name:12}M      {no:>3} 1 0.0 0.0 0.0 0.0 0 {bytes}\n"))
        .collect();
    let text = format!(
        "Time and Allocation Profiling Report\np\ntotal alloc = {total} bytes\nCOST CENTRE MODULE no. entries %time %alloc %time %alloc ticks bytes\n{table}"
    );
    Run::link(vec![read_file("p.prof", text.as_bytes(), Origin::Named).unwrap()])
}

fn bars(run: &Run, query: &TreeQuery) -> Vec<(usize, String, u64)> {
    let tree = CallTree::of_profile(run, run.lead().unwrap(), query.weight).reshaped(query);
    let mut bars: Vec<_> = Flame::of(&tree, query, u64::MAX, 100)
        .bars
        .iter()
        .map(|bar| (bar.depth, tree.frames[bar.frame].name.to_string(), bar.value))
        .collect();
    bars.sort();
    bars
}

fn expected(bars: &[(usize, &str, u64)]) -> Vec<(usize, String, u64)> {
    bars.iter()
        .map(|&(depth, name, value)| (depth, name.to_owned(), value))
        .collect()
}

#[test]
fn recursion_is_counted_once() {
    let run = recursive();
    let row = run.centre_row(run.lead().unwrap(), centre(&run, "a"));
    assert_eq!((row.own.alloc, row.inherited.alloc), (301, 321));
    let query = TreeQuery {
        search: "=M.a".to_owned(),
        ..TreeQuery::default()
    };
    assert_eq!(
        Flame::of(
            &CallTree::of_profile(&run, run.lead().unwrap(), Weight::Alloc),
            &query,
            1000,
            100
        )
        .matched,
        321
    );
}

#[test]
fn each_reshaping_of_the_tree() {
    let (run, text, plain) = (recursive(), str::to_owned, TreeQuery::default);
    assert_eq!(
        bars(&run, &TreeQuery { fold: true, ..plain() }),
        expected(&[(0, "MAIN", 4321), (1, "a", 321), (1, "b", 4000), (2, "b", 20)])
    );
    assert_eq!(
        bars(
            &run,
            &TreeQuery {
                focus: text("=M.b"),
                ..plain()
            }
        ),
        expected(&[(0, "b", 4320), (1, "a", 300)])
    );
    assert_eq!(
        bars(
            &run,
            &TreeQuery {
                hide: text("=M.b"),
                ..plain()
            }
        ),
        expected(&[(0, "MAIN", 1), (1, "a", 1)])
    );
    assert_eq!(
        bars(
            &run,
            &TreeQuery {
                merge: text("=M.b"),
                ..plain()
            }
        ),
        expected(&[(0, "MAIN", 4321), (1, "a", 321), (2, "a", 300)])
    );
    assert_eq!(
        bars(
            &run,
            &TreeQuery {
                invert: true,
                ..plain()
            }
        )[..2],
        expected(&[(0, "a", 301), (0, "b", 4020)])
    );
    assert_eq!(
        bars(
            &run,
            &TreeQuery {
                zoom: text("0.1.2"),
                ..plain()
            }
        ),
        expected(&[(0, "b", 320), (1, "a", 300)])
    );
}

#[test]
fn the_outline_opens_along_the_hot_path() {
    let run = build("nodups", "9.10-auto");
    let tree = CallTree::of_profile(&run, run.lead().unwrap(), Weight::Alloc);
    let open = |toggled| {
        tree.outline(toggled)
            .into_iter()
            .filter_map(|row| {
                if let Entry::Open(node) = row.entry {
                    Some(node)
                } else {
                    None
                }
            })
            .collect::<Vec<_>>()
    };
    let hot = open(&[]);
    assert_eq!(
        hot.iter()
            .map(|&node| &*tree.frames[tree.nodes[node].frame].name)
            .collect::<Vec<_>>(),
        ["MAIN", "Main.CAF", "main"]
    );
    assert_eq!(open(&hot[1..2]), hot[..1]);
}

#[test]
fn live_stacks_add_up_to_their_sample() {
    let run = build("stats", "9.10-auto");
    let linked = heap(&run, "/hc.hp");
    let tree = CallTree::of_sample(&run, linked, linked.heap.peak_sample().unwrap());
    assert_eq!(
        tree.nodes.iter().map(|node| node.own.value).sum::<u64>(),
        linked.heap.peak()
    );
}

#[test]
fn downsampling_hides_no_peak_and_other_is_the_exact_rest() {
    let sample = |index: u64| {
        let bands: String = (0..30).map(|band| format!("band{band}\t{}\n", 1000 + band)).collect();
        let spike = if index == 2718 { "spike\t900000\n" } else { "" };
        format!("BEGIN_SAMPLE {index}\n{bands}{spike}END_SAMPLE {index}\n")
    };
    let text = format!("JOB \"p\"\n{}", (0..5000).map(sample).collect::<String>());
    let run = Run::link(vec![read_file("p.hp", text.as_bytes(), Origin::Named).unwrap()]);
    let series = run.heap_series(
        &run.heaps[0],
        &run.heaps[0].figures(TimeRange::default()),
        &BandQuery::default(),
    );
    assert!(series.seconds.len() < 400 && series.layers[0].label == "spike");
    assert_eq!((series.peak(), series.totals()[0]), (run.heaps[0].heap.peak(), 30_435));

    let before = run.heaps[0].figures(TimeRange {
        from: None,
        to: Some(2000.0),
    });
    assert_eq!(before[run.heaps[0].find_band("spike").unwrap()].peak, 0);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn a_folded_tree_holds_what_folding_each_stack_gives(rows in prop::collection::vec((0..7usize, prop::char::range('a', 'n'), 1..1000u64), 1..150)) {
        let (mut stack, mut printed, mut folded) = (vec!["MAIN".to_owned()], vec![("MAIN".to_owned(), 0)], BTreeMap::new());
        for (depth, name, bytes) in rows {
            stack.truncate(depth + 1);
            printed.push((format!("{}{name}", " ".repeat(stack.len())), bytes));
            stack.push(name.to_string());
            let mut path = Vec::new();
            for name in stack.iter().filter(|name| *name != "b") {
                path.truncate(path.iter().position(|known| known == name).unwrap_or(path.len()));
                path.push(name.clone());
            }
            *folded.entry(path).or_insert(0) += bytes;
        }
        let (run, query) = (profile(&printed), TreeQuery { fold: true, merge: "=M.b".into(), ..TreeQuery::default() });
        let tree = CallTree::of_profile(&run, run.lead().unwrap(), Weight::Alloc).reshaped(&query);
        let path = |node| tree.path(node).map(|frame| tree.frames[frame].name.to_string()).collect::<Vec<_>>().into_iter().rev().collect();
        let costly = tree.nodes.iter_enumerated().filter(|(_, node)| node.own.value > 0);
        let mut found: Vec<(Vec<String>, u64)> = costly.map(|(id, node)| (path(id), node.own.value)).collect();
        found.sort();
        prop_assert_eq!(tree.nodes.total(), folded.values().sum::<u64>());
        prop_assert_eq!(found, Vec::from_iter(folded));
    }
}

#[test]
fn a_remembered_tree_answers_only_its_own_question() {
    let (run, plain) = (recursive(), TreeQuery::default);
    let root = |weight| {
        bars(
            &run,
            &TreeQuery {
                weight,
                merge: "=M.b".to_owned(),
                ..plain()
            },
        )[0]
        .2
    };
    assert_eq!(
        [Weight::Alloc, Weight::Entries, Weight::Alloc].map(root),
        [4321, 3, 4321]
    );

    let against = |bytes| {
        Comparison {
            base: &profile(&[("MAIN", 0), (" b", bytes)]),
            new: &run,
        }
        .stacks(1)[0]
            .change
    };
    assert_eq!([7, 9].map(against), [7, 9].map(|base| Change { base, new: 4000 }));
}

#[test]
fn bands_that_become_one_have_the_peak_of_their_sum() {
    let heap = |samples: &str| {
        Run::link(vec![
            read_file("p.hp", format!("JOB \"p\"\n{samples}").as_bytes(), Origin::Named).unwrap(),
        ])
    };
    let base = heap(
        "BEGIN_SAMPLE 1\n(1)go\t50\n(2)go\t10\n(3)old\t1\nEND_SAMPLE 1\nBEGIN_SAMPLE 2\n(1)go\t30\n(2)go\t40\nEND_SAMPLE 2\n",
    );
    let new = heap("BEGIN_SAMPLE 1\n(7)go\t5\n(8)new\t2\nEND_SAMPLE 1\n");
    let changes = Comparison { base: &base, new: &new }.bands(&base.heaps[0], &new.heaps[0]);
    let changes: Vec<_> = changes
        .iter()
        .map(|band| (&*band.name, band.change.base, band.change.new))
        .collect();
    assert_eq!(changes, [("go", 70, 5), ("new", 0, 2), ("old", 1, 0)]);
}
