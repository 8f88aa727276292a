//! Core and STG: parsing, finding sites, and printing.
#![no_main]

use thunkscope_analysis::Analysis;
use thunkscope_analysis::model::{Origin, read_file};
use thunkscope_analysis::report::Report;
use thunkscope_ghc_core::print::{BindingView, Detail, Form};
use thunkscope_ghc_core::zencoding::Symbol;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = Symbol::find_in(&String::from_utf8_lossy(data));
    let analysis = Analysis::new(read_file("Main.dump-simpl", data, Origin::Named).into_iter().collect());
    Report::of(&analysis.main_per_build());
    let build = analysis.main().links.build();
    for definition in build
        .program
        .modules
        .indices()
        .flat_map(|module| build.definitions_in(module))
    {
        for form in [Form::Clean, Form::Original] {
            BindingView::new(&build.program, definition, form).listing(Detail::default(), 0..300);
        }
    }
});
