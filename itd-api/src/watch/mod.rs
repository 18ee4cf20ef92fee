//! Notifications as one stream that survives dropped connections and restarts.
//!
//! The `follower` does the I/O, with `listing` for pages. `merge` puts what it brings in order, by
//! means of a `queue`, a `walk` down the list, its `doubts` of a page, and what is `delivered`.

mod checkpoint;
mod delivered;
mod doubts;
mod follower;
mod listing;
mod merge;
mod queue;
mod walk;

use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::Stream;
use itd_runtime::BoxFuture;

pub use self::checkpoint::Checkpoint;
use self::follower::Follower;
use self::listing::Listing;
use crate::models::{Notification, UserId};
use crate::streams::{Deliveries, Probe, Start, foreign_checkpoint, whose_notifications};
use crate::{CallOptions, Error, Timestamp, notifications};

impl notifications::Resource {
    /// Follows notifications as they come, each once and in order. Await it for the stream.
    pub fn watch(&self) -> Watch {
        Watch {
            resource: self.clone(),
            start: Start::Default,
            poll_interval: Duration::from_secs(15),
            idle_timeout: None,
            polling_only: false,
            probe: Probe::default(),
        }
    }
}

/// The options of a [`NotificationStream`]. Await it to start one.
///
/// If the client has a `state_dir`, the stream keeps its checkpoint there, and goes on from it.
/// With no checkpoint it starts from now. Starting fails if the server cannot be asked, or if the
/// checkpoint is damaged, in use or another account's.
#[derive(Clone, Debug)]
#[must_use = "a watch does nothing unless awaited"]
pub struct Watch {
    resource: notifications::Resource,
    pub(crate) start: Start<Checkpoint>,
    poll_interval: Duration,
    idle_timeout: Option<Duration>,
    polling_only: bool,
    pub(crate) probe: Probe,
}

impl Watch {
    /// Keeps the checkpoint in this file, in place of the client's `state_dir`.
    pub fn checkpoint_file(self, path: impl Into<PathBuf>) -> Self {
        Self { start: Start::File(path.into()), ..self }
    }

    /// Starts right after `checkpoint`, or with `None` from now, and leaves the keeping to you.
    pub fn resume(self, checkpoint: impl Into<Option<Checkpoint>>) -> Self {
        Self { start: Start::Given(checkpoint.into()), ..self }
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

    /// Starts the follower for the account that is signed in.
    pub(crate) async fn follow(
        self,
        user_id: Option<UserId>,
    ) -> Result<Deliveries<Notification, Checkpoint>, Error> {
        let closed = self.resource.client.closed();
        let (stored, file) = self.start.load(&self.resource.client, user_id.as_ref()).await?;
        let mut checkpoint = match stored {
            Some(checkpoint) => checkpoint,
            None => self.present().await?,
        };
        match &checkpoint.user_id {
            Some(owner) if Some(owner) != user_id.as_ref() => {
                return Err(foreign_checkpoint(owner));
            }
            _ => checkpoint.user_id = user_id,
        }
        let follower = Follower::new(self, checkpoint.clone());
        Deliveries::spawn(closed, checkpoint, |sink| follower.run(sink)).kept_in(file).await
    }

    async fn present(&self) -> Result<Checkpoint, Error> {
        let page = Listing::fetch(&self.resource.client, 0, CallOptions::default()).await?;
        let oldest_first = page.items.into_iter().rev().map(|it| it.seen).collect();
        Ok(Checkpoint::after(oldest_first, page.has_more))
    }

    /// The place from which those that are dated `time` or later are still to come.
    pub(crate) async fn place_before(&self, time: Timestamp) -> Result<Checkpoint, Error> {
        let Checkpoint { mut seen, forgotten, .. } = self.present().await?;
        seen.truncate(seen.iter().rposition(|it| it.at < time).map_or(0, |last| last + 1));
        // If the whole first page is news, dates must tell how far down that goes.
        let forgotten = forgotten.map(|oldest| oldest.min(time));
        Ok(Checkpoint { forgotten, ..Checkpoint::after(seen, false) })
    }
}

impl IntoFuture for Watch {
    type Output = Result<NotificationStream, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let user_id = whose_notifications(&self.resource.client).await?;
            self.follow(user_id).await.map(NotificationStream)
        })
    }
}

/// One account's notifications, each once, oldest first.
///
/// It listens to server-sent events, polls while it cannot, and fills every gap from the list. It
/// outlasts faults of the network and the server.
///
/// An error of the kind [`Incomplete`](crate::ErrorKind::Incomplete) stands for notifications that
/// cannot be had, and the stream goes on after it. Any other is its last item: the login is dead, the
/// account is barred, the client was closed, or the checkpoint cannot be saved.
///
/// A slow reader loses nothing, and neither does dropping a pending `next()`. Dropping the stream
/// closes its connection and ends its task.
#[derive(Debug)]
#[must_use = "dropping the stream stops it"]
pub struct NotificationStream(Deliveries<Notification, Checkpoint>);

impl NotificationStream {
    /// The place just after the last item that this stream returned, or where it started.
    pub fn checkpoint(&self) -> &Checkpoint {
        self.0.checkpoint()
    }

    /// Saves the checkpoint, if the stream keeps it in a file. Asking for the next notification does
    /// so too, so call this only before you stop reading.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`](crate::ErrorKind::Storage) if the file cannot be written.
    pub async fn save(&mut self) -> Result<(), Error> {
        self.0.save().await
    }
}

impl Stream for NotificationStream {
    type Item = Result<Notification, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next(cx)
    }
}
