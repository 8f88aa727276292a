//! Several files, with a form feed and a newline between them, through linking, findings and queries.
#![no_main]

use thunkscope_analysis::compare::{Comparison, ComparisonReport};
use thunkscope_analysis::queries::{BandQuery, CallTree, Flame, TimeRange, TreeQuery};
use thunkscope_analysis::{Origin, Report, Run, read_file};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut rest = Some(data);
    let files = std::iter::from_fn(|| {
        let whole = rest.take()?;
        let end = whole.windows(2).position(|pair| pair == b"\x0c\n");
        rest = end.map(|end| &whole[end + 2..]);
        Some(&whole[..end.unwrap_or(whole.len())])
    });
    let name = |file: &[u8]| {
        if file.starts_with(b"--") {
            "Main.hs"
        } else {
            "Main.dump"
        }
    };
    let run = Run::link(
        files
            .filter_map(|file| read_file(name(file), file, Origin::Named).ok())
            .collect(),
    );
    Report::of(&run);
    ComparisonReport::of(Comparison { base: &run, new: &run }, &[]);
    let query = TreeQuery {
        fold: true,
        merge: "go".to_owned(),
        ..TreeQuery::default()
    };
    for linked in run.cost_profiles() {
        let tree = CallTree::of_profile(&run, linked, query.weight).reshaped(&query);
        Flame::of(&tree, &query, 1000, 1000);
        tree.outline(&[]);
    }
    for linked in &run.heaps {
        run.heap_series(linked, &linked.figures(TimeRange::default()), &BandQuery::default());
    }
});
