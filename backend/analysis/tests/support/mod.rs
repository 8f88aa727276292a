#![allow(dead_code, reason = "each test file uses its own part")]

use std::path::{Path, PathBuf};

use thunkscope_analysis::compare::Comparison;
use thunkscope_analysis::links::LinkedHeap;
use thunkscope_analysis::model::{CentreId, CentreRef, Origin, ReadFile, SiteId, read_file};
use thunkscope_analysis::notices::Severity;
use thunkscope_analysis::{Analysis, Selected};
use thunkscope_formats::BandId;

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures")
}

pub fn text(name: &str) -> String {
    std::fs::read_to_string(fixtures().join(name)).unwrap()
}

pub fn file(name: &str, text: &str) -> ReadFile {
    read_file(name, text.as_bytes(), Origin::Named).unwrap()
}

pub fn added_later(mut file: ReadFile) -> ReadFile {
    file.arrival = 1;
    file
}

/// Each of `paths` is a file, or a folder whose unrelated files are passed over.
pub fn files(paths: &[&str]) -> Vec<ReadFile> {
    let mut files = Vec::new();
    for entry in paths
        .iter()
        .flat_map(|path| walkdir::WalkDir::new(fixtures().join(path)).sort_by_file_name())
    {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(fixtures()).unwrap().to_str().unwrap();
            files.extend(read_file(name, std::fs::File::open(&path).unwrap(), Origin::Named));
        }
    }
    files
}

/// A run, which stands for its main selection.
pub struct Example(pub Analysis);

impl std::ops::Deref for Example {
    type Target = Selected;

    fn deref(&self) -> &Selected {
        self.0.main()
    }
}

pub fn run_with(paths: &[&str], more: impl IntoIterator<Item = ReadFile>) -> Example {
    Example(Analysis::new(files(paths).into_iter().chain(more).collect()))
}

pub fn run(paths: &[&str]) -> Example {
    run_with(paths, [])
}

/// A program's sources with one of its builds.
pub fn build(program: &str, build: &str) -> Example {
    run(&[&format!("{program}/src"), &format!("{program}/{build}")])
}

pub fn compare<'a>(base: &'a Example, new: &'a Example) -> Comparison<'a> {
    Comparison::new(base, new, Box::leak(Box::default()))
}

impl Example {
    pub fn centre(&self, title: &str) -> CentreId {
        let centres = self.links.centres();
        centres
            .ids()
            .find(|&id| centres.title(id) == title || centres[id].name == title)
            .unwrap()
    }

    pub fn labels(&self, sites: impl IntoIterator<Item = SiteId>) -> Vec<String> {
        let mut labels: Vec<String> = sites
            .into_iter()
            .map(|site| self.links.build().site_label(site))
            .collect();
        labels.sort();
        labels
    }

    pub fn charged(&self, title: &str) -> Vec<SiteId> {
        self.links
            .attribution()
            .charges(self.centre(title))
            .site_ids()
            .collect()
    }

    pub fn titles(&self, centres: &[CentreRef]) -> Vec<String> {
        centres
            .iter()
            .map(|centre| self.links.centres().title_of(centre))
            .collect()
    }

    pub fn heap(&self, file: &str) -> LinkedHeap<'_> {
        self.links
            .all_heaps()
            .find(|linked| linked.file_name().ends_with(file))
            .unwrap()
    }

    pub fn says(&self, words: &str) -> bool {
        self.0
            .main_per_build()
            .notices()
            .iter()
            .any(|notice| notice.message.to_string().contains(words))
    }

    pub fn mismatches(&self) -> Vec<String> {
        let notices = self.0.main_per_build().notices().into_iter();
        notices
            .filter(|notice| notice.severity == Severity::Mismatch)
            .map(|notice| notice.message.to_string())
            .collect()
    }

    pub fn advice(&self) -> String {
        self.findings()[0].advice().to_string()
    }
}

pub fn largest_band(linked: LinkedHeap) -> BandId {
    linked
        .heap
        .bands()
        .max_by_key(|&band| linked.heap.peaks()[band])
        .unwrap()
}
