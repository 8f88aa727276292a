//! Compressed streams, recognised by content.

use std::io::{self, BufReader, Read};

#[derive(Clone, Copy)]
pub enum Codec {
    Gzip,
    Zstd,
}

impl Codec {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// The stream's content, and a size that it is known to reach, which need not be told beyond `enough`.
    ///
    /// Counting bytes is many times faster than parsing them. So a stream that starts out packed
    /// far tighter than profiles are is counted first, and a bomb is refused in a moment.
    pub fn open<'a>(self, mut reader: impl Read + 'a, enough: u64) -> io::Result<(UpToCut<'a>, u64)> {
        const SAMPLE: u64 = 8 << 10;
        const SUSPICIOUS: u64 = 200 * SAMPLE;
        const AHEAD: u64 = 32 << 20;
        let (mut start, mut size) = (Vec::new(), 0);
        let is_longer = reader.by_ref().take(SAMPLE).read_to_end(&mut start)? as u64 == SAMPLE;
        if is_longer && self.count(&start, SUSPICIOUS)? == SUSPICIOUS {
            reader.by_ref().take(AHEAD).read_to_end(&mut start)?;
            size = self.count(&start, enough)?;
        }
        Ok((
            UpToCut {
                decoder: self.decoder(io::Cursor::new(start).chain(reader))?,
                is_cut: false,
            },
            size,
        ))
    }

    fn decoder<'a>(self, reader: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(reader)),
            Self::Zstd => Box::new(zstd::Decoder::new(reader)?),
        })
    }

    /// As far as `compressed` goes and is sound.
    fn count(self, compressed: &[u8], at_most: u64) -> io::Result<u64> {
        let mut content = BufReader::with_capacity(256 << 10, self.decoder(compressed)?.take(at_most));
        let _ = io::copy(&mut content, &mut io::sink());
        Ok(at_most - content.get_ref().limit())
    }
}

/// Ends where a compressed stream does, so that a download that broke off still gives what it holds.
pub struct UpToCut<'a> {
    decoder: Box<dyn Read + 'a>,
    pub is_cut: bool,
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

pub fn decompressed_name(name: &str) -> String {
    let stripped = [".gz", ".zst", ".zstd"]
        .iter()
        .find_map(|extension| name.strip_suffix(extension));
    stripped.unwrap_or(name).to_owned()
}
