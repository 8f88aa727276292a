//! A loop adds to the end of the list that it carries, and so copies the list every round.

use thunkscope_text::format::{bytes, count};
use thunkscope_text::{Text, text};

use super::Evidence;
use crate::findings::Finding;
use crate::findings::hot_spots::HotSpot;

/// Copying a list of ten takes about this much, so less for each entry is no sign of a long one.
const MIN_BYTES_PER_ENTRY: u64 = 1000;

#[derive(Debug, Clone)]
pub struct ListAppend {
    pub function: String,
    /// How often it was entered, and what it allocated each time, if a profile tells.
    pub entries: Option<(u64, u64)>,
}

pub(in crate::findings) fn find(hot: &HotSpot) -> Option<Finding> {
    let function = hot
        .charges
        .definitions()
        .find_map(|own| hot.build().module_of(own).appending_loop(own.binding))?;
    let append = ListAppend {
        function: function.written_name().to_owned(),
        entries: hot.bytes_per_entry(),
    };
    match append.entries {
        Some((_, bytes_per_entry)) => (bytes_per_entry >= MIN_BYTES_PER_ENTRY).then(|| hot.blame_all(append)),
        None => hot.blame_calls(append, |callee| callee.starts_with("++")),
    }
}

impl Evidence for ListAppend {
    fn title(&self) -> &'static str {
        "Appending in a loop"
    }

    fn summary(&self) -> Text {
        let mut summary = text!(
            "The loop `{function}` appends to the list that it carries, and `++` copies that list each time",
            function = self.function,
        );
        if let Some((entries, each)) = self.entries {
            summary.push(format!(": {} for each of {} entries", bytes(each), count(entries)));
        }
        summary.push(".");
        summary
    }

    fn advice(&self) -> Text {
        text!("Add at the front with `:` and `reverse` once at the end, or use a `Seq` or a difference list.")
    }
}
