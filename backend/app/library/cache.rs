//! Parsed runs, kept while the whole process stays within its memory.
//!
//! A run grows as its links are worked out, and uploads and answers need room too. So runs are not
//! weighed: the process is measured, and the runs that were used longest ago make way.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lru::LruCache;
use thunkscope_analysis::Run;
use tokio::sync::OnceCell;

use super::memory;
use crate::store::RunRecord;

/// Empty while its run is being parsed.
pub type Slot = Arc<OnceCell<Run>>;

/// By run and revision, so that a changed run is simply another entry.
type Slots = LruCache<(String, i64), Slot>;

pub struct Cache(Mutex<Slots>);

impl Default for Cache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::unbounded()))
    }
}

impl Cache {
    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn slot(&self, record: &RunRecord) -> Slot {
        Arc::clone(
            self.slots()
                .get_or_insert((record.id.clone(), record.revision), Slot::default),
        )
    }

    pub fn forget(&self, record: &RunRecord) -> Option<Slot> {
        self.slots().pop(&(record.id.clone(), record.revision))
    }

    pub fn runs(&self) -> usize {
        self.slots().iter().filter(|(_, slot)| slot.initialized()).count()
    }

    /// Never returns. `elsewhere` tells what the server's other processes take.
    pub fn hold_within(&self, bytes: u64, elsewhere: impl Fn() -> u64) {
        // A parse goes on growing between two looks, and while a run is being freed.
        let too_much = bytes / 5 * 4;
        let enough = bytes / 4 * 3;
        memory::keep_little_in_reserve();
        loop {
            std::thread::sleep(Duration::from_millis(20));
            let examiners = elsewhere();
            // Without the latest run, each click on it would parse it again.
            let spares_latest = examiners < bytes / 8;
            if memory::resident_bytes() + examiners > too_much {
                while self.drop_oldest(spares_latest) && memory::resident_bytes() + examiners > enough {}
            }
        }
    }

    /// Drops an eighth of the runs that nobody is using, and returns whether there were any.
    fn drop_oldest(&self, spares_latest: bool) -> bool {
        let mut slots = self.slots();
        let idle = slots
            .iter()
            .skip(usize::from(spares_latest))
            .rev()
            .filter(|(_, slot)| Arc::strong_count(slot) == 1);
        let keys: Vec<_> = idle.take(slots.len().div_ceil(8)).map(|(key, _)| key.clone()).collect();
        let dropped: Vec<Slot> = keys.iter().filter_map(|key| slots.pop(key)).collect();
        drop((slots, dropped));
        if !keys.is_empty() {
            memory::return_what_is_free();
        }
        !keys.is_empty()
    }
}
