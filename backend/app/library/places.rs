//! The few places for uploads in progress, shared out so that no sender can keep the others waiting.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio_util::sync::CancellationToken;

/// An upload that is slower than this, once it has had its time, gives way to a new one.
const MIN_BYTES_PER_SECOND: f64 = 10_000.0;
const TIME_TO_START: Duration = Duration::from_secs(2);

pub struct Places {
    pub count: usize,
    holders: Mutex<Vec<Arc<Holder>>>,
}

struct Holder {
    sender: String,
    since: Instant,
    bytes: AtomicU64,
    has_sent_all: AtomicBool,
    displaced: CancellationToken,
}

impl Holder {
    fn bytes_per_second(&self) -> f64 {
        self.bytes.load(Ordering::Relaxed) as f64 / self.since.elapsed().as_secs_f64()
    }

    fn is_dripping(&self) -> bool {
        self.since.elapsed() > TIME_TO_START && self.bytes_per_second() < MIN_BYTES_PER_SECOND
    }
}

/// It is free again when this is dropped.
pub struct Place {
    places: Arc<Places>,
    holder: Arc<Holder>,
}

impl Places {
    pub fn new(count: usize) -> Self {
        Self {
            count,
            holders: Mutex::default(),
        }
    }

    fn holders(&self) -> MutexGuard<'_, Vec<Arc<Holder>>> {
        self.holders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn taken(&self) -> usize {
        self.holders().len()
    }

    /// When all are taken, the slowest upload gives way if it only drips, or if its sender has more than a fair share.
    pub fn take(self: &Arc<Self>, sender: &str) -> Option<Place> {
        let mut holders = self.holders();
        if holders.len() >= self.count {
            let held = holders.iter().counts_by(|holder| &*holder.sender);
            let own = held.get(sender).copied().unwrap_or(0);
            let must_give_way = |holder: &Holder| {
                !holder.has_sent_all.load(Ordering::Relaxed)
                    && (holder.is_dripping() || held[&*holder.sender] > own + 1)
            };
            let candidates = holders.iter().enumerate().filter(|(_, holder)| must_give_way(holder));
            let (slowest, _) =
                candidates.min_by(|(_, a), (_, b)| a.bytes_per_second().total_cmp(&b.bytes_per_second()))?;
            holders.swap_remove(slowest).displaced.cancel();
        }
        let holder = Arc::new(Holder {
            sender: sender.to_owned(),
            since: Instant::now(),
            bytes: AtomicU64::new(0),
            has_sent_all: AtomicBool::new(false),
            displaced: CancellationToken::new(),
        });
        holders.push(Arc::clone(&holder));
        Some(Place {
            places: Arc::clone(self),
            holder,
        })
    }
}

impl Place {
    pub fn count(&self, bytes: usize) {
        self.holder.bytes.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    /// From now on the upload keeps its place.
    pub fn note_last_byte(&self) {
        self.holder.has_sent_all.store(true, Ordering::Relaxed);
    }

    /// Completes if another upload is given this place.
    pub async fn displaced(&self) {
        self.holder.displaced.cancelled().await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.places
            .holders()
            .retain(|holder| !Arc::ptr_eq(holder, &self.holder));
    }
}
