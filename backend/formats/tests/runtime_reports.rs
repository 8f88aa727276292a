use thunkscope_formats::{CounterName, read_rts_summary, read_ticky};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn rows(text: &str) -> Vec<(u64, u64, u64, String)> {
    let (counters, problems) = read_ticky(text).unwrap();
    assert_eq!(problems, []);
    counters
        .into_iter()
        .map(|row| (row.entries, row.alloc, row.allocd, row.name))
        .collect()
}

#[test]
fn a_ticky_report() {
    let text = fixture("stats/9.10-plain/prog.ticky");
    assert_eq!(rows(&text).len(), 8);
    assert_eq!(
        rows(&text)[4],
        (
            500_000,
            95_997_952,
            8_000_000,
            "sat_s2Mk{v} (Main) (fun,se) in r2Kp".to_owned()
        )
    );
    assert_eq!(rows(&text.replace('\n', "\r\n")), rows(&text));
    let (counters, problems) = read_ticky(&text[..text.find("95997952").unwrap() + 4]).unwrap();
    assert!(counters.len() == 4 && problems[0].message.contains("stops inside the table"));
}

#[test]
fn ticky_columns_that_run_together() {
    let text = fixture("stats/9.10-plain/prog.ticky");
    for (alloc, allocd) in [
        (123_456_789_012, 8),
        (1_234_567_890_123, 8),
        (123_456_789_012, 210_987_654_321),
        (8, 210_987_654_321),
    ] {
        let fused = text.replace("    95997952     8000000", &format!("{alloc:12}{allocd:12}"));
        assert_eq!(rows(&fused)[4], (500_000, alloc, allocd, rows(&text)[4].3.clone()));
    }
}

#[test]
fn old_ticky_reports_count_words() {
    let text = "    Entries     Allocs  Arity Stack    Kinds      Function\n-----\n         10          6      2     2    IL         main:Main.go{v r1}\n";
    assert_eq!(rows(text), [(10, 48, 0, "main:Main.go{v r1}".to_owned())]);
}

#[test]
fn every_form_of_a_counters_name() {
    for (printed, name, unique, parent) in [
        ("Main.$wnp{v r4no} (fun)", "$wnp", "r4no", None),
        ("main:Main.go{v r1}", "go", "r1", None),
        ("go{v r4nW} (main:Main) (fun)", "go", "r4nW", None),
        ("sat_s4rk{v} (Main) (thk) in r4np", "sat_s4rk", "s4rk", Some("r4np")),
    ] {
        assert_eq!(
            CounterName::parse(printed),
            Some(CounterName {
                module: "Main",
                name,
                unique,
                parent
            })
        );
    }
}

#[test]
fn the_page_of_dash_s() {
    let text = fixture("stats/9.10-auto/extra/stats.txt");
    let (summary, problems) = read_rts_summary(&text).unwrap();
    assert_eq!(
        (summary.allocated, summary.copied, summary.max_residency),
        (454_935_368, Some(311_216_312), Some(62_187_192))
    );
    assert_eq!(
        (summary.collections, summary.gc_seconds, summary.memory_in_use),
        (Some(102), Some(0.212), Some(127 << 20))
    );
    assert!((summary.productivity().unwrap() - 0.46).abs() < 0.002 && problems.is_empty());
    assert_eq!(
        read_rts_summary(&format!("output\n{}", text.replace("0.", "0,")))
            .unwrap()
            .0,
        summary
    );
    assert!(
        read_rts_summary(&text.repeat(2)).unwrap().1[0]
            .message
            .contains("a second summary")
    );
    assert!(
        read_rts_summary(&text[..200]).unwrap().1[0]
            .message
            .contains("stops before its times")
    );
}

#[test]
fn the_line_and_the_list_of_dash_t_agree_with_the_page() {
    let [page, line, list] = ["runtime-summary.txt", "extra/one-line.txt", "extra/list.txt"].map(|name| {
        read_rts_summary(&fixture(&format!("phases/9.10-plain/{name}")))
            .unwrap()
            .0
    });
    for other in [line, list] {
        assert_eq!(
            (other.allocated / 100_000, other.collections, other.memory_in_use),
            (page.allocated / 100_000, page.collections, page.memory_in_use)
        );
        assert!(other.max_residency.is_some() && other.productivity().is_some());
    }
}
