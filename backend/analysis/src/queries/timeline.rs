//! What an eventlog shows over time, apart from heap samples.

use thunkscope_formats::{Marker, Trace};

use super::{Layer, LayerKind, Series, TimeRange};
use crate::run::{FileId, Run};

/// From one marker to the next.
pub struct Phase<'a> {
    pub marker: &'a Marker,
    pub end: f64,
}

impl TimeRange {
    /// The part of a list in time order that lies in the range.
    pub fn of<T>(self, items: &[T], seconds: impl Fn(&T) -> f64) -> &[T] {
        let start = items.partition_point(|item| self.from.is_some_and(|from| seconds(item) < from));
        let end = items.partition_point(|item| self.to.is_none_or(|to| seconds(item) <= to));
        &items[start..end.max(start)]
    }

    /// The phases that start in the range.
    pub fn phases(self, trace: &Trace) -> impl ExactSizeIterator<Item = Phase<'_>> {
        let from_start = Self { to: None, ..self }.of(&trace.markers, |marker| marker.seconds);
        let within = self.of(from_start, |marker| marker.seconds).iter().enumerate();
        within.map(move |(index, marker)| Phase {
            marker,
            end: from_start.get(index + 1).map_or(trace.seconds, |next| next.seconds),
        })
    }
}

impl Run {
    pub fn trace_of(&self, file: FileId) -> Option<&Trace> {
        self.traces.iter().find(|(own, _)| *own == file).map(|(_, trace)| trace)
    }
}

impl Series {
    /// The runtime's measures of its memory, which overlap. Each is reported at its own times, so
    /// each stretch of time shows the largest in it, or else the last before it.
    pub fn of_memory(trace: &Trace, range: TimeRange) -> Self {
        const STRETCHES: usize = 300;
        let memory = &trace.memory;
        let measures = [
            ("Taken from the system", &memory.heap),
            ("In blocks", &memory.blocks),
            ("Live after a major collection", &memory.live),
        ];
        // An address can ask for any range, and no axis can be drawn for an endless one.
        let start = range.from.unwrap_or(0.0).max(0.0);
        let end = range.to.unwrap_or(trace.seconds).min(trace.seconds);
        let seconds: Vec<f64> = (0..=STRETCHES)
            .map(|step| start + (end - start) * step as f64 / STRETCHES as f64)
            .filter(|_| end > start)
            .collect();
        let layer = |rank: usize| {
            let (label, points) = measures[rank];
            let mut next = points.partition_point(|&(time, _)| time < start);
            let bytes = seconds.iter().map(|&until| {
                let (from, carried) = (next, next.checked_sub(1).map_or(0, |last| points[last].1));
                next = points.partition_point(|&(time, _)| time <= until).max(from);
                points[from..next]
                    .iter()
                    .map(|&(_, bytes)| bytes)
                    .max()
                    .unwrap_or(carried)
            });
            Layer {
                kind: LayerKind::Measure(rank),
                label: label.to_owned(),
                bytes: bytes.collect(),
            }
        };
        let layers = (0..measures.len())
            .filter(|&rank| !measures[rank].1.is_empty())
            .map(layer)
            .collect();
        Self {
            seconds,
            layers,
            markers: Vec::new(),
        }
        .marked(Some(trace))
    }

    /// Adds the markers within its times, unless there are more than a chart can show.
    pub(super) fn marked(self, trace: Option<&Trace>) -> Self {
        let range = TimeRange {
            from: self.seconds.first().copied(),
            to: self.seconds.last().copied(),
        };
        let markers = trace
            .map(|trace| range.of(&trace.markers, |marker| marker.seconds))
            .filter(|markers| markers.len() <= 40);
        Self {
            markers: markers.unwrap_or_default().to_vec(),
            ..self
        }
    }
}
