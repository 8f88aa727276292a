//! Charts and flame graphs as SVG files that stand alone.

use std::io::{self, Write};

use askama::Template;
use plotters::prelude::*;
use thunkscope_analysis::format::{bytes, shortened};
use thunkscope_analysis::queries::{BandQuery, Flame};
use thunkscope_analysis::{LinkedHeap, Run};

use crate::render::chart::{self, Chart, Mode, font, rgb};
use crate::render::flame::FlamePicture;
use crate::render::terminal::printable;
use crate::view::Stacks;

pub fn heap_svg(run: &Run, linked: &LinkedHeap, query: &BandQuery, mode: Mode) -> String {
    const ROW: i32 = 20;
    let series = run.heap_series(linked, &linked.figures(query.range()), query);
    let chart = Chart::new(&series, linked.heap.breakdown, mode);
    let title = format!(
        "{}: live heap by {}, peak {}",
        shortened(&linked.heap.command, 80),
        linked.heap.breakdown.noun(),
        bytes(series.peak())
    );
    let height = (series.layers.len() as i32 * ROW + 60).max(440) as u32;
    let draw = |area: &chart::Area| {
        area.fill(&WHITE)?;
        area.draw_text(&printable(&title), &font(), (62, 12))?;
        let (plot, legend) = area.margin(36, 6, 0, 0).split_horizontally(900);
        for (row, (layer, &colour)) in (0..).zip(series.layers.iter().zip(&chart.colours)) {
            legend.draw(&Rectangle::new(
                [(0, 8 + row * ROW), (11, 19 + row * ROW)],
                rgb(colour).filled(),
            ))?;
            legend.draw_text(&printable(&shortened(&layer.label, 56)), &font(), (18, 9 + row * ROW))?;
        }
        chart.draw(&plot)
    };
    chart::svg((1300, height), draw).0
}

pub fn flame_svg(stacks: &Stacks, out: &mut dyn Write) -> io::Result<()> {
    let flame = Flame::of(&stacks.tree, &stacks.query, 4000, 8000);
    FlamePicture::standalone(&stacks.tree, &flame, stacks.unit, &stacks.title).write_into(out)
}
