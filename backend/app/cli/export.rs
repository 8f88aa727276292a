//! `thunkscope export`. Each flag is the page's parameter of the same name.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Inputs, write_output};
use crate::export::ExportQuery;

#[derive(Args)]
pub struct Export {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    query: ExportQuery,
}

impl Export {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let analysis = self.inputs.read()?;
        let selected = analysis.select(self.query.choice.selection(analysis)?);
        write_output(self.output.as_ref(), self.query.prepare(&selected)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
