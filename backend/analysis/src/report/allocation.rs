//! The ordinary build's part of a run's document.

use serde::Serialize;
use utoipa::ToSchema;

use super::entries::site_numbers;
use crate::links::{Expression, LinkedSamples, Links, Maker};
use crate::model::{Counting, Estimate};
use crate::queries::allocation;

/// Those that allocate least are left out, though `lines` has them all.
const MAX_EXPRESSIONS: usize = 1000;
const MAX_FUNCTIONS: usize = 100;

#[derive(Serialize, ToSchema)]
pub struct AllocationEntry<'a> {
    /// By the runtime's own count.
    total: u64,
    samples: u64,
    peak_resident: Option<u64>,
    lines: Vec<LineEntry<'a>>,
    expressions: Vec<ExpressionEntry<'a>>,
    time: Vec<TimeEntry<'a>>,
}

#[derive(Serialize, ToSchema)]
struct LineEntry<'a> {
    file: &'a str,
    line: u32,
    #[serde(flatten)]
    bytes: Bytes,
}

#[derive(Serialize, ToSchema)]
struct Bytes {
    bytes: u64,
    error: u64,
}

#[derive(Serialize, ToSchema)]
struct ExpressionEntry<'a> {
    module: Option<&'a str>,
    function: Option<&'a str>,
    source: Option<&'a str>,
    #[serde(flatten)]
    bytes: Bytes,
    parts: Vec<PartEntry>,
}

/// It has either an object or a library function.
#[derive(Serialize, ToSchema)]
struct PartEntry {
    object: Option<String>,
    size: Option<u64>,
    sites: Vec<usize>,
    library_function: Option<String>,
    objects: u64,
    #[serde(flatten)]
    bytes: Bytes,
}

#[derive(Serialize, ToSchema)]
struct TimeEntry<'a> {
    module: &'a str,
    function: &'a str,
    source: Option<&'a str>,
    nanoseconds: u64,
    error: u64,
}

impl From<Estimate> for Bytes {
    fn from(estimate: Estimate) -> Self {
        Self {
            bytes: estimate.bytes,
            error: estimate.quantity().error,
        }
    }
}

impl<'a> AllocationEntry<'a> {
    /// `None` if no execution is known to be of the ordinary build.
    pub fn new(links: &'a Links) -> Option<Self> {
        let counted = links.run().alloc().filter(|total| total.counting == Counting::Ordinary);
        let sampled = links.samples().map(|samples| samples.profile.alloc.bytes);
        let mut entry = Self {
            total: counted.map(|total| total.bytes).or(sampled)?,
            samples: 0,
            peak_resident: None,
            lines: Vec::new(),
            expressions: Vec::new(),
            time: Vec::new(),
        };
        if let Some(samples) = links.samples() {
            entry.add_samples(links, samples);
        }
        Some(entry)
    }

    fn add_samples(&mut self, links: &'a Links, samples: LinkedSamples<'a>) {
        self.samples = samples.profile.alloc.samples;
        self.peak_resident = samples.profile.peak_resident();
        for ((file, line), estimate) in allocation::by_line(links, samples) {
            let bytes = estimate.into();
            self.lines.push(LineEntry { file, line, bytes });
        }
        for expression in samples.expressions().iter().take(MAX_EXPRESSIONS) {
            self.expressions.push(ExpressionEntry::new(links, samples, expression));
        }
        for row in allocation::top_by_time(samples.profile, MAX_FUNCTIONS) {
            self.time.push(TimeEntry {
                module: &row.function.module,
                function: &row.function.name,
                source: row.place.and_then(|frame| frame.span.as_deref()),
                nanoseconds: row.time.value,
                error: row.time.error,
            });
        }
    }
}

impl<'a> ExpressionEntry<'a> {
    fn new(links: &Links, samples: LinkedSamples<'a>, expression: &Expression) -> Self {
        let frame = expression.frame.map(|frame| samples.profile.frame(frame));
        let makers = allocation::makers(expression).into_iter();
        Self {
            module: frame.map(|frame| &*frame.module),
            function: frame.map(|frame| &*frame.name),
            source: frame.and_then(|frame| frame.span.as_deref()),
            bytes: expression.estimate.into(),
            parts: makers
                .map(|(maker, estimate)| PartEntry::new(links, maker, estimate))
                .collect(),
        }
    }
}

impl PartEntry {
    fn new(links: &Links, maker: &Maker, estimate: Estimate) -> Self {
        let mut entry = Self {
            object: None,
            size: None,
            sites: Vec::new(),
            library_function: None,
            objects: estimate.objects,
            bytes: estimate.into(),
        };
        match maker {
            Maker::Own { object, size, sites } => {
                entry.object = Some(object.to_string());
                entry.size = *size;
                entry.sites = site_numbers(links, sites.iter().copied());
            }
            Maker::Library { module, name } => entry.library_function = Some(format!("{module}.{name}")),
        }
        entry
    }
}
