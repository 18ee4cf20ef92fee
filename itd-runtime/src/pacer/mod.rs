//! When may the next call of one counter leave?
//!
//! A pure state machine: it reads no clock, does no I/O and can be serialised. Every mode keeps the
//! same record, so processes that share a counter may pace it differently.
//!
//! - `flights`: the calls that have left and are not yet answered.
//! - `ledger` and `log`: the calls that are over, and the last count that the server reported.
//! - `rules`: what the ledger implies under each counting rule.
//! - `evidence`: which rules still fit the host's replies.
//! - `crowd`: traffic that others spend from the same quota.
//! - `backlogs`: the calls that wait in other processes.
//! - `observe`: how a reply changes all of these.
//! - `adaptive` and `probe`: what is certain to be admitted, and what to hold back to learn more.

mod adaptive;
mod backlogs;
mod crowd;
mod evidence;
mod flights;
mod ledger;
mod log;
mod observe;
mod options;
mod probe;
mod quota;
mod rules;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use adaptive::Forecast;
use backlogs::Backlogs;
use crowd::Crowd;
pub(crate) use evidence::Evidence;
use flights::Flights;
use ledger::Ledger;
pub use options::{Counting, Pacing, UnknownName};
use quota::{Quota, Time, millis, time};

/// Milliseconds: a span, or a time since the Unix epoch by the store's clock.
pub(crate) type Millis = u64;

/// What the spec and the options say about one counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Policy {
    pub pacing: Pacing,
    /// Holds until a limit header says otherwise.
    pub limit: u32,
    pub window: Millis,
    /// The spec says that this host sends limit headers.
    pub has_headers: bool,
    /// The declared rule.
    pub counting: Option<Counting>,
    /// A time at which one of the server's windows is declared to begin.
    pub window_start: Option<Millis>,
    /// With one queue per host: the pause of `React`, in place of `window / limit`.
    pub exhausted_pause: Option<Millis>,
}

impl Policy {
    /// One queue per host mixes the headers of many counters, so they can only be reacted to.
    fn mode(&self) -> Pacing {
        match self.pacing {
            Pacing::Smooth | Pacing::Adaptive if self.exhausted_pause.is_some() => Pacing::React,
            pacing => pacing,
        }
    }
}

/// Names a call in flight. Unique across processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ticket(pub u64);

/// When a call may leave. Asking again early is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admit {
    Go,
    /// Ask again at this time, or after a reply.
    At(Millis),
    /// A reply will tell. If none comes, ask again at this time.
    AfterReply(Millis),
}

impl Admit {
    fn at(at: Time, now: Time) -> Self {
        if at <= now { Self::Go } else { Self::At(millis(at)) }
    }
}

/// The limit headers of a reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Headers {
    pub limit: Option<u32>,
    pub remaining: Option<u32>,
    /// How long from now until the server says that there is quota again.
    pub reset: Option<Millis>,
}

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// It never left, so its quota is given back.
    Unsent,
    /// It left and no reply came.
    Lost,
    Admitted(Headers),
    /// This counter answered 429.
    Refused(Headers),
}

/// The state of one counter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Pacer {
    /// As last reported.
    limit: Option<u32>,
    /// The latest time seen.
    clock: Time,
    flights: Flights,
    ledger: Ledger,
    crowd: Option<Crowd>,
    backlogs: Backlogs,
    /// `React` and `Smooth` wait until this time, as a reply said that nothing was left.
    paused_until: Time,
    /// The last call's place on the even schedule of `Smooth`, in microseconds.
    slot: Option<i64>,
    /// The last reply had no usable `remaining`.
    silent: bool,
    /// After a refusal, calls leave one at a time until a reply has a count, or until this time.
    wary_until: Time,
    /// One call may leave at this time whatever the forecast says, to find out what is left.
    trial_at: Time,
    /// The server has said that nothing comes back before this time, and the rules may be wrong.
    frozen_until: Time,
}

impl Pacer {
    /// Notes how many calls wait in one process's queue, and returns how many wait in all.
    pub(crate) fn share_backlog(&mut self, queue: u32, backlog: usize, now: Millis) -> usize {
        self.backlogs.share(queue, backlog, time(now))
    }

    /// Decides, and charges nothing. `backlog` counts the waiting calls, this one included.
    pub(crate) fn admit(
        &mut self,
        policy: &Policy,
        evidence: &Evidence,
        now: Millis,
        backlog: usize,
    ) -> Admit {
        let last_change = self.clock;
        let now = self.advance(policy, now);
        let forecast = Forecast::new(self, policy, evidence);
        let admit = match policy.mode() {
            Pacing::Off => Admit::Go,
            Pacing::React => Admit::at(self.paused_until, now),
            Pacing::Smooth => Admit::at(self.paused_until.max(self.next_slot(policy) / 1000), now),
            Pacing::Adaptive => forecast.admit(backlog),
        };
        if admit == Admit::Go {
            self.ledger.tighten(forecast.used(now));
        } else {
            // Asking in vain leaves nothing to write to a store.
            self.clock = last_change.min(now);
        }
        admit
    }

    /// Charges a call. One that is not settled within `lease` counts as lost.
    pub(crate) fn depart(&mut self, policy: &Policy, ticket: Ticket, now: Millis, lease: Millis) {
        let now = self.advance(policy, now);
        self.flights.depart(ticket, now, now + time(lease), &self.ledger);
        // Calls of other modes may run ahead of the schedule, but leave no debt beyond one slot.
        self.slot = Some(self.next_slot(policy).clamp(now * 1000, now * 1000 + 999));
    }

    /// Records what became of a call. The headers of an unknown ticket are still read.
    pub(crate) fn settle(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        ticket: Ticket,
        outcome: Outcome,
        now: Millis,
    ) {
        let now = self.advance(policy, now);
        let quota = self.quota(policy);
        match outcome {
            Outcome::Unsent => {
                if self.flights.refund(ticket) {
                    self.slot = self.slot.map(|slot| slot - quota.period_micros());
                }
            }
            Outcome::Lost => self.flights.abandon(ticket, now + quota.transit()),
            Outcome::Admitted(headers) => self.admitted(policy, evidence, ticket, headers),
            Outcome::Refused(headers) => self.refused(policy, evidence, ticket, headers),
        }
    }

    /// Calls whose reply somebody awaits.
    pub(crate) fn in_flight(&self) -> usize {
        self.flights.awaited().count()
    }

    pub(crate) fn limit(&self, policy: &Policy) -> u32 {
        self.limit.unwrap_or(policy.limit).max(1)
    }

    /// How many calls are certain to be admitted now.
    pub(crate) fn available(&self, policy: &Policy, evidence: &Evidence, now: Millis) -> u32 {
        let pacer = self.at(policy, now);
        let available = Forecast::new(&pacer, policy, evidence).available(pacer.clock);
        available.try_into().unwrap_or(0)
    }

    /// How long until the last of `calls` more could leave.
    pub(crate) fn estimate(
        &self,
        policy: &Policy,
        evidence: &Evidence,
        now: Millis,
        calls: usize,
    ) -> Millis {
        let pacer = self.at(policy, now);
        let (now, quota) = (pacer.clock, pacer.quota(policy));
        let calls = i64::try_from(calls).unwrap_or(i64::MAX);
        let forecast = Forecast::new(&pacer, policy, evidence);
        let at = match policy.mode() {
            _ if calls == 0 => now,
            Pacing::Off => now,
            // With no count to react to, it never waits.
            Pacing::React if !policy.has_headers || pacer.silent => pacer.paused_until.max(now),
            Pacing::React => {
                let at_once = forecast.available(now).max(1);
                pacer.paused_until.max(now) + quota.time_for((calls - at_once).max(0))
            }
            Pacing::Smooth => {
                let first = pacer.paused_until.max(pacer.next_slot(policy) / 1000);
                first.max(now) + quota.time_for(calls - 1)
            }
            Pacing::Adaptive => forecast.last_of(calls),
        };
        millis(at - now)
    }

    /// After this time the state may be forgotten.
    pub(crate) fn expires_at(&self, policy: &Policy) -> Millis {
        let quota = self.quota(policy);
        let last_call = self.flights.iter().map(|flight| flight.lease_end);
        let last_call = last_call.chain(self.ledger.log.newest()).max().unwrap_or(0);
        let crowd = self.crowd.as_ref().map_or(0, |crowd| crowd.expires_at(quota));
        let pauses = self.paused_until.max(self.wary_until).max(self.trial_at);
        millis((last_call + self.memory(policy)).max(crowd).max(pauses))
    }

    fn quota(&self, policy: &Policy) -> Quota {
        Quota::new(self.limit(policy), policy.window)
    }

    /// How long a call matters. Only the weighted rule looks back further than one window.
    fn memory(&self, policy: &Policy) -> Time {
        let quota = self.quota(policy);
        if self.ledger.reading.is_some() || policy.counting == Some(Counting::Weighted) {
            2 * quota.window + quota.slow_reply()
        } else {
            quota.window
        }
    }

    fn next_slot(&self, policy: &Policy) -> i64 {
        self.slot.map_or(0, |slot| slot + self.quota(policy).period_micros())
    }

    fn at(&self, policy: &Policy, now: Millis) -> Self {
        let mut pacer = self.clone();
        pacer.advance(policy, now);
        pacer
    }

    /// Ends the leases and forgets the calls whose time is up.
    fn advance(&mut self, policy: &Policy, now: Millis) -> Time {
        let (now, quota) = (time(now), self.quota(policy));
        if now + quota.slack() < self.clock {
            self.rewind(quota, now);
        }
        self.clock = self.clock.max(now);
        while let Some(flight) = self.flights.take_expired(self.clock) {
            self.ledger.record_unsure(quota, 1, flight.lease_end);
        }
        self.ledger.forget(self.clock - self.memory(policy));
        self.crowd.take_if(|crowd| crowd.expires_at(quota) <= self.clock);
        self.clock
    }

    /// The clock stepped back: waits keep their length, and what was spent counts as spent now.
    fn rewind(&mut self, quota: Quota, now: Time) {
        let step = self.clock - now;
        self.clock = now;
        self.flights.rewind(step);
        self.ledger.restart(quota, self.ledger.cap(), now);
        self.crowd = None;
        self.slot = self.slot.map(|slot| slot - step * 1000);
        for at in [
            &mut self.paused_until,
            &mut self.wary_until,
            &mut self.trial_at,
            &mut self.frozen_until,
        ] {
            *at = (*at - step).max(0);
        }
    }
}
