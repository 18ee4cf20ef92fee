//! Some records as a store held them at one moment, and the writes that bring it up to date.

use super::{Change, Snapshot, StoreError};
use crate::admission::{Key, Record, Records};
use crate::stored::{self, Unreadable};
use crate::time::{Time, duration, since_epoch};

pub(super) struct Loaded {
    pub records: Records,
    /// Each key that was asked for, with the store's value.
    pub values: Vec<(Key, Option<Vec<u8>>)>,
    /// The store's time.
    pub now: Time,
}

impl Loaded {
    /// `last_seen` gives a record as this process knows it, and its stored form if that is at hand.
    /// It replaces one that is missing or damaged, so running limiters fill a flushed store again.
    pub(super) fn new<'a>(
        keys: &[&Key],
        snapshot: Snapshot,
        last_seen: impl Fn(&Key) -> (Option<&'a Record>, Option<&'a Vec<u8>>),
    ) -> Result<Self, StoreError> {
        let now = since_epoch(snapshot.now);
        let mut loaded = Self { records: Records::default(), values: Vec::new(), now };
        let mut values = snapshot.values.into_iter();
        for &key in keys {
            let value = values.next().flatten();
            let (seen, seen_value) = last_seen(key);
            let unexpired = || seen.filter(|seen| seen.expires > now).cloned();
            let record = match &value {
                Some(bytes) if Some(bytes) == seen_value => seen.cloned(),
                Some(bytes) => decode(key, bytes)?.or_else(unexpired),
                None => unexpired(),
            };
            loaded.records.by_key.extend(record.map(|record| (key.clone(), record)));
            loaded.values.push((key.clone(), value));
        }
        Ok(loaded)
    }

    /// The writes for the records that differ from their values. The values become the new ones.
    pub(super) fn take_changes(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (key, value) in &mut self.values {
            let Some(record) = self.records.by_key.get(key) else { continue };
            let lifetime = record.expires - self.now;
            if lifetime <= 0 && value.is_none() {
                continue;
            }
            let new = stored::encode(record.clone());
            if value.as_ref() != Some(&new) {
                let old = value.replace(new.clone());
                changes.push(Change::new(&**key, old, new, duration(lifetime.max(1))));
            }
        }
        changes
    }
}

/// `None` if it is damaged.
fn decode(key: &Key, bytes: &[u8]) -> Result<Option<Record>, StoreError> {
    match stored::decode(bytes) {
        Ok(record) => Ok(Some(record)),
        Err(Unreadable::Newer) => Err("the quota store holds a record of a later release".into()),
        Err(Unreadable::Damaged) => {
            tracing::warn!(%key, "a record in the quota store is unreadable and will be replaced");
            Ok(None)
        }
    }
}
