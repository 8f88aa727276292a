use thunkscope_haskell_source::{Dialect, ImportedNames, Syntax, module_name};

#[test]
fn the_module_name_follows_comments_and_pragmas() {
    let cases = [
        ("module A.B(x) where", "A.B"),
        ("module\n  -- name\n  A where", "A"),
        ("#!/usr/bin/env runghc\n{-# LANGUAGE CPP #-} module A where", "A"),
        ("{- {- -}\nmodule Wrong where\n-}\n-- module Wrong\nmodule A where", "A"),
        ("#if 0\nmodule Wrong where\n#else\nmodule A where\n#endif", "A"),
        ("\u{feff}module A where", "A"),
        ("modules = 1", "Main"),
        ("import A\nmodule B", "Main"),
        ("", "Main"),
    ];
    for (text, expected) in cases {
        assert_eq!(module_name(text, Dialect::Plain), expected, "{text}");
    }
    assert_eq!(module_name("module Prose\n\n>module A where", Dialect::Literate), "A");
}

#[test]
fn the_last_pragma_before_the_module_decides_an_extension() {
    let text = "\
{-# language CPP, -- GADTs
      BangPatterns, NondecreasingIndentation#-}
{-# OPTIONS_GHC -O2 -XMagicHash -XNoBangPatterns #-}
-- {-# LANGUAGE GADTs #-}
module A where
{-# LANGUAGE GADTs #-}
";
    let syntax = Syntax::parse(text, Dialect::Plain);
    assert_eq!(syntax.extension("CPP"), Some(true));
    assert_eq!(syntax.extension("MagicHash"), Some(true));
    assert_eq!(syntax.extension("NondecreasingIndentation"), Some(true));
    assert_eq!(syntax.extension("BangPatterns"), Some(false));
    assert_eq!(syntax.extension("GADTs"), None);
}

#[test]
fn imports_list_or_hide_names() {
    let text = "import qualified Data.Map as M\nimport A (f, (<+>), T(..), U(B, c))\nimport C qualified hiding (g)\n";
    let syntax = Syntax::parse(text, Dialect::Plain);
    let [map, listing, hiding] = syntax.imports() else {
        panic!("{:?}", syntax.imports());
    };
    assert_eq!(&*map.module, "Data.Map");
    assert_eq!(map.alias.as_deref(), Some("M"));
    assert_eq!(map.names, ImportedNames::All);
    assert_eq!(map.range.to_string(), "1:1-30");
    assert_eq!(
        listing.names,
        ImportedNames::Only(["f", "<+>", "T", "U", "B", "c"].map(Box::from).into())
    );
    assert_eq!(hiding.names, ImportedNames::Hiding(vec!["g".into()]));
    assert!(map.is_qualified && hiding.is_qualified && !listing.is_qualified);
}
