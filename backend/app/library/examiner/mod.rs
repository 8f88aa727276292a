//! Files that nobody has vetted are first unpacked and analysed in a process of their own.
//!
//! A few hundred bytes can ask a parser for all the memory there is, and a failed allocation cannot
//! be caught. So the server parses a run only after an *examiner* has done so within the limits.

mod process;
mod protocol;
mod supervisor;

pub use self::process::examine;
pub use self::protocol::Task;
pub use self::supervisor::{Examined, Examiner, Examiners, Failure, own_binary};

/// The hidden command that runs one.
pub const COMMAND: &str = "examine";
