//! Questions about a run. URL parameters and command-line flags fill the same query types, and each
//! answer is pruned to what fits a screen.

mod bands;
mod bindings;
mod call_tree;
mod centres;
mod closures;
mod flame;
mod nodes;
mod outline;
mod paging;
mod reshaping;
mod search;
mod series;
mod timeline;

pub use bands::{BandFigure, BandFigures, BandQuery, BandSort, TimeRange, without_number};
pub use bindings::BindingRow;
pub(crate) use bindings::origins;
pub use call_tree::{CallTree, Frame, TreeQuery, Weight};
pub use centres::{CentreQuery, CentreRow, CentreSort, ModuleRow, Neighbours};
pub use closures::{ClosureRow, FamilyShare};
pub use flame::{Bar, Flame};
pub use nodes::{FrameId, Node, NodeId, Nodes, Tally};
pub use outline::{Entry, OutlineRow};
pub use paging::{Page, Pattern};
pub use search::Hits;
pub use series::{Layer, LayerKind, Series};
pub use timeline::Phase;
