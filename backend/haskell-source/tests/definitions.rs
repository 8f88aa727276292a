use thunkscope_haskell_source::{Coverage, Definition, DefinitionKind, Dialect, PatternKind, Position, Syntax};

fn parse(text: &str) -> Syntax {
    let syntax = Syntax::parse(text, Dialect::Plain);
    assert_eq!(syntax.coverage(), Coverage::Complete);
    syntax
}

fn describe<'a>(definitions: impl IntoIterator<Item = &'a Definition>) -> Vec<String> {
    definitions
        .into_iter()
        .map(|definition| format!("{} {}", definition.name, definition.range))
        .collect()
}

fn arguments<'a>(syntax: &'a Syntax, path: &str) -> Vec<(&'a str, PatternKind)> {
    let equation = &syntax.definitions_at_path(path)[0].equations[0];
    equation
        .arguments
        .iter()
        .map(|pattern| (&syntax.text()[pattern.range.bytes()], pattern.kind))
        .collect()
}

const NAMESAKES: &str = "\
f x = ok x
  where ok 0 = 1
        ok n = let ok = 2 in ok
g = \\y -> let ok = y in ok
";

#[test]
fn paths_tell_namesakes_apart() {
    let syntax = parse(NAMESAKES);
    assert_eq!(describe(syntax.definitions_at_path("f.ok")), ["ok (2,9)-(3,31)"]);
    assert_eq!(describe(syntax.definitions_at_path("f.ok.ok")), ["ok 3:20-25"]);
    assert_eq!(describe(syntax.definitions_at_path("g.\\.ok")), ["ok 4:15-20"]);
    assert_eq!(describe(syntax.definitions_at_path("g.\\")), ["g 4:1-26"]);
    for path in ["", ".", "\\", "ok", "f.g"] {
        assert!(syntax.definitions_at_path(path).is_empty(), "{path}");
    }
}

#[test]
fn local_definitions_are_found_at_any_depth() {
    let syntax = parse(NAMESAKES);
    let f = syntax.definitions_at_path("f")[0];
    let found = syntax.definitions_within(f, "ok");
    assert_eq!(describe(found.clone()), ["ok (2,9)-(3,31)", "ok 3:20-25"]);
    assert_eq!(describe(syntax.definitions_within(found[0], "ok")), ["ok 3:20-25"]);
    assert_eq!(syntax.parent(found[0]), Some(f));
    assert_eq!(syntax.parent(f), None);
}

#[test]
fn a_position_is_in_its_innermost_definition() {
    let syntax = parse(NAMESAKES);
    let at = |line, column| describe(syntax.definition_at(Position { line, column })).concat();
    assert_eq!(at(2, 8), "f (1,1)-(3,31)");
    assert_eq!(at(3, 25), "ok 3:20-25");
    assert_eq!(at(3, 26), "ok (2,9)-(3,31)");
    assert_eq!(at(3, 32), "");
    assert_eq!(at(4, 26), "g 4:1-26");
}

#[test]
fn operators_may_be_defined_infix_and_contain_dots() {
    let syntax = parse("f <.> g = go where go = f\n(a `on` b) c = a\n(.) f g = f\n");
    assert_eq!(describe(syntax.definitions_at_path("<.>.go")), ["go 1:20-25"]);
    assert_eq!(describe(syntax.definitions_at_path("..\\")), [". 3:1-11"]);
    let names: Vec<_> = arguments(&syntax, "on").into_iter().map(|(text, _)| text).collect();
    assert_eq!(names, ["a", "b", "c"]);
    let left_side = syntax.definitions_at_path("on")[0].equations[0].left_side;
    assert_eq!(&syntax.text()[left_side.bytes()], "(a `on` b) c");
}

#[test]
fn arguments_have_kinds() {
    let syntax = parse("f a _ _b !c (!d) (e :: Int) (g:h) ~i = 1\n");
    let expected = [
        ("a", PatternKind::Variable),
        ("_", PatternKind::Wildcard),
        ("_b", PatternKind::Wildcard),
        ("!c", PatternKind::Banged),
        ("(!d)", PatternKind::Banged),
        ("(e :: Int)", PatternKind::Variable),
        ("(g:h)", PatternKind::Other),
        ("~i", PatternKind::Other),
    ];
    assert_eq!(arguments(&syntax, "f"), expected);
}

#[test]
fn a_pattern_binding_defines_its_variables() {
    let syntax = parse("(a, R {x = b, c}, f -> d) = e where e = 1\n!g = 2\n");
    let names: Vec<_> = syntax
        .definitions()
        .iter()
        .map(|definition| &*definition.name)
        .collect();
    assert_eq!(names, ["a", "b", "c", "d", "(...)", "e", "g"]);
    assert_eq!(describe(syntax.definitions_at_path("(...).e")), ["e 1:37-41"]);
    assert_eq!(
        describe(syntax.definition_at(Position { line: 1, column: 2 })),
        ["(...) 1:1-41"]
    );
}

#[test]
fn signatures_belong_to_their_block() {
    let syntax = parse("a, (%) :: Int -- why\n  -> {- how -} Int\na = b where { b :: T; b = 1 }\nx % y = x\nb = 2\n");
    let signature = |path| syntax.definitions_at_path(path)[0].signature.as_deref();
    assert_eq!(signature("a"), Some("Int -> Int"));
    assert_eq!(signature("%"), Some("Int -> Int"));
    assert_eq!(signature("a.b"), Some("T"));
    assert_eq!(signature("b"), None);
}

#[test]
fn methods_share_a_path() {
    let syntax = parse(
        "\
class C a where
  m, n :: a
  m = n
instance C Int where
  m = 1
foreign import ccall \"sin\" sine :: Double -> Double
",
    );
    assert_eq!(
        describe(syntax.definitions()),
        ["n 2:3-11", "m 3:3-7", "m 5:3-7", "sine 6:1-51"]
    );
    let methods = syntax.definitions_at_path("m");
    assert_eq!(methods[0].kind, DefinitionKind::ClassMethod);
    assert_eq!(methods[0].signature.as_deref(), Some("a"));
    assert_eq!(methods[1].kind, DefinitionKind::InstanceMethod);
}

#[test]
fn a_range_ends_with_its_code_or_its_own_pragma() {
    let syntax = parse("f = g\n  where g = 1 -- one\n        {-# INLINE g #-}\n  -- more\n{-# INLINE f #-}\n");
    assert_eq!(describe(syntax.definitions()), ["f (1,1)-(3,24)", "g 2:9-13"]);
}

#[test]
fn columns_count_characters_and_tab_stops() {
    let syntax = parse("\u{feff}größe = a\r\n  where\ta = \"é\"\r\n        b =\tä\r\n");
    assert_eq!(
        describe(syntax.definitions()),
        ["größe (1,1)-(3,17)", "a 2:9-15", "b 3:9-17"]
    );
    assert_eq!(&syntax.text()[syntax.definitions()[2].range.bytes()], "b =\tä");
}

#[test]
fn a_tight_comprehension_is_no_quasiquote() {
    let syntax = parse("f xs = [x|x<-xs]\ng = 1\n");
    assert_eq!(describe(syntax.definitions()), ["f 1:1-16", "g 2:1-5"]);
}

#[test]
fn an_error_spoils_only_its_own_declaration() {
    let text = "\
module M
  ( a
  ) where
a 0 = \"{-\"
a n = 2
b = (case [
  where c = 1
{-
d = 1
-}
e = f where f = 1
";
    let syntax = Syntax::parse(text, Dialect::Plain);
    assert_eq!(syntax.coverage(), Coverage::Partial);
    assert_eq!(describe(syntax.definitions_at_path("a")), ["a (4,1)-(5,7)"]);
    assert_eq!(describe(syntax.definitions_at_path("e.f")), ["f 11:13-17"]);
    assert!(syntax.definitions_at_path("c").is_empty());
    assert!(syntax.definitions_at_path("d").is_empty());
}
