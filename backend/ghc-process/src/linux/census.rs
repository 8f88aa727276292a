//! Decides when the runtime takes a census of the heap.
//!
//! A census needs a major collection, and both cost time in proportion to the heap. So one is
//! asked for when the next collection will be major anyway, and otherwise only while it is cheap.

use std::time::{Duration, Instant};

use super::layout::{WORD, generation};
use super::memory::Memory;
use super::runtime::Symbols;

/// A rough cost of a major collection with a census, for each word in small objects.
const NANOSECONDS_PER_WORD: u64 = 8;
/// How many times that cost must pass between censuses: of collections that happen anyway, and of
/// those that the sampler causes.
const NATURAL_SPACING: u32 = 2;
const EXTRA_SPACING: u32 = 12;
/// No picture needs them closer than this, or than this share of the time so far.
const SHORTEST_GAP: Duration = Duration::from_millis(10);
const SHARE_OF_RUN: u32 = 30;
/// Copying a heap larger than this, at a size that it never had in a collection before, would
/// raise the program's peak of memory noticeably.
const SMALL_HEAP_WORDS: u64 = (32 << 20) / WORD;
/// Growth up to this size is no reason for a census.
const SMALL_GROWTH_BLOCKS: u64 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Request {
    Natural,
    /// With the size at which the runtime had planned its next major collection.
    Extra {
        max_blocks: u64,
    },
}

/// The oldest generation.
#[derive(Debug, Clone, Copy, Default)]
struct Heap {
    /// In the small objects, which are copied and counted one by one.
    words: u64,
    blocks: u64,
    /// Beyond this, the next collection is a major one.
    max_blocks: u64,
}

pub struct Censuses {
    start: Instant,
    pending: Option<Request>,
    last_time: Instant,
    last_heap: Heap,
}

impl Censuses {
    pub fn new() -> Self {
        let start = Instant::now();
        Self {
            start,
            pending: None,
            last_time: start,
            last_heap: Heap::default(),
        }
    }

    /// Whether the collection that is running, or else the next, is of the sampler's making.
    pub fn is_extra(&self) -> bool {
        matches!(self.pending, Some(Request::Extra { .. }))
    }

    /// To be called between collections.
    pub fn consider(&mut self, symbols: &Symbols, memory: Memory) -> Option<()> {
        let variables = [
            symbols.heap_profile_file,
            symbols.census_request,
            symbols.oldest_generation,
        ];
        let [file, request, oldest] = memory.gather(&variables)?.try_into().ok()?;
        // Without a profile to write to, a census would crash the program.
        if file == 0 || request as u8 != 0 {
            return None;
        }
        // The runtime plans anew after each major collection. Going back to its earlier plan keeps
        // its own collections, and so the peak of memory, where they would be without ours.
        if let Some(Request::Extra { max_blocks }) = self.pending {
            memory.write_words(oldest.checked_add(generation::MAX_BLOCKS)?, &[max_blocks])?;
        }
        let heap = read_heap(memory, oldest)?;
        if self.pending.take().is_some() {
            self.last_time = Instant::now();
            self.last_heap = heap;
        }
        let gap = self.last_time.elapsed();
        self.pending = Some(decide(heap, self.last_heap, gap, self.start.elapsed())?);
        memory.write(symbols.census_request, &[1])
    }
}

fn decide(heap: Heap, last: Heap, gap: Duration, elapsed: Duration) -> Option<Request> {
    let cost = Duration::from_nanos(heap.words.saturating_mul(NANOSECONDS_PER_WORD));
    let is_wanted = gap >= SHORTEST_GAP.max(elapsed / SHARE_OF_RUN);
    if heap.blocks > heap.max_blocks {
        // Sizes that grow by a factor add up to a constant times the last.
        let has_grown = heap.blocks / 3 > last.blocks.max(SMALL_GROWTH_BLOCKS) / 2;
        let is_affordable = gap >= cost * NATURAL_SPACING;
        return (has_grown || (is_wanted && is_affordable)).then_some(Request::Natural);
    }
    let is_harmless = heap.words <= SMALL_HEAP_WORDS.max(last.words.saturating_add(last.words / 8));
    (is_wanted && is_harmless && gap >= cost * EXTRA_SPACING).then_some(Request::Extra {
        max_blocks: heap.max_blocks,
    })
}

fn read_heap(memory: Memory, oldest: u64) -> Option<Heap> {
    let fields = memory.words(oldest, generation::MAX_BLOCKS / WORD + 1)?;
    let field = |offset| fields[(offset / WORD) as usize];
    let blocks = field(generation::BLOCKS)
        .checked_add(field(generation::LARGE_BLOCKS))?
        .checked_add(field(generation::COMPACT_BLOCKS))?;
    Some(Heap {
        words: field(generation::WORDS),
        blocks,
        max_blocks: field(generation::MAX_BLOCKS),
    })
}
