//! Links the files of one run, and answers questions about it.
//!
//! Read each file with [`read_file`], join them with [`Run::link`], and ask through [`queries`] or
//! take everything as a [`Report`].

mod account;
mod builds;
pub mod compare;
mod executions;
mod files;
mod findings;
pub mod format;
mod inventory;
mod links;
mod notices;
pub mod queries;
mod recent;
mod report;
mod run;
mod sources;

pub use account::Account;
pub use files::{FileFormat, ReadFile, Refusal, read_file};
pub use findings::{Certainty, Finding, FindingKind, Quantity, Stake};
pub use links::{BandLinks, CentreRef, Charges, Counted, CounterLink, Counters, Evidence};
pub use notices::{Notice, Severity};
pub use report::Report;
pub use run::{CentreId, FileId, FileInfo, HeapId, LinkedHeap, LinkedProfile, ProfileId, Run, SiteId};
pub use sources::{Source, SourcePlace};
