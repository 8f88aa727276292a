//! What is stored stays stored. Each test runs on either kind of storage; see `support/storage.rs`.

mod support;

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use support::storage::Storage;
use support::*;

fn ids(runs: &[Value]) -> Vec<&str> {
    runs.iter().map(|run| run["id"].as_str().unwrap()).collect()
}

fn delete(server: &Server, id: &str) -> reqwest::Result<u16> {
    Ok(server
        .request(Method::DELETE, &format!("/api/v1/runs/{id}"))
        .send()?
        .status()
        .as_u16())
}

/// One file that every run has, and one of its own.
fn numbered_files(number: &str) -> Files {
    vec![
        file("shared.hp", "nodups/9.10-auto/hT.hp"),
        ("Own.hs".to_owned(), format!("-- {number}\n").repeat(2000).into_bytes()),
    ]
}

fn try_upload(server: &Server, number: &str) -> Option<String> {
    let request = server.request(Method::POST, &format!("/api/v1/projects/test/runs?title={number}"));
    let response = request.multipart(form(&numbered_files(number))).send().ok()?;
    assert_eq!(response.status(), 201);
    Some(response.json::<Value>().ok()?["id"].as_str().unwrap().to_owned())
}

fn all_runs(server: &Server) -> Vec<Value> {
    (1..)
        .map(|page| server.runs(&format!("page={page}")))
        .take_while(|runs| !runs.is_empty())
        .flatten()
        .collect()
}

fn assert_whole(server: &Server, runs: &[Value]) {
    for run in runs {
        let files = numbered_files(run["title"].as_str().unwrap());
        assert!(
            files.iter().all(|file| server.holds(run["id"].as_str().unwrap(), file)),
            "{run}"
        );
    }
}

#[test]
fn fifty_kills_lose_no_acknowledged_run_and_leave_no_half_run() {
    let (storage, acknowledged) = (Storage::under_test(), Mutex::new(BTreeSet::new()));
    for round in 0..50u64 {
        let server = storage.serve(&[]);
        assert_eq!(storage.temporary_files(), 0);
        std::thread::scope(|scope| {
            for sender in 0..3 {
                let (server, acknowledged) = (&server, &acknowledged);
                scope.spawn(move || {
                    for id in (0..).map_while(|count| try_upload(server, &format!("{round}-{sender}-{count}"))) {
                        // One sender deletes what it uploads, which races with the others' use of the shared file.
                        if sender == 0 {
                            delete(server, &id).ok();
                        } else {
                            acknowledged.lock().unwrap().insert(id);
                        }
                    }
                });
            }
            // Every fifth kill waits for an answer, so that some runs are acknowledged on any machine.
            let before = acknowledged.lock().unwrap().len();
            while round % 5 == 0 && acknowledged.lock().unwrap().len() == before {
                std::thread::sleep(Duration::from_millis(1));
            }
            std::thread::sleep(Duration::from_millis(round * 37 % 60));
            assert!(
                std::process::Command::new("sh")
                    .args(["-c", &format!("kill -9 {}", server.child.id())])
                    .status()
                    .unwrap()
                    .success()
            );
        });
    }
    // Replicas leave each other's unfinished files alone for a day.
    storage.execute("UPDATE blobs SET claimed = claimed - 2 * 86400");
    let server = storage.serve(&[]);
    let runs = all_runs(&server);
    assert!(
        acknowledged
            .into_inner()
            .unwrap()
            .iter()
            .all(|id| ids(&runs).contains(&&**id))
    );
    assert_whole(&server, &runs);
    assert_eq!((storage.objects(), storage.temporary_files()), (runs.len() + 1, 0));
}

#[test]
fn deletes_that_race_uploads_of_the_same_file_take_nothing_from_them() {
    let storage = Storage::under_test();
    let server = storage.serve(&[]);
    let mut last = try_upload(&server, "same").unwrap();
    for _ in 0..40 {
        last = std::thread::scope(|scope| {
            scope.spawn(|| assert_eq!(delete(&server, &last).unwrap(), 204));
            try_upload(&server, "same").unwrap()
        });
        assert_whole(&server, &server.runs(""));
    }
    let other = try_upload(&server, "other").unwrap();
    assert_eq!((delete(&server, &last).unwrap(), storage.objects()), (204, 2));
    assert_eq!((delete(&server, &other).unwrap(), storage.objects()), (204, 0));
}

#[test]
fn a_dropped_connection_leaves_nothing() {
    let storage = Storage::under_test();
    let server = storage.serve(&[]);
    let part = |name| {
        [
            format!("--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n").as_bytes(),
            &fixture("stats/9.10-auto/hc.hp"),
            b"\r\n",
        ]
        .concat()
    };
    let head = format!(
        "POST /api/v1/projects/test/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: 99999\r\n\r\n"
    );
    let mut connection = std::net::TcpStream::connect(server.origin.trim_start_matches("http://")).unwrap();
    connection
        .write_all(&[head.as_bytes(), &part("whole.hp"), &part("cut.hp")].concat())
        .unwrap();
    while storage.temporary_files() == 0 {
        std::thread::sleep(Duration::from_millis(5));
    }
    drop(connection);
    while !server.text("/metrics").contains("status=\"400\"") && storage.temporary_files() > 0 {
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(
        (server.runs("").len(), storage.objects(), storage.temporary_files()),
        (0, 0, 0)
    );
}

/// A limit on the size of files makes writes fail as a full disk does, without needing root.
#[test]
#[cfg(unix)]
fn a_write_that_fails_loses_nothing_and_adds_nothing() {
    let storage = Storage::embedded();
    let script = r#"trap '' XFSZ; ulimit -f 1000; exec "$0" serve --listen 127.0.0.1:0 --log off --data "$1""#;
    let server = Server::of(
        std::process::Command::new("sh")
            .args(["-c", script, env!("CARGO_BIN_EXE_thunkscope")])
            .arg(storage.folder()),
    );
    let large = server
        .request(Method::POST, "/api/v1/projects/test/runs")
        .multipart(form(&vec![("Big.hs".to_owned(), hex::encode(noise(2 << 20)).into())]));
    assert!(
        large
            .send()
            .map_or(true, |response| response.status().is_server_error())
    );
    // Now it is the database's own log that outgrows the limit.
    let send = |number: usize| {
        server
            .post(
                &format!("/api/v1/projects/test/runs?title={number}"),
                &numbered_files(&number.to_string()),
            )
            .status()
    };
    let acknowledged = (0..500).take_while(|&number| send(number) == 201).count();
    assert!((1..500).contains(&acknowledged));
    drop(server);
    let server = storage.serve(&[]);
    let runs = all_runs(&server);
    assert_whole(&server, &runs);
    assert_eq!(
        (runs.len(), storage.objects(), storage.temporary_files()),
        (acknowledged, acknowledged + 1, 0)
    );
}

#[test]
fn a_run_and_a_session_are_there_for_the_next_server() {
    let (storage, files, elsewhere) = (Storage::under_test(), build("nodups"), tempfile::tempdir().unwrap());
    let first = storage.serve(&[]);
    let (id, session) = (first.upload(&files), first.join("ada", "viewer"));
    let before = first.report(&id);
    // A replica where there can be one, and otherwise a restart after `kill -9`.
    let (second, _first) = match storage.is_shared() {
        true => (storage.serve_from(elsewhere.path(), &[]), Some(first)),
        false => {
            assert!(stderr(&storage.run(&["serve", "--listen", "127.0.0.1:0"])).contains("another thunkscope"));
            drop(first);
            (storage.serve(&[]), None)
        }
    };
    assert_eq!(second.report(&id), before);
    // Without a public address, the cookie is named after the port.
    let name = |cookie: &str| cookie.split('=').next().unwrap().to_owned();
    let session = session.replace(&name(&session), &name(&cookie(&second.sign_in("ada", PASSWORD))));
    assert_eq!(second.status_with(&session, Method::GET, &format!("/runs/{id}")), 200);
    assert!(
        files
            .iter()
            .filter(|(name, _)| name != "truth.json")
            .all(|file| second.holds(&id, file))
    );
}

#[test]
fn only_retention_that_was_asked_for_deletes_and_it_spares_pinned_runs() {
    let storage = Storage::under_test();
    let server = storage.serve(&[]);
    let [_, pinned, recent] = ["old", "pinned", "recent"].map(|title| try_upload(&server, title).unwrap());
    server.submit(
        &format!("/runs/{pinned}/settings"),
        &[("title", "pinned"), ("pinned", "on")],
    );
    drop(server);
    storage.execute("UPDATE runs SET created_micros = created_micros / 2 WHERE title <> 'recent'");
    assert_eq!(storage.serve(&[]).runs("").len(), 3);
    let server = storage.serve(&["--keep-days", "30"]);
    while storage.objects() > 3 {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(ids(&server.runs("")), [&recent, &pinned]);
}

#[test]
fn a_backup_taken_while_serving_moves_a_team_to_other_storage() {
    let (from, to, folder) = (Storage::embedded(), Storage::under_test(), tempfile::tempdir().unwrap());
    let (old, backup) = (from.serve(&[]), folder.path().join("backup.tar").display().to_string());
    let id = old.upload_as("branch=main&commit=abc&labels=big", &build("nodups"));
    old.submit(
        &format!("/runs/{id}/comments"),
        &[("address", ""), ("about", "this run"), ("body", "Größe?")],
    );
    old.join("ada", "uploader");
    let token = old.secret("/team/tokens", &[("project", "test"), ("name", "CI")]);
    stdout(&from.run(&["backup", &backup]));

    let new = to.serve(&[]);
    assert!(stdout(&to.run(&["restore", &backup])).contains("Restored 1 run, with"));
    assert_eq!((new.runs(""), new.report(&id)), (old.runs(""), old.report(&id)));
    assert!(new.text(&format!("/runs/{id}")).contains("Größe?") && new.sign_in("ada", PASSWORD).status() == 303);

    // Restoring again adds nothing, and does not bring back what has been revoked since.
    new.submit(
        &format!(
            "/team/tokens/{}/revoke",
            between(&new.text("/team"), "/team/tokens/", "/revoke")
        ),
        &[],
    );
    stdout(&to.run(&["backup", &format!("{backup}.2")]));
    for file in [backup.clone(), format!("{backup}.2")] {
        assert!(stdout(&to.run(&["restore", &file])).contains("Restored 0 runs. The store was in use"));
    }
    assert_eq!(
        new.anonymous(Method::GET, &format!("/api/v1/runs/{id}/compare"))
            .bearer_auth(token)
            .send()
            .unwrap()
            .status(),
        401
    );
    assert_eq!(to.objects(), from.objects());
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let storage = Storage::under_test();
    try_upload(&storage.serve(&[]), "kept").unwrap();
    storage.execute("INSERT INTO _sqlx_migrations SELECT 9999, description, installed_on, success, checksum, 0 FROM _sqlx_migrations LIMIT 1");
    let contents = || -> Vec<Vec<u8>> {
        ["thunkscope.sqlite", "lock"]
            .iter()
            .filter_map(|name| std::fs::read(storage.folder().join(name)).ok())
            .collect()
    };
    let before = contents();
    assert!(stderr(&storage.run(&["serve", "--listen", "127.0.0.1:0"])).contains("written by a newer thunkscope"));
    assert!(contents() == before && storage.objects() == 2);
}

#[test]
fn every_released_store_and_backup_opens_whole() {
    for stored in std::fs::read_dir(fixtures().join("stores"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let storage = Storage::embedded();
        copy_folder(&stored.join("data"), storage.folder());
        assert_holds_the_stored_fixture(&storage.serve(&[]));

        let restored = Storage::under_test();
        stdout(&restored.run(&["restore", stored.join("backup.tar").to_str().unwrap()]));
        assert_holds_the_stored_fixture(&restored.serve(&[]));
    }
}

fn assert_holds_the_stored_fixture(server: &Server) {
    let runs = server.runs("");
    assert_eq!(
        runs.iter()
            .map(|run| (run["title"].as_str().unwrap(), run["pinned"] == true))
            .collect::<Vec<_>>(),
        [("fixed", false), ("base", true)]
    );
    assert!(runs[1]["branch"] == "main" && runs[1]["labels"][0] == "small" && runs[1]["series"][0] == "small");
    for (id, program) in ids(&runs).into_iter().zip(["nodups-fixed", "nodups"]) {
        for name in ["prog.prof", "hT.hp", "Main.p.dump-simpl"] {
            assert!(server.holds(id, &file(name, &format!("{program}/9.10-auto/{name}"))));
        }
    }
    assert!(
        server
            .text(&format!("/runs/{}", ids(&runs)[1]))
            .contains("Is this the thunk?")
    );
    let comparison = server.text(&format!("/api/v1/runs/{}/compare?format=text", ids(&runs)[0]));
    assert!(comparison.contains("`THUNK_0_2` is gone"));
    assert_eq!(server.sign_in("tester", PASSWORD).status(), 303);
    assert!(server.text("/team").contains("nightly"));
}

#[test]
fn history_is_filtered_and_each_run_has_its_baseline() {
    let storage = Storage::under_test();
    let server = storage.serve(&[]);
    let upload = |details: &str, program: &str| {
        server.upload_as(
            details,
            &vec![file("p.prof", &format!("{program}/9.10-auto/prog.prof"))],
        )
    };
    let baseline = |id: &str| {
        let page = server.text(&format!("/runs/{id}/compare"));
        page.contains("<h1><a href=\"/runs/")
            .then(|| between(&page, "<h1><a href=\"/runs/", "\"").to_owned())
    };
    let main = upload("title=100%25&branch=main&commit=aaa1&labels=b,a", "nodups-fixed");
    let other_labels = upload("branch=main&labels=a", "stats");
    let experiment = upload("labels=a,b", "stats");
    let [first, second] = [1, 2].map(|commit| {
        upload(
            &format!("title=Slow&branch=topic&commit=bbb{commit}&labels=a,b"),
            "nodups",
        )
    });
    assert_eq!(
        [&main, &other_labels, &experiment, &second].map(|id| baseline(id)),
        [None, None, Some(main.clone()), Some(main.clone())]
    );

    let found = |query: &str| {
        ids(&server.runs(query))
            .into_iter()
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [found("search=%25"), found("search=aaa"), found("branch=main&label=b")],
        [[main.clone()], [main.clone()], [main.clone()]]
    );
    assert_eq!(found("search=slow"), [second.clone(), first.clone()]);
    let by_centre = server.runs("label=b&centre=Main.nodups'.ok");
    assert_eq!(
        by_centre
            .iter()
            .map(|run| run["centre_alloc"].as_u64().unwrap())
            .collect::<Vec<_>>(),
        [188_958_032, 188_958_032, 0, 0]
    );
    assert_eq!(server.text("/projects/test").matches("step regressed").count(), 2);

    server.submit("/projects/test", &[("main_branch", "topic")]);
    assert_eq!([baseline(&first), baseline(&second)], [None, Some(first)]);
}

#[test]
fn sign_in_attempts_are_limited_until_the_host_recovers_the_account() {
    let storage = Storage::under_test();
    let server = storage.serve(&[]);
    let session = server.join("Ada", "viewer");
    assert!((0..10).all(|_| server.sign_in("ADA", "wrong").status() == 401));
    assert_eq!(server.sign_in("ada", PASSWORD).status(), 429);
    let printed = stdout(&storage.run(&["recover", "ada", "--public-url", &server.origin]));
    let accept = || {
        server
            .client
            .post(printed.split_whitespace().last().unwrap())
            .form(&[("password", "another password")])
            .send()
            .unwrap()
            .status()
    };
    assert_eq!([accept(), accept()], [303, 404]);
    assert_eq!(
        server.status_with(
            &cookie(&server.sign_in("ada", "another password")),
            Method::GET,
            "/team"
        ),
        200
    );
    assert_eq!(server.status_with(&session, Method::GET, "/"), 401);
}

fn flip_a_bit(mut stored: Vec<u8>) -> Option<Vec<u8>> {
    let middle = stored.len() / 2;
    stored[middle] ^= 1;
    Some(stored)
}

fn problems(report: &Value) -> Vec<String> {
    let files = report["files"].as_array().unwrap().iter();
    let described = |file: &Value| {
        Some(format!(
            "{}: {}",
            file["name"].as_str()?,
            file["problems"][0]["message"].as_str()?
        ))
    };
    files.filter_map(described).collect()
}

#[test]
fn a_damaged_or_missing_file_is_one_listed_problem_until_it_is_sent_again() {
    let storage = Storage::under_test();
    let [base, new] = {
        let server = storage.serve(&[]);
        ["nodups-fixed", "nodups"].map(|program| server.upload_as("branch=main", &build(program)))
    };
    let profile = file("prog.prof", "nodups/9.10-auto/prog.prof");
    storage.tamper(&profile.1, flip_a_bit);
    storage.tamper(&fixture("nodups-fixed/src/Main.hs"), |_| None);
    let server = storage.serve(&[]);

    assert!(problems(&server.report(&base))[0].starts_with("Main.hs: it is missing from the store"));
    for page in ["", "/centres", "/heap", "/core", "/source"] {
        server.text(&format!("/runs/{base}{page}"));
    }
    let report = server.report(&new);
    assert!(report["profile"].is_null() && problems(&report)[0].starts_with("prog.prof: it is damaged in the store"));
    let download = server.get(&format!("/api/v1/runs/{new}/files/prog.prof"));
    assert!(download.status() == 500 && download.text().unwrap().contains("is damaged in the store"));
    let limited = format!("/api/v1/runs/{new}/compare?max_alloc_growth=5");
    assert!(
        server
            .get(&limited)
            .text()
            .unwrap()
            .contains("has lost a file, prog.prof")
    );

    assert_eq!(
        server
            .post(&format!("/api/v1/runs/{new}/files"), &vec![profile.clone()])
            .status(),
        200
    );
    assert!(problems(&server.report(&new)).is_empty() && server.holds(&new, &profile));
    assert_eq!(server.get(&limited).headers()["thunkscope-limits"], "exceeded");
}

#[test]
fn backup_and_restore_name_the_damaged_run_and_keep_all_that_is_sound() {
    let (storage, folder) = (Storage::under_test(), tempfile::tempdir().unwrap());
    let [nightly, fresh] = ["nightly.tar", "fresh.tar"].map(|name| folder.path().join(name).display().to_string());
    let server = storage.serve(&[]);
    let [sound, damaged] = ["sound", "damaged"].map(|title| try_upload(&server, title).unwrap());
    stdout(&storage.run(&["backup", &nightly]));
    let own = numbered_files("damaged").remove(1);
    storage.tamper(&own.1, flip_a_bit);
    let names_the_run = |output: &std::process::Output| {
        output.status.code() == Some(1)
            && stderr(output).contains(&format!("Own.hs of the run “damaged” ({damaged}, in test)"))
    };

    assert!(names_the_run(&storage.run(&["backup", &fresh])));
    let elsewhere = Storage::under_test();
    assert!(names_the_run(&elsewhere.run(&["restore", &fresh])));
    let restored = elsewhere.serve(&[]);
    assert!(numbered_files("sound").iter().all(|file| restored.holds(&sound, file)));
    assert_eq!(problems(&restored.report(&damaged)).len(), 1);

    // The backup that is replaced has the only sound copy.
    assert!(names_the_run(&storage.run(&["backup", &nightly])));
    stdout(&elsewhere.run(&["restore", &nightly]));
    assert!(restored.holds(&damaged, &own) && problems(&restored.report(&damaged)).is_empty());
}

#[test]
fn a_backup_whose_rows_are_damaged_is_refused() {
    let (storage, folder) = (Storage::under_test(), tempfile::tempdir().unwrap());
    let backup = folder.path().join("backup.tar").display().to_string();
    try_upload(&storage.serve(&[]), "original").unwrap();
    stdout(&storage.run(&["backup", &backup]));
    let mut bytes = std::fs::read(&backup).unwrap();
    let title = bytes.windows(10).position(|window| window == b"\"original\"").unwrap();
    bytes[title + 1] ^= 1;
    std::fs::write(&backup, bytes).unwrap();
    assert!(stderr(&Storage::under_test().run(&["restore", &backup])).contains("tables.json is damaged"));
}

#[test]
fn a_summary_by_another_build_is_rebuilt() {
    let storage = Storage::under_test();
    storage.serve(&[]).upload(&build("nodups"));
    storage.execute(concat!(
        "UPDATE run_summaries SET total_alloc = 1, analyser = '",
        env!("CARGO_PKG_VERSION"),
        "'"
    ));
    let server = storage.serve(&[]);
    wait_until(|| server.runs("")[0]["total_alloc"] == 912_287_304);
}

#[test]
#[ignore = "needs PostgreSQL and S3; scripts/test-shared-storage runs it"]
fn a_server_is_ready_only_while_its_database_and_its_files_answer() {
    let mut storage = Storage::under_test();
    let relays = storage.behind_relays();
    let server = storage.serve(&[]);
    let status = |path| server.status_with("", Method::GET, path);
    for relay in relays {
        assert_eq!(status("/readyz"), 200);
        relay.is_cut.store(true, Ordering::Relaxed);
        assert_eq!([status("/healthz"), status("/readyz")], [200, 503]);
        relay.is_cut.store(false, Ordering::Relaxed);
        wait_until(|| status("/readyz") == 200);
    }
}

#[test]
#[ignore = "needs PostgreSQL and S3; scripts/test-shared-storage runs it"]
fn a_slow_read_from_s3_is_not_cut_off() {
    let mut storage = Storage::under_test();
    let [_, s3] = storage.behind_relays();
    let server = storage.serve(&[]);
    let large = ("Large.hs".to_owned(), hex::encode(noise(200_000)).into_bytes());
    let id = server.upload(&vec![large.clone()]);
    server.report(&id);
    // Left to its defaults, the client would give up after 30 seconds, and ask for the rest.
    *s3.stall.lock().unwrap() = Some(Duration::from_secs(32));
    let download = server
        .request(Method::GET, &format!("/api/v1/runs/{id}/files/Large.hs"))
        .timeout(Duration::from_secs(120));
    assert!(download.send().unwrap().bytes().unwrap() == large.1);
    assert!(s3.stall.lock().unwrap().is_none());
    assert!(!String::from_utf8_lossy(&s3.requests.lock().unwrap()).contains("range: bytes="));
}

#[test]
#[ignore = "mounts a small disk; scripts/test-shared-storage runs it"]
fn a_full_store_refuses_uploads_whole_and_can_be_started_read_and_freed() {
    let storage = Storage::embedded();
    let mut mount = std::process::Command::new("mount");
    assert!(
        mount
            .args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"])
            .arg(storage.folder())
            .status()
            .unwrap()
            .success()
    );
    let server = storage.serve(&[]);
    let large = vec![("Large.hs".to_owned(), hex::encode(noise(3 << 20)).into_bytes())];
    let [kept, doomed] = [build("nodups"), large].map(|files| server.upload(&files));

    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("program", stored).unwrap();
    zip.write_all(&noise(16 << 20)).unwrap();
    let with_zip = vec![
        file("a.hp", "nodups/9.10-auto/hT.hp"),
        ("run.zip".to_owned(), zip.finish().unwrap().into_inner()),
    ];
    assert_eq!(server.post("/api/v1/projects/test/runs", &with_zip).status(), 507);
    wait_until(|| storage.temporary_files() == 0);
    assert_eq!(
        try_upload(&server, "fits").map(|id| delete(&server, &id).unwrap()),
        Some(204)
    );

    drop(server);
    assert!(std::fs::write(storage.folder().join("someone else's"), vec![1; 16 << 20]).is_err());
    let server = storage.serve(&[]);
    assert_eq!(server.client.get(&server.link).send().unwrap().status(), 303);
    assert_eq!(server.report(&kept)["profile"]["total_alloc"], 912_287_304);
    assert_eq!(
        server
            .post("/api/v1/projects/test/runs", &numbered_files("refused"))
            .status(),
        507
    );
    assert_eq!(delete(&server, &doomed).unwrap(), 204);
    assert!(try_upload(&server, "again").is_some());
}
