//! A hot loop builds a thunk for its own argument.

use itertools::Itertools;
use thunkscope_ghc_core::inspect::Usage;
use thunkscope_ghc_core::layout::Kind;
use thunkscope_text::format::count;
use thunkscope_text::{Text, listing, text};

use super::Evidence;
use crate::findings::hot_spots::HotSpot;
use crate::findings::remedy::usage;
use crate::findings::{Finding, Remedy};

#[derive(Debug, Clone)]
pub struct LazyArgument {
    pub function: String,
    /// Counted from 1, as they are written.
    pub arguments: Vec<usize>,
    pub thunks: Option<u64>,
    pub remedy: Remedy,
}

pub(in crate::findings) fn find(hot: &HotSpot) -> Option<Finding> {
    let mut first_loop = None;
    let mut sites = Vec::new();
    let mut indices = Vec::new();
    for &site in &hot.sites {
        if hot.build().site(site).1.shape.kind == Kind::Thunk
            && let Usage::LoopArgument { function, index } = usage(hot.links, site)
            && *first_loop.get_or_insert(function) == function
        {
            sites.push(site);
            indices.push(index);
        }
    }
    let function = first_loop?;
    let indices = indices.into_iter().sorted().dedup().collect_vec();
    let evidence = LazyArgument {
        function: function.written_name().to_owned(),
        arguments: indices
            .iter()
            .map(|&index| function.written_position(index).unwrap_or(index) + 1)
            .collect(),
        thunks: hot.objects(&sites),
        remedy: Remedy::strict_arguments(hot.links, sites[0], function, &indices),
    };
    hot.blame_sites(evidence, sites)
}

impl Evidence for LazyArgument {
    fn title(&self) -> &'static str {
        "A lazy loop argument"
    }

    fn summary(&self) -> Text {
        let mut summary = text!(
            "The loop `{function}` builds {what} {numbers} of its own recursive call",
            function = self.function,
            what = if self.arguments.len() == 1 {
                "a thunk for argument"
            } else {
                "thunks for arguments"
            },
            numbers = listing(self.arguments.iter().map(usize::to_string), 4),
        );
        if let Some(thunks) = self.thunks {
            summary.push(text!(", about {times} times", times = count(thunks)));
        }
        summary.push(".");
        summary
    }

    fn advice(&self) -> Text {
        self.remedy.describe()
    }

    fn remedy(&self) -> Option<&Remedy> {
        Some(&self.remedy)
    }
}
