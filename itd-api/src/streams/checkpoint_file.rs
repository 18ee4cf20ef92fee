//! A stream's place, kept in a file between runs.

use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use super::LockedFile;
use crate::{Checkpoint, Error};

/// A checkpoint of type `C` as JSON in a file, for a program that saves it at moments of its own
/// choosing. Most let [the stream](crate::Watch::checkpoint_file) keep it.
///
/// The file is replaced in one step, so a crash or a power cut leaves the old checkpoint or the new.
/// From its first use until it and its clones are dropped, nobody else can use the file.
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
    /// The mutex keeps a save whose future was dropped from landing after a later one.
    file: Arc<Mutex<Option<Arc<LockedFile>>>>,
    holds: PhantomData<fn(C) -> C>,
}

impl<C> CheckpointFile<C> {
    /// The file at `path`. Its folders are made when it is first used.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), file: Arc::default(), holds: PhantomData }
    }

    /// Reads the checkpoint. A missing file gives `None`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`](crate::ErrorKind::Storage) if the file is in use, cannot be read, or
    /// is empty, damaged or from a newer release.
    pub async fn load(&self) -> Result<Option<C>, Error>
    where
        C: DeserializeOwned,
    {
        let (file, contents) = self.work(|file| Ok((Arc::clone(file), file.read()?))).await?;
        let Some(json) = contents else { return Ok(None) };
        serde_json::from_slice(&json).map(Some).map_err(|cause| file.damaged(cause))
    }

    /// Replaces the checkpoint, and returns once it is on the disk.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`](crate::ErrorKind::Storage) if the file is in use or cannot be written.
    pub async fn save(&self, checkpoint: &C) -> Result<(), Error>
    where
        C: Serialize,
    {
        let json = serde_json::to_vec(checkpoint);
        self.work(|file| {
            let mut json = json.map_err(|cause| file.unwritable(cause))?;
            json.push(b'\n');
            file.replace(&json)
        })
        .await
    }

    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<LockedFile>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let mut slot = Arc::clone(&self.file).lock_owned().await;
        let file = match &*slot {
            Some(file) => Arc::clone(file),
            None => Arc::clone(slot.insert(Arc::new(LockedFile::lock(&self.path).await?))),
        };
        LockedFile::run(move || {
            let _slot = slot;
            work(&file)
        })
        .await
    }
}

impl<C> Clone for CheckpointFile<C> {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), file: Arc::clone(&self.file), holds: PhantomData }
    }
}

impl<C> fmt::Debug for CheckpointFile<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CheckpointFile").field(&self.path).finish()
    }
}
