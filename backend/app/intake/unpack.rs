//! Opens compressed files and archives, recognised by content. Nothing is written under a member's
//! own name, so no member can escape anywhere.

use std::io::{self, Read, Seek};
use std::path::Path;

use thunkscope_analysis::Refusal;

use super::{Budget, IntakeError, Remark};

/// Enough for `run.zip/profiles.tar.gz/a.hp.zst`, and an end to archives that contain themselves.
const MAX_NESTING: u8 = 6;

/// A file that is neither compressed nor an archive.
pub struct Plain<'a> {
    /// `run.zip/hT.hp` for a member, and `hT.hp` for `hT.hp.gz`.
    pub name: &'a str,
    pub in_archive: bool,
    pub content: Result<&'a mut dyn Read, Refusal>,
}

pub enum Found<'a> {
    Plain(Plain<'a>),
    /// What was wrong with a wrapping, whose sound part has been read.
    Cut(Remark),
}

pub type Visit<'a> = dyn FnMut(Found) -> Result<(), IntakeError> + 'a;

pub struct Unpacker<'a> {
    pub budget: &'a Budget,
    /// For zip files, whose index is at their end.
    pub scratch: &'a Path,
}

impl Unpacker<'_> {
    pub fn unpack(&self, name: &str, reader: &mut dyn Read, visit: &mut Visit) -> Result<(), IntakeError> {
        self.budget.spend(0, 1)?;
        self.open(name, reader, 0, false, visit)
    }

    fn open(
        &self,
        name: &str,
        reader: &mut dyn Read,
        nesting: u8,
        in_archive: bool,
        visit: &mut Visit,
    ) -> Result<(), IntakeError> {
        let mut head = Vec::new();
        let outcome = reader.take(512).read_to_end(&mut head).map_err(Failure::Damage).and_then(|_| {
            let mut whole = head.chain(reader);
            let mut inside = |decoder: &mut dyn Read| {
                let mut decoder = UpToCut { decoder, is_cut: false };
                self.open(&decompressed_name(name), &mut decoder, nesting + 1, in_archive, visit)?;
                let remark = "the compressed file is cut short, and is read as far as it goes".to_owned();
                if decoder.is_cut {
                    visit(Found::Cut(Remark { path: name.to_owned(), remark }))?;
                }
                Ok(())
            };
            match head[..] {
                _ if nesting > MAX_NESTING => {
                    Err(io::Error::other(format!("archives nest deeper than the limit of {MAX_NESTING}")).into())
                }
                [0x1f, 0x8b, ..] => inside(&mut flate2::read::MultiGzDecoder::new(whole)),
                [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                    inside(&mut zstd::Decoder::new(whole)?)
                }
                [b'P', b'K', 3, 4, ..] => self.zip(name, &mut whole, nesting, visit),
                _ if head.get(257..262) == Some(b"ustar") => self.tar(name, &mut whole, nesting, visit),
                _ => Ok(visit(Found::Plain(Plain { name, in_archive, content: Ok(&mut self.metered(whole)) }))?),
            }
        });
        self.budget.spend(0, 0)?;
        match outcome {
            Ok(()) => Ok(()),
            Err(Failure::Fatal(error)) => Err(error),
            Err(Failure::Damage(error)) => visit(Found::Plain(Plain { name, in_archive, content: Err(error.into()) })),
        }
    }

    fn zip(&self, name: &str, reader: &mut dyn Read, nesting: u8, visit: &mut Visit) -> Result<(), Failure> {
        let mut copy = tempfile::tempfile_in(self.scratch).map_err(IntakeError::Disk)?;
        io::copy(&mut self.metered(reader), &mut copy)?;
        copy.rewind()?;
        let mut archive = zip::ZipArchive::new(io::BufReader::new(copy)).map_err(io::Error::from)?;
        for index in 0..archive.len() {
            let path = archive.name_for_index(index).unwrap_or_default().to_owned();
            if !path.ends_with('/') {
                self.member(name, &path, &mut archive.by_index(index).map_err(io::Error::from)?, nesting, visit)?;
            }
        }
        Ok(())
    }

    fn tar(&self, name: &str, reader: &mut dyn Read, nesting: u8, visit: &mut Visit) -> Result<(), Failure> {
        for entry in tar::Archive::new(reader).entries()? {
            let mut entry = entry?;
            // What is skipped has to be decompressed all the same.
            if entry.header().entry_type().is_file() {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.member(name, &path, &mut entry, nesting, visit)?;
            }
            self.budget.spend(512, 0)?;
            io::copy(&mut self.metered(entry), &mut io::sink())?;
        }
        Ok(())
    }

    fn member(
        &self,
        archive: &str,
        path: &str,
        reader: &mut dyn Read,
        nesting: u8,
        visit: &mut Visit,
    ) -> Result<(), IntakeError> {
        self.budget.spend(0, 1)?;
        self.open(&format!("{archive}/{}", relative_path(path)), reader, nesting + 1, true, visit)
    }

    fn metered<R: Read>(&self, reader: R) -> Metered<'_, R> {
        Metered { reader, budget: self.budget }
    }
}

enum Failure {
    /// This file ends here; others may still be read.
    Damage(io::Error),
    Fatal(IntakeError),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Damage(error)
    }
}

impl From<IntakeError> for Failure {
    fn from(error: IntakeError) -> Self {
        Self::Fatal(error)
    }
}

struct Metered<'a, R> {
    reader: R,
    budget: &'a Budget,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.budget.spend(count as u64, 0).map_err(io::Error::other)?;
        Ok(count)
    }
}

/// Ends where a compressed stream does, so that a download that broke off still gives what it holds.
struct UpToCut<'a> {
    decoder: &'a mut dyn Read,
    is_cut: bool,
}

impl Read for UpToCut<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_cut {
            return Ok(0);
        }
        self.decoder.read(buffer).or_else(|error| {
            self.is_cut = error.kind() == io::ErrorKind::UnexpectedEof;
            if self.is_cut { Ok(0) } else { Err(error) }
        })
    }
}

fn decompressed_name(name: &str) -> String {
    let stripped = [".gz", ".zst", ".zstd"].iter().find_map(|extension| name.strip_suffix(extension));
    stripped.unwrap_or(name).to_owned()
}

/// A path as a sender gave it, made relative, with forward slashes and nothing unprintable.
pub fn relative_path(path: &str) -> String {
    let printable = path[..path.floor_char_boundary(1000)].replace(char::is_control, "");
    let parts: Vec<&str> = printable.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | "..")).collect();
    if parts.is_empty() { "unnamed".to_owned() } else { parts.join("/") }
}
