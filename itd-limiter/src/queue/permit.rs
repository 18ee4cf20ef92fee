//! What a caller holds: a place in a queue, and then the right to send one request.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::Shared;
use super::lanes::{Answer, Waiter};
use crate::admission::{Class, Place, Report};
use crate::counter::{Demand, Outcome, Ticket};
use crate::reply::{Consequence, Reply, Streaks};
use crate::time::{after, duration, millis};
use crate::{Charge, Error, Event, InvalidLimits, Pacing, Turn};

/// A call in a queue. Dropping it frees its place, and gives back a grant that it never took.
pub(crate) struct Waiting {
    shared: Arc<Shared>,
    class: Arc<Class>,
    turn: Turn,
    place: Place,
    since: Instant,
    deadline: Option<Instant>,
    answer: oneshot::Receiver<Answer>,
}

impl Waiting {
    /// Queues a call, unless it can never fit or is known to need longer than its `max_wait`.
    pub(crate) fn join(shared: &Arc<Shared>, charge: Box<Charge>) -> Result<Self, Error> {
        let target = shared.targets.find(&charge)?;
        let Charge { operation, priority, cost, max_wait, timeout, turn, .. } = *charge;
        let class = Arc::new(Class { target, operation, priority });
        let (turn, units) = (turn.unwrap_or_else(Turn::last), i64::from(cost));
        let place = (turn.order, Turn::last().order);
        if cost > 1 {
            let capacity = shared.keeper.last_seen(|records, now| records.capacity(&class, now));
            if cost > capacity {
                return Err(Error::TooCostly { cost, capacity });
            }
        }
        shared.change(|scheduler, now| {
            if let Some(max_wait) = max_wait {
                let (calls, ahead) = scheduler.ahead_of(&class, place);
                let demand = Demand { units, backlog: ahead + units, priority };
                // The first in line is asked about at once, with records that are up to date.
                let wait = shared.keeper.last_seen(|records, now| {
                    (calls > 0).then(|| {
                        records.estimate(&class, |_| calls + 1, demand, |e| e.at_least, now)
                    })?
                });
                wait.filter(|wait| wait.delay > max_wait)
                    .map_or(Ok(()), |wait| Err(Error::WaitTooLong(wait)))?;
            }
            let (deadline, (sender, answer)) =
                (max_wait.map(|wait| after(now, wait)), oneshot::channel());
            let waiter = Waiter { units, lease: millis(timeout), deadline, answer: sender };
            let class = scheduler.join(class, place, waiter, now);
            Ok(Self { shared: shared.clone(), class, turn, place, since: now, deadline, answer })
        })
    }

    pub(crate) async fn granted(&mut self) -> Result<Permit, Error> {
        if !self.shared.drive_here() {
            return Err(InvalidLimits("the limiter needs a tokio runtime".to_owned()).into());
        }
        let ticket = loop {
            let answer = match self.deadline {
                None => (&mut self.answer).await.ok(),
                // Boxed, to keep the many calls that have no deadline small.
                Some(deadline) => Box::pin(self.answer_by(deadline)).await,
            };
            match answer.ok_or_else(|| Error::TimedOut(self.since.elapsed()))? {
                Answer::Granted(ticket) => break ticket,
                Answer::TooLong(wait) => return Err(Error::WaitTooLong(*wait)),
                Answer::Moved(to) => (self.class, self.answer) = *to,
            }
        };
        let (shared, class) = (self.shared.clone(), self.class.clone());
        Ok(Permit {
            shared,
            class,
            turn: self.turn,
            granted: Instant::now(),
            ticket: Some(ticket),
            progress: Progress::Sent,
        })
    }

    /// Only a wait that could not be foreseen, as for a slot, gets as far as the deadline.
    async fn answer_by(&mut self, deadline: Instant) -> Option<Answer> {
        let overdue = async {
            sleep_until(deadline).await;
            // One last round is allowed, so that a `max_wait` of zero can succeed.
            self.shared.catch_up().await;
        };
        tokio::select! {
            biased;
            answer = &mut self.answer => answer.ok(),
            () = overdue => self.answer.try_recv().ok(),
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if self.answer.is_terminated() {
            return;
        }
        // Answers are sent under the same lock, so the call is either waiting or answered.
        self.shared.change(|scheduler, now| {
            loop {
                match self.answer.try_recv() {
                    Ok(Answer::Moved(to)) => (self.class, self.answer) = *to,
                    Ok(Answer::Granted(ticket)) => {
                        break scheduler.release(Report::unsent(self.class.clone(), ticket, now));
                    }
                    _ => break scheduler.leave(&self.class, self.place),
                }
            }
        });
    }
}

/// The right to send one request. It holds one of the slots for requests in flight.
///
/// Dropping it frees the slot. The request then counts as sent, with whatever was noted of its reply.
#[must_use = "a permit holds a slot while the request is in flight"]
pub struct Permit {
    shared: Arc<Shared>,
    class: Arc<Class>,
    turn: Turn,
    granted: Instant,
    /// Absent once the permit is released.
    ticket: Option<Ticket>,
    progress: Progress,
}

enum Progress {
    Unsent,
    Sent,
    Answered(Box<Reply>),
}

/// The server turned a request away without carrying it out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The wait that the server named.
    pub wait: Option<Duration>,
    /// The [turn](Charge::turn) with which to ask again. There is none if the call should fail: the
    /// refusal is final, the wait is too long, or the call has used up its `retry_delays`.
    pub next_turn: Option<Turn>,
}

impl Permit {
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
    pub fn note_sent(&mut self, is_sent: bool) {
        if self.reply().is_none() {
            self.progress = if is_sent { Progress::Sent } else { Progress::Unsent };
        }
    }

    /// Reads the reply's head and keeps the slot, for a caller that has the body still to read.
    pub fn note_reply(&mut self, status: StatusCode, headers: &HeaderMap) {
        let (Shared { targets, wall_clock, .. }, target) = (&*self.shared, &self.class.target);
        let reads_counts = target.policy().reads_headers;
        let reply =
            Reply::read(&targets.limits.signals, reads_counts, status, headers, wall_clock());
        if reply.counts.has_unreadable && !self.shared.has_warned_of_header.swap(true, Relaxed) {
            let bucket = &target.bucket.name;
            tracing::warn!(
                "a limit header of the bucket {bucket:?} cannot be read, and is left out of account"
            );
        }
        self.progress = Progress::Answered(Box::new(reply));
    }

    /// Adds what the body of the noted reply says: the API's error code, and how long to wait.
    pub fn note_error(&mut self, code: Option<&str>, wait: Option<Duration>) {
        if let Progress::Answered(reply) = &mut self.progress {
            (reply.code, reply.body_wait) = (code.map(str::to_owned), wait);
        }
    }

    /// Whether the noted reply is a refusal.
    pub fn is_refused(&self) -> bool {
        self.reply().is_some_and(|reply| reply.is_refusal(&self.shared.targets.limits.signals))
    }

    /// The wait that the noted reply names, if it is not a success.
    pub fn named_wait(&self) -> Option<Duration> {
        self.reply()?.wait()
    }

    /// Tells the limiter what was noted, and frees the slot.
    pub fn release(mut self) -> Option<Refusal> {
        self.end()
    }

    fn reply(&self) -> Option<&Reply> {
        match &self.progress {
            Progress::Answered(reply) => Some(reply),
            Progress::Unsent | Progress::Sent => None,
        }
    }

    fn end(&mut self) -> Option<Refusal> {
        let (ticket, is_refused) = (self.ticket.take()?, self.is_refused());
        let (Self { shared, class, .. }, mut turn) = (&*self, self.turn);
        let (signals, delays) = (&shared.targets.limits.signals, shared.targets.retry_delays());
        let report =
            |outcome, now| Report { outcome, ..Report::unsent(class.clone(), ticket, now) };
        let Some(reply) = self.reply() else {
            let outcome = if matches!(self.progress, Progress::Sent) {
                Outcome::Lost
            } else {
                Outcome::Unsent
            };
            shared.change(|scheduler, now| scheduler.release(report(outcome, now)));
            return None;
        };

        let (repeat, pause) = shared.change(|scheduler, now| {
            if let Some(name) = &reply.counter {
                class.target.note_name(&class.operation, name);
            }
            let moved = shared.targets.moved(class);
            if moved.is_some() {
                scheduler.regroup(class, &shared.targets, now);
            }
            let target = &moved.as_ref().unwrap_or(class).target;
            let has_progressed = scheduler.queue(class).is_some_and(|queue| {
                queue.admitted = queue.admitted.wrapping_add((!is_refused).into());
                std::mem::replace(&mut turn.admitted, queue.admitted) != queue.admitted
            });
            let (host, is_ban_page) = (class.target.host, reply.is_ban_page(signals));
            let ban_pages = scheduler.count_ban_pages(host, is_ban_page, self.granted, now);
            let after = |refusals| {
                reply.consequence(signals, delays, target, Streaks { refusals, ban_pages })
            };
            // While its counter admits other calls, this one was unlucky and starts afresh.
            if has_progressed
                && turn.refusals > 0
                && class.target.policy().mode() == Pacing::Adaptive
                && matches!(after(0).outcome, Outcome::Refused(..))
            {
                turn.refusals = 0;
            }
            let Consequence { outcome, pause, repeat } = after(turn.refusals);
            let length = pause.as_ref().map(|(_, pause)| duration(pause.length));
            scheduler.release(Report { moved, pause, ..report(outcome, now) });
            (repeat, length)
        });
        is_refused.then(|| {
            let (operation, bucket) = (class.operation.clone(), class.target.bucket.name.clone());
            (shared.listener)(&Event::Refused {
                operation,
                bucket,
                pause: pause.unwrap_or_default(),
            });
            turn.refusals += 1;
            Refusal { wait: reply.wait(), next_turn: repeat.then_some(turn) }
        })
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
