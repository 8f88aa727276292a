//! Input that is meant to crash or stall the parser.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thunkscope_haskell_source::{Class, Coverage, Dialect, MAX_BYTES, Piece, Syntax};

fn coverage(text: &str) -> Coverage {
    Syntax::parse(text, Dialect::Plain).coverage()
}

#[test]
fn a_summary_can_be_shared_between_threads() {
    fn assert_shareable<T: Send + Sync + 'static>() {}
    assert_shareable::<Syntax>();
}

#[test]
fn a_file_over_the_limit_has_its_name_and_plain_lines() {
    let text = format!("module Big where\n{}", "f = 1\n".repeat(MAX_BYTES / 6));
    let syntax = Syntax::parse(text, Dialect::Plain);
    assert_eq!(syntax.coverage(), Coverage::OverLimit);
    assert_eq!(syntax.module_name(), "Big");
    assert!(syntax.definitions().is_empty());
    assert_eq!(
        syntax.highlighted_line(2).unwrap(),
        [Piece {
            class: Class::Plain,
            text: "f = 1"
        }]
    );
}

#[test]
fn tabs_count_as_their_spaces() {
    assert_eq!(coverage(&"\t".repeat(MAX_BYTES / 8 + 1)), Coverage::OverLimit);
}

#[test]
fn endless_lookahead_uses_up_the_budget() {
    let text = format!("f :: {}a{}", "(".repeat(1000), ")".repeat(1000));
    assert_eq!(coverage(&text), Coverage::OverLimit);
}

#[test]
fn endless_recovery_uses_up_the_budget() {
    assert_eq!(
        coverage(&format!("f = 1{}", " :: ` y 1 +".repeat(1000))),
        Coverage::OverLimit
    );
}

#[test]
fn a_deep_tree_needs_no_deep_stack() {
    let text = format!("f = {}let g = 1 in g", "a + ".repeat(5000));
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    let syntax = thread
        .spawn(|| Syntax::parse(text, Dialect::Plain))
        .unwrap()
        .join()
        .unwrap();
    assert_eq!(syntax.definitions_at_path("f.g").len(), 1);
}

/// Separated by bars.
const FRAGMENTS: &str = "\
    f|x|T|größe|1|'|\"| | |\t|\n|\n|\r\n|\r|\n  |\n> |\nf x = |\ndata T = T |\
    =| = | :: | -> |,|;|!|`|\\|.|(|)|[|]|{|}|\
    {-|-}|{-#|#-}|--|let |in | where |do |module |import |class |instance |\n#if 0\n|\n#else\n|\n#endif\n|#{|#size |\
    \n\\begin{code}\n|\0|\u{feff}|→";

fn almost_haskell() -> impl Strategy<Value = String> {
    let fragment = prop::sample::select(FRAGMENTS.split('|').chain(["|"]).collect::<Vec<_>>());
    prop::collection::vec(fragment, 0..50).prop_map(|fragments| fragments.concat())
}

fn random_bytes() -> impl Strategy<Value = String> {
    any::<Vec<u8>>().prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_consistent_summary(
        text in prop_oneof![4 => almost_haskell(), 1 => random_bytes()],
        dialect in prop::sample::select(&[Dialect::Plain, Dialect::Literate, Dialect::Hsc]),
    ) {
        let syntax = Syntax::parse(text.as_str(), dialect);

        prop_assert_eq!(syntax.line_count() as usize, text.lines().count());
        for (number, line) in (1..).zip(text.lines()) {
            let pieces = syntax.highlighted_line(number).unwrap();
            prop_assert_eq!(pieces.iter().map(|piece| piece.text).collect::<String>(), line);
        }

        for definition in syntax.definitions() {
            let range = definition.range;
            prop_assert!(text.get(range.bytes()).is_some());
            prop_assert_eq!(syntax.definition_at(range.start).map(|found| found.range), Some(range));
            if let Some(parent) = syntax.parent(definition) {
                prop_assert!(syntax.definitions_within(parent, &definition.name).contains(&definition));
            }
        }
    }
}
