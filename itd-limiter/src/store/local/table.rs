//! Reads and writes the rows. It runs for every round, so each statement is prepared only once.

use std::time::{Duration, Instant, SystemTime};

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};

use super::Fault;
use super::file::PATIENCE;
use crate::time::{Time, millis, since_epoch};
use crate::{Change, Snapshot, Swap};

/// How long a swap waits for other writers. By then the records have most likely changed anyway.
const WRITE_WAIT: Duration = Duration::from_millis(100);
const CONFLICT: Swap = Swap::Conflict { retry_after: Duration::ZERO };

/// After an error of SQLite's it must be dropped, which ends its transaction.
pub(super) struct Table {
    connection: Connection,
    /// The first write deletes the rows that have expired.
    is_swept: bool,
    /// While others keep us from writing: the file's `data_version`, and since when it has had it.
    held_up: Option<(i64, Instant)>,
}

impl Table {
    pub(super) fn new(connection: Connection) -> rusqlite::Result<Self> {
        connection.busy_timeout(WRITE_WAIT)?;
        Ok(Self { connection, is_swept: false, held_up: None })
    }

    pub(super) fn is_held_up(&self) -> bool {
        self.held_up.is_some()
    }

    pub(super) fn load(&self, keys: &[String]) -> Result<Snapshot, Fault> {
        self.execute("BEGIN")?;
        let now = since_epoch(SystemTime::now());
        let values = keys.iter().map(|key| self.read(key, now)).collect::<Result<_, _>>()?;
        self.execute("COMMIT")?;
        // Read last, so that it is no earlier than any time in the values.
        Ok(Snapshot::new(SystemTime::now(), values))
    }

    pub(super) fn swap(&mut self, changes: &[Change]) -> Result<Swap, Fault> {
        match self.execute("BEGIN IMMEDIATE") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                return self.busy_or_held();
            }
            begun => begun?,
        }
        self.held_up = None;
        let now = since_epoch(SystemTime::now());
        for Change { key, old, .. } in changes {
            if self.read(key, now)? != *old {
                self.execute("ROLLBACK")?;
                return Ok(CONFLICT);
            }
        }
        for Change { key, new, lifetime, .. } in changes {
            self.write(key, new, now + millis(*lifetime))?;
        }
        if !std::mem::replace(&mut self.is_swept, true) {
            self.connection.execute("DELETE FROM quota WHERE expires <= ?", [now])?;
        }
        self.execute("COMMIT")?;
        Ok(Swap::Done)
    }

    /// However long we wait, a file that others keep writing to is only busy.
    fn busy_or_held(&mut self) -> Result<Swap, Fault> {
        let version = self.connection.pragma_query_value(None, "data_version", |row| row.get(0))?;
        self.held_up.take_if(|(seen, _)| *seen != version);
        let (_, since) = self.held_up.get_or_insert((version, Instant::now()));
        if since.elapsed() < PATIENCE { Ok(CONFLICT) } else { Err(Fault::Held) }
    }

    fn read(&self, key: &str, now: Time) -> rusqlite::Result<Option<Vec<u8>>> {
        let sql = "SELECT CAST(value AS BLOB) FROM quota WHERE key = ? AND expires > ?";
        let mut select = self.connection.prepare_cached(sql)?;
        select.query_row(params![key, now], |row| row.get(0)).optional()
    }

    /// Unlike `REPLACE`, this leaves the index's page alone.
    fn write(&self, key: &str, value: &[u8], expires: Time) -> rusqlite::Result<()> {
        let sql = "INSERT INTO quota VALUES (?1, ?2, ?3)
            ON CONFLICT (key) DO UPDATE SET value = ?2, expires = ?3";
        self.connection.prepare_cached(sql)?.execute(params![key, value, expires]).map(drop)
    }

    fn execute(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.execute([]).map(drop)
    }
}
