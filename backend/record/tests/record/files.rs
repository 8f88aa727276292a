//! A lone Haskell file and its imports.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;

use thunkscope_formats::BuildKind;
use thunkscope_record::{CostCentres, Error};

use crate::support::*;

#[test]
fn the_ordinary_build_is_measured_and_then_one_with_cost_centres() {
    isolated(|| {
        write("Main.hs", COUNTING);
        let users_files = ["Main.hp", "Main.prof", "Main.eventlog", "Main.dump-simpl"];
        for name in users_files {
            write(name, "the user's own");
        }
        let run = record_finished(&options("Main.hs"));

        assert_eq!(read("executions"), "xx");
        assert_eq!(run.kinds(), [BuildKind::Ordinary, default_profiled_kind()]);
        assert_eq!(run.recording.builds[0].ghc, ghc(&["--numeric-version"]));
        assert_eq!(run.recording.builds[1].dumps, "profiled");
        assert_eq!(run.recording.executions[1].build, Some(1));
        assert_eq!(run.recording.executions[1].files, ["profiled.prof", "profiled.hp"]);
        assert_eq!(run.recording.sources, ["src/Main.hs"]);
        assert_eq!(run.files_in("ordinary"), ["Main.dump-simpl", "Main.dump-stg-final"]);
        assert_eq!(run.modules_in("profiled"), ["Main"]);
        assert!(run.has("ordinary.hp"));
        assert_eq!(run.has("ordinary.eventlog"), ghc_is_at_least(9, 2));
        assert_eq!(
            run.cost_centres().contains(&"total.go".to_owned()),
            !ghc_is_at_least(9, 4)
        );
        run.assert_sampled();
        for name in users_files {
            assert_eq!(read(name), "the user's own");
        }

        ghc(&["-O", "-outputdir", "plain", "-o", "program", "Main.hs"]);
        let plain = Command::new("./program").args(["+RTS", "-s"]).output().unwrap();
        let (summary, _) = thunkscope_formats::read_rts_summary(&String::from_utf8_lossy(&plain.stderr)).unwrap();
        assert!(run.allocated().abs_diff(summary.allocated) < summary.allocated / 100);
    });
}

#[test]
fn early_cost_centres_are_a_choice() {
    isolated(|| {
        write("Main.hs", COUNTING);
        let mut options = options("Main.hs");
        options.cost_centres = Some(CostCentres::Auto);
        let run = record_finished(&options);
        assert_eq!(run.kinds(), [BuildKind::Ordinary, BuildKind::Auto]);
        assert!(run.cost_centres().contains(&"total.go".to_owned()));
    });
}

#[test]
fn a_splice_of_the_programs_own_module_is_run_in_both_builds() {
    isolated(|| {
        write(
            "Size.hs",
            "{-# LANGUAGE TemplateHaskell #-}\nmodule Size where\nimport Language.Haskell.TH\nsize :: Q Exp\nsize = [| 7 :: Int |]",
        );
        write(
            "Main.hs",
            "{-# LANGUAGE TemplateHaskell #-}\nimport Size\nmain = appendFile \"out\" (show $size)",
        );
        let run = record_finished(&options("Main.hs"));
        assert_eq!(read("out"), "77");
        assert_eq!(run.modules_in("ordinary"), ["Main", "Size"]);
        assert_eq!(run.modules_in("profiled"), ["Main", "Size"]);
    });
}

#[test]
fn only_what_was_compiled_is_gathered() {
    isolated(|| {
        write(
            "app/run.it.hs",
            "import Deep.Own\nimport Linked\nimport Shared\nmain = print (own + linked + shared)",
        );
        write("app/Deep/Own.lhs", "> module Deep.Own where\n> own = 1 :: Int");
        write("app/Main.hs", "password = \"hunter2\"");
        write("app/Secrets.hs", "module Secrets where");
        write("../shared/Shared.hs", "module Shared where\nshared = 2 :: Int");
        write("../private/Linked.hs", "module Linked where\nlinked = 3 :: Int");
        symlink("../../private/Linked.hs", "app/Linked.hs").unwrap();

        let absolute = |path| Path::new(path).canonicalize().unwrap().display().to_string();
        let mut options = without_profiling(&absolute("app/run.it.hs"));
        options.ghc_options = vec![format!("-i{}", absolute("../shared"))];
        let run = record_finished(&options);
        assert_eq!(run.files_in("src"), ["Deep/Own.lhs", "run.it.hs", "shared/Shared.hs"]);
        assert_eq!(
            run.modules_in("ordinary"),
            ["Deep/Own", "Linked", "run", "shared/Shared"]
        );
        run.assert_noticed("Linked.hs is left out");
        assert_eq!(fs::read_dir("../shared").unwrap().count(), 1);

        write("app/run.it.hs", "main = return ()");
        let run = record_finished(&options);
        assert_eq!(run.files_in("src"), ["run.it.hs"]);
        assert_eq!(run.modules_in("ordinary"), ["run"]);
    });
}

#[test]
fn ticky_reports_on_the_ordinary_build() {
    isolated(|| {
        write("Main.hs", COUNTING);
        let mut options = options("Main.hs");
        options.ghc_options = words("-ticky");
        let run = record_finished(&options);
        assert!(run.read("ordinary.ticky").contains("total"));
        assert!(run.has("profiled.prof"));
    });
}

#[test]
fn each_execution_reads_all_of_a_pipe() {
    isolated(|| {
        write("Main.hs", "main = getContents >>= appendFile \"read\"");
        assert!(Command::new("mkfifo").arg("pipe").status().unwrap().success());
        std::thread::spawn(|| fs::write("pipe", "once "));
        let mut options = options("Main.hs");
        options.stdin = Some("pipe".into());
        record_finished(&options);
        assert_eq!(read("read"), "once once ");
    });
}

#[test]
fn missing_profiling_libraries_are_a_notice_with_the_remedy() {
    isolated(|| {
        write("library/Plain.hs", "module Plain where");
        ghc(&[
            "-c",
            "-this-unit-id",
            "plain-0",
            "-outputdir",
            "compiled",
            "library/Plain.hs",
        ]);
        let compiled = Path::new("compiled").canonicalize().unwrap();
        let fields = "name: plain\nversion: 0\nid: plain-0\nkey: plain-0\nexposed: True\nexposed-modules: Plain";
        write("database/plain.conf", &format!("{fields}\nimport-dirs: {compiled:?}\n"));
        let ghc_pkg = ghc(&["--print-libdir"]) + "/../bin/ghc-pkg";
        let ghc_pkg = if Path::new(&ghc_pkg).exists() {
            &ghc_pkg
        } else {
            "ghc-pkg"
        };
        assert!(
            Command::new(ghc_pkg)
                .args(["recache", "--package-db=database"])
                .status()
                .unwrap()
                .success()
        );

        write("Main.hs", "import Plain\nmain = appendFile \"executions\" \"x\"");
        let mut options = options("Main.hs");
        options.ghc_options = words("-package-db=database");
        let run = record_finished(&options);
        assert_eq!(read("executions"), "x");
        assert_eq!(run.kinds(), [BuildKind::Ordinary]);
        run.assert_noticed("install `ghc-prof`");
    });
}

#[test]
fn what_cannot_be_built_leaves_no_run() {
    isolated(|| {
        write("Bad.hs", "main = print nowhere");
        write("Library.hs", "module Library where");
        assert!(matches!(refusal(&options("Bad.hs")), Error::BuildFailed));
        assert!(matches!(refusal(&options("Absent.hs")), Error::NoSuchFile(_)));
        assert!(matches!(refusal(&options("Library.hs")), Error::BuildFailed));
        assert!(matches!(refusal(&options("server")), Error::NoProject(_)));
        assert!(!Path::new("run-1").exists());
    });
}

#[test]
fn an_old_compiler_is_refused_by_name() {
    isolated(|| {
        write("Main.hs", COUNTING);
        write("old-ghc", "#!/bin/sh\necho 8.4.4");
        fs::set_permissions("old-ghc", fs::Permissions::from_mode(0o755)).unwrap();
        let mut options = options("Main.hs");
        options.ghc = Some("./old-ghc".into());
        assert!(
            refusal(&options)
                .to_string()
                .ends_with("8.6 or later, and this is GHC 8.4.4")
        );
    });
}

#[test]
fn folders_with_the_users_files_are_left_alone() {
    isolated(|| {
        write("Main.hs", COUNTING);
        write("file-Main/notes", "mine");
        let mut options = options("Main.hs");
        let into_notes = thunkscope_record::record(&options, Path::new("file-Main"), &AtomicBool::new(false));
        assert!(matches!(into_notes, Err(Error::RunFolderInUse(_))));

        options.build_folder = ".".into();
        assert!(matches!(refusal(&options), Error::BuildFolderInUse(_)));
        assert_eq!(read("file-Main/notes"), "mine");
    });
}
