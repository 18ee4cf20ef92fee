//! A request's body, read to its end before the request joins the queue.
//!
//! That way a refused request can be sent again, a slow caller holds no slot, and the connection is
//! free to show that the caller has gone.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::stream;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Bytes, Incoming};
use itd_runtime::Body;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::problem::Problem;

const KIB: usize = 1024;
/// A longer body goes to disk.
const LONGEST_IN_MEMORY: usize = 256 * KIB;
/// The most that all bodies together take of memory. Further ones go to disk, however short.
const MEMORY: usize = 32 * KIB * KIB;
/// The most that they take of the disk, in KiB: 2 GiB.
const DISK_KIB: usize = 2 * KIB * KIB;
/// How much of a file is read at once.
const CHUNK: u64 = 64 * KIB as u64;

/// The room for the bodies of all requests.
pub(crate) struct Spool {
    memory: Arc<Semaphore>,
    disk_kib: Arc<Semaphore>,
}

/// One body. Dropping it frees its room.
#[derive(Default)]
pub(crate) struct Spooled {
    content: Content,
    length: u64,
    _room: Option<OwnedSemaphorePermit>,
}

#[derive(Clone)]
enum Content {
    Memory(Bytes),
    /// A file with no name, which not even a crash leaves behind.
    Disk(Arc<Mutex<File>>),
}

impl Default for Content {
    fn default() -> Self {
        Self::Memory(Bytes::new())
    }
}

impl Spool {
    pub(crate) fn new() -> Self {
        Self { memory: Semaphore::new(MEMORY).into(), disk_kib: Semaphore::new(DISK_KIB).into() }
    }

    /// Reads a body, of which no part may be longer than `max_silence` in coming.
    pub(crate) async fn keep(
        &self,
        mut body: Incoming,
        max_silence: Duration,
    ) -> Result<Spooled, Problem> {
        let announced = body.size_hint().lower();
        check_length(announced)?;
        let mut start = Vec::new();
        let mut room = None;
        while let Some(chunk) = next_chunk(&mut body, max_silence).await? {
            let fits = start.len() + chunk.len() <= LONGEST_IN_MEMORY
                && take(&self.memory, chunk.len(), &mut room);
            start.extend_from_slice(&chunk);
            if !fits {
                return self.keep_on_disk(start.into(), body, max_silence).await;
            }
        }
        start.shrink_to_fit();
        Ok(Spooled {
            length: start.len() as u64,
            content: Content::Memory(start.into()),
            _room: room,
        })
    }

    async fn keep_on_disk(
        &self,
        start: Bytes,
        mut body: Incoming,
        max_silence: Duration,
    ) -> Result<Spooled, Problem> {
        let mut file = blocking(tempfile::tempfile).await.map_err(no_room)?;
        let mut next = Some(start);
        let mut length = 0_u64;
        let mut room = None;
        while let Some(chunk) = next {
            let held = length.div_ceil(KIB as u64);
            length += chunk.len() as u64;
            check_length(length)?;
            if !take(&self.disk_kib, (length.div_ceil(KIB as u64) - held) as usize, &mut room) {
                return Err(Problem::QueueFull(max_silence));
            }
            file =
                blocking(move || file.write_all(&chunk).map(|()| file)).await.map_err(no_room)?;
            next = next_chunk(&mut body, max_silence).await?;
        }
        Ok(Spooled { content: Content::Disk(Arc::new(file.into())), length, _room: room })
    }
}

impl Spooled {
    pub(crate) fn len(&self) -> u64 {
        self.length
    }

    /// The body from its start, for one attempt.
    pub(crate) fn replay(&self) -> Body {
        let file = match self.content.clone() {
            Content::Memory(bytes) => return bytes.into(),
            Content::Disk(file) => file,
        };
        // An earlier attempt may still be reading, so each keeps its own offset.
        Body::from_stream(stream::try_unfold(0, move |offset| {
            let file = file.clone();
            blocking(move || {
                let mut chunk = Vec::with_capacity(CHUNK as usize);
                let length = (&*at(&file, offset)?).take(CHUNK).read_to_end(&mut chunk)?;
                Ok((length > 0).then(|| (chunk.into(), offset + length as u64)))
            })
        }))
    }

    /// The body, if it is in memory.
    pub(crate) fn bytes(&self) -> Option<&Bytes> {
        match &self.content {
            Content::Memory(bytes) => Some(bytes),
            Content::Disk(_) => None,
        }
    }

    /// Shows the body to `look`, on another thread if it is on disk.
    pub(crate) async fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&mut dyn BufRead) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        match self.content.clone() {
            Content::Memory(bytes) => Ok(look(&mut &*bytes)),
            Content::Disk(file) => blocking(move || Ok(look(&mut BufReader::new(&*at(&file, 0)?))))
                .await
                .map_err(no_room),
        }
    }
}

fn at(file: &Mutex<File>, offset: u64) -> io::Result<MutexGuard<'_, File>> {
    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
    file.seek(SeekFrom::Start(offset))?;
    Ok(file)
}

async fn next_chunk(body: &mut Incoming, max_silence: Duration) -> Result<Option<Bytes>, Problem> {
    match timeout(max_silence, body.frame()).await {
        Ok(None) => Ok(None),
        // Trailers come last, and are not passed on.
        Ok(Some(Ok(frame))) => Ok(frame.into_data().ok()),
        Ok(Some(Err(_))) | Err(_) => Err(Problem::bad_request("the request's body broke off")),
    }
}

/// Adds `units` of `budget` to `room`, if it has them.
fn take(budget: &Arc<Semaphore>, units: usize, room: &mut Option<OwnedSemaphorePermit>) -> bool {
    let more = u32::try_from(units)
        .ok()
        .and_then(|units| budget.clone().try_acquire_many_owned(units).ok());
    match (more, room) {
        (None, _) => return false,
        (Some(more), Some(room)) => room.merge(more),
        (more, room) => *room = more,
    }
    true
}

fn check_length(length: u64) -> Result<(), Problem> {
    let fits = length.div_ceil(KIB as u64) <= DISK_KIB as u64;
    fits.then_some(()).ok_or_else(|| Problem::TooLarge("a body may have 2 GiB at most".to_owned()))
}

fn no_room(cause: io::Error) -> Problem {
    Problem::NoRoom(format!("cannot keep the body in a temporary file: {cause}"))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
