//! Follows one capability through its nursery, from one collection to the next.
//!
//! The nursery's blocks are numbered in the order in which they will be filled, and their words
//! laid end to end. A point that falls where Haskell code builds nothing is void: at the end of a
//! block, or in a block that C takes for itself.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::hooks::Progress;
use super::layout::{BLOCK_BYTES, BLOCK_WORDS, WORD, block, nursery, registers};
use super::memory::Memory;
use super::strata::{Strata, Weight};
use super::watchpoints::Watched;

/// Ends the walk of a damaged list. It is a nursery of 16 GB.
const MAX_BLOCKS: usize = 1 << 22;
const MAX_UNSEEN_CYCLES: u64 = 1 << 20;

struct Block {
    descriptor: u64,
    start: u64,
    /// C has taken it, and its objects are sampled as they are asked for.
    is_taken: bool,
}

impl Block {
    fn holds(&self, address: u64) -> bool {
        (self.start..self.start + BLOCK_BYTES).contains(&address)
    }
}

/// A sampled word that now belongs to an object.
pub struct Point {
    pub address: u64,
    pub weight: Weight,
}

pub struct Nursery {
    blocks: Vec<Block>,
    /// The block that was being filled when last seen.
    current: usize,
    /// Of the whole nursery, as a collection leaves it.
    words: u64,
    strata: Strata,
}

impl Nursery {
    pub fn new() -> Self {
        Self {
            blocks: Vec::new(),
            current: 0,
            words: 0,
            strata: Strata::new(),
        }
    }

    /// Ends a cycle where a collection found it, or else at the end of the list, and passes
    /// `unseen` whole cycles after it.
    ///
    /// What is unused carries over with its points. To void them would bias the samples, since a
    /// stop for one sample makes it likelier that another capability ends the cycle early.
    pub fn finish(&mut self, progress: Option<Progress>, unseen: u64, length: u64) {
        let mut end = position(self.blocks.len());
        let mut carried = 0;
        if let Some(Progress { untouched, free }) = progress {
            if let Some(index) = self.find(|block| block.descriptor == untouched) {
                end = position(index);
            }
            if let Some(index) = self.find(|block| block.holds(free) && block.start != free) {
                let unused = position(index) + free % BLOCK_BYTES / WORD..position(index + 1);
                if unused.contains(&self.strata.point()) {
                    end = unused.start;
                } else {
                    carried = unused.end - unused.start;
                }
            }
        }
        end += unseen.min(MAX_UNSEEN_CYCLES) * self.words;
        self.strata.take_before(end, length);
        self.strata.shift(end, carried);
        self.blocks.clear();
        self.current = 0;
    }

    /// Starts on the blocks that the capability has now. It must not be running Haskell.
    pub fn start(&mut self, memory: Memory, base: u64) -> Option<()> {
        let whole = memory.word(base + registers::NURSERY)?;
        let count = memory.word(whole.checked_add(nursery::BLOCK_COUNT)?)?;
        self.words = position((count as usize).min(MAX_BLOCKS));

        let first = memory.word(base + registers::CURRENT_NURSERY)?;
        let free = memory.word(first.checked_add(block::FREE)?)?;
        self.blocks = read_blocks(memory, first)?;
        let used = free.saturating_sub(self.blocks.first()?.start) / WORD;
        self.strata.shift(0, used.min(BLOCK_WORDS));
        Some(())
    }

    /// How many whole cycles after this one have no point.
    pub fn empty_cycles(&self) -> u64 {
        let beyond = self.strata.point().saturating_sub(position(self.blocks.len()));
        beyond.checked_div(self.words).unwrap_or(0).min(MAX_UNSEEN_CYCLES)
    }

    /// The sampled word; the next, since a thunk's second word is not written when it is built;
    /// and in case neither ever is, the next block's descriptor, which whoever takes it must reset.
    pub fn watched(&self) -> Watched {
        let point = self.strata.point();
        let index = block_index(point);
        let Some(block) = self.blocks.get(index) else {
            return Watched::default();
        };
        let address = block.start + point % BLOCK_WORDS * WORD;
        let next = address + WORD;
        let backstop = self.blocks[index + 1..].iter().find(|block| !block.is_taken);
        [
            Some(address),
            (!next.is_multiple_of(BLOCK_BYTES)).then_some(next),
            backstop.map(|block| block.descriptor + block::FREE),
        ]
    }

    /// Moves on after a write to `written`, and gives the points that objects have covered.
    pub fn advance(&mut self, memory: Memory, base: u64, written: u64, length: u64) -> Vec<Point> {
        let descriptor = memory.word(base + registers::CURRENT_NURSERY);
        if let Some(current) = self.find(|block| Some(block.descriptor) == descriptor) {
            self.current = current;
        }
        let mut reached = position(self.current);
        let is_written = |block: &Block| block.holds(written) || block.descriptor + block::FREE == written;
        match self.find(is_written) {
            Some(index) if index == self.current && self.blocks[index].holds(written) => {
                reached += written % BLOCK_BYTES / WORD + 1;
            }
            // C always takes the block that follows the current one.
            Some(index) if index > self.current => {
                for block in &mut self.blocks[self.current + 1..=index] {
                    block.is_taken = true;
                }
            }
            _ => {}
        }

        let mut points = Vec::new();
        loop {
            let point = self.strata.point();
            let index = block_index(point);
            let Some(block) = self.blocks.get(index) else { break };
            if block.is_taken {
                self.strata.take_before(position(index + 1), length);
                continue;
            }
            if point >= reached {
                break;
            }
            let address = block.start + point % BLOCK_WORDS * WORD;
            let weight = self.strata.take_before(point + 1, length);
            if index == self.current || self.was_filled(memory, index, address) == Some(true) {
                points.push(Point { address, weight });
            }
        }
        points
    }

    /// Searches from the current block on.
    fn find(&self, is_wanted: impl Fn(&Block) -> bool) -> Option<usize> {
        let ahead = self.blocks.get(self.current..)?.iter().position(is_wanted)?;
        Some(self.current + ahead)
    }

    /// Whether Haskell code filled a block that now lies behind, as far as `address`.
    fn was_filled(&self, memory: Memory, index: usize, address: u64) -> Option<bool> {
        let descriptor = self.blocks[index].descriptor;
        let fields = [block::FREE, block::LINK, block::FLAGS].map(|field| descriptor + field);
        let [free, link, flags] = memory.gather(&fields)?.try_into().ok()?;
        // A block that C took has been moved to the front of the list, or pinned.
        let later = &self.blocks[index + 1..=self.current];
        let is_in_place = later.iter().any(|block| block.descriptor == link);
        Some(address < free && is_in_place && flags & block::FLAG_PINNED == 0)
    }
}

fn position(block_index: usize) -> u64 {
    block_index as u64 * BLOCK_WORDS
}

fn block_index(position: u64) -> usize {
    (position / BLOCK_WORDS) as usize
}

fn read_blocks(memory: Memory, first: u64) -> Option<Vec<Block>> {
    // Descriptors lie together, so they are read by the page.
    let mut pages: HashMap<u64, Vec<u64>> = HashMap::default();
    let mut blocks = Vec::new();
    let mut descriptor = first;
    while descriptor != 0 {
        if !descriptor.is_multiple_of(block::SIZE) || blocks.len() == MAX_BLOCKS {
            return None;
        }
        let page = descriptor / BLOCK_BYTES * BLOCK_BYTES;
        let words = match pages.entry(page) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(memory.words(page, BLOCK_WORDS)?),
        };
        let field = |offset| words[((descriptor - page + offset) / WORD) as usize];
        let start = field(block::START);
        if !start.is_multiple_of(BLOCK_BYTES) || start.checked_add(BLOCK_BYTES).is_none() {
            return None;
        }
        blocks.push(Block {
            descriptor,
            start,
            is_taken: false,
        });
        descriptor = field(block::LINK);
    }
    Some(blocks)
}
