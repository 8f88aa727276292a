//! Prepares files for the store while they arrive: each byte is parsed, hashed and compressed in one
//! pass, so an upload is ready almost as soon as its last byte is in.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use itertools::Itertools;
use thunkscope_analysis::{ReadFile, Refusal, read_file};
use thunkscope_formats::WithoutEnvironment;

use super::paths::files_under;
use super::spool::{Spool, Spooled};
use super::unpack::{Found, Plain, Unpacker, relative_path};
use super::{Budget, IntakeError, Remark, nothing_readable};

pub struct StagedFile {
    pub path: String,
    pub hash: String,
    pub bytes: u64,
    pub compressed: Spooled,
}

#[derive(Default)]
pub struct Staged {
    pub files: Vec<StagedFile>,
    /// What each of `files` was read as.
    pub read: Vec<ReadFile>,
    pub remarks: Vec<Remark>,
}

impl Staged {
    /// Keeps the file if it is of use, and returns what its sender should be told.
    fn take(
        &mut self,
        Plain { name, in_archive, content }: Plain,
        named: bool,
        spool: &mut Spool,
    ) -> io::Result<Option<Remark>> {
        let outcome = match content.map(WithoutEnvironment::new) {
            Ok(mut reader) => keep(name, &mut reader, spool)?.map(|kept| (kept, reader.was_blanked())),
            Err(refusal) => Err(refusal),
        };
        let remark = match outcome {
            Ok(((file, read), was_blanked)) => {
                self.files.push(file);
                self.read.push(read);
                was_blanked.then(|| {
                    "held the program's environment variables, which were blanked before it was stored".to_owned()
                })
            }
            Err(Refusal::Unrelated(_)) if in_archive || !named => None,
            Err(refusal) => Some(format!("not kept, because {refusal}")),
        };
        Ok(remark.map(|remark| Remark { path: name.to_owned(), remark }))
    }

    /// The folder that all files are in, or else the program that they are about.
    pub fn suggested_title(&self) -> String {
        let folder = self
            .files
            .iter()
            .map(|file| file.path.split_once('/').map(|(folder, _)| folder))
            .all_equal_value()
            .ok()
            .flatten();
        let first = self.files.first().map(|file| &*file.path);
        folder.or_else(|| self.read.iter().find_map(ReadFile::program)).or(first).unwrap_or("run").to_owned()
    }
}

pub struct Stage {
    budget: Budget,
    scratch: PathBuf,
    /// Made for the first file, so that a listing of the scratch folder does not find it.
    spool: Option<Spool>,
    staged: Staged,
}

impl Stage {
    const MAX_REMARKS: usize = 200;

    pub fn new(budget: Budget, scratch: PathBuf) -> Self {
        Self { budget, scratch, spool: None, staged: Staged::default() }
    }

    /// A file with a folder in its name counts as found in that folder, and may be unrelated.
    pub fn add(&mut self, name: &str, reader: &mut dyn Read) -> Result<(), IntakeError> {
        self.add_as(name, reader, 0, !relative_path(name).contains('/'))
    }

    /// A file that was `named` outright gets a remark if it is of no use.
    fn add_as(&mut self, name: &str, reader: &mut dyn Read, size: u64, named: bool) -> Result<(), IntakeError> {
        let Self { budget, scratch, spool, staged } = self;
        let spool = match spool {
            Some(spool) => spool,
            None => spool.insert(Spool::new_in(scratch)?),
        };
        Unpacker { budget, scratch }.unpack(&relative_path(name), reader, size, &mut |found| {
            let remark = match found {
                Found::Cut(remark) => Some(remark),
                Found::Plain(plain) => staged.take(plain, named, spool)?,
            };
            staged.remarks.extend(remark.filter(|_| staged.remarks.len() < Self::MAX_REMARKS));
            Ok(())
        })
    }

    /// Takes what a command line names. Files go by their paths below the folder that holds each.
    pub fn add_paths(&mut self, paths: &[PathBuf]) -> Result<(), IntakeError> {
        for input in files_under(paths)? {
            let (name, before) = (input.name(), self.staged.files.len());
            let mut reader = input.open().map_err(|error| IntakeError::Unreadable(format!("{name}: {error}")))?;
            self.add_as(&input.short_name, &mut reader, input.size(), input.named)?;
            if input.named && self.staged.files.len() == before {
                return Err(self.refusal_of(&name));
            }
        }
        Ok(())
    }

    /// Why the file that was added last is of no use.
    fn refusal_of(&self, name: &str) -> IntakeError {
        let cause =
            self.staged.remarks.last().map_or("it holds no profile, dump or Haskell source", |last| &last.remark);
        IntakeError::Unreadable(format!("{name}: {cause}"))
    }

    pub fn finish(self) -> Result<Staged, IntakeError> {
        if self.staged.files.is_empty() { Err(nothing_readable(&self.staged.remarks)) } else { Ok(self.staged) }
    }
}

/// The outer error is the disk's; the inner one is the file's.
fn keep(name: &str, reader: &mut dyn Read, spool: &mut Spool) -> io::Result<Result<(StagedFile, ReadFile), Refusal>> {
    let mut compressor = spool.start()?;
    let mut tee = Tee { reader, hasher: blake3::Hasher::new(), compressor: &mut compressor, disk_error: None };
    // A reader may stop early, at text that is not part of its file.
    let read = read_file(name, &mut tee).and_then(|read| Ok(io::copy(&mut tee, &mut io::sink()).map(|_| read)?));
    if let Some(error) = tee.disk_error {
        return Err(error);
    }
    let (hash, bytes) = (tee.hasher.finalize().to_string(), tee.hasher.count());
    match read {
        Ok(read) => {
            compressor.finish()?;
            Ok(Ok((StagedFile { path: name.to_owned(), hash, bytes, compressed: spool.keep()? }, read)))
        }
        Err(refusal) => Ok(Err(refusal)),
    }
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
        self.compressor.write_all(&buffer[..count]).map_err(|error| self.disk_error.insert(error).kind())?;
        Ok(count)
    }
}
