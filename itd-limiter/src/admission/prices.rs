//! What calls have truly cost, so that the next ones like them reserve about that much.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use super::Key;
use crate::limits::Amount;
use crate::lock;

/// Bounds the memory against requests that are all unlike each other.
const MOST_KINDS: usize = 4096;
/// Reserving too little can bring a refusal, and too much is given back. So a price jumps to the
/// dearest call, and goes only this part of the way down to a cheaper one.
const FALL: f64 = 0.05;
/// Is reserved on top, for the next call that is dearer than any so far.
const HEADROOM: f64 = 1.05;

/// For each kind of call, the true units for each unit of its estimate.
#[derive(Debug, Default)]
pub(super) struct Prices(Mutex<HashMap<u64, f64>>);

impl Prices {
    /// The units to reserve for `amount` on the counter `key`.
    pub(super) fn expected(&self, key: &Key, operation: &str, amount: &Amount) -> i64 {
        let price = kind(key, operation, amount).and_then(|kind| lock(&self.0).get(&kind).copied());
        let units = f64::from(amount.units) * price.map_or(1.0, |price| price * HEADROOM);
        (units.round() as i64).clamp(1, u32::MAX.into())
    }

    /// Notes that a call with this `amount` needed so many `units`.
    pub(super) fn note(&self, key: &Key, operation: &str, amount: &Amount, units: i64) {
        let Some(kind) = kind(key, operation, amount) else { return };
        let paid = units as f64 / f64::from(amount.units);
        let mut prices = lock(&self.0);
        if prices.len() >= MOST_KINDS {
            prices.clear();
        }
        let price = prices.entry(kind).or_insert(paid);
        *price = paid.max(*price + FALL * (paid - *price));
    }
}

/// Calls are of one kind if their estimates are within about a factor of two. An exact amount has none.
fn kind(key: &Key, operation: &str, amount: &Amount) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    (amount.likeness?, key, operation, amount.units.checked_ilog2()).hash(&mut hasher);
    Some(hasher.finish())
}
