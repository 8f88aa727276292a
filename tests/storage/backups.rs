//! Backups, and stores of other versions.

use super::*;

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
