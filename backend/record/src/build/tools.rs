//! Runs ghc, cabal and stack.

use std::env;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::AtomicBool;
use std::thread;

use crate::console::{announce, relay};
use crate::error::{Error, IoContext, Result};
use crate::signals::{self, POLL, Signal, is_set};

pub fn is_installed(tool: &str) -> bool {
    let name = format!("{tool}{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(&name).is_file())
}

/// What a tool prints on standard output.
pub fn ask(command: &mut Command) -> Result<String> {
    ask_quietly(command.stderr(Stdio::inherit()))
}

/// Does not show its errors, for a question that may well have no answer.
pub fn ask_quietly(command: &mut Command) -> Result<String> {
    announce(command);
    command.stdin(Stdio::null());
    let output = command.output().map_err(|cause| not_started(command, cause))?;
    if !output.status.success() {
        return Err(Error::ToolFailed(command.get_program().display().to_string()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Passes on all that the tool says.
pub fn compile(mut command: Command, interrupted: &AtomicBool) -> Result<()> {
    announce(&command);
    let tool = command.get_program().to_owned();
    let (reader, writer) = io::pipe().or_cannot("listen to", &tool)?;
    let second_writer = writer.try_clone().or_cannot("listen to", &tool)?;
    command.stdin(Stdio::null()).stdout(writer).stderr(second_writer);
    let child = command.spawn().map_err(|cause| not_started(&command, cause))?;
    // The pipe ends only when the command's own copies of it are closed.
    drop(command);

    let listener = thread::spawn(|| relay_and_find_missing_libraries(reader));
    let status = wait(child, interrupted).or_cannot("wait for", &tool)?;
    if is_set(interrupted) {
        return Err(Error::Interrupted);
    }
    let lacks_libraries = listener.join().unwrap_or(false);
    if status.success() {
        Ok(())
    } else if lacks_libraries {
        Err(Error::NoProfilingLibraries)
    } else {
        Err(Error::BuildFailed)
    }
}

fn wait(mut child: Child, interrupted: &AtomicBool) -> io::Result<ExitStatus> {
    while !is_set(interrupted) {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        thread::sleep(POLL);
    }
    signals::send(Signal::Interrupt, child.id());
    child.wait()
}

fn relay_and_find_missing_libraries(output: impl Read) -> bool {
    let mut lacks_libraries = false;
    for mut line in BufReader::new(output).split(b'\n').map_while(io::Result::ok) {
        lacks_libraries |= tells_of_missing_libraries(&String::from_utf8_lossy(&line));
        line.push(b'\n');
        relay(&line);
    }
    lacks_libraries
}

fn tells_of_missing_libraries(line: &str) -> bool {
    let from_compiler = line.contains("Perhaps you haven't installed the") && line.contains("profiling");
    let from_linker = line.contains("cannot find -lHS") && line.contains("_p");
    from_compiler || from_linker
}

fn not_started(command: &Command, cause: io::Error) -> Error {
    Error::ToolMissing {
        tool: command.get_program().display().to_string(),
        cause,
    }
}
