//! A heap chart on a page: the picture, a legend of links, and the figures that hovering shows.

use askama::Template;
use serde::Serialize;
use thunkscope_analysis::LinkedHeap;
use thunkscope_analysis::format::{self, shortened};
use thunkscope_analysis::queries::{Layer, LayerKind, Series};

use super::Link;
use crate::render::chart::{self, Axes, Chart, Mode, Plot};
use crate::render::colour::Colour;
use crate::web::context::RunView;

#[derive(Template)]
#[template(path = "parts/heap_chart.html")]
pub struct HeapChart {
    svg: String,
    description: String,
    legend: Vec<(Colour, Link)>,
    data: String,
    is_empty: bool,
}

/// `ChartData` in `frontend/src/chart.ts`.
#[derive(Serialize)]
struct ChartData<'a> {
    mode: Mode,
    axes: Axes,
    plot: Plot,
    seconds: &'a [f64],
    layers: Vec<&'a [u64]>,
    /// Whether the layers are parts of each other, and so have no total.
    overlap: bool,
    /// The page of one sample, without its time. A chart that has one also zooms.
    moment: Option<String>,
}

impl HeapChart {
    pub const WIDE: (u32, u32) = (1040, 330);
    pub const LOW: (u32, u32) = (1040, 220);

    /// A chart whose bands lead to their own pages.
    pub fn linked(view: &RunView, linked: &LinkedHeap, series: &Series, size: (u32, u32)) -> Self {
        Self::of_bands(
            view,
            linked,
            &Chart::new(series, linked.heap.breakdown, Mode::Stacked),
            size,
        )
    }

    pub fn of_bands(view: &RunView, linked: &LinkedHeap, chart: &Chart, size: (u32, u32)) -> Self {
        let href = |layer: &Layer| match layer.kind {
            LayerKind::Band(band) => Some(view.band_url(linked, band).to_string()),
            LayerKind::Family(family) => Some(view.url("/closures").with("family", family.singular()).to_string()),
            LayerKind::Other | LayerKind::Measure(_) => Some(view.heap_url(linked).to_string()),
        };
        Self::new(chart, size, None, href)
    }

    pub fn new(
        chart: &Chart,
        size: (u32, u32),
        moment: Option<String>,
        href: impl Fn(&Layer) -> Option<String>,
    ) -> Self {
        let series = chart.series;
        let (svg, plot) = chart::svg(size, |area| chart.draw(area));
        let link = |layer: &Layer| Link {
            text: shortened(&layer.label, 160),
            href: href(layer),
            key: Some(Self::key(&layer.label)),
        };
        let overlap = series
            .layers
            .iter()
            .any(|layer| matches!(layer.kind, LayerKind::Measure(_)));
        let peak = if overlap {
            series.layers[0].bytes.iter().copied().max().unwrap_or(0)
        } else {
            series.peak()
        };
        let layers = series.layers.iter().map(|layer| &layer.bytes[..]).collect();
        let data = ChartData {
            mode: chart.mode,
            axes: chart.axes,
            plot,
            seconds: &series.seconds,
            layers,
            overlap,
            moment,
        };
        Self {
            svg,
            description: format!("Memory over time, peaking at {}", format::bytes(peak)),
            legend: chart
                .colours
                .iter()
                .copied()
                .zip(series.layers.iter().map(link))
                .collect(),
            data: serde_json::to_string(&data).unwrap_or_default(),
            is_empty: series.peak() == 0,
        }
    }

    /// What ties a band in the legend to its row in a table.
    pub fn key(label: &str) -> String {
        format!("band-{}", &blake3::hash(label.as_bytes()).to_hex()[..10])
    }
}
