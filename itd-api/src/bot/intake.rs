//! Takes what the streams bring into the ledger.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::hold::Fault;
use super::ledger::{Conversation, Entry, Incoming};
use super::loop_guard::Change;
use super::shared::Shared;
use super::{Notice, lock};
use crate::models::{ChatEvent, Notification};
use crate::streams::{Deliveries, Found, Place, Probe, Retries, Start};
use crate::{ChatCheckpoint, ChatUpdate, ChatWatch, Checkpoint, Error, ErrorKind, Watch};

/// With this many unfinished, further ones stay on the server for the time being. The site lets one
/// chat send so many in two days.
const CAPACITY: usize = 100_000;
const CAPACITY_RETRY: Duration = Duration::from_secs(1);
/// A first start that takes longer looks back for what was written meanwhile.
const PROMPT: Duration = Duration::from_secs(2);

/// What an intake tells the bot's loop, once it is in the ledger.
pub(super) enum Arrival {
    In(Conversation),
    /// The source of this name has brought all that the server had at this request.
    CaughtUp(&'static str, u64),
}

/// One of the two streams.
pub(super) trait Source: Send + Sync + 'static {
    type Item: Send + 'static;
    type Checkpoint: Place;

    fn probe(&self) -> &Probe;

    /// Whether it has a place to go on from, and so does not start from the present.
    fn has_checkpoint(&self, shared: &Shared) -> bool;

    /// A first checkpoint, and the items before it that are dated `since` or later.
    fn look_back(
        &self,
        shared: &Shared,
        since: Timestamp,
    ) -> impl Future<Output = Result<(Self::Checkpoint, Vec<Self::Item>), Error>> + Send;

    /// Goes on from the ledger's checkpoint.
    fn open(
        &self,
        shared: &Shared,
    ) -> impl Future<Output = Result<Deliveries<Self::Item, Self::Checkpoint>, Error>> + Send;

    /// What in `item` is for the handlers.
    fn sift(item: Self::Item, shared: &Shared) -> Vec<Incoming>;

    fn entry(checkpoint: Self::Checkpoint, incoming: Vec<Arc<Incoming>>) -> Entry;
}

/// Follows `source` until that cannot go on. A stream ends at a ban, which the bot waits out.
pub(super) async fn run<S: Source>(
    source: S,
    shared: Arc<Shared>,
    arrivals: mpsc::UnboundedSender<Arrival>,
) -> Error {
    let mut retries = Retries::default();
    loop {
        let Err(error) = follow(&source, &shared, &arrivals).await;
        if let Some(end) = shared.end_of_client() {
            return end;
        }
        if ends_the_bot(&error) {
            return error;
        }
        source.probe().note_failure(&error);
        sleep(retries.next_pause()).await;
    }
}

/// Whether a bot that cannot start or follow a stream for this reason should end.
pub(super) fn ends_the_bot(error: &Error) -> bool {
    Fault::of(error) == Fault::Call
}

async fn follow<S: Source>(
    source: &S,
    shared: &Shared,
    arrivals: &mpsc::UnboundedSender<Arrival>,
) -> Result<Infallible, Error> {
    let mut deliveries = source.open(shared).await?;
    if !source.has_checkpoint(shared) && shared.started_at.elapsed() > PROMPT {
        drop(deliveries);
        make_up_for_late_start(source, shared, arrivals).await?;
        deliveries = source.open(shared).await?;
    }
    shared.record(S::entry(deliveries.checkpoint().clone(), Vec::new())).await?;
    loop {
        while shared.ledger().unfinished() >= CAPACITY {
            sleep(CAPACITY_RETRY).await;
        }
        let mut batch = Batch::default();
        let mut checkpoint = None;
        let mut end = None;
        for step in deliveries.next_steps().await {
            match step {
                Ok(step) => {
                    batch.add::<S>(step.found, shared);
                    checkpoint = Some(step.checkpoint);
                }
                Err(error) => end = Some(error),
            }
        }
        if let Some(checkpoint) = checkpoint {
            shared.record(S::entry(checkpoint, batch.incoming.clone())).await?;
        }
        batch.announce(S::Checkpoint::NAME, shared, arrivals);
        if let Some(error) = end {
            return Err(error);
        }
    }
}

/// Puts the ledger where it would be if the server had answered when the bot was started.
async fn make_up_for_late_start<S: Source>(
    source: &S,
    shared: &Shared,
    arrivals: &mpsc::UnboundedSender<Arrival>,
) -> Result<(), Error> {
    // Counted back, since a machine that starts with no network may set its clock only later.
    let now = Timestamp::try_from(shared.itd.core.now()).unwrap_or_default();
    let since = now.checked_sub(shared.started_at.elapsed()).unwrap_or(now);
    let (checkpoint, items) = source.look_back(shared, since).await?;
    let mut batch = Batch::default();
    for item in items {
        batch.add::<S>(Found::Item(item), shared);
    }
    shared.record(S::entry(checkpoint, batch.incoming.clone())).await?;
    batch.announce(S::Checkpoint::NAME, shared, arrivals);
    Ok(())
}

/// What is stored in one write.
#[derive(Default)]
struct Batch {
    incoming: Vec<Arc<Incoming>>,
    caught_up: Option<u64>,
}

impl Batch {
    /// What was missed is told before the checkpoint passes it.
    fn add<S: Source>(&mut self, found: Found<S::Item>, shared: &Shared) {
        match found {
            Found::Item(item) => {
                self.incoming.extend(S::sift(item, shared).into_iter().map(Arc::new))
            }
            Found::Missed(error) => shared.listeners.tell(&Notice::NotificationsMissed(error)),
            Found::Progress => {}
            Found::CaughtUp(request) => self.caught_up = Some(request),
        }
    }

    fn announce(self, source: &'static str, shared: &Shared, to: &mpsc::UnboundedSender<Arrival>) {
        // The loop outlives this task, so no send fails.
        for incoming in self.incoming {
            let conversation = incoming.conversation();
            guard_against_loop(shared, &conversation, incoming.text());
            let _ = to.send(Arrival::In(conversation));
        }
        if let Some(request) = self.caught_up {
            let _ = to.send(Arrival::CaughtUp(source, request));
        }
    }
}

fn guard_against_loop(shared: &Shared, conversation: &Conversation, text: &str) {
    let change = lock(&shared.board.loop_guard).note_message(conversation, text, Instant::now());
    match change {
        Some(Change::PausesBegan) => {
            shared.listeners.tell(&Notice::Loop { conversation: conversation.to_string() });
        }
        Some(Change::PausesEnded) => shared.loop_ended.notify_waiters(),
        None => {}
    }
}

/// The journal keeps a bot's checkpoints, so the stream keeps none.
fn start_at<C: Clone>(stored: Option<C>, asked: &Start<C>) -> Result<Start<C>, Error> {
    match asked {
        Start::Default => Ok(Start::Given(stored)),
        Start::Given(given) => Ok(Start::Given(stored.or_else(|| given.clone()))),
        Start::File(_) => {
            Err(Error::new(ErrorKind::Config, "set `checkpoint_file` on the bot, not on its watch"))
        }
    }
}

impl Source for ChatWatch {
    type Item = ChatUpdate;
    type Checkpoint = ChatCheckpoint;

    fn probe(&self) -> &Probe {
        &self.probe
    }

    fn has_checkpoint(&self, shared: &Shared) -> bool {
        shared.ledger().chats.is_some() || matches!(self.start, Start::Given(Some(_)))
    }

    async fn look_back(
        &self,
        shared: &Shared,
        since: Timestamp,
    ) -> Result<(ChatCheckpoint, Vec<ChatUpdate>), Error> {
        self.messages_since(shared.me.id.clone(), since).await
    }

    async fn open(&self, shared: &Shared) -> Result<Deliveries<ChatUpdate, ChatCheckpoint>, Error> {
        let mut watch = self.clone();
        watch.start = start_at(shared.ledger().chats.clone(), &self.start)?;
        watch.follow(shared.me.id.clone()).await
    }

    fn sift(update: ChatUpdate, shared: &Shared) -> Vec<Incoming> {
        let ChatUpdate::Event(event) = &update else {
            shared.listeners.tell(&Notice::ChatEventsMissed(update));
            return Vec::new();
        };
        let mut is_request = match event {
            ChatEvent::ChatCreated(created) => {
                created.chat.as_ref().is_some_and(|it| it.is_request == Some(true))
            }
            _ => false,
        };
        let theirs = update.messages().filter(|(_, message)| message.sender_id != shared.me.id);
        let incoming = theirs.map(|(chat_id, message)| Incoming::Message {
            chat_id: chat_id.clone(),
            message: message.clone(),
            is_request: std::mem::take(&mut is_request),
        });
        incoming.collect()
    }

    fn entry(checkpoint: ChatCheckpoint, incoming: Vec<Arc<Incoming>>) -> Entry {
        Entry::Chats { checkpoint, incoming }
    }
}

impl Source for Watch {
    type Item = Notification;
    type Checkpoint = Checkpoint;

    fn probe(&self) -> &Probe {
        &self.probe
    }

    fn has_checkpoint(&self, shared: &Shared) -> bool {
        shared.ledger().notifications.is_some() || matches!(self.start, Start::Given(Some(_)))
    }

    async fn look_back(
        &self,
        _: &Shared,
        since: Timestamp,
    ) -> Result<(Checkpoint, Vec<Notification>), Error> {
        Ok((self.place_before(since.into()).await?, Vec::new()))
    }

    async fn open(&self, shared: &Shared) -> Result<Deliveries<Notification, Checkpoint>, Error> {
        let mut watch = self.clone();
        watch.start = start_at(shared.ledger().notifications.clone(), &self.start)?;
        watch.follow(Some(shared.me.id.clone())).await
    }

    fn sift(notification: Notification, shared: &Shared) -> Vec<Incoming> {
        let is_own = notification.sender().is_some_and(|sender| sender.id == shared.me.id);
        if is_own || !notification.mentions(shared.me.username.as_deref()) {
            return Vec::new();
        }
        vec![Incoming::Mention(notification)]
    }

    fn entry(checkpoint: Checkpoint, incoming: Vec<Arc<Incoming>>) -> Entry {
        Entry::Notifications { checkpoint, incoming }
    }
}
