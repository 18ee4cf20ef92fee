//! When may the next call of one counter leave?
//!
//! A pure state machine: it reads no clock, does no I/O and can be serialised.
#![allow(dead_code)]

mod options;

use serde::{Deserialize, Serialize};

pub use options::{Counting, Pacing, UnknownName};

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
    /// With one queue per host: the pause of `React`, in place of `window / limit`.
    pub exhausted_pause: Option<Millis>,
}

/// What a host's buckets have shown about its counting rule.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {}

/// Names a call in flight. Unique across processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ticket(pub u64);

/// When a call may leave. Asking again early is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admit {
    Go,
    /// Ask again at this time, or after a reply.
    At(Millis),
    /// Only a reply, or the end of a lease, can change the answer.
    AfterReply,
}

/// The limit headers of a reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Headers {
    pub limit: Option<u32>,
    pub remaining: Option<u32>,
    /// How long from now until the quota is back.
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
pub(crate) struct Pacer {
    limit: Option<u32>,
    remaining: Option<u32>,
    /// Tickets in flight, with the end of each lease.
    flights: Vec<(Ticket, Millis)>,
    last_start: Option<Millis>,
    paused_until: Millis,
    /// Calls since the counter was last idle for a whole window.
    spent: u32,
    last_end: Millis,
}

impl Pacer {
    /// Decides, and charges nothing. `backlog` counts the caller's waiting calls, this one included.
    pub(crate) fn admit(
        &mut self,
        policy: &Policy,
        _: &Evidence,
        now: Millis,
        _backlog: usize,
    ) -> Admit {
        self.flights.retain(|flight| flight.1 > now);
        let idle_at = self.last_end.saturating_add(policy.window + 1);
        if self.flights.is_empty() && now >= idle_at {
            self.spent = 0;
        }
        let at = match policy.pacing {
            Pacing::Off => 0,
            Pacing::React => self.paused_until,
            Pacing::Smooth => {
                self.paused_until.max(self.last_start.map_or(0, |at| at + self.period(policy)))
            }
            Pacing::Adaptive if policy.exhausted_pause.is_some() => self.paused_until,
            Pacing::Adaptive => {
                let blind = policy.has_headers && self.spent == 1 && !self.flights.is_empty();
                if !blind && self.spent < self.limit(policy) {
                    0
                } else if self.flights.is_empty() {
                    idle_at
                } else {
                    return Admit::AfterReply;
                }
            }
        };
        if at <= now { Admit::Go } else { Admit::At(at) }
    }

    /// Charges a call. One that is not settled within `lease` counts as lost.
    pub(crate) fn depart(&mut self, _: &Policy, ticket: Ticket, now: Millis, lease: Millis) {
        self.flights.push((ticket, now.saturating_add(lease)));
        self.last_start = Some(now);
        self.spent = self.spent.saturating_add(1);
    }

    /// Records what became of a call. The headers of an unknown ticket are still read.
    pub(crate) fn settle(
        &mut self,
        policy: &Policy,
        _: &mut Evidence,
        ticket: Ticket,
        outcome: Outcome,
        now: Millis,
    ) {
        self.flights.retain(|flight| flight.0 != ticket);
        if outcome == Outcome::Unsent {
            self.spent = self.spent.saturating_sub(1);
            return;
        }
        self.last_end = now;
        if let Outcome::Admitted(headers) | Outcome::Refused(headers) = outcome {
            self.limit = headers.limit.or(self.limit);
            self.remaining = headers.remaining.or(self.remaining);
            if let Some(remaining) = headers.remaining {
                self.spent = self.spent.max(self.limit(policy).saturating_sub(remaining));
            }
            if headers.remaining == Some(0) {
                let pause = policy.exhausted_pause.unwrap_or(self.period(policy));
                self.paused_until = now.saturating_add(pause);
            }
        }
    }

    pub(crate) fn in_flight(&self) -> usize {
        self.flights.len()
    }

    pub(crate) fn next_lease_end(&self) -> Option<Millis> {
        self.flights.iter().map(|flight| flight.1).min()
    }

    pub(crate) fn limit(&self, policy: &Policy) -> u32 {
        self.limit.unwrap_or(policy.limit).max(1)
    }

    /// As last reported.
    pub(crate) fn remaining(&self) -> Option<u32> {
        self.remaining
    }

    /// How many calls are certain to be admitted now.
    pub(crate) fn available(&self, policy: &Policy, _: &Evidence, now: Millis) -> u32 {
        let idle = self.flights.is_empty() && now > self.last_end.saturating_add(policy.window);
        self.limit(policy).saturating_sub(if idle { 0 } else { self.spent })
    }

    /// How long until the last of `calls` more could leave.
    pub(crate) fn estimate(
        &self,
        policy: &Policy,
        evidence: &Evidence,
        now: Millis,
        calls: usize,
    ) -> Millis {
        let over = (calls as u64).saturating_sub(self.available(policy, evidence, now).into());
        over.div_ceil(self.limit(policy).into()).saturating_mul(policy.window)
    }

    /// After this time the state may be forgotten.
    pub(crate) fn expires_at(&self, policy: &Policy) -> Millis {
        let last = self.flights.iter().map(|flight| flight.1).fold(self.last_end, Millis::max);
        last.saturating_add(policy.window).max(self.paused_until)
    }

    fn period(&self, policy: &Policy) -> Millis {
        policy.window.div_ceil(self.limit(policy).into())
    }
}
