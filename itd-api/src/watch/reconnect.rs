//! Keeps a connection open, whatever it carries.

use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use crate::{Error, ErrorKind};

/// How long a connection may take to open.
const OPENING: Duration = Duration::from_secs(20);
/// A connection that lasts this long has worked, even if it had nothing to say.
const STEADY: Duration = Duration::from_secs(30);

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

enum State<S> {
    Unopened,
    Open(S, Instant),
    Down,
}

/// The items of one connection after another, with growing pauses between those that fail. It never
/// ends, and a pending `next()` may be dropped.
pub(crate) fn reconnecting<T, S, F>(open: impl FnMut() -> F) -> impl Stream<Item = Link<T>>
where
    F: Future<Output = Result<S, Error>>,
    S: Stream<Item = Result<T, Error>> + Unpin,
{
    let start = (open, State::<S>::Unopened, Backoff::default());
    stream::unfold(start, |(mut open, state, mut backoff)| async move {
        let (link, state) = match state {
            State::Open(mut items, since) => match items.next().await {
                Some(Ok(item)) => {
                    backoff = Backoff::default();
                    (Link::Item(item), State::Open(items, since))
                }
                end => {
                    if since.elapsed() >= STEADY {
                        backoff = Backoff::default();
                    }
                    (Link::Lost(end.and_then(Result::err)), State::Down)
                }
            },
            State::Unopened | State::Down => {
                if let State::Down = state {
                    sleep(backoff.next()).await;
                }
                let late =
                    |_| Err(Error::new(ErrorKind::Timeout, "the connection did not open in time"));
                match timeout(OPENING, open()).await.unwrap_or_else(late) {
                    Ok(items) => (Link::Opened, State::Open(items, Instant::now())),
                    Err(error) => (Link::Failed(error), State::Down),
                }
            }
        };
        Some((link, (open, state, backoff)))
    })
}

/// Whether trying again cannot help.
pub(crate) fn is_final(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Closed | ErrorKind::Config | ErrorKind::InvalidInput => true,
        // The site gives a code for a banned or deleted account; a proxy in a bad mood gives none.
        ErrorKind::Forbidden => error.code().is_some(),
        _ => crate::login::is_signed_out(error),
    }
}

/// Pauses that double from a second to about a minute, moved at random so that clients part ways.
#[derive(Default)]
pub(crate) struct Backoff {
    doublings: u32,
}

impl Backoff {
    pub(crate) fn next(&mut self) -> Duration {
        let pause = Duration::from_millis(fastrand::u64(700..=1300) << self.doublings);
        self.doublings = (self.doublings + 1).min(6);
        pause
    }
}
