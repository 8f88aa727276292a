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
mod flaws;
pub mod format;
mod inventory;
mod invocation;
mod links;
mod notices;
mod paths;
pub mod queries;
mod recent;
mod references;
mod report;
mod run;
mod sources;
mod workloads;

pub use account::Account;
pub use files::{FileFormat, Origin, ReadFile, Refusal, is_ghc_name, is_source_name, read_file};
pub use findings::{Certainty, Finding, FindingKind, Quantity, Stake};
pub use flaws::Flaw;
pub use links::{BandLinks, CentreRef, Charges, Counted, CounterLink, Counters, Evidence};
pub use notices::{Notice, Severity};
pub use references::{Candidate, References};
pub use report::Report;
pub use run::{CentreId, FileId, FileInfo, HeapId, LinkedHeap, LinkedProfile, ProfileId, Run, SiteId};
pub use sources::{Source, SourcePlace};
pub use workloads::{Counting, Workload};
