//! Samples the allocation and time of an ordinary, optimised GHC program from outside.
//!
//! ```no_run
//! use std::path::Path;
//! use std::process::Command;
//!
//! let program = Path::new("./prog");
//! let sampler = thunkscope_ghc_process::Sampler::of(program)?;
//! let mut command = Command::new(program);
//! command.args(["+RTS", "-hi", "-l", "-olprog.eventlog"]);
//! command.args(sampler.runtime_flags());
//! let (status, samples) = sampler.spawn(command)?.wait()?;
//! println!("{status}, {} kinds of object", samples.objects.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The program runs under `ptrace`. A hardware watchpoint on a random word of the nursery stops it
//! as it builds the object that covers that word, so objects are chosen in proportion to their
//! bytes. What the runtime allocates in C is counted down by a few instructions that are put into
//! the process, and never into its file. Whatever is read from the process is untrusted.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod elsewhere;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux;
mod unsupported;

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub use elsewhere::{Sampled, Sampler};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use linux::{Sampled, Sampler};
pub use unsupported::Unsupported;
