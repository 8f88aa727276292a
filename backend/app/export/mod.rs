//! One view of a run, as a file for other tools.

mod csv;
mod pictures;
mod pprof;
mod stacks;

use std::io::{self, Write};

use serde::Deserialize;
use thunkscope_analysis::queries::{BandQuery, CentreQuery};

pub use self::pictures::heap_svg;
use crate::view::{Stacks, View, ViewError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    HeapSvg,
    FlameSvg,
    Folded,
    Pprof,
    Speedscope,
    Csv,
}

impl Format {
    /// The media type, and the end of a file's name.
    pub fn file_type(self) -> (&'static str, &'static str) {
        match self {
            Self::HeapSvg => ("image/svg+xml", "heap.svg"),
            Self::FlameSvg => ("image/svg+xml", "flame.svg"),
            Self::Folded => ("text/plain; charset=utf-8", "folded.txt"),
            Self::Pprof => ("application/octet-stream", "pb.gz"),
            Self::Speedscope => ("application/json", "speedscope.json"),
            Self::Csv => ("text/csv; charset=utf-8", "csv"),
        }
    }
}

type Writer<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// Everything that can be refused is refused here, before any output is opened.
pub fn prepare(view: View, format: Format) -> Result<Writer, ViewError> {
    fn of_stacks<'a>(
        view: View<'a>,
        write: fn(&Stacks, &mut dyn Write) -> io::Result<()>,
    ) -> Result<Writer<'a>, ViewError> {
        let stacks = view.stacks()?;
        Ok(Box::new(move |out| write(&stacks, out)))
    }
    match format {
        Format::HeapSvg => {
            let linked = view.heap()?;
            view.sample(linked)?;
            let svg = heap_svg(view.run, linked, &view.params.read()?, view.mode()?);
            Ok(Box::new(move |out| out.write_all(svg.as_bytes())))
        }
        Format::FlameSvg => of_stacks(view, pictures::flame_svg),
        Format::Folded => of_stacks(view, stacks::folded),
        Format::Speedscope => of_stacks(view, stacks::speedscope),
        Format::Pprof => of_stacks(view, pprof::write),
        Format::Csv => table(view),
    }
}

fn table(view: View) -> Result<Writer, ViewError> {
    let default = if view.run.lead().is_some() && view.params.get("heap").is_none() {
        "centres"
    } else {
        "bands"
    };
    match view.params.get("table").unwrap_or(default) {
        "centres" => {
            let (linked, query) = (view.profile()?, view.params.read::<CentreQuery>()?);
            Ok(Box::new(move |out| csv::centres(view.run, linked, &query, out)))
        }
        name @ ("bands" | "samples") => {
            let (linked, query) = (view.heap()?, view.params.read::<BandQuery>()?);
            let write = if name == "bands" { csv::bands } else { csv::samples };
            Ok(Box::new(move |out| write(view.run, linked, &query, out)))
        }
        other => Err(ViewError::Lacking(format!(
            "there is no table `{other}`; choose `centres`, `bands` or `samples`"
        ))),
    }
}
