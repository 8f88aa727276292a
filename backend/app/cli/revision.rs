//! The branch and commit that a run is of.

use std::process::Command;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// CI checks out a bare commit, so its environment knows better than git.
pub fn branch() -> Option<String> {
    let proposed = ["GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"]
        .into_iter()
        .find_map(variable);
    let default = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"]
        .into_iter()
        .find_map(variable);
    // A fork's own `main` is not the project's.
    let of_fork = |branch: String| {
        if Some(&branch) == default.as_ref() {
            format!("fork/{branch}")
        } else {
            branch
        }
    };
    let pushed = || ["GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"].into_iter().find_map(variable);
    proposed
        .map(of_fork)
        .or_else(pushed)
        .or_else(|| git(&["symbolic-ref", "--short", "HEAD"]))
}

pub fn commit() -> Option<String> {
    ["GITHUB_SHA", "CI_COMMIT_SHA"]
        .into_iter()
        .find_map(variable)
        .or_else(|| git(&["rev-parse", "HEAD"]))
}

/// Whether the job is for a pull or merge request, by what each CI service sets only then.
pub fn is_pull_request() -> bool {
    const SIGNS: [&str; 11] = [
        "GITHUB_HEAD_REF",
        "CI_MERGE_REQUEST_IID",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
        "CI_EXTERNAL_PULL_REQUEST_IID",
        "BITBUCKET_PR_ID",
        "BUILDKITE_PULL_REQUEST",
        "CHANGE_TARGET",
        "CIRCLE_PULL_REQUEST",
        "CI_COMMIT_PULL_REQUEST",
        "SYSTEM_PULLREQUEST_PULLREQUESTID",
        "TRAVIS_PULL_REQUEST",
    ];
    // Buildkite and Travis set theirs to `false` for other jobs.
    SIGNS.into_iter().filter_map(variable).any(|value| value != "false")
}
