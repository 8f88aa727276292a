//! Each command as a whole process, beside the peers that are installed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use crate::{milliseconds, percentile};

/// By a file's extension: our arguments, and each peer as a program and a shell command on `$1`.
type Contest = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const CONTESTS: [Contest; 5] = [
    ("hp", "export --format heap-svg", &[("hp2ps", r#"hp2ps -c < "$1""#)]),
    (
        "prof",
        "export --format flame-svg",
        &[(
            "inferno-flamegraph",
            r#"inferno-collapse-ghcprof --bytes "$1" | inferno-flamegraph"#,
        )],
    ),
    (
        "eventlog",
        "export --format heap-svg",
        &[("eventlog2html", r#"eventlog2html -o /dev/null "$1""#)],
    ),
    ("dump-simpl", "report", &[]),
    ("log", "report", &[]),
];

/// The median of several whole processes in milliseconds, and the peak memory in MiB.
fn measure(script: &str, binary: &str, input: &Path) -> Result<(f64, u64)> {
    let (mut times, mut memory, began) = (Vec::new(), 0, Instant::now());
    while times.len() < 3 || times.len() < 11 && began.elapsed().as_secs() < 5 {
        let started = Instant::now();
        let mut command = Command::new("time");
        let output = command
            .args(["-f", "%M", "timeout", "60", "sh", "-c", script, binary])
            .arg(input)
            .stdout(Stdio::null())
            .output()?;
        times.push(milliseconds(started));
        let said = String::from_utf8_lossy(&output.stderr);
        memory = said
            .lines()
            .last()
            .and_then(|line| line.parse().ok())
            .filter(|_| output.status.success())
            .context(said.into_owned())?;
    }
    Ok((percentile(&mut times, 0.5), memory / 1024))
}

pub fn time(binary: &str, folder: &str, files: &[PathBuf]) -> Result<()> {
    let is_installed = |program| {
        Command::new("sh")
            .args(["-c", "command -v \"$0\"", program])
            .output()
            .is_ok_and(|found| found.status.success())
    };
    for (extension, ours, peers) in CONTESTS {
        let candidates = files
            .iter()
            .filter(|file| file.extension().is_some_and(|own| own == extension));
        let Some(file) = candidates.max_by_key(|file| file.metadata().map_or(0, |own| own.len())) else {
            continue;
        };
        println!("\n{} ({:.1} MB)", file.display(), file.metadata()?.len() as f64 / 1e6);
        let (time, memory) = measure(&format!(r#"exec "$0" {ours} "$1""#), binary, file)?;
        println!("  {ours:<34}{time:>9.1} ms{memory:>7} MiB");
        for &(peer, script) in peers {
            match is_installed(peer).then(|| measure(script, binary, file)) {
                Some(Ok((theirs, memory))) => {
                    println!("  {peer:<34}{theirs:>9.1} ms{memory:>7} MiB{:>7.1}x", theirs / time)
                }
                Some(Err(_)) => println!("  {peer:<34}   failed, or took over a minute"),
                None => println!("  {peer:<34}   not installed"),
            }
        }
    }
    println!("\nThe whole folder");
    for ours in ["report", "report --format json", r#"diff "$1""#] {
        let (time, memory) = measure(&format!(r#"exec "$0" {ours} "$1""#), binary, Path::new(folder))?;
        println!("  {ours:<34}{time:>9.1} ms{memory:>7} MiB");
    }
    Ok(())
}
