//! What each of a run's files was taken to be, and what became of it.

use crate::files::FileFormat;
use crate::format::{listing, plural};
use crate::run::{FileId, Run};

impl Run {
    pub fn describe_file(&self, file: FileId) -> String {
        let format = self.files[file].format;
        let detail = match format {
            FileFormat::Core | FileFormat::Stg => self.describe_dumps(file),
            FileFormat::Haskell => self
                .sources
                .iter()
                .filter(|source| source.file == file)
                .map(|source| format!("of `{}`", source.module))
                .collect(),
            FileFormat::RtsSummary if self.summaries[0].0 != file => {
                format!("that is not used: `{}` leads", self.file_name(self.summaries[0].0))
            }
            FileFormat::RtsSummary => "(`+RTS -s` or `-t`)".to_owned(),
            FileFormat::Recording | FileFormat::Lost => return format.noun().to_owned(),
            _ => format!("with {}", self.describe_measurements(file)),
        };
        if self.is_outweighed(file) {
            return format!(
                "{} {detail}. The run's totals stay those of the files that came before it",
                format.noun()
            );
        }
        format!("{} {detail}", format.noun())
    }

    /// Whether it was added to a run that had such a figure already.
    fn is_outweighed(&self, file: FileId) -> bool {
        let arrival = self.files[file].arrival;
        let kinds = |wanted: &dyn Fn(FileId) -> bool| -> Vec<bool> {
            self.measurements()
                .filter(|own| wanted(own.file))
                .map(|own| own.counting.is_peak())
                .collect()
        };
        arrival > 0 && {
            let earlier = kinds(&|other| self.files[other].arrival < arrival);
            kinds(&|other| other == file).iter().any(|kind| earlier.contains(kind))
        }
    }

    fn describe_dumps(&self, file: FileId) -> String {
        let modules = self.program.modules.iter().zip(&self.module_files);
        let used = modules.filter(|(module, (main, stg))| *main == file || *stg == Some(file) && !module.stg_refused);
        match used.map(|(module, _)| module).collect::<Vec<_>>()[..] {
            [] => "that is not used: another build of the module fits this run better".to_owned(),
            [only] => format!(
                "of `{}`, {}",
                only.name(),
                plural(only.dump.tree.bindings.len(), "binding")
            ),
            ref several => format!("of {}", plural(several.len(), "module")),
        }
    }

    fn describe_measurements(&self, file: FileId) -> String {
        let heap = self.heaps.iter().find(|linked| linked.file == file).map(|linked| {
            let (samples, breakdown) = (plural(linked.heap.samples().len(), "sample"), linked.heap.breakdown);
            format!("{samples} by {} (`{}`)", breakdown.noun(), breakdown.flag())
        });
        let twin = self
            .twins
            .iter()
            .find(|twin| twin.0 == file)
            .map(|&(_, kept)| format!("the same samples as `{}`, which count once", self.file_name(kept)));
        let profile = self
            .profiles
            .iter()
            .find(|linked| linked.file == file)
            .map(|linked| &linked.profile);
        let trace = self.trace_of(file);
        let counts = [
            (profile.map(|profile| profile.stacks.len()), "stack"),
            (profile.map(|profile| profile.retainer_sets.len()), "retainer set"),
            (
                self.counters
                    .iter()
                    .find(|counters| counters.file == file)
                    .map(|counters| counters.rows.len()),
                "counter",
            ),
            (trace.map(|trace| trace.info_table_count()), "info table"),
            (trace.map(|trace| trace.memory.heap.len()), "collection"),
            (trace.map(|trace| trace.markers.len()), "marker"),
        ];
        let counts = counts
            .into_iter()
            .filter_map(|(count, noun)| Some(plural(count.filter(|&count| count > 0)?, noun)));
        Some(listing(heap.into_iter().chain(twin).chain(counts), 9))
            .filter(|held| !held.is_empty())
            .unwrap_or_else(|| "nothing about memory".to_owned())
    }
}
