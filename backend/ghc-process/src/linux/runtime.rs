//! Recognises the runtime in an executable, and refuses one that the sampler would misread.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use memchr::memmem;

use super::executable::Executable;
use super::hooks::Hooks;
use crate::Unsupported;

const KNOWN_SERIES: [(u32, u32); 7] = [(9, 0), (9, 2), (9, 4), (9, 6), (9, 8), (9, 10), (9, 12)];

pub struct Runtime {
    pub executable: Executable,
    /// GHC's version, without the patch level.
    pub series: (u32, u32),
    pub hooks: Hooks,
    pub symbols: Symbols,
    device: u64,
    inode: u64,
}

/// Addresses in the runtime.
pub struct Symbols {
    /// Points to the oldest generation.
    pub oldest_generation: u64,
    /// A byte that makes the next collection a major one, with a census.
    pub census_request: u64,
    /// Null unless a heap profile is being written.
    pub heap_profile_file: u64,
    /// The header of every thread.
    pub tso_info: u64,
    /// Holds the events that belong to no capability, if the runtime can write an eventlog.
    pub event_buffer: Option<u64>,
}

impl Runtime {
    pub fn of(path: &Path) -> Result<Self, Unsupported> {
        let metadata = fs::metadata(path).map_err(Unsupported::Unreadable)?;
        let executable = Executable::parse(fs::read(path).map_err(Unsupported::Unreadable)?)?;
        check_way(&executable)?;

        let unknown = Unsupported::UnknownRuntime;
        let series = series(&executable).ok_or(unknown("it states no version".to_owned()))?;
        let name = format!("GHC {}.{}", series.0, series.1);
        if !KNOWN_SERIES.contains(&series) {
            return Err(unknown(name));
        }
        let lacks = |symbol: &str| unknown(format!("{name} without {symbol}"));
        let address = |symbol| executable.address_of(symbol).ok_or_else(|| lacks(symbol));
        let symbols = Symbols {
            oldest_generation: address("oldest_gen")?,
            census_request: address("performHeapProfile")?,
            heap_profile_file: address("hp_file")?,
            tso_info: address("stg_TSO_info")?,
            event_buffer: executable.address_of("eventBuf"),
        };
        Ok(Self {
            hooks: Hooks::plan(&executable).map_err(lacks)?,
            executable,
            series,
            symbols,
            device: metadata.dev(),
            inode: metadata.ino(),
        })
    }

    pub fn is_file(&self, metadata: &fs::Metadata) -> bool {
        metadata.dev() == self.device && metadata.ino() == self.inode
    }
}

fn check_way(executable: &Executable) -> Result<(), Unsupported> {
    let mentions = |text: &str| memmem::find(executable.file(), text.as_bytes()).is_some();
    if executable.address_of("StgRun").is_none() {
        return Err(if mentions("\0libHSrts") {
            Unsupported::Dynamic
        } else if mentions("(\"GHC RTS\", \"YES\")") {
            Unsupported::Stripped
        } else {
            Unsupported::NotHaskell
        });
    }
    if executable.address_of("CCS_MAIN").is_some() {
        return Err(Unsupported::Profiled);
    }
    if executable.is_position_independent {
        return Err(Unsupported::PositionIndependent);
    }
    Ok(())
}

/// The version is one of the strings that the code behind `+RTS --info` refers to.
fn series(executable: &Executable) -> Option<(u32, u32)> {
    let function = executable.symbol_at(executable.address_of("printRtsInfo")?)?;
    function.range.clone().find_map(|address| {
        let operand = i32::from_le_bytes(executable.array(address)?);
        let absolute = u64::from(operand.cast_unsigned());
        let relative = (address + 4).wrapping_add_signed(i64::from(operand));
        let version_at = |address| parse_version(executable.string(address)?);
        version_at(absolute).or_else(|| version_at(relative))
    })
}

fn parse_version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split('.').map(str::parse::<u32>);
    let major = numbers.next()?.ok()?;
    let minor = numbers.next()?.ok()?;
    numbers.next()?.ok()?;
    Some((major, minor))
}
