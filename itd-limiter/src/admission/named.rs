//! The names that replies give to the counters of one bucket's operations.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;
use crate::time::after;

/// Bounds the list against a program that makes operations up.
const MOST_OPERATIONS: usize = 1024;

/// In the order in which the operations were first named.
#[derive(Debug, Default)]
pub(super) struct CounterNames(Mutex<Vec<Named>>);

#[derive(Debug)]
struct Named {
    host: usize,
    operation: Box<str>,
    name: Arc<str>,
    since: Instant,
}

impl CounterNames {
    /// If the bucket's operations are declared to `share` a limit, one that has no name yet is
    /// taken to be with the first that had.
    pub(super) fn of(&self, host: usize, operation: &str, share: bool) -> Option<Arc<str>> {
        let all = lock(&self.0);
        let on_host = || all.iter().filter(|named| named.host == host);
        let own = on_host().find(|named| *named.operation == *operation);
        Some(own.or_else(|| on_host().next().filter(|_| share))?.name.clone())
    }

    /// An operation keeps a name for a `window` at least. Otherwise a server that makes names up
    /// would get a new counter, with all its quota unspent, for every reply.
    pub(super) fn note(&self, host: usize, operation: &str, name: &str, window: Duration) {
        let mut all = lock(&self.0);
        let since = Instant::now();
        let has_room = all.len() < MOST_OPERATIONS;
        match all.iter_mut().find(|named| named.host == host && *named.operation == *operation) {
            Some(named) if *named.name != *name && after(named.since, window) <= since => {
                named.name = name.into();
                named.since = since;
            }
            None if has_room => {
                all.push(Named { host, operation: operation.into(), name: name.into(), since });
            }
            _ => {}
        }
    }
}
