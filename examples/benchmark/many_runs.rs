//! A server with more runs than fit in its memory, and a project with a long history.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use crate::server::Server;
use crate::views::row;

/// Uploads the folder again and again, and then opens all those runs at once.
pub fn memory(binary: &str, files: &[PathBuf]) -> Result<()> {
    const RUNS: usize = 16;
    const LIMIT: &str = "512MiB";
    let data = tempfile::tempdir()?;
    let server = Server::start(binary, data.path(), &["--max-memory", LIMIT])?;
    let runs = (0..RUNS)
        .map(|_| Ok(server.upload(files)?.0))
        .collect::<Result<Vec<_>>>()?;
    let open = |run: &str| {
        ["", "/flame", "/heap", "/core"]
            .iter()
            .try_for_each(|page| server.get(&format!("{run}{page}")).map(drop))
    };
    runs.iter().try_for_each(|run| open(run))?;
    println!(
        "\nPeak memory with a limit of {LIMIT}: {} MiB after opening {RUNS} runs in turn",
        server.peak_memory()?
    );
    std::thread::scope(|scope| {
        let readers: Vec<_> = runs.iter().map(|run| scope.spawn(|| server.get(run))).collect();
        readers
            .into_iter()
            .try_for_each(|reader| reader.join().expect("no reader panics").map(drop))
    })?;
    println!("  and {} MiB after opening all at once", server.peak_memory()?);
    Ok(())
}

pub fn history(binary: &str) -> Result<()> {
    const RUNS: usize = 10_000;
    let build = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/nodups/9.10-auto");
    let (data, files) = (tempfile::tempdir()?, [build.join("prog.prof"), build.join("hc.hp")]);
    let server = Server::start(binary, data.path(), &[])?;
    (0..RUNS)
        .into_par_iter()
        .try_for_each(|_| server.upload(&files).map(drop))?;
    println!("\nA project of {RUNS} runs");
    let project = "/projects/benchmark";
    for query in ["", "?page=100", "?search=nothing", "?centre=Main.main"] {
        row(&server, project, &format!("{project}{query}"), 20)?;
    }
    row(&server, project, &format!("/api/v1{project}/runs"), 20)?;
    row(&server, project, "/", 20)
}
