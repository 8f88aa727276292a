//! Charts of a heap over time, drawn with plotters.

use plotters::coord::Shift;
use plotters::prelude::*;
use serde::{Deserialize, Serialize};
use thunkscope_analysis::format;
use thunkscope_analysis::queries::Series;

use super::colour::Colour;
use super::terminal::printable;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Stacked,
    /// Each band as a share of its sample
    Normalised,
    Lines,
}

/// The ranges of a chart's axes.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Axes {
    pub start: f64,
    pub end: f64,
    pub top: f64,
}

/// Where the data is drawn, in the SVG's own units.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Plot {
    pub left: i32,
    pub right: i32,
    pub top: i32,
    pub bottom: i32,
}

pub struct Chart<'a> {
    pub series: &'a Series,
    pub colours: Vec<Colour>,
    pub mode: Mode,
    pub axes: Axes,
}

/// Style sheets find grid and text by these colours, to adapt them to the theme.
pub const GRID: RGBColor = RGBColor(0xe3, 0xe5, 0xe8);
pub const INK: RGBColor = RGBColor(0x56, 0x5d, 0x66);

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

impl Axes {
    pub fn fitting(series: &Series, mode: Mode) -> Self {
        let (first, last) = (
            series.seconds.first().copied().unwrap_or(0.0),
            series.seconds.last().copied().unwrap_or(0.0),
        );
        let top = match mode {
            Mode::Stacked => series.peak() as f64 * 1.04,
            Mode::Normalised => 100.0,
            Mode::Lines => series
                .layers
                .iter()
                .flat_map(|layer| &layer.bytes)
                .max()
                .map_or(0.0, |&most| most as f64 * 1.04),
        };
        // A lone sample is drawn as a band across the chart. So is a range too short to divide into ticks.
        let is_divisible = last - first > last.abs().max(1.0) * 1e-9;
        let margin = if is_divisible {
            0.0
        } else {
            (first.abs() / 10.0).max(0.001)
        };
        Self {
            start: first - margin,
            end: last + margin,
            top: top.max(1.0),
        }
    }
}

pub fn rgb(Colour(red, green, blue): Colour) -> RGBColor {
    RGBColor(red, green, blue)
}

/// Returns the SVG that `draw` made, and what `draw` returned.
pub fn svg<T>(size: (u32, u32), draw: impl FnOnce(&Area) -> Drawn<T>) -> (String, T) {
    let mut text = String::new();
    let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
    let drawn = draw(&area)
        .and_then(|value| area.present().map(|()| value))
        .expect("drawing into a string cannot fail");
    drop(area);
    (text, drawn)
}

pub fn font() -> TextStyle<'static> {
    ("sans-serif", 14).into_font().color(&INK)
}

/// `40 MB`, without the zeros that only align columns.
pub fn axis_bytes(bytes: f64) -> String {
    format::bytes(bytes as u64).replace(".00 ", " ").replace(".0 ", " ")
}

impl<'a> Chart<'a> {
    pub fn new(series: &'a Series, breakdown: thunkscope_formats::Breakdown, mode: Mode) -> Self {
        let colours = series
            .layers
            .iter()
            .map(|layer| Colour::of_layer(layer, breakdown))
            .collect();
        Self {
            series,
            colours,
            mode,
            axes: Axes::fitting(series, mode),
        }
    }

    /// Draws one shape for each layer, in order, and nothing else of that kind: scripts count on it.
    pub fn draw(&self, area: &Area) -> Drawn<Plot> {
        let Axes { start, end, top } = self.axes;
        let mut chart = ChartBuilder::on(area)
            .margin_top(8)
            .margin_right(20)
            .x_label_area_size(24)
            .y_label_area_size(62)
            .build_cartesian_2d(start..end, 0.0..top)?;
        let decimals = (1.0 - (end - start).log10().floor()).clamp(0.0, 6.0) as usize;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .axis_style(GRID)
            .label_style(font())
            .x_labels(area.dim_in_pixel().0 as usize / 110)
            .y_labels(6)
            .x_label_formatter(&|seconds| format!("{seconds:.decimals$} s"))
            .y_label_formatter(&|&value| {
                if self.mode == Mode::Normalised {
                    format!("{value:.0}%")
                } else {
                    axis_bytes(value)
                }
            })
            .draw()?;

        let totals = self.series.totals();
        let columns: Vec<(f64, usize)> = match self.series.seconds[..] {
            [first, .., last] if last > first => self.series.seconds.iter().copied().zip(0..).collect(),
            [] => Vec::new(),
            _ => vec![(start, 0), (end, totals.len() - 1)],
        };
        let mut floor = vec![0.0; columns.len()];
        for (layer, &colour) in self.series.layers.iter().zip(&self.colours) {
            let scale = |index: usize| {
                if self.mode == Mode::Normalised {
                    100.0 / totals[index].max(1) as f64
                } else {
                    1.0
                }
            };
            let ceiling: Vec<f64> = columns
                .iter()
                .zip(&floor)
                .map(|(&(_, index), floor)| floor + layer.bytes[index] as f64 * scale(index))
                .collect();
            let edge = |heights: &[f64]| {
                columns
                    .iter()
                    .zip(heights)
                    .map(|(&(seconds, _), &height)| (seconds, height))
                    .collect::<Vec<_>>()
            };
            if self.mode == Mode::Lines {
                chart.draw_series([PathElement::new(edge(&ceiling), rgb(colour).stroke_width(2))])?;
            } else {
                let outline: Vec<_> = edge(&ceiling)
                    .into_iter()
                    .chain(edge(&floor).into_iter().rev())
                    .collect();
                chart.draw_series([Polygon::new(outline, rgb(colour))])?;
                floor = ceiling;
            }
        }
        // Each name goes on the first of a few rows where it has room.
        let mut row_ends = [i32::MIN; 4];
        for marker in &self.series.markers {
            chart.draw_series([PathElement::new(
                [(marker.seconds, 0.0), (marker.seconds, top)],
                INK.mix(0.6),
            )])?;
            let (name, x) = (
                printable(&format::shortened(&marker.text, 24)),
                chart.backend_coord(&(marker.seconds, top)).0,
            );
            if let Some(row) = row_ends.iter().position(|&end| end < x) {
                row_ends[row] = x + 8 * name.chars().count() as i32 + 8;
                let offset = (
                    if row_ends[row] > chart.backend_coord(&(end, top)).0 + 20 {
                        x - row_ends[row] + 4
                    } else {
                        4
                    },
                    2 + 15 * row as i32,
                );
                chart.draw_series([EmptyElement::at((marker.seconds, top)) + Text::new(name, offset, font())])?;
            }
        }
        let (across, down) = chart.plotting_area().get_pixel_range();
        Ok(Plot {
            left: across.start,
            right: across.end,
            top: down.start,
            bottom: down.end,
        })
    }
}
