//! A bot's life: it starts, gives each conversation's first message to a job, and stops.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, sleep, timeout};

use super::handlers::{Handlers, read_state};
use super::intake::{self, Arrival, Source};
use super::journal::Journal;
use super::ledger::Conversation;
use super::monitor::Board;
use super::notice::report_delays;
use super::shared::{JournalSlot, Shared, client_closed, stopped};
use super::{Bot, ChatState, Notice, job, lock};
use crate::models::AuthUser;
use crate::streams::{Place, Retries, account_file};
use crate::{ChatWatch, Error, ErrorKind, ItdClient, Watch};

/// How long the running handlers have to finish once the bot stops.
const GRACE: Duration = Duration::from_secs(20);

pub(super) async fn run<S: ChatState>(bot: Bot<S>, stop: impl Future) -> Result<(), Error> {
    let Bot { itd, handlers, listeners, chat_watch, mention_watch, checkpoint_file, board } = bot;
    let listeners = Arc::new(listeners);
    let closed = itd.core.closed().boxed().shared();
    let mut interrupted = pin!(async {
        tokio::select! {
            biased;
            _ = stop => Ok(()),
            () = closed.clone() => Err(client_closed()),
            never = report_delays(board.monitor(), &listeners) => match never {},
        }
    });
    let life = async {
        let started_at = Instant::now();
        let (me, journal) = tokio::select! {
            biased;
            outcome = &mut interrupted => return outcome,
            started = start::<S>(&itd, checkpoint_file, &board.0) => started?,
        };
        let shared = Shared::new(&itd, me, started_at, &board.0, &listeners, &closed, &journal);
        let mut running = Running::new(shared, handlers, journal);
        running.follow_streams(chat_watch, mention_watch);
        let outcome = tokio::select! {
            biased;
            outcome = &mut interrupted => outcome,
            Err(error) = running.dispatch() => Err(error),
        };
        outcome.and(running.wind_down().await)
    };
    life.await.inspect_err(|error| board.0.end(error.clone()))
}

/// Finds the account, and fills the ledger from its journal.
async fn start<S: ChatState>(
    itd: &ItdClient,
    checkpoint_file: Option<PathBuf>,
    board: &Board,
) -> Result<(AuthUser, Arc<JournalSlot>), Error> {
    let me = identify(itd, board).await?;
    let in_state_dir = |folder| account_file(folder, "bot", &me.id).with_added_extension("jsonl");
    let Some(path) = checkpoint_file.or_else(|| itd.state_dir().map(in_state_dir)) else {
        return Ok((me, Arc::default()));
    };
    let (journal, ledger) = Journal::open(&path, &me.id).await?;
    // Better now, before the owner's eyes, than when that chat next writes.
    for state in ledger.states() {
        read_state::<S>(Some(state))?;
    }
    *lock(&board.ledger) = ledger;
    Ok((me, Arc::new(JournalSlot::new(Some(journal)))))
}

/// Asks whose bot this is, for as long as the server is down.
async fn identify(itd: &ItdClient, board: &Board) -> Result<AuthUser, Error> {
    let mut retries = Retries::default();
    loop {
        let error = match board.chats.observe(itd.auth().check().fresh()).await {
            Ok(state) if state.banned && state.user.is_none() => {
                let banned = Error::new(ErrorKind::Forbidden, "the account is banned");
                board.chats.note_failure(&banned);
                banned
            }
            Ok(state) => {
                let nobody = || Error::new(ErrorKind::Unauthorized, "not signed in to a profile");
                return state.user.ok_or_else(nobody);
            }
            Err(error) => error,
        };
        if let Some(dead) = itd.login().dead() {
            return Err(dead);
        }
        if intake::ends_the_bot(&error) {
            return Err(error);
        }
        sleep(retries.next_pause()).await;
    }
}

struct Running<S> {
    shared: Arc<Shared>,
    handlers: Arc<Handlers<S>>,
    journal: Arc<JournalSlot>,
    intakes: JoinSet<Error>,
    arrivals: mpsc::UnboundedReceiver<Arrival>,
    announce: mpsc::UnboundedSender<Arrival>,
    /// The last request that each source has answered.
    caught_up: BTreeMap<&'static str, u64>,
    jobs: JoinSet<Result<Conversation, Error>>,
    /// The conversations that have a job.
    busy: BTreeSet<Conversation>,
}

impl<S: ChatState> Running<S> {
    fn new(shared: Shared, handlers: Handlers<S>, journal: Arc<JournalSlot>) -> Self {
        let (announce, arrivals) = mpsc::unbounded_channel();
        Self {
            shared: Arc::new(shared),
            handlers: Arc::new(handlers),
            journal,
            intakes: JoinSet::new(),
            arrivals,
            announce,
            caught_up: BTreeMap::new(),
            jobs: JoinSet::new(),
            busy: BTreeSet::new(),
        }
    }

    /// A stream that no handler wants costs no requests.
    fn follow_streams(&mut self, mut chats: ChatWatch, mut notifications: Watch) {
        if self.handlers.follow_mentions() {
            notifications.probe = self.shared.board.notifications.clone();
            self.follow(notifications);
        }
        if self.handlers.follow_chats() {
            chats.probe = self.shared.board.chats.clone();
            self.follow(chats);
        }
    }

    fn follow<T: Source>(&mut self, source: T) {
        self.caught_up.insert(T::Checkpoint::NAME, 0);
        self.intakes.spawn(intake::run(source, Arc::clone(&self.shared), self.announce.clone()));
    }

    async fn dispatch(&mut self) -> Result<Infallible, Error> {
        for conversation in self.left_from_last_run() {
            self.start_next(conversation);
        }
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.intakes.join_next() => return Err(joined(ended)?),
                Some(ended) = self.jobs.join_next() => {
                    let conversation = joined(ended)??;
                    self.busy.remove(&conversation);
                    self.start_next(conversation);
                }
                Some(arrival) = self.arrivals.recv() => match arrival {
                    Arrival::In(conversation) => self.start_next(conversation),
                    Arrival::CaughtUp(source, request) => {
                        self.caught_up.insert(source, request);
                    }
                },
            }
            self.note_if_idle();
        }
    }

    /// The oldest first.
    fn left_from_last_run(&self) -> Vec<Conversation> {
        let ledger = self.shared.ledger();
        let mut firsts: Vec<_> = ledger.firsts().collect();
        firsts.sort_by_key(|(_, first)| first.created_at());
        firsts.into_iter().map(|(conversation, _)| conversation.clone()).collect()
    }

    fn start_next(&mut self, conversation: Conversation) {
        // What this bot does not follow is another's, which has run on the same journal.
        let is_followed = match conversation {
            Conversation::Chat(_) => self.handlers.follow_chats(),
            Conversation::Mentions(_) => self.handlers.follow_mentions(),
        };
        if !is_followed || self.busy.contains(&conversation) {
            return;
        }
        let Some(incoming) = self.shared.ledger().first(&conversation) else { return };
        self.busy.insert(conversation.clone());
        let shared = Arc::clone(&self.shared);
        let handlers = Arc::clone(&self.handlers);
        self.jobs.spawn(async move {
            job::handle(&shared, &handlers, incoming).await?;
            Ok(conversation)
        });
    }

    fn note_if_idle(&self) {
        if self.busy.is_empty() {
            let request = self.caught_up.values().copied().min().unwrap_or_default();
            self.shared.board.progress.send_modify(|progress| progress.idle_after = request);
        }
    }

    /// Takes in nothing more, and gives the jobs their time. Returns why one of them could not
    /// finish, if that was not the stop itself.
    async fn wind_down(mut self) -> Result<(), Error> {
        let _ = self.shared.stopping.set(());
        self.intakes.shutdown().await;
        let mut outcome = Ok(());
        let finish = async {
            while let Some(ended) = self.jobs.join_next().await {
                match joined(ended).flatten() {
                    Err(error) if error.kind() != ErrorKind::Closed => outcome = Err(error),
                    _ => {}
                }
            }
        };
        // Those that take longer are left for the next start.
        let _ = timeout(GRACE, finish).await;
        self.jobs.shutdown().await;
        self.close_journal().await;
        outcome
    }

    /// Waits for the last write, and lets go of the file.
    async fn close_journal(self) {
        let has_file = self.journal.lock().await.take().is_some();
        let unfinished = self.shared.ledger().unfinished();
        if !has_file && unfinished > 0 {
            self.shared.listeners.tell(&Notice::Dropped(unfinished));
        }
    }
}

/// A handler's panic is caught earlier, so one that comes this far is a listener's.
fn joined<T>(ended: Result<T, JoinError>) -> Result<T, Error> {
    ended.map_err(|lost| match lost.try_into_panic() {
        Ok(panic) => resume_unwind(panic),
        Err(_) => stopped(),
    })
}
