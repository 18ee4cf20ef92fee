//! The task behind a chat stream. The feed is the truth, and the socket a shortcut: its event is
//! taken only if it is sound and the very next one.

use std::convert::Infallible;
use std::future::{pending, ready};
use std::pin::pin;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{debug, warn};

use super::{ChatCheckpoint, ChatUpdate, ChatWatch, feed, history};
use crate::models::ChatEvent;
use crate::streams::{self, Found, Link, Retries, Step, is_final, reconnecting};
use crate::{Error, ErrorKind, RetryOptions, chats};

/// The least time between two reads of the feed, which share the address's quota with replies.
const SPACING: Duration = Duration::from_secs(1);
/// Only a later event shows that one was lost, so the feed is read now and then anyway.
const SWEEP: Duration = Duration::from_secs(60);
/// How often a feed with nothing to say is compared with the account's latest number.
const CROSS_CHECK: Duration = Duration::from_secs(600);
/// After so many useless answers in a row, the feed is taken to have lost the events.
const USELESS_ANSWERS: u32 = 5;
/// How many of the socket's events wait while the feed is read or the reader is busy.
const HELD: usize = 256;

type Sink = streams::Sink<ChatUpdate, ChatCheckpoint>;
/// What a message on the socket turned out to hold.
type Heard = Result<ChatEvent, Error>;

pub(super) async fn run(
    watch: ChatWatch,
    checkpoint: ChatCheckpoint,
    cross_check_now: bool,
    sink: Sink,
) -> Result<Infallible, Error> {
    let has_socket = cfg!(feature = "websocket") && !watch.polling_only;
    let (hold, held) = mpsc::channel(HELD);
    let chats = watch.chats.clone();
    let now = Instant::now();
    let follower = Follower {
        // With a socket the feed is first read when that opens, unless it takes too long.
        poll_at: if has_socket { now + watch.poll_interval } else { now },
        rest_until: now,
        cross_check_at: if cross_check_now { now } else { now + CROSS_CHECK },
        is_open: false,
        flaws: Vec::new(),
        watch,
        checkpoint,
        sink,
    };
    tokio::select! {
        biased;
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

pub(super) fn now(chats: &chats::Resource) -> Timestamp {
    Timestamp::try_from(chats.client.now()).unwrap_or_default()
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
    cross_check_at: Instant,
    /// The places at which the last page was flawed. A flaw is believed when it shows twice.
    flaws: Vec<i64>,
}

/// What the feed had after the place.
enum Answer {
    Moves(Vec<feed::Move>),
    /// It cannot go on from there.
    Lost,
}

impl Follower {
    async fn follow(mut self, mut held: mpsc::Receiver<Link<Heard>>) -> Result<Infallible, Error> {
        let mut requests = self.watch.probe.subscribe_to_requests();
        loop {
            tokio::select! {
                biased;
                Ok(()) = requests.changed() => {
                    let request = *requests.borrow_and_update();
                    self.catch_up(None).await?;
                    self.send(Found::CaughtUp(request)).await;
                }
                Some(link) = held.recv() => self.take_link(link).await?,
                () = sleep_until(self.poll_at) => self.catch_up(None).await?,
            }
        }
    }

    async fn take_link(&mut self, link: Link<Heard>) -> Result<(), Error> {
        match link {
            // The feed is read after the opening, so each event is in at least one of the two.
            Link::Opened => {
                self.is_open = true;
                self.catch_up(None).await?;
            }
            Link::Item(Ok(event)) => self.hear(event).await?,
            Link::Item(Err(error)) => {
                debug!(%error, "cannot read a chat event; asking the feed");
                self.poll_soon();
            }
            Link::Lost(error) => {
                // A token that has expired is routine.
                if let Some(error) = error.filter(|it| it.kind() != ErrorKind::Unauthorized) {
                    warn!(%error, "the chat socket broke; reconnecting");
                }
                self.is_open = false;
                self.poll_soon();
            }
            Link::Failed(error) => warn!(%error, "cannot open the chat socket; polling"),
        }
        Ok(())
    }

    fn poll_soon(&mut self) {
        self.poll_at = self.poll_at.min(Instant::now() + self.watch.poll_interval);
    }

    async fn hear(&mut self, event: ChatEvent) -> Result<(), Error> {
        let place = self.checkpoint.event_seq();
        let is_usable = event.is_sound() && !event.needs_history() && !event.may_cover_others();
        match event.numbers() {
            Some(numbers) if *numbers.end() <= place => self.hear_old(&event),
            Some(numbers) if is_usable && *numbers.start() == place + 1 => {
                self.deliver_event(event, *numbers.end()).await;
            }
            Some(numbers) => {
                self.catch_up(Some(*numbers.end())).await?;
                if self.checkpoint.event_seq() < *numbers.end() {
                    // The feed lags behind the socket, and will bring this event too.
                    self.poll_soon();
                }
            }
            None if is_usable => self.deliver_event(event, place).await,
            None => self.poll_soon(),
        }
        Ok(())
    }

    /// A new message under an old number suggests that the server has begun to count afresh.
    fn hear_old(&mut self, event: &ChatEvent) {
        if event.messages().iter().any(|message| !self.checkpoint.has_seen(&message.message_id)) {
            self.cross_check_at = Instant::now();
            self.poll_soon();
        }
    }

    /// Reads the feed to its end, or as far as the number `enough`.
    async fn catch_up(&mut self, enough: Option<i64>) -> Result<(), Error> {
        let mut retries = Retries::default();
        let mut useless_answers = 0;
        loop {
            sleep_until(self.rest_until).await;
            self.rest_until = Instant::now() + SPACING;
            match self.advance(useless_answers >= USELESS_ANSWERS).await {
                Ok(true) if enough.is_none_or(|it| self.checkpoint.event_seq() < it) => {
                    retries = Retries::default();
                    useless_answers = 0;
                }
                Ok(_) => break,
                Err(error) if is_final(&error) => return Err(error),
                Err(error) => {
                    warn!(%error, "cannot read the chat feed; trying again");
                    useless_answers += u32::from(history::is_useless_answer(&error));
                    sleep(retries.next_pause()).await;
                }
            }
        }
        self.poll_at = Instant::now() + if self.is_open { SWEEP } else { self.watch.poll_interval };
        Ok(())
    }

    /// Delivers a page of the feed or, if the feed is of no use, what the histories have. Returns
    /// whether there may be more.
    async fn advance(&mut self, is_feed_useless: bool) -> Result<bool, Error> {
        let probe = self.watch.probe.clone();
        if is_feed_useless {
            let latest = probe.observe(latest_number(&self.watch.chats)).await?;
            if latest != self.checkpoint.event_seq() {
                self.recover().await?;
            }
            return Ok(false);
        }
        match probe.observe(self.read_page()).await? {
            Answer::Moves(moves) => Ok(self.take_moves(moves).await),
            Answer::Lost => self.recover().await.map(|()| false),
        }
    }

    async fn read_page(&mut self) -> Result<Answer, Error> {
        let since = self.checkpoint.event_seq();
        let asked_at = now(&self.watch.chats);
        let page = self.watch.chats.updates(since).fresh().retry(RetryOptions::none()).await?;
        if page.reset_required {
            return Ok(Answer::Lost);
        }
        let next = page.next_event_seq;
        let mut moves = feed::moves(page, since);
        if moves.is_empty() {
            if self.has_gone_back(next).await? {
                return Ok(Answer::Lost);
            }
            if self.checkpoint.time().is_none() {
                self.checkpoint.set_time(asked_at);
            }
        }
        for feed::Move { update, .. } in &mut moves {
            if let ChatUpdate::Event(ChatEvent::ChatCreated(event)) = update {
                history::add_first_message(&self.watch.chats, event).await?;
            }
        }
        Ok(Answer::Moves(moves))
    }

    /// Finds out why a page with this `next_event_seq` had nothing new, if there is cause to ask.
    async fn has_gone_back(&mut self, next: Option<i64>) -> Result<bool, Error> {
        let place = self.checkpoint.event_seq();
        // A lower number alone proves nothing: the page may be an old one from a cache.
        let is_suspect = next.is_some_and(|next| next < place);
        if !is_suspect && Instant::now() < self.cross_check_at {
            return Ok(false);
        }
        let latest = latest_number(&self.watch.chats).await?;
        if latest > place && next != Some(place) {
            return Err(Error::new(ErrorKind::Decode, "the feed does not show the latest events"));
        }
        self.cross_check_at = Instant::now() + CROSS_CHECK;
        Ok(latest < place)
    }

    /// Delivers up to the first flaw that the page before did not have. Returns whether to read on.
    async fn take_moves(&mut self, moves: Vec<feed::Move>) -> bool {
        let flaws = moves.iter().filter(|it| it.is_flawed()).map(|it| it.from).collect();
        let known_flaws = std::mem::replace(&mut self.flaws, flaws);
        let has_moves = !moves.is_empty();
        for next in moves {
            if next.is_flawed() && !known_flaws.contains(&next.from) {
                break;
            }
            match next.update {
                ChatUpdate::Event(event) => self.deliver_event(event, next.to).await,
                update => {
                    self.checkpoint.move_to(next.to);
                    self.send(Found::Item(update)).await;
                }
            }
        }
        has_moves
    }

    /// Delivers the messages since the checkpoint from the histories, then goes on from the present.
    ///
    /// The number moves last, so a restart in the middle recovers the rest.
    async fn recover(&mut self) -> Result<(), Error> {
        let ChatWatch { chats, probe, .. } = &self.watch;
        let began = now(chats);
        let latest = probe.observe(latest_number(chats)).await?;
        let recovery = history::recover(chats, &self.checkpoint).await;
        let recovery = recovery.inspect_err(|error| probe.note_failure(error))?;

        let had_time = self.checkpoint.time().is_some();
        // These go first, as a restart would not look below a message that was delivered.
        for shortfall in recovery.shortfalls {
            self.send(Found::Item(shortfall)).await;
        }
        for message in recovery.messages {
            let update = message.deliver(&mut self.checkpoint, began);
            self.send(Found::Item(update)).await;
        }
        if !had_time {
            self.checkpoint.set_time(began);
        }
        self.checkpoint.restart_at(latest);
        self.flaws.clear();
        self.send(Found::Item(ChatUpdate::Reset)).await;
        Ok(())
    }

    /// Delivers what is new in an event that has nothing undelivered before it.
    async fn deliver_event(&mut self, mut event: ChatEvent, number: i64) {
        // These go first, so that the place never passes one that the reader has not got.
        for item in event.take_unreadable_messages() {
            let chat_id = event.chat_id().cloned();
            self.send(Found::Item(ChatUpdate::Unreadable { chat_id, item })).await;
        }
        let event = event.without_seen(&self.checkpoint);
        let now = now(&self.watch.chats);
        for message in event.iter().flat_map(ChatEvent::messages) {
            self.checkpoint.note_delivered(message, number, now);
        }
        self.checkpoint.move_to(number);
        if let Some(event) = event {
            self.send(Found::Item(ChatUpdate::Event(event))).await;
        }
    }

    async fn send(&self, found: Found<ChatUpdate>) {
        let step = Step { found, checkpoint: self.checkpoint.clone() };
        // Dropping the stream ends this task too.
        let _ = self.sink.send(Ok(step)).await;
    }
}
