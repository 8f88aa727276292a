//! A server of the binary under test, and a client for it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use reqwest::blocking::Client;
use reqwest::blocking::multipart::{Form, Part};

use crate::milliseconds;

const TOKEN: &str = "benchmark";

pub struct Server {
    child: Child,
    origin: String,
    /// Signs a browser in.
    pub link: String,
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
    pub fn start(binary: &str, data: &Path, flags: &[&str]) -> Result<Self> {
        let mut command = Command::new(binary);
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--log", "warn", "--data"])
            .arg(data)
            .args(flags)
            .env("THUNKSCOPE_ADMIN_TOKEN", TOKEN);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let mut lines = BufReader::new(child.stdout.as_mut().context("no output")?)
            .lines()
            .map_while(Result::ok);
        let link = lines
            .find(|line| line.contains("/sign-in"))
            .context("the server did not start")?
            .trim()
            .to_owned();
        let origin = link.split("/sign-in").next().unwrap_or_default().to_owned();
        Ok(Self {
            child,
            origin,
            link,
            client: Client::builder().no_proxy().timeout(None).build()?,
        })
    }

    pub fn get(&self, path: &str) -> Result<(f64, Vec<u8>)> {
        let started = Instant::now();
        let body = self
            .client
            .get(format!("{}{path}", self.origin))
            .bearer_auth(TOKEN)
            .send()?
            .error_for_status()?
            .bytes()?;
        Ok((milliseconds(started), body.into()))
    }

    /// The most that it has held at once, in MiB, as Linux tells.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kibibytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(kibibytes.context("no peak is given")?.parse::<u64>()? / 1024)
    }

    /// Returns the run's path, and when the last byte was sent.
    pub fn upload(&self, files: &[PathBuf]) -> Result<(String, Instant)> {
        let (mut form, last_read) = (Form::new(), Arc::new(Mutex::new(Instant::now())));
        for file in files {
            let part = Part::reader_with_length(
                Stamped(std::fs::File::open(file)?, last_read.clone()),
                file.metadata()?.len(),
            );
            form = form.part("file", part.file_name(file.display().to_string()));
        }
        let request = self
            .client
            .post(format!("{}/api/v1/projects/benchmark/runs", self.origin))
            .bearer_auth(TOKEN);
        let response = request.multipart(form).send()?;
        ensure!(
            response.status().is_success(),
            "the upload failed: {}",
            response.text()?
        );
        let path = response.headers()["location"].to_str()?.to_owned();
        Ok((path, *last_read.lock().expect("no holder panics")))
    }

    /// The first link to each of the run's pages, found by following links from its overview.
    pub fn views(&self, run: &str) -> Result<Vec<String>> {
        let (mut found, mut pending) = (BTreeMap::from([(run.to_owned(), run.to_owned())]), vec![run.to_owned()]);
        while let Some(page) = pending.pop() {
            let html = String::from_utf8(self.get(&page)?.1)?.replace("&#38;", "&");
            for link in html
                .split(" href=\"")
                .filter_map(|rest| rest.split(['"', '#']).next())
                .filter(|link| link.starts_with(run))
            {
                found
                    .entry(link.split('?').next().unwrap_or(link).to_owned())
                    .or_insert_with(|| {
                        pending.push(link.to_owned());
                        link.to_owned()
                    });
            }
        }
        let variants = [
            "search?q=e",
            "core?filter=e",
            "flame?focus=main",
            "tree?fold=true",
            "flame?invert=true",
            "flame?fold=true&search=e",
            "heap?from=0.01",
            "heap?filter=e",
            "centres?sort=inherited",
        ];
        Ok(found
            .into_values()
            .chain(variants.map(|view| format!("{run}/{view}")))
            .collect())
    }
}
