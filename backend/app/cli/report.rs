//! `thunkscope report`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::{Inputs, write_output};
use crate::render::{document, html, json, markdown, terminal};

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
        let run = self.inputs.read()?;
        write_output(self.output.as_ref(), |out| match self.format {
            Format::Text => terminal::write(&document::of_run(run), out),
            Format::Json => json::write(&thunkscope_analysis::Report::of(run), out),
            Format::Markdown => markdown::write(&document::of_run(run), out),
            Format::Html => {
                let mut blocks = document::of_run(run);
                blocks.extend(document::pictures(run));
                html::write(&super::open::title_of(&self.inputs.paths), &blocks, out)
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
