//! Times a thunkscope binary on a folder of profiles: each command beside the peers that are
//! installed, and then each API call and page with the whole folder as one run.
//!
//! ```text
//! cargo build --release && cargo run --release --example benchmark -- target/release/thunkscope FOLDER
//! ```
//!
//! It needs GNU `time` for peak memory, and `timeout`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use reqwest::blocking::Client;
use reqwest::blocking::multipart::{Form, Part};

const TOKEN: &str = "benchmark";
const READERS: usize = 50;
/// Between one reader's clicks.
const PAUSE: Duration = Duration::from_secs(1);

/// By a file's extension: our arguments, and each peer as a program and a shell command on `$1`.
type Contest = (&'static str, &'static str, &'static [(&'static str, &'static str)]);
const CONTESTS: [Contest; 5] = [
    ("hp", "export --format heap-svg", &[("hp2ps", r#"hp2ps -c < "$1""#)]),
    (
        "prof",
        "export --format flame-svg",
        &[("inferno-flamegraph", r#"inferno-collapse-ghcprof --bytes "$1" | inferno-flamegraph"#)],
    ),
    ("eventlog", "export --format heap-svg", &[("eventlog2html", r#"eventlog2html -o /dev/null "$1""#)]),
    ("dump-simpl", "report", &[]),
    ("log", "report", &[]),
];

fn main() -> Result<()> {
    let [_, binary, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: benchmark BINARY FOLDER")
    };
    let files =
        walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    let files: Vec<PathBuf> = files.filter(|path| path.is_file()).collect();
    commands(binary, folder, &files)?;
    serving(binary, &files)
}

fn percentile(times: &mut [f64], part: f64) -> f64 {
    times.sort_by(f64::total_cmp);
    times[((times.len() - 1) as f64 * part).round() as usize]
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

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

fn commands(binary: &str, folder: &str, files: &[PathBuf]) -> Result<()> {
    let is_installed = |program| {
        Command::new("sh").args(["-c", "command -v \"$0\"", program]).output().is_ok_and(|found| found.status.success())
    };
    for (extension, ours, peers) in CONTESTS {
        let candidates = files.iter().filter(|file| file.extension().is_some_and(|own| own == extension));
        let Some(file) = candidates.max_by_key(|file| file.metadata().map_or(0, |own| own.len())) else { continue };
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

struct Server {
    child: Child,
    origin: String,
    client: Client,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Notes when it was last read from.
struct Stamped(std::fs::File, Arc<Mutex<Instant>>);

impl Read for Stamped {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        *self.1.lock().expect("no holder panics") = Instant::now();
        self.0.read(buffer)
    }
}

impl Server {
    fn start(binary: &str, data: &Path) -> Result<Self> {
        let mut command = Command::new(binary);
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--log", "warn", "--data"])
            .arg(data)
            .env("THUNKSCOPE_ADMIN_TOKEN", TOKEN);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(child.stdout.as_mut().context("no output")?).lines().map_while(Result::ok);
        let origin = lines
            .find_map(|line| Some(line.trim().split_once("/sign-in")?.0.to_owned()))
            .context("the server did not start")?;
        Ok(Self { child, origin, client: Client::builder().no_proxy().timeout(None).build()? })
    }

    fn get(&self, path: &str) -> Result<(f64, Vec<u8>)> {
        let started = Instant::now();
        let body =
            self.client.get(format!("{}{path}", self.origin)).bearer_auth(TOKEN).send()?.error_for_status()?.bytes()?;
        Ok((milliseconds(started), body.into()))
    }

    /// Returns the run's path, and when the last byte was sent.
    fn upload(&self, files: &[PathBuf]) -> Result<(String, Instant)> {
        let (mut form, last_read) = (Form::new(), Arc::new(Mutex::new(Instant::now())));
        for file in files {
            let part = Part::reader_with_length(
                Stamped(std::fs::File::open(file)?, last_read.clone()),
                file.metadata()?.len(),
            );
            form = form.part("file", part.file_name(file.display().to_string()));
        }
        let request = self.client.post(format!("{}/api/v1/projects/benchmark/runs", self.origin)).bearer_auth(TOKEN);
        let path = request.multipart(form).send()?.error_for_status()?.headers()["location"].to_str()?.to_owned();
        Ok((path, *last_read.lock().expect("no holder panics")))
    }

    /// The first link to each of the run's pages, found by following links from its overview.
    fn views(&self, run: &str) -> Result<Vec<String>> {
        let (mut found, mut pending) = (BTreeMap::from([(run.to_owned(), run.to_owned())]), vec![run.to_owned()]);
        while let Some(page) = pending.pop() {
            let html = String::from_utf8(self.get(&page)?.1)?.replace("&#38;", "&");
            for link in html
                .split(" href=\"")
                .filter_map(|rest| rest.split(['"', '#']).next())
                .filter(|link| link.starts_with(run))
            {
                found.entry(link.split('?').next().unwrap_or(link).to_owned()).or_insert_with(|| {
                    pending.push(link.to_owned());
                    link.to_owned()
                });
            }
        }
        let variants = [
            "search?q=e",
            "flame?invert=true",
            "flame?fold=true&search=e",
            "heap?from=0.01",
            "heap?filter=e",
            "centres?sort=inherited",
        ];
        Ok(found.into_values().chain(variants.map(|view| format!("{run}/{view}"))).collect())
    }
}

fn serving(binary: &str, files: &[PathBuf]) -> Result<()> {
    let data = tempfile::tempdir()?;
    let (server, started) = (Server::start(binary, data.path())?, Instant::now());
    let (run, last_byte) = server.upload(files)?;
    server.get(&run)?;
    println!(
        "\nUpload and overview: {:.0} ms, of which {:.0} ms after the last byte",
        milliseconds(started),
        milliseconds(last_byte)
    );
    drop(server);
    let server = Server::start(binary, data.path())?;
    println!("First view after a restart: {:.0} ms\n", server.get(&run)?.0);

    let views = server.views(&run)?;
    let calls = ["report", "export?format=heap-svg", "export?format=flame-svg", "export?format=csv"]
        .map(|call| format!("/api/v1{run}/{call}"));
    println!("  {:<34}{:>12}{:>12}{:>10}", "", "median", "95%", "size");
    for path in views.iter().chain(&calls) {
        let Ok(size) = server.get(path).map(|(_, body)| body.len()) else { continue };
        let mut times = (0..if calls.contains(path) { 3 } else { 20 })
            .map(|_| Ok(server.get(path)?.0))
            .collect::<Result<Vec<_>>>()?;
        let name: String = path.replace(&run, "…").chars().take(33).collect();
        println!(
            "  {name:<34}{:>9.1} ms{:>9.1} ms{:>7} kB",
            percentile(&mut times, 0.5),
            percentile(&mut times, 0.95),
            size / 1000
        );
    }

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
    let outcomes: Vec<Option<f64>> = std::thread::scope(|scope| {
        let readers: Vec<_> = (0..READERS).map(|reader| scope.spawn(move || read(reader))).collect();
        let uploaded = server.upload(files);
        is_done.store(true, Ordering::Relaxed);
        uploaded.map(|_| readers.into_iter().flat_map(|reader| reader.join().expect("no reader panics")).collect())
    })?;
    let mut times: Vec<f64> = outcomes.iter().flatten().copied().collect();
    let errors = outcomes.len() - times.len();
    println!(
        "\n{READERS} readers during an upload: {} views, {errors} errors, 95% within {:.0} ms",
        outcomes.len(),
        percentile(&mut times, 0.95)
    );
    Ok(())
}
