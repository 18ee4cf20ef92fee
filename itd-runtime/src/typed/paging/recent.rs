//! Remembering what a walk has seen, in bounded memory.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, RandomState};
use std::mem;

/// At least this many of the latest values are remembered, and at most twice as many.
const CAPACITY: usize = 50_000;

/// The hashes of the latest values.
///
/// It also pins the value at each power of two, as Brent's method does, so a cycle of any length is
/// noticed sooner or later.
#[derive(Debug, Default)]
pub(super) struct Recent {
    hasher: RandomState,
    newer: HashSet<u64>,
    older: HashSet<u64>,
    pinned: Option<u64>,
    count: u64,
}

impl Recent {
    /// Remembers `value`, and tells whether it is new.
    pub(super) fn insert(&mut self, value: impl Hash) -> bool {
        let hash = self.hasher.hash_one(value);
        if self.pinned == Some(hash) || self.older.contains(&hash) || !self.newer.insert(hash) {
            return false;
        }
        self.count += 1;
        if self.count.is_power_of_two() {
            self.pinned = Some(hash);
        }
        if self.newer.len() == CAPACITY {
            self.older = mem::take(&mut self.newer);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_longer_than_the_memory_is_noticed() {
        let length = 2 * CAPACITY + 1;
        let mut recent = Recent::default();
        let fresh = (0..length).cycle().take(4 * length).take_while(|n| recent.insert(n)).count();
        assert!((length..3 * length).contains(&fresh), "{fresh}");
        assert!(recent.newer.len() + recent.older.len() <= 2 * CAPACITY);
    }
}
