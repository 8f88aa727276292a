//! What the commands print for each fixture, so that any change in it is a chosen one.
//! Review changes with `cargo insta review`.

mod support;

use support::{fixtures, run, stdout};

/// Each program's folder, with one of its builds.
fn builds() -> Vec<(String, String)> {
    let mut builds = Vec::new();
    for entry in walkdir::WalkDir::new(fixtures())
        .min_depth(2)
        .max_depth(2)
        .sort_by_file_name()
    {
        let path = entry.unwrap().into_path();
        let build = path.file_name().unwrap().to_str().unwrap();
        let program = path.parent().unwrap().file_name().unwrap().to_str().unwrap();
        if build.contains('-') && build.starts_with(char::is_numeric) {
            builds.push((program.to_owned(), build.to_owned()));
        }
    }
    builds
}

#[test]
fn reports() {
    for (program, build) in builds() {
        let report = stdout(&run(&[
            "report",
            &format!("{program}/src"),
            &format!("{program}/{build}"),
        ]));
        insta::assert_snapshot!(format!("report-{program}-{build}"), report, "");
    }
    insta::assert_snapshot!("report-routes", stdout(&run(&["report", "routes"])), "");
}

#[test]
fn comparisons() {
    for (fixed, build) in builds() {
        if let Some(faulty) = fixed.strip_suffix("-fixed") {
            let changes = stdout(&run(&[
                "diff",
                &format!("{faulty}/{build}"),
                &format!("{fixed}/{build}"),
            ]));
            insta::assert_snapshot!(format!("diff-{faulty}-{build}"), changes, "");
        }
    }
}

#[test]
fn exports() {
    for (program, build) in builds() {
        let folder = format!("{program}/{build}");
        let mut exported = String::new();
        for flags in [
            &["folded"][..],
            &["csv", "--table", "centres"],
            &["csv", "--table", "bands"],
        ] {
            let output = run(&[&["export", &folder, "--format"], flags].concat());
            let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            let start: Vec<&str> = text.lines().take(12).collect();
            exported += &format!("{}:\n{}\n\n", flags.join(" "), start.join("\n"));
        }
        insta::assert_snapshot!(format!("export-{program}-{build}"), exported, "");
    }
}
