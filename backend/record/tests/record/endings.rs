//! Programs that fail, die or are interrupted.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use thunkscope_formats::{BuildKind, Ending};
use thunkscope_record::Error;

use crate::support::*;

#[test]
fn a_program_that_fails_is_not_run_again() {
    isolated(|| {
        write(
            "Main.hs",
            "import System.Exit\nmain = appendFile \"executions\" \"x\" >> exitWith (ExitFailure 3)",
        );
        let run = record(&options("Main.hs"));
        assert_eq!(run.ending, Ending::Failed(3));
        assert_eq!(run.endings(), [Ending::Failed(3)]);
        assert_eq!(read("executions"), "x");
        assert_eq!(run.kinds(), [BuildKind::Ordinary]);
        assert_eq!(run.recording.sources, ["src/Main.hs"]);
        assert!(run.allocated() > 0);

        let mut expecting = without_profiling("Main.hs");
        expecting.expected_status = 3;
        record_finished(&expecting);
    });
}

#[test]
fn a_program_that_is_killed_is_marked() {
    isolated(|| {
        write("Main.hs", "import System.Posix.Signals\nmain = raiseSignal sigTERM");
        let run = record(&options("Main.hs"));
        assert_eq!(run.endings(), [Ending::Killed(15)]);
    });
}

#[test]
fn an_interrupted_program_writes_its_reports() {
    isolated(|| {
        write(
            "Main.hs",
            "import Control.Concurrent\nmain = writeFile \"ready\" \"\" >> threadDelay 600000000",
        );
        let interrupted = AtomicBool::new(false);
        let run = thread::scope(|scope| {
            scope.spawn(|| {
                wait_for_file("ready");
                interrupted.store(true, Ordering::Relaxed);
            });
            try_record(&options("Main.hs"), &interrupted).unwrap()
        });
        assert_eq!(run.endings(), [Ending::Interrupted]);
        assert!(run.allocated() > 0);

        let while_building = try_record(&options("Main.hs"), &interrupted);
        assert!(matches!(while_building, Err(Error::Interrupted)));
    });
}
