//! Files that a crash leaves whole: with the old contents or with the new.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

/// Replaces the file at `path` with one that only its owner can read, making its folder if need be.
/// It blocks until the contents are on the disk.
///
/// # Errors
///
/// If `path` is not a regular file, or cannot be written.
pub fn write_private(path: &Path, contents: &[u8]) -> io::Result<()> {
    let target = Target::find(path)?;
    create_private_folder(target.folder())?;
    let mut next = NamedTempFile::new_in(target.folder())?;
    next.write_all(contents)?;
    let (file, next) = next.into_parts();
    target.replace_with(file, &next)
}

/// Makes a folder, and any that are missing above it, for their owner alone.
///
/// # Errors
///
/// Those of the disk. It is no error if the folder exists.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// The place of a file that is to be replaced.
#[derive(Debug)]
pub struct Target {
    path: PathBuf,
    permissions: Option<Permissions>,
}

impl Target {
    /// Follows a symbolic link, so that it stays one.
    ///
    /// # Errors
    ///
    /// If a device, a pipe or a folder is there: renaming would replace it, not write to it.
    pub fn find(path: &Path) -> io::Result<Self> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(Self { path, permissions: existing.map(|existing| existing.permissions()) })
    }

    /// Makes a hidden file beside it, which is removed when its path is dropped. It has the
    /// permissions of the file that it is to replace, or those of any new file.
    pub(crate) fn begin(&self) -> io::Result<(File, TempPath)> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".").suffix(".part");
        let Some(permissions) = self.permissions.clone() else {
            return Ok(builder.make_in(self.folder(), |path| File::create_new(path))?.into_parts());
        };
        let (file, path) = builder.tempfile_in(self.folder())?.into_parts();
        file.set_permissions(permissions)?;
        Ok((file, path))
    }

    /// Moves `file`, which is at `from` on the same disk, into this place. Once it returns, the
    /// change survives a power cut.
    ///
    /// # Errors
    ///
    /// Those of the disk.
    pub fn replace_with(&self, file: File, from: &Path) -> io::Result<()> {
        file.sync_all()?;
        // Windows renames no open file.
        drop(file);
        fs::rename(from, &self.path)?;
        #[cfg(unix)]
        File::open(self.folder())?.sync_all()?;
        Ok(())
    }

    /// Where the file is, or will be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}
