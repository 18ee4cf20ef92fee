//! The end of a stream that its reader holds.

use std::convert::Infallible;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::poll_fn;
use itd_runtime::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::{CheckpointFile, Place};
use crate::{Error, ErrorKind};

/// How far a follower may run ahead of its reader. A bot stores so many steps in one write.
const AHEAD: usize = 32;

pub(crate) enum Found<T> {
    Item(T),
    /// Something that the server has cannot be delivered. The stream goes on.
    Missed(Error),
    /// Only the checkpoint has changed.
    Progress,
    /// All that the server had at this [request](super::Probe::requests) has been delivered.
    CaughtUp(u64),
}

pub(crate) struct Step<T, C> {
    pub(crate) found: Found<T>,
    /// The place just after it.
    pub(crate) checkpoint: C,
}

/// An `Err` is why there will be no more.
pub(crate) type Sink<T, C> = mpsc::Sender<Result<Step<T, C>, Error>>;

/// What a follower finds, and the checkpoint after the last that was taken. Dropping it ends the
/// follower.
pub(crate) struct Deliveries<T, C> {
    checkpoint: C,
    receiver: mpsc::Receiver<Result<Step<T, C>, Error>>,
    follower: JoinHandle<()>,
    /// Where the checkpoint goes, unless the caller keeps it.
    file: Option<CheckpointFile<C>>,
    is_saved: bool,
    /// The mutex is never locked. It keeps the stream `Sync`.
    saving: Mutex<Option<BoxFuture<'static, Result<(), Error>>>>,
    /// A [`Found::Missed`] that is handed out once the place after it is saved, so that a program
    /// which ends at the first error gets past it at its next start.
    missed: Option<Error>,
}

impl<T: Send + 'static, C: Place> Deliveries<T, C> {
    /// Runs `follow` until it fails or `closed` completes, and delivers the reason last.
    ///
    /// It is a task because a request left half-polled inside a stream would keep its slot from the
    /// calls that the application makes in the meantime.
    pub(crate) fn spawn<F>(
        closed: impl Future<Output = ()> + Send + 'static,
        checkpoint: C,
        follow: impl FnOnce(Sink<T, C>) -> F,
    ) -> Self
    where
        F: Future<Output = Result<Infallible, Error>> + Send + 'static,
    {
        let (sink, receiver) = mpsc::channel(AHEAD);
        let following = follow(sink.clone());
        let follower = tokio::spawn(async move {
            let error = tokio::select! {
                biased;
                () = closed => Error::new(ErrorKind::Closed, "the client was closed"),
                Err(error) = following => error,
            };
            // Nobody is left to tell if the stream was dropped.
            let _ = sink.send(Err(error)).await;
        });
        Self {
            checkpoint,
            receiver,
            follower,
            file: None,
            is_saved: false,
            saving: Mutex::default(),
            missed: None,
        }
    }

    /// Saves the checkpoint in `file` now, and whenever the reader asks for the next item.
    pub(crate) async fn kept_in(mut self, file: Option<CheckpointFile<C>>) -> Result<Self, Error> {
        self.file = file;
        self.save().await?;
        Ok(self)
    }

    pub(crate) fn checkpoint(&self) -> &C {
        &self.checkpoint
    }

    pub(crate) async fn save(&mut self) -> Result<(), Error> {
        poll_fn(|cx| self.poll_save(cx)).await
    }

    /// The steps that are ready, and at least one. It is for a reader that keeps the checkpoint.
    pub(crate) async fn next_steps(&mut self) -> Vec<Result<Step<T, C>, Error>> {
        let mut steps = Vec::new();
        if self.receiver.recv_many(&mut steps, AHEAD).await == 0 {
            steps.push(Err(Error::new(ErrorKind::Closed, "the stream has ended")));
        }
        steps
    }

    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, Error>>> {
        loop {
            if let Err(error) = ready!(self.poll_save(cx)) {
                self.end();
                return Poll::Ready(Some(Err(error)));
            }
            if let Some(error) = self.missed.take() {
                return Poll::Ready(Some(Err(error)));
            }
            let step = match ready!(self.receiver.poll_recv(cx)) {
                Some(Ok(step)) => step,
                Some(Err(error)) => return Poll::Ready(Some(Err(error))),
                None => return Poll::Ready(None),
            };
            self.is_saved = step.checkpoint == self.checkpoint;
            self.checkpoint = step.checkpoint;
            match step.found {
                Found::Item(item) => return Poll::Ready(Some(Ok(item))),
                Found::Missed(error) => self.missed = Some(error),
                Found::Progress | Found::CaughtUp(_) => {}
            }
        }
    }

    fn poll_save(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let Some(file) = self.file.as_ref().filter(|_| !self.is_saved) else {
            return Poll::Ready(Ok(()));
        };
        let saving = self.saving.get_mut().unwrap_or_else(PoisonError::into_inner);
        let save = saving.get_or_insert_with(|| {
            let file = file.clone();
            let checkpoint = self.checkpoint.clone();
            async move { file.save(&checkpoint).await }.boxed()
        });
        let outcome = ready!(save.poll_unpin(cx));
        *saving = None;
        self.is_saved = outcome.is_ok();
        Poll::Ready(outcome)
    }

    /// Hands out nothing more. A restart finds it all again.
    fn end(&mut self) {
        self.follower.abort();
        self.receiver = mpsc::channel(1).1;
        self.file = None;
        self.missed = None;
    }
}

impl<T, C> Drop for Deliveries<T, C> {
    fn drop(&mut self) {
        self.follower.abort();
    }
}

impl<T, C: fmt::Debug> fmt::Debug for Deliveries<T, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Deliveries").field("checkpoint", &self.checkpoint).finish_non_exhaustive()
    }
}
