//! What is known of one counter, and how a call reserves from it and settles it.

use std::time::Duration;

use super::target::CeilingTarget;
use super::wait::BehindOthers;
use super::{
    Census, Claim, CounterTarget, Counters, Extent, Fairness, Hold, Limit, Pause, Pauses, Round,
    Tally, WaitReason, Waitlist,
};
use crate::Priority;
use crate::counter::{Backlog, Demand, Departure, Evidence, Outcome, Policy, Settlement, Ticket};
use crate::time::{Time, duration, millis};

/// An estimate of more than this many times what a counter holds is no estimate at all.
const MOST_OVERSIZE: i64 = 2;
/// Such a call reserves one part in this many. The server will refuse it at once, or say its cost.
const OVERSIZE_SHARE: i64 = 10;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Record {
    /// When it no longer says anything.
    pub expires: Time,
    pub pauses: Pauses,
    pub fairness: Fairness,
    pub waitlist: Waitlist,
    /// What has been spent, if it is a bucket's record.
    pub counters: Counters,
    /// What has been spent, if it is a ceiling's.
    pub tally: Tally,
    /// What is known of a host's counting rule, and of who calls it. That has a record to itself.
    pub evidence: Evidence,
    pub census: Census,
}

/// A claim, as one of its counters sees it.
pub(super) struct Request<'a> {
    pub operation: &'a str,
    pub demand: Demand,
    /// Its own priority. That of `demand` is higher once it has waited too long.
    pub priority: Priority,
    pub process: u32,
    /// How many calls that process has a slot for.
    pub ready_calls: i64,
    /// Tells the call from all others.
    pub call: u64,
    pub time_left: Option<Duration>,
}

/// A report, as one of its counters sees it.
pub(super) struct Ending<'a> {
    pub operation: &'a str,
    pub ticket: Ticket,
    pub settlement: Settlement,
    pub policies: &'a [(Box<str>, Outcome)],
    pub pause: Option<&'a Pause>,
    pub ended_by: Time,
}

impl Record {
    /// What `claim` asks of this counter, which has this `index` among the call's.
    pub(super) fn request<'a>(
        &self,
        counter: &CounterTarget,
        claim: &'a Claim,
        index: usize,
        round: &Round,
    ) -> Request<'a> {
        let operation = &claim.class.operation;
        let ask = claim.asks[index];
        // The limit may have been lowered since the call joined. Then the server has the last word.
        let units = match self.capacity(counter, operation) {
            most if ask.is_estimate && ask.units > MOST_OVERSIZE * most => most / OVERSIZE_SHARE,
            most => ask.units.min(most),
        };
        let units = units.max(1);
        let backlog = match index {
            0 => claim.waiting_units.max(units),
            _ => claim.waiting_calls.saturating_mul(units),
        };
        let priority = claim.class.priority;
        Request {
            operation,
            demand: Demand { units, backlog, priority: self.fairness.rank(priority) },
            priority,
            process: round.process,
            ready_calls: round.claims.len() as i64,
            call: claim.place.0 ^ u64::from(round.process) << 20,
            time_left: claim.time_left,
        }
    }

    /// The most that one call can cost.
    pub(super) fn capacity(&self, counter: &CounterTarget, operation: &str) -> i64 {
        match &counter.limit {
            Limit::Bucket(bucket) => self.counters.capacity(&bucket.policy(), operation).into(),
            Limit::Ceiling(ceiling) => ceiling.capacity(),
        }
    }

    /// What keeps the request from leaving now, if anything does.
    pub(super) fn hold(
        &mut self,
        counter: &CounterTarget,
        evidence: &Evidence,
        request: &Request<'_>,
        now: Time,
    ) -> Option<Hold> {
        let paused = self.pauses.hold(counter.extent, now);
        match &counter.limit {
            Limit::Bucket(bucket) => paused
                .or_else(|| self.bucket_hold(counter, &bucket.policy(), evidence, request, now)),
            Limit::Ceiling(ceiling) => {
                let Demand { units, priority, .. } = request.demand;
                let full = self.ceiling_hold(counter, ceiling, priority, units, now);
                Hold::longest(full.into_iter().chain(paused))
            }
        }
    }

    /// Notes that the request has to wait, so that it is not passed over for ever. Returns whether
    /// that must be stored.
    pub(super) fn note_wait(
        &mut self,
        counter: &CounterTarget,
        request: &Request<'_>,
        hold: &Hold,
        now: Time,
    ) -> bool {
        let mut is_news = request.priority == Priority::Low && self.fairness.note_low_wait();
        // The queue of a call's first bucket sees to this itself.
        if counter.is_further_bucket() && request.demand.units > 1 && !hold.wait.delay.is_zero() {
            is_news |= self.fairness.earmark(request, hold.wait.delay, now);
        }
        is_news
    }

    /// Gives the request's process a place among those that wait, and tells `hold` if others come
    /// first. Returns whether that must be stored.
    pub(super) fn join_waitlist(
        &mut self,
        counter: &CounterTarget,
        evidence: &Evidence,
        request: &Request<'_>,
        hold: &mut Hold,
        now: Time,
    ) -> bool {
        let Request { operation, demand, priority, process, ready_calls, time_left, .. } = *request;
        let units = demand.backlog.min(ready_calls.saturating_mul(demand.units));
        self.waitlist.forget_gone(now);
        let ahead = self.waitlist.units_ahead(process, priority, units);
        let mut delay = hold.wait.delay;
        if ahead > 0 {
            let behind = Demand { backlog: ahead.saturating_add(demand.units), ..demand };
            let wait = self.estimate(counter, evidence, operation, behind, |it| it.at_least, now);
            // A call that cannot wait for the others tries its luck.
            let can_wait = |later: &Duration| time_left.is_none_or(|left| *later < left);
            if let Some(later) =
                wait.map(|it| it.wait.delay).filter(|&it| it > delay).filter(can_wait)
            {
                delay = later;
                let waited = duration(self.waitlist.time_waited(process, priority, now));
                hold.behind_others = Some(BehindOthers { delay, waited });
            }
        }
        !delay.is_zero() && self.waitlist.join(process, priority, units, now + millis(delay), now)
    }

    /// Takes the request's units. If it is not settled within `lease`, they count as spent.
    pub(super) fn reserve(
        &mut self,
        counter: &CounterTarget,
        request: &Request<'_>,
        ticket: Ticket,
        lease: Time,
        now: Time,
    ) {
        let Demand { units, backlog, .. } = request.demand;
        self.take(counter, request.operation, ticket, units, lease, now);
        if let Limit::Bucket(bucket) = &counter.limit {
            for (counter, policy) in self.counters.all_of(request.operation, bucket.policy()) {
                let until = now + counter.rate(&policy).window_ms();
                let left = Backlog { process: request.process, units: backlog - units, until };
                counter.backlogs.note(left, now);
            }
        }
        self.pauses.note_departure(ticket, now);
        self.fairness.note_grant(request);
        self.waitlist.serve(request.process, request.priority, units, backlog - units, now);
    }

    /// Puts `units` in flight, for a call or for an allowance.
    pub(super) fn take(
        &mut self,
        counter: &CounterTarget,
        operation: &str,
        ticket: Ticket,
        units: i64,
        lease: Time,
        now: Time,
    ) {
        match &counter.limit {
            Limit::Bucket(bucket) => {
                for (counter, policy) in self.counters.all_of(operation, bucket.policy()) {
                    counter.reserve(&policy, ticket, units, lease, now);
                }
            }
            Limit::Ceiling(ceiling) if ceiling.rates.is_empty() => {}
            Limit::Ceiling(_) => self.tally.reserve(ticket, units, now + lease),
        }
        self.keep_for(counter, now + lease);
    }

    /// Enters how a call has ended, and the pause that its reply asked for.
    pub(super) fn settle(
        &mut self,
        counter: &CounterTarget,
        evidence: &mut Evidence,
        ending: &Ending<'_>,
        now: Time,
    ) {
        let Settlement { outcome, cost, .. } = ending.settlement;
        let mut longest_pause = Time::MAX;
        match &counter.limit {
            Limit::Bucket(bucket) => {
                let policy = bucket.policy();
                let before = self.counters.of(ending.operation).accepted_rate(&policy);
                self.counters.settle(&policy, evidence, ending, now);
                self.keep_for(counter, now);
                let after = self.counters.of(ending.operation).accepted_rate(&policy);
                // A retry delay is a blind guess. A refusal that taught a lower limit has told when
                // to go on.
                let is_guess = matches!(outcome, Outcome::Refused(it, None) if it.limit.is_none());
                if is_guess && after.limit < before.limit {
                    longest_pause = after.time_for(1);
                }
            }
            Limit::Ceiling(_) => {
                let spent = if outcome == Outcome::Uncounted { 0 } else { cost };
                self.tally.settle(ending.ticket, spent, ending.ended_by);
            }
        }
        self.pauses.note_end(ending.ticket, outcome);
        if let Some(pause) = ending.pause {
            self.pause(&Pause { length: pause.length.min(longest_pause), ..pause.clone() }, now);
        }
    }

    /// Pauses the counter, unless it is paused for longer already.
    pub(crate) fn pause(&mut self, pause: &Pause, now: Time) {
        let until = self.pauses.extend(pause, now);
        self.keep(until);
    }

    /// Counts what was sent while the record could not be reached, as if it left now.
    pub(crate) fn catch_up(&mut self, counter: &CounterTarget, units: u32, now: Time) {
        match &counter.limit {
            Limit::Bucket(bucket) => {
                for (counter, policy) in self.counters.all_of("", bucket.policy()) {
                    let units = units.min(counter.capacity(&policy));
                    counter.reserve(&policy, Ticket::random(), units.into(), 0, now);
                }
            }
            Limit::Ceiling(_) => self.tally.count(now, units),
        }
        self.keep_for(counter, now);
    }

    /// Pulls back what a clock that stepped back has left in the future. Returns whether there was any.
    pub(super) fn rewind(
        &mut self,
        counter: &CounterTarget,
        last_lease_end: Time,
        now: Time,
    ) -> bool {
        let was_ahead = match &counter.limit {
            // A counter does that itself, when it is next used.
            Limit::Bucket(bucket) => self.counters.clock_stepped_back(&bucket.policy(), now),
            Limit::Ceiling(_) => self.tally.rewind(last_lease_end, now),
        };
        self.pauses.rewind(now) | was_ahead
    }

    pub(super) fn keep(&mut self, until: Time) {
        self.expires = self.expires.max(until + 1);
    }

    /// What keeps the last of `units` more from fitting under a ceiling.
    pub(super) fn ceiling_hold(
        &mut self,
        counter: &CounterTarget,
        ceiling: &CeilingTarget,
        priority: Priority,
        units: i64,
        now: Time,
    ) -> Option<Hold> {
        self.tally.advance(ceiling.memory, now);
        let usable =
            ceiling.rates.iter().map(|it| it.at_most(it.units() - priority.reserve(it.units())));
        let delay = self.tally.wait_under(usable, units, now);
        (delay > 0).then(|| Hold::new(counter.extent, counter.wait_reason(), duration(delay)))
    }

    fn bucket_hold(
        &mut self,
        target: &CounterTarget,
        policy: &Policy,
        evidence: &Evidence,
        request: &Request<'_>,
        now: Time,
    ) -> Option<Hold> {
        let extent =
            if self.counters.differ_by_operation() { Extent::Class } else { target.extent };
        let earmarked = self.fairness.earmarked_for_others(request, now);
        let listed = self.waitlist.units_of_others(request.process, now);
        let mut holds = Vec::new();
        for (counter, policy) in self.counters.all_of(request.operation, *policy) {
            let units = (request.demand.units + earmarked).min(counter.capacity(&policy).into());
            let elsewhere = counter.backlogs.elsewhere(request.process, now).max(listed);
            let backlog = request.demand.backlog.saturating_add(elsewhere).max(units);
            let demand = Demand { units, backlog, ..request.demand };

            let mut departure = counter.departure(&policy, evidence, demand, now);
            // A call that cannot wait so long is not held back for the sake of those behind it.
            if let Departure::At(at) = departure
                && request.time_left.is_some_and(|left| left < duration(at - now))
            {
                let alone = Demand { backlog: units, ..demand };
                departure = counter.departure(&policy, evidence, alone, now);
            }
            holds.extend(match departure {
                Departure::Now => None,
                Departure::At(at) => {
                    let hold = Hold::new(extent, target.wait_reason(), duration(at - now));
                    Some(Hold { tentative: counter.flights.awaited() > 0, ..hold })
                }
                Departure::AfterReply(at) => {
                    Some(Hold::until_reply(extent, WaitReason::Quota, duration(at - now)))
                }
            });
        }
        Hold::longest(holds)
    }

    /// Keeps the record for as long as a call that is over at `end` matters.
    fn keep_for(&mut self, counter: &CounterTarget, end: Time) {
        match &counter.limit {
            Limit::Bucket(bucket) => {
                let policy = bucket.policy();
                self.keep(end + 2 * self.counters.longest_window(&policy));
                // Counters of parameters are many, so they go as soon as the server's must be full
                // again. The others keep what they have learned for as long as it holds.
                if !bucket.has_parameters {
                    self.keep(self.counters.expires_at(&policy));
                }
            }
            Limit::Ceiling(ceiling) if ceiling.rates.is_empty() => {}
            Limit::Ceiling(ceiling) => self.keep(end + ceiling.memory),
        }
    }
}
