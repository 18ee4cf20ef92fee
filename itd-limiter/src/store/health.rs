//! Whether the store is worth asking.
//!
//! Calls never wait to find out if a store that failed is back, as a silent one would hold them for
//! a whole timeout each time. A task of its own finds that out.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::{self, Handle};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::{Change, Store, StoreError};

/// How long one call to the store may take.
pub(super) const TIMEOUT: Duration = Duration::from_secs(3);
/// How long a store that failed is left alone before each check.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// No record has this key.
const CHECK_KEY: &str = "health";

#[derive(Default)]
pub(super) struct Health {
    is_down: bool,
    /// Each ends when the store works. There is one on each runtime, as any of them may sit idle.
    checks: Vec<(runtime::Id, JoinHandle<()>)>,
}

impl Health {
    /// Whether the store is up, or has passed a check since it last failed.
    pub(super) fn is_worth_asking(&mut self, store: &Arc<dyn Store>) -> bool {
        if !self.is_down || self.checks.iter().any(|(_, check)| check.is_finished()) {
            return true;
        }
        self.check_here(store);
        false
    }

    /// Returns whether the store was down before.
    pub(super) fn set_down(&mut self, store: &Arc<dyn Store>, is_down: bool) -> bool {
        self.stop_checks();
        if is_down {
            self.check_here(store);
        }
        std::mem::replace(&mut self.is_down, is_down)
    }

    fn check_here(&mut self, store: &Arc<dyn Store>) {
        if let Ok(runtime) = Handle::try_current()
            && self.checks.iter().all(|(id, _)| *id != runtime.id())
        {
            self.checks.push((runtime.id(), runtime.spawn(until_it_works(store.clone()))));
        }
    }

    fn stop_checks(&mut self) {
        self.checks.drain(..).for_each(|(_, check)| check.abort());
    }
}

impl Drop for Health {
    fn drop(&mut self) {
        self.stop_checks();
    }
}

async fn until_it_works(store: Arc<dyn Store>) {
    loop {
        sleep(CHECK_INTERVAL).await;
        if check(&*store).await.is_ok() {
            return;
        }
    }
}

/// It writes too, as a replica or a full disk can still be read.
async fn check(store: &dyn Store) -> Result<(), StoreError> {
    let old = within(async { store.load(&[CHECK_KEY]).await }).await?.values.pop().flatten();
    let changes = [Change::new(CHECK_KEY, old, b"ok".to_vec(), CHECK_INTERVAL)];
    within(async { store.swap(&changes, true).await }).await.map(drop)
}

/// Runs one call to the store, which fails if it panics or takes too long.
pub(super) async fn within<T>(
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    // A panic in a user's store must not end the task that every call waits for.
    let mut work = pin!(work);
    let work = poll_fn(|context| {
        let polled = catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context)));
        polled.unwrap_or_else(|_| Poll::Ready(Err("the quota store panicked".into())))
    });
    timeout(TIMEOUT, work).await.map_err(|_| "the quota store did not answer in time")?
}
