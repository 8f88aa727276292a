//! What `thunkscope record` knows of a run, and no file of GHC's says: which execution wrote which
//! files, and how each ended. Runs store this file, so its format is versioned.

use std::fmt;
use std::io::Read;

use serde::{Deserialize, Serialize};

use crate::ReadError;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    #[serde(rename = "thunkscope_recording")]
    version: u32,
    /// The sources of the build. Here and below, paths start at this file's folder.
    pub sources: Vec<String>,
    pub executions: Vec<RecordedExecution>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedExecution {
    /// Those that it may have written.
    pub files: Vec<String>,
    pub ending: Ending,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// It did its work, and exited with the status that was expected.
    Finished,
    /// A service, stopped when that was planned.
    Stopped,
    /// With this exit status.
    Failed(i32),
    /// By this signal.
    Killed(i32),
    /// By the user, or a service by itself, before its work was done.
    Interrupted,
    /// It is still running, or the recorder itself was killed.
    Unknown,
}

impl Ending {
    /// Whether the execution's figures cover all the work that it was meant to do.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Finished | Self::Stopped)
    }
}

/// Completes "the program …".
impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Finished => write!(out, "finished"),
            Self::Stopped => write!(out, "was stopped as planned"),
            Self::Failed(status) => write!(out, "failed with exit status {status}"),
            Self::Killed(signal) => write!(out, "was killed by signal {signal}"),
            Self::Interrupted => write!(out, "ended before its work was done"),
            Self::Unknown => write!(out, "was not seen to end"),
        }
    }
}

impl Recording {
    pub const FILE_NAME: &str = "recording.json";
    const VERSION: u32 = 1;

    pub fn new(sources: Vec<String>) -> Self {
        Self {
            version: Self::VERSION,
            sources,
            executions: Vec::new(),
        }
    }
}

pub fn read_recording(mut reader: impl Read) -> Result<Recording, ReadError> {
    #[derive(Deserialize)]
    struct Version {
        thunkscope_recording: u32,
    }
    let malformed = |cause| ReadError::Malformed(format!("this description of a recording is damaged: {cause}"));
    let mut text = Vec::new();
    reader.read_to_end(&mut text)?;
    let version: Version = serde_json::from_slice(&text).map_err(malformed)?;
    if version.thunkscope_recording > Recording::VERSION {
        return Err(ReadError::Malformed("it was written by a newer thunkscope".to_owned()));
    }
    serde_json::from_slice(&text).map_err(malformed)
}
