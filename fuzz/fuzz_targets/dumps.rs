//! Core and STG: parsing, finding sites, and printing.
#![no_main]

use thunkscope_analysis::{Origin, Report, Run, read_file};
use thunkscope_ghc_core::print::{self, Detail};
use thunkscope_ghc_core::zencoding::Symbol;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = Symbol::find_in(&String::from_utf8_lossy(data));
    let run = Run::link(read_file("Main.dump-simpl", data, Origin::Named).into_iter().collect());
    Report::of(&run);
    for module in &run.program.modules {
        for binding in module.dump.tree.bindings.indices() {
            print::clean(module, binding, Detail::default(), 0..300);
            print::original(&module.dump, &[binding], std::iter::empty(), 0..300);
        }
    }
});
