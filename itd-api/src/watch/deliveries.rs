//! The end of a watch that its reader holds.

use std::convert::Infallible;
use std::task::{Context, Poll, ready};

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{Error, ErrorKind};

/// An item and the checkpoint just after it, or why there will be no more.
type Delivery<T, C> = Result<(T, C), Error>;
pub(crate) type Sink<T, C> = mpsc::Sender<Delivery<T, C>>;

/// The items that a task finds, and the checkpoint after the last one that was taken. Dropping it
/// ends the task.
#[derive(Debug)]
pub(crate) struct Deliveries<T, C> {
    pub(crate) checkpoint: C,
    receiver: mpsc::Receiver<Delivery<T, C>>,
    task: JoinHandle<()>,
}

impl<T: Send + 'static, C: Send + 'static> Deliveries<T, C> {
    /// Runs `watch` until it fails or `closed` completes, and delivers the reason last.
    ///
    /// It is a task because a request left half-polled inside a stream would keep its slot from the
    /// calls that the application makes in the meantime.
    pub(crate) fn spawn<F>(
        closed: impl Future<Output = ()> + Send + 'static,
        checkpoint: C,
        watch: impl FnOnce(Sink<T, C>) -> F,
    ) -> Self
    where
        F: Future<Output = Result<Infallible, Error>> + Send + 'static,
    {
        let (sink, receiver) = mpsc::channel(1);
        let watch = watch(sink.clone());
        let task = tokio::spawn(async move {
            let error = tokio::select! {
                biased;
                () = closed => Error::new(ErrorKind::Closed, "the client was closed"),
                Err(error) = watch => error,
            };
            // Nobody is left to tell if the stream was dropped.
            let _ = sink.send(Err(error)).await;
        });
        Self { checkpoint, receiver, task }
    }

    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, Error>>> {
        Poll::Ready(ready!(self.receiver.poll_recv(cx)).map(|delivery| {
            let (item, checkpoint) = delivery?;
            self.checkpoint = checkpoint;
            Ok(item)
        }))
    }
}

impl<T, C> Drop for Deliveries<T, C> {
    fn drop(&mut self) {
        self.task.abort();
    }
}
