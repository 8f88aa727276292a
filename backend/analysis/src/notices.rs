//! What a run lacks, or has that does not fit, with the flags that would put it right.

use itertools::Itertools;
use serde::Serialize;
use thunkscope_formats::Breakdown;
use utoipa::ToSchema;

use crate::format::{listing, percent, share};
use crate::run::Run;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Files that seem to belong together do not.
    Mismatch,
    /// A link of the main job cannot be made.
    Missing,
    /// More could be known.
    Optional,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Notice {
    pub severity: Severity,
    /// Code is marked with backquotes, here and in `remedy`.
    pub message: String,
    pub remedy: String,
}

const DUMP_FLAGS: &str = "`-ddump-simpl -ddump-stg-final -ddump-to-file`";

fn notice(severity: Severity, message: impl Into<String>, remedy: impl Into<String>) -> Notice {
    Notice {
        severity,
        message: message.into(),
        remedy: remedy.into(),
    }
}

fn some_of<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(listing(names.unique().map(|name| format!("`{name}`")), 4)).filter(|listed| !listed.is_empty())
}

impl Run {
    /// The most serious first.
    pub fn notices(&self) -> &[Notice] {
        self.notices.get_or_init(|| {
            let mut notices = [
                self.profile_notices(),
                self.heap_notices(),
                self.runtime_notices(),
                self.core_notices(),
            ]
            .concat();
            notices.sort_by_key(|notice| notice.severity);
            notices
        })
    }

    fn profile_notices(&self) -> Vec<Notice> {
        match self.lead() {
            None if !self.counters.is_empty() => Vec::new(),
            None => vec![notice(
                Severity::Missing,
                "No cost-centre profile, so nothing says how much each part of the program allocates.",
                "Build with `-prof -fprof-auto`, run with `+RTS -P`, and add the `.prof`.",
            )],
            Some(lead) if !lead.profile.exact => vec![notice(
                Severity::Optional,
                "Bytes are approximate: this profile has only rounded percentages.",
                "Run with `+RTS -P` instead of `-p`.",
            )],
            Some(_) => Vec::new(),
        }
    }

    fn heap_notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        for linked in &self.heaps {
            let (name, links) = (self.file_name(linked.file), self.heap_links(linked));
            let numbered = self.lead().is_some_and(|lead| lead.profile.has_stack_numbers());
            notices.extend(match linked.heap.breakdown {
                _ if linked.heap.samples().is_empty() => Some(notice(Severity::Missing, format!("`{name}` has no samples: the program ended before the first was due."), "Sample more often, with `+RTS -i0.001`.")),
                Breakdown::CostCentre if numbered && !links.same_execution => Some(notice(
                    Severity::Mismatch,
                    format!("`{name}` is of another execution than any `.prof` here, so its bands are matched to stacks by their text alone."),
                    "Run with `+RTS -P -hc` to get both at once.",
                )),
                Breakdown::Retainer if links.profile.is_none() => Some(notice(Severity::Missing, format!("The retainer sets of `{name}` are not listed anywhere."), "Add the `.prof` that the same `+RTS -hr` execution wrote.")),
                Breakdown::InfoTable if links.trace.is_none() => Some(notice(Severity::Missing, format!("The bands of `{name}` are bare addresses."), "Build with `-finfo-table-map` and run with `+RTS -hi -l`; the eventlog names them.")),
                _ => some_of(links.recompiled.iter().map(String::as_str)).map(|modules| {
                    notice(Severity::Mismatch, format!("`{name}` is of another compilation than the STG of {modules}, so its bands cannot name single sites."), "Profile the very binary that the dumps came from.")
                }),
            });
        }
        let has = |breakdown| self.heaps.iter().any(|linked| linked.heap.breakdown == breakdown);
        if !has(Breakdown::ClosureType) && (self.traces.is_empty() || !self.heaps.is_empty()) {
            notices.push(notice(
                Severity::Missing,
                "No heap profile by closure type, so nothing says whether thunks or data fill the heap.",
                "Run with `+RTS -hT` and add the `.hp`.",
            ));
        }
        if !has(Breakdown::CostCentre) && self.lead().is_some() {
            notices.push(notice(
                Severity::Missing,
                "No heap profile by cost centre, so nothing says whose objects stay alive.",
                "Run with `+RTS -P -hc` and add both files.",
            ));
        }
        notices
    }

    fn runtime_notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();

        let without_samples = self.traces.iter().filter(|_| self.heaps.is_empty());
        notices.extend(
            some_of(without_samples.map(|&(file, _)| self.file_name(file))).map(|files| {
                notice(
                    Severity::Missing,
                    format!("There are no heap samples in {files}: `-l` alone does not take any."),
                    "Run with `+RTS -l -hT`, or `-l -hi` after building with `-finfo-table-map`.",
                )
            }),
        );
        for counters in &self.counters {
            let name = self.file_name(counters.file);
            if counters.rows.is_empty() {
                notices.push(notice(
                    Severity::Missing,
                    format!("`{name}` has no counters."),
                    "Compile the modules themselves with `-ticky`, and not only the final link.",
                ));
            }
            notices.extend(some_of(self.modules_not_counted(counters).iter().map(String::as_str)).map(|modules| {
notice(Severity::Mismatch, format!("`{name}` is of another compilation than the dumps of {modules}, so its counters are matched by name and lead to no site."), "Dump the `-ticky` build itself.")
}));
            if (904..=908).contains(&self.program.version) && counters.rows.iter().all(|row| row.allocd == 0) {
                notices.push(notice(Severity::Optional, format!("If `{name}` was built with `-ticky-allocd`, the entries of its local closures are too high: GHC 9.4 to 9.8.2 adds their bytes to them."), "Use GHC 9.8.3 or later, or leave that flag out."));
            }
        }
        notices
    }

    fn core_notices(&self) -> Vec<Notice> {
        let modules = &self.program.modules;
        if modules.is_empty() {
            return vec![notice(
                Severity::Missing,
                "No Core, so nothing says which expressions allocate.",
                format!("Build with {DUMP_FLAGS} and add the dumps, or the whole build folder."),
            )];
        }
        let names = |wanted: &dyn Fn(&thunkscope_ghc_core::Module) -> bool| {
            some_of(
                modules
                    .iter()
                    .filter(|module| wanted(module))
                    .map(|module| module.name()),
            )
        };
        let mut notices = Vec::new();
        notices.extend(names(&|module| module.stg_refused).map(|modules| {
            notice(
                Severity::Mismatch,
                format!("The STG of {modules} is of another compilation than its Core, and is not used."),
                format!("Dump both in one build, with {DUMP_FLAGS}."),
            )
        }));
        notices.extend(
            names(&|module| module.stg_dump().is_none() && module.sites.iter().any(|site| site.doubt.is_some())).map(
                |modules| {
                    notice(
                        Severity::Optional,
                        format!("Some sites of {modules} are guesses."),
                        "Add `-ddump-stg-final` to take them from the compiler.",
                    )
                },
            ),
        );
        notices.extend(
            names(&|module| self.source_of_module(module.name()).is_none()).map(|modules| {
                notice(
                    Severity::Optional,
                    format!("No source for {modules}."),
                    "Add the `.hs` files to see them beside the Core.",
                )
            }),
        );
        let Some(lead) = self.lead() else { return notices };

        let heavy = || {
            self.centres
                .iter_enumerated()
                .filter(|&(id, _)| share(lead.costs[id].alloc, lead.profile.total_alloc) >= 0.01)
        };
        let has_dump = |module: &str| self.modules_named(module).next().is_some();
        let strangers = heavy()
            .filter(|&(id, centre)| has_dump(&centre.module) && !self.has_core(id) && !centre.name.starts_with("CAF"));
        notices.extend(some_of(strangers.map(|(_, centre)| &*centre.name)).map(|centres| {
            notice(Severity::Mismatch, format!("The profile charges {centres}, of which the Core has no trace. The dumps are of another build, or their ticks were suppressed."), "Dump the profiled build itself, without `-dsuppress-ticks` or `-dsuppress-all`.")
        }));
        let undumped = || {
            heavy().filter(|&(id, centre)| {
                !has_dump(&centre.module) && !self.has_core(id) && centre.source != "<built-in>"
            })
        };
        let unexplained = share(
            undumped().map(|(id, _)| lead.costs[id].alloc).sum(),
            lead.profile.total_alloc,
        );
        notices.extend(some_of(undumped().map(|(_, centre)| &*centre.module)).map(|modules| {
            notice(
                Severity::Missing,
                format!(
                    "No Core for {modules}, where {} of the bytes are allocated.",
                    percent(unexplained)
                ),
                format!("Build those packages with {DUMP_FLAGS} too."),
            )
        }));
        notices
    }
}
