//! The task behind a stream: it listens, polls while it cannot, and fills every gap from the list.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::StreamExt;
use itd_runtime::{Event, Events};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tracing::{debug, warn};

use super::Watch;
use super::checkpoint::{Age, Checkpoint, REMEMBERED};
use super::gap::Gap;
use super::listing::Listing;
use crate::models::Notification;
use crate::{API, Bucket, CallOptions, Error, ErrorKind, RetryOptions};

/// The list gets one part in this many of its bucket, after a burst of `BURST` pages.
const SHARE: u32 = 4;
const BURST: u32 = 5;
/// Some kinds of notification never come as events, so the list is read now and then anyway.
const SWEEP: Duration = Duration::from_secs(300);
/// Nothing polls while a connection is being opened, so that must not take long.
const OPENING: Duration = Duration::from_secs(20);
/// A connection that lasts this long has worked, even if it had nothing to say.
const STEADY: Duration = Duration::from_secs(30);

/// A notification, and the place just after it.
pub(super) type Delivery = Result<(Notification, Checkpoint), Error>;

pub(super) struct Watcher {
    watch: Watch,
    known: Checkpoint,
    sink: mpsc::Sender<Delivery>,
    /// When the last gap was closed.
    listed_at: Option<Instant>,
    /// When the pages read so far will have been paid for at the steady pace.
    paid_at: Instant,
    reconnects: Backoff,
}

impl Watcher {
    pub(super) fn new(watch: Watch, known: Checkpoint, sink: mpsc::Sender<Delivery>) -> Self {
        let (paid_at, reconnects) = (Instant::now(), Backoff::default());
        Self { watch, known, sink, listed_at: None, paid_at, reconnects }
    }

    /// Runs until the login is dead or `closed` completes, and delivers the reason last.
    pub(super) async fn run(mut self, closed: impl Future<Output = ()>) {
        let error = tokio::select! {
            biased;
            () = closed => Error::new(ErrorKind::Closed, "the client was closed"),
            Err(error) = self.keep_up() => error,
        };
        // Nobody is left to tell if the stream was dropped.
        let _ = self.sink.send(Err(error)).await;
    }

    async fn keep_up(&mut self) -> Result<Infallible, Error> {
        loop {
            if !self.watch.polling_only {
                match self.open().await {
                    Ok(events) => self.listen(events).await?,
                    Err(error) => warn!(%error, "cannot open the notification stream; polling"),
                }
            }
            let reconnect_at = Instant::now() + self.reconnects.next();
            while let Some(poll_at) = Some(self.poll_at()).filter(|at| *at < reconnect_at) {
                sleep_until(poll_at).await;
                self.catch_up().await?;
            }
            sleep_until(reconnect_at).await;
        }
    }

    fn poll_at(&self) -> Instant {
        self.listed_at.map_or_else(Instant::now, |at| at + self.watch.poll_interval)
    }

    async fn open(&mut self) -> Result<Events, Error> {
        let mut call = self.watch.resource.stream().retry(RetryOptions::none());
        if let Some(idle_timeout) = self.watch.idle_timeout {
            call = call.timeout(idle_timeout);
        }
        let late = |_| Error::new(ErrorKind::Timeout, "the connection did not open in time");
        let opened = timeout(OPENING, call.into_future()).await.map_err(late)?;
        if opened.as_ref().is_err_and(is_final) {
            // The list decides whether this is the end; ask it at once.
            self.listed_at = None;
        }
        Ok(opened?.into_raw())
    }

    /// Delivers events until the connection ends. The list is read only after it has opened, so
    /// that each notification is in at least one of the two.
    async fn listen(&mut self, mut events: Events) -> Result<(), Error> {
        let opened_at = Instant::now();
        'connection: loop {
            self.catch_up().await?;
            let sweep_at = Instant::now() + SWEEP;
            // A sweep has to come before what it must compare with is forgotten.
            let mut until_sweep = REMEMBERED / 2;
            while until_sweep > 0 {
                let event = match timeout_at(sweep_at, events.next()).await {
                    Ok(Some(Ok(event))) => event,
                    Ok(Some(Err(error))) => {
                        warn!(%error, "the notification stream broke; reconnecting");
                        break 'connection;
                    }
                    Ok(None) => break 'connection,
                    Err(_) => break,
                };
                let notification = match read(&event) {
                    Ok(Some(notification)) => notification,
                    Ok(None) => continue,
                    Err(error) => {
                        debug!(%error, "cannot read an event; asking the list");
                        break;
                    }
                };
                match self.known.age(&notification) {
                    Age::New => self.deliver(notification).await,
                    Age::Seen | Age::Forgotten => continue,
                    // The events behind it are likely to be as unclear; start afresh from the list.
                    Age::Tied => break 'connection,
                }
                self.reconnects = Backoff::default();
                until_sweep -= 1;
            }
        }
        if opened_at.elapsed() >= STEADY {
            self.reconnects = Backoff::default();
        }
        Ok(())
    }

    /// Delivers all that the list has beyond the checkpoint, oldest first.
    async fn catch_up(&mut self) -> Result<(), Error> {
        let mut gap = Gap::default();
        loop {
            let page = self.page(gap.offset()).await?;
            let Some(stretch) = gap.take(page, &self.known) else { continue };
            for (notification, is_news) in stretch.items {
                self.known.mark_listed(&notification);
                if is_news {
                    self.deliver(notification).await;
                }
            }
            if stretch.is_last {
                self.listed_at = Some(Instant::now());
                return Ok(());
            }
        }
    }

    /// Reads one page, for as long as that takes. Nothing later may be delivered before it.
    async fn page(&mut self, offset: usize) -> Result<Listing, Error> {
        let spacing = API.window * SHARE / Bucket::Notifications.limit();
        let mut backoff = Backoff::default();
        loop {
            let owed = self.paid_at.saturating_duration_since(Instant::now());
            sleep(owed.saturating_sub(spacing * (BURST - 1))).await;
            self.paid_at = self.paid_at.max(Instant::now()) + spacing;

            let once = CallOptions::default().retry(RetryOptions::none());
            match Listing::fetch(&self.watch.resource.client, offset, once).await {
                Err(error) if !is_final(&error) => {
                    warn!(%error, "cannot list notifications; trying again");
                    sleep(backoff.next()).await;
                }
                result => return result,
            }
        }
    }

    async fn deliver(&mut self, notification: Notification) {
        self.known.remember(&notification);
        // This fails only once the stream is dropped, which also ends this task.
        let _ = self.sink.send(Ok((notification, self.known.clone()))).await;
    }
}

/// The notification in `event`, if it is meant to hold one.
fn read(event: &Event) -> Result<Option<Notification>, Error> {
    match event.name.as_deref() {
        Some("notification") => event.json().map(Some),
        None | Some("message") => Ok(event.json().ok()),
        Some(_) => Ok(None),
    }
}

/// Whether trying again cannot help.
fn is_final(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Unauthorized | ErrorKind::Closed => true,
        ErrorKind::Config | ErrorKind::InvalidInput => true,
        // The site gives a code for a banned or deleted account; a proxy in a bad mood gives none.
        ErrorKind::Forbidden => error.code().is_some(),
        _ => false,
    }
}

/// Pauses that double from a second to about a minute, moved at random so that clients part ways.
#[derive(Default)]
struct Backoff {
    doublings: u32,
}

impl Backoff {
    fn next(&mut self) -> Duration {
        let pause = Duration::from_millis(fastrand::u64(700..=1300) << self.doublings);
        self.doublings = (self.doublings + 1).min(6);
        pause
    }
}
