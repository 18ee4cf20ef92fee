//! A checkpoint's file, held by one program at a time.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itd_runtime::bom;
use itd_runtime::file::{Target, create_private_folder, write_private};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::{Error, ErrorKind};

/// How long a program that is just ending has to let go of the lock.
const HANDOVER: Duration = Duration::from_secs(2);
const LOCK_RETRY: Duration = Duration::from_millis(50);

/// A file that nobody else opens until this is dropped or the process ends. Its methods block.
#[derive(Debug)]
pub(crate) struct LockedFile {
    path: PathBuf,
    /// A file beside it, because a replaced file loses its lock.
    _lock: File,
}

impl LockedFile {
    pub(crate) async fn lock(path: &Path) -> Result<Self, Error> {
        let deadline = Instant::now() + HANDOVER;
        loop {
            let owned = path.to_owned();
            let attempt = spawn_blocking(move || try_lock(&owned)).await;
            match attempt.unwrap_or_else(|lost| Err(TryLockError::Error(lost.into()))) {
                Ok(lock) => return Ok(Self { path: path.to_owned(), _lock: lock }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    sleep(LOCK_RETRY).await;
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(failure("use", path, "another bot or stream is using it"));
                }
                Err(TryLockError::Error(cause)) => return Err(failure("use", path, cause)),
            }
        }
    }

    /// Runs work on such files off the async threads. It goes on if the future is dropped.
    pub(crate) async fn run<T: Send + 'static>(
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let lost = |_| Error::new(ErrorKind::Storage, "work on the checkpoint was cut short");
        spawn_blocking(work).await.map_err(lost)?
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// What it holds, or `None` if there is no such file.
    pub(crate) fn read(&self) -> Result<Option<Vec<u8>>, Error> {
        let bytes = match fs::read(&self.path) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(failure("read", &self.path, cause)),
        };
        let contents = bom::strip_bytes(&bytes);
        // We write no empty file, so a place was lost, and "from now" would skip what came since.
        if contents.trim_ascii().is_empty() {
            return Err(failure("read", &self.path, "it is empty; delete it to start from now"));
        }
        Ok(Some(contents.to_vec()))
    }

    /// Replaces it in one step, and returns once `contents` are on the disk.
    pub(crate) fn replace(&self, contents: &[u8]) -> Result<(), Error> {
        write_private(&self.path, contents).map_err(|cause| self.unwritable(cause))
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> Error {
        let advice = "mend it, or delete it to start from now";
        failure("read", &self.path, format_args!("damaged or of another kind: {cause}; {advice}"))
    }

    pub(crate) fn unwritable(&self, cause: impl Display) -> Error {
        failure("write", &self.path, cause)
    }
}

fn try_lock(path: &Path) -> Result<File, TryLockError> {
    let lock = open_lock(path).map_err(TryLockError::Error)?;
    lock.try_lock()?;
    Ok(lock)
}

fn open_lock(path: &Path) -> io::Result<File> {
    // Two links to one file must share one lock.
    let target = Target::find(path)?;
    create_private_folder(target.folder())?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).truncate(false).write(true);
    options.open(target.path().with_added_extension("lock"))
}

fn failure(verb: &str, path: &Path, cause: impl Display) -> Error {
    let message = format!("cannot {verb} the checkpoint {}: {cause}", path.display());
    Error::new(ErrorKind::Storage, message)
}
