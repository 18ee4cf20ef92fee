//! Turning a run of changes into one write.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::{Error, ErrorKind, lock};

/// Writes a value once it has stopped changing; the last value wins.
///
/// Writes never overlap, and a failed one is not repeated: its error is logged, and returned by
/// the next [`set`](Self::set), [`flush`](Self::flush) or [`close`](Self::close). Dropping the
/// writer still writes what is pending, in the background.
pub struct DebouncedWriter<T> {
    commands: mpsc::UnboundedSender<Command<T>>,
    unreported: Arc<Mutex<Option<Error>>>,
}

enum Command<T> {
    Set(T),
    Flush(oneshot::Sender<()>),
}

impl<T: Send + 'static> DebouncedWriter<T> {
    /// Starts a task that calls `write` 500 ms after the last change.
    pub async fn start<F, R>(write: impl FnMut(T) -> F + Send + 'static) -> Self
    where
        F: IntoFuture<Output = Result<R, Error>, IntoFuture: Send>,
    {
        Self::with_delay(Duration::from_millis(500), write).await
    }

    /// Starts a task that calls `write` once the value has stayed the same for `delay`.
    pub async fn with_delay<F, R>(
        delay: Duration,
        mut write: impl FnMut(T) -> F + Send + 'static,
    ) -> Self
    where
        F: IntoFuture<Output = Result<R, Error>, IntoFuture: Send>,
    {
        let (commands, mut inbox) = mpsc::unbounded_channel();
        let unreported = Arc::new(Mutex::new(None));
        let writer = Self { commands, unreported: unreported.clone() };
        tokio::spawn(async move {
            while let Some(mut command) = inbox.recv().await {
                let mut latest = None;
                let flushed = loop {
                    match command {
                        Command::Set(value) => latest = Some(value),
                        Command::Flush(flushed) => break Some(flushed),
                    }
                    let Ok(Some(next)) = timeout(delay, inbox.recv()).await else { break None };
                    command = next;
                };
                let writing = latest.map(|value| write(value).into_future());
                if let Some(writing) = writing
                    && let Err(error) = writing.await
                {
                    tracing::warn!(%error, "a debounced write failed");
                    *lock(&unreported) = Some(error);
                }
                flushed.map(|flushed| flushed.send(()));
            }
        });
        writer
    }

    /// Replaces the pending value and starts the delay again.
    ///
    /// # Errors
    ///
    /// That of an earlier write. The new value is taken regardless.
    pub fn set(&self, value: T) -> Result<(), Error> {
        self.commands.send(Command::Set(value)).map_err(|_| ended())?;
        self.report()
    }

    /// Writes the pending value now, and waits until every write so far has ended.
    ///
    /// # Errors
    ///
    /// That of the last write that failed, unless it was returned before.
    pub async fn flush(&self) -> Result<(), Error> {
        let (flushed, done) = oneshot::channel();
        self.commands.send(Command::Flush(flushed)).map_err(|_| ended())?;
        done.await.map_err(|_| ended())?;
        self.report()
    }

    /// Flushes, and ends the task.
    ///
    /// # Errors
    ///
    /// As [`flush`](Self::flush).
    pub async fn close(self) -> Result<(), Error> {
        self.flush().await
    }

    fn report(&self) -> Result<(), Error> {
        lock(&self.unreported).take().map_or(Ok(()), Err)
    }
}

fn ended() -> Error {
    Error::new(ErrorKind::Closed, "the debounced writer's task has ended")
}

impl<T> fmt::Debug for DebouncedWriter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DebouncedWriter").finish_non_exhaustive()
    }
}
