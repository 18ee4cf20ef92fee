//! Logins in one JSON file.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itd_runtime::Secret;
use itd_runtime::file::{Target, create_private_folder};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::stored::Unknown;
use super::{LoginKey, LoginLock, LoginStore, StoredLogin, json_file};

const VERSION: u64 = 1;
const LOCK_POLL: Duration = Duration::from_millis(20);
/// A writer that has not replaced the file in this time is taken to be suspended.
const STUCK: Duration = Duration::from_secs(5);
/// How much a login may grow in one step: by its tokens and some cookies.
const HEADROOM: u64 = 8 << 10;
/// A file of this size takes no new account. The rest of what can be read is left for the logins in
/// it, so that they can still be refreshed.
const FULL: u64 = 16 << 20;

/// Logins in one JSON file, which processes on one machine may share.
///
/// The file is private to its owner (mode 0600) and is replaced atomically. One that is damaged or
/// from a newer release is an error and is never overwritten. Locks are the operating system's, so
/// they end with their process; they are taken on empty files in the folder `<path>.locks`. Before
/// a token is spent, room for the next version of the file is set aside there.
#[derive(Debug, Clone)]
pub struct LoginFile {
    path: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    version: u64,
    /// By origin, then by account.
    #[serde(default)]
    logins: BTreeMap<String, BTreeMap<String, StoredLogin>>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl LoginFile {
    /// The file at `path`. It and its folders are made when there is first something to store.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// Runs blocking work on the file off the async threads.
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let path = self.path.clone();
        let work = move || {
            // Through a symbolic link, the same file must get the same locks and keep the link.
            let real = fs::canonicalize(&path).or_else(|_| std::path::absolute(&path));
            real.and_then(|real| work(&real)).map_err(|error| json_file::at(&path, error))
        };
        tokio::task::spawn_blocking(work).await?
    }

    /// Polls, because a thread blocked on a lock could not be cancelled and would hold up shutdown.
    async fn take_lock(&self, name: String) -> io::Result<File> {
        let file = self.work(move |path| open_lock(path, &name)).await?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
                Err(TryLockError::Error(error)) => return Err(json_file::at(&self.path, error)),
            }
        }
    }

    /// Waits for other writers as long as they get somewhere.
    async fn lock_whole_file(&self) -> io::Result<File> {
        loop {
            let before = self.modified().await;
            match timeout(STUCK, self.take_lock("file".to_owned())).await {
                Ok(lock) => return lock,
                Err(_) if self.modified().await != before => {}
                Err(_) => {
                    let stuck = "another process has stopped in the middle of writing it";
                    let stuck = io::Error::new(io::ErrorKind::TimedOut, stuck);
                    return Err(json_file::at(&self.path, stuck));
                }
            }
        }
    }

    async fn modified(&self) -> Option<SystemTime> {
        self.work(|path| path.metadata()?.modified()).await.ok()
    }
}

impl LoginStore for LoginFile {
    fn lock<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<LoginLock>> {
        async move { self.take_lock(file_name(key)).await.map(LoginLock::new) }.boxed()
    }

    fn load<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<Option<StoredLogin>>> {
        async move {
            let mut logins = self.work(read).await?.logins;
            Ok(logins.get_mut(&key.origin).and_then(|accounts| accounts.remove(&key.account)))
        }
        .boxed()
    }

    fn save<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>> {
        let key = key.clone();
        let login = login.clone();
        async move {
            // The caller's lock covers one login, and the file holds others.
            let whole_file = self.lock_whole_file().await?;
            self.work(move |path| {
                let _whole_file = whole_file;
                let mut contents = read(path)?;
                let accounts = contents.logins.entry(key.origin.clone()).or_default();
                let is_new = accounts.insert(key.account.clone(), login).is_none();
                let mut text = serde_json::to_vec_pretty(&contents)?;
                text.push(b'\n');
                check_size(text.len() as u64, if is_new { FULL } else { json_file::MAX_BYTES })?;
                write(path, &next_version(path, &key), &text)
            })
            .await
        }
        .boxed()
    }

    fn reserve<'a>(
        &'a self,
        key: &'a LoginKey,
        login: &'a StoredLogin,
    ) -> BoxFuture<'a, io::Result<()>> {
        async move {
            self.save(key, login).await?;
            let key = key.clone();
            self.work(move |path| {
                let size = path.metadata()?.len() + HEADROOM;
                check_size(size, json_file::MAX_BYTES)?;
                // Bytes are written, since a file that is merely made longer takes no room.
                let mut room = io::repeat(b' ').take(size);
                let mut file = open_private(&next_version(path, &key))?;
                io::copy(&mut room, &mut file)?;
                file.sync_all()
            })
            .await
        }
        .boxed()
    }

    fn keys(&self) -> BoxFuture<'_, io::Result<Vec<LoginKey>>> {
        async move { Ok(self.load_all().await?.into_iter().map(|(key, _)| key).collect()) }.boxed()
    }

    fn load_all(&self) -> BoxFuture<'_, io::Result<Vec<(LoginKey, StoredLogin)>>> {
        async move {
            let mut all = Vec::new();
            for (origin, accounts) in self.work(read).await?.logins {
                for (account, login) in accounts {
                    all.push((LoginKey::new(&origin, account), login));
                }
            }
            Ok(all)
        }
        .boxed()
    }
}

fn check_size(size: u64, limit: u64) -> io::Result<()> {
    if size <= limit {
        return Ok(());
    }
    let message =
        format!("full: it would pass {} MiB; keep the rest in another store", limit >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

fn file_name(key: &LoginKey) -> String {
    Secret::from(format!("{} {}", key.origin, key.account)).digest()
}

/// Where the holder of `key`'s lock writes the file before renaming it.
fn next_version(path: &Path, key: &LoginKey) -> PathBuf {
    path.with_added_extension("locks").join(file_name(key)).with_added_extension("next")
}

/// Opens a file for writing over it, so that it keeps the room that it has.
fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).truncate(false).write(true).open(path)
}

fn open_lock(path: &Path, name: &str) -> io::Result<File> {
    let folder = path.with_added_extension("locks");
    create_private_folder(&folder)?;
    open_private(&folder.join(name))
}

fn read(path: &Path) -> io::Result<Contents> {
    match json_file::read::<Contents>(path, VERSION) {
        Ok(Some(contents)) if contents.unknown.contains("values") => Err(json_file::invalid(
            "a session file of the TypeScript package; import it into another file",
        )),
        Ok(Some(contents)) => Ok(contents),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Ok(None) | Err(_) => Ok(Contents { version: VERSION, ..Contents::default() }),
    }
}

/// Writes over the room that is set aside at `next`, and moves that into place.
fn write(path: &Path, next: &Path, text: &[u8]) -> io::Result<()> {
    let mut file = open_private(next)?;
    file.write_all(text)?;
    file.set_len(text.len() as u64)?;
    Target::find(path)?.replace_with(file, next)
}
