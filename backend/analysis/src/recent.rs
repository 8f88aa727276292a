//! Keeps the last few answers to a costly question, since the next click tends to ask it again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

#[derive(Debug)]
pub struct Recent<K, V>(Mutex<VecDeque<(K, Answer<V>)>>);

type Answer<V> = Arc<OnceLock<Arc<V>>>;

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V> Recent<K, V> {
    const KEPT: usize = 4;

    /// Those who ask the same at once wait for one answer; those who ask something else do not wait.
    pub fn get_or(&self, question: K, work_out: impl FnOnce() -> V) -> Arc<V> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries
            .iter()
            .position(|(asked, _)| *asked == question)
            .and_then(|at| entries.remove(at));
        let entry = known.unwrap_or_else(|| (question, Answer::default()));
        let answer = Arc::clone(&entry.1);
        entries.push_front(entry);
        entries.truncate(Self::KEPT);
        drop(entries);
        Arc::clone(answer.get_or_init(|| Arc::new(work_out())))
    }
}
