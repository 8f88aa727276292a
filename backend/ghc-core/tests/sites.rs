mod support;

use support::{binding, built, dumps, module, program};
use thunkscope_ghc_core::sites::Cause;
use thunkscope_ghc_core::{ModuleDumps, Program, explain};

#[test]
fn the_hidden_thunk_of_nodups_in_core_in_stg_and_in_both() {
    let (core, stg) = (
        "nodups/9.10-auto/Main.p.dump-simpl",
        "nodups/9.10-auto/Main.p.dump-stg-final",
    );
    for files in [&[core][..], &[stg], &[core, stg]] {
        let main = &program(files).modules[0];
        assert_eq!(built(main, "ok"), ["I# 16", "THUNK_0_2 32"], "{files:?}");
        let thunk = &main.sites[main.sites_of(binding(main, "ok")).next().unwrap()];
        assert_eq!(explain::site_holds(main, thunk).unwrap(), "capturing `x#` and `i#`");
        if files[0] == core {
            assert_eq!(
                explain::site_builds(main, thunk),
                "a thunk for argument 1 of its own recursive call"
            );
            assert!(
                main.dump
                    .slice(main.dump.tree.span(thunk.expr))
                    .starts_with("(scctick<nodups'.insert>")
            );
        }
    }
}

#[test]
fn things_that_only_look_like_allocation() {
    let shapes = &program(&["layouts/9.10-auto/Shapes.p.dump-simpl"]).modules[0];
    for name in ["noneUnboxedTuple", "noneNullary", "noneStatic"] {
        assert_eq!(built(shapes, name), [""; 0], "{name}");
    }
}

#[test]
fn each_site_of_the_stg_is_placed_on_its_core_expression() {
    let files = ["Eval", "Syntax", "Main"]
        .map(|name| ["simpl", "stg-final"].map(|kind| format!("interpreter/9.10-auto/{name}.p.dump-{kind}")));
    let (both, core) = (
        program(files.as_flattened()),
        program(&files.clone().map(|[core, _]| core)),
    );
    for (merged, alone) in both.modules.iter().zip(&core.modules) {
        assert!(
            merged
                .sites
                .iter()
                .all(|site| site.stg.is_some() && site.cause != Cause::Unplaced)
        );
        let places = |module: &thunkscope_ghc_core::Module| {
            module
                .sites
                .iter()
                .map(|site| (site.expr, site.shape.closure_type))
                .collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(places(merged), places(alone), "{}", merged.name());
    }
}

#[test]
fn stg_of_another_compilation_is_refused() {
    for other in [
        "nodups-fixed/9.10-auto/Main.p.dump-stg-final",
        "nodups/9.6-auto/Main.p.dump-stg-final",
    ] {
        let main = &program(&["nodups/9.10-auto/Main.p.dump-simpl", other]).modules[0];
        assert!(main.stg_refused, "{other}");
        assert_eq!(built(main, "ok"), ["I# 16", "THUNK_0_2 32"]);
    }
}

#[test]
fn strictness_comes_from_the_boot_libraries_and_is_a_guess_elsewhere() {
    let module = module(
        "known :: (a -> [a]) -> a -> [a]\n[GblId, Arity=2]\nknown = \\ (f :: a -> [a]) (x :: a) -> GHC.Base.++ @a (f x) (f x)\n\
         unknown :: (a -> [a]) -> a -> [a]\n[GblId, Arity=2]\nunknown = \\ (f :: a -> [a]) (x :: a) -> Some.Library.glue @a (f x) (f x)",
    );
    assert_eq!(built(&module, "known"), ["THUNK_2_0 32"]);
    assert_eq!(built(&module, "unknown"), ["THUNK_2_0 32?", "THUNK_2_0 32?"]);
}

#[test]
fn partial_applications_and_primops() {
    let module = module(
        "partial :: (a -> b) -> [a] -> [b]\n[GblId, Arity=1]\npartial = \\ (f :: a -> b) -> GHC.Base.map @a @b f\n\
         buffer :: State# s -> (# State# s, MutableByteArray# s #)\n[GblId, Arity=1]\nbuffer = \\ (s :: State# s) -> GHC.Prim.newByteArray# @s 20# s",
    );
    assert_eq!(built(&module, "partial"), ["PAP 32"]);
    assert_eq!(built(&module, "buffer"), ["ARR_WORDS 40"]);
}

#[test]
fn a_matched_constructor_is_reused_however_it_is_spelled_but_not_inside_a_closure() {
    let module = module(
        "same = \\ r -> case r of { Left e -> Data.Either.Left e; Right a -> a }\n\
         later = \\ r f -> case r of { Left e -> Just (case f of { __DEFAULT -> Data.Either.Left e }) }",
    );
    assert_eq!(built(&module, "same"), [""; 0]);
    assert!(built(&module, "later").contains(&"Left 16".to_owned()));
}

#[test]
fn a_constructor_with_its_unit_in_front() {
    let module = module(
        "slice = \\ a b n -> bytestring-0.12.2.0-inplace:Data.ByteString.Internal.Type.BS (GHC.Prim.plusAddr# a n) b n",
    );
    assert_eq!(built(&module, "slice"), ["BS 32"]);
}

#[test]
fn keep_alive_is_inlined_up_to_ghc_9_2() {
    let core = |signature| {
        format!(
            "f :: a -> State# s -> (# State# s, a #)\n[GblId, Arity=2, Str={signature}]\nf = \\ (x :: a) (s :: State# s) -> GHC.Prim.keepAlive# x s (\\ (t :: State# s) -> (# t, x #))"
        )
    };
    assert_eq!(built(&module(&core("<L,U><L,U>")), "f"), [""; 0]);
    assert_eq!(built(&module(&core("<LC(1,L)><L>")), "f"), ["FUN_1_0 16"]);
}

#[test]
fn among_many_namesakes_each_importer_gets_the_one_that_its_qualifier_resembles() {
    let dump = |name: &str, core: &str| {
        let text = format!("==================== Tidy Core ====================\n{core}\n");
        ModuleDumps {
            main: dumps(&format!("{name}.dump-simpl"), &text).remove(0),
            stg: None,
        }
    };
    let definers = (0..40).map(|at| dump(&format!("Table.T{at}"), &format!("Table.T{at}.grow = \\ x -> x")));
    let wanted = [7, 31, 7, 31];
    let importers = wanted
        .iter()
        .enumerate()
        .map(|(at, of)| dump(&format!("U{at}"), &format!("U{at}.f = T{of}.grow")));
    let program = Program::analyse(definers.chain(importers).collect());
    for ((id, importer), of) in program.modules.iter_enumerated().skip(40).zip(wanted) {
        let [reference] = importer.regions[0].references[..] else {
            panic!("one call")
        };
        let definition = program.definition(id, reference).unwrap();
        assert_eq!(program[definition.module].name(), format!("Table.T{of}"));
    }
}
