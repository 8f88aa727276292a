//! Reads Haskell source.

mod header;
mod lines;
mod range;

pub use header::module_name;
pub use lines::Dialect;
pub use range::{Position, Range};
