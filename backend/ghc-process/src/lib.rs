//! Samples the allocation and time of an ordinary, optimised GHC program from outside.

mod elsewhere;
mod unsupported;

pub use elsewhere::{Sampled, Sampler};
pub use unsupported::Unsupported;
