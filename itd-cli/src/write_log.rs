//! How `itd watch` learns whether its command has made a write that must not be repeated.
//!
//! It names a file in the environment. Each `itd` that the command runs adds a byte to it before
//! such a write leaves, and another if the write turns out to have done nothing.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itd_api::Error;
use itd_api::bot::shows_if_repeated;
use itd_api::runtime::{BoxFuture, WriteNews, WriteWatcher};

use crate::failure::cannot;

pub(crate) const VARIABLE: &str = "ITD_WRITE_LOG";
const LEAVES: u8 = b'+';
const DID_NOTHING: u8 = b'-';

struct WriteLog(PathBuf);

/// The log to add to, if `itd watch` has started this program.
pub(crate) fn of_environment() -> Option<Arc<dyn WriteWatcher>> {
    Some(Arc::new(WriteLog(std::env::var_os(VARIABLE)?.into())))
}

/// Whether the log at `path` has a write that may have been carried out. One that is gone may have.
pub(crate) fn has_write(path: &Path) -> bool {
    let Ok(log) = fs::read(path) else { return true };
    log.iter().map(|&byte| if byte == LEAVES { 1 } else { -1 }).sum::<i64>() > 0
}

impl WriteLog {
    fn add(&self, byte: u8) -> io::Result<()> {
        match OpenOptions::new().append(true).open(&self.0) {
            // The command has ended, and left this program running.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            log => log?.write_all(&[byte]),
        }
    }
}

impl WriteWatcher for WriteLog {
    fn counts(&self, operation: &str) -> bool {
        shows_if_repeated(operation)
    }

    fn note(&self, news: WriteNews) -> BoxFuture<'_, Result<(), Error>> {
        let added = self.add(match news {
            WriteNews::Leaves => LEAVES,
            WriteNews::DidNothing => DID_NOTHING,
        });
        Box::pin(async { added.map_err(|cause| cannot("tell `itd watch` of a write", cause)) })
    }
}
