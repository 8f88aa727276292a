//! Opens compressed files and archives, recognised by content. Nothing is written under a member's
//! own name, so no member can escape anywhere.

use std::io::{self, Read, Seek};
use std::path::Path;

use thunkscope_analysis::Refusal;

use super::compression::{Codec, decompressed_name};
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

/// Where a stream was found.
#[derive(Clone, Copy)]
struct Origin {
    nesting: u8,
    in_archive: bool,
    /// The least that it holds.
    size: u64,
}

impl Unpacker<'_> {
    /// `size` is 0 where it is not known.
    pub fn unpack(&self, name: &str, reader: &mut dyn Read, size: u64, visit: &mut Visit) -> Result<(), IntakeError> {
        self.budget.spend(0, 1)?;
        self.open(name, reader, Origin { nesting: 0, in_archive: false, size }, visit)
    }

    fn open(&self, name: &str, reader: &mut dyn Read, origin: Origin, visit: &mut Visit) -> Result<(), IntakeError> {
        let outcome = self.open_by_content(name, reader, origin, visit);
        self.budget.spend(0, 0)?;
        match outcome {
            Ok(()) => Ok(()),
            Err(Failure::Fatal(error)) => Err(error),
            Err(Failure::Damage(error)) => {
                visit(Found::Plain(Plain { name, in_archive: origin.in_archive, content: Err(error.into()) }))
            }
        }
    }

    fn open_by_content(
        &self,
        name: &str,
        reader: &mut dyn Read,
        origin: Origin,
        visit: &mut Visit,
    ) -> Result<(), Failure> {
        let Origin { nesting, in_archive, size } = origin;
        if nesting > MAX_NESTING {
            return Err(io::Error::other(format!("archives nest deeper than the limit of {MAX_NESTING}")).into());
        }
        let mut head = Vec::new();
        reader.take(512).read_to_end(&mut head)?;
        let mut whole = head.chain(reader);
        match Codec::of(&head) {
            Some(codec) if nesting == 0 => self.decompress(name, codec, whole, origin, visit),
            // A layer that was itself unpacked counts too, as it may be huge and yield nothing.
            Some(codec) => self.decompress(name, codec, self.budget.metered(whole, size), origin, visit),
            None if head.starts_with(b"PK\x03\x04") => self.zip(name, &mut whole, origin, visit),
            None if head.get(257..262) == Some(b"ustar") => self.tar(name, &mut whole, origin, visit),
            None => {
                Ok(visit(Found::Plain(Plain { name, in_archive, content: Ok(&mut self.budget.metered(whole, size)) }))?)
            }
        }
    }

    fn decompress(
        &self,
        name: &str,
        codec: Codec,
        reader: impl Read,
        origin: Origin,
        visit: &mut Visit,
    ) -> Result<(), Failure> {
        let (mut content, size) = codec.open(reader, self.budget.bytes_left().saturating_add(1))?;
        self.open(
            &decompressed_name(name),
            &mut content,
            Origin { nesting: origin.nesting + 1, size, ..origin },
            visit,
        )?;
        if content.is_cut {
            let remark = "the compressed file is cut short, and is read as far as it goes".to_owned();
            visit(Found::Cut(Remark { path: name.to_owned(), remark }))?;
        }
        Ok(())
    }

    fn zip(&self, name: &str, reader: &mut dyn Read, origin: Origin, visit: &mut Visit) -> Result<(), Failure> {
        let mut copy = tempfile::tempfile_in(self.scratch).map_err(IntakeError::Disk)?;
        io::copy(&mut self.budget.metered(reader, origin.size), &mut copy)?;
        copy.rewind()?;
        let mut archive = zip::ZipArchive::new(io::BufReader::new(copy)).map_err(io::Error::from)?;
        for index in 0..archive.len() {
            let path = archive.name_for_index(index).unwrap_or_default().to_owned();
            if !path.ends_with('/') {
                let mut entry = archive.by_index(index).map_err(io::Error::from)?;
                let origin = Origin { size: entry.size(), ..origin };
                self.member(name, &path, &mut entry, origin, visit)?;
            }
        }
        Ok(())
    }

    /// What is skipped in a tar file has to be decompressed all the same, so all of it counts.
    fn tar(&self, name: &str, reader: &mut dyn Read, origin: Origin, visit: &mut Visit) -> Result<(), Failure> {
        self.budget.expect(origin.size)?;
        for entry in tar::Archive::new(reader).entries()? {
            let mut entry = entry?;
            self.budget.spend(512, 0).and_then(|()| self.budget.expect(entry.size()))?;
            if entry.header().entry_type().is_file() {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.member(name, &path, &mut entry, Origin { size: 0, ..origin }, visit)?;
            }
            io::copy(&mut self.budget.metered(entry, 0), &mut io::sink())?;
        }
        Ok(())
    }

    fn member(
        &self,
        archive: &str,
        path: &str,
        reader: &mut dyn Read,
        origin: Origin,
        visit: &mut Visit,
    ) -> Result<(), IntakeError> {
        self.budget.spend(0, 1)?;
        let origin = Origin { nesting: origin.nesting + 1, in_archive: true, ..origin };
        self.open(&format!("{archive}/{}", relative_path(path)), reader, origin, visit)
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

/// A path as a sender gave it, made relative, with forward slashes and nothing unprintable.
pub fn relative_path(path: &str) -> String {
    let printable = path[..path.floor_char_boundary(1000)].replace(char::is_control, "");
    let parts: Vec<&str> = printable.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | "..")).collect();
    if parts.is_empty() { "unnamed".to_owned() } else { parts.join("/") }
}
