#![allow(dead_code, reason = "each test file uses its own part")]

use std::path::{Path, PathBuf};

use thunkscope_analysis::{CentreId, CentreRef, LinkedHeap, Origin, ReadFile, Run, SiteId, read_file};
use thunkscope_formats::BandId;

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures")
}

pub fn text(name: &str) -> String {
    std::fs::read_to_string(fixtures().join(name)).unwrap()
}

/// Each of `paths` is a file, or a folder whose unrelated files are passed over.
pub fn files(paths: &[&str]) -> Vec<ReadFile> {
    let entries = paths
        .iter()
        .flat_map(|path| walkdir::WalkDir::new(fixtures().join(path)).sort_by_file_name())
        .map(Result::unwrap);
    let read = |path: &Path| {
        read_file(
            path.strip_prefix(fixtures()).unwrap().to_str().unwrap(),
            std::fs::File::open(path).unwrap(),
            Origin::Named,
        )
        .ok()
    };
    entries
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| read(entry.path()))
        .collect()
}

pub fn run(paths: &[&str]) -> Run {
    Run::link(files(paths))
}

/// A program's sources with one of its builds.
pub fn build(program: &str, build: &str) -> Run {
    run(&[&format!("{program}/src"), &format!("{program}/{build}")])
}

pub fn centre(run: &Run, name: &str) -> CentreId {
    run.centres.position(|centre| centre.name == name).unwrap()
}

pub fn labels(run: &Run, sites: impl IntoIterator<Item = SiteId>) -> Vec<String> {
    let mut labels: Vec<String> = sites.into_iter().map(|site| run.site_label(site)).collect();
    labels.sort();
    labels
}

pub fn names(run: &Run, centres: &[CentreRef]) -> Vec<String> {
    centres.iter().map(|centre| run.centre_name(centre)).collect()
}

pub fn heap<'a>(run: &'a Run, file: &str) -> &'a LinkedHeap {
    run.heaps
        .iter()
        .find(|linked| run.file_name(linked.file).ends_with(file))
        .unwrap()
}

pub fn largest_band(linked: &LinkedHeap) -> BandId {
    linked
        .heap
        .bands()
        .max_by_key(|&band| linked.heap.peaks()[band])
        .unwrap()
}
