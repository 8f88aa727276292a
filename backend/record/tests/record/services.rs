//! Programs that never exit.

use std::time::Duration;

use thunkscope_formats::{Breakdown, Ending};
use thunkscope_record::{Options, Stop};

use crate::support::*;

/// Works through many censuses before it says that it is ready.
const SERVICE: &str = r#"
import Control.Concurrent
import Control.Monad

main :: IO ()
main = do
  forM_ [1 .. 20 :: Int] $ \n -> print (length (concatMap show [n .. 50000])) >> threadDelay 2000
  writeFile "ready" ""
  forever (threadDelay 1000)
"#;

fn under_load(mut options: Options, load: &str) -> Options {
    let load = format!("until rm ready 2>/dev/null; do sleep 0.02; done; {load}");
    options.stop = Some(Stop::With {
        load,
        warm_up: Duration::ZERO,
    });
    options
}

#[test]
fn a_service_has_its_load_in_each_execution() {
    isolated(|| {
        write("Main.hs", SERVICE);
        let mut options = under_load(options("Main.hs"), "printf x >> loads");
        options.by_closure_type = true;
        options.interval = Some(Duration::from_millis(1));
        let run = record(&options);
        assert_eq!(run.endings(), [Ending::Stopped, Ending::Stopped]);
        assert_eq!(read("loads"), "xx");
        assert_eq!(run.breakdown("ordinary.hp"), Breakdown::ClosureType);
        assert_eq!(run.breakdown("profiled.hp"), Breakdown::CostCentre);
        assert!(run.read("profiled.prof").contains(" -i0.001 "));
        run.assert_sampled();
    });
}

#[test]
fn a_service_is_stopped_after_its_time() {
    isolated(|| {
        write("Main.hs", SERVICE);
        let mut options = without_profiling("Main.hs");
        options.stop = Some(Stop::After(Duration::from_secs(1)));
        assert_eq!(record(&options).endings(), [Ending::Stopped]);
    });
}

#[test]
fn a_load_that_fails_marks_the_run() {
    isolated(|| {
        write("Main.hs", SERVICE);
        let run = record(&under_load(options("Main.hs"), "exit 7"));
        assert_eq!(run.endings(), [Ending::Interrupted]);
        run.assert_noticed("the load command failed");
    });
}

#[test]
fn a_service_that_exits_before_its_load_ends_is_cut_short() {
    isolated(|| {
        write("Main.hs", "main = return ()");
        let run = record(&under_load(options("Main.hs"), "true"));
        assert_eq!(run.endings(), [Ending::Interrupted]);
    });
}
