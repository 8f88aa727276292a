//! Tells which object a sample fell on.

use super::executable::Executable;
use super::layout::{BLOCK_BYTES, InfoTable, Kind, WORD};
use super::memory::Memory;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    /// By the address in its header.
    Table(u64),
    /// Only its closure type is known.
    Type(&'static str),
    Unknown,
}

#[derive(Debug, Clone, Copy)]
pub struct Found {
    pub shape: Shape,
    pub words: u64,
}

impl Found {
    /// It is counted as the smallest object that there is.
    pub const UNKNOWN: Self = Self {
        shape: Shape::Unknown,
        words: 2,
    };
}

/// The object that covers `address` in the nursery. Objects are written from the header up, so all
/// that lies before the word is fresh, apart from the padding of thunks.
pub fn covering(executable: &Executable, memory: Memory, address: u64, hp: u64) -> Option<Found> {
    let block = address / BLOCK_BYTES * BLOCK_BYTES;
    let sampled = ((address - block) / WORD) as usize;
    let words = memory.words(block, sampled as u64 + 1)?;
    let table_at = |index: usize| InfoTable::at(executable, words[index]);
    let is_thunk =
        |&index: &usize| table_at(index).is_some_and(|table| matches!(table.kind, Kind::Thunk | Kind::Selector));

    for header in (0..=sampled).rev() {
        let Some(table) = table_at(header) else { continue };
        // A thunk's padding still holds whatever was there before, which may be a header.
        let is_padding = (0..header).rev().take_while(is_thunk).count() % 2 == 1;
        if is_padding || table.is_static() {
            continue;
        }
        let size = match table.object_words(&words[header..sampled]) {
            Some(size) => size,
            // Its length is not written yet. It most likely ends where the allocation does.
            None if has_length(table.kind) => {
                let last = hp.clamp(address, block + BLOCK_BYTES - WORD);
                (last - block) / WORD + 1 - header as u64
            }
            None => continue,
        };
        // Otherwise it is a number that looks like a header.
        if size > (sampled - header) as u64 {
            return Some(Found {
                shape: Shape::Table(table.address),
                words: size,
            });
        }
    }
    None
}

/// The object that `instruction` builds, in the few primitives that write the header last.
pub fn built_header_last(executable: &Executable, instruction: u64) -> Option<Found> {
    const BLOCKING: [&str; 4] = ["stg_takeMVarzh", "stg_putMVarzh", "stg_readMVarzh", "stg_readIOPortzh"];
    if !BLOCKING.contains(&executable.symbol_at(instruction)?.function()) {
        return None;
    }
    let table = InfoTable::at(executable, executable.address_of("stg_MVAR_TSO_QUEUE_info")?)?;
    Some(Found {
        shape: Shape::Table(table.address),
        words: table.fixed_words()?,
    })
}

fn has_length(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::PartialApplication | Kind::ByteArray | Kind::Array | Kind::SmallArray
    )
}

/// What a function of the runtime asks the allocator for. The header is not written yet.
pub fn allocated_by(function: &str, words: u64) -> Shape {
    /// A thread is smaller than this, and its first stack chunk is larger.
    const THREAD_WORDS: u64 = 24;
    Shape::Type(match function {
        "stg_newByteArrayzh" | "stg_newPinnedByteArrayzh" | "stg_newAlignedPinnedByteArrayzh" => "ARR_WORDS",
        "allocateArrBytes" | "allocateArrBytesPinned" | "setThreadLabel" => "ARR_WORDS",
        "stg_newArrayzh" | "stg_newArrayArrayzh" | "allocateMutArrPtrs" => "MUT_ARR_PTRS_DIRTY",
        "stg_cloneMutableArrayzh" | "stg_thawArrayzh" => "MUT_ARR_PTRS_DIRTY",
        "stg_cloneArrayzh" | "stg_freezzeArrayzh" => "MUT_ARR_PTRS_FROZEN_CLEAN",
        "stg_newSmallArrayzh" | "allocateSmallMutArrPtrs" => "SMALL_MUT_ARR_PTRS_DIRTY",
        "stg_cloneSmallMutableArrayzh" | "stg_thawSmallArrayzh" => "SMALL_MUT_ARR_PTRS_DIRTY",
        "stg_cloneSmallArrayzh" | "stg_freezzeSmallArrayzh" => "SMALL_MUT_ARR_PTRS_FROZEN_CLEAN",
        "createThread" if words < THREAD_WORDS => "TSO",
        "createThread" | "threadStackOverflow" | "cloneStack" => "STACK",
        "newCAF" | "newRetainedCAF" | "newGCdCAF" | "lockCAF" => "BLACKHOLE",
        "get_new_entry" | "new_stg_trec_chunk" => "TREC_CHUNK",
        "messageBlackHole" => "BLOCKING_QUEUE",
        "captureContinuationAndAbort" => "CONTINUATION",
        _ => return Shape::Unknown,
    })
}
