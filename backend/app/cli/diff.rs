//! `thunkscope diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use thunkscope_analysis::compare::{Comparison, ComparisonReport, Limits};

use super::{SizeLimit, write_output};
use crate::render::{changes, json, markdown, terminal};

#[derive(Args)]
pub struct Diff {
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitFlags,
    /// The earlier run: a file, an archive or a folder
    base: PathBuf,
    /// The later run
    new: PathBuf,
    #[command(flatten)]
    size: SizeLimit,
}

#[derive(Args, Clone, Copy)]
pub struct LimitFlags {
    /// Exit 1 if total allocation grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage, allow_negative_numbers = true)]
    max_alloc_growth: Option<f64>,
    /// Exit 1 if the peak live heap grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage, allow_negative_numbers = true)]
    max_peak_growth: Option<f64>,
    /// Check the limits even if the program's arguments differ between the runs
    #[arg(long)]
    ignore_arguments: bool,
}

impl From<LimitFlags> for Limits {
    fn from(
        LimitFlags {
            max_alloc_growth,
            max_peak_growth,
            ignore_arguments,
        }: LimitFlags,
    ) -> Self {
        Self {
            max_alloc_growth,
            max_peak_growth,
            ignore_arguments,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Markdown,
    Json,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent: &f64| percent.is_finite())
        .ok_or("expected a number, such as 5 or 2.5%")
}

impl Diff {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let (base, new) = rayon::join(
            || self.size.read(std::slice::from_ref(&self.base)),
            || self.size.read(std::slice::from_ref(&self.new)),
        );
        let comparison = Comparison { base: base?, new: new? };
        let verdicts = comparison.check(self.limits.into())?;
        write_output(self.output.as_ref(), |out| match self.format {
            Format::Text => terminal::write(&changes::of_comparison(comparison, &verdicts), out),
            Format::Markdown => markdown::write(&changes::of_comparison(comparison, &verdicts), out),
            Format::Json => json::write(&ComparisonReport::of(comparison, &verdicts), out),
        })?;
        Ok(ExitCode::from(u8::from(
            verdicts.iter().any(|verdict| verdict.exceeded),
        )))
    }
}
