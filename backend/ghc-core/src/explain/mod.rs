//! Plain words for what Core and the runtime say in jargon. Code is marked with backquotes.

mod closure_types;
mod sites;
mod vocabulary;

pub use closure_types::{ClosureType, Family, Word, all_closure_types};
pub use sites::{doubt, site_builds, site_holds, site_reason};
pub use vocabulary::{demand, keyword, name, primop, representation, strictness, tick};
