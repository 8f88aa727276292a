//! A picture of a heap object's words.

use askama::Template;
use thunkscope_ghc_core::explain::{ClosureType, Family, Word};

#[derive(Template)]
#[template(path = "parts/memory_layout.html")]
pub struct MemoryLayout {
    family: Family,
    /// Each word's class, name and size.
    words: Vec<(&'static str, &'static str, &'static str)>,
    bytes: Option<usize>,
}

impl MemoryLayout {
    pub fn of(closure_type: ClosureType) -> Option<Self> {
        let words = closure_type.words().into_iter().map(|word| match word {
            Word::Header(name) => ("header", name, "8 B"),
            Word::Pointer(name) => ("pointer", name, "8 B"),
            Word::Data(name) => ("data", name, "8 B"),
            Word::Pointers(name) => ("pointer repeated", name, "8 B each"),
            Word::MoreData(name) => ("data repeated", name, "any number"),
        });
        (!closure_type.words().is_empty()).then(|| Self {
            family: closure_type.family,
            words: words.collect(),
            bytes: closure_type.bytes(),
        })
    }
}
