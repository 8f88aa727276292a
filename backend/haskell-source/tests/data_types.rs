use thunkscope_haskell_source::{Dialect, Field, Syntax};

fn describe(field: &Field) -> String {
    let name = field.name.as_deref().unwrap_or("_");
    let unpack = if field.is_unpacked { "UNPACK " } else { "" };
    let bang = if field.is_strict { "!" } else { "" };
    format!("{name} :: {unpack}{bang}{}", field.type_text)
}

fn fields(text: &str, constructor: &str) -> Vec<String> {
    let syntax = Syntax::parse(text, Dialect::Plain);
    syntax
        .constructor(constructor)
        .unwrap()
        .fields
        .iter()
        .map(describe)
        .collect()
}

#[test]
fn prefix_and_infix_constructors() {
    let text = "data T a = A {-# UNPACK #-} !Int {-# NOUNPACK #-} !a [a] | !a :+ Maybe a | a `B` a | C";
    assert_eq!(fields(text, "A"), ["_ :: UNPACK !Int", "_ :: !a", "_ :: [a]"]);
    assert_eq!(fields(text, ":+"), ["_ :: !a", "_ :: Maybe a"]);
    assert_eq!(fields(text, "B"), ["_ :: a", "_ :: a"]);
    assert!(fields(text, "C").is_empty());
}

#[test]
fn record_fields_may_share_a_type() {
    let text = "data R = R\n  { a, b :: Map k -- key\n      v\n  , c :: {-# UNPACK #-} !Int }";
    assert_eq!(fields(text, "R"), ["a :: Map k v", "b :: Map k v", "c :: UNPACK !Int"]);

    let syntax = Syntax::parse(text, Dialect::Plain);
    let c = &syntax.constructor("R").unwrap().fields[2];
    assert_eq!(c.range.to_string(), "4:5");
    assert_eq!(&text[c.type_range.bytes()], "!Int");
}

#[test]
fn gadt_constructors() {
    let text =
        "data G a where\n  A, B :: Eq a => !a -> {-# UNPACK #-} !Int -> (a -> a) -> G a\n  C :: { x :: a } -> G a";
    assert_eq!(fields(text, "B"), ["_ :: !a", "_ :: UNPACK !Int", "_ :: (a -> a)"]);
    assert_eq!(fields(text, "C"), ["x :: a"]);
}

#[test]
fn strict_data_spares_lazy_fields_and_newtypes() {
    let text = "{-# LANGUAGE Strict #-}\ndata T = T Int ~Int\nnewtype N = N Int\nnewtype M = M { un :: Int }";
    assert_eq!(fields(text, "T"), ["_ :: !Int", "_ :: Int"]);
    assert_eq!(fields(text, "N"), ["_ :: Int"]);
    assert_eq!(fields(text, "M"), ["un :: Int"]);
}

#[test]
fn types_have_names() {
    let text =
        "data a :+: b = L a\nnewtype N = N Int\ninstance C Int where\n  data F Int = F Int\ndata (a :*: b) c = P";
    let syntax = Syntax::parse(text, Dialect::Plain);
    let types: Vec<_> = syntax
        .data_types()
        .iter()
        .map(|ty| (&*ty.name, ty.is_newtype))
        .collect();
    assert_eq!(types, [(":+:", false), ("N", true), ("F", false), (":*:", false)]);
}
