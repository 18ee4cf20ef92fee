//! A stream's place, kept in a file between runs.

use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::login::json_file::read_text;
use crate::{Checkpoint, Error, ErrorKind};

/// A checkpoint of type `C` as JSON in a file, for one program at a time.
///
/// The file is replaced in one step, so a crash or a power cut leaves the old checkpoint or the new.
///
/// ```no_run
/// # async fn example(itd: itd_api::ItdClient) -> Result<(), itd_api::Error> {
/// let file = itd_api::CheckpointFile::new("checkpoint.json");
/// let notifications = itd.notifications().watch().resume(file.load().await?).await?;
/// file.save(notifications.checkpoint()).await?;
/// # Ok(())
/// # }
/// ```
pub struct CheckpointFile<C = Checkpoint> {
    path: PathBuf,
    /// Keeps a save whose future was dropped from landing after a later one.
    turn: Arc<Mutex<()>>,
    holds: PhantomData<fn(C) -> C>,
}

impl<C> CheckpointFile<C> {
    /// The file at `path`. It and its folders are made by the first save.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), turn: Arc::default(), holds: PhantomData }
    }

    /// Reads the checkpoint. A missing or blank file gives `None`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the file cannot be read, is damaged or is from a newer release.
    pub async fn load(&self) -> Result<Option<C>, Error>
    where
        C: DeserializeOwned,
    {
        let text = match self.work(read_text).await {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            text => text.map_err(|cause| self.failure("read", cause))?,
        };
        text.map(|text| serde_json::from_str(&text)).transpose().map_err(|cause| {
            let advice = "mend it, or delete it to start from now";
            self.failure("read", format_args!("damaged or of another kind: {cause}; {advice}"))
        })
    }

    /// Replaces the checkpoint, and returns once it is on the disk.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the file cannot be written.
    pub async fn save(&self, checkpoint: &C) -> Result<(), Error>
    where
        C: Serialize,
    {
        let mut json =
            serde_json::to_vec(checkpoint).map_err(|cause| self.failure("write", cause))?;
        json.push(b'\n');
        self.work(move |path| replace(path, &json))
            .await
            .map_err(|cause| self.failure("write", cause))
    }

    /// Runs blocking work on the file off the async threads.
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (path, turn) = (self.path.clone(), Arc::clone(&self.turn).lock_owned().await);
        let work = move || {
            let _turn = turn;
            work(&path)
        };
        tokio::task::spawn_blocking(work).await?
    }

    fn failure(&self, verb: &str, cause: impl fmt::Display) -> Error {
        let path = self.path.display();
        Error::new(ErrorKind::Storage, format!("cannot {verb} the checkpoint {path}: {cause}"))
    }
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A symbolic link stays one.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("not a regular file"));
    }
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut next = tempfile::NamedTempFile::new_in(folder)?;
    next.write_all(contents)?;
    next.as_file().sync_all()?;
    next.persist(&path)?;
    #[cfg(unix)]
    fs::File::open(folder)?.sync_all()?;
    Ok(())
}

impl<C> Clone for CheckpointFile<C> {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), turn: Arc::clone(&self.turn), holds: PhantomData }
    }
}

impl<C> fmt::Debug for CheckpointFile<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CheckpointFile").field(&self.path).finish()
    }
}
