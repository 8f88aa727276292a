//! What happens at the stated limits of size, depth and memory.

mod support;

use std::io::{Read, Write};
use std::path::Path;

use support::*;

const HEADER: &[u8] = b"JOB \"p\"\n";

fn refusal(folder: &Path, limit: &str) -> String {
    let output = thunkscope()
        .args(["report", "--max-run-size", limit])
        .arg(folder)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2), "{}", stderr(&output));
    stderr(&output)
}

fn zstd(content: impl Read) -> Vec<u8> {
    zstd::encode_all(content, 1).unwrap()
}

#[test]
fn a_decompression_bomb_meets_the_limit() {
    let folder = scratch(&[("bomb.zst", &zstd(HEADER.chain(std::io::repeat(b'\n').take(40 << 20))))]);
    assert!(refusal(folder.path(), "1MiB").contains("limit of 1.0 MiB"));
}

/// Each of these starts with an endless line, so reading on would meet the limit on lines first.
#[test]
fn what_is_sure_to_be_too_large_is_refused_unread() {
    let start = [HEADER, &[b'a'; 100_000]].concat();
    let plain = scratch(&[("a.hp", &start)]);
    std::fs::File::options()
        .write(true)
        .open(plain.path().join("a.hp"))
        .unwrap()
        .set_len(200 << 20)
        .unwrap();

    let frames = [zstd(&start[..]), zstd(&[b'a'; 100_000][..]).repeat(2000)].concat();
    let compressed = scratch(&[("a.hp.zst", &frames)]);

    let mut header = tar::Header::new_gnu();
    header.set_path("a.hp").unwrap();
    header.set_size(200 << 20);
    header.set_cksum();
    let archive = scratch(&[("a.tar", &[header.as_bytes(), &start[..]].concat())]);

    for folder in [&plain, &compressed, &archive] {
        assert!(refusal(folder.path(), "100MiB").contains("larger than the limit of 100.0 MiB"));
    }
    for folder in [&plain, &compressed] {
        assert!(refusal(folder.path(), "1GiB").contains("longer than the limit of 16 MiB"));
    }
}

#[test]
fn an_unrelated_file_in_a_folder_may_be_of_any_size() {
    let folder = scratch(&[("a.hp", &fixture("nodups/9.10-auto/hT.hp"))]);
    std::fs::File::create(folder.path().join("disk.img"))
        .unwrap()
        .set_len(200 << 20)
        .unwrap();
    std::fs::write(folder.path().join("disk.zst"), zstd(&[0; 100_000][..]).repeat(2000)).unwrap();
    assert!(
        thunkscope()
            .args(["report", "--max-run-size", "1MiB"])
            .arg(folder.path())
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn an_inner_layer_that_yields_nothing_still_counts() {
    let skippable = [&[0x50, 0x2a, 0x4d, 0x18, 0, 0, 1, 0][..], &[0; 1 << 16]].concat();
    let folder = scratch(&[("a.zst.zst", &zstd(&skippable.repeat(100)[..]))]);
    assert!(refusal(folder.path(), "1MiB").contains("limit of 1.0 MiB"));
}

#[test]
fn a_body_without_parts_is_refused_but_a_part_of_no_use_may_be_long() {
    let (server, _data) = server(&[]);
    let (long, profile) = (vec![0; (16 << 20) + 1], file("a.hp", "nodups/9.10-auto/hT.hp"));
    let request = || server.request(reqwest::Method::POST, "/api/v1/projects/test/runs");
    let refused = request()
        .header("content-type", "multipart/form-data; boundary=x")
        .body(long.clone())
        .send()
        .unwrap();
    assert!(refused.status() == 400 && refused.text().unwrap().contains("limit of 16 MiB"));

    let files = vec![("build/disk.img".to_owned(), long.repeat(2)), profile];
    let with_extras = form(&files).part("other", reqwest::blocking::multipart::Part::bytes(long.repeat(2)));
    assert_eq!(request().multipart(with_extras).send().unwrap().status(), 201);
}

#[test]
fn a_site_far_down_a_deep_binding_is_brought_into_view() {
    const DEPTH: usize = 8000;
    let mut dump = b"-- RHS size: {terms: 1}\nf = \\ g x0 ->\n".to_vec();
    (0..DEPTH).for_each(|at| writeln!(dump, "  let {{ x{} = g x{at} }} in", at + 1).unwrap());
    writeln!(dump, "  x{DEPTH}").unwrap();
    let (server, _data) = server(&[]);
    let page = format!(
        "/runs/{}/binding?module=M&name=f",
        server.upload(&vec![("M.dump-simpl".to_owned(), dump)])
    );
    assert!(server.text(&page).contains("thousands more lines"));
    let focused = server.text(&format!("{page}&site={}", DEPTH - 500));
    assert!(
        focused.contains(&format!("id=\"site-{}\" class=\"mark focus\"", DEPTH - 501))
            && focused.contains("302 more lines")
    );
}

fn wait_until_cached(server: &Server, runs: usize) {
    wait_until(|| {
        server
            .text("/metrics")
            .contains(&format!("thunkscope_cached_runs {runs}\n"))
    });
}

#[test]
fn runs_make_way_when_memory_is_short_and_come_back_with_one_parse() {
    let (roomy, _data) = server(&[]);
    for program in ["nodups", "stats"] {
        roomy.upload(&build(program));
    }
    wait_until_cached(&roomy, 2);

    let data = tempfile::tempdir().unwrap();
    let flags = [
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--max-memory",
        "1MiB",
        "--log",
        "debug",
        "--data",
    ];
    let log = data.path().join("log");
    let tight = Server::of(
        thunkscope()
            .args(flags)
            .arg(data.path())
            .stderr(std::fs::File::create(&log).unwrap()),
    );
    let parses = || std::fs::read_to_string(&log).unwrap().matches("parsing").count();
    let [first, second] = ["nodups", "stats"].map(|program| tight.upload(&build(program)));
    for id in [&first, &second] {
        tight.report(id);
    }
    wait_until_cached(&tight, 1);
    let before = parses();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert!(tight.text(&format!("/runs/{first}")).contains("912 MB")));
        }
    });
    assert_eq!(parses(), before + 1);
}
