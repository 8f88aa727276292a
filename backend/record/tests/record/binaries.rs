//! Binaries that are already built.

use std::fs;

use thunkscope_formats::BuildKind;
use thunkscope_record::Error;

use crate::support::*;

/// Builds a program with these flags, and checks that recording runs it once.
fn record_built_with(flags: &str) -> Run {
    write("Main.hs", COUNTING);
    let _ = fs::remove_file("program");
    let _ = fs::remove_file("executions");
    ghc(&words(&format!("-O -o program Main.hs {flags}"))
        .iter()
        .map(String::as_str)
        .collect::<Vec<_>>());
    let run = record_finished(&options("./program"));
    assert_eq!(read("executions"), "x");
    run.assert_noticed("no Core and no sources");
    run
}

#[test]
fn an_ordinary_binary_gives_what_its_runtime_allows() {
    isolated(|| {
        let run = record_built_with("-rtsopts");
        assert_eq!(run.kinds(), [BuildKind::Ordinary]);
        assert_eq!(run.recording.builds[0].dumps, "");
        assert!(run.first_command().contains(" -hT "));
        assert!(run.has("ordinary.hp"));
        run.assert_sampled();
        run.assert_noticed("without `-prof`");

        let run = record_built_with("-rtsopts=some");
        assert!(run.allocated() > 1_000_000);
        run.assert_sampled();
        run.assert_noticed("no heap profile");

        for flags in ["-rtsopts=none", "-rtsopts=ignore"] {
            let run = record_built_with(flags);
            run.assert_sampled();
            run.assert_noticed("takes no runtime options");
            assert!(!run.recording.notices.join(" ").contains("started it once"));
        }
    });
}

#[test]
fn a_binary_with_an_info_table_map_has_its_heap_by_info_table() {
    if !ghc_is_at_least(9, 4) {
        return;
    }
    isolated(|| {
        let run = record_built_with("-rtsopts -finfo-table-map");
        assert!(run.first_command().contains(" -hi "));
    });
}

#[test]
fn a_profiled_binary_gives_its_cost_centres() {
    isolated(|| {
        for flags in ["-prof -fprof-auto -rtsopts", "-prof -fprof-auto"] {
            let run = record_built_with(flags);
            assert_eq!(run.recording.executions[0].build, None);
            assert!(run.cost_centres().contains(&"total.go".to_owned()));
            assert!(run.has("profiled.hp"));
            assert!(run.allocated() > 1_000_000);
            run.assert_noticed("the binary is profiled");
        }
    });
}

#[test]
fn a_binary_that_starts_when_it_is_asked_is_kept_from_the_users_files() {
    isolated(|| record_built_with("-rtsopts=ignoreAll").assert_noticed("started it once, in an empty folder"));
}

#[test]
fn another_kind_of_program_is_not_run() {
    isolated(|| {
        write("script", "#!/bin/sh\n");
        assert!(matches!(refusal(&options("./script")), Error::NotHaskell(_)));
    });
}
