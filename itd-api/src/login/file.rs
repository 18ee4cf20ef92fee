//! Logins in one JSON file.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itd_runtime::Secret;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::stored::Unknown;
use super::{LoginKey, LoginLock, LoginStore, StoredLogin, json_file};

const VERSION: u64 = 1;
const LOCK_POLL: Duration = Duration::from_millis(20);

/// Logins in one JSON file, which processes on one machine may share.
///
/// The file is private to its owner (mode 0600) and is replaced atomically. One that is damaged or
/// from a newer release is an error and is never overwritten. Locks are the operating system's, so
/// they end with their process; they are taken on empty files in the folder `<path>.locks`.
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
}

impl LoginStore for LoginFile {
    fn lock<'a>(&'a self, key: &'a LoginKey) -> BoxFuture<'a, io::Result<LoginLock>> {
        let name = Secret::from(format!("{} {}", key.origin, key.account)).digest();
        async move { self.take_lock(name).await.map(LoginLock::new) }.boxed()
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
        let (key, login) = (key.clone(), login.clone());
        async move {
            // The caller's lock covers one login, and the file holds others.
            let whole_file = self.take_lock("file".to_owned()).await?;
            self.work(move |path| {
                let _whole_file = whole_file;
                let mut contents = read(path)?;
                contents.logins.entry(key.origin).or_default().insert(key.account, login);
                write(path, &contents)
            })
            .await
        }
        .boxed()
    }

    fn keys(&self) -> BoxFuture<'_, io::Result<Vec<LoginKey>>> {
        async move {
            let logins = self.work(read).await?.logins;
            let keys = logins
                .iter()
                .flat_map(|(origin, all)| all.keys().map(move |name| LoginKey::new(origin, name)));
            Ok(keys.collect())
        }
        .boxed()
    }
}

fn open_lock(path: &Path, name: &str) -> io::Result<File> {
    let folder = path.with_added_extension("locks");
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&folder)?;
    File::options().create(true).truncate(false).write(true).open(folder.join(name))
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

fn write(path: &Path, contents: &Contents) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut text = serde_json::to_vec_pretty(contents)?;
    text.push(b'\n');
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(&text)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    // The server has already dropped the old token, so the rename must survive a power cut too.
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(())
}
