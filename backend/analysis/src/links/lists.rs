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
    pub fn new(keys: usize, pairs: impl DoubleEndedIterator<Item = (K, V)> + Clone) -> Self {
        let mut starts: IndexVec<K, u32> = index_vec![0; keys + 1];
        let mut items: Vec<V> = pairs
            .clone()
            .inspect(|&(key, _)| starts[key] += 1)
            .map(|(_, item)| item)
            .collect();
        for key in 1..=keys {
            starts.raw[key] += starts.raw[key - 1];
        }
        for (key, item) in pairs.rev() {
            starts[key] -= 1;
            items[starts[key] as usize] = item;
        }
        Self { starts, items }
    }
}

impl<K: Idx, V> Index<K> for Lists<K, V> {
    type Output = [V];

    fn index(&self, key: K) -> &[V] {
        &self.items[self.starts[key] as usize..self.starts.raw[key.index() + 1] as usize]
    }
}
