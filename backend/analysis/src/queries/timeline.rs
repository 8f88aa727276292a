//! What an eventlog shows over time, apart from heap samples.

use thunkscope_formats::{Marker, Trace};

use super::series::{Layer, LayerKind, Series};
use crate::model::{SampledProfile, TimeRange};

/// From one marker to the next.
pub struct Phase<'a> {
    pub marker: &'a Marker,
    pub end: f64,
}

/// Those that start in the range.
pub fn phases(trace: &Trace, range: TimeRange) -> impl Iterator<Item = Phase<'_>> {
    let from_start = TimeRange { to: None, ..range }.of(&trace.markers, |marker| marker.seconds);
    let within = range.of(from_start, |marker| marker.seconds);
    within.iter().enumerate().map(move |(index, marker)| Phase {
        marker,
        end: from_start.get(index + 1).map_or(trace.seconds, |next| next.seconds),
    })
}

/// The measures of an execution's memory, which overlap.
pub fn memory(trace: &Trace, samples: Option<&SampledProfile>, range: TimeRange) -> Series {
    let mut series = Series::default();
    // An address can ask for any range, and no axis can be drawn for an endless one.
    let start = range.from.unwrap_or(0.0).max(0.0);
    let end = range.to.unwrap_or(trace.seconds).min(trace.seconds);
    if end > start {
        let time_of = |step: usize| start + (end - start) * step as f64 / Series::STRETCHES as f64;
        series.seconds = (0..=Series::STRETCHES).map(time_of).collect();
    }
    let resident = samples
        .iter()
        .flat_map(|own| &own.samples.resident)
        .map(|point| (point.seconds, point.bytes));
    let measures = [
        ("Taken from the system", &trace.memory.heap),
        ("In blocks", &trace.memory.blocks),
        ("Live after a major collection", &trace.memory.live),
        ("Resident", &resident.collect()),
    ];
    for (rank, (label, points)) in measures.into_iter().enumerate() {
        if !points.is_empty() {
            series.layers.push(Layer {
                kind: LayerKind::Measure(rank),
                label: label.to_owned(),
                bytes: resample(points, start, &series.seconds),
            });
        }
    }
    series.add_markers(trace);
    series
}

/// Each measure is reported at its own times, so each stretch shows the largest in it, or else the last before it.
fn resample(points: &[(f64, u64)], start: f64, ends: &[f64]) -> Vec<u64> {
    let mut first = points.partition_point(|&(time, _)| time < start);
    let mut values = Vec::new();
    for &end in ends {
        let next = points.partition_point(|&(time, _)| time <= end).max(first);
        let largest = points[first..next].iter().map(|&(_, bytes)| bytes).max();
        let last_before = points[..first].last().map(|&(_, bytes)| bytes);
        values.push(largest.or(last_before).unwrap_or(0));
        first = next;
    }
    values
}
