//! Finds one's way in GHC's machine code, most of which has no symbol.
//!
//! A procedure is the code of one function or thunk: its info table, its entry, and its return
//! points. Only those that other modules can call have symbols, so the nearest symbol is usually a
//! neighbour's.

use foldhash::HashMap;
use memchr::memmem;

use super::executable::Executable;
use super::layout::{InfoTable, Kind, WORD};

/// No procedure is longer, or further from the code that builds its closures.
const REACH: u64 = 128 << 10;

/// The entry of the procedure or C function that `address` is in.
pub fn procedure(executable: &Executable, address: u64) -> Option<u64> {
    let before = executable.symbol_before(address);
    if let Some(symbol) = before
        && symbol.range.contains(&address)
    {
        return Some(symbol.range.start);
    }
    let floor = before.map_or(executable.text.start, |symbol| symbol.range.end);
    let floor = floor.max(address.saturating_sub(REACH));
    let mut candidates = (floor.div_ceil(WORD)..=address / WORD).rev().map(|word| word * WORD);
    candidates.find(|&candidate| {
        let table = InfoTable::at(executable, candidate);
        table.is_some_and(|table| matches!(table.kind, Kind::Function | Kind::Thunk))
    })
}

/// The procedure that builds the closures of a local function or thunk, and so encloses it in the
/// source. It is the one that has `entry` as a constant, to write into their headers.
pub fn builder(executable: &Executable, entry: u64) -> Option<u64> {
    let constant = u32::try_from(entry).ok()?.to_le_bytes();
    let start = entry.saturating_sub(REACH).max(executable.text.start);
    let nearby = executable.bytes(start..executable.text.end.min(entry + REACH));
    memmem::find_iter(nearby, &constant)
        .filter_map(|offset| procedure(executable, start + offset as u64))
        .find(|&user| user != entry)
}

/// The direct jumps to every function, which are Haskell's calls of known functions.
pub struct Calls(HashMap<u64, Vec<u64>>);

impl Calls {
    pub fn find(executable: &Executable) -> Self {
        const JUMP: u8 = 0xe9;
        const SHORT_JUMP: u8 = 0xeb;
        const TWO_BYTE_OPCODE: u8 = 0x0f;
        let text = executable.bytes(executable.text.clone());
        let mut calls: HashMap<u64, Vec<u64>> = HashMap::default();
        for at in memchr::memchr3_iter(JUMP, SHORT_JUMP, TWO_BYTE_OPCODE, text) {
            let (length, distance) = match text[at..] {
                [SHORT_JUMP, distance, ..] => (2, i32::from(distance.cast_signed())),
                [JUMP, a, b, c, d, ..] => (5, i32::from_le_bytes([a, b, c, d])),
                // A conditional jump.
                [TWO_BYTE_OPCODE, 0x80..=0x8f, a, b, c, d, ..] => (6, i32::from_le_bytes([a, b, c, d])),
                _ => continue,
            };
            let site = executable.text.start + at as u64;
            let target = (site + length).wrapping_add_signed(i64::from(distance));
            if InfoTable::at(executable, target).is_some_and(|table| table.kind == Kind::Function) {
                calls.entry(target).or_default().push(site);
            }
        }
        Self(calls)
    }

    /// The procedures that call the function at `entry` directly.
    pub fn callers(&self, executable: &Executable, entry: u64) -> Vec<u64> {
        let sites = self.0.get(&entry).into_iter().flatten();
        sites.filter_map(|&site| procedure(executable, site)).collect()
    }
}
