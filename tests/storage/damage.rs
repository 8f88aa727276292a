//! Damaged files and rows, a full disk, and storage that is slow or gone.

use super::*;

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
