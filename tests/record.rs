//! These need GHC with its profiling libraries, and cabal. `scripts/test` installs them.

mod support;

use std::path::Path;
use std::process::Output;

use serde_json::Value;
use support::*;

/// A copy of a fixture to work in.
fn workspace(fixture_folder: &str) -> tempfile::TempDir {
    let copy = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    copy_folder(&fixtures().join(fixture_folder), copy.path());
    copy
}

fn record(folder: &Path, arguments: &[&str]) -> Output {
    // An empty configuration names no package repository, so cabal asks none.
    let cabal = tempfile::tempdir().unwrap();
    std::fs::write(cabal.path().join("config"), "").unwrap();
    thunkscope()
        .current_dir(folder)
        .env("CABAL_DIR", cabal.path())
        .args(["record", "-o", "run"])
        .args(arguments)
        .output()
        .unwrap()
}

fn recorded(folder: &Path, arguments: &[&str]) -> (Value, String) {
    let output = record(folder, arguments);
    assert!(output.status.success(), "{}", stderr(&output));
    (report(&[folder.join("run").to_str().unwrap()]), stderr(&output))
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|entry| entry[key].as_str().unwrap())
        .collect()
}

#[test]
fn a_file_is_recorded_and_diagnosed() {
    let folder = workspace("nodups/src");
    std::fs::write(folder.path().join("Main.hp"), "the user's own").unwrap();
    let (report, said) = recorded(folder.path(), &["Main.hs"]);
    let advice = column(&report["findings"], "advice");
    assert!(advice.iter().any(|advice| advice.contains("ok !_ []")), "{advice:?}");
    assert_eq!(report["allocation"]["total"], report["rts"]["allocated"]);
    assert!(report["profile"]["total_alloc"].as_u64() > Some(100_000_000));
    assert!(said.contains("$ ghc -O -rtsopts") && said.contains("will run twice"));
    assert_eq!(
        std::fs::read_to_string(folder.path().join("Main.hp")).unwrap(),
        "the user's own"
    );
    assert!(stderr(&record(folder.path(), &["Main.hs"])).contains("run is not empty"));
}

#[test]
fn a_cabal_project_brings_every_local_package() {
    let folder = workspace("workshop");
    for stray in ["shapes/src/Secrets.hs", "tiler/deploy.hs"] {
        std::fs::write(folder.path().join(stray), "key = \"hunter2\"").unwrap();
    }
    let (report, _) = recorded(folder.path(), &["tiler", "--interval", "0.005", "--", "1000000"]);
    assert_eq!(column(&report["modules"], "name"), ["Main", "Shapes"]);
    assert_eq!(
        files_in(&folder.path().join("run"))
            .iter()
            .filter(|path| path.extension().unwrap() == "hs")
            .count(),
        2
    );
    assert_eq!(
        column(&report["files"], "format")
            .iter()
            .filter(|&&format| format == "haskell")
            .count(),
        2
    );
    assert!(
        column(&report["findings"], "advice")
            .iter()
            .any(|advice| advice.contains("width :: !Int")),
        "{}",
        report["findings"]
    );
}

#[test]
fn a_service_is_stopped_so_that_it_writes_its_reports() {
    let load = "until test -e ready; do sleep 0.1; done; sleep 1";
    for stop in [["--duration", "2"], ["--while", load]] {
        let folder = workspace("service/src");
        let (report, said) = recorded(
            folder.path(),
            &[&["Main.hs", "--interval", "0.001"], &stop[..]].concat(),
        );
        assert!(said.contains("will run twice"), "{said}");
        assert_eq!(column(&report["executions"], "ending"), ["stopped", "stopped"]);
        assert!(has_no_problems(&report));
        assert!(report["heaps"][0]["samples"].as_u64() > Some(0));
    }
}

#[test]
fn build_errors_are_passed_on() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Bad.hs"), "main = print nowhere").unwrap();
    let output = record(folder.path(), &["Bad.hs"]);
    assert!(
        output.status.code() == Some(2) && stderr(&output).contains("not in scope: nowhere"),
        "{}",
        stderr(&output)
    );
}

#[test]
fn a_recording_goes_straight_to_a_dashboard() {
    let (folder, (server, _data)) = (workspace("nodups/src"), server(&[]));
    let mut command = thunkscope();
    command.current_dir(&folder).env("THUNKSCOPE_TOKEN", TOKEN);
    let output = command
        .args([
            "record",
            "Main.hs",
            "--upload",
            "--project",
            "test",
            "--server",
            &server.origin,
        ])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    let report = server.report(between(&stdout(&output), "/runs/", "\n"));
    assert!(
        report["profile"]["total_alloc"].as_u64() > Some(100_000_000),
        "{}",
        report["profile"]["total_alloc"]
    );
    assert_eq!(report["heaps"].as_array().unwrap().len(), 2);
}

#[test]
fn a_program_that_fails_runs_once_and_leaves_a_marked_run() {
    let source = b"import System.Exit\nmain = appendFile \"executions\" \"x\" >> exitWith (ExitFailure 3)\n";
    let folder = scratch(&[("Exits.hs", source)]);
    let output = record(folder.path(), &["Exits.hs"]);
    assert!(
        output.status.code() == Some(2) && stderr(&output).contains("--expect-status 3"),
        "{}",
        stderr(&output)
    );
    assert_eq!(std::fs::read_to_string(folder.path().join("executions")).unwrap(), "x");
    let report = report(&[folder.path().join("run").to_str().unwrap()]);
    assert_eq!(
        report["flaw"],
        "The run is of a program that failed with exit status 3."
    );
    assert!(file_names(&report).iter().any(|name| name.ends_with("src/Exits.hs")));

    let expected = scratch(&[("Exits.hs", source)]);
    assert!(recorded(expected.path(), &["Exits.hs", "--expect-status", "3"]).0["flaw"].is_null());
}
