//! No small input, and no visitor, takes the server down.

mod support;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};
use support::storage::Storage;
use support::*;

const RUNS: &str = "/api/v1/projects/test/runs";

fn core(arity: u64, body: &str) -> Vec<u8> {
    format!("-- RHS size: {{terms: 1}}\nf :: Int\n[GblId, Arity={arity}]\nf\n  = {body}\n").into_bytes()
}

/// Each of `count` nested thunks captures the variables of all within it.
fn captures(count: usize) -> Files {
    let cases: String = (0..count)
        .map(|at| format!("case g x{at} of x{} {{ __DEFAULT -> ", at + 1))
        .collect();
    let calls: String = (0..count).map(|at| format!("h x{at} (")).collect();
    let body = format!(
        "\\ (x0 :: Int) -> {cases}{calls}x0{}{}",
        ")".repeat(count),
        "}".repeat(count)
    );
    vec![("Main.dump-simpl".to_owned(), core(1, &body))]
}

/// A JSON profile in which each centre calls the next, `depth` times over.
fn chain(module: &str, names: &[String], depth: usize) -> Vec<u8> {
    let centre = |(id, name)| json!({"id": id, "label": name, "module": module, "src_loc": "Main.hs:1:1"});
    let centres: Vec<Value> = names.iter().enumerate().map(centre).collect();
    let node = |at: usize| {
        format!(
            r#"{{"id": {}, "entries": 1, "alloc": 1000, "ticks": 1, "children": ["#,
            at % names.len()
        )
    };
    let tree = (0..depth).map(node).collect::<String>() + &"]}".repeat(depth);
    format!(
        r#"{{"total_alloc": {}, "cost_centres": {}, "profile": {tree}}}"#,
        depth * 1000,
        json!(centres)
    )
    .into_bytes()
}

#[cfg(target_os = "linux")]
fn peak_memory(server: &Server) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    between(&status, "VmHWM:", "kB").trim().parse::<u64>().unwrap() << 10
}

#[test]
fn an_absurd_arity_and_a_thousand_profiles_are_simply_read() {
    let (server, _data) = server(&["--max-memory", "256MiB"]);
    server.report(&server.upload(&vec![(
        "Main.dump-simpl".to_owned(),
        core(4_000_000_000, "GHC.Types.I#"),
    )]));
    let names: Vec<String> = (0..50).map(|at| format!("f{at}")).collect();
    let profiles = (0..1000)
        .map(|at| (format!("{at}.prof"), chain(&format!("M{at}"), &names, 50)))
        .collect();
    assert_eq!(file_names(&server.report(&server.upload(&profiles))).len(), 1000);
}

#[test]
fn what_cannot_fit_in_memory_is_refused_by_name_and_leaves_nothing() {
    let (server, data) = server(&["--max-memory", "64MiB"]);
    let packed = |name: &str, bytes: &[u8]| vec![(name.to_owned(), zstd::encode_all(bytes, 1).unwrap())];
    let dense = core(0, &format!("g{}", " (h x) (h x) (h x)\n  ".repeat(500_000)));
    for files in [
        captures(20_000),
        packed("log.txt.zst", &b"some log line..\n".repeat(10 << 20)),
        packed("M.dump-simpl.zst", &dense),
    ] {
        let response = server.post(RUNS, &files);
        assert_eq!(response.status(), 413);
        assert!(
            response
                .text()
                .unwrap()
                .contains("more memory than the limit of 48.0 MiB")
        );
    }
    let long_path = server.post(RUNS, &packed("a.tar.zst", &tar_of(&[(&"a".repeat(100 << 20), b"")])));
    assert!(long_path.status() == 422 && long_path.text().unwrap().contains("longer than the limit of 1 MiB"));

    assert!(server.runs("").is_empty() && files_in(&data.path().join("scratch")).is_empty());
    #[cfg(target_os = "linux")]
    assert!(peak_memory(&server) < 100 << 20);
}

#[test]
fn a_stored_run_that_cannot_be_analysed_is_marked_and_can_be_deleted() {
    let storage = Storage::embedded();
    let (greedy, modest) = {
        let roomy = storage.serve(&[]);
        (roomy.upload(&captures(3500)), roomy.upload(&build("nodups")))
    };
    let tight = storage.serve(&["--max-memory", "64MiB"]);
    let page = tight.get(&format!("/runs/{greedy}"));
    assert_eq!(page.status(), 422);
    assert!(links(&page.text().unwrap()).contains(&format!("/runs/{greedy}/settings")));
    assert!(
        tight
            .text("/projects/test")
            .contains("Cannot be shown: analysing the run takes more memory")
    );
    tight.report(&modest);
    drop(tight);

    let roomy = storage.serve(&[]);
    roomy.text(&format!("/runs/{greedy}"));
    assert!(roomy.runs("")[1]["failure"].is_null());
    drop(roomy);
    let tight = storage.serve(&["--max-memory", "64MiB"]);
    assert_eq!(
        tight
            .request(Method::DELETE, &format!("/api/v1/runs/{greedy}"))
            .send()
            .unwrap()
            .status(),
        204
    );
}

#[test]
#[cfg(target_os = "linux")]
fn an_endless_export_is_streamed_and_ends_when_its_client_goes() {
    let (mut server, _data) = server(&[]);
    let names: Vec<String> = (0..7).map(|at| format!("f{at}")).collect();
    let id = server.upload(&vec![("p.prof".to_owned(), chain("Main", &names, 50_000))]);
    for format in ["folded", "speedscope", "pprof"] {
        let mut start = vec![0; 200_000];
        server
            .get(&format!("/api/v1/runs/{id}/export?format={format}"))
            .read_exact(&mut start)
            .unwrap();
    }
    assert!(peak_memory(&server) < 200 << 20);
    let cpu_ticks = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.child.id())).unwrap();
        stat.split(' ').nth(13).unwrap().to_owned()
    };
    wait_until(|| {
        let before = cpu_ticks();
        std::thread::sleep(std::time::Duration::from_millis(100));
        cpu_ticks() == before
    });
    let pid = rustix::process::Pid::from_child(&server.child);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn thousands_of_files_of_one_name_are_each_kept() {
    let (server, _data) = server(&[]);
    let sources: Vec<String> = (0..3000).map(|at| format!("main = print {at}\n")).collect();
    let profile = chain("Main", &["f".to_owned()], 1);
    let members: Vec<(&str, &[u8])> = sources
        .iter()
        .map(|text| ("Main.hs", text.as_bytes()))
        .chain([("p.prof", &profile[..])])
        .collect();
    let id = server.upload(&vec![("all.tar".to_owned(), tar_of(&members))]);
    assert_eq!(file_names(&server.report(&id)).len(), 3001);
    assert!(server.holds(&id, &("all.tar/Main-3000.hs".to_owned(), sources[2999].clone().into())));
}

#[test]
fn any_range_of_time_can_be_asked_for() {
    let (server, _data) = server(&[]);
    let id = server.upload(&vec![file("hi.eventlog", "stats/9.10-plain/hi.eventlog")]);
    let ranges = [
        ("-1e308", "1e308"),
        ("-inf", "inf"),
        ("inf", "-inf"),
        ("NaN", "NaN"),
        ("0.01", "0.010000000000000002"),
        ("0", "1e-320"),
    ];
    for (from, to) in ranges {
        for view in ["runtime?", "heap?", "sample?at=inf&"] {
            server.text(&format!("/runs/{id}/{view}from={from}&to={to}"));
        }
        server.text(&format!("/api/v1/runs/{id}/export?format=heap-svg&from={from}&to={to}"));
    }
}

fn half_send(server: &Server, request: &str) -> TcpStream {
    let mut connection = TcpStream::connect(server.origin.trim_start_matches("http://")).unwrap();
    connection.write_all(request.as_bytes()).unwrap();
    connection
}

#[test]
#[cfg(unix)]
fn half_sent_requests_crowd_nobody_out() {
    let data = tempfile::tempdir().unwrap();
    let script = r#"ulimit -n 256; exec "$0" serve --listen 127.0.0.1:0 --log off --data "$1""#;
    let server = Server::of(
        Command::new("sh")
            .args(["-c", script, env!("CARGO_BIN_EXE_thunkscope")])
            .arg(data.path()),
    );
    let starts = [
        "GET /healthz HTTP/1.1\r\nHo",
        "POST /sign-in HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\nname=",
    ];
    let mut held: Vec<TcpStream> = (0..300).map(|at| half_send(&server, starts[at % 2])).collect();
    assert_eq!(server.text("/healthz"), "ok\n");
    server.upload(&build("nodups"));
    // It was closed to make room, and not after the time that a form may take.
    assert!(matches!(held[1].read(&mut [0]), Ok(0) | Err(_)));
}

#[test]
fn one_sender_cannot_hold_every_place_for_uploads() {
    let (server, _data) = server(&["--max-uploads", "4"]);
    let token = server.secret("/team/tokens", &[("project", "slow"), ("name", "CI")]);
    let start = format!(
        "POST /api/v1/projects/slow/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n\
         Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 99999\r\n\r\n--b\r\n"
    );
    let fill = |count| {
        let held: Vec<TcpStream> = (0..count).map(|_| half_send(&server, &start)).collect();
        wait_until(|| server.text("/metrics").contains("thunkscope_uploads_in_progress 4\n"));
        held
    };
    let _dripping = fill(4);
    server.upload(&build("nodups"));

    // The sender's own next job gets in too, once the others have had their time.
    let _refilled = fill(1);
    let own = || {
        server
            .anonymous(Method::POST, "/api/v1/projects/slow/runs")
            .bearer_auth(&token)
    };
    wait_until(|| own().multipart(form(&build("nodups"))).send().unwrap().status() == 201);
}

#[test]
fn names_neither_crash_a_report_nor_steer_a_terminal() {
    let names = ["\u{1b}]0;title\u{7}\u{9b}2J".to_owned(), "f".repeat(70_000)];
    let heap = format!("JOB \"{0}\"\nBEGIN_SAMPLE 1\n{0}\t8\nEND_SAMPLE 1\n", names[0]);
    let folder = scratch(&[("p.prof", &chain("Main", &names, 2)), ("p.hp", heap.as_bytes())]);
    let reports = ["text", "json", "markdown", "html"].map(|format| vec!["report", "--format", format]);
    let exports =
        ["csv", "folded", "speedscope", "flame-svg", "heap-svg"].map(|format| vec!["export", "--format", format]);
    let tables = ["bands", "samples"].map(|table| vec!["export", "--format=csv", "--table", table]);
    for arguments in reports.into_iter().chain(exports).chain(tables) {
        let text = stdout(&thunkscope().args(&arguments).arg(folder.path()).output().unwrap());
        assert!(text.contains("0;title") || text.contains("0_title"), "{arguments:?}");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{arguments:?}");
    }
}

#[test]
fn a_sample_that_overflows_is_a_problem_and_no_peak() {
    let (server, _data) = server(&[]);
    let bands: String = (0..30).map(|at| format!("B{at}\t999999999999999999\n")).collect();
    let heap = format!("JOB \"p\"\nBEGIN_SAMPLE 1\nA\t8\nEND_SAMPLE 1\nBEGIN_SAMPLE 2\n{bands}END_SAMPLE 2\n");
    let report = server.report(&server.upload(&vec![("p.hp".to_owned(), heap.into())]));
    assert_eq!(
        (
            &server.runs("")[0]["peak_heap"],
            &report["files"][0]["problems"][0]["line"]
        ),
        (&8.into(), &5.into())
    );
}
