//! Questions about a module's code, so that nothing outside this crate has to walk a dump.

mod bindings;
mod closures;
mod dictionaries;
mod entry_cost;
mod functions;
mod origins;
mod regions;
mod usage;

pub use closures::DataConstructor;
pub use entry_cost::{ByteRange, CentreCode};
pub use functions::{Function, IgnoringCase};
pub use origins::Origin;
pub use usage::Usage;

pub use crate::syntax::BindingId;
