//! Checks ranges against the spans that GHC wrote into the fixtures' profiles.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use thunkscope_haskell_source::{Coverage, Dialect, PatternKind, Syntax};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures")
}

fn parse(program: &Path, file: &str) -> Syntax {
    let text = fs::read_to_string(program.join("src").join(file)).unwrap();
    let syntax = Syntax::parse(text, Dialect::from_file_name(file).unwrap());
    assert_eq!(syntax.coverage(), Coverage::Complete, "{program:?} {file}");
    syntax
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CostCentre {
    name: String,
    module: String,
    file: String,
    span: String,
}

fn cost_centres(profile: &Path) -> BTreeSet<CostCentre> {
    let read_row = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next()?.to_owned();
        let module = words.next()?.to_owned();
        let (file, span) = words.next()?.split_once(".hs:")?;
        Some(CostCentre {
            name,
            module,
            file: format!("{file}.hs"),
            span: span.to_owned(),
        })
    };
    fs::read_to_string(profile)
        .unwrap()
        .lines()
        .filter_map(read_row)
        .collect()
}

fn has_span(syntax: &Syntax, centre: &CostCentre) -> bool {
    let definitions = syntax.definitions_at_path(&centre.name);
    if centre.name.ends_with('\\') {
        // A lambda has a span of its own.
        return !definitions.is_empty();
    }
    let selectors = syntax
        .data_types()
        .iter()
        .flat_map(|data_type| &data_type.constructors)
        .flat_map(|constructor| constructor.fields.iter())
        .filter(|field| field.name.as_deref() == Some(&centre.name));
    let mut ranges = definitions
        .iter()
        .map(|definition| definition.range)
        .chain(selectors.map(|field| field.range));
    ranges.any(|range| range.to_string() == centre.span)
}

#[test]
fn ranges_equal_the_spans_of_cost_centres() {
    let mut matched = 0;
    let mut unmatched = BTreeSet::new();
    for entry in fs::read_dir(fixtures()).unwrap() {
        let program = entry.unwrap().path();
        let profile = program.join("9.10-auto/prog.prof");
        if !profile.exists() {
            continue;
        }
        for centre in cost_centres(&profile) {
            let syntax = parse(&program, &centre.file);
            assert_eq!(syntax.module_name(), centre.module);
            if has_span(&syntax, &centre) {
                matched += 1;
            } else {
                unmatched.insert(centre.name);
            }
        }
    }
    assert!(matched > 120, "{matched}");
    // Derived and default methods, and one `SCC` pragma: the source has no equations for these.
    let expected = [
        "*>",
        "<$",
        "<*",
        "<*>",
        ">>",
        ">>=",
        "fmap",
        "liftA2",
        "many",
        "print_the_answer",
        "pure",
        "return",
        "some",
    ];
    assert_eq!(Vec::from_iter(unmatched), expected);
}

#[test]
fn a_late_cost_centre_has_the_span_of_the_name() {
    let program = fixtures().join("stats");
    let centres = cost_centres(&program.join("9.10-late/prog.prof"));
    let main = centres.iter().find(|centre| centre.name == "main").unwrap();
    let syntax = parse(&program, &main.file);
    assert_eq!(syntax.definitions_at_path("main")[0].name_range.to_string(), main.span);
}

#[test]
fn the_fix_of_nodups_is_a_bang() {
    let first_argument = |program: &str| {
        let syntax = parse(&fixtures().join(program), "Main.hs");
        syntax.definitions_at_path("nodups'.ok")[0].equations[0].arguments[0].kind
    };
    assert_eq!(first_argument("nodups"), PatternKind::Wildcard);
    assert_eq!(first_argument("nodups-fixed"), PatternKind::Banged);
}
