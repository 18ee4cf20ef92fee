//! Tells whoever may run some work again whether that work has made a write that must not be repeated.

use std::sync::Arc;

use crate::{BoxFuture, Error};

tokio::task_local! {
    static WATCHER: Option<Arc<dyn WriteWatcher>>;
}

/// What has become of an attempt at such a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WriteNews {
    /// It is about to leave.
    Leaves,
    /// It has certainly done nothing.
    DidNothing,
}

/// Keeps count of those attempts.
pub trait WriteWatcher: Send + Sync + 'static {
    /// Whether the calls of this operation count.
    fn counts(&self, operation: &str) -> bool;

    /// The call waits for this, and fails if it does.
    fn note(&self, news: WriteNews) -> BoxFuture<'_, Result<(), Error>>;
}

/// Runs `work` with this watcher, or with none. It hears of every client's calls, apart from those
/// in a task that `work` spawns.
pub fn watch_writes<F: Future>(
    watcher: Option<Arc<dyn WriteWatcher>>,
    work: F,
) -> impl Future<Output = F::Output> {
    WATCHER.scope(watcher, work)
}

/// The watcher that the calling task runs with.
pub fn current_watcher() -> Option<Arc<dyn WriteWatcher>> {
    WATCHER.try_with(Clone::clone).ok().flatten()
}
