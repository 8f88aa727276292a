//! Accounts, tokens, proxies, and uploading from CI.

mod support;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Output, Stdio};

use reqwest::Method;
use support::*;

fn upload(origin: &str, token: &str, variables: &[(&str, &str)], arguments: &[&str]) -> Output {
    let mut command = thunkscope();
    command.args(["upload", "--server", origin, "--project", "test"]).args(arguments);
    command.env("THUNKSCOPE_TOKEN", token).envs(variables.iter().copied()).output().unwrap()
}

#[test]
fn ci_uploads_and_fails_on_a_regression() {
    let (server, _data) = server(&[]);
    let token = server.secret("/team/tokens", &[("project", "test"), ("name", "CI")]);
    let (on_main, limit) = ([("CI_COMMIT_REF_NAME", "main"), ("CI_COMMIT_SHA", "abc")], "--max-alloc-growth=5");
    let first = upload(&server.origin, &token, &on_main, &["nodups-fixed/9.10-auto", limit]);
    assert!(first.status.code() == Some(2) && stderr(&first).contains("--allow-no-baseline"));
    assert!(
        stdout(&upload(&server.origin, &token, &on_main, &["nodups-fixed/9.10-auto", limit]))
            .starts_with(&format!("{}/runs/", server.origin))
    );

    let from_fork = [("GITHUB_HEAD_REF", "main"), ("GITHUB_BASE_REF", "main"), ("GITHUB_SHA", "def")];
    let worse = upload(&server.origin, &token, &from_fork, &["nodups/9.10-auto", limit]);
    assert!(worse.status.code() == Some(1) && String::from_utf8_lossy(&worse.stdout).contains("nodups'.ok"));
    let runs = server.runs("");
    assert_eq!(
        [0, 1].map(|at| format!("{} {}", runs[at]["branch"], runs[at]["commit"])),
        [r#""fork/main" "def""#, r#""main" "abc""#]
    );
    let id = runs[0]["id"].as_str().unwrap();
    assert!(server.holds(id, &file("9.10-auto/prog.prof", "nodups/9.10-auto/prog.prof")));

    let foreign: serde_json::Value = server.post("/api/v1/projects/other/runs", &build("stats")).json().unwrap();
    let across = format!("/api/v1/runs/{id}/compare?base={}", foreign["id"].as_str().unwrap());
    assert_eq!(server.anonymous(Method::GET, &across).bearer_auth(&token).send().unwrap().status(), 404);
    assert!(stderr(&upload(&server.origin, "wrong", &[], &["nodups/9.10-auto/prog.prof"])).contains("answered 401"));
}

#[test]
fn a_retry_after_a_lost_answer_makes_no_second_run() {
    let (server, _data) = server(&[]);
    let (proxy, upstream) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), server.origin.trim_start_matches("http://").to_owned());
    let origin = format!("http://{}", proxy.local_addr().unwrap());
    std::thread::spawn(move || {
        for (number, client) in proxy.incoming().map(Result::unwrap).enumerate() {
            let server = TcpStream::connect(&upstream).unwrap();
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::thread::spawn(move || match number {
                0 => (&server).read_exact(&mut [0]).and_then(|()| client.shutdown(Shutdown::Both)),
                _ => std::io::copy(&mut &server, &mut &client).and_then(|_| (&client).flush()),
            });
        }
    });
    let output = upload(&origin, TOKEN, &[], &["nodups/9.10-auto"]);
    assert!(output.status.success() && stderr(&output).contains("trying again"), "{}", stderr(&output));
    assert_eq!(server.runs("").len(), 1);
}

#[test]
fn the_printed_link_ends_once_an_administrator_has_an_account() {
    let (server, data) = server(&[]);
    server.join("vi", "viewer");
    assert_eq!(server.client.get(&server.link).send().unwrap().status(), 303);
    server.join("ada", "administrator");
    assert_eq!(server.client.get(&server.link).send().unwrap().status(), 401);
    drop(server);
    assert!(Server::start(data.path(), &[]).link.ends_with("/sign-in"));
}

#[test]
fn people_delete_only_what_is_theirs_and_lose_access_at_once() {
    let (server, _data) = server(&[]);
    let [ada, bo] = ["ada", "bo"].map(|name| server.join(name, "uploader"));
    let post = |path: &str| server.anonymous(Method::POST, path).header("cookie", &ada);
    let created: serde_json::Value =
        post("/api/v1/projects/test/runs").multipart(form(&build("nodups"))).send().unwrap().json().unwrap();
    let run = format!("/runs/{}", created["id"].as_str().unwrap());
    let comment = |address| {
        post(&format!("{run}/comments"))
            .form(&[("address", address), ("about", "ok"), ("body", "Hm")])
            .send()
            .unwrap()
            .status()
    };
    assert_eq!([comment("/../../team"), comment("/core")], [422, 303]);
    let comment = format!("{run}/comments/{}/delete", between(&server.text(&run), "/comments/", "/delete"));
    assert_eq!([&bo, &ada].map(|who| server.status_with(who, Method::POST, &comment)), [403, 303]);
    assert_eq!([&bo, &ada].map(|who| server.status_with(who, Method::DELETE, &format!("/api/v1{run}"))), [403, 204]);

    let account = format!("/team/accounts/{}", between(&server.text("/team"), "/team/accounts/", "\""));
    server.submit(&account, &[("role", "viewer")]);
    assert_eq!(server.status_with(&ada, Method::POST, "/api/v1/projects/test/runs"), 403);
    server.submit(&account, &[]);
    assert_eq!([&ada, &bo].map(|who| server.status_with(who, Method::GET, "/")), [401, 200]);
}

#[test]
fn a_new_password_ends_the_other_sessions() {
    let (server, _data) = server(&[]);
    let old = server.join("ada", "viewer");
    let change = |current, password| {
        server
            .anonymous(Method::POST, "/account")
            .header("cookie", &old)
            .form(&[("current", current), ("password", password)])
            .send()
            .unwrap()
    };
    assert_eq!([change("wrong", "long enough now").status(), change(PASSWORD, "short").status()], [422, 422]);
    let new = cookie(&change(PASSWORD, "long enough now"));
    assert_eq!([&old, &new].map(|who| server.status_with(who, Method::GET, "/")), [401, 200]);
}

#[test]
#[cfg(unix)]
fn no_secret_is_stored_or_logged_and_sigterm_is_a_clean_exit() {
    let data = tempfile::tempdir().unwrap();
    let (mut command, log) = (thunkscope(), std::fs::File::create(data.path().join("log")).unwrap());
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--log", "trace", "--log-format", "json", "--data"])
        .arg(data.path());
    let mut server = Server::of(command.stderr(Stdio::from(log)));
    let id = server.upload(&build("nodups"));
    let links = [
        server.secret("/team/invitations", &[("name", "bo"), ("role", "viewer")]),
        server.secret(&format!("/runs/{id}/shares"), &[("name", "x"), ("days", "1")]),
    ];
    assert_eq!(links.each_ref().map(|link| server.status_with("", Method::GET, link)), [200, 303]);
    let session = cookie(&server.client.get(&server.link).send().unwrap());
    let others = [
        server.link.clone(),
        session,
        server.join("ada", "viewer"),
        server.secret("/team/tokens", &[("project", "test"), ("name", "CI")]),
    ];
    server.sign_in(PASSWORD, PASSWORD);
    assert!(
        server
            .text("/metrics")
            .contains(r#"thunkscope_request_seconds_count{method="GET",route="/shared/{secret}",status="303"} 1"#)
    );

    rustix::process::kill_process(rustix::process::Pid::from_child(&server.child), rustix::process::Signal::TERM)
        .unwrap();
    assert!(server.child.wait().unwrap().success());
    let log = std::fs::read_to_string(data.path().join("log")).unwrap();
    assert!(
        log.contains("/invitations/{secret}")
            && log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
    );
    let kept: String = files_in(data.path())
        .iter()
        .map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned())
        .collect();
    for secret in
        links.iter().chain(&others).map(|text| text.rsplit(['/', '=']).next().unwrap()).chain([PASSWORD, TOKEN])
    {
        assert!(!kept.contains(secret), "{secret}");
    }
}

#[test]
fn behind_a_proxy_every_address_has_the_prefix() {
    let (data, address) =
        (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string());
    let public = "https://tools.example/heap";
    let mut server = Server::of(
        thunkscope().args(["serve", "--listen", &address, "--public-url", public, "--data"]).arg(data.path()),
    );
    server.origin = format!("http://{address}");
    let signed_in = server.client.get(server.link.replace(public, &server.origin)).send().unwrap();
    let set = signed_in.headers()["set-cookie"].to_str().unwrap();
    assert!(set.contains("Secure") && set.contains("Path=/heap;") && signed_in.headers()["location"] == "/heap/");

    let created =
        server.request(Method::POST, "/heap/api/v1/projects/test/runs").header("origin", "https://tools.example");
    let created: serde_json::Value = created.multipart(form(&build("nodups"))).send().unwrap().json().unwrap();
    let run = created["url"].as_str().unwrap().strip_prefix(public).unwrap();
    assert_eq!(server.text(run), server.text(&format!("/heap{run}")));
    for page in ["", "/team", "/projects/test", run, &format!("{run}/settings"), &format!("{run}/heap"), "/guides/core"]
    {
        let html = server.text(&format!("/heap{page}")).replace(" value=\"/", "");
        assert_eq!(html.matches("=\"/").count(), html.matches("=\"/heap/").count(), "{page}");
    }
}
