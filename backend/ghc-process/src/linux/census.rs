//! Decides when the runtime takes a census of the heap.
//!
//! A census needs a major collection, and both cost time in proportion to the heap. So one is
//! asked for when the next collection will be major anyway, and otherwise only while it is cheap.

use std::time::{Duration, Instant};

use super::hooks::Epoch;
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
const LONGEST_FIRST_GAP: Duration = Duration::from_millis(250);
/// Copying a heap larger than this, at a size that it never had in a collection before, would
/// raise the program's peak of memory noticeably.
const SMALL_HEAP_WORDS: u64 = (32 << 20) / WORD;
/// Growth up to this size is no reason for a census.
const SMALL_GROWTH_BLOCKS: u64 = 128;

#[derive(Debug, Clone, Copy)]
enum Request {
    Natural,
    Extra { before: Heap },
}

/// The oldest generation.
#[derive(Debug, Clone, Copy, Default)]
struct Heap {
    /// In the small objects, which are copied and counted one by one.
    words: u64,
    blocks: u64,
    /// Beyond this, the next collection is a major one.
    max_blocks: u64,
    /// The blocks that it gained in the latest collection.
    promoted: u64,
}

pub struct Censuses {
    start: Instant,
    pending: Option<Request>,
    last_time: Instant,
    last_heap: Heap,
    /// As last seen, with or without a census.
    seen: (Epoch, Heap),
}

impl Censuses {
    pub fn new() -> Self {
        let start = Instant::now();
        Self {
            start,
            pending: None,
            last_time: start,
            last_heap: Heap::default(),
            seen: (Epoch(0), Heap::default()),
        }
    }

    /// Whether the collection that is running, or else the next, is of the sampler's making.
    pub fn is_extra(&self) -> bool {
        matches!(self.pending, Some(Request::Extra { .. }))
    }

    /// To be called between collections.
    pub fn consider(&mut self, symbols: &Symbols, memory: Memory, epoch: Epoch) -> Option<()> {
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
        let mut heap = read_heap(memory, oldest)?;
        // The runtime plans anew after each major collection. Going back to its earlier plan keeps
        // its own collections, and so the peak of memory, near where they would be without ours.
        if let Some(Request::Extra { before }) = self.pending {
            let freed = before.blocks.saturating_sub(heap.blocks);
            heap.max_blocks = before.max_blocks.saturating_sub(freed);
            memory.write_words(oldest + generation::MAX_BLOCKS, &[heap.max_blocks])?;
        }
        let (seen_epoch, seen_heap) = self.seen;
        heap.promoted = match epoch.collections_since(seen_epoch) {
            0 => seen_heap.promoted,
            collections => heap.blocks.saturating_sub(seen_heap.blocks) / collections,
        };
        self.seen = (epoch, heap);
        if self.pending.take().is_some() {
            self.last_time = Instant::now();
            self.last_heap = heap;
        }
        let gap = self.last_time.elapsed();
        // Until then, it is not known whether the heap grows.
        let is_early = epoch.collections_since(Epoch(0)) < 3 && gap < LONGEST_FIRST_GAP;
        if is_early && heap.blocks <= heap.max_blocks {
            return None;
        }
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
    // A heap that grows fast has major collections enough, and ours would shift all later ones.
    let is_steady = heap.promoted <= 2 + heap.blocks / 200;
    (is_wanted && is_harmless && is_steady && gap >= cost * EXTRA_SPACING).then_some(Request::Extra { before: heap })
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
        promoted: 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heap(megabytes: u64, planned_megabytes: u64) -> Heap {
        Heap {
            words: (megabytes << 20) / WORD,
            blocks: megabytes * 256,
            max_blocks: planned_megabytes * 256,
            promoted: 0,
        }
    }

    fn after(milliseconds: u64, now: Heap, last: Heap) -> Option<Request> {
        decide(now, last, Duration::from_millis(milliseconds), Duration::from_secs(1))
    }

    #[test]
    fn a_small_heap_is_counted_often_but_not_at_every_collection() {
        assert!(matches!(after(50, heap(1, 2), heap(1, 2)), Some(Request::Extra { .. })));
        assert!(after(5, heap(1, 2), heap(1, 2)).is_none());
        assert!(after(5, heap(4, 3), heap(3, 4)).is_none());
    }

    #[test]
    fn a_heap_that_grows_fast_is_left_alone() {
        let growing = Heap {
            promoted: 50,
            ..heap(1, 2)
        };
        assert!(after(50, growing, heap(1, 2)).is_none());
    }

    #[test]
    fn a_large_heap_that_grows_is_counted_only_when_it_is_collected_anyway() {
        assert!(after(60_000, heap(900, 1000), heap(500, 1000)).is_none());
        assert!(matches!(
            after(1, heap(1001, 1000), heap(500, 1000)),
            Some(Request::Natural)
        ));
    }
}
