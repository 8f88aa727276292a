//! Tables for spreadsheets.

use std::io::{self, Write};

use thunkscope_analysis::queries::{BandQuery, CentreQuery};
use thunkscope_analysis::{LinkedHeap, LinkedProfile, Run};

use crate::render::terminal::printable;

/// A spreadsheet would run `=cmd()` or `+` as a formula; an apostrophe keeps it text.
fn text(name: &str) -> String {
    let is_formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula {
        format!("'{}", printable(name))
    } else {
        printable(name)
    }
}

pub fn centres(run: &Run, linked: &LinkedProfile, query: &CentreQuery, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record([
        "module",
        "name",
        "source",
        "entries",
        "alloc",
        "inherited_alloc",
        "ticks",
        "inherited_ticks",
    ])?;
    for row in run.all_centres(linked, query) {
        let (centre, own) = (&run.centres[row.centre], row.own);
        table.serialize((
            text(&centre.module),
            text(&centre.name),
            text(&centre.source),
            own.entries,
            own.alloc,
            row.inherited.alloc,
            own.ticks,
            row.inherited.ticks,
        ))?;
    }
    table.flush()
}

pub fn bands(run: &Run, linked: &LinkedHeap, query: &BandQuery, out: &mut dyn Write) -> io::Result<()> {
    let (mut table, figures) = (csv::Writer::from_writer(out), linked.figures(query.range()));
    table.write_record(["band", "peak", "mean", "growth"])?;
    for band in run.all_bands(linked, &figures, query) {
        table.serialize((
            text(&run.whole_label(linked, band)),
            figures[band].peak,
            figures[band].mean.round() as u64,
            figures[band].growth,
        ))?;
    }
    table.flush()
}

pub fn samples(run: &Run, linked: &LinkedHeap, query: &BandQuery, out: &mut dyn Write) -> io::Result<()> {
    let (mut table, mut labels) = (csv::Writer::from_writer(out), vec![None; linked.heap.labels().len()]);
    for band in run.all_bands(linked, &linked.figures(query.range()), query) {
        labels[band.index()] = Some(text(&run.whole_label(linked, band)));
    }
    table.write_record(["seconds", "band", "bytes"])?;
    for sample in query.range().samples(&linked.heap) {
        for (label, bytes) in linked
            .heap
            .cells(sample)
            .filter_map(|(band, bytes)| Some((labels[band.index()].as_ref()?, bytes)))
        {
            table.serialize((sample.seconds, label, bytes))?;
        }
    }
    table.flush()
}
