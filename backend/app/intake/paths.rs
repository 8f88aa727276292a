//! Reads the files and folders named on a command line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use thunkscope_analysis::{ReadFile, Refusal, Run, read_file};
use walkdir::WalkDir;

use super::unpack::{Found, Plain, Unpacker};
use super::{Budget, IntakeError, Remark, nothing_readable};

pub struct Input {
    pub path: PathBuf,
    /// Whether it was named outright, and so must be readable.
    pub named: bool,
    /// Its path without the folders above what was named, which are nobody else's business.
    pub short_name: String,
}

impl Input {
    pub fn name(&self) -> String {
        self.path.strip_prefix(".").unwrap_or(&self.path).to_string_lossy().into_owned()
    }

    /// 0 for a pipe.
    pub fn size(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    /// `-` is standard input.
    pub fn open(&self) -> std::io::Result<Box<dyn Read>> {
        Ok(if self.path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(File::open(&self.path)?) })
    }
}

/// Every file under `paths`, once, in a fixed order.
pub fn files_under(paths: &[PathBuf]) -> Result<Vec<Input>, IntakeError> {
    let mut inputs = Vec::new();
    for path in paths {
        let short = |file: &Path| {
            let below = file.strip_prefix(path.parent().unwrap_or(path)).unwrap_or(file);
            below.to_string_lossy().into_owned()
        };
        if !path.is_dir() {
            inputs.push(Input { short_name: short(path), path: path.clone(), named: true });
            continue;
        }
        for entry in
            WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry.map_err(|error| IntakeError::Unreadable(error.to_string()))?;
            inputs.extend(entry.path().is_file().then(|| Input {
                short_name: short(entry.path()),
                path: entry.into_path(),
                named: false,
            }));
        }
    }
    let mut seen = std::collections::HashSet::new();
    inputs.retain(|input| seen.insert(input.path.canonicalize().unwrap_or_else(|_| input.path.clone())));
    Ok(inputs)
}

/// The run, and the files that look like GHC's but could not be read.
pub fn read_paths(paths: &[PathBuf], max_bytes: u64) -> Result<(Run, Vec<Remark>), IntakeError> {
    let (budget, scratch) = (Budget::new(max_bytes), std::env::temp_dir());
    let unpacker = Unpacker { budget: &budget, scratch: &scratch };
    let outcomes: Vec<_> =
        files_under(paths)?.par_iter().map(|input| read_input(input, &unpacker)).collect::<Result<_, _>>()?;
    let (files, refused): (Vec<Vec<ReadFile>>, Vec<Vec<Remark>>) = outcomes.into_iter().unzip();
    let (files, refused): (Vec<ReadFile>, _) = (files.into_iter().flatten().collect(), refused.concat());
    if files.is_empty() { Err(nothing_readable(&refused)) } else { Ok((Run::link(files), refused)) }
}

fn read_input(input: &Input, unpacker: &Unpacker) -> Result<(Vec<ReadFile>, Vec<Remark>), IntakeError> {
    let (mut files, mut refused) = (Vec::new(), Vec::new());
    let mut visit = |found: Found| {
        match found {
            Found::Cut(remark) => refused.push(remark),
            Found::Plain(Plain { name, in_archive, content }) => {
                match content.and_then(|reader| read_file(name, reader)) {
                    Ok(file) => files.push(file),
                    Err(Refusal::Unrelated(_)) if in_archive || !input.named => {}
                    Err(refusal) => {
                        refused.push(Remark { path: name.to_owned(), remark: format!("not read, because {refusal}") })
                    }
                }
            }
        }
        Ok(())
    };
    let name = input.name();
    match input.open() {
        Ok(mut reader) => unpacker.unpack(&name, &mut reader, input.size(), &mut visit)?,
        Err(error) => visit(Found::Plain(Plain { name: &name, in_archive: false, content: Err(error.into()) }))?,
    }
    if input.named && files.is_empty() {
        refused.extend(
            refused
                .is_empty()
                .then(|| Remark { path: name, remark: "it holds no profile, dump or Haskell source".to_owned() }),
        );
        return Err(nothing_readable(&refused));
    }
    Ok((files, refused))
}
