use thunkscope_haskell_source::{Coverage, Dialect, Syntax};

fn definitions(text: &str, dialect: Dialect) -> Vec<String> {
    let syntax = Syntax::parse(text, dialect);
    assert_eq!(syntax.coverage(), Coverage::Complete);
    syntax
        .definitions()
        .iter()
        .map(|definition| format!("{} {}", definition.name, definition.range))
        .collect()
}

#[test]
fn the_extension_gives_the_dialect() {
    assert_eq!(Dialect::from_file_name("src/A.hs"), Some(Dialect::Plain));
    assert_eq!(Dialect::from_file_name("A.LHS"), Some(Dialect::Literate));
    assert_eq!(Dialect::from_file_name("A.hsc"), Some(Dialect::Hsc));
    assert_eq!(Dialect::from_file_name("a.hs/notes"), None);
}

#[test]
fn bird_tracks_keep_their_columns() {
    let text = "Größe = prose\n\n> f 0 = 1\n\nmore\n\n> f n = g\n>\twhere g = n\n\nend\n";
    assert_eq!(definitions(text, Dialect::Literate), ["f (3,3)-(8,19)", "g 8:15-19"]);
}

#[test]
fn code_blocks_are_code() {
    let text = "a = prose\n\\begin{code}\nf = 1\n\\end{code}\nb = prose\n\\begin{code}\ng = 2\n\\end{code}\n";
    assert_eq!(definitions(text, Dialect::Literate), ["f 3:1-5", "g 7:1-5"]);
}

#[test]
fn one_branch_of_a_conditional_is_read() {
    let text = "\
#define TWICE(x) \\
  x + x
#if __GLASGOW_HASKELL__ < 710
# ifdef A
old = 1
# else
old = 2
# endif
#elif defined(B)
f = (1
#else
f = (2
#endif
  + 3)
";
    assert_eq!(definitions(text, Dialect::Plain), ["f (10,1)-(14,6)"]);
}

#[test]
fn hsc_constructs_stand_for_values_and_types() {
    let text = "\
#include <time.h>
#{enum Flag, Flag
  , on = ON }
size :: #type size_t
size = #{size struct tm}
second p = (#peek struct tm, tm_sec) p
";
    assert_eq!(definitions(text, Dialect::Hsc), ["size 5:1-24", "second 6:1-38"]);
    let syntax = Syntax::parse(text, Dialect::Hsc);
    assert_eq!(syntax.definitions()[0].signature.as_deref(), Some("#type size_t"));
}
