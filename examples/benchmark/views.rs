//! The whole folder as one run: taking it in, and each page and API call.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::server::Server;
use crate::{milliseconds, percentile};

const READERS: usize = 50;
/// Between one reader's clicks.
const PAUSE: Duration = Duration::from_secs(1);

pub fn time(binary: &str, files: &[PathBuf]) -> Result<()> {
    let data = tempfile::tempdir()?;
    let (server, started) = (Server::start(binary, data.path(), &[])?, Instant::now());
    let (run, last_byte) = server.upload(files)?;
    server.get(&run)?;
    println!(
        "\nUpload and overview: {:.0} ms, of which {:.0} ms after the last byte",
        milliseconds(started),
        milliseconds(last_byte)
    );
    let mut views = server.views(&run)?;
    drop(server);

    let server = Server::start(binary, data.path(), &[])?;
    println!("First view after a restart: {:.0} ms\n", server.get(&run)?.0);
    println!("  {:<34}{:>12}{:>12}{:>12}{:>10}", "", "first", "median", "95%", "size");
    views.retain(|view| row(&server, &run, view, 20).is_ok());
    for call in [
        "report",
        "export?format=heap-svg",
        "export?format=flame-svg",
        "export?format=csv",
    ] {
        // A run may lack what a call exports.
        let _ = row(&server, &run, &format!("/api/v1{run}/{call}"), 3);
    }
    clicks(&server, &run)?;

    let second = read_during_upload(&server, &views, files)?;
    println!("\nThe second upload against the first");
    for view in ["compare", "compare?by=stack", "compare?by=binding"] {
        row(&server, &second, &format!("{second}/{view}"), 20)?;
    }
    Ok(())
}

/// The first request may have links to work out, so it is shown apart.
pub fn row(server: &Server, base: &str, path: &str, repeats: usize) -> Result<()> {
    let (first, body) = server.get(path)?;
    let mut times = (0..repeats)
        .map(|_| Ok(server.get(path)?.0))
        .collect::<Result<Vec<_>>>()?;
    let name: String = path.replace(base, "…").chars().take(33).collect();
    let (median, slow) = (percentile(&mut times, 0.5), percentile(&mut times, 0.95));
    println!(
        "  {name:<34}{first:>9.1} ms{median:>9.1} ms{slow:>9.1} ms{:>7} kB",
        body.len() / 1000
    );
    Ok(())
}

fn clicks(server: &Server, run: &str) -> Result<()> {
    let frontend = Path::new(env!("CARGO_MANIFEST_DIR")).join("frontend");
    if !frontend.join("node_modules").exists() {
        println!("\nClicks are not timed: `scripts/test` installs the browser");
        return Ok(());
    }
    println!("\nFrom a click to the paint");
    let link = format!("{}&next={run}", server.link);
    let status = Command::new("npm")
        .args(["run", "--silent", "clicks"])
        .env("RUN_LINK", link)
        .current_dir(frontend)
        .status()?;
    ensure!(status.success(), "the clicks could not be timed");
    Ok(())
}

/// Returns the new run.
fn read_during_upload(server: &Server, views: &[String], files: &[PathBuf]) -> Result<String> {
    let is_done = AtomicBool::new(false);
    let read = |reader: usize| {
        std::thread::sleep(PAUSE * reader as u32 / READERS as u32);
        let turns = views
            .iter()
            .cycle()
            .skip(reader)
            .enumerate()
            .take_while(|&(turn, _)| turn == 0 || !is_done.load(Ordering::Relaxed));
        turns
            .map(|(_, view)| server.get(view).ok().map(|(time, _)| time))
            .inspect(|_| std::thread::sleep(PAUSE))
            .collect::<Vec<_>>()
    };
    let (uploaded, outcomes): (_, Vec<Option<f64>>) = std::thread::scope(|scope| {
        let readers: Vec<_> = (0..READERS).map(|reader| scope.spawn(move || read(reader))).collect();
        let uploaded = server.upload(files);
        is_done.store(true, Ordering::Relaxed);
        (
            uploaded,
            readers
                .into_iter()
                .flat_map(|reader| reader.join().expect("no reader panics"))
                .collect(),
        )
    });
    let mut times: Vec<f64> = outcomes.iter().flatten().copied().collect();
    let (errors, slow) = (outcomes.len() - times.len(), percentile(&mut times, 0.95));
    println!(
        "\n{READERS} readers during an upload: {} views, {errors} errors, 95% within {slow:.0} ms",
        outcomes.len()
    );
    Ok(uploaded?.0)
}
