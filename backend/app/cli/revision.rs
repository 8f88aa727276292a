//! The branch and commit that a run is of.

use std::process::Command;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// CI checks out a bare commit, so its environment knows better than git.
pub fn branch() -> Option<String> {
    let proposed = ["GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"].into_iter().find_map(variable);
    let default = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"].into_iter().find_map(variable);
    // A pull request from a fork's own `main` must not become the project's baseline.
    let of_fork = |branch: String| if Some(&branch) == default.as_ref() { format!("fork/{branch}") } else { branch };
    let pushed = || ["GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"].into_iter().find_map(variable);
    proposed.map(of_fork).or_else(pushed).or_else(|| git(&["symbolic-ref", "--short", "HEAD"]))
}

pub fn commit() -> Option<String> {
    ["GITHUB_SHA", "CI_COMMIT_SHA"].into_iter().find_map(variable).or_else(|| git(&["rev-parse", "HEAD"]))
}
