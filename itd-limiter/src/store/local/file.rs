//! Opens the file, and sets a damaged one aside.

use std::fs::{self, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode};

use super::{Fault, Table};

/// The version of the file's layout, kept as SQLite's `user_version`.
const VERSION: u32 = 1;
/// With row ids a record of up to 4 KB stays in one page, so a write costs one. Files whose table
/// is `WITHOUT ROWID` work the same.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS quota (
        key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER NOT NULL
    )";
/// How often the file is opened afresh, in case the path now leads to another.
const REOPEN_INTERVAL: Duration = Duration::from_secs(10);
/// A healthy process holds the file for a millisecond. One that takes this long is suspended.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct File {
    path: Arc<Path>,
    /// The table, and when it was opened.
    open: Option<(Table, Instant)>,
}

impl File {
    pub(super) fn new(path: Arc<Path>) -> Self {
        Self { path, open: None }
    }

    pub(super) fn with_table<T>(
        &mut self,
        work: impl FnOnce(&mut Table) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let result = self.table().and_then(work);
        if let Err(Fault::Database(error)) = &result {
            self.open = None;
            if let Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) =
                error.sqlite_error_code()
            {
                set_aside(&self.path)?;
            }
        }
        result
    }

    fn table(&mut self) -> Result<&mut Table, Fault> {
        let open = match self.open.take() {
            Some(open) if open.1.elapsed() < REOPEN_INTERVAL || open.0.is_held_up() => open,
            // The old one stays open meanwhile, as closing the last one is slow.
            _old => (Table::new(connect(&self.path)?)?, Instant::now()),
        };
        Ok(&mut self.open.insert(open).0)
    }
}

/// It writes nothing to a file that is set up, so it waits for no other process's write.
fn connect(path: &Path) -> Result<Connection, Fault> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // Quota is worth no disk flush: a crash of the machine costs at most what was learned.
    connection.pragma_update(None, "synchronous", "OFF")?;
    let began = Instant::now();
    loop {
        match connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
            VERSION => return Ok(connection),
            version if version > VERSION => return Err(Fault::Newer),
            _ if began.elapsed() > PATIENCE => return Err(Fault::Held),
            _ => try_to_set_up(&connection, path)?,
        }
    }
}

fn try_to_set_up(connection: &Connection, path: &Path) -> Result<(), Fault> {
    // SQLite does not wait for a process that is switching a new file to WAL, so we take turns.
    let turn = fs::File::create(beside(path, ".lock"))?;
    match turn.try_lock() {
        Ok(()) => {
            connection.pragma_update(None, "journal_mode", "WAL")?;
            connection.execute(SCHEMA, [])?;
            connection.pragma_update(None, "user_version", VERSION)?;
        }
        Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
        Err(TryLockError::Error(error)) => return Err(error.into()),
    }
    Ok(())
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
