//! Bringing a user's folder up to date, with no loss of anything that they wrote.

use std::fs;
use std::path::{Path, PathBuf};

use itd_limiter::bom;

use super::checksum::{self, Author};
use super::{Changes, Difference, Files, WriteError, if_present, read_normalized};

/// What is to be written and removed in a folder.
pub(crate) struct Plan {
    root: PathBuf,
    files: Files,
    changes: Changes,
}

impl Plan {
    /// Plans to put `generated`, each of which starts with a notice, into `root`.
    ///
    /// Fails if that would replace a file that the generator did not write, or that was edited.
    pub(crate) fn new(root: &Path, generated: Files) -> Result<Self, WriteError> {
        let mut files = generated;
        for (path, text) in &mut files.texts {
            *text = checksum::add(path, text);
        }
        let mut changes = files.compare(root)?;
        for (path, difference) in changes.differences.clone() {
            let full = root.join(&path);
            let Some(old) = read_normalized(&full)? else { continue };
            let reason = match (checksum::author(&path, &old), difference) {
                (Author::Generator, _) => continue,
                (Author::Editor, Difference::Leftover) => "edited, and no longer generated",
                (Author::Stranger, Difference::Leftover) => "not a generated file",
                _ if old.is_empty() => continue,
                (Author::Editor, _) => return Err(WriteError::Edited(full)),
                (Author::Stranger, _) => return Err(WriteError::Foreign(full)),
            };
            changes.differences.remove(&path);
            changes.kept.insert(path, reason);
        }
        Ok(Self { root: root.to_owned(), files, changes })
    }

    /// Plans to give a file that belongs to the user this text, if it has another.
    pub(crate) fn set_users_file(&mut self, path: &str, text: &str) -> Result<(), WriteError> {
        let full = self.root.join(path);
        let (difference, text) = match if_present(fs::read_to_string(&full), &full)? {
            None => (Difference::Missing, text.to_owned()),
            Some(old) if bom::strip(&old).lines().eq(text.lines()) => {
                return Ok(());
            }
            Some(old) if old.contains("\r\n") => (Difference::Stale, text.replace('\n', "\r\n")),
            Some(_) => (Difference::Stale, text.to_owned()),
        };
        self.files.insert(path, text);
        self.changes.differences.insert(path.into(), difference);
        Ok(())
    }

    /// The text of a file that belongs to the user, with no BOM or CRLF. A blank one has none.
    pub(crate) fn users_file(path: &Path) -> Result<Option<String>, WriteError> {
        Ok(read_normalized(path)?.filter(|text| !text.trim().is_empty()))
    }

    /// Tells the user why a part of a file was left as it is.
    pub(crate) fn keep(&mut self, path: &str, reason: &'static str) {
        self.changes.kept.insert(path.into(), reason);
    }

    pub(crate) fn into_changes(self) -> Changes {
        self.changes
    }

    pub(crate) fn apply(self) -> Result<Changes, WriteError> {
        self.files.apply(&self.root, self.changes)
    }
}
