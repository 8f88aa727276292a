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
    pub entries: u64,
    pub bytes_per_entry: u64,
}

pub(in crate::findings) fn find(hot: &HotSpot) -> Option<Finding> {
    let (entries, bytes_per_entry) = hot.bytes_per_entry()?;
    if bytes_per_entry < MIN_BYTES_PER_ENTRY {
        return None;
    }
    let function = hot
        .charges
        .definitions()
        .find_map(|own| hot.build().module_of(own).appending_loop(own.binding))?;
    Some(hot.blame_all(ListAppend {
        function: function.written_name().to_owned(),
        entries,
        bytes_per_entry,
    }))
}

impl Evidence for ListAppend {
    fn title(&self) -> &'static str {
        "Appending in a loop"
    }

    fn summary(&self) -> Text {
        text!(
            "The loop `{function}` appends to the list that it carries, and `++` copies that list each time: \
             {bytes} for each of {entries} entries.",
            function = self.function,
            bytes = bytes(self.bytes_per_entry),
            entries = count(self.entries),
        )
    }

    fn advice(&self) -> Text {
        text!("Add at the front with `:` and `reverse` once at the end, or use a `Seq` or a difference list.")
    }
}
