mod support;

use support::*;
use thunkscope_analysis::queries::{BandQuery, CallTree, Entry, Flame, TimeRange, TreeQuery, Weight};
use thunkscope_analysis::{Run, read_file};

/// MAIN calls `a`, which calls `b`, which calls `a` again; and MAIN calls `b`.
fn recursive() -> Run {
    let rows = [("MAIN", 0), (" a", 1), ("  b", 20), ("   a", 300), (" b", 4000)];
    let table: String = rows
        .iter()
        .enumerate()
        .map(|(no, (name, bytes))| format!("{name:12}M      {no:>3} 1 0.0 0.0 0.0 0.0 0 {bytes}\n"))
        .collect();
    let text = format!(
        "Time and Allocation Profiling Report\np\ntotal alloc = 4,321 bytes\nCOST CENTRE MODULE no. entries %time %alloc %time %alloc ticks bytes\n{table}"
    );
    Run::link(vec![read_file("p.prof", text.as_bytes()).unwrap()])
}

fn bars(run: &Run, query: &TreeQuery) -> Vec<(usize, String, u64)> {
    let tree = CallTree::of_profile(run, run.lead().unwrap()).reshaped(query);
    let mut bars: Vec<_> = Flame::of(&tree, query, u64::MAX, 100)
        .bars
        .iter()
        .map(|bar| (bar.depth, tree.frames[bar.frame].name.to_string(), bar.value))
        .collect();
    bars.sort();
    bars
}

fn expected(bars: &[(usize, &str, u64)]) -> Vec<(usize, String, u64)> {
    bars.iter().map(|&(depth, name, value)| (depth, name.to_owned(), value)).collect()
}

#[test]
fn recursion_is_counted_once() {
    let run = recursive();
    let row = run.centre_row(run.lead().unwrap(), centre(&run, "a"));
    assert_eq!((row.own.alloc, row.inherited.alloc), (301, 321));
    let query = TreeQuery { search: "=M.a".to_owned(), ..TreeQuery::default() };
    assert_eq!(Flame::of(&CallTree::of_profile(&run, run.lead().unwrap()), &query, 1000, 100).matched, 321);
}

#[test]
fn each_reshaping_of_the_tree() {
    let (run, text, plain) = (recursive(), str::to_owned, TreeQuery::default);
    assert_eq!(
        bars(&run, &TreeQuery { fold: true, ..plain() }),
        expected(&[(0, "MAIN", 4321), (1, "a", 321), (1, "b", 4000), (2, "b", 20)])
    );
    assert_eq!(bars(&run, &TreeQuery { focus: text("=M.b"), ..plain() }), expected(&[(0, "b", 4320), (1, "a", 300)]));
    assert_eq!(bars(&run, &TreeQuery { hide: text("=M.b"), ..plain() }), expected(&[(0, "MAIN", 1), (1, "a", 1)]));
    assert_eq!(
        bars(&run, &TreeQuery { merge: text("=M.b"), ..plain() }),
        expected(&[(0, "MAIN", 4321), (1, "a", 321), (2, "a", 300)])
    );
    assert_eq!(bars(&run, &TreeQuery { invert: true, ..plain() })[..2], expected(&[(0, "a", 301), (0, "b", 4020)]));
    assert_eq!(bars(&run, &TreeQuery { zoom: text("0.1.2"), ..plain() }), expected(&[(0, "b", 320), (1, "a", 300)]));
}

#[test]
fn the_outline_opens_along_the_hot_path() {
    let run = build("nodups", "9.10-auto");
    let tree = CallTree::of_profile(&run, run.lead().unwrap());
    let open = |toggled| {
        tree.outline(Weight::Alloc, toggled)
            .into_iter()
            .filter_map(|row| if let Entry::Open(node) = row.entry { Some(node) } else { None })
            .collect::<Vec<_>>()
    };
    let hot = open(&[]);
    assert_eq!(
        hot.iter().map(|&node| &*tree.frames[tree.nodes[node].frame].name).collect::<Vec<_>>(),
        ["MAIN", "Main.CAF", "main"]
    );
    assert_eq!(open(&hot[1..2]), hot[..1]);
}

#[test]
fn live_stacks_add_up_to_their_sample() {
    let run = build("stats", "9.10-auto");
    let linked = heap(&run, "/hc.hp");
    let tree = CallTree::of_sample(&run, linked, linked.heap.peak_sample().unwrap());
    assert_eq!(tree.nodes.iter().map(|node| node.own.alloc).sum::<u64>(), linked.heap.peak());
}

#[test]
fn downsampling_hides_no_peak_and_other_is_the_exact_rest() {
    let sample = |index: u64| {
        let bands: String = (0..30).map(|band| format!("band{band}\t{}\n", 1000 + band)).collect();
        let spike = if index == 2718 { "spike\t900000\n" } else { "" };
        format!("BEGIN_SAMPLE {index}\n{bands}{spike}END_SAMPLE {index}\n")
    };
    let text = format!("JOB \"p\"\n{}", (0..5000).map(sample).collect::<String>());
    let run = Run::link(vec![read_file("p.hp", text.as_bytes()).unwrap()]);
    let series = run.heap_series(&run.heaps[0], &run.heaps[0].figures(TimeRange::default()), &BandQuery::default());
    assert!(series.seconds.len() < 400 && series.layers[0].label == "spike");
    assert_eq!((series.peak(), series.totals()[0]), (run.heaps[0].heap.peak(), 30_435));

    let before = run.heaps[0].figures(TimeRange { from: None, to: Some(2000.0) });
    assert_eq!(before[run.heaps[0].find_band("spike").unwrap()].peak, 0);
}
