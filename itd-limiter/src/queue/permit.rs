//! The right to send one request, and how its reply is reported.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::{Scheduler, Shared};
use crate::admission::{Class, Grant, Report, Target};
use crate::counter::Outcome;
use crate::limits::{Amount, PastRefusal};
use crate::reply::{Attempt, Consequence, Precedents, Reply};
use crate::store::Keeper;
use crate::time::{after, duration, millis};
use crate::{Event, Signals, Turn};

/// The right to send one request. It holds one of the slots for requests in flight.
///
/// Dropping it frees the slot. The request then counts as sent, with whatever was noted of its reply.
#[must_use = "a permit holds a slot while the request is in flight"]
pub struct Permit {
    shared: Arc<Shared>,
    class: Arc<Class>,
    amounts: Arc<[Amount]>,
    turn: Turn,
    grant: Grant,
    granted_at: Instant,
    stage: Stage,
    receipt: Option<oneshot::Sender<()>>,
}

enum Stage {
    Unsent,
    Sent,
    Answered(Box<Reply>),
    /// The slot is free, and the true cost is still to come.
    Streaming(Box<Reply>),
    Ended,
}

/// The server turned a request away without carrying it out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The wait that the server named.
    pub wait: Option<Duration>,
    /// The [turn](crate::Charge::turn) with which to ask again. There is none if the call should fail: the
    /// refusal is final, the wait is too long, or the call has used up its `retry_delays`.
    pub next_turn: Option<Turn>,
}

impl Permit {
    pub(super) fn new(
        shared: Arc<Shared>,
        class: Arc<Class>,
        amounts: Arc<[Amount]>,
        turn: Turn,
        grant: Grant,
    ) -> Self {
        Self {
            shared,
            class,
            amounts,
            turn,
            grant,
            granted_at: Instant::now(),
            stage: Stage::Sent,
            receipt: None,
        }
    }

    /// Tells the limiter of the reply, and frees the slot. If the reply is a refusal, the limiter
    /// pauses, and the call can ask again ahead of those that came after it:
    ///
    /// ```no_run
    /// # use itd_limiter::{Charge, Limiter};
    /// # async fn get(limiter: Limiter, url: &str) -> Result<(), Box<dyn std::error::Error>> {
    /// let mut charge = Charge::bucket("search");
    /// let reply = loop {
    ///     let permit = limiter.acquire(charge.clone()).await?;
    ///     let reply = reqwest::get(url).await?;
    ///     match permit.settle(reply.status(), reply.headers()).and_then(|refusal| refusal.next_turn) {
    ///         Some(turn) => charge = charge.turn(turn),
    ///         None => break reply,
    ///     }
    /// };
    /// # Ok(()) }
    /// ```
    pub fn settle(mut self, status: StatusCode, headers: &HeaderMap) -> Option<Refusal> {
        self.note_reply(status, headers);
        self.release()
    }

    /// Gives the quota back, for a request that certainly did not reach the server.
    pub fn refund(mut self) {
        self.note_sent(false);
    }

    /// Says whether the request may have reached the server. It is assumed to have.
    #[doc(hidden)]
    pub fn note_sent(&mut self, is_sent: bool) {
        if self.reply().is_none() {
            self.stage = if is_sent { Stage::Sent } else { Stage::Unsent };
        }
    }

    /// Reads the reply's head and keeps the slot, for a caller that has the body still to read.
    pub fn note_reply(&mut self, status: StatusCode, headers: &HeaderMap) {
        if matches!(self.stage, Stage::Streaming(_)) {
            return;
        }
        let now = self.shared.targets.options.time_of_day();
        let reply = Reply::new(self.signals(), &self.class.target, status, headers, now);
        if reply.has_unreadable_count() && !self.shared.has_warned_of_header.swap(true, Relaxed) {
            let bucket = &self.class.target.bucket.name;
            tracing::warn!(
                "a limit header of the bucket {bucket:?} cannot be read, and is left out of account"
            );
        }
        self.stage = Stage::Answered(Box::new(reply));
    }

    /// Whether the body of the noted reply may hold a count, a cost or a refusal.
    #[doc(hidden)]
    pub fn wants_body(&self) -> bool {
        self.reply().is_some_and(Reply::wants_body)
    }

    /// Whether that body must be noted before it is known if the request is to be sent again.
    #[doc(hidden)]
    pub fn needs_body_first(&self) -> bool {
        self.reply().is_some_and(Reply::may_be_error)
    }

    /// Reads the body of the noted reply, or its next piece, uncompressed. It keeps only the few
    /// values that the limits name, whether the body is JSON or a stream of events.
    pub fn note_body(&mut self, piece: &[u8]) {
        if let Stage::Answered(reply) | Stage::Streaming(reply) = &mut self.stage {
            reply.read_body(&self.shared.targets.limits.signals, &self.class.target, piece);
        }
    }

    /// Says what the noted reply's error code is, and how long it says to wait, in place of what
    /// was read from its body.
    #[doc(hidden)]
    pub fn note_error(&mut self, code: Option<&str>, wait: Option<Duration>) {
        if let Stage::Answered(reply) = &mut self.stage {
            reply.error.code = code.map(str::to_owned);
            reply.error.wait = wait;
        }
    }

    /// Says what the call has truly cost in one of its buckets, once its reply is noted. The
    /// difference from what it reserved is given back or charged.
    pub fn note_cost(&mut self, bucket: &str, units: u32) {
        let index = self.class.target.buckets().position(|limit| limit.bucket.name == bucket);
        if let (Stage::Answered(reply) | Stage::Streaming(reply), Some(index)) =
            (&mut self.stage, index)
        {
            reply.figures[index].cost = Some(units.into());
        }
    }

    /// Whether the noted reply is a refusal.
    pub fn is_refused(&self) -> bool {
        self.reply().is_some_and(|reply| reply.is_refusal(self.signals(), &self.class.target))
    }

    /// The wait that the noted reply names, if it is not a success.
    #[doc(hidden)]
    pub fn named_wait(&self) -> Option<Duration> {
        self.reply()?.wait()
    }

    /// Completes once the permit has freed its slot, and the store, if there is one, would miss
    /// nothing of this call if the program ended. A store that is very busy is not waited for.
    #[doc(hidden)]
    pub fn receipt(&mut self) -> impl Future<Output = ()> + Send + use<> {
        let mut receiver = None;
        if self.shared.keeper.has_store() && self.shared.drive_here() {
            (self.receipt, receiver) = Some(oneshot::channel()).unzip();
        }
        async move {
            if let Some(receiver) = receiver {
                _ = timeout(Keeper::LONGEST_ROUND, receiver).await;
            }
        }
    }

    /// Tells the limiter what was noted, and frees the slot.
    pub fn release(mut self) -> Option<Refusal> {
        self.end()
    }

    /// For a reply that is no refusal, and whose body is passed on as it comes. Gives the permit
    /// back if it [wants that body](Self::wants_body): show it each piece, and drop it at the end.
    /// A stream of events frees its slot now.
    #[doc(hidden)]
    pub fn keep_for_body(mut self) -> Option<Self> {
        if !self.wants_body() {
            return None;
        }
        self.stage = match std::mem::replace(&mut self.stage, Stage::Ended) {
            Stage::Answered(reply) if reply.is_event_stream() => {
                self.report_reply(&reply, true);
                Stage::Streaming(reply)
            }
            stage => stage,
        };
        self.receipt = None;
        Some(self)
    }

    fn signals(&self) -> &Signals {
        &self.shared.targets.limits.signals
    }

    fn reply(&self) -> Option<&Reply> {
        match &self.stage {
            Stage::Answered(reply) | Stage::Streaming(reply) => Some(reply),
            Stage::Unsent | Stage::Sent | Stage::Ended => None,
        }
    }

    fn end(&mut self) -> Option<Refusal> {
        match std::mem::replace(&mut self.stage, Stage::Ended) {
            Stage::Unsent => self.report_no_reply(Outcome::Uncounted),
            Stage::Sent => self.report_no_reply(Outcome::Lost),
            Stage::Answered(reply) => {
                self.learn_prices(&reply);
                return self.report_reply(&reply, false);
            }
            Stage::Streaming(reply) => {
                self.learn_prices(&reply);
                self.report_stream_end(&reply);
            }
            Stage::Ended => {}
        }
        None
    }

    fn learn_prices(&self, reply: &Reply) {
        for (index, (figures, amount)) in reply.figures.iter().zip(&*self.amounts).enumerate() {
            if let Some(units) = figures.needed.or(figures.cost) {
                self.class.note_price(index, amount, units);
            }
        }
    }

    fn report_no_reply(&mut self, outcome: Outcome) {
        let receipt = self.receipt.take();
        self.shared.change(|scheduler, now| {
            scheduler.release(Report { receipt, ..self.report(outcome, now) });
        });
    }

    fn report_stream_end(&self, reply: &Reply) {
        self.shared.change(|scheduler, now| {
            let class = self.shared.targets.moved(&self.class).unwrap_or(self.class.clone());
            let settlements = reply.stream_settlements(&self.attempt(&class.target, false, now));
            scheduler.add_report(Report { class, settlements, ..self.report(Outcome::Lost, now) });
        });
    }

    fn report_reply(&mut self, reply: &Reply, is_streaming: bool) -> Option<Refusal> {
        let receipt = self.receipt.take();
        let (pause, refusal) = self.shared.change(|scheduler, now| {
            let moved = self.follow_name(reply, scheduler, now);
            let target = &moved.as_ref().unwrap_or(&self.class).target;
            let precedents = self.precedents(reply, scheduler, now);
            let Consequence { settlements, policies, pause, blame, repeat } =
                reply.consequence(&self.attempt(target, is_streaming, now), precedents);

            let replies = scheduler.queue(&self.class).map(|queue| {
                queue.answers.note(blame, self.turn, self.granted_at, now);
                queue.answers.baseline(self.turn)
            });
            let next_turn = repeat.map(|repeat| {
                let refusal = PastRefusal {
                    count: repeat.refusals,
                    status: reply.status,
                    waits_alone_until: after(now, repeat.waits_alone),
                    replies: replies.unwrap_or_default(),
                };
                Turn { last_refusal: Some(refusal), ..self.turn }
            });
            let length = pause.as_ref().map_or(0, |(_, pause)| pause.length);
            let report = self.report(Outcome::Lost, now);
            scheduler.release(Report { moved, settlements, policies, pause, receipt, ..report });
            (duration(length), blame.map(|_| Refusal { wait: reply.wait(), next_turn }))
        });
        if refusal.is_some() {
            let operation = self.class.operation.clone();
            let bucket = self.class.target.bucket.name.clone();
            (self.shared.listener)(&Event::Refused { operation, bucket, pause });
        }
        refusal
    }

    /// If the reply puts the operation on another counter, moves its waiting calls there, and
    /// returns the class that they now have.
    fn follow_name(
        &self,
        reply: &Reply,
        scheduler: &mut Scheduler,
        now: Instant,
    ) -> Option<Arc<Class>> {
        if let Some(name) = &reply.counter {
            self.class.target.note_name(&self.class.operation, name);
        }
        let moved = self.shared.targets.moved(&self.class)?;
        scheduler.regroup(&self.class, &self.shared.targets, now);
        Some(moved)
    }

    fn precedents(&self, reply: &Reply, scheduler: &mut Scheduler, now: Instant) -> Precedents {
        let target = &self.class.target;
        let is_ban_page = reply.is_ban_page(self.signals(), target);
        let ban_pages = scheduler.ban_pages(target.host).count(is_ban_page, self.granted_at, now);
        let queue = scheduler.queue(&self.class);
        let of_queue = queue.map(|queue| queue.answers.precedents(self.turn, self.granted_at));
        Precedents { ban_pages, ..of_queue.unwrap_or_default() }
    }

    fn attempt<'a>(&'a self, target: &'a Target, is_streaming: bool, now: Instant) -> Attempt<'a> {
        Attempt {
            signals: self.signals(),
            delays: self.shared.targets.retry_delays(),
            target,
            amounts: &self.amounts,
            reserved: &self.grant.reserved,
            age: millis(now - self.granted_at),
            is_risked: self.grant.is_risked,
            is_streaming,
        }
    }

    fn report(&self, outcome: Outcome, now: Instant) -> Report {
        Report::new(self.class.clone(), &self.grant, outcome, now)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.end();
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit")
            .field("bucket", &self.class.target.bucket.name)
            .finish_non_exhaustive()
    }
}
