//! A folder and a process of its own for each test, and a look at the run that it records.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use thunkscope_formats::{Breakdown, BuildKind, Ending, Heap, Recording, Samples};
use thunkscope_record::{Error, Options};
use walkdir::WalkDir;

const INSIDE: &str = "THUNKSCOPE_TEST_IS_ISOLATED";

/// Leaves a mark for each execution, and allocates some megabytes in `total.go`.
pub const COUNTING: &str = r#"
main :: IO ()
main = do
  appendFile "executions" "x"
  print (total 200000)

total :: Int -> Int
total limit = go 0 1
  where go acc n | n > limit = acc
                 | otherwise = let next = acc + length (show n) in next `seq` go next (n + 1)
{-# NOINLINE total #-}
"#;

/// Runs the calling test again in a process of its own, in an empty folder whose name has a space.
/// There cabal and stack have configurations that name no repository.
pub fn isolated(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("with space");
    fs::create_dir(&folder).unwrap();
    write(scratch.path().join("cabal/config"), "");

    let mut again = Command::new(env::current_exe().unwrap());
    again
        .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
        .current_dir(folder);
    again.env(INSIDE, "1").env_remove("GHCRTS");
    again.env("CABAL_DIR", scratch.path().join("cabal"));
    again.env("STACK_ROOT", scratch.path().join("stack"));
    let output = again.output().unwrap();
    let has_passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(has_passed, "{}", String::from_utf8_lossy(&output.stderr));
}

pub fn write(path: impl AsRef<Path>, text: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

pub fn wait_for_file(path: &str) {
    while !Path::new(path).exists() {
        thread::sleep(Duration::from_millis(10));
    }
}

fn chosen_ghc() -> Option<PathBuf> {
    env::var_os("THUNKSCOPE_TEST_GHC").map(PathBuf::from)
}

/// Runs the compiler, and returns what it prints.
pub fn ghc(arguments: &[&str]) -> String {
    let output = Command::new(chosen_ghc().unwrap_or("ghc".into()))
        .args(arguments)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn ghc_is_at_least(major: u32, minor: u32) -> bool {
    let version: Vec<u32> = ghc(&["--numeric-version"])
        .split('.')
        .map(|part| part.parse().unwrap())
        .collect();
    version >= vec![major, minor]
}

pub fn default_profiled_kind() -> BuildKind {
    if ghc_is_at_least(9, 4) {
        BuildKind::Late
    } else {
        BuildKind::Auto
    }
}

pub fn options(target: &str) -> Options {
    let mut options = Options::new(target);
    options.ghc = chosen_ghc();
    options
}

pub fn without_profiling(target: &str) -> Options {
    let mut options = options(target);
    options.cost_centres = None;
    options
}

pub fn words<Word: for<'a> From<&'a str>>(line: &str) -> Vec<Word> {
    line.split(' ').map(Word::from).collect()
}

pub struct Run {
    pub folder: PathBuf,
    pub ending: Ending,
    pub recording: Recording,
}

pub fn try_record(options: &Options, interrupted: &AtomicBool) -> Result<Run, Error> {
    let mut names = (1..).map(|number| PathBuf::from(format!("run-{number}")));
    let folder = names.find(|name| !name.exists()).unwrap();
    let ending = thunkscope_record::record(options, &folder, interrupted)?;
    let description = File::open(folder.join(Recording::FILE_NAME)).unwrap();
    let run = Run {
        folder,
        ending,
        recording: thunkscope_formats::read_recording(description).unwrap(),
    };
    run.assert_all_is_listed();
    Ok(run)
}

pub fn record(options: &Options) -> Run {
    try_record(options, &AtomicBool::new(false)).unwrap()
}

pub fn record_finished(options: &Options) -> Run {
    let run = record(options);
    assert_eq!(run.ending, Ending::Finished);
    run
}

pub fn refusal(options: &Options) -> Error {
    try_record(options, &AtomicBool::new(false))
        .err()
        .expect("it was recorded")
}

impl Run {
    /// Those under a folder of the run, in order, by their paths from there.
    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let root = self.folder.join(folder);
        let entries = WalkDir::new(&root)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir());
        let mut files: Vec<String> = entries
            .map(|entry| entry.path().strip_prefix(&root).unwrap().display().to_string())
            .collect();
        files.sort();
        files
    }

    /// The paths of a build's Core dumps, without their ways and extensions.
    pub fn modules_in(&self, folder: &str) -> Vec<String> {
        let dumps = self
            .files_in(folder)
            .into_iter()
            .filter(|name| name.ends_with(".dump-simpl"));
        dumps.map(|name| name.split('.').next().unwrap().to_owned()).collect()
    }

    /// The description lists every file but the dumps, and no other.
    fn assert_all_is_listed(&self) {
        let mut listed = self.recording.sources.clone();
        listed.push(Recording::FILE_NAME.to_owned());
        for execution in &self.recording.executions {
            listed.extend_from_slice(&execution.files);
        }
        listed.sort();
        let mut present = self.files_in("");
        present.retain(|name| !name.contains(".dump-"));
        assert_eq!(listed, present);
    }

    pub fn kinds(&self) -> Vec<BuildKind> {
        self.recording.builds.iter().map(|build| build.kind).collect()
    }

    pub fn endings(&self) -> Vec<Ending> {
        self.recording
            .executions
            .iter()
            .map(|execution| execution.ending)
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    pub fn read(&self, name: &str) -> String {
        read(self.folder.join(name))
    }

    #[track_caller]
    pub fn assert_noticed(&self, text: &str) {
        let notices = &self.recording.notices;
        assert!(notices.iter().any(|notice| notice.contains(text)), "{notices:?}");
    }

    /// By the runtime's own count.
    pub fn allocated(&self) -> u64 {
        thunkscope_formats::read_rts_summary(&self.read("runtime-summary.txt"))
            .unwrap()
            .0
            .allocated
    }

    /// As the runtime's summary tells it, with a space after each word.
    pub fn first_command(&self) -> String {
        let summary = self.read("runtime-summary.txt");
        summary.lines().next().unwrap().replace('\'', "") + " "
    }

    pub fn heap(&self, name: &str) -> Heap {
        thunkscope_formats::read_hp(self.read(name).as_bytes()).unwrap().0
    }

    /// Needs a heap profile with at least one census.
    pub fn breakdown(&self, name: &str) -> Breakdown {
        self.heap(name).breakdown
    }

    pub fn cost_centres(&self) -> Vec<String> {
        let (profile, _) = thunkscope_formats::read_prof_text(self.read("profiled.prof").as_bytes()).unwrap();
        profile.centres.iter().map(|centre| centre.name.to_string()).collect()
    }

    /// Only the machine may be the reason that there are no samples.
    pub fn assert_sampled(&self) {
        if !self.has(Samples::FILE_NAME) {
            let excuses = ["Linux on x86-64", "under a tracer", "watchpoints"];
            let notices = self.recording.notices.join("\n");
            return assert!(excuses.iter().any(|excuse| notices.contains(excuse)), "{notices}");
        }
        let samples = thunkscope_formats::read_samples(self.read(Samples::FILE_NAME).as_bytes()).unwrap();
        assert!(!samples.allocations.is_empty());
    }
}
