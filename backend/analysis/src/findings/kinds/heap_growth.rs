//! The heap grows, and the run's profiles do not tell thunks from data.

use thunkscope_text::format::bytes;
use thunkscope_text::{Text, text};

use super::Evidence;
use crate::findings::Finding;
use crate::findings::census::{is_large_and_lasts, largest_holders};
use crate::links::Links;
use crate::model::Quantity;

#[derive(Debug, Clone)]
pub struct HeapGrowth {
    pub bytes: u64,
    /// The centre that allocated the largest band.
    pub largest: Option<String>,
}

pub(in crate::findings) fn find(links: &Links) -> Option<Finding> {
    let heap = links.heaps().find(|linked| !linked.heap.samples().is_empty())?.heap;
    if !is_large_and_lasts(heap.samples().iter().map(|sample| sample.total), heap.peak()) {
        return None;
    }
    let holder = largest_holders(links).into_iter().next();
    let growth = HeapGrowth {
        bytes: heap.peak(),
        largest: holder.as_ref().map(|holder| links.centres().title_of(&holder.centre)),
    };
    Some(Finding {
        bands: holder.iter().map(|holder| holder.band).collect(),
        centre: holder.map(|holder| holder.centre),
        ..Finding::new(growth, Quantity::live(heap.peak()))
    })
}

impl Evidence for HeapGrowth {
    fn title(&self) -> &'static str {
        "The heap grows"
    }

    fn summary(&self) -> Text {
        let mut summary = text!("The live heap reaches {bytes}.", bytes = bytes(self.bytes));
        if let Some(centre) = &self.largest {
            summary.push_sentence(text!("Its largest band is what `{centre}` allocated.", centre));
        }
        summary.push_sentence("These files do not show whether it holds thunks or data, and it may be intended.");
        summary
    }

    fn advice(&self) -> Text {
        text!("Run with `+RTS -hT` and add the profile, to tell a leak of thunks from retained data.")
    }
}
