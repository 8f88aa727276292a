//! Reads a stored object back, and checks it against the hash that names it.

use std::io::{self, BufReader, Read};

/// Why a stored file cannot be had, now or later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("is missing from the store")]
    Missing,
    #[error("is damaged in the store")]
    Changed,
}

/// The bytes that were uploaded. Instead of its end, it gives an error if they are not those.
pub struct Original<R: Read> {
    decoder: zstd::Decoder<'static, BufReader<Source<R>>>,
    hasher: blake3::Hasher,
    hash: String,
    is_changed: bool,
}

/// Notes a failure of the disk or the network, which says nothing about the object.
struct Source<R> {
    reader: R,
    failure: Option<io::Error>,
}

impl<R: Read> Read for Source<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader
            .read(buffer)
            .map_err(|error| io::Error::other(self.failure.insert(error).to_string()))
    }
}

impl<R: Read> Original<R> {
    pub fn new(compressed: R, hash: &str) -> io::Result<Self> {
        let decoder = zstd::Decoder::new(Source {
            reader: compressed,
            failure: None,
        })?;
        Ok(Self {
            decoder,
            hasher: blake3::Hasher::new(),
            hash: hash.to_owned(),
            is_changed: false,
        })
    }

    /// Reads what is left, and tells whether the whole was sound.
    pub fn verify(mut self) -> io::Result<Result<(), Damage>> {
        if !self.is_changed {
            let _ = io::copy(&mut BufReader::with_capacity(128 << 10, &mut self), &mut io::sink());
        }
        match self.decoder.get_mut().get_mut().failure.take() {
            Some(failure) => Err(failure),
            None if self.is_changed => Ok(Err(Damage::Changed)),
            None => Ok(Ok(())),
        }
    }
}

impl<R: Read> Read for Original<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).inspect_err(|_| self.is_changed = true)?;
        self.hasher.update(&buffer[..count]);
        if count == 0 && !buffer.is_empty() && *self.hasher.finalize().to_hex() != self.hash {
            self.is_changed = true;
            return Err(io::Error::new(io::ErrorKind::InvalidData, Damage::Changed));
        }
        Ok(count)
    }
}
