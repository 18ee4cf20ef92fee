//! The handling of one message or mention.

use std::collections::BTreeSet;
use std::error::Error as StdError;
use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use itd_runtime::{BoxFuture, Client, Draft, WriteNews, WriteWatcher, watch_writes};
use tokio::sync::{Mutex, SetOnce};
use tokio::time::sleep_until;

use super::handlers::{Handlers, Invocation};
use super::hold::{Fault, Hold, NoRetry};
use super::ledger::{Conversation, Entry, Incoming, StateJson};
use super::shared::{Shared, stopped};
use super::{ChatState, HandlerError, lock, shows_if_repeated};
use crate::{CallOptions, Error, ErrorKind, ItdClient, Operation, Reply, RetryClass};

/// How often a handler runs again for an outage that the bot's own reads do not meet. The pauses
/// between add up to a few minutes.
const UNCONFIRMED_RERUNS: u32 = 10;

/// One run of a handler.
pub(super) struct Job {
    pub(super) shared: Arc<Shared>,
    pub(super) incoming: Arc<Incoming>,
    pub(super) conversation: Conversation,
    /// The numbers of the replies that the handler has begun. It is locked while one is under way.
    pub(super) replies: Mutex<BTreeSet<usize>>,
    /// Why the handler is dropped where it is, whatever it makes of the error that it was given.
    abandoned: SetOnce<Error>,
    is_over: AtomicBool,
}

/// Handles `incoming`, and strikes it out of the ledger. An error leaves it there, and ends the bot.
pub(super) async fn handle<S: ChatState>(
    shared: &Arc<Shared>,
    handlers: &Handlers<S>,
    incoming: Arc<Incoming>,
) -> Result<(), Error> {
    let conversation = incoming.conversation();
    wait_for_loop_guard(shared, &conversation).await?;
    let state_before = shared.ledger().state(&conversation);
    let mut hold = Hold::new(shared, &conversation);
    let mut unconfirmed = 0;
    let state = loop {
        let job = Job::new(shared, &incoming);
        let Some(invocation) = handlers.prepare(&job, state_before.as_deref())? else {
            break state_before;
        };
        let error = match job.run(&invocation).await? {
            Ok(state) => break state,
            Err(error) => error,
        };
        if let Some(end) = shared.end_of_client() {
            return Err(end);
        }
        unconfirmed += u32::from(shared.board.error_of_reads().is_none());
        let cause = cause_of(&*error).filter(|_| !shared.ledger().has_written(&conversation));
        match cause {
            Some(cause) if cause.kind() == ErrorKind::Closed && shared.stopping.initialized() => {
                return Err(stopped());
            }
            Some(cause) if is_outage(cause) && unconfirmed <= UNCONFIRMED_RERUNS => {
                let rerun = shared.ledger().rerun(&conversation);
                if let Some(rerun) = rerun {
                    shared.record(rerun).await?;
                }
                match hold.wait_out(cause.clone()).await {
                    Ok(()) => continue,
                    Err(NoRetry::Ending(end)) => return Err(end),
                    Err(NoRetry::Failed(_)) => {}
                }
            }
            _ => {}
        }
        if let Some(notice) = handlers.give_up(invocation, error) {
            shared.listeners.tell(&notice);
        }
        break state_before;
    };
    shared.record(Entry::Finished { conversation, state }).await
}

async fn wait_for_loop_guard(shared: &Shared, conversation: &Conversation) -> Result<(), Error> {
    loop {
        let loop_ended = shared.loop_ended.notified();
        let paused_until = lock(&shared.board.loop_guard).paused_until(conversation);
        let Some(until) = paused_until else { return Ok(()) };
        tokio::select! {
            biased;
            () = shared.stopping.wait() => return Err(stopped()),
            () = loop_ended => {}
            () = sleep_until(until) => return Ok(()),
        }
    }
}

/// The error of the call that made a handler fail, if it was one.
fn cause_of<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a Error> {
    let mut causes = iter::successors(Some(error), |&error| error.source());
    causes.find_map(|cause| cause.downcast_ref::<Error>())
}

/// Whether a call to the site met an outage and did nothing. A handler sees that only from a call
/// that does not wait, such as the download of a chat's file. A dead link or another API is none.
fn is_outage(error: &Error) -> bool {
    let is_the_sites = Operation::ALL.iter().any(|it| error.operation() == Some(it.id()));
    is_the_sites && Fault::of(error) == Fault::Server && !error.outcome_unknown()
}

impl Job {
    fn new(shared: &Arc<Shared>, incoming: &Arc<Incoming>) -> Arc<Self> {
        Arc::new(Self {
            shared: Arc::clone(shared),
            incoming: Arc::clone(incoming),
            conversation: incoming.conversation(),
            replies: Mutex::default(),
            abandoned: SetOnce::new(),
            is_over: AtomicBool::new(false),
        })
    }

    /// The handler's outcome, or why it was abandoned.
    async fn run<S: ChatState>(
        self: &Arc<Self>,
        invocation: &Invocation<'_, S>,
    ) -> Result<Result<StateJson, HandlerError>, Error> {
        if self.shared.ledger().has_written(&self.conversation) {
            return Ok(Err(
                "the handler was cut off after a write, which it must not repeat".into()
            ));
        }
        self.accept_request().await?;
        let _over = OverWhenDropped(self);
        let outcome = tokio::select! {
            biased;
            end = self.abandoned.wait() => return Err(end.clone()),
            outcome = watch_writes(Some(self.clone()), invocation.run()) => outcome,
        };
        match self.abandoned.get() {
            Some(end) => Err(end.clone()),
            None => Ok(outcome),
        }
    }

    /// The server may take no reply in a stranger's chat until that is accepted.
    async fn accept_request(&self) -> Result<(), Error> {
        let Incoming::Message { chat_id, is_request: true, .. } = &*self.incoming else {
            return Ok(());
        };
        let mut hold = self.hold();
        // Nobody has seen this route work. If it fails for good and was needed, so does the reply.
        while let Err(error) = self.shared.itd.chats().accept_request(chat_id).await
            && Fault::of(&error) == Fault::Server
        {
            hold.wait_out(error).await.map_err(|no_retry| self.fail(no_retry))?;
        }
        Ok(())
    }

    /// Whether the handler has ended. A task that it started may still make calls, as plain ones.
    pub(super) fn is_over(&self) -> bool {
        self.is_over.load(SeqCst)
    }

    pub(super) fn hold(&self) -> Hold<'_> {
        Hold::new(&self.shared, &self.conversation)
    }

    /// The error for a call that is not tried again.
    pub(super) fn fail(&self, no_retry: NoRetry) -> Error {
        match no_retry {
            NoRetry::Failed(error) => error,
            NoRetry::Ending(end) => {
                // The first reason stands.
                let _ = self.abandoned.set(end.clone());
                end
            }
        }
    }

    /// The bot's client, with calls that wait out an outage.
    pub(super) fn patient_client(self: &Arc<Self>) -> ItdClient {
        let job = Arc::clone(self);
        let mut itd = self.shared.itd.clone();
        itd.core = itd.core.with_interceptor(move |client, draft, options| {
            Box::pin(Arc::clone(&job).call_patiently(client, draft, options))
        });
        itd
    }

    async fn call_patiently(
        self: Arc<Self>,
        client: Client,
        draft: Draft,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        let usual_limit = client.wait_budget(&CallOptions::default()).left();
        let has_own_limit = client.wait_budget(&options).left() != usual_limit;
        let is_repeatable = draft.retry_class() != RetryClass::Unsafe;
        let mut hold = self.hold();
        loop {
            // The call may be in a task that the handler has spawned.
            let call = client.execute(draft.clone(), options.clone());
            let error = match watch_writes(Some(self.clone()), call).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            if error.outcome_unknown() && !is_repeatable {
                return Err(error);
            }
            if has_own_limit || self.is_over() {
                return Err(error);
            }
            hold.wait_out(error).await.map_err(|no_retry| self.fail(no_retry))?;
        }
    }
}

impl WriteWatcher for Job {
    fn counts(&self, operation: &str) -> bool {
        shows_if_repeated(operation)
    }

    fn note(&self, news: WriteNews) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            if self.is_over() {
                return Ok(());
            }
            let more = match news {
                WriteNews::Leaves => 1,
                WriteNews::DidNothing => -1,
            };
            let entry = Entry::Writes { conversation: self.conversation.clone(), more };
            self.shared.record(entry).await.map_err(|end| self.fail(NoRetry::Ending(end)))
        })
    }
}

struct OverWhenDropped<'a>(&'a Job);

impl Drop for OverWhenDropped<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}
