//! The links between cost centres, sites and heap bands.

mod attribution;
mod bands;
mod by_text;
mod counters;
mod lists;
mod owners;
mod provenance;
mod regions;
mod stacks;

pub(crate) use attribution::Attribution;
pub use attribution::{Charges, Evidence};
pub(crate) use bands::BandIndex;
pub use bands::{BandLinks, CentreRef};
pub use counters::{Counted, CounterLink, Counters};
pub(crate) use stacks::HeapLinks;
