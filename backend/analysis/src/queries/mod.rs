//! Questions about a run. URL parameters and command-line flags fill the same query types, and each
//! answer is pruned to what fits a screen.

mod bands;
mod bindings;
mod centres;
mod closures;
mod paging;
mod series;

pub use bands::{BandFigure, BandFigures, BandQuery, BandSort, TimeRange, without_number};
pub use bindings::BindingRow;
pub use centres::{CentreQuery, CentreRow, CentreSort, Neighbours};
pub use closures::{ClosureRow, FamilyShare};
pub use paging::{Page, Pattern};
pub use series::{Layer, LayerKind, Series};
