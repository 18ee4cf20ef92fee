#[cfg(feature = "redis")]
pub(crate) mod server;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use itd_limiter::http::{HeaderMap, StatusCode};
use itd_limiter::*;

pub(crate) const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// An API whose one bucket has this many calls in a minute.
pub(crate) fn limits(limit: u32) -> Limits {
    Limits::new("acme").bucket(Bucket::new("default", limit))
}

/// An API that only a ceiling holds back.
pub(crate) fn under_ceiling(rates: &[Rate]) -> Limits {
    limits(1_000_000).ceiling(Ceiling::new("address", Scope::Address, rates).host("api"))
}

/// Counts the outages of the limiters that it makes.
#[derive(Default)]
pub(crate) struct Outages(Arc<AtomicUsize>);

impl Outages {
    pub(crate) fn limiter(&self, limits: Limits, store: impl Store) -> Limiter {
        let count = self.0.clone();
        let listener = move |event: &Event| {
            count.fetch_add(matches!(event, Event::StoreLost { .. }).into(), Relaxed);
        };
        Limiter::with_options(limits, Options::default().store(store).on_event(listener)).unwrap()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.load(Relaxed)
    }
}

pub(crate) fn limiter(limits: Limits, store: impl Store) -> Limiter {
    Outages::default().limiter(limits, store)
}

pub(crate) async fn call(limiter: &Limiter) {
    admit(limiter.acquire(Charge::default()).await.unwrap());
}

pub(crate) fn admit(permit: Permit) {
    assert_eq!(permit.settle(StatusCode::OK, &HeaderMap::new()), None);
}

pub(crate) fn refuse(permit: Permit, retry_after: u32) {
    let headers = HeaderMap::from_iter([(http::header::RETRY_AFTER, retry_after.into())]);
    assert!(permit.settle(StatusCode::TOO_MANY_REQUESTS, &headers).is_some());
}

/// Makes a call on a runtime that then sits idle, and another on a second runtime.
pub(crate) fn call_on_two_runtimes(limiter: &Limiter) {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (first, second) = (runtime(), runtime());
    first.block_on(call(limiter));
    second.block_on(async { tokio::time::timeout(secs(20), call(limiter)).await.unwrap() });
}

/// A store in memory whose faults a test can set.
#[derive(Clone, Default)]
pub(crate) struct Faulty {
    pub memory: MemoryStore,
    faults: Arc<Mutex<Faults>>,
}

#[derive(Default)]
pub(crate) struct Faults {
    pub is_down: bool,
    /// Loads work and swaps fail.
    pub is_read_only: bool,
    pub clock_behind: Duration,
    pub loads: usize,
    /// How long each load takes.
    pub delay: Duration,
    /// This many swaps are told to wait a second for their turn.
    pub conflicts: usize,
    /// The `has_turn` of each swap so far.
    pub swaps: Vec<bool>,
    /// The keys that were written.
    pub written: Vec<String>,
}

impl Faulty {
    pub(crate) fn down() -> Self {
        let store = Self::default();
        store.faults().is_down = true;
        store
    }

    pub(crate) fn faults(&self) -> MutexGuard<'_, Faults> {
        self.faults.lock().unwrap()
    }
}

impl Store for Faulty {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        Box::pin(async move {
            let Faults { is_down, clock_behind, delay, .. } = *self.faults();
            self.faults().loads += 1;
            if is_down {
                return Err("it is down".into());
            }
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let Snapshot { now, values, .. } = self.memory.load(keys).await?;
            Ok(Snapshot::new(now - clock_behind, values))
        })
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        let mut faults = self.faults();
        if faults.is_read_only {
            return Box::pin(async { Err("it is a replica".into()) });
        }
        faults.swaps.push(has_turn);
        if faults.conflicts > 0 {
            faults.conflicts -= 1;
            return Box::pin(async { Ok(Swap::Conflict { retry_after: secs(1) }) });
        }
        faults.written.extend(changes.iter().map(|change| change.key.clone()));
        self.memory.swap(changes, has_turn)
    }
}
