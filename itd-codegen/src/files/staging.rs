//! Changing several files together.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{WriteError, at};

/// New files, written in full beside those that they are to replace. Until `commit`, a full disk or
/// a folder that cannot be written has changed no file.
#[derive(Default)]
pub(super) struct Staging {
    replacements: Vec<(TempPath, PathBuf)>,
    removals: Vec<PathBuf>,
}

impl Staging {
    pub(super) fn write(&mut self, path: &Path, text: &str) -> Result<(), WriteError> {
        // A symbolic link stays one.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path));
        let target = target.map_err(at(path))?;
        let staged = write_beside(&target, text).map_err(at(path))?;
        self.replacements.push((staged, target));
        Ok(())
    }

    pub(super) fn remove(&mut self, path: PathBuf) {
        self.removals.push(path);
    }

    pub(super) fn commit(self) -> Result<(), WriteError> {
        for (staged, target) in self.replacements {
            staged.persist(&target).map_err(|failure| WriteError::Io(target, failure.error))?;
        }
        for path in self.removals {
            fs::remove_file(&path).map_err(at(&path))?;
            for folder in path.ancestors().skip(1) {
                // This removes only an empty folder.
                if fs::remove_dir(folder).is_err() {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn write_beside(target: &Path, text: &str) -> io::Result<TempPath> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    // A plain temporary file would be its owner's alone.
    let mut staged = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Ok(existing) = target.metadata() {
        staged.as_file().set_permissions(existing.permissions())?;
    }
    staged.as_file_mut().write_all(text.as_bytes())?;
    staged.as_file().sync_all()?;
    Ok(staged.into_temp_path())
}
