//! Chooses an execution's `+RTS` flags, from what is wanted, what the runtime accepts, and the flags
//! that the program has of its own.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::arguments::Arguments;
use super::interval::Interval;
use super::runtime::{Access, Runtime};
use crate::build::Program;
use crate::version::Version;

pub const SUMMARY: &str = "runtime-summary.txt";
/// Collections and the user's markers. A server's scheduler would fill gigabytes.
const EVENTLOG: &str = "-l-agu";

pub struct Request {
    pub interval: Interval,
    pub by_closure_type: bool,
    /// Whether to have the runtime's summary and ticky's counts.
    pub with_totals: bool,
}

#[derive(Debug, Default)]
pub struct RuntimeFlags {
    /// The user's, and then ours. Empty for a runtime that takes none.
    pub words: Vec<OsString>,
    /// What they have the runtime write, in the run's folder.
    pub files: Vec<String>,
    /// One of the files, which this runtime can only write in the working folder.
    pub unplaced_heap_profile: Option<String>,
    pub summary_is_on_stderr: bool,
    pub notices: Vec<String>,
}

impl RuntimeFlags {
    pub fn choose(request: &Request, program: &Program, runtime: &Runtime, arguments: &Arguments, run: &Path) -> Self {
        let Some(version) = runtime.version else {
            let notice = "the program takes no runtime options, so there are no totals and no heap profile; \
                          link it with `-rtsopts`";
            return Self {
                notices: vec![notice.to_owned()],
                ..Self::default()
            };
        };
        let from_environment = env::var("GHCRTS").unwrap_or_default();
        let mut chooser = Chooser {
            request,
            runtime,
            version,
            has_info_table_map: program.has_info_table_map,
            run,
            stem: if runtime.is_profiled { "profiled" } else { "ordinary" },
            users_flags: from_environment.split_whitespace().map(str::to_owned).collect(),
            flags: Self::default(),
        };
        chooser.add_users_flags(arguments);
        chooser.add_totals();
        chooser.add_cost_centres();
        chooser.add_heap_profile();
        chooser.add_eventlog();
        chooser.flags
    }
}

struct Chooser<'a> {
    request: &'a Request,
    runtime: &'a Runtime,
    version: Version,
    has_info_table_map: bool,
    run: &'a Path,
    /// What the files' names start with.
    stem: &'static str,
    /// From `GHCRTS` and the arguments.
    users_flags: Vec<String>,
    flags: RuntimeFlags,
}

impl Chooser<'_> {
    fn add(&mut self, flag: &str) {
        self.flags.words.push(flag.into());
    }

    fn add_with_path(&mut self, flag: &str, name: &str) {
        let mut word = OsString::from(flag);
        word.push(self.run.join(name));
        self.flags.words.push(word);
    }

    /// Returns the file's name.
    fn expect_file(&mut self, extension: &str) -> String {
        let name = format!("{}.{extension}", self.stem);
        self.flags.files.push(name.clone());
        name
    }

    fn notice(&mut self, notice: impl Into<String>) {
        self.flags.notices.push(notice.into());
    }

    fn takes_all_options(&self) -> bool {
        self.runtime.access == Access::All
    }

    fn add_users_flags(&mut self, arguments: &Arguments) {
        for word in &arguments.for_runtime {
            let flag = word.to_string_lossy().into_owned();
            if directs_a_report(&flag) {
                self.notice(format!(
                    "`+RTS {flag}` is left out, since the runtime's reports go into the run"
                ));
            } else if needs_profiling(&flag) && !self.runtime.is_profiled {
                self.notice(format!(
                    "`+RTS {flag}` is left out of the ordinary build's execution, as it needs `-prof`"
                ));
            } else {
                self.flags.words.push(word.clone());
                self.users_flags.push(flag);
            }
        }
    }

    fn add_totals(&mut self) {
        if !self.request.with_totals {
            return;
        }
        self.flags.files.push(SUMMARY.to_owned());
        if !self.takes_all_options() {
            self.add("-s");
            self.flags.summary_is_on_stderr = true;
            return;
        }
        self.add_with_path("-s", SUMMARY);
        if self.runtime.has_ticky {
            let name = self.expect_file("ticky");
            self.add_with_path("-r", &name);
        }
    }

    fn add_cost_centres(&mut self) {
        if self.runtime.is_profiled {
            self.add("-P");
            self.add("-L120");
            self.add_with_path("-po", self.stem);
            self.expect_file("prof");
        }
    }

    fn add_heap_profile(&mut self) {
        let wanted = self.wanted_breakdown();
        if let Some(own) = self.binding_breakdown() {
            if own != wanted {
                let stem = self.stem;
                self.notice(format!(
                    "the {stem} build's heap profile is by the program's own `{own}`, and not `{wanted}`"
                ));
            }
        } else if self.takes_all_options() || self.runtime.is_profiled {
            self.add(wanted);
        } else {
            self.notice("there is no heap profile, since the binary was linked without `-rtsopts`");
            return;
        }
        self.add_interval();

        let name = self.expect_file("hp");
        if !self.version.can_place_heap_profile() {
            self.flags.unplaced_heap_profile = Some(name);
        } else if !self.runtime.is_profiled {
            self.add_with_path("-po", self.stem);
        }
    }

    fn wanted_breakdown(&self) -> &'static str {
        if self.request.by_closure_type {
            "-hT"
        } else if self.runtime.is_profiled {
            "-hc"
        } else if self.has_info_table_map && self.runtime.has_eventlog {
            "-hi"
        } else {
            "-hT"
        }
    }

    /// One that the user asks for, or one that is built in and cannot be overridden.
    fn binding_breakdown(&self) -> Option<String> {
        let mut binding = self.users_flags.clone();
        let can_override =
            self.takes_all_options() && !self.runtime.is_profiled && self.version.takes_last_heap_option();
        if !can_override {
            binding.extend_from_slice(&self.runtime.built_in_flags);
        }
        binding.into_iter().find(|flag| is_breakdown(flag))
    }

    fn add_interval(&mut self) {
        if self.users_flags.iter().any(|flag| flag.starts_with("-i")) {
            return;
        }
        if !self.takes_all_options() {
            self.notice("the time between heap censuses is the runtime's own, since the binary lacks `-rtsopts`");
            return;
        }
        match &self.request.interval {
            Interval::Seconds(seconds) => self.add(&format!("-i{seconds}")),
            Interval::OfSampler(flags) => self.flags.words.extend(flags.iter().map(OsString::from)),
        }
    }

    /// A log that the program asks for itself goes into the run too, and not over the user's files.
    fn add_eventlog(&mut self) {
        let mut own_flags = self.users_flags.iter().chain(&self.runtime.built_in_flags);
        let has_own = own_flags.any(|flag| flag.starts_with("-l"));
        let is_wanted = self.runtime.has_eventlog && !self.runtime.is_profiled;
        if !self.version.can_place_eventlog() || !(has_own || is_wanted) {
            return;
        }
        if !has_own {
            self.add(EVENTLOG);
        }
        let name = self.expect_file("eventlog");
        self.add_with_path("-ol", &name);
    }
}

/// With anything after its letter, a heap option is only a filter.
fn is_breakdown(flag: &str) -> bool {
    flag.starts_with("-h") && flag.len() <= 3
}

fn directs_a_report(flag: &str) -> bool {
    ["-s", "-S", "-t", "-r", "-po", "-ol"]
        .iter()
        .any(|start| flag.starts_with(start))
}

fn needs_profiling(flag: &str) -> bool {
    if flag.starts_with("-h") {
        return !matches!(flag, "-h" | "-hT" | "-hi");
    }
    ["-p", "-P", "-L", "-R", "-xc", "-xt"]
        .iter()
        .any(|start| flag.starts_with(start))
}
