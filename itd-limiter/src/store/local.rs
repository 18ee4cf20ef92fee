//! A store for the processes of one machine: an SQLite file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use super::{Change, Snapshot, Store, StoreFuture, Swap};
use crate::time::{millis, since_epoch};
use crate::{StoreError, lock};

/// The version of the file's layout, kept as SQLite's `user_version`.
const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS quota (
        key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER NOT NULL
    ) WITHOUT ROWID";
/// How often expired rows are deleted, and the path is checked to still lead to the open file.
const UPKEEP_INTERVAL: Duration = Duration::from_secs(10);

/// Shares quota between the processes that use the same file, and keeps it across restarts.
///
/// The file and its folder are made on first use, and must be on a local disk. A damaged file is
/// renamed with the ending `.damaged` and a new one is begun.
#[derive(Debug, Clone)]
pub struct LocalStore(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    path: PathBuf,
    /// The connection, and when it was opened.
    open: Mutex<Option<(Connection, SystemTime)>>,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("it was written by a later release")]
    Newer,
}

impl LocalStore {
    /// A store in the file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Inner { path: path.into(), open: Mutex::new(None) }))
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let failed = |cause: &dyn std::fmt::Display| {
            let path = self.0.path.display();
            StoreError::from(format!("the quota store {path} failed: {cause}"))
        };
        let inner = self.0.clone();
        let done = tokio::task::spawn_blocking(move || inner.run(work)).await;
        done.map_err(|cause| failed(&cause))?.map_err(|cause| failed(&cause))
    }
}

impl Inner {
    fn run<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Fault> {
        let mut open = lock(&self.open);
        let young = |opened: &SystemTime| opened.elapsed().is_ok_and(|age| age < UPKEEP_INTERVAL);
        // After a failure the connection is not put back, so the next use opens the file afresh.
        let result = match open.take() {
            Some(current) if young(&current.1) => Ok(current),
            // The old one stays open meanwhile, as closing the last one is slow.
            _old => connect(&self.path).map(|connection| (connection, SystemTime::now())),
        }
        .and_then(|mut current| {
            let result = work(&mut current.0)?;
            *open = Some(current);
            Ok(result)
        });
        if let Err(Fault::Database(error)) = &result
            && let Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) =
                error.sqlite_error_code()
        {
            set_aside(&self.path)?;
        }
        result
    }
}

fn connect(path: &Path) -> Result<Connection, Fault> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // SQLite does not wait for a process that is switching a new file to WAL, so we take turns.
    let turn = fs::File::create(beside(path, ".lock"))?;
    turn.lock()?;

    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(2))?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > VERSION {
        return Err(Fault::Newer);
    }
    // Quota is worth no disk flush: a crash of the machine costs at most what was learned.
    connection.pragma_update(None, "synchronous", "OFF")?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.execute(SCHEMA, [])?;
    if version < VERSION {
        connection.pragma_update(None, "user_version", VERSION)?;
    }
    connection.execute("DELETE FROM quota WHERE expires <= ?", [stamp(SystemTime::now())])?;
    Ok(connection)
}

fn set_aside(path: &Path) -> io::Result<()> {
    for ending in ["-wal", "-shm"] {
        // They need not exist.
        let _ = fs::remove_file(beside(path, ending));
    }
    fs::rename(path, beside(path, ".damaged"))
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

fn stamp(time: SystemTime) -> i64 {
    since_epoch(time)
}

fn read(connection: &Connection, key: &str, now: i64) -> rusqlite::Result<Option<Vec<u8>>> {
    let sql = "SELECT CAST(value AS BLOB) FROM quota WHERE key = ? AND expires > ?";
    connection.prepare_cached(sql)?.query_row(params![key, now], |row| row.get(0)).optional()
}

impl Store for LocalStore {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        let keys: Vec<String> = keys.iter().map(|&key| key.to_owned()).collect();
        Box::pin(self.run(move |connection| {
            let (transaction, now) = (connection.transaction()?, stamp(SystemTime::now()));
            let values =
                keys.iter().map(|key| read(&transaction, key, now)).collect::<Result<_, _>>()?;
            // Read last, so that it is no earlier than any time in the values.
            Ok(Snapshot::new(SystemTime::now(), values))
        }))
    }

    fn swap<'a>(&'a self, changes: &'a [Change], _: bool) -> StoreFuture<'a, Swap> {
        let changes = changes.to_vec();
        Box::pin(self.run(move |connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let now = stamp(SystemTime::now());
            for Change { key, old, new, lifetime } in changes {
                if read(&transaction, &key, now)? != old {
                    return Ok(Swap::Conflict { retry_after: Duration::ZERO });
                }
                let mut write =
                    transaction.prepare_cached("REPLACE INTO quota VALUES (?, ?, ?)")?;
                write.execute(params![key, new, now + millis(lifetime)])?;
            }
            transaction.commit().map(|()| Swap::Done)
        }))
    }
}
