mod support;

use serde_json::Value;
use support::*;

const TOTAL: u64 = 912_287_304;

fn export(flags: &[&str]) -> String {
    stdout(&run(&[&["export"], flags, &["nodups/9.10-auto"]].concat()))
}

fn folded_total(flags: &[&str]) -> u64 {
    export(&[&["--format", "folded"], flags].concat())
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
        .sum()
}

#[test]
fn stacks_are_weighted_by_bytes_unless_a_flag_says_otherwise() {
    assert_eq!(
        [
            folded_total(&[]),
            folded_total(&["--weight", "time"]),
            folded_total(&["--focus", "nodups'.ok"])
        ],
        [TOTAL, 148, 280_289_488]
    );
    assert_eq!(
        folded_total(&["--at", "peak"]),
        report(&["nodups/9.10-auto/hc.hp"])["heaps"][0]["peak"]
    );
    let speedscope: Value = serde_json::from_str(&export(&["--format", "speedscope"])).unwrap();
    assert_eq!(
        (
            &speedscope["profiles"][0]["endValue"],
            &speedscope["profiles"][0]["unit"]
        ),
        (&TOTAL.into(), &"bytes".into())
    );
}

#[test]
fn the_page_exports_what_the_command_does() {
    let (server, _data) = server(&[]);
    let id = server.upload(&build("nodups"));
    for (query, flags) in [
        ("format=folded&hide=rows", &["--format", "folded", "--hide", "rows"][..]),
        (
            "format=heap-svg&heap=hT&bands=3",
            &["--format", "heap-svg", "--heap", "hT", "--bands", "3"],
        ),
    ] {
        assert_eq!(server.text(&format!("/api/v1/runs/{id}/export?{query}")), export(flags));
    }
    let description: Value = serde_json::from_str(&server.text("/api/v1/openapi.json")).unwrap();
    let described = description["components"]["schemas"]["Report"]["properties"]
        .as_object()
        .unwrap()
        .keys();
    assert!(described.eq(server.report(&id).as_object().unwrap().keys()));
}

#[test]
fn an_export_that_cannot_be_made_leaves_its_file_alone() {
    let target = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&target, "earlier").unwrap();
    let output = run(&[
        "export",
        "--format",
        "flame-svg",
        "-o",
        target.path().to_str().unwrap(),
        "nodups/9.10-auto/hT.hp",
    ]);
    assert!(output.status.code() == Some(2) && stderr(&output).contains("+RTS -P"));
    assert_eq!(std::fs::read_to_string(&target).unwrap(), "earlier");
}

#[test]
fn names_stay_text_in_every_format() {
    let folder = tempfile::tempdir().unwrap();
    let renames = [
        ("nodups'.insert", "<script>      "),
        ("nodups'.member", ">>=           "),
        ("nodups'.ok", "=cmd()    "),
        ("main.rows", "größe    "),
    ];
    let prof = renames.iter().fold(
        String::from_utf8(fixture("nodups/9.10-auto/prog.prof")).unwrap(),
        |text, (old, new)| text.replace(old, new),
    );
    std::fs::write(folder.path().join("p.prof"), prof).unwrap();
    std::fs::write(
        folder.path().join("p.hp"),
        "JOB \"<script>\"\nBEGIN_SAMPLE 1\n<script>\u{1}größe|\t8\nEND_SAMPLE 1\n",
    )
    .unwrap();
    let output = |arguments: &[&str]| stdout(&run(&[arguments, &[folder.path().to_str().unwrap()]].concat()));

    for format in ["flame-svg", "heap-svg"] {
        let svg = output(&["export", "--format", format]);
        let document = roxmltree::Document::parse(&svg).unwrap();
        let text: String = document
            .descendants()
            .filter(|node| node.is_text())
            .filter_map(|node| node.text())
            .collect();
        assert!(text.contains("<script>") && text.contains("größe"), "{format}");
        assert!(!document.descendants().any(|node| node.has_tag_name("script")));
    }
    let html = output(&["report", "--format", "html"]);
    assert!(!html.contains("<script") && html.contains("größe") && html.contains("<svg") && !html.contains(" src="));
    let markdown = output(&["report", "--format", "markdown"]);
    assert!(
        markdown.contains("| \\<script\\> |") && markdown.contains("größe\\|"),
        "{markdown}"
    );
    let csv = output(&["export", "--format", "csv"]);
    assert!(
        csv.contains(",'=cmd(),") && csv.contains(",>>=,") && csv.contains(",größe,"),
        "{csv}"
    );
}

#[test]
fn diff_exits_by_its_limits() {
    let (slow, fast) = ("nodups/9.10-auto", "nodups-fixed/9.10-auto");
    let text = stdout(&run(&["diff", "--max-alloc-growth", "0", slow, fast]));
    assert!(
        text.contains("`nodups'.ok` in Main: 189 MB to 0 B (−100.0%)\n      The `THUNK_0_2` is gone."),
        "{text}"
    );
    let regression = run(&["diff", "--format", "json", "--max-alloc-growth", "5%", fast, slow]);
    let verdict = &serde_json::from_slice::<Value>(&regression.stdout).unwrap()["limits"][0];
    assert_eq!(
        (regression.status.code(), &verdict["blame"][0]["name"]),
        (Some(1), &"Main.nodups'.ok".into())
    );
    assert_eq!(
        run(&["diff", "--max-peak-growth", "5", fast, "nodups/9.10-auto/prog.prof"])
            .status
            .code(),
        Some(2)
    );
}
