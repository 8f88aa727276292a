//! One figure across a project's runs, with each run as a link.

use askama::Template;
use itertools::Itertools;
use plotters::prelude::*;
use thunkscope_analysis::compare::Change;
use thunkscope_analysis::model::Unit;
use thunkscope_text::format;

use crate::render::chart::{self, GRID, axis_bytes, font, rgb};
use crate::render::colour::Colour;
use crate::store::{ListedRun, Summary};
use crate::web::request::{Url, Urls};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Alloc,
    Peak,
    Centre,
}

/// A run, and the one that it is compared with.
pub struct Step<'a> {
    pub run: &'a ListedRun,
    pub base: Option<&'a ListedRun>,
}

impl Measure {
    pub fn of(self, run: &ListedRun) -> Option<u64> {
        match self {
            Self::Alloc => run.total_alloc,
            Self::Peak => run.peak_heap,
            Self::Centre => run.centre_alloc,
        }
        .map(|bytes| bytes as u64)
    }
}

fn is_of_ordinary_build(run: &ListedRun) -> bool {
    run.counting == Some(Summary::OF_ORDINARY_BUILD)
}

impl Step<'_> {
    pub fn change(&self, measure: Measure) -> Option<Change> {
        if self.run.flaw.is_some() {
            return None;
        }
        let base = self.base.filter(|base| match measure {
            Measure::Peak => is_of_ordinary_build(base) == is_of_ordinary_build(self.run),
            Measure::Alloc | Measure::Centre => base.counting == self.run.counting,
        })?;
        Some(Change::exact(measure.of(base)?, measure.of(self.run)?))
    }

    pub fn has_regressed(&self, measure: Measure) -> bool {
        let unit = if measure == Measure::Peak {
            Unit::Live
        } else {
            Unit::Allocated
        };
        self.change(measure).is_some_and(|change| change.is_regression(unit))
    }

    /// The comparison, or else the run.
    pub fn url(&self, urls: &Urls) -> Url {
        let run = urls.run(&self.run.record.id);
        self.base.map_or_else(
            || Url::new(&run),
            |base| Url::new(format!("{run}/compare")).with("base", &base.record.id),
        )
    }
}

struct Point {
    at: (i32, i32),
    href: Url,
    description: String,
    has_regressed: bool,
}

#[derive(Template)]
#[template(path = "parts/trend.html")]
pub struct Trend {
    title: String,
    svg: String,
    points: Vec<Point>,
}

impl Trend {
    const SIZE: (u32, u32) = (540, 200);

    /// `steps` are oldest first. `None` if fewer than two have the figure.
    pub fn new(urls: &Urls, title: &str, steps: &[Step], measure: Measure) -> Option<Self> {
        let measured = steps
            .iter()
            .enumerate()
            .filter_map(|(at, step)| Some(((at as f64, measure.of(step.run)? as f64), step)))
            .collect_vec();
        measured.get(1)?;
        let top = measured.iter().map(|((_, bytes), _)| bytes * 1.08).fold(1.0, f64::max);
        let last_day = std::cell::Cell::new(String::new());
        let name = |at: &f64| {
            let record = steps
                .get(*at as usize)
                .filter(|_| at.fract() == 0.0 && *at >= 0.0)
                .map(|step| &step.run.record);
            let day = record.map(|record| record.created().strftime("%-d %b").to_string());
            day.filter(|day| last_day.replace(day.clone()) != *day)
                .unwrap_or_default()
        };
        let (svg, places) = chart::svg(Self::SIZE, |area| {
            let mut builder = ChartBuilder::on(area);
            builder
                .margin_top(8)
                .margin_right(22)
                .x_label_area_size(24)
                .y_label_area_size(66);
            let mut chart = builder.build_cartesian_2d(-0.4..steps.len() as f64 - 0.6, 0.0..top)?;
            let mut mesh = chart.configure_mesh();
            mesh.disable_x_mesh()
                .max_light_lines(0)
                .bold_line_style(GRID)
                .axis_style(GRID)
                .label_style(font())
                .x_labels(6)
                .y_labels(5);
            mesh.x_label_formatter(&name)
                .y_label_formatter(&|&bytes| axis_bytes(bytes))
                .draw()?;
            // A line joins the runs of one branch and series that measured the same build.
            let lines = measured
                .iter()
                .map(|(point, step)| {
                    let record = &step.run.record;
                    (
                        (
                            &record.branch,
                            record.series().join(","),
                            is_of_ordinary_build(step.run),
                        ),
                        *point,
                    )
                })
                .into_group_map();
            let lines = lines.into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
            chart.draw_series(lines.map(|((branch, labels, _), points)| {
                PathElement::new(
                    points,
                    rgb(Colour::of_name(&format!("{branch}{labels}"))).stroke_width(2),
                )
            }))?;
            Ok(measured
                .iter()
                .map(|(point, _)| chart.backend_coord(point))
                .collect_vec())
        });
        let point = |step: &Step, bytes: f64, at| {
            let growth = step
                .change(measure)
                .map(|change| format!(", {}", crate::render::changes::growth(change)))
                .unwrap_or_default();
            let description = format!(
                "{}{growth}: {}",
                format::bytes(bytes as u64),
                step.run.record.description()
            );
            Point {
                at,
                href: step.url(urls),
                description,
                has_regressed: step.has_regressed(measure),
            }
        };
        Some(Self {
            title: title.to_owned(),
            svg,
            points: measured
                .iter()
                .zip(places)
                .map(|(&((_, bytes), step), at)| point(step, bytes, at))
                .collect(),
        })
    }
}
