//! What to record, and how.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// Relative paths start at the current folder, which is also where the project is looked for.
#[derive(Debug, Clone)]
pub struct Options {
    /// A Haskell file; an executable, test suite or benchmark of the project; or the path of a
    /// binary that is already built.
    pub target: String,
    /// The program's own arguments, which may include `+RTS … -RTS`.
    pub arguments: Vec<OsString>,
    /// Where to build, apart from the user's usual build. Stack builds in `.stack-work` instead.
    pub build_folder: PathBuf,
    /// By default, the one that the project's files suggest.
    pub build_tool: Option<BuildTool>,
    /// By default, the project's own choice, or else `ghc`.
    pub ghc: Option<PathBuf>,
    pub ghc_options: Vec<String>,
    /// For the second execution. `None` leaves that execution out.
    pub cost_centres: Option<CostCentres>,
    /// What the program reads on standard input, in each execution. By default it reads nothing.
    pub stdin: Option<PathBuf>,
    /// The exit status with which the program has done its work.
    pub expected_status: i32,
    /// The time between heap censuses. By default it follows the heap's size.
    pub interval: Option<Duration>,
    /// For a service, which never exits by itself.
    pub stop: Option<Stop>,
    /// Takes the first execution's heap profile by closure type.
    pub by_closure_type: bool,
}

impl Options {
    pub fn new(target: impl Into<String>) -> Self {
        Self {
            target: target.into(),
            arguments: Vec::new(),
            build_folder: PathBuf::from("dist-thunkscope"),
            build_tool: None,
            ghc: None,
            ghc_options: Vec::new(),
            cost_centres: Some(CostCentres::Late),
            stdin: None,
            expected_status: 0,
            interval: None,
            stop: None,
            by_closure_type: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuildTool {
    Cabal,
    Stack,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CostCentres {
    /// `-fprof-late` from GHC 9.4, and `-fprof-auto` before.
    Late,
    /// `-fprof-auto`.
    Auto,
}

/// When a service gets SIGINT, in each execution.
#[derive(Debug, Clone)]
pub enum Stop {
    After(Duration),
    /// When this shell command ends. It starts once the program has had `warm_up` to get ready.
    With {
        load: String,
        warm_up: Duration,
    },
}
