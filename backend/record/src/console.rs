//! Tells the user what happens, on standard error. A closed terminal stops nothing.

use std::io::{self, Write};
use std::process::Command;

pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "thunkscope: {message}");
}

/// Shows the command as one would type it.
pub fn announce(command: &Command) {
    let mut words = vec![command.get_program().to_string_lossy()];
    words.extend(command.get_args().map(|word| word.to_string_lossy()));
    let typed = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_else(|_| words.join(" "));
    let _ = writeln!(io::stderr(), "$ {typed}");
}

/// Passes on another program's output.
pub fn relay(output: &[u8]) {
    let _ = io::stderr().write_all(output);
}
