//! Arithmetic on paths.

use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// The current folder, or the nearest one above it, that has an entry of this name.
pub fn nearest_folder_with(name: &str) -> Option<PathBuf> {
    let current = env::current_dir().ok()?;
    current
        .ancestors()
        .find(|folder| folder.join(name).exists())
        .map(Path::to_owned)
}

/// Resolves `.` and `..` in an absolute path, without following links.
pub fn normalised(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

/// The way from a folder to a path. Both are absolute and normalised.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

/// How many folders a relative path goes up.
pub fn steps_up(path: &Path) -> usize {
    path.components()
        .filter(|&component| component == Component::ParentDir)
        .count()
}

/// A path that stays inside whatever folder it is joined to.
pub fn downward(path: &Path) -> PathBuf {
    path.components()
        .filter(|component| matches!(component, Component::Normal(_)))
        .collect()
}

/// The variable `PATH`, with these folders first.
pub fn search_path(mut folders: Vec<PathBuf>) -> Option<(OsString, OsString)> {
    if folders.is_empty() {
        return None;
    }
    if let Some(inherited) = env::var_os("PATH") {
        folders.extend(env::split_paths(&inherited));
    }
    Some(("PATH".into(), env::join_paths(folders).ok()?))
}
