//! Times `record --no-profiling` against a plain build and run of the same Haskell file.
//!
//! ```sh
//! cargo run --release -p thunkscope-record --example overhead -- Main.hs [ARGUMENT...]
//! ```

use std::error::Error;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use thunkscope_record::{Options, record};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The fastest of so many executions is taken, since noise only ever adds time.
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let mut words = std::env::args().skip(1);
    let file = words.next().ok_or("usage: overhead FILE.hs [ARGUMENT...]")?;
    let arguments: Vec<OsString> = words.map(OsString::from).collect();
    let scratch = tempfile::tempdir()?;

    let plain = scratch.path().join("plain");
    let plain_build = seconds(|| build_plainly(Path::new(&file), &plain))?;
    let plain_execution = fastest(|_| run(Command::new(&plain).args(&arguments)))?;

    let mut options = Options::new(&file);
    options.arguments = arguments;
    options.cost_centres = None;
    options.build_folder = scratch.path().join("build");
    let whole = seconds(|| record_whole(&options, &scratch.path().join("run")))?;

    // Recording the binary that was just built is the same execution, without the build.
    let stem = Path::new(&file).file_stem().unwrap_or_default().display();
    options.target = format!("{}/file-{stem}/ordinary/bin/{stem}", options.build_folder.display());
    let measured = fastest(|round| record_whole(&options, &scratch.path().join(format!("run-{round}"))))?;

    println!("{:<16}{:>10}{:>10}{:>8}", "seconds", "plain", "recorded", "ratio");
    print_row("execution", plain_execution, measured);
    print_row("build and run", plain_build + plain_execution, whole);
    Ok(())
}

fn build_plainly(file: &Path, executable: &Path) -> Result<()> {
    let mut ghc = Command::new("ghc");
    ghc.args(["-O", "-rtsopts"])
        .arg(format!("-i{}", Path::new(".").join(file).with_file_name("").display()));
    ghc.arg("-outputdir").arg(executable.with_extension("objects"));
    run(ghc.arg("-o").arg(executable).arg(file))
}

fn run(command: &mut Command) -> Result<()> {
    let status = command.stdin(Stdio::null()).stdout(std::io::stderr()).status()?;
    if !status.success() {
        return Err(format!("{} failed: {status}", command.get_program().display()).into());
    }
    Ok(())
}

fn record_whole(options: &Options, folder: &Path) -> Result<()> {
    let ending = record(options, folder, &AtomicBool::new(false))?;
    if !ending.is_whole() {
        return Err(format!("the program {ending}").into());
    }
    Ok(())
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work()?;
    Ok(started.elapsed().as_secs_f64())
}

fn fastest(work: impl Fn(usize) -> Result<()>) -> Result<f64> {
    let mut least = f64::INFINITY;
    for round in 0..ROUNDS {
        least = least.min(seconds(|| work(round))?);
    }
    Ok(least)
}

fn print_row(label: &str, plain: f64, recorded: f64) {
    println!("{label:<16}{plain:>10.2}{recorded:>10.2}{:>8.2}", recorded / plain);
}
