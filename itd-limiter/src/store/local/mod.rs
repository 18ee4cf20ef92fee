//! A store for the processes of one machine: an SQLite file.
//!
//! - `file`: opening it, and setting a damaged one aside.
//! - `table`: reading and writing its rows.
//! - `worker`: the one thread on which both block.

mod file;
mod table;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use self::file::File;
use self::table::Table;
use self::worker::Worker;
use super::{Change, Snapshot, Store, StoreError, StoreFuture, Swap};

/// Shares quota between the processes that use the same file, and keeps it across restarts.
///
/// The file and its folder are made on first use, for their owner alone, and must be on a local
/// disk. A damaged file is renamed with the ending `.damaged` and a new one is begun.
#[derive(Clone)]
pub struct LocalStore {
    path: Arc<Path>,
    worker: Arc<Worker<File>>,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("it was written by a later release")]
    Newer,
    #[error("another process holds it and does not let go")]
    Held,
    #[error("the runtime is shutting down")]
    ShutDown,
}

impl LocalStore {
    /// A store in the file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path: Arc<Path> = path.into().into();
        Self { worker: Arc::new(Worker::new(File::new(path.clone()))), path }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Table) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, StoreError> {
        let result = self.worker.run(|file| file.with_table(work)).await;
        result.unwrap_or(Err(Fault::ShutDown)).map_err(|cause| {
            format!("the quota store {} failed: {cause}", self.path.display()).into()
        })
    }
}

impl Store for LocalStore {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        let keys: Vec<String> = keys.iter().map(|&key| key.to_owned()).collect();
        Box::pin(self.run(move |table| table.load(&keys)))
    }

    fn swap<'a>(&'a self, changes: &'a [Change], _: bool) -> StoreFuture<'a, Swap> {
        let changes = changes.to_vec();
        Box::pin(self.run(move |table| table.swap(&changes)))
    }
}

impl fmt::Debug for LocalStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalStore").field("path", &self.path).finish_non_exhaustive()
    }
}
