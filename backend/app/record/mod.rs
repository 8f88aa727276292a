//! Builds a Haskell program with the right flags, runs it, and gathers a run's files in one folder.
//!
//! Only the command line uses this. The server never compiles or runs anything.

mod build;
mod execute;
mod flags;

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

pub use self::build::{Program, Recipe};
pub use self::execute::{Execution, Stop};

fn say(message: &str) {
    let _ = writeln!(io::stderr(), "thunkscope: {message}");
}

/// Shows the command as one would type it.
fn announce(command: &Command) {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args())
        .map(|word| word.to_string_lossy());
    let words: Vec<_> = words.collect();
    let typed = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_else(|_| words.join(" "));
    let _ = writeln!(io::stderr(), "$ {typed}");
}

fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    use anyhow::Context;
    to.parent().map(std::fs::create_dir_all).transpose()?;
    std::fs::copy(from, to).with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
    Ok(())
}
