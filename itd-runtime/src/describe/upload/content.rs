//! The content of an [`Upload`], which can be read more than once.

use std::fmt::Display;
use std::io::{self, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio_util::io::ReaderStream;

use crate::{Body, Error, ErrorKind, Progress, Upload};

const CHUNK: usize = 64 * 1024;

#[derive(Clone)]
pub(super) enum Content {
    Path(PathBuf),
    Bytes(Bytes),
}

/// Which bytes of the content are sent. It is settled when it is first looked at.
#[derive(Clone)]
pub(crate) struct Extent {
    pub range: Range<u64>,
    stamp: Stamp,
}

/// What tells that the content has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
}

impl Content {
    /// One quick blocking call, as an await before the queue would let a later upload overtake
    /// this one. `seen` is what an earlier look gave.
    pub(super) fn look(&self, seen: Option<&Extent>) -> Result<Extent, Error> {
        let stamp = match self {
            Self::Bytes(bytes) => Stamp { size: bytes.len() as u64, modified: None },
            Self::Path(path) => {
                let metadata = path.metadata().map_err(|cause| unreadable(path, cause))?;
                if !metadata.is_file() {
                    return Err(unreadable(path, "it is not a regular file"));
                }
                let stamp = Stamp { size: metadata.len(), modified: metadata.modified().ok() };
                if seen.is_some_and(|seen| seen.stamp != stamp) {
                    return Err(unreadable(path, "it has changed since the upload began"));
                }
                stamp
            }
        };
        Ok(seen.cloned().unwrap_or(Extent { range: 0..stamp.size, stamp }))
    }

    async fn read(&self, Range { start, end }: Range<u64>) -> Result<Body, Error> {
        let path = match self {
            Self::Bytes(bytes) => return Ok(bytes.slice(start as usize..end as usize).into()),
            Self::Path(path) => path,
        };
        let open = async {
            let mut file = File::open(path).await?;
            file.seek(SeekFrom::Start(start)).await?;
            io::Result::Ok(file.take(end - start))
        };
        let file = open.await.map_err(|cause| unreadable(path, cause))?;
        Ok(Body::from_stream(ReaderStream::with_capacity(file, CHUNK)))
    }
}

impl Upload {
    /// Notes the state of a file, and fails if it is missing or has changed.
    pub(crate) fn check(&mut self) -> Result<Extent, Error> {
        let extent = self.content.look(self.extent.as_ref())?;
        Ok(self.extent.insert(extent).clone())
    }

    /// The length and the bytes for one attempt.
    pub(crate) async fn open(&mut self) -> Result<(u64, Body), Error> {
        let Extent { range, stamp } = self.check()?;
        let mut sent = range.start;
        let length = range.end - range.start;
        let body = self.content.read(range).await?;
        let Some(report) = self.on_progress.clone() else { return Ok((length, body)) };
        let body = body.inspect_ok(move |chunk| {
            sent += chunk.len() as u64;
            report(Progress { sent, total: stamp.size });
        });
        Ok((length, Body::from_stream(body)))
    }
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot send {}: {cause}", path.display()))
}
