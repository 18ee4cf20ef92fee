//! A store for the limiters of one process.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, UNIX_EPOCH};

use super::{Change, Snapshot, Store, StoreFuture, Swap};
use crate::lock;
use crate::time::{Clock, Time, duration, millis};

/// Shares quota between the limiters that hold a clone of it. A single limiter needs no store.
///
/// It goes by tokio's clock, so it works in tests that pause time.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore {
    clock: Clock,
    table: Arc<Mutex<Table>>,
}

#[derive(Debug, Default)]
struct Table {
    values: HashMap<String, (Vec<u8>, Time)>,
    expiries: BTreeSet<(Time, String)>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// The table with what has expired removed, and the time.
    fn current(&self) -> (MutexGuard<'_, Table>, Time) {
        let mut table = lock(&self.table);
        let now = self.clock.now();
        while table.expiries.first().is_some_and(|(at, _)| *at <= now)
            && let Some((_, key)) = table.expiries.pop_first()
        {
            table.values.remove(&key);
        }
        let room = table.values.len() * 4;
        table.values.shrink_to(room);
        (table, now)
    }
}

impl Store for MemoryStore {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        Box::pin(async move {
            let (table, now) = self.current();
            let values = keys.iter().map(|&key| table.values.get(key).map(|entry| entry.0.clone()));
            Ok(Snapshot::new(UNIX_EPOCH + duration(now), values.collect()))
        })
    }

    fn swap<'a>(&'a self, changes: &'a [Change], _: bool) -> StoreFuture<'a, Swap> {
        Box::pin(async move {
            let (mut table, now) = self.current();
            if changes
                .iter()
                .any(|c| table.values.get(&c.key).map(|entry| &entry.0) != c.old.as_ref())
            {
                return Ok(Swap::Conflict { retry_after: Duration::ZERO });
            }
            for Change { key, new, lifetime, .. } in changes {
                let expires = now + millis(*lifetime);
                if let Some((_, earlier)) = table.values.insert(key.clone(), (new.clone(), expires))
                {
                    table.expiries.remove(&(earlier, key.clone()));
                }
                table.expiries.insert((expires, key.clone()));
            }
            Ok(Swap::Done)
        })
    }
}
