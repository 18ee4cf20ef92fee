//! The ledger on disk: a header, then one entry a line.
//!
//! A change is one appended line, so it costs the same however many chats there are. Once the lines
//! outweigh what they add up to, a snapshot replaces them. A crash can leave half a last line; that
//! change was never confirmed, and is dropped.

use std::fs::File;
use std::io::Write;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Mutex;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::ledger::{Entry, Ledger};
use super::lock;
use crate::models::UserId;
use crate::streams::{LockedFile, Version, foreign_checkpoint};
use crate::{ChatCheckpoint, Checkpoint, Error};

/// So many bytes may be appended to even the smallest snapshot.
const SLACK: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    bot_journal: Version<1>,
    user_id: UserId,
}

/// Its methods block.
pub(super) struct Journal {
    file: LockedFile,
    header: Header,
    /// `None` after a failed write, which may have left half a line.
    end: Option<File>,
    /// How many more bytes may be appended before the next snapshot.
    room: usize,
}

impl Journal {
    /// Locks the file and reads it. It writes nothing but the lock.
    pub(super) async fn open(path: &Path, user_id: &UserId) -> Result<(Self, Ledger), Error> {
        let file = LockedFile::lock(path).await?;
        let header = Header { bot_journal: Version, user_id: user_id.clone() };
        LockedFile::run(move || {
            let ledger = match file.read()? {
                Some(contents) => read(&file, &contents, &header.user_id)?,
                None => Ledger::default(),
            };
            Ok((Self { file, header, end: None, room: 0 }, ledger))
        })
        .await
    }

    /// Applies `entry` to the ledger once it is on the disk.
    pub(super) fn record(&mut self, entry: Entry, ledger: &Mutex<Ledger>) -> Result<(), Error> {
        let mut line = Vec::new();
        self.write_line(&entry, &mut line)?;
        let mut end = match self.end.take() {
            Some(end) if line.len() <= self.room => end,
            _ => self.write_snapshot(ledger)?,
        };
        let written = end.write_all(&line).and_then(|()| end.sync_data());
        written.map_err(|cause| self.file.unwritable(cause))?;
        self.end = Some(end);
        self.room = self.room.saturating_sub(line.len());
        lock(ledger).apply(entry);
        Ok(())
    }

    /// Replaces the file, and opens the new one for appending.
    fn write_snapshot(&mut self, ledger: &Mutex<Ledger>) -> Result<File, Error> {
        lock(ledger).prune(Timestamp::now());
        let entries = lock(ledger).snapshot();
        let mut contents = Vec::new();
        self.write_line(&self.header, &mut contents)?;
        for entry in &entries {
            self.write_line(entry, &mut contents)?;
        }
        self.file.replace(&contents)?;
        self.room = contents.len().max(SLACK);
        File::options().append(true).open(self.file.path()).map_err(|it| self.file.unwritable(it))
    }

    fn write_line(&self, value: &impl Serialize, to: &mut Vec<u8>) -> Result<(), Error> {
        let start = to.len();
        serde_json::to_writer(&mut *to, value).map_err(|cause| self.file.unwritable(cause))?;
        // A state may hold raw JSON, in which a line break is only white space.
        for byte in to[start..].iter_mut().filter(|byte| **byte == b'\n') {
            *byte = b' ';
        }
        to.push(b'\n');
        Ok(())
    }
}

/// Tells the kinds of file apart by a key that only one of them has.
#[derive(Deserialize)]
struct Outline {
    bot_journal: Option<IgnoredAny>,
    event_seq: Option<IgnoredAny>,
}

/// Reads a journal, or adopts the checkpoint of either stream.
fn read(file: &LockedFile, contents: &[u8], user_id: &UserId) -> Result<Ledger, Error> {
    let damaged = |cause: serde_json::Error| file.damaged(cause);
    let mut values = serde_json::Deserializer::from_slice(contents);
    let outline = Outline::deserialize(&mut values).map_err(damaged)?;
    let mut ledger = Ledger::default();
    let owner = if outline.bot_journal.is_some() {
        Some(replay(file, contents, &mut ledger)?.user_id)
    } else if outline.event_seq.is_some() {
        let checkpoint: ChatCheckpoint = serde_json::from_slice(contents).map_err(damaged)?;
        Some(ledger.chats.insert(checkpoint).user_id().clone())
    } else {
        let checkpoint: Checkpoint = serde_json::from_slice(contents).map_err(damaged)?;
        ledger.notifications.insert(checkpoint).user_id().cloned()
    };
    match owner {
        Some(owner) if owner != *user_id => Err(foreign_checkpoint(&owner)),
        _ => Ok(ledger),
    }
}

fn replay(file: &LockedFile, contents: &[u8], ledger: &mut Ledger) -> Result<Header, Error> {
    let numbered = (1_usize..).zip(contents.split_inclusive(|&byte| byte == b'\n'));
    let mut lines = numbered.filter(|(_, line)| !line.trim_ascii().is_empty());
    let first = lines.next().map(|(_, line)| line).unwrap_or_default();
    let header = serde_json::from_slice(first).map_err(|cause| file.damaged(cause))?;
    for (number, line) in lines {
        // The models in it are read as replies are, so that they open after a change of the spec.
        let text = String::from_utf8_lossy(line);
        match itd_runtime::json::read(&text, PhantomData) {
            Ok(entry) => ledger.apply(entry),
            Err(_) if !line.ends_with(b"\n") => {}
            Err(misfit) => {
                return Err(file.damaged(format_args!("line {number}, at {}", misfit.path())));
            }
        }
    }
    Ok(header)
}
