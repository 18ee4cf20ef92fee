//! Notifications as one stream that survives dropped connections and restarts.
//!
//! `watcher` does the I/O, with `reconnect` for the connection and `listing` for pages. `merge` puts
//! what they bring in order, by means of a `queue`, a `walk` down the list, and what is `delivered`.
//! The messenger's stream shares `reconnect`, and the `deliveries` between a task and its reader.

mod checkpoint;
mod delivered;
mod deliveries;
mod listing;
mod merge;
mod queue;
mod reconnect;
mod walk;
mod watcher;

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::Stream;

pub use self::checkpoint::Checkpoint;
use self::checkpoint::Seen;
pub(crate) use self::deliveries::{Deliveries, Sink};
use self::listing::Listing;
pub(crate) use self::reconnect::{Backoff, Link, is_final, reconnecting};
use self::watcher::Watcher;
use crate::models::Notification;
use crate::{CallOptions, Error, notifications};

impl notifications::Resource {
    /// Follows notifications as they come, each once and in order. Await it for the stream.
    pub fn watch(&self) -> Watch {
        Watch {
            resource: self.clone(),
            resume: None,
            poll_interval: Duration::from_secs(15),
            idle_timeout: None,
            polling_only: false,
        }
    }
}

/// The options of a [`NotificationStream`]. Await it to start one.
///
/// With no checkpoint it makes one `notifications.list` call to mark the present, and fails if that
/// does. With one it cannot fail.
#[derive(Clone, Debug)]
#[must_use = "a watch does nothing unless awaited"]
pub struct Watch {
    resource: notifications::Resource,
    resume: Option<Checkpoint>,
    poll_interval: Duration,
    idle_timeout: Option<Duration>,
    polling_only: bool,
}

impl Watch {
    /// Starts right after `checkpoint`, which must be this account's. `None` starts from now.
    pub fn resume(self, checkpoint: impl Into<Option<Checkpoint>>) -> Self {
        Self { resume: checkpoint.into(), ..self }
    }

    /// How often the list is read while there is no connection: 15 s unless set, and at least daily.
    /// However short, polling keeps to a quarter of the `notifications` bucket.
    pub fn poll_interval(self, interval: Duration) -> Self {
        Self { poll_interval: interval.min(Duration::from_hours(24)), ..self }
    }

    /// How long a connection may stay silent before it is opened anew. Unless set, it is the timeout
    /// of `notifications.stream`.
    pub fn idle_timeout(self, timeout: Duration) -> Self {
        Self { idle_timeout: Some(timeout), ..self }
    }

    /// Never opens a connection for events, for networks that cannot keep one.
    pub fn polling_only(self, polling_only: bool) -> Self {
        Self { polling_only, ..self }
    }

    async fn start(mut self) -> Result<NotificationStream, Error> {
        let closed = self.resource.client.closed();
        let checkpoint = match self.resume.take() {
            Some(checkpoint) => checkpoint,
            None => {
                let Listing { slots, has_more } =
                    Listing::fetch(&self.resource.client, 0, CallOptions::default()).await?;
                Checkpoint::after(slots.iter().flatten().rev().map(Seen::from).collect(), has_more)
            }
        };
        let watcher = Watcher::new(self, checkpoint.clone());
        Ok(NotificationStream(Deliveries::spawn(closed, checkpoint, |sink| watcher.run(sink))))
    }
}

impl IntoFuture for Watch {
    type Output = Result<NotificationStream, Error>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.start())
    }
}

/// One account's notifications, each once, oldest first.
///
/// It listens to server-sent events, polls while it cannot, and fills every gap from the list.
/// Network and server faults are `tracing` warnings and never end it. An `Err` is its last item: the
/// login is dead, the account is barred, or the client was closed.
///
/// A slow reader loses nothing, and neither does dropping a pending `next()`. Dropping the stream
/// closes its connection and ends its task.
#[derive(Debug)]
#[must_use = "dropping the stream stops it"]
pub struct NotificationStream(Deliveries<Notification, Checkpoint>);

impl NotificationStream {
    /// The place just after the last notification that this stream returned, or where it started.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.0.checkpoint
    }
}

impl Stream for NotificationStream {
    type Item = Result<Notification, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next(cx)
    }
}
