//! Whether the ordinary build allocates what a cost centre is charged with.

use index_vec::IndexVec;
use thunkscope_formats::samples::{Frame, FrameId, NodeId};
use thunkscope_ghc_core::names;
use thunkscope_haskell_source::Position;

use crate::links::{Links, span_of};
use crate::model::{CentreId, Estimate, Quantity, SampledProfile};

/// Less than this is within the sampler's noise on any program.
const MIN_BYTES: u64 = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum InOrdinaryBuild {
    /// Its code allocates at least half as much there.
    Real(Quantity),
    /// With all that it calls, its code allocates less than half as much there.
    MadeByProfiling(Quantity),
    /// Inlining has moved its code, it is a library's, or it is too small to tell.
    Unclear,
}

/// `None` unless the selection has both kinds of execution.
pub fn in_ordinary_build(links: &Links, centre: CentreId) -> Option<InOrdinaryBuild> {
    let sampled = links.sampled_profile()?;
    let profile = links.alloc_profile()?;
    let charged = profile.cost(centre).alloc;
    if charged < MIN_BYTES {
        return Some(InOrdinaryBuild::Unclear);
    }
    let extent = Extent::of(links, centre);
    let is_inside = sampled
        .samples
        .frames
        .iter()
        .map(|frame| extent.contains(frame))
        .collect();
    let (own, with_callees) = allocated_inside(sampled, &is_inside);
    let at_most = with_callees.bytes + with_callees.quantity().error;
    // Of a library, only what has a symbol is seen.
    let is_own_code = links.run().builds.iter().any(|build| build.has_module(extent.module));
    // Code that left no frame allocates too. So the totals must differ by enough as well.
    let excess = profile.program_alloc().saturating_sub(sampled.alloc.bytes);
    Some(if own.bytes >= charged / 2 {
        InOrdinaryBuild::Real(own.quantity())
    } else if is_own_code && at_most < charged / 2 && excess >= (charged - at_most) / 2 {
        InOrdinaryBuild::MadeByProfiling(with_callees.quantity())
    } else {
        InOrdinaryBuild::Unclear
    })
}

/// The code that a centre stands for.
struct Extent<'a> {
    module: &'a str,
    name: &'a str,
    lines: Option<(Position, Position)>,
}

impl<'a> Extent<'a> {
    fn of(links: &'a Links, id: CentreId) -> Self {
        let centre = &links.centres()[id];
        let position = |(line, column)| Position { line, column };
        let mut lines = links
            .centres()
            .span(id)
            .map(|span| (position(span.start), position(span.end)));
        // A late centre's span is only its definition's name.
        if let Some((start, _)) = lines
            && let Some(source) = links.sources().of_module(&centre.module)
            && let Some(definition) = source.syntax().definition_at(start)
            && definition.name_range.start == start
        {
            lines = Some((definition.range.start, definition.range.end));
        }
        Self {
            module: &centre.module,
            name: &centre.name,
            lines,
        }
    }

    fn contains(&self, frame: &Frame) -> bool {
        if frame.module != self.module {
            return false;
        }
        let code = frame
            .info_table
            .as_deref()
            .and_then(|table| table.strip_suffix("_info"));
        let has_name =
            frame.name == self.name || code.is_some_and(|code| names::without_top_level_unique(code) == self.name);
        let is_within = self.lines.zip(span_of(frame)).is_some_and(|((start, end), span)| {
            (start.line, start.column) <= span.start && span.end <= (end.line, end.column)
        });
        has_name || is_within
    }
}

/// What is allocated by those frames and the libraries that they call, and by all that they lead to.
fn allocated_inside(profile: &SampledProfile, is_inside: &IndexVec<FrameId, bool>) -> (Estimate, Estimate) {
    let samples = &profile.samples;
    let mut passes_through: IndexVec<NodeId, bool> = IndexVec::with_capacity(samples.stacks.len());
    for node in &samples.stacks {
        passes_through.push(is_inside[node.frame] || node.parent.is_some_and(|parent| passes_through[parent]));
    }
    let mut own = Estimate::default();
    let mut with_callees = Estimate::default();
    for allocation in &samples.allocations {
        let nearest = [
            profile.place_of(allocation),
            profile.innermost_own_frame(allocation.stack),
        ];
        let is_own = nearest.into_iter().flatten().any(|frame| is_inside[frame]);
        if is_own {
            own += profile.estimate(allocation);
        }
        if is_own || passes_through[allocation.stack] {
            with_callees += profile.estimate(allocation);
        }
    }
    (own, with_callees)
}
