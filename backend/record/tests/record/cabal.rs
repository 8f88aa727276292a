//! Cabal projects.

use std::path::Path;

use thunkscope_formats::BuildKind;
use thunkscope_record::{CostCentres, Error};

use crate::support::*;

const WORD_LIST: &str = "\
cabal-version: 2.4
name: word-list
version: 0
data-dir: share
data-files: words.txt

library
  hs-source-dirs: src
  exposed-modules: Words
  other-modules: Paths_word_list
  build-depends: base
  default-language: Haskell2010
";

const WORDS: &str = "\
module Words (load) where
import Paths_word_list
load :: IO String
load = getDataFileName \"words.txt\" >>= readFile
";

const SVC: &str = "\
cabal-version: 2.4
name: svc
version: 0

common shared
  build-depends: base
  default-language: Haskell2010

library
  import: shared
  hs-source-dirs: src
  exposed-modules: Svc
  build-depends: word-list

executable svc
  import: shared
  hs-source-dirs: app
  main-is: Main.hs
  build-depends: svc
  ghc-options: -rtsopts=ignoreAll

executable helper
  import: shared
  hs-source-dirs: helper
  main-is: Main.hs

test-suite spec
  import: shared
  type: exitcode-stdio-1.0
  hs-source-dirs: test
  main-is: Spec.hs
  build-depends: process
  build-tool-depends: svc:helper

benchmark speed
  import: shared
  type: exitcode-stdio-1.0
  hs-source-dirs: bench
  main-is: Speed.hs
";

const SVC_LIBRARY: &str = "\
module Svc (serve) where
import Words
serve :: IO ()
serve = load >>= appendFile \"served\" . repeated 1
  where repeated :: Int -> String -> String
        repeated n text = if n == 0 then [] else text ++ repeated (n - 1) text
{-# NOINLINE serve #-}
";

/// Two packages, one with data files, and one with every kind of component.
pub fn write_packages() {
    write("word-list/word-list.cabal", WORD_LIST);
    write("word-list/share/words.txt", "word ");
    write("word-list/src/Words.hs", WORDS);
    write("word-list/src/Secrets.hs", "module Secrets where");
    write("svc/svc.cabal", SVC);
    write("svc/src/Svc.hs", SVC_LIBRARY);
    write("svc/app/Main.hs", "import Svc\nmain = serve");
    write("svc/helper/Main.hs", "main = appendFile \"helped\" \"x\"");
    write(
        "svc/test/Spec.hs",
        "import System.Process\nmain = callProcess \"helper\" []",
    );
    write("svc/bench/Speed.hs", "main = appendFile \"timed\" \"x\"");
    write("svc/deploy.hs", "key = \"hunter2\"");
}

/// What any build tool must make of `record svc`.
pub fn assert_svc_is_recorded(run: &Run) {
    assert_eq!(read("served"), "word word ");
    assert_eq!(run.kinds(), [BuildKind::Ordinary, default_profiled_kind()]);
    assert_eq!(
        run.files_in("src"),
        ["svc/app/Main.hs", "svc/src/Svc.hs", "word-list/src/Words.hs"]
    );
    for build in ["ordinary", "profiled"] {
        assert_eq!(
            run.modules_in(build),
            ["svc/app/Main", "svc/src/Svc", "word-list/src/Words"]
        );
    }
    let has_early_centres = run.cost_centres().contains(&"serve.repeated".to_owned());
    assert_eq!(has_early_centres, !ghc_is_at_least(9, 4));
    if has_early_centres {
        assert_core_is_of_its_build(run, "svc/src/Svc");
    }
}

/// Cabal compiles some modules in several ways, and before GHC 9.6 their dumps have one name.
fn assert_core_is_of_its_build(run: &Run, module: &str) {
    for build in ["ordinary", "profiled"] {
        let mut dumps = run.files_in(build).into_iter();
        let dump = dumps.find(|name| name.starts_with(module) && name.ends_with(".dump-simpl"));
        let core = run.read(&format!("{build}/{}", dump.unwrap()));
        assert_eq!(core.contains("scctick<"), build == "profiled");
    }
}

#[test]
fn an_executable_runs_with_its_data_files_and_brings_its_libraries() {
    isolated(|| {
        write_packages();
        write("cabal.project", "packages: svc word-list\noptimization: 2");
        assert_svc_is_recorded(&record_finished(&options("svc")));

        let error = refusal(&options("lib:svc"));
        assert!(matches!(error, Error::NotOneProgram { .. }));
        assert!(error.to_string().contains("svc:exe:helper"), "{error}");
    });
}

#[test]
fn tests_and_benchmarks_run_in_their_package_with_their_tools() {
    isolated(|| {
        write_packages();
        write("cabal.project", "packages: svc word-list\nbenchmarks: False");
        let run = record_finished(&without_profiling("spec"));
        assert_eq!(read("svc/helped"), "x");
        assert_eq!(run.files_in("src"), ["svc/test/Spec.hs"]);
        assert!(run.has("ordinary.hp"));

        let run = record_finished(&without_profiling("bench:speed"));
        assert_eq!(read("svc/timed"), "x");
        assert_eq!(run.modules_in("ordinary"), ["svc/bench/Speed"]);
    });
}

fn write_package(executable_fields: &str) {
    let header = "cabal-version: 2.4\nname: kit\nversion: 0\nexecutable tool\n  default-language: Haskell2010";
    write(
        "kit/kit.cabal",
        &format!("{header}\n  hs-source-dirs: . ../common\n  {executable_fields}\n"),
    );
    write("cabal.project", "packages: kit");
}

#[test]
fn a_module_that_is_no_longer_built_is_left_behind() {
    isolated(|| {
        write_package("main-is: Old.hs\n  other-modules: Common Size\n  build-depends: base");
        write("kit/Old.hs", "import Common\nimport Size\nmain = print size");
        write("kit/Size.hsc", "module Size where\nsize :: Int\nsize = #{size int}\n");
        write("common/Common.hs", "module Common where");
        let run = record_finished(&without_profiling("kit/"));
        assert_eq!(
            run.files_in("src"),
            ["kit/Old.hs", "kit/Size.hsc", "kit/common/Common.hs"]
        );
        assert_eq!(run.modules_in("ordinary"), ["kit/Old", "kit/Size", "kit/common/Common"]);

        let marker = "dist-thunkscope/cabal-ordinary/marker";
        write(marker, "");
        let again = record_finished(&without_profiling("tool"));
        assert_eq!(again.files_in("ordinary"), run.files_in("ordinary"));
        assert!(Path::new(marker).exists(), "an unchanged project was built anew");

        write_package("main-is: New.hs\n  build-depends: base");
        write("kit/New.hs", "main = return ()");
        let run = record_finished(&without_profiling("tool"));
        assert_eq!(run.files_in("src"), ["kit/New.hs"]);
        assert_eq!(run.modules_in("ordinary"), ["kit/New"]);
    });
}

#[test]
fn a_package_that_is_built_as_a_whole_brings_only_the_targets_modules() {
    isolated(|| {
        write_packages();
        write(
            "svc/svc.cabal",
            &SVC.replace("version: 0", "version: 0\nbuild-type: Configure"),
        );
        write("svc/configure", "");
        write("cabal.project", "packages: svc word-list");
        record_finished(&without_profiling("helper"));
        let run = record_finished(&without_profiling("svc"));
        assert_eq!(read("served"), "word ");
        assert_eq!(
            run.modules_in("ordinary"),
            ["svc/app/Main", "svc/src/Svc", "word-list/src/Words"]
        );
    });
}

#[test]
fn a_splice_of_the_programs_own_module_is_run_in_both_builds() {
    isolated(|| {
        write_package(
            "main-is: Main.hs\n  other-modules: Size\n  build-depends: base, template-haskell\n  default-extensions: TemplateHaskell",
        );
        write(
            "common/Size.hs",
            "module Size where\nimport Language.Haskell.TH\nsize :: Q Exp\nsize = [| 7 :: Int |]",
        );
        write(
            "kit/Main.hs",
            "import Size\nmain = note $size\nnote n = appendFile \"out\" (show (n :: Int))",
        );
        let mut options = options("tool");
        options.cost_centres = Some(CostCentres::Auto);
        let run = record_finished(&options);
        assert_eq!(read("out"), "77");
        for build in ["ordinary", "profiled"] {
            assert_eq!(run.modules_in(build), ["kit/Main", "kit/common/Size"]);
        }
        assert_core_is_of_its_build(&run, "kit/Main");
    });
}
