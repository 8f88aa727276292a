//! A list for each of very many keys, in two flat tables. Most of the lists are empty.

use std::ops::Index;

use index_vec::{Idx, IndexVec, index_vec};

#[derive(Debug)]
pub struct Lists<K: Idx, V> {
    /// One more than there are keys.
    starts: IndexVec<K, u32>,
    items: Vec<V>,
}

impl<K: Idx, V: Copy> Lists<K, V> {
    /// Each list keeps the order of `pairs`.
    pub fn new(keys: usize, pairs: &[(K, V)]) -> Self {
        let mut starts: IndexVec<K, u32> = index_vec![0; keys + 1];
        for &(key, _) in pairs {
            starts[key] += 1;
        }
        for key in 1..=keys {
            starts.raw[key] += starts.raw[key - 1];
        }
        // Each list is filled from its end, which leaves `starts` at the starts.
        let mut items: Vec<V> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key] -= 1;
            items[starts[key] as usize] = item;
        }
        Self { starts, items }
    }
}

impl<K: Idx, V> Index<K> for Lists<K, V> {
    type Output = [V];

    fn index(&self, key: K) -> &[V] {
        let start = self.starts[key] as usize;
        let end = self.starts.raw[key.index() + 1] as usize;
        &self.items[start..end]
    }
}
