//! The stack takes up much of the heap, and no leak of thunks explains it.

use thunkscope_text::format::{bytes, percent, seconds, share};
use thunkscope_text::{Text, text};

use super::Evidence;
use crate::findings::Finding;
use crate::findings::census::{Blame, Builder, Census, ObjectKind};
use crate::links::Links;
use crate::model::{CentreId, CentreRef};

const MIN_BYTES: u64 = 4_000_000;
const MIN_SHARE: f64 = 0.4;
/// No frame is larger than this in practice, so a centre with fewer entries cannot be the cause.
const MAX_FRAME_BYTES: u64 = 1000;

#[derive(Debug, Clone)]
pub struct DeepRecursion {
    pub bytes: u64,
    pub seconds: f64,
    pub share_of_heap: f64,
    /// A function that has work left after calling itself.
    pub suspect: Option<String>,
}

pub(in crate::findings) fn find(census: &Census) -> Option<Finding> {
    let (sample, stack) = census.peak_of(ObjectKind::Stack);
    let share_of_heap = share(stack, sample.total);
    if stack < MIN_BYTES || share_of_heap < MIN_SHARE {
        return None;
    }
    let centre = likeliest_centre(census.links, stack);
    let recursion = DeepRecursion {
        bytes: stack,
        seconds: sample.seconds,
        share_of_heap,
        suspect: centre.map(|centre| census.links.centres().title(centre).into_owned()),
    };
    let blame = Blame {
        builder: Builder::Unknown,
        centre: centre.map(CentreRef::Known),
        sites: Vec::new(),
        band: None,
    };
    Some(census.finding(recursion, ObjectKind::Stack, blame))
}

fn likeliest_centre(links: &Links, stack_bytes: u64) -> Option<CentreId> {
    let waits_for_itself = |centre: CentreId| {
        let charges = links.attribution().charges(centre);
        charges
            .definitions()
            .any(|own| links.build().module_of(own).waits_for_itself(own.binding))
    };
    let costs = links.alloc_profile()?.program_costs();
    let suspects =
        costs.filter(|&(centre, cost)| cost.entries >= stack_bytes / MAX_FRAME_BYTES && waits_for_itself(centre));
    suspects.max_by_key(|(_, cost)| cost.entries).map(|(centre, _)| centre)
}

impl Evidence for DeepRecursion {
    fn title(&self) -> &'static str {
        "The stack grows deep"
    }

    fn summary(&self) -> Text {
        let mut summary = text!(
            "Stacks take {bytes} at {time}, {part} of the heap.",
            bytes = bytes(self.bytes),
            time = seconds(self.seconds),
            part = percent(self.share_of_heap),
        );
        if let Some(name) = &self.suspect {
            summary.push_sentence(text!(
                "The likeliest cause is `{name}`, which has work left after calling itself.",
                name
            ));
        }
        summary
    }

    fn advice(&self) -> Text {
        text!(
            "Make the recursive call the last thing that the function does, with a strict accumulator. `foldr` of \
             a strict function, and `mapM` over a long list, have the same effect; use `foldl'` or `mapM_`. Very \
             many threads also look like this."
        )
    }
}
