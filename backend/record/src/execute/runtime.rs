//! Asks a binary's runtime what it is and what it accepts, without running the program.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::{Error, IoContext, Result};
use crate::signals::POLL;
use crate::version::Version;

/// Stack sizes that the runtime refuses, but only after it has read its arguments. They stop a
/// runtime that reads `GHCRTS` and ignores `+RTS --info`, and they need the full `-rtsopts`.
const REFUSED_FLAGS: &str = "-kc1k -kb1k";
/// What a runtime says that takes no options, and one that takes them only from `GHCRTS`.
const REFUSALS: [&str; 2] = ["RTS options are disabled", "stack chunk buffer size"];
/// Only a program that was linked to ignore all options does not answer at once.
const PATIENCE: Duration = Duration::from_secs(5);

/// Which options a runtime takes from its arguments.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    None,
    /// Those that GHC deems safe, which is all that a program gets without `-rtsopts`.
    Safe,
    All,
}

/// Of one that takes no options, nothing is known.
#[derive(Debug, Default)]
pub struct Runtime {
    pub access: Access,
    /// Nothing keeps a program that was linked with `-rtsopts=ignoreAll` from starting.
    pub ran_when_asked: bool,
    pub version: Option<Version>,
    pub is_profiled: bool,
    pub has_eventlog: bool,
    pub has_ticky: bool,
    /// The flags of `-with-rtsopts`.
    pub built_in_flags: Vec<String>,
}

impl Runtime {
    pub fn of(executable: &Path) -> Result<Self> {
        let answer = ask_for_info(executable, REFUSED_FLAGS).or_cannot("run", executable)?;
        if let Some(complaint) = answer
            .lines()
            .find(|line| line.contains("requires the program to be built with"))
        {
            return Err(Error::RefusedRuntimeFlag(complaint.to_owned()));
        }
        if answer.contains("Most RTS options are disabled") {
            let answer = ask_for_info(executable, "").or_cannot("run", executable)?;
            return Self::described_by(&answer, Access::Safe);
        }
        Self::described_by(&answer, Access::All)
    }

    fn described_by(info: &str, access: Access) -> Result<Self> {
        let Some(version) = field(info, "GHC version") else {
            let was_stopped = REFUSALS.iter().any(|refusal| info.contains(refusal));
            return Ok(Self {
                ran_when_asked: !was_stopped,
                ..Self::default()
            });
        };
        let version = Version::supported(version)?;
        let ways: Vec<&str> = field(info, "RTS way").unwrap_or_default().split('_').collect();
        let built_in_flags = field(info, "Flag -with-rtsopts").unwrap_or_default().split_whitespace();
        Ok(Self {
            access,
            ran_when_asked: false,
            version: Some(version),
            is_profiled: ways.contains(&"p"),
            has_eventlog: version.always_has_eventlog() || ways.contains(&"l") || ways.contains(&"debug"),
            has_ticky: ways.contains(&"debug"),
            built_in_flags: built_in_flags.map(str::to_owned).collect(),
        })
    }
}

/// From a line such as ` ,("RTS way", "rts_thr")`.
fn field<'a>(info: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("(\"{name}\", \"");
    info.lines()
        .find_map(|line| line.split_once(&start)?.1.strip_suffix("\")"))
}

/// It is asked in an empty folder, since its built-in flags may create files.
fn ask_for_info(executable: &Path, environment_flags: &str) -> io::Result<String> {
    let scratch = tempfile::tempdir()?;
    let answer_path = scratch.path().join("answer");
    let answer = File::create(&answer_path)?;
    let mut command = Command::new(executable);
    command
        .args(["+RTS", "--info", "-RTS"])
        .env("GHCRTS", environment_flags)
        .current_dir(&scratch);
    command.stdin(Stdio::null()).stdout(answer.try_clone()?).stderr(answer);

    let mut child = command.spawn()?;
    let started = Instant::now();
    while child.try_wait()?.is_none() {
        if started.elapsed() > PATIENCE {
            child.kill()?;
        }
        thread::sleep(POLL);
    }
    Ok(String::from_utf8_lossy(&fs::read(answer_path)?).into_owned())
}
