//! The parts that pages are made of. Each renders itself through a template, and so escapes itself.

mod code;
mod frame;
mod heap_chart;
mod inline;
mod layout;
mod sites;
mod source;
mod table;
mod tips;
mod uploader;

pub use code::{CodeOptions, CodeView, Form};
pub use frame::{Frame, Tab};
pub use heap_chart::HeapChart;
pub use inline::{Chip, Link, Prose, Stat};
pub use layout::MemoryLayout;
pub use sites::{centres_table, sites_table};
pub use source::SourceView;
pub use table::{Cell, Column, Filter, Table};
pub use tips::demands;
pub use uploader::Uploader;

macro_rules! rendered_by_template {
    ($($part:ty),*) => { $(impl askama::filters::HtmlSafe for $part {})* };
}

rendered_by_template!(Chip, CodeView, Filter, HeapChart, Link, MemoryLayout, SourceView, Table, Uploader);
