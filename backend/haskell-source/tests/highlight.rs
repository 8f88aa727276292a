use thunkscope_haskell_source::{Class, Dialect, Syntax};

fn marked(text: &str, dialect: Dialect, class: Class) -> Vec<String> {
    let syntax = Syntax::parse(text, dialect);
    (1..=syntax.line_count())
        .flat_map(|number| syntax.highlighted_line(number).unwrap())
        .filter(|piece| piece.class == class)
        .map(|piece| piece.text.to_owned())
        .collect()
}

#[test]
fn comments_nest_and_operators_are_not_comments() {
    let text = "f = a --> b {- x {- y -}\n\tz -} c -- d";
    assert_eq!(
        marked(text, Dialect::Plain, Class::Comment),
        ["{- x {- y -}", "\tz -}", "-- d"]
    );
}

#[test]
fn primes_and_escapes_do_not_end_literals() {
    let text = r#"g = f' '"' "a\"\\" x' 1.5e3"#;
    assert_eq!(
        marked(text, Dialect::Plain, Class::Literal),
        [r#"'"'"#, r#""a\"\\""#, "1.5e3"]
    );
}

#[test]
fn a_word_is_a_keyword_only_where_it_acts_as_one() {
    let text = "import qualified A as B\nf as = if as then Just [x|x<-as] else B.g";
    assert_eq!(
        marked(text, Dialect::Plain, Class::Keyword),
        ["import", "qualified", "as", "if", "then", "else"]
    );
    assert_eq!(
        marked(text, Dialect::Plain, Class::Constructor),
        ["A", "B", "Just", "B"]
    );
}

#[test]
fn prose_and_directives_are_comments() {
    let text = "if so\n\n#if 1\n> f = 1 -- one\n#endif\n";
    assert_eq!(
        marked(text, Dialect::Literate, Class::Comment),
        ["if so", "#if 1", "-- one", "#endif"]
    );
}

#[test]
fn lines_count_from_one() {
    let syntax = Syntax::parse("a = 1\r\n\nb = 2\n", Dialect::Plain);
    let lines: Vec<_> = (0..=4).map(|number| syntax.line(number)).collect();
    assert_eq!(lines, [None, Some("a = 1"), Some(""), Some("b = 2"), None]);
}
