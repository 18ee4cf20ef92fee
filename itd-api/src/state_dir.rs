//! The folder that holds all that a program must remember between runs.

use std::path::{Path, PathBuf};

use itd_runtime::{Error, ErrorKind, LocalStore};

use crate::login::LoginFile;

/// Names the files in the folder. Public for the `itd` command, whose home is such a folder.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// A relative `path` is resolved now, so that the program may change its working folder.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if the path is empty.
    pub fn new(path: &Path) -> Result<Self, Error> {
        std::path::absolute(path).map(Self).map_err(|cause| {
            Error::new(ErrorKind::Config, format!("the state folder has no usable path: {cause}"))
        })
    }

    /// The folder inside it where a client of a mock keeps its state.
    pub(crate) fn for_mock(&self) -> Self {
        Self(self.0.join("mock"))
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Its login store.
    pub fn logins(&self) -> LoginFile {
        LoginFile::new(self.0.join("logins.json"))
    }

    /// Its quota store.
    pub fn quota(&self) -> LocalStore {
        LocalStore::new(self.0.join("quota.db"))
    }
}
