//! A limit on growth never passes a regression, on a server or with `diff`.

mod support;

use std::process::Output;

use reqwest::Method;
use serde_json::Value;
use support::*;

const LIMIT: &str = "--max-alloc-growth=5";
const GOOD: &str = "nodups-fixed/9.10-auto";
const WORSE: &str = "nodups/9.10-auto";

fn push(server: &Server, commit: &str, run: &str) -> Output {
    let variables = [("CI_COMMIT_REF_NAME", "main"), ("CI_COMMIT_SHA", commit)];
    upload(&server.origin, TOKEN, &variables, &[run, LIMIT, "--allow-no-baseline"])
}

fn status(output: &Output) -> i32 {
    output.status.code().unwrap()
}

fn latest(server: &Server) -> String {
    server.runs("")[0]["id"].as_str().unwrap().to_owned()
}

#[test]
fn ci_uploads_and_fails_on_a_regression() {
    let (server, _data) = server(&[]);
    let token = server.secret("/team/tokens", &[("project", "test"), ("name", "CI")]);
    let first = upload(
        &server.origin,
        &token,
        &[("CI_COMMIT_REF_NAME", "main"), ("CI_COMMIT_SHA", "abc")],
        &[GOOD, LIMIT],
    );
    assert!(status(&first) == 2 && stderr(&first).contains("--allow-no-baseline"));

    let from_fork = [
        ("GITHUB_HEAD_REF", "main"),
        ("GITHUB_BASE_REF", "main"),
        ("GITHUB_SHA", "def"),
    ];
    let worse = upload(&server.origin, &token, &from_fork, &[WORSE, LIMIT]);
    let said = String::from_utf8_lossy(&worse.stdout);
    assert!(
        status(&worse) == 1 && said.starts_with(&format!("{}/runs/", server.origin)) && said.contains("nodups'.ok")
    );
    let runs = server.runs("");
    assert_eq!(
        [0, 1].map(|at| format!("{} {}", runs[at]["branch"], runs[at]["commit"])),
        [r#""fork/main" "def""#, r#""main" "abc""#]
    );
    let id = latest(&server);
    assert!(server.holds(&id, &file("9.10-auto/prog.prof", "nodups/9.10-auto/prog.prof")));

    let foreign: Value = server
        .post("/api/v1/projects/other/runs", &build("stats"))
        .json()
        .unwrap();
    let across = format!("/api/v1/runs/{id}/compare?base={}", foreign["id"].as_str().unwrap());
    assert_eq!(
        server
            .anonymous(Method::GET, &across)
            .bearer_auth(&token)
            .send()
            .unwrap()
            .status(),
        404
    );
}

#[test]
fn a_job_that_is_run_again_fails_again_and_keeps_its_place() {
    let (server, _data) = server(&[]);
    let history = [
        ("a", GOOD),
        ("b", WORSE),
        ("b", WORSE),
        ("c", WORSE),
        ("b", WORSE),
        ("d", GOOD),
        ("b", WORSE),
        ("e", WORSE),
    ];
    assert_eq!(
        history.map(|(commit, run)| status(&push(&server, commit, run))),
        [0, 1, 1, 0, 1, 0, 1, 1]
    );
}

#[test]
fn a_pull_request_is_never_a_baseline() {
    let (server, _data) = server(&[]);
    push(&server, "a", GOOD);
    type Variables = &'static [(&'static str, &'static str)];
    let requests: [(Variables, &[&str]); 5] = [
        (&[("GITHUB_HEAD_REF", "master"), ("GITHUB_BASE_REF", "main")], &[]),
        (&[("GITHUB_HEAD_REF", "topic")], &["--branch=main"]),
        (&[("CI_MERGE_REQUEST_IID", "7"), ("CI_COMMIT_REF_NAME", "main")], &[]),
        (&[], &["--branch=main", "--pull-request"]),
        (&[("BUILDKITE_PULL_REQUEST", "false")], &["--branch=main"]),
    ];
    for (number, (variables, flags)) in requests.into_iter().enumerate() {
        let commit = format!("--commit={number}");
        let arguments = [&[WORSE, LIMIT, &commit], flags].concat();
        assert_eq!(
            status(&upload(&server.origin, TOKEN, variables, &arguments)),
            1,
            "{number}"
        );
    }
    assert_eq!(status(&push(&server, "after the last, which was a push", WORSE)), 0);
}

#[test]
fn a_label_for_people_changes_no_baseline() {
    let (server, _data) = server(&[]);
    push(&server, "a", GOOD);
    push(&server, "b", WORSE);
    let settings = format!("/runs/{}/settings", latest(&server));
    let regressions = || server.text("/projects/test").matches("step regressed").count();
    server.submit(&settings, &[("labels", "investigate")]);
    assert_eq!((regressions(), server.runs("label=investigate").len()), (1, 1));
    server.submit(&settings, &[("series", "another benchmark")]);
    assert_eq!(regressions(), 0);
}

#[test]
fn added_files_change_no_figure_until_one_is_removed_or_replaced() {
    let (server, _data) = server(&[]);
    let base = server.upload_as(
        "branch=main",
        &vec![file("run/prog.prof", "nodups-fixed/9.10-auto/prog.prof")],
    );
    let total = || server.runs("").pop().unwrap()["total_alloc"].as_u64().unwrap();
    let before = total();
    let files = format!("/api/v1/runs/{base}/files");
    let colleague = server.join("bo", "uploader");
    let add = |query: &str, name: &str| {
        let other = vec![file(name, "interpreter/9.10-auto/prog.prof")];
        let request = server
            .anonymous(Method::POST, &format!("{files}{query}"))
            .header("cookie", &colleague);
        request.multipart(form(&other)).send().unwrap().status()
    };
    assert_eq!(
        [
            add("", "prog.prof"),
            add("", "run/prog.prof"),
            add("?replace=true", "run/prog.prof")
        ],
        [200, 200, 403]
    );
    assert_eq!(
        (total(), &server.report(&base)["profile"]["file"]),
        (before, &"run/prog.prof".into())
    );
    assert!(
        server
            .text(&format!("/runs/{base}"))
            .contains("totals stay those of the files that came before it")
    );
    assert_eq!(status(&push(&server, "b", WORSE)), 1);

    let remove = |name| server.status_with(&colleague, Method::DELETE, &format!("{files}/{name}"));
    assert_eq!(
        ["run/prog.prof", "prog.prof", "run/prog-2.prof", "prog.prof"].map(remove),
        [403, 204, 204, 404]
    );
    server.post(
        &format!("{files}?replace=true"),
        &vec![file("run/prog.prof", "nodups/9.10-auto/prog.prof")],
    );
    assert_eq!(
        (total(), file_names(&server.report(&base))),
        (912_287_304, vec!["run/prog.prof"])
    );
    assert_eq!(
        server
            .request(Method::DELETE, &format!("{files}/run/prog.prof"))
            .send()
            .unwrap()
            .status(),
        422
    );
}

/// Runs that look better than the program is, each with the cause that is to be given.
fn flawed_runs() -> Vec<(tempfile::TempDir, &'static str)> {
    let profile = fixture("nodups-fixed/9.10-auto/prog.prof");
    let heap = fixture_text("nodups-fixed/9.10-auto/hT.hp");
    let killed_between_samples = &heap[..heap.rfind("BEGIN_SAMPLE").unwrap()];
    let failed =
        r#"{"thunkscope_recording": 1, "sources": [], "executions": [{"files": [], "ending": {"failed": 3}}]}"#;
    vec![
        (
            scratch(&[("prog.prof", &profile[..profile.len() - 300])]),
            "is cut short",
        ),
        (
            scratch(&[("prog.prof", &profile), ("hT.hp", killed_between_samples.as_bytes())]),
            "is cut short",
        ),
        (
            scratch(&[("prog.prof", &profile), ("recording.json", failed.as_bytes())]),
            "failed with exit status 3",
        ),
    ]
}

#[test]
fn a_run_that_failed_or_was_cut_short_answers_no_limit_and_is_no_baseline() {
    for (folder, cause) in flawed_runs() {
        let flawed = folder.path().to_str().unwrap();
        for sides in [[WORSE, flawed], [flawed, GOOD]] {
            let output = run(&[&["diff", LIMIT], &sides[..]].concat());
            assert!(
                status(&output) == 2 && stderr(&output).contains(cause),
                "{}",
                stderr(&output)
            );
        }
        assert!(stdout(&run(&["report", flawed])).contains("This run "));

        let (server, _data) = server(&[]);
        let history = [("first", flawed), ("a", WORSE), ("b", flawed), ("c", WORSE)];
        assert_eq!(
            history.map(|(commit, run)| status(&push(&server, commit, run))),
            [2, 0, 2, 0]
        );
        assert!(server.runs("")[1]["flaw"].as_str().unwrap().contains(cause));
    }
}

fn profile_of(program: &str, command: &str) -> Vec<u8> {
    let profile = fixture_text(&format!("{program}/9.10-auto/prog.prof"));
    profile
        .replacen("prog +RTS -i0.01 -P -hc -L120 -RTS", command, 1)
        .into_bytes()
}

fn diff(flags: &[&str], base: &[(&str, &[u8])], new: &[(&str, &[u8])]) -> (i32, String) {
    let folders = [scratch(base), scratch(new)];
    let output = thunkscope()
        .arg("diff")
        .args(flags)
        .args(folders.iter().map(|folder| folder.path()))
        .output()
        .unwrap();
    (
        status(&output),
        String::from_utf8_lossy(&output.stdout).into_owned() + &stderr(&output),
    )
}

#[test]
fn every_workload_is_checked_against_its_like() {
    let same = &profile_of("stats", "prog")[..];
    let (small, large) = (
        &profile_of("nodups-fixed", "prog")[..],
        &profile_of("nodups", "prog")[..],
    );
    for [a, b] in [["a.prof", "b.prof"], ["a/prog.prof", "b/prog.prof"]] {
        let (status, said) = diff(&[LIMIT], &[(a, same), (b, small)], &[(a, same), (b, large)]);
        assert!(
            status == 1 && said.contains(&format!("Exceeded: allocation in `{b}`")),
            "{said}"
        );
        assert!(said.contains(&format!("Kept: allocation in `{a}`")), "{said}");
    }
    // The two may have been alike, and the files may have been named anew.
    assert_eq!(
        diff(
            &[LIMIT],
            &[("a.prof", small), ("b.prof", small)],
            &[("a.prof", small), ("b.prof", large)]
        )
        .0,
        1
    );
    let [small_b, large_b] = ["nodups-fixed", "nodups"].map(|program| profile_of(program, "prog b"));
    assert_eq!(
        diff(
            &[LIMIT],
            &[("1.prof", same), ("2.prof", &small_b)],
            &[("2.prof", same), ("1.prof", &large_b)]
        )
        .0,
        1
    );

    for (base, new) in [(2, 1), (1, 2)] {
        let files = [("a.prof", same), ("b.prof", small)];
        let (status, said) = diff(&[LIMIT], &files[..base], &files[..new]);
        assert!(
            status == 2 && said.contains("has b.prof, and the other has no file"),
            "{said}"
        );
    }
    let both = scratch(&[("a.prof", same), ("b.prof", large)]);
    let text = stdout(&run(&["report", both.path().to_str().unwrap()]));
    assert!(text.contains("2 workloads") && text.contains("b.prof"), "{text}");
}

#[test]
fn a_small_heap_that_grew_is_not_hidden_by_a_large_one() {
    let [huge, small, larger] =
        ["stats", "nodups", "tally"].map(|program| fixture(&format!("{program}/9.10-auto/hT.hp")));
    let (status, said) = diff(
        &["--max-peak-growth=50"],
        &[("a.hp", &huge), ("b.hp", &small)],
        &[("a.hp", &huge), ("b.hp", &larger)],
    );
    assert!(
        status == 1 && said.contains("Exceeded: the peak heap in `b.hp`"),
        "{said}"
    );
}

#[test]
fn other_arguments_are_other_work_unless_said_otherwise() {
    let of = |command| profile_of("nodups", command);
    let check = |flags: &[&str], new| {
        diff(
            flags,
            &[("old.prof", &of("old /tmp/1/big.txt"))],
            &[("new.prof", &of(new))],
        )
    };
    assert_eq!(check(&[LIMIT], "new +RTS -N2 -RTS /tmp/2/big.txt").0, 0);
    let (status, said) = check(&[LIMIT], "new small.txt");
    assert!(
        status == 2 && said.contains("is of `new small.txt`, and the base of `old big.txt`"),
        "{said}"
    );
    assert_eq!(check(&[LIMIT, "--ignore-arguments"], "new small.txt").0, 0);
}
