//! The task behind a stream: it listens, polls while it cannot, and reads the list when the
//! [`Merge`] needs a page. None of these waits for another.

use std::convert::Infallible;
use std::future::ready;
use std::time::Duration;

use futures_util::future::{Fuse, FusedFuture};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use itd_runtime::{BoxFuture, Event};
use tokio::time::{Instant, sleep_until};
use tracing::{debug, warn};

use super::Watch;
use super::checkpoint::Checkpoint;
use super::listing::Listing;
use super::merge::{Merge, Reason};
use crate::models::{Notification, UserId};
use crate::streams::{Found, Link, Retries, Sink, Step, is_final, reconnecting};
use crate::{Bucket, CallOptions, Error, RetryOptions};

/// The list gets one part in this many of its bucket, after a burst of `BURST` pages.
const SHARE: u32 = 4;
const BURST: u32 = 5;
/// A sweep leaves the rest of the burst to gaps, which hold events up.
const SWEEP_BURST: u32 = 2;
/// Some kinds of notification never come as events, so the list is read now and then anyway.
const SWEEP: Duration = Duration::from_secs(300);

/// What an event that is meant to hold a notification turned out to hold.
type Heard = Result<Notification, Error>;
/// A page, with why and where it was asked for.
type Fetched = (Reason, usize, Result<Listing, Error>);

pub(super) struct Follower {
    watch: Watch,
    merge: Merge,
    user_id: Option<UserId>,
    /// A request to catch up, which is answered once the merge is idle.
    request: Option<u64>,
    /// When to poll next, unless a connection is open or first being opened.
    poll_at: Option<Instant>,
    sweep_at: Instant,
    /// When the pages read so far will have been paid for at the steady pace.
    paid_at: Instant,
    /// When a page that failed may be asked for again.
    retry_at: Instant,
    retries: Retries,
}

#[derive(Clone, Copy)]
enum Action {
    Page(Reason),
    Poll,
    Sweep,
}

impl Follower {
    pub(super) fn new(watch: Watch, checkpoint: Checkpoint) -> Self {
        let now = Instant::now();
        Self {
            user_id: checkpoint.user_id.clone(),
            request: None,
            merge: Merge::new(checkpoint),
            poll_at: watch.polling_only.then_some(now),
            sweep_at: now + SWEEP,
            paid_at: now,
            retry_at: now,
            retries: Retries::default(),
            watch,
        }
    }

    /// Runs until the login is dead.
    pub(super) async fn run(
        mut self,
        sink: Sink<Notification, Checkpoint>,
    ) -> Result<Infallible, Error> {
        let mut links = links(self.watch.clone());
        let mut fetching = Fuse::terminated();
        let mut requests = self.watch.probe.subscribe_to_requests();
        loop {
            let action = self.next_action().filter(|_| fetching.is_terminated());
            let due = async {
                let (at, action) = action?;
                sleep_until(at).await;
                Some(action)
            };
            // Events come before pages, so that a walk does not count those that its page has.
            tokio::select! {
                biased;
                Ok(room) = sink.reserve(), if self.has_step() => {
                    if let Some(step) = self.next_step() {
                        room.send(Ok(step));
                    }
                }
                Ok(()) = requests.changed() => {
                    self.request = Some(*requests.borrow_and_update());
                    self.merge.open_gap();
                }
                Some(link) = links.next() => self.follow(link),
                fetched = &mut fetching => self.take(fetched)?,
                Some(action) = due => match action {
                    Action::Page(reason) => fetching = self.fetch(reason).fuse(),
                    Action::Poll => self.merge.open_gap(),
                    Action::Sweep => self.merge.begin_sweep(),
                },
            }
        }
    }

    fn has_step(&self) -> bool {
        self.merge.can_deliver() || (self.merge.is_idle() && self.request.is_some())
    }

    fn next_step(&mut self) -> Option<Step<Notification, Checkpoint>> {
        let found = match self.merge.deliver() {
            Some(found) => found,
            None if self.merge.is_idle() => Found::CaughtUp(self.request.take()?),
            None => return None,
        };
        let checkpoint = Checkpoint { user_id: self.user_id.clone(), ..self.merge.checkpoint() };
        Some(Step { found, checkpoint })
    }

    /// What is due first, and when.
    fn next_action(&self) -> Option<(Instant, Action)> {
        let page = self.merge.wants_page().map(|it| (self.page_at(it), Action::Page(it)));
        let poll = self.poll_at.filter(|_| self.merge.is_idle()).map(|at| (at, Action::Poll));
        let sweep_at = if self.merge.needs_sweep() { self.retry_at } else { self.sweep_at };
        let sweep = self.merge.can_sweep().then_some((sweep_at, Action::Sweep));
        [page, poll, sweep].into_iter().flatten().min_by_key(|&(at, _)| at)
    }

    /// When the list's share of its bucket allows the next page.
    fn page_at(&self, reason: Reason) -> Instant {
        let burst = if reason == Reason::Gap { BURST } else { SWEEP_BURST };
        match self.paid_at.checked_sub(spacing() * (burst - 1)) {
            Some(affordable_at) => affordable_at.max(self.retry_at),
            None => self.retry_at,
        }
    }

    fn follow(&mut self, link: Link<Heard>) {
        match link {
            // The list is read after the opening, so each notification is in at least one of the two.
            Link::Opened => {
                self.poll_at = None;
                self.merge.open_gap();
            }
            Link::Item(Ok(notification)) => self.merge.event(notification),
            Link::Item(Err(error)) => {
                debug!(%error, "cannot read an event; asking the list");
                self.merge.open_gap();
            }
            Link::Lost(error) => {
                if let Some(error) = error {
                    warn!(%error, "the notification stream broke; reconnecting");
                }
                self.poll_at = Some(Instant::now() + self.watch.poll_interval);
            }
            Link::Failed(error) => {
                warn!(%error, "cannot open the notification stream; polling");
                // The list decides whether this is the end, so it is asked at once.
                if self.poll_at.is_none() || is_final(&error) {
                    self.poll_at = Some(Instant::now());
                }
            }
        }
    }

    fn fetch(&mut self, reason: Reason) -> BoxFuture<'static, Fetched> {
        self.paid_at = self.paid_at.max(Instant::now()) + spacing();
        let client = self.watch.resource.client.clone();
        let probe = self.watch.probe.clone();
        let offset = self.merge.request_page(reason);
        let once = CallOptions::default().retry(RetryOptions::none());
        Box::pin(async move {
            let page = probe.observe(Listing::fetch(&client, offset, once)).await;
            (reason, offset, page)
        })
    }

    fn take(&mut self, (reason, offset, page): Fetched) -> Result<(), Error> {
        let now = Instant::now();
        match page {
            Ok(page) => {
                self.retries = Retries::default();
                let completed = self.merge.take_page(reason, offset, page);
                if completed.gap {
                    self.poll_at = self.poll_at.map(|_| now + self.watch.poll_interval);
                }
                if completed.sweep {
                    self.sweep_at = now + SWEEP;
                }
            }
            Err(error) if is_final(&error) => return Err(error),
            Err(error) => {
                warn!(%error, "cannot list notifications; trying again");
                self.retry_at = now + self.retries.next_pause();
            }
        }
        Ok(())
    }
}

/// The steady time between two pages.
fn spacing() -> Duration {
    Bucket::Notifications.window() * SHARE / Bucket::Notifications.limit()
}

fn links(watch: Watch) -> BoxStream<'static, Link<Heard>> {
    if watch.polling_only {
        return stream::pending().boxed();
    }
    let open = move || {
        let mut call = watch.resource.stream().retry(RetryOptions::none());
        if let Some(idle_timeout) = watch.idle_timeout {
            call = call.timeout(idle_timeout);
        }
        let opening = async move {
            let events = call.await?.into_raw();
            Ok(events.try_filter_map(|event| ready(Ok(read(&event)))).boxed())
        };
        opening.boxed()
    };
    reconnecting(open).boxed()
}

/// What `event` holds, if it is meant to hold a notification.
fn read(event: &Event) -> Option<Heard> {
    match event.name.as_deref() {
        Some("notification") => Some(event.json()),
        None | Some("message") => event.json().ok().map(Ok),
        Some(_) => None,
    }
}
