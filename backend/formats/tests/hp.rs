use proptest::prelude::*;
use thunkscope_formats::{Breakdown, Heap, Problem, ReadError, decoded, read_hp};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/../../fixtures/stats/9.10-auto/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn read(bytes: &[u8]) -> (Heap, Vec<Problem>) {
    read_hp(decoded(bytes)).unwrap()
}

fn figures(heap: &Heap) -> Vec<(f64, Vec<(&str, u64)>)> {
    let cells = |sample| {
        heap.cells(sample)
            .map(|(band, bytes)| (&*heap.labels()[band], bytes))
            .collect()
    };
    heap.samples()
        .iter()
        .map(|sample| (sample.seconds, cells(sample)))
        .collect()
}

fn lines(problems: &[Problem]) -> Vec<u64> {
    problems.iter().map(|problem| problem.line.unwrap()).collect()
}

#[test]
fn every_breakdown_is_recognised() {
    for (name, breakdown) in [
        ("hc.hp", Breakdown::CostCentre),
        ("hT.hp", Breakdown::ClosureType),
        ("hy.hp", Breakdown::Type),
        ("hd.hp", Breakdown::Description),
        ("hm.hp", Breakdown::Module),
        ("extra/hr.hp", Breakdown::Retainer),
        ("extra/hb.hp", Breakdown::Biography),
    ] {
        let (heap, problems) = read(&fixture(name));
        assert_eq!((heap.breakdown, problems), (breakdown, vec![]), "{name}");
    }
}

#[test]
fn labels_tell_the_breakdown_when_the_flags_do_not() {
    for (job, label, breakdown) in [
        ("prog", "0x4a1f08", Breakdown::InfoTable),
        ("prog", "THUNK_1_0", Breakdown::ClosureType),
        ("prog +RTS -h", "(12)go/main", Breakdown::CostCentre),
        ("prog -hy +RTS -he", "3", Breakdown::Era),
        ("prog +RTS -hd -hcmain", "Just", Breakdown::Description),
    ] {
        let text = format!("JOB \"{job}\"\nBEGIN_SAMPLE 1\n{label}\t8\nEND_SAMPLE 1\n");
        assert_eq!(read(text.as_bytes()).0.breakdown, breakdown, "{job}");
    }
}

#[test]
fn markers_are_not_samples() {
    let (heap, _) = read(&fixture("hT.hp"));
    assert_eq!((heap.samples().len(), heap.peak()), (9, 52_297_064));
}

#[test]
fn repeated_labels_are_summed_and_keywords_may_be_labels() {
    let (heap, problems) =
        read(b"JOB \"p\"\nBEGIN_SAMPLE 0.5\na b\t1\nMARK\t2\na b\t4\nzero\t0\nEND_SAMPLE 0.5\nMARK 0.6\n");
    assert_eq!(
        (figures(&heap), problems),
        (vec![(0.5, vec![("a b", 5), ("MARK", 2)])], vec![])
    );
}

#[test]
fn saved_on_windows_or_in_another_locale() {
    let clean = String::from_utf8(fixture("hc.hp")).unwrap();
    let crlf = clean.replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{crlf}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let (commas, spaces) = (clean.replace("SAMPLE 0.", "SAMPLE 0,"), clean.replace('\t', "  "));
    for variant in [
        crlf.as_bytes(),
        &utf16,
        commas.as_bytes(),
        spaces.as_bytes(),
        clean.trim_end().as_bytes(),
    ] {
        let (heap, problems) = read(variant);
        assert_eq!((figures(&heap), problems), (figures(&read(clean.as_bytes()).0), vec![]));
    }
}

#[test]
fn damage_costs_only_what_it_touches() {
    let text = "JOB \"p\"\nBEGIN_SAMPLE 1\na\t1\nnonsense\nEND_SAMPLE 1\njunk\nmore junk\nBEGIN_SAMPLE 2\na\t2\nBEGIN_SAMPLE 3\na\t3\nEND_SAMPLE 3\nBEGIN_SAMPLE 4\na\t4";
    let (heap, problems) = read(text.as_bytes());
    assert_eq!(figures(&heap), [(1.0, vec![("a", 1)]), (3.0, vec![("a", 3)])]);
    assert_eq!(lines(&problems), [4, 6, 8, 13]);
}

#[test]
fn an_endless_line_is_refused() {
    let endless = std::io::Read::chain(&b"JOB \"p\"\n"[..], std::io::repeat(b'x'));
    assert!(matches!(read_hp(endless), Err(ReadError::LineTooLong(2))));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_cut_keeps_exactly_the_samples_before_it(cut in 0..5445usize) {
        let whole = fixture("hc.hp");
        let (all, kept) = (read(&whole).0, read(&whole[..cut]).0);
        let ended = String::from_utf8_lossy(&whole[..cut]).matches("END_SAMPLE").count();
        let expected = ended.saturating_sub(1).min(all.samples().len());
        prop_assert_eq!(figures(&kept), &figures(&all)[..expected]);
    }
}
