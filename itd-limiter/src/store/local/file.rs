//! Opens the file, and sets a damaged one aside.

use std::fs::{self, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, ffi};

use super::{Fault, Table};

/// The version of the file's layout, kept as SQLite's `user_version`.
const VERSION: u32 = 1;
/// With row ids a record of up to 4 KB stays in one page, so a write costs one. Files whose table
/// is `WITHOUT ROWID` work the same.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS quota (
        key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER NOT NULL
    )";
/// How often the file is opened afresh, after which the rows that have expired are deleted.
const REOPEN_INTERVAL: Duration = Duration::from_secs(10);
/// A healthy process holds the file for a millisecond. One that takes this long is suspended.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// Damage may show as any error on the open file, and as damage only once it is opened again. The
/// third attempt is then on a new file.
const ATTEMPTS: usize = 3;

pub(super) struct File {
    path: Arc<Path>,
    open: Option<Open>,
}

struct Open {
    table: Table,
    since: Instant,
    identity: Option<Identity>,
}

/// Tells a file from another that has taken its name.
type Identity = (u64, u64);

impl File {
    pub(super) fn new(path: Arc<Path>) -> Self {
        Self { path, open: None }
    }

    pub(super) fn with_table<T>(
        &mut self,
        work: impl Fn(&mut Table) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let identity = identify(&self.path);
            let error = match self.table(identity).and_then(&work) {
                Err(Fault::Database(error)) => error,
                result => return result,
            };
            self.open = None;
            if shows_damage(&error) {
                set_aside(&self.path, identity)?;
            }
            let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
            if is_busy || attempts == ATTEMPTS {
                return Err(error.into());
            }
        }
    }

    /// The table in the file that the path now leads to, which has this `identity`. Another process
    /// may have set ours aside, and would not see what we wrote there.
    fn table(&mut self, identity: Option<Identity>) -> Result<&mut Table, Fault> {
        let is_current = |open: &Open| {
            open.identity == identity
                && (open.since.elapsed() < REOPEN_INTERVAL || open.table.is_held_up())
        };
        let open = match self.open.take() {
            Some(open) if is_current(&open) => open,
            // The old one stays open meanwhile, as closing the last one is slow.
            _old => {
                Open { table: Table::new(connect(&self.path)?)?, since: Instant::now(), identity }
            }
        };
        Ok(&mut self.open.insert(open).table)
    }
}

/// A read falls short if the log beside the file has been cut.
fn shows_damage(error: &rusqlite::Error) -> bool {
    error.sqlite_error().is_some_and(|error| {
        matches!(error.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            || error.extended_code.get() == ffi::SQLITE_IOERR_SHORT_READ
    })
}

#[cfg(unix)]
fn identify(path: &Path) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;

    fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Here a file keeps its name while anybody has it open.
#[cfg(not(unix))]
fn identify(path: &Path) -> Option<Identity> {
    path.exists().then_some((0, 0))
}

/// It writes nothing to a file that is set up, so it waits for no other process's write.
fn connect(path: &Path) -> Result<Connection, Fault> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path.parent().unwrap_or(path))?;
    let connection = Connection::open(path)?;
    // SQLite gives the files that it makes beside this one the same mode.
    make_private(path);
    connection.busy_timeout(PATIENCE)?;
    // Quota is worth no disk flush: a crash of the machine costs at most what was learned.
    connection.pragma_update(None, "synchronous", "OFF")?;
    if version(&connection)? < VERSION {
        // SQLite does not wait for a process that is switching a new file to WAL.
        let _lock = lock_beside(path)?;
        set_up(&connection)?;
    }
    if version(&connection)? > VERSION { Err(Fault::Newer) } else { Ok(connection) }
}

fn version(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn set_up(connection: &Connection) -> rusqlite::Result<()> {
    // Another process may have done it while we waited for the lock.
    if version(connection)? < VERSION {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.execute(SCHEMA, [])?;
        connection.pragma_update(None, "user_version", VERSION)?;
    }
    Ok(())
}

/// Until the result is dropped, no other process sets a file up at `path`, or sets it aside.
fn lock_beside(path: &Path) -> Result<fs::File, Fault> {
    let lock_path = beside(path, ".lock");
    let lock = fs::File::create(&lock_path)?;
    make_private(&lock_path);
    let began = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::WouldBlock) if began.elapsed() > PATIENCE => return Err(Fault::Held),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}

/// The records show who called what. A file that is writable for others was shared on purpose.
#[cfg(unix)]
fn make_private(path: &Path) {
    use std::os::unix::fs::PermissionsExt;

    let Ok(metadata) = fs::metadata(path) else { return };
    let mode = metadata.permissions().mode();
    let is_shared = mode & 0o022 != 0 && metadata.len() > 0;
    if mode & 0o077 != 0 && !is_shared {
        // Some file systems have no modes.
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700));
    }
}

#[cfg(not(unix))]
fn make_private(_: &Path) {}

/// Renames the `damaged` file, unless another process has done so and the path leads to a new one.
fn set_aside(path: &Path, damaged: Option<Identity>) -> Result<(), Fault> {
    let _lock = lock_beside(path)?;
    if damaged.is_none() || identify(path) != damaged {
        return Ok(());
    }
    fs::rename(path, beside(path, ".damaged"))?;
    tracing::warn!("the quota store {} is damaged, so a new one is begun", path.display());
    for ending in ["-wal", "-shm"] {
        // They need not exist.
        let _ = fs::remove_file(beside(path, ending));
    }
    Ok(())
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
