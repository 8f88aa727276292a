//! The same interface for platforms without a sampler. No value of these types can exist.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};

use thunkscope_formats::Samples;

use crate::Unsupported;

pub struct Sampler(Infallible);

impl Sampler {
    pub fn of(_executable: &Path) -> Result<Self, Unsupported> {
        Err(Unsupported::Platform)
    }

    pub fn runtime_flags(&self) -> Vec<String> {
        match self.0 {}
    }

    pub fn spawn(&self, _command: Command) -> Result<Sampled, Unsupported> {
        match self.0 {}
    }
}

pub struct Sampled(Infallible);

impl Sampled {
    pub fn id(&self) -> u32 {
        match self.0 {}
    }

    pub fn wait(self) -> io::Result<(ExitStatus, Samples)> {
        match self.0 {}
    }
}
