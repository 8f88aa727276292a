//! Prepares files for the store while they arrive: each byte is parsed, hashed and compressed in one
//! pass, so an upload is ready almost as soon as its last byte is in.

use std::collections::HashMap;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thunkscope_analysis::{Origin, ReadFile, References, Refusal, read_file};
use thunkscope_formats::WithoutEnvironment;

use super::names::{FileNames, relative_path};
use super::sources::{Arrived, belonging};
use super::spool::{SpoolWriter, Spooled};
use super::unpack::{Plain, Unpacker, Visit};
use super::walk::{files_under, is_in_skipped_folder};
use super::{Budget, IntakeError, Remark, nothing_readable, useless};

#[derive(Serialize, Deserialize)]
pub struct StagedFile {
    pub path: String,
    pub hash: String,
    pub bytes: u64,
    pub arrival: u32,
    /// Whether it takes the place of the run's file of this path.
    pub is_replacement: bool,
    pub compressed: Spooled,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Staged {
    pub files: Vec<StagedFile>,
    pub remarks: Vec<Remark>,
    /// How many sources were found that nothing refers to.
    pub unreferred_sources: usize,
    /// The names, without folders or extensions, of the sources that the run refers to.
    pub wanted_sources: Vec<String>,
    /// The folder that all files are in, or else the program that they are about.
    pub suggested_title: String,
}

/// A file that the run has already.
pub struct HeldFile {
    pub read: ReadFile,
    pub hash: String,
    pub bytes: u64,
}

pub struct Stage {
    budget: Budget,
    scratch: PathBuf,
    spool: SpoolWriter,
    held: Vec<HeldFile>,
    arrived: Vec<(StagedFile, Arrived)>,
    remarks: Vec<Remark>,
}

impl Stage {
    const MAX_REMARKS: usize = 200;

    pub fn new(max_bytes: u64, spool: &Path) -> Self {
        Self {
            budget: Budget::new(max_bytes),
            scratch: spool.parent().unwrap_or(spool).to_owned(),
            spool: SpoolWriter::new(spool),
            held: Vec::new(),
            arrived: Vec::new(),
            remarks: Vec::new(),
        }
    }

    /// The files that a run already has count against its limits.
    pub fn hold(&mut self, file: HeldFile) -> Result<(), IntakeError> {
        self.budget.spend(file.bytes, 1)?;
        self.held.push(file);
        Ok(())
    }

    /// A file with a folder in its name counts as found in that folder, and may be unrelated.
    pub fn add(&mut self, name: &str, reader: &mut dyn Read) -> Result<(), IntakeError> {
        let name = relative_path(name);
        let origin = if name.contains('/') {
            Origin::Found
        } else {
            Origin::Named
        };
        if !is_in_skipped_folder(&name) {
            self.unpack(origin, |unpacker, visit| unpacker.unpack(&name, reader, visit))?;
        }
        Ok(())
    }

    /// Takes what a command line names. Files go by their paths below the folder that holds each.
    pub fn add_paths(&mut self, paths: &[PathBuf]) -> Result<(), IntakeError> {
        let (inputs, remarks) = files_under(paths);
        self.remarks.extend(remarks);
        for input in inputs {
            let files_before = self.arrived.len();
            let remarks_before = self.remarks.len();
            let name = relative_path(&input.short_name);
            self.unpack(input.origin, |unpacker, visit| {
                unpacker.unpack_opened(&name, input.open(), visit)
            })?;
            if input.origin == Origin::Named && self.arrived.len() == files_before {
                return Err(useless(&input.name(), &self.remarks[remarks_before..]));
            }
        }
        Ok(())
    }

    fn unpack(
        &mut self,
        origin: Origin,
        unpack: impl FnOnce(&Unpacker, &mut Visit) -> Result<Vec<Remark>, IntakeError>,
    ) -> Result<(), IntakeError> {
        let mut visit = |mut plain: Plain| match keep(&mut plain, &mut self.spool)? {
            Ok(Kept { file, read, remark }) => {
                self.remarks
                    .extend(remark.map(|remark| Remark::new(plain.name, remark)));
                self.arrived.push((file, Arrived::new(read, &plain)));
                Ok(Ok(()))
            }
            Err(refusal) => Ok(Err(refusal)),
        };
        let refused = unpack(&Unpacker::new(&self.budget, &self.scratch, origin), &mut visit)?;
        self.remarks.extend(refused);
        Ok(())
    }

    /// What is to be stored, and all that the run then has, as it was read. With `replaces`, a file
    /// takes the place of a held one of its path, and is not kept beside it.
    pub fn finish(self, replaces: bool) -> Result<(Staged, Vec<ReadFile>), IntakeError> {
        let Self {
            mut held,
            arrived,
            mut remarks,
            ..
        } = self;
        remarks.truncate(Self::MAX_REMARKS);
        let belongs = belonging(
            &arrived.iter().map(|(_, arrived)| arrived).collect_vec(),
            &held.iter().map(|file| &file.read).collect_vec(),
        );
        let unreferred_sources = belongs.iter().filter(|&&belongs| !belongs).count();
        // Sending nothing to a run is how the page asks which sources it wants.
        let is_question = arrived.is_empty() && remarks.is_empty() && !held.is_empty();
        if unreferred_sources == arrived.len() && !is_question {
            return Err(nothing_readable(&remarks, unreferred_sources));
        }
        let kept = arrived.into_iter().zip(belongs).filter(|(_, belongs)| *belongs);
        let kept = kept.map(|((file, arrived), _)| (file, arrived.read)).collect_vec();

        let next_arrival = held.iter().map(|file| file.read.arrival + 1).max().unwrap_or(0);
        let mut replaced: HashMap<String, u32> = HashMap::new();
        if replaces {
            let hashes: HashMap<&str, &str> = kept.iter().map(|(file, _)| (&*file.path, &*file.hash)).collect();
            let gone = held.extract_if(.., |file| {
                hashes.get(&*file.read.name).is_some_and(|&hash| hash != file.hash)
            });
            replaced.extend(gone.map(|file| (file.read.name, file.read.arrival)));
        }
        let mut names = FileNames::default();
        for file in &held {
            names.claim(&file.read.name, &file.hash);
        }

        let mut staged = Staged {
            remarks,
            unreferred_sources,
            ..Staged::default()
        };
        let mut run_files = held.into_iter().map(|file| file.read).collect_vec();
        for (file, mut read) in kept {
            let Some(path) = names.claim(&file.path, &file.hash) else {
                // The run has it already, but the store's copy may be damaged.
                staged.files.push(file);
                continue;
            };
            let inherited_arrival = replaced.get(&path).copied();
            read.name.clone_from(&path);
            read.arrival = inherited_arrival.unwrap_or(next_arrival);
            let is_replacement = inherited_arrival.is_some();
            staged.files.push(StagedFile {
                path,
                arrival: read.arrival,
                is_replacement,
                ..file
            });
            run_files.push(read);
        }
        staged.wanted_sources = References::of(&run_files).stems();
        staged.suggested_title = suggested_title(&run_files);
        Ok((staged, run_files))
    }

    /// All that a run has, when nothing is added to it.
    pub fn into_held(self) -> Vec<ReadFile> {
        self.held.into_iter().map(|file| file.read).collect()
    }
}

fn suggested_title(files: &[ReadFile]) -> String {
    let mut folders = files
        .iter()
        .map(|file| file.name.split_once('/').map(|(folder, _)| folder));
    let folder = folders.all_equal_value().ok().flatten();
    let program = || files.iter().find_map(ReadFile::program);
    let first = files.first().map(|file| &*file.name);
    folder.or_else(program).or(first).unwrap_or("run").to_owned()
}

struct Kept {
    file: StagedFile,
    read: ReadFile,
    /// How it differs from what was sent.
    remark: Option<&'static str>,
}

/// The outer error is the disk's; the inner one is the file's.
fn keep(plain: &mut Plain, spool: &mut SpoolWriter) -> io::Result<Result<Kept, Refusal>> {
    let mut content = WithoutEnvironment::new(&mut *plain.content);
    let mut kept = match spool_while_reading(plain.name, &mut content, plain.origin, spool)? {
        Ok(kept) => kept,
        refused => return Ok(refused),
    };
    if content.was_blanked() {
        kept.remark = Some("held the program's environment variables, which were blanked before it was stored");
    }
    let Some(excerpt) = kept.read.excerpt.take() else {
        return Ok(Ok(kept));
    };

    // It is read again, so that what is analysed is what is stored.
    let mut text = Vec::new();
    excerpt.write(spool.reread(kept.file.compressed)?, &mut text)?;
    drop((kept, excerpt));
    let cut_down = spool_while_reading(plain.name, &mut &text[..], Origin::Named, spool)?;
    Ok(cut_down.map(|kept| Kept {
        remark: Some("is a log, of which only GHC's own lines were kept"),
        ..kept
    }))
}

fn spool_while_reading(
    name: &str,
    reader: &mut dyn Read,
    origin: Origin,
    spool: &mut SpoolWriter,
) -> io::Result<Result<Kept, Refusal>> {
    let mut compressor = spool.start()?;
    let mut tee = Tee {
        reader,
        hasher: blake3::Hasher::new(),
        compressor: &mut compressor,
        disk_error: None,
    };
    // A reader may stop early, at text that is not part of its file.
    let read =
        read_file(name, &mut tee, origin).and_then(|read| Ok(io::copy(&mut tee, &mut io::sink()).map(|_| read)?));
    if let Some(error) = tee.disk_error {
        return Err(error);
    }
    let read = match read {
        Ok(read) => read,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let hash = tee.hasher.finalize().to_string();
    let bytes = tee.hasher.count();
    let end = compressor.finish()?.stream_position()?;
    let compressed = spool.keep(end);
    let file = StagedFile {
        path: name.to_owned(),
        hash,
        bytes,
        arrival: 0,
        is_replacement: false,
        compressed,
    };
    Ok(Ok(Kept {
        file,
        read,
        remark: None,
    }))
}

struct Tee<'a> {
    reader: &'a mut dyn Read,
    hasher: blake3::Hasher,
    compressor: &'a mut dyn Write,
    /// Kept aside, or a full disk would pass for a damaged file.
    disk_error: Option<io::Error>,
}

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.compressor
            .write_all(&buffer[..count])
            .map_err(|error| self.disk_error.insert(error).kind())?;
        Ok(count)
    }
}
