//! Programs with runtime options of their own.

use std::path::Path;
use std::time::Duration;

use thunkscope_formats::Breakdown;

use crate::support::*;

/// Works through many censuses, and then notes its arguments and its nursery's size.
const NOTING: &str = r#"
import GHC.RTS.Flags
import System.Environment

main :: IO ()
main = do
  print (length (concatMap show [1 .. 3000000 :: Int]))
  arguments <- getArgs
  blocks <- minAllocAreaSize <$> getGCFlags
  appendFile "noted" (unwords (show blocks : arguments) ++ "\n")
"#;

#[test]
fn a_built_in_heap_option_loses_no_profile() {
    isolated(|| {
        write("Main.hs", NOTING);
        let mut options = options("Main.hs");
        options.ghc_options = vec!["-with-rtsopts=-hT -A2m".to_owned()];
        options.interval = Some(Duration::from_millis(1));
        let run = record_finished(&options);

        assert_eq!(read("noted"), "512\n512\n");
        assert!(run.heap("ordinary.hp").peak() > 0);
        assert_eq!(run.breakdown("profiled.hp"), Breakdown::ClosureType);
        assert!(!run.cost_centres().is_empty());
        run.assert_noticed("the program's own `-hT`");
        assert!(!Path::new("Main.hp").exists());
    });
}

#[test]
fn a_built_in_option_that_needs_profiling_is_named() {
    isolated(|| {
        write("Main.hs", "main = return ()");
        let mut options = options("Main.hs");
        options.ghc_options = words("-with-rtsopts=-hy");
        let error = refusal(&options).to_string();
        assert!(
            error.contains("built-in runtime flags") && error.contains("-prof"),
            "{error}"
        );
    });
}

#[test]
fn runtime_arguments_reach_the_execution_that_can_take_them() {
    isolated(|| {
        write("Main.hs", NOTING);
        write("mine", "the user's own");
        let mut options = options("Main.hs");
        options.arguments = words("one +RTS -A3m -hy -p -smine -RTS two --RTS +RTS");
        let run = record_finished(&options);

        assert_eq!(read("noted"), "768 one two +RTS\n768 one two +RTS\n");
        assert_eq!(run.breakdown("profiled.hp"), Breakdown::Type);
        assert!(run.allocated() > 100_000_000);
        run.assert_noticed("`+RTS -smine` is left out");
        assert_eq!(read("mine"), "the user's own");
    });
}
