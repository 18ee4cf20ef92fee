//! Sends a reply exactly once.
//!
//! The journal says that a reply has *begun* before it leaves, and that it was *sent* afterwards.
//! One that has begun is in doubt after a crash, or after an error that may have followed its
//! arrival. It is then looked for where it would stand, and sent again only if it is not there.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use itd_runtime::watch_writes;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;
use tokio::time::Instant;

use super::hold::NoRetry;
use super::job::Job;
use super::ledger::{Entry, LatestReply, ReplyRecord};
use super::shared::Shared;
use super::{Notice, lock};
use crate::{CallOptions, Error, ErrorKind};

/// A reply that would wait longer for the rate limit gives its slot to another meanwhile.
const MAX_WAIT: Duration = Duration::from_secs(90);

/// A kind of reply.
pub(super) trait Outgoing: Sync {
    type Sent: Serialize + DeserializeOwned + Send;

    fn text(&self) -> &str;

    /// `earlier` is an attempt that is known not to have arrived so far.
    fn send(
        &self,
        shared: &Shared,
        earlier: Option<&Doubt>,
        options: CallOptions,
    ) -> impl Future<Output = Result<Self::Sent, Error>> + Send;

    /// Looks among the account's own that came after `latest`.
    fn find(
        &self,
        shared: &Shared,
        doubt: &Doubt,
        latest: &LatestReply,
    ) -> impl Future<Output = Result<Option<Self::Sent>, Error>> + Send;

    fn id_and_date(sent: &Self::Sent) -> (&str, Option<Timestamp>);

    /// What a handler gets for a reply that an earlier run has sent.
    fn replayed(sent: Self::Sent) -> Self::Sent {
        sent
    }
}

/// An attempt that may have arrived.
pub(super) struct Doubt {
    text: String,
    /// How it failed, unless a crash cut it off.
    error: Option<Error>,
}

impl Doubt {
    /// The `client_message_id` that it carried.
    pub(super) fn client_id(&self) -> Option<String> {
        self.error.as_ref()?.generated("client_message_id")
    }

    /// The server may trim a text, or change its line breaks.
    pub(super) fn has_text(&self, text: &str) -> bool {
        self.text.split_whitespace().eq(text.split_whitespace())
    }
}

pub(super) async fn send_once<O: Outgoing>(job: &Job, outgoing: &O) -> Result<O::Sent, Error> {
    if job.is_over() {
        return outgoing.send(&job.shared, None, CallOptions::default()).await;
    }
    let mut taken = job.replies.lock().await;
    let index = job.shared.ledger().reply_number(&job.conversation, outgoing.text(), &taken);
    taken.insert(index);

    let record = job.shared.ledger().reply(&job.conversation, index);
    let doubt = match record {
        Some(ReplyRecord::Sent { text, result, .. }) => {
            tell_if_reworded(job, outgoing, &text);
            let result = itd_runtime::json::read(result.get(), std::marker::PhantomData);
            return result.map(O::replayed).map_err(|misfit| unrecordable(misfit.path()));
        }
        Some(ReplyRecord::Begun { text }) => Some(Doubt { text, error: None }),
        None => None,
    };
    let mut sending = Sending { job, outgoing, index, doubt, cleared: None, has_begun: false };
    sending.run().await.map_err(|no_retry| job.fail(no_retry))
}

fn tell_if_reworded(job: &Job, outgoing: &impl Outgoing, sent_text: &str) {
    if outgoing.text() != sent_text {
        let conversation = job.conversation.to_string();
        job.shared.listeners.tell(&Notice::EarlierReplyStands { conversation });
    }
}

struct Sending<'a, O> {
    job: &'a Job,
    outgoing: &'a O,
    index: usize,
    doubt: Option<Doubt>,
    /// The last doubt, once the reply was looked for in vain.
    cleared: Option<Doubt>,
    /// Whether this run has told the journal.
    has_begun: bool,
}

impl<O: Outgoing> Sending<'_, O> {
    async fn run(&mut self) -> Result<O::Sent, NoRetry> {
        let lane = self.job.shared.lane(&self.job.conversation);
        let mut hold = self.job.hold();
        let mut slot = None;
        loop {
            if slot.is_none() {
                slot = lane.slots.acquire().await.ok();
            }
            let error = match self.attempt().await? {
                Ok(sent) => {
                    lane.sent.fetch_add(1, Relaxed);
                    self.record_sent(&sent).await?;
                    return Ok(sent);
                }
                Err(error) => error,
            };
            if hold.is_singled_out(&error) {
                slot = None;
            }
            hold.wait_out(error).await?;
        }
    }

    /// The inner error is the server's, and may pass.
    async fn attempt(&mut self) -> Result<Result<O::Sent, Error>, NoRetry> {
        let Job { shared, conversation, .. } = self.job;
        if let Some(doubt) = &self.doubt {
            let latest = shared.ledger().latest_reply(conversation);
            if let Some(outcome) = self.outgoing.find(shared, doubt, &latest).await.transpose() {
                return Ok(outcome);
            }
            // The server called it a success, so it may well be there although it does not show.
            if let Some(error) = doubt.error.clone().filter(|it| it.kind() == ErrorKind::Decode) {
                return Err(NoRetry::Failed(error));
            }
            self.cleared = self.doubt.take();
        }
        self.record_begun().await?;
        let options = CallOptions::default().max_wait(MAX_WAIT);
        // A reply has its own record, so it keeps no handler from running again.
        let sending = self.outgoing.send(shared, self.cleared.as_ref(), options);
        let outcome = watch_writes(None, sending).await;
        if let Err(error) = &outcome
            && error.outcome_unknown()
        {
            let text = self.outgoing.text().to_owned();
            self.doubt = Some(Doubt { text, error: Some(error.clone()) });
        }
        Ok(outcome)
    }

    async fn record_begun(&mut self) -> Result<(), NoRetry> {
        if std::mem::replace(&mut self.has_begun, true) {
            return Ok(());
        }
        let Job { shared, conversation, .. } = self.job;
        let text = self.outgoing.text();
        lock(&shared.board.loop_guard).note_reply_begun(conversation, text, Instant::now());
        self.record(ReplyRecord::Begun { text: text.to_owned() }).await
    }

    fn record_sent(
        &self,
        sent: &O::Sent,
    ) -> impl Future<Output = Result<(), NoRetry>> + use<'_, O> {
        let Job { shared, conversation, .. } = self.job;
        lock(&shared.board.loop_guard).note_reply_sent(conversation, Instant::now());
        // A doubt is left only if its reply was found.
        let text = self.doubt.as_ref().map_or(self.outgoing.text(), |it| &it.text).to_owned();
        tell_if_reworded(self.job, self.outgoing, &text);
        let (id, at) = O::id_and_date(sent);
        let record =
            to_raw_value(sent).map(|result| ReplyRecord::Sent { text, id: id.into(), at, result });
        async { self.record(record.map_err(|cause| NoRetry::Ending(unrecordable(cause)))?).await }
    }

    async fn record(&self, record: ReplyRecord) -> Result<(), NoRetry> {
        let entry = Entry::Reply {
            conversation: self.job.conversation.clone(),
            to: self.job.incoming.id().to_owned(),
            index: self.index,
            record,
        };
        self.job.shared.record(entry).await.map_err(NoRetry::Ending)
    }
}

fn unrecordable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Storage,
        format!("the journal's record of a reply is not usable: {cause}"),
    )
}
