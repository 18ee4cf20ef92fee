//! Keeps a connection open, whatever it carries.

use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use itd_runtime::Backoff;
use tokio::time::{Instant, sleep, timeout};

use crate::{Error, ErrorKind};

/// How long a connection may take to open.
const OPENING: Duration = Duration::from_secs(20);
/// A connection that lasts this long has worked. What it says proves nothing: a broken server may
/// greet each connection and drop it.
const STEADY: Duration = Duration::from_secs(30);

/// The pauses between attempts that fail.
const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(64) };

/// What becomes of a connection.
pub(crate) enum Link<T> {
    /// What was sent before this is not replayed.
    Opened,
    Item(T),
    /// It has ended, by this error if any.
    Lost(Option<Error>),
    /// It could not be opened.
    Failed(Error),
}

/// The items of one connection after another, with growing pauses between those that fail. It never
/// ends, and a pending `next()` may be dropped.
pub(crate) fn reconnecting<T, S, F>(open: impl FnMut() -> F) -> impl Stream<Item = Link<T>>
where
    F: Future<Output = Result<S, Error>>,
    S: Stream<Item = Result<T, Error>> + Unpin,
{
    let connection = Connection { items: None, pause: None, retries: Retries::default() };
    stream::unfold((open, connection), |(mut open, mut connection)| async move {
        let link = match connection.items.take() {
            Some((items, opened_at)) => connection.read(items, opened_at).await,
            None => connection.open(&mut open).await,
        };
        Some((link, (open, connection)))
    })
}

struct Connection<S> {
    /// With the time of opening.
    items: Option<(S, Instant)>,
    /// To be sat out before the next opening.
    pause: Option<Duration>,
    retries: Retries,
}

impl<T, S: Stream<Item = Result<T, Error>> + Unpin> Connection<S> {
    async fn open<F>(&mut self, open: impl FnOnce() -> F) -> Link<T>
    where
        F: Future<Output = Result<S, Error>>,
    {
        if let Some(pause) = self.pause.take() {
            sleep(pause).await;
        }
        let error = match timeout(OPENING, open()).await {
            Ok(Ok(items)) => {
                self.items = Some((items, Instant::now()));
                return Link::Opened;
            }
            Ok(Err(error)) => error,
            Err(_) => Error::new(ErrorKind::Timeout, "the connection did not open in time"),
        };
        self.pause = Some(self.retries.next_pause());
        Link::Failed(error)
    }

    async fn read(&mut self, mut items: S, opened_at: Instant) -> Link<T> {
        let error = match items.next().await {
            Some(Ok(item)) => {
                self.items = Some((items, opened_at));
                return Link::Item(item);
            }
            Some(Err(error)) => Some(error),
            None => None,
        };
        if opened_at.elapsed() >= STEADY {
            self.retries = Retries::default();
        }
        self.pause = Some(self.retries.next_pause());
        Link::Lost(error)
    }
}

/// Whether a failed read ends a stream, since trying again cannot help.
pub(crate) fn is_final(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Closed | ErrorKind::Config | ErrorKind::InvalidInput => true,
        // The site gives a code for a banned or deleted account; a proxy in a bad mood gives none.
        ErrorKind::Forbidden => error.code().is_some(),
        _ => crate::login::is_signed_out(error),
    }
}

/// Counts failures in a row, for pauses that double from a second to about a minute.
#[derive(Default)]
pub(crate) struct Retries {
    failures: u32,
}

impl Retries {
    /// Notes a failure, and gives the pause that follows it.
    pub(crate) fn next_pause(&mut self) -> Duration {
        self.failures = self.failures.saturating_add(1);
        BACKOFF.jittered_pause(self.failures)
    }
}
