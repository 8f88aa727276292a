//! `thunkscope export`. Each flag is the page's parameter of the same name.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;

use super::{Inputs, write_output};
use crate::export::{self, Format};
use crate::query::Params;
use crate::render::chart::Mode;
use crate::view::View;

#[derive(Args)]
pub struct Export {
    #[arg(long, value_enum)]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    view: ViewFlags,
}

#[derive(Args, Serialize)]
struct ViewFlags {
    /// What the stacks are weighted by [default: alloc]
    #[arg(long, value_parser = ["alloc", "time", "entries"], help_heading = "Stacks")]
    weight: Option<String>,
    /// Keep only what lies below matching cost centres
    #[arg(long, value_name = "PATTERN", help_heading = "Stacks")]
    focus: Option<String>,
    /// Drop matching cost centres, with all below them
    #[arg(long, value_name = "PATTERN", help_heading = "Stacks")]
    hide: Option<String>,
    /// Give the cost of matching cost centres to their callers
    #[arg(long, value_name = "PATTERN", help_heading = "Stacks")]
    merge: Option<String>,
    /// Fold recursion
    #[arg(long, help_heading = "Stacks")]
    fold: bool,
    /// Start from the cost centres that allocate
    #[arg(long, help_heading = "Stacks")]
    invert: bool,
    /// Use the live bytes of the -hc sample nearest to this time, or of the `peak`
    #[arg(long, value_name = "SECONDS", value_parser = moment, help_heading = "Stacks")]
    at: Option<String>,
    /// Which of several cost-centre profiles
    #[arg(long, value_name = "FILE", help_heading = "Stacks")]
    profile: Option<String>,
    /// Which of several heap profiles: a file, or a breakdown such as hT
    #[arg(long, value_name = "WHICH", help_heading = "Heap and tables")]
    heap: Option<String>,
    #[arg(long, value_enum, help_heading = "Heap and tables")]
    mode: Option<Mode>,
    /// How many bands to draw before "other"
    #[arg(long, value_name = "COUNT", help_heading = "Heap and tables")]
    bands: Option<usize>,
    /// Keep only matching bands or rows
    #[arg(long, value_name = "PATTERN", help_heading = "Heap and tables")]
    filter: Option<String>,
    #[arg(long, value_name = "SECONDS", help_heading = "Heap and tables")]
    from: Option<f64>,
    #[arg(long, value_name = "SECONDS", help_heading = "Heap and tables")]
    to: Option<f64>,
    /// What a CSV file lists [default: centres, or without a profile bands]
    #[arg(long, value_parser = ["centres", "bands", "samples"], help_heading = "Heap and tables")]
    table: Option<String>,
}

fn moment(text: &str) -> Result<String, &'static str> {
    (text == "peak" || text.parse::<f64>().is_ok())
        .then(|| text.to_owned())
        .ok_or("expected seconds, or `peak`")
}

impl Export {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let params = Params::parse(&serde_urlencoded::to_string(&self.view)?);
        let write = export::prepare(
            View {
                run: self.inputs.read()?,
                params: &params,
            },
            self.format,
        )?;
        write_output(self.output.as_ref(), write)?;
        Ok(ExitCode::SUCCESS)
    }
}
