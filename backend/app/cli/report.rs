//! `thunkscope report`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use thunkscope_analysis::report;

use super::{Inputs, write_output};
use crate::export;
use crate::render::{html, json, markdown, run_report, terminal};

#[derive(Args)]
pub struct Report {
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Html,
}

impl Report {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let builds = self.inputs.read()?.main_per_build();
        write_output(self.output.as_ref(), |out| match self.format {
            Format::Text => terminal::write(&run_report::of_run(&builds), out),
            Format::Json => json::write(&report::Report::of(&builds), out),
            Format::Markdown => markdown::write(&run_report::of_run(&builds), out),
            Format::Html => {
                let mut document = run_report::of_run(&builds);
                export::charts(builds.main(), &mut document);
                html::write(&super::open::title_of(&self.inputs.paths), &document, out)
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
