//! The task behind a chat stream. The feed is the truth, and the socket a shortcut: its event is
//! taken only if it is the very next one.

use std::convert::Infallible;
use std::future::{pending, ready};
use std::pin::pin;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tracing::{debug, warn};

use super::{ChatCheckpoint, ChatUpdate, ChatWatch};
use crate::models::ChatEvent;
use crate::watch::{self, Backoff, Link, is_final, reconnecting};
use crate::{Error, ErrorKind, RetryOptions, chats};

/// The least time between two reads of the feed, which share the address's quota with replies.
const SPACING: Duration = Duration::from_secs(1);
/// Only a later event shows that one was lost, so the feed is read now and then anyway.
const SWEEP: Duration = Duration::from_secs(60);
/// How many of the socket's events wait while the feed is read or the reader is busy.
const HELD: usize = 256;

type Sink = watch::Sink<ChatUpdate, ChatCheckpoint>;
/// What a message on the socket turned out to hold.
type Heard = Result<ChatEvent, Error>;

pub(super) async fn run(
    watch: ChatWatch,
    checkpoint: ChatCheckpoint,
    sink: Sink,
) -> Result<Infallible, Error> {
    let has_socket = cfg!(feature = "websocket") && !watch.polling_only;
    let (hold, held) = mpsc::channel(HELD);
    let chats = watch.chats.clone();
    let now = Instant::now();
    // With a socket the feed is first read when that opens, unless it takes too long.
    let poll_at = if has_socket { now + watch.poll_interval } else { now };
    let follower = Follower { watch, checkpoint, sink, is_open: false, poll_at, rest_until: now };
    tokio::select! {
        never = listen(chats, hold), if has_socket => Ok(never),
        ended = follower.follow(held) => ended,
    }
}

async fn listen(chats: chats::Resource, hold: mpsc::Sender<Link<Heard>>) -> Infallible {
    let mut links = pin!(reconnecting(move || {
        let opening = chats.stream().retry(RetryOptions::none()).open();
        async move { Ok(opening.await?.into_raw().and_then(|event| ready(Ok(event.json())))) }
    }));
    while let Some(link) = links.next().await
        && hold.send(link).await.is_ok()
    {}
    pending().await
}

/// The number of the account's latest event.
pub(super) async fn latest_number(chats: &chats::Resource) -> Result<i64, Error> {
    if let Some(number) = chats.unread().fresh().await?.event_seq {
        return Ok(number);
    }
    let unnumbered = || Error::new(ErrorKind::Decode, "the server does not tell its event_seq");
    chats.list().limit(1).fresh().await?.beside.event_seq.ok_or_else(unnumbered)
}

struct Follower {
    watch: ChatWatch,
    checkpoint: ChatCheckpoint,
    sink: Sink,
    is_open: bool,
    /// When to read the feed unless something calls for it sooner.
    poll_at: Instant,
    /// It is not read before this.
    rest_until: Instant,
}

impl Follower {
    async fn follow(mut self, mut held: mpsc::Receiver<Link<Heard>>) -> Result<Infallible, Error> {
        loop {
            match timeout_at(self.poll_at, held.recv()).await.ok().flatten() {
                // The feed is read after the opening, so each event is in at least one of the two.
                Some(Link::Opened) => {
                    self.is_open = true;
                    self.catch_up(None).await?;
                }
                Some(Link::Item(Ok(event))) => self.hear(event).await?,
                Some(Link::Item(Err(error))) => {
                    debug!(%error, "cannot read a chat event; asking the feed");
                    self.poll_soon();
                }
                Some(Link::Lost(error)) => {
                    // A token that has expired is routine.
                    if let Some(error) = error.filter(|it| it.kind() != ErrorKind::Unauthorized) {
                        warn!(%error, "the chat socket broke; reconnecting");
                    }
                    self.is_open = false;
                    self.poll_soon();
                }
                Some(Link::Failed(error)) => warn!(%error, "cannot open the chat socket; polling"),
                None => self.catch_up(None).await?,
            }
        }
    }

    fn poll_soon(&mut self) {
        self.poll_at = self.poll_at.min(Instant::now() + self.watch.poll_interval);
    }

    async fn hear(&mut self, event: ChatEvent) -> Result<(), Error> {
        if let Some(numbers) = event.numbers() {
            let is_ahead =
                |at: i64| *numbers.end() > at && *numbers.start() != at.saturating_add(1);
            if is_ahead(self.checkpoint.event_seq()) {
                self.catch_up(Some(*numbers.end())).await?;
            }
            if is_ahead(self.checkpoint.event_seq()) {
                // The feed lags behind the socket, and will bring this event too.
                self.poll_soon();
                return Ok(());
            }
        }
        self.accept(event).await;
        Ok(())
    }

    /// Reads the feed to its end, or as far as the number `enough`.
    async fn catch_up(&mut self, enough: Option<i64>) -> Result<(), Error> {
        let mut retries = Backoff::default();
        loop {
            sleep_until(self.rest_until).await;
            self.rest_until = Instant::now() + SPACING;
            match self.read_page().await {
                Ok(true) if enough.is_none_or(|it| self.checkpoint.event_seq() < it) => {}
                Ok(_) => break,
                Err(error) if is_final(&error) => return Err(error),
                Err(error) => {
                    warn!(%error, "cannot read the chat feed; trying again");
                    sleep(retries.next()).await;
                }
            }
        }
        self.poll_at = Instant::now() + if self.is_open { SWEEP } else { self.watch.poll_interval };
        Ok(())
    }

    /// Returns whether there may be more.
    async fn read_page(&mut self) -> Result<bool, Error> {
        let (chats, since) = (&self.watch.chats, self.checkpoint.event_seq());
        let page = chats.updates(since).fresh().retry(RetryOptions::none()).await?;
        if page.reset_required {
            let latest = latest_number(chats).await?;
            self.checkpoint.move_to(latest);
            self.deliver(ChatUpdate::Reset).await;
            return Ok(false);
        }
        let had_events = !page.events.is_empty();
        for event in page.events {
            self.accept(event).await;
        }
        let reached = self.checkpoint.event_seq().max(page.next_event_seq.unwrap_or(since));
        self.checkpoint.move_to(reached);
        Ok(had_events && reached > since)
    }

    /// Delivers what is new in an event that has nothing undelivered before it.
    async fn accept(&mut self, event: ChatEvent) {
        let at = self.checkpoint.event_seq();
        let number = match event.numbers() {
            Some(numbers) if *numbers.end() <= at => return,
            Some(numbers) => *numbers.end(),
            None => at,
        };
        let event = event.keeping(|message| !self.checkpoint.has_seen(&message.message_id));
        for message in event.iter().flat_map(ChatEvent::messages) {
            self.checkpoint.note(message.message_id.clone(), number);
        }
        self.checkpoint.move_to(number);
        if let Some(event) = event {
            self.deliver(ChatUpdate::Event(event)).await;
        }
    }

    async fn deliver(&self, update: ChatUpdate) {
        // Dropping the stream ends this task too.
        let _ = self.sink.send(Ok((update, self.checkpoint.clone()))).await;
    }
}
