//! Opens compressed files and archives, recognised by content. Nothing is written under a member's
//! own name, so no member can escape anywhere.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use bytesize::ByteSize;
use thunkscope_analysis::{Origin, Refusal, is_ghc_name, is_source_name};

use super::compression::{Codec, decompressed_name};
use super::names::relative_path;
use super::walk::{Opened, is_in_skipped_folder};
use super::{Budget, IntakeError, Remark};

/// Enough for `run.zip/profiles.tar.gz/a.hp.zst`, and an end to archives that contain themselves.
const MAX_NESTING: u8 = 6;
/// How much of an archive that was found is searched for anything of GHC's.
const MAX_SEARCHED: u64 = 64 << 20;
/// What it costs to look at a member, however small.
const MEMBER_BYTES: u64 = 4096;
/// The tar reader holds a member's path and attributes in memory.
const MAX_TAR_HEADER: u64 = 1 << 20;

/// A file that is neither compressed nor an archive.
pub struct Plain<'a> {
    /// `run.zip/hT.hp` for a member, and `hT.hp` for `hT.hp.gz`.
    pub name: &'a str,
    pub origin: Origin,
    /// How many archives it lies within.
    pub archives: u8,
    pub content: &'a mut dyn Read,
}

/// Reads a file. The outer error ends everything; the inner one is the file's own.
pub type Visit<'a> = dyn FnMut(Plain) -> Result<Result<(), Refusal>, IntakeError> + 'a;

/// Unpacks one file, as it was named, found or sent.
pub struct Unpacker<'a> {
    budget: &'a Budget,
    /// For zip files, whose index is at their end.
    scratch: &'a Path,
    origin: Origin,
    /// Bytes that had to be unpacked, and are no part of the run.
    passed_over: Cell<u64>,
    has_yielded: Cell<bool>,
}

/// Where a stream was found.
#[derive(Clone, Copy, Default)]
struct Layer {
    nesting: u8,
    archives: u8,
    /// The least that it holds.
    size: u64,
}

struct Sink<'a> {
    visit: &'a mut Visit<'a>,
    remarks: Vec<Remark>,
}

enum Failure {
    /// This file ends here; others may still be read.
    Damage(io::Error),
    /// An archive that was found takes too long to search.
    GivenUp(u64),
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

impl<'a> Unpacker<'a> {
    pub fn new(budget: &'a Budget, scratch: &'a Path, origin: Origin) -> Self {
        Self {
            budget,
            scratch,
            origin,
            passed_over: Cell::new(0),
            has_yielded: Cell::new(false),
        }
    }

    /// Returns what its sender should be told of the files that were of no use.
    pub fn unpack_opened(
        &self,
        name: &str,
        opened: io::Result<Opened>,
        visit: &mut Visit,
    ) -> Result<Vec<Remark>, IntakeError> {
        match opened {
            Ok(Opened::File { file, size }) => self.start(name, visit, |sink| {
                self.open(
                    name,
                    &mut &file,
                    Some(&file),
                    Layer {
                        size,
                        ..Layer::default()
                    },
                    sink,
                )
            }),
            Ok(Opened::Pipe(mut pipe)) => self.unpack(name, &mut pipe, visit),
            Err(error) if self.origin == Origin::Named || is_ghc_name(name) || is_source_name(name) => {
                Ok(vec![refused(name, &error.into())])
            }
            Err(_) => Ok(Vec::new()),
        }
    }

    pub fn unpack(&self, name: &str, reader: &mut dyn Read, visit: &mut Visit) -> Result<Vec<Remark>, IntakeError> {
        self.start(name, visit, |sink| {
            self.open(name, reader, None, Layer::default(), sink)
        })
    }

    fn start(
        &self,
        name: &str,
        visit: &mut Visit,
        open: impl FnOnce(&mut Sink) -> Result<(), Failure>,
    ) -> Result<Vec<Remark>, IntakeError> {
        let mut sink = Sink {
            visit: &mut |plain| visit(plain),
            remarks: Vec::new(),
        };
        match open(&mut sink) {
            Ok(()) => {}
            Err(Failure::Fatal(error)) => return Err(error),
            Err(Failure::Damage(error)) => sink.remarks.push(refused(name, &error.into())),
            Err(Failure::GivenUp(limit)) => {
                let remark = format!(
                    "not searched past the limit of {} of unrelated content; name it outright to have all of it searched",
                    ByteSize(limit)
                );
                sink.remarks.push(Remark::new(name, remark));
            }
        }
        Ok(sink.remarks)
    }

    /// Damage ends this stream alone. `file` is the same as `reader`, if that can seek.
    fn open(
        &self,
        name: &str,
        reader: &mut dyn Read,
        file: Option<&File>,
        layer: Layer,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        let outcome = self.open_by_content(name, reader, file, layer, sink);
        // A limit that a reader met comes back from it as mere damage.
        self.budget.spend(0, 0)?;
        self.pass_over(0)?;
        if let Err(Failure::Damage(error)) = outcome {
            sink.remarks.push(refused(name, &error.into()));
            return Ok(());
        }
        outcome
    }

    fn open_by_content(
        &self,
        name: &str,
        reader: &mut dyn Read,
        file: Option<&File>,
        layer: Layer,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        if layer.nesting > MAX_NESTING {
            return Err(io::Error::other(format!("archives nest deeper than the limit of {MAX_NESTING}")).into());
        }
        let mut head = Vec::new();
        reader.take(512).read_to_end(&mut head)?;
        let mut whole = head.chain(reader);
        match Codec::of(&head) {
            Some(codec) if layer.nesting == 0 => self.decompress(name, codec, whole, layer, sink),
            // A layer that was itself unpacked counts too, as it may be huge and yield nothing.
            Some(codec) => self.decompress(
                name,
                codec,
                Wrapping {
                    reader: whole,
                    unpacker: self,
                },
                layer,
                sink,
            ),
            None if head.starts_with(b"PK\x03\x04") => match file {
                Some(file) => self.zip(name, file, layer, sink),
                None => self.zip(name, &self.copy_to_disk(&mut whole)?, layer, sink),
            },
            None if head.get(257..262) == Some(b"ustar") => self.tar(name, &mut whole, layer, sink),
            None => self.plain(name, &mut whole, layer, sink),
        }
    }

    fn plain(&self, name: &str, reader: &mut dyn Read, layer: Layer, sink: &mut Sink) -> Result<(), Failure> {
        let origin = if layer.archives > 0 { Origin::Found } else { self.origin };
        let is_expected = origin == Origin::Named || is_ghc_name(name);
        let glance = if is_expected {
            Metered::SHORT_GLANCE
        } else {
            Metered::LONG_GLANCE
        };
        let mut metered = Metered {
            reader,
            unpacker: self,
            size: layer.size,
            glance,
            read: 0,
            spent: 0,
        };
        let plain = Plain {
            name,
            origin,
            archives: layer.archives,
            content: &mut metered,
        };
        match (sink.visit)(plain)? {
            Ok(()) => {
                self.has_yielded.set(self.has_yielded.get() || !is_source_name(name));
                return Ok(self.budget.spend(metered.read.max(layer.size) - metered.spent, 1)?);
            }
            Err(Refusal::Unrelated(_)) if origin == Origin::Found => {}
            Err(refusal) => sink.remarks.push(refused(name, &refusal)),
        }
        if layer.archives > 0 {
            self.pass_over(metered.read.max(MEMBER_BYTES))
        } else {
            Ok(())
        }
    }

    fn pass_over(&self, bytes: u64) -> Result<(), Failure> {
        self.passed_over.set(self.passed_over.get().saturating_add(bytes));
        let is_promising = self.origin == Origin::Named || self.has_yielded.get();
        let limit = if is_promising {
            self.budget.max_bytes
        } else {
            self.budget.max_bytes.min(MAX_SEARCHED)
        };
        match self.origin {
            _ if self.passed_over.get() <= limit => Ok(()),
            Origin::Named => Err(IntakeError::TooLarge(limit).into()),
            Origin::Found => Err(Failure::GivenUp(limit)),
        }
    }

    fn decompress(
        &self,
        name: &str,
        codec: Codec,
        reader: impl Read,
        layer: Layer,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        let inner_name = decompressed_name(name);
        // Counting ahead refuses a bomb at once, but what is merely lying around is not worth the time.
        let is_expected = self.origin == Origin::Named || is_ghc_name(&inner_name);
        let enough = if is_expected {
            self.budget.bytes_left().saturating_add(1)
        } else {
            0
        };
        let (mut content, size) = codec.open(reader, enough)?;
        self.open(
            &inner_name,
            &mut content,
            None,
            Layer {
                nesting: layer.nesting + 1,
                size,
                ..layer
            },
            sink,
        )?;
        if content.is_cut {
            sink.remarks.push(Remark::new(
                name,
                "the compressed file is cut short, and is read as far as it goes",
            ));
        }
        Ok(())
    }

    /// A failed write is the disk's fault, and must not pass for a damaged archive.
    fn copy_to_disk(&self, reader: &mut dyn Read) -> Result<File, Failure> {
        let mut copy = tempfile::tempfile_in(self.scratch).map_err(IntakeError::from)?;
        let mut reader = BufReader::with_capacity(128 << 10, reader);
        let mut copied = 0;
        loop {
            let chunk = reader.fill_buf()?;
            if chunk.is_empty() {
                return Ok(copy);
            }
            copied += chunk.len() as u64;
            if copied > self.budget.max_bytes {
                self.pass_over(copied)?;
            }
            copy.write_all(chunk).map_err(IntakeError::from)?;
            let length = chunk.len();
            reader.consume(length);
        }
    }

    fn zip(&self, name: &str, file: &File, layer: Layer, sink: &mut Sink) -> Result<(), Failure> {
        let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(io::Error::from)?;
        for index in 0..archive.len() {
            let path = relative_path(archive.name_for_index(index).unwrap_or_default());
            if is_in_skipped_folder(&path) {
                continue;
            }
            let mut entry = archive.by_index(index).map_err(io::Error::from)?;
            if entry.is_file() {
                let layer = Layer {
                    size: entry.size(),
                    ..layer
                };
                self.member(&format!("{name}/{path}"), &mut entry, layer, sink)?;
            }
        }
        Ok(())
    }

    /// What is skipped in a tar file has to be read all the same, so all of it counts.
    fn tar(&self, name: &str, reader: &mut dyn Read, layer: Layer, sink: &mut Sink) -> Result<(), Failure> {
        let allowance = Cell::new(MAX_TAR_HEADER);
        for entry in tar::Archive::new(TarHeaders {
            reader,
            allowance: &allowance,
        })
        .entries()?
        {
            let entry = entry?;
            allowance.set(u64::MAX);
            let path = relative_path(&String::from_utf8_lossy(&entry.path_bytes()));
            let is_wanted = entry.header().entry_type().is_file() && !is_in_skipped_folder(&path);
            let size = entry.size();
            let mut content = entry.take(size);
            if is_wanted {
                self.member(&format!("{name}/{path}"), &mut content, Layer { size, ..layer }, sink)?;
            }
            self.pass_over(content.limit().saturating_add(512))?;
            io::copy(&mut content, &mut io::sink())?;
            allowance.set(MAX_TAR_HEADER);
        }
        Ok(())
    }

    fn member(&self, name: &str, reader: &mut dyn Read, layer: Layer, sink: &mut Sink) -> Result<(), Failure> {
        self.open(
            name,
            reader,
            None,
            Layer {
                nesting: layer.nesting + 1,
                archives: layer.archives + 1,
                ..layer
            },
            sink,
        )
    }
}

fn refused(name: &str, refusal: &Refusal) -> Remark {
    Remark::new(name, format!("not kept, because {refusal}"))
}

/// Spends what is read of a file, once that is more than it takes to see that a file is unrelated.
struct Metered<'a> {
    reader: &'a mut dyn Read,
    unpacker: &'a Unpacker<'a>,
    /// The least that the file holds.
    size: u64,
    glance: u64,
    read: u64,
    spent: u64,
}

impl Metered<'_> {
    const SHORT_GLANCE: u64 = 1 << 20;
    /// A log is searched for 16 MiB.
    const LONG_GLANCE: u64 = 18 << 20;
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.read += count as u64;
        if self.read > self.glance {
            let budget = self.unpacker.budget;
            self.unpacker.has_yielded.set(true);
            budget.spend(self.read - self.spent, 0).map_err(io::Error::other)?;
            self.spent = self.read;
            budget
                .expect(self.size.saturating_sub(self.read))
                .map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

/// A compressed stream inside another.
struct Wrapping<'a, R> {
    reader: R,
    unpacker: &'a Unpacker<'a>,
}

impl<R: Read> Read for Wrapping<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.unpacker
            .pass_over(count as u64)
            .map_err(|_| io::Error::other("it unpacks to too much"))?;
        Ok(count)
    }
}

struct TarHeaders<'a> {
    reader: &'a mut dyn Read,
    /// How much may be read before the next member starts.
    allowance: &'a Cell<u64>,
}

impl Read for TarHeaders<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        let too_long = || io::Error::other("the path or attributes of a member are longer than the limit of 1 MiB");
        self.allowance.set(left.ok_or_else(too_long)?);
        Ok(count)
    }
}
