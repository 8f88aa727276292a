//! Of a folder or an archive, only what is about the run is sent and kept.

mod support;

use std::path::Path;

use support::*;

const SECRET: &str = "hunter2";

/// A project whose run is in logs, with the secret wherever one might lie.
fn project() -> tempfile::TempDir {
    let of_stats = |name: &str| fixture_text(&format!("stats/9.10-{name}"));
    let logged = |inner: String| {
        format!("$ export PASSWORD={SECRET}\n{inner}TOKEN={SECRET}\nLinking\npassword = {SECRET}\n").into_bytes()
    };
    let summary = of_stats("auto/extra/stats.txt").replacen("  INIT", &format!("logged in with {SECRET}\n  INIT"), 1);
    let secrets = format!("module Secrets where\nkey = \"{SECRET}\"\n").into_bytes();
    let old_main = format!("-- {SECRET}\nmain = pure ()\n").into_bytes();
    let folder = scratch(&[
        ("app/prog.prof", of_stats("auto/prog.prof").as_bytes()),
        ("app/src/Main.hs", &fixture("stats/src/Main.hs")),
        ("app/build.log", &logged(of_stats("auto/Main.p.dump-simpl"))),
        ("app/stg.log", &logged(of_stats("auto/Main.p.dump-stg-final"))),
        ("app/run.log", &logged(summary)),
        ("app/counters.log", &logged(of_stats("plain/prog.ticky"))),
        ("app/profile.log", &logged(of_stats("auto/extra/percent.prof"))),
        (
            "app/heap.log",
            format!("{}{SECRET}\n", of_stats("auto/hT.hp")).as_bytes(),
        ),
        ("app/.env", SECRET.as_bytes()),
        ("app/config/Secrets.hs", &secrets),
        ("app/scripts/deploy.hs", &old_main),
        ("app/.hg/store/Main.hs", &old_main),
        (
            "app/backup.tar",
            &tar_of(&[("Main.hs", &old_main), ("config/Secrets.hs", &secrets)]),
        ),
        ("outside/Main.hs", &old_main),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path().join("outside/Main.hs"), folder.path().join("app/Main.hs")).unwrap();
    folder
}

fn assert_kept_only_the_run(server: &Server, id: &str) {
    let report = server.report(id);
    let names = file_names(&report);
    let mut bare: Vec<&str> = names.iter().map(|name| name.rsplit_once("app/").unwrap().1).collect();
    bare.sort();
    assert_eq!(
        bare,
        [
            "build.log",
            "counters.log",
            "heap.log",
            "profile.log",
            "prog.prof",
            "run.log",
            "src/Main.hs",
            "stg.log"
        ]
    );
    for name in names {
        assert!(
            !server.text(&format!("/api/v1/runs/{id}/files/{name}")).contains(SECRET),
            "{name}"
        );
    }
    assert!(!report.to_string().contains(SECRET) && !server.text(&format!("/runs/{id}")).contains(SECRET));

    let clean = support::report(&[
        "stats/9.10-auto/Main.p.dump-simpl",
        "stats/9.10-auto/extra/stats.txt",
        "stats/9.10-plain/prog.ticky",
    ]);
    assert_eq!(report["rts"], clean["rts"]);
    assert_eq!(report["modules"][0]["bindings"], clean["modules"][0]["bindings"]);
    assert_eq!(
        report["counters"].as_array().unwrap().len(),
        clean["counters"].as_array().unwrap().len()
    );
    // The log has one line before the dump.
    assert_eq!(
        report["sites"][0]["line"],
        clean["sites"][0]["line"].as_u64().unwrap() + 1
    );
    assert!(has_no_problems(&report));
}

fn sent(output: &std::process::Output) -> String {
    between(&stdout(output), "/runs/", "\n").to_owned()
}

#[test]
fn upload_sends_only_the_run_and_says_what_it_sent() {
    let ((server, _data), folder) = (server(&[]), project());
    let app = folder.path().join("app").display().to_string();
    let planned = stdout(&run(&["upload", "--dry-run", &app]));
    assert!(
        planned.starts_with("Would send 8 files") && server.runs("").is_empty(),
        "{planned}"
    );

    let output = upload(&server.origin, TOKEN, &[], &[&app]);
    assert_kept_only_the_run(&server, &sent(&output));
    let said = stderr(&output);
    assert!(
        planned.lines().skip(1).all(|line| said.contains(line)) && said.contains("left out 4 sources"),
        "{said}"
    );
}

#[test]
fn the_server_keeps_as_little_of_a_folder_or_an_archive() {
    let ((server, _data), folder) = (server(&[]), project());
    let paths = files_in(&folder.path().join("app"))
        .into_iter()
        .filter(|path| !path.is_symlink());
    let named = |path: &Path| path.strip_prefix(&folder).unwrap().display().to_string();
    let files: Files = paths.map(|path| (named(&path), std::fs::read(path).unwrap())).collect();
    assert_kept_only_the_run(&server, &server.upload(&files));

    let members: Vec<(&str, &[u8])> = files.iter().map(|(name, bytes)| (&**name, &bytes[..])).collect();
    assert_kept_only_the_run(
        &server,
        &server.upload(&vec![("project.tar".to_owned(), tar_of(&members))]),
    );
}

#[test]
fn a_file_that_is_named_outright_is_taken_whole() {
    let ((server, _data), folder) = (server(&[]), project());
    let paths =
        ["app", "app/config/Secrets.hs", "app/run.log"].map(|path| folder.path().join(path).display().to_string());
    let id = sent(&upload(
        &server.origin,
        TOKEN,
        &[],
        &paths.each_ref().map(String::as_str),
    ));
    for (name, path) in [("Secrets.hs", &paths[1]), ("run.log", &paths[2])] {
        assert!(server.holds(&id, &(name.to_owned(), std::fs::read(path).unwrap())));
    }
}

#[test]
fn unrelated_things_count_against_no_limit_and_are_not_read_through() {
    let rows = "1,2,3\n".repeat(3 << 20);
    let mut endless = tar::Header::new_gnu();
    endless.set_path("disk.img").unwrap();
    endless.set_size(9 << 30);
    endless.set_cksum();
    let folder = scratch(&[
        ("hT.hp", &fixture("nodups/9.10-auto/hT.hp")),
        ("node_modules/left-pad/other.hp", &fixture("stats/9.10-auto/hT.hp")),
        ("data.csv", rows.as_bytes()),
        ("data.txt", rows.as_bytes()),
        ("disk.tar", endless.as_bytes()),
    ]);
    // Reading any of these to its end would take minutes.
    for name in ["data.csv", "data.txt", "disk.tar"] {
        std::fs::File::options()
            .write(true)
            .open(folder.path().join(name))
            .unwrap()
            .set_len(900 << 30)
            .unwrap();
    }
    let output = run(&[
        "upload",
        "--dry-run",
        "--max-run-size=1MiB",
        folder.path().to_str().unwrap(),
    ]);
    assert!(stdout(&output).starts_with("Would send 1 file,"));
    let said = stderr(&output);
    assert!(
        said.contains("data.txt: not kept") && said.contains("disk.tar: not searched") && !said.contains("csv"),
        "{said}"
    );
}

#[test]
#[cfg(unix)]
fn what_cannot_be_read_stops_nothing() {
    use std::os::unix::fs::PermissionsExt;
    let folder = scratch(&[
        ("hT.hp", &fixture("nodups/9.10-auto/hT.hp")),
        (".env", b"A=1"),
        ("private/a.txt", b""),
    ]);
    let set_modes = |mode| {
        for name in [".env", "private"] {
            std::fs::set_permissions(folder.path().join(name), std::fs::Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0);
    // Root may read anything, unless it gives up that right.
    let mut command = std::process::Command::new("env");
    if rustix::process::geteuid().is_root() {
        command.args(["setpriv", "--bounding-set=-dac_override,-dac_read_search"]);
    }
    let output = command
        .args([env!("CARGO_BIN_EXE_thunkscope"), "upload", "--dry-run"])
        .arg(folder.path())
        .output()
        .unwrap();
    set_modes(0o700);
    assert!(stdout(&output).starts_with("Would send 1 file,"));
    assert!(
        stderr(&output).contains("private: not searched") && !stderr(&output).contains(".env"),
        "{}",
        stderr(&output)
    );
}
