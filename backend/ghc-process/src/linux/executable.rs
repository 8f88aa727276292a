//! An executable's code, constants and symbols, by the addresses that they have when it runs.

use std::ffi::CStr;
use std::ops::Range;

use foldhash::HashMap;
use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectKind};
use object::{ObjectSection, ObjectSegment, ObjectSymbol};

use crate::Unsupported;

pub struct Executable {
    file: Vec<u8>,
    segments: Vec<Segment>,
    pub text: Range<u64>,
    pub is_position_independent: bool,
    addresses: HashMap<String, u64>,
    /// Those of `text` that have a size, in order of address.
    symbols: Vec<Symbol>,
}

struct Segment {
    address: u64,
    in_file: Range<usize>,
}

pub struct Symbol {
    pub name: String,
    pub range: Range<u64>,
}

impl Executable {
    pub fn parse(file: Vec<u8>) -> Result<Self, Unsupported> {
        let elf = ElfFile64::<LittleEndian>::parse(&*file).map_err(|_| Unsupported::NotHaskell)?;
        if elf.architecture() != Architecture::X86_64 {
            return Err(Unsupported::NotHaskell);
        }
        let text = elf.section_by_name(".text").ok_or(Unsupported::NotHaskell)?;
        let text = text.address()..text.address().saturating_add(text.size());

        let mut segments = Vec::new();
        for segment in elf.segments() {
            let (offset, size) = segment.file_range();
            segments.push(Segment {
                address: segment.address(),
                in_file: offset as usize..offset.saturating_add(size) as usize,
            });
        }

        let mut addresses = HashMap::default();
        let mut symbols = Vec::new();
        for symbol in elf.symbols().filter(|symbol| !symbol.is_undefined()) {
            let Ok(name) = symbol.name() else { continue };
            let start = symbol.address();
            // A global name wins over a C file's private one.
            if symbol.is_global() || !addresses.contains_key(name) {
                addresses.insert(name.to_owned(), start);
            }
            if text.contains(&start) && symbol.size() > 0 {
                symbols.push(Symbol {
                    name: name.to_owned(),
                    range: start..start.saturating_add(symbol.size()),
                });
            }
        }
        symbols.sort_by_key(|symbol| symbol.range.start);

        Ok(Self {
            is_position_independent: elf.kind() != ObjectKind::Executable,
            file,
            segments,
            text,
            addresses,
            symbols,
        })
    }

    pub fn file(&self) -> &[u8] {
        &self.file
    }

    pub fn lowest_address(&self) -> u64 {
        let addresses = self.segments.iter().map(|segment| segment.address);
        addresses.min().unwrap_or_default()
    }

    /// From `address` to the end of its segment. Empty if the file has nothing there.
    pub fn bytes_from(&self, address: u64) -> &[u8] {
        let in_segment = |segment: &Segment| {
            let offset = address.checked_sub(segment.address)? as usize;
            let bytes = self.file.get(segment.in_file.clone())?.get(offset..)?;
            (!bytes.is_empty()).then_some(bytes)
        };
        self.segments.iter().find_map(in_segment).unwrap_or_default()
    }

    /// As much of `range` as lies in one segment.
    pub fn bytes(&self, range: Range<u64>) -> &[u8] {
        let bytes = self.bytes_from(range.start);
        let length = range.end.saturating_sub(range.start) as usize;
        &bytes[..length.min(bytes.len())]
    }

    pub fn array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        self.bytes_from(address).first_chunk().copied()
    }

    pub fn string(&self, address: u64) -> Option<&str> {
        let text = CStr::from_bytes_until_nul(self.bytes_from(address)).ok()?;
        text.to_str().ok()
    }

    pub fn address_of(&self, name: &str) -> Option<u64> {
        self.addresses.get(name).copied()
    }

    /// The symbol whose code includes `address`.
    pub fn symbol_at(&self, address: u64) -> Option<&Symbol> {
        let nearest = self.symbol_before(address)?;
        nearest.range.contains(&address).then_some(nearest)
    }

    /// The last that starts at `address` or before it.
    pub fn symbol_before(&self, address: u64) -> Option<&Symbol> {
        self.symbols[..self.symbols_until(address)].last()
    }

    pub fn symbol_after(&self, address: u64) -> Option<&Symbol> {
        self.symbols.get(self.symbols_until(address))
    }

    fn symbols_until(&self, address: u64) -> usize {
        self.symbols.partition_point(|symbol| symbol.range.start <= address)
    }
}

impl Symbol {
    /// Without what a C compiler adds to the name of a part or a copy: `.cold`, `.isra.0`.
    pub fn function(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }
}
