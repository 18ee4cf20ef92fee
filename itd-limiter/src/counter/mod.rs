//! When may the next call of one counter leave?
//!
//! A pure state machine that is handed the time. Every pacing mode keeps the same record, so
//! processes that share a counter may pace it differently.
//!
//! What is known:
//! - `flights`: the calls that have left and are not yet answered.
//! - `history` and `log`: the calls that are over, and the last count that the server reported.
//! - `evidence`: which counting rules still fit the host's replies.
//! - `crowd`: what other programs spend of the same quota.
//! - `lesson`: the lower burst and limit that refusals have shown.
//! - `backlogs`: the calls that wait in other processes.
//! - `observe` and `refused`: how a reply changes all of these.
//!
//! What follows from it:
//! - `rules`: the least and the most that the server can have counted, under each rule.
//! - `forecast`: when a call is certain to be admitted.
//! - `probe`: what to hold back, to find out sooner when quota returns.
//! - `spacing`: how close together calls may be, where a burst is known.

mod backlogs;
mod crowd;
mod evidence;
mod flights;
mod forecast;
mod history;
mod lesson;
mod log;
mod observe;
mod policy;
mod probe;
mod refused;
mod rules;
mod spacing;
#[cfg(test)]
mod tests;

pub(crate) use self::backlogs::{Backlog, Backlogs};
pub(crate) use self::crowd::Crowd;
pub(crate) use self::evidence::{Evidence, Findings};
pub(crate) use self::flights::{Flight, Flights, Ticket};
use self::forecast::Forecast;
pub(crate) use self::history::{History, Reading};
pub(crate) use self::lesson::Lesson;
pub(crate) use self::log::{Batch, Log};
pub(crate) use self::observe::{Counts, Outcome, Reset};
pub(crate) use self::policy::{Policy, Queueing};
pub(crate) use self::rules::{Candidates, Opening, Phases, Refill};
use self::spacing::Burst;
pub(crate) use self::spacing::Spacing;
use crate::time::{Time, duration};
use crate::{Counting, Pacing, Priority, Rate};

/// The call that is next, and those behind it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    /// The call's cost.
    pub units: i64,
    /// The cost of all the waiting calls, this one included.
    pub backlog: i64,
    pub priority: Priority,
}

/// When a call may leave. Asking again early is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Departure {
    Now,
    /// Ask again at this time, or after a reply.
    At(Time),
    /// A reply will tell. If none comes, ask again at this time.
    AfterReply(Time),
}

impl Departure {
    fn at(at: Time, now: Time) -> Self {
        if at <= now { Self::Now } else { Self::At(at) }
    }

    fn not_before(self, earliest: Time, now: Time) -> Self {
        match self {
            Self::At(at) => Self::At(at.max(earliest)),
            _ if earliest > now => Self::At(earliest),
            departure => departure,
        }
    }
}

/// What the last reply's headers gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Feedback {
    /// A count of what is left. So it is assumed before the first reply.
    #[default]
    Count,
    /// No count.
    Silence,
    /// A count that could not be read.
    Garbled,
}

/// The state of one counter.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Counter {
    /// As last reported.
    pub limit: Option<u32>,
    pub window: Option<Time>,
    pub feedback: Feedback,
    /// The latest time seen.
    pub clock: Time,
    pub flights: Flights,
    pub history: History,
    pub spacing: Spacing,
    pub crowd: Option<Crowd>,
    pub lesson: Option<Lesson>,
    pub backlogs: Backlogs,
    /// `React` and `Smooth` wait until this time, as a reply said that nothing was left.
    pub paused_until: Time,
    /// The last unit's place on the even schedule of `Smooth`, in microseconds.
    pub smooth_at: Option<i64>,
    /// After a refusal, calls leave one at a time until a reply has a count, or until this time.
    pub one_at_a_time_until: Time,
    /// One call may leave at this time whatever the forecast says, to find out what is left.
    pub trial_at: Time,
    /// The server has said that nothing comes back before this time, and the rules may be wrong.
    pub frozen_until: Time,
}

impl Counter {
    /// Decides, and charges nothing.
    pub(crate) fn departure(
        &mut self,
        policy: &Policy,
        evidence: &Evidence,
        demand: Demand,
        now: Time,
    ) -> Departure {
        let now = self.advance(policy, now);
        let forecast = Forecast::new(self, policy, evidence, demand.priority);
        let departure = match policy.mode() {
            Pacing::Off => Departure::Now,
            Pacing::Adaptive => forecast.departure(demand),
            // These modes look at the count only when it is zero: too late to leave a reserve, and
            // never if it cannot be read.
            _ if demand.priority == Priority::Low || self.feedback == Feedback::Garbled => {
                Departure::at(forecast.time_of(demand.units), now)
            }
            _ => Departure::Now,
        };
        let earliest = self.earliest(policy, demand.units, demand.priority);
        let departure = departure.not_before(earliest, now);
        if departure == Departure::Now {
            self.history.tighten(forecast.used(now));
        }
        departure
    }

    /// Charges a call. One that is not settled within `lease` counts as lost.
    pub(crate) fn depart(
        &mut self,
        policy: &Policy,
        ticket: Ticket,
        units: i64,
        lease: Time,
        now: Time,
    ) {
        let now = self.advance(policy, now);
        let (rate, pace) = (self.rate(policy), self.accepted_rate(policy));
        let flight = Flight {
            ticket: Some(ticket),
            units,
            sent: now,
            lease_end: now + lease,
            began: self.history.entered,
            expected: self.history.cap,
            position: self.spacing.departed,
            ahead: self.spacing.ahead(pace, self.flights.last_sent, now),
        };
        self.flights.depart(flight);
        self.crowd.iter_mut().for_each(|crowd| crowd.note_sent(units));
        self.spacing.depart(pace, units, now);
        // Calls of other modes may run ahead of the schedule, but leave no debt beyond their own.
        let at = self.next_smooth(rate).clamp(now * 1000, now * 1000 + 999);
        self.smooth_at = Some(at + rate.micros_for(units - 1));
    }

    /// The limit and window as reported, or else as declared.
    pub(crate) fn rate(&self, policy: &Policy) -> Rate {
        let window = self.window.map_or(policy.rate.window, duration);
        Rate::new(self.limit.unwrap_or(policy.rate.limit).max(1), window)
    }

    /// The most that one call can cost.
    pub(crate) fn capacity(&self, policy: &Policy) -> u32 {
        let limit = self.rate(policy).limit;
        policy
            .burst
            .map_or(limit, |burst| if policy.is_token_bucket() { burst } else { burst.min(limit) })
    }

    /// How many units are certain to be admitted now.
    pub(crate) fn available(&self, policy: &Policy, evidence: &Evidence, now: Time) -> u32 {
        let counter = self.at(policy, now);
        let now = counter.clock;
        let counted = Forecast::new(&counter, policy, evidence, Priority::Normal).available(now);
        let burst = counter.burst(policy);
        let spaced = burst.map(|burst| counter.spacing.available(burst, &counter.flights, now));
        counted.min(spaced.unwrap_or(counted)).try_into().unwrap_or(0)
    }

    /// How long until the last of a backlog could leave.
    pub(crate) fn estimate(
        &self,
        policy: &Policy,
        evidence: &Evidence,
        demand: Demand,
        now: Time,
    ) -> Estimate {
        let counter = self.at(policy, now);
        let (now, rate, units) = (counter.clock, counter.rate(policy), demand.backlog);
        let forecast = Forecast::new(&counter, policy, evidence, demand.priority);
        let first = counter.earliest(policy, demand.units, demand.priority).max(now);
        let (soonest, latest) = match policy.mode() {
            Pacing::Adaptive => (forecast.soonest_of(units), forecast.last_of(units)),
            Pacing::Smooth => {
                let last = first + rate.time_for(units - demand.units);
                (last, last)
            }
            Pacing::React if policy.reads_headers && counter.feedback != Feedback::Silence => {
                let at_once = forecast.available(now).max(demand.units);
                (first, first + rate.time_for((units - at_once).max(0)))
            }
            // With no count to react to, it never waits.
            Pacing::React | Pacing::Off => (now, now),
        };
        let spaced = counter.earliest(policy, units, demand.priority).max(now);
        Estimate { at_least: soonest.max(spaced) - now, at_most: latest.max(spaced) - now }
    }

    /// After this time the state may be forgotten.
    pub(crate) fn expires_at(&self, policy: &Policy) -> Time {
        let rate = self.rate(policy);
        let last_call = self.flights.iter().map(|flight| flight.lease_end);
        let last_call = last_call.chain(self.history.log.newest()).max().unwrap_or(0);
        let crowd = self.crowd.as_ref().map_or(0, |crowd| crowd.expires_at(rate));
        let lesson = self.lesson.as_ref().map_or(0, Lesson::next_easing);
        let pauses = self.paused_until.max(self.one_at_a_time_until).max(self.trial_at);
        (last_call + self.memory(policy)).max(crowd).max(lesson).max(pauses)
    }

    /// Whether the clock has stepped back since the counter was last used.
    pub(crate) fn clock_stepped_back(&self, policy: &Policy, now: Time) -> bool {
        now + self.rate(policy).slack() < self.clock
    }

    /// The time before which the last of `units` may not leave, whatever the forecast says.
    fn earliest(&self, policy: &Policy, units: i64, priority: Priority) -> Time {
        let spaced = self.burst(policy).map_or(0, |burst| {
            let size = burst.size - priority.reserve(burst.size);
            self.spacing.ready_at(Burst { size, ..burst }, &self.flights, units, self.clock)
        });
        match policy.mode() {
            Pacing::Off => 0,
            Pacing::Adaptive => spaced,
            Pacing::React => spaced.max(self.paused_until),
            Pacing::Smooth => {
                spaced.max(self.paused_until).max(self.next_smooth(self.rate(policy)) / 1000)
            }
        }
    }

    /// What refusals have taught, if this mode learns from them.
    fn lesson(&self, policy: &Policy) -> Option<&Lesson> {
        self.lesson.as_ref().filter(|_| policy.mode() == Pacing::Adaptive)
    }

    /// The rate, less what refusals have shown to be too much.
    pub(crate) fn accepted_rate(&self, policy: &Policy) -> Rate {
        let rate = self.rate(policy);
        self.lesson(policy).map_or(rate, |lesson| rate.at_most(lesson.limit))
    }

    /// The burst that is declared or was learned, whichever is smaller.
    fn burst(&self, policy: &Policy) -> Option<Burst> {
        let learned = self.lesson(policy).map(|lesson| lesson.burst);
        let size = policy.burst.map(i64::from).into_iter().chain(learned).min()?;
        Some(Burst { size, rate: self.accepted_rate(policy) })
    }

    /// How long a call matters. Only the weighted rule looks back further than one window.
    fn memory(&self, policy: &Policy) -> Time {
        let rate = self.rate(policy);
        if self.history.reading.is_some() || policy.counting == Some(Counting::Weighted) {
            2 * rate.span() + rate.slow_reply()
        } else {
            rate.span()
        }
    }

    fn next_smooth(&self, rate: Rate) -> i64 {
        self.smooth_at.map_or(0, |at| at + rate.micros_for(1))
    }

    fn at(&self, policy: &Policy, now: Time) -> Self {
        let mut counter = self.clone();
        counter.advance(policy, now);
        counter
    }

    /// Ends the leases and forgets the calls whose time is up.
    fn advance(&mut self, policy: &Policy, now: Time) -> Time {
        let rate = self.rate(policy);
        if self.clock_stepped_back(policy, now) {
            self.rewind(rate, now);
        }
        self.clock = self.clock.max(now);
        while let Some(flight) = self.flights.take_expired(self.clock) {
            self.spacing.land(self.accepted_rate(policy), &flight, flight.lease_end);
            self.history.record_unsure(rate, flight.units, flight.lease_end);
        }
        self.history.forget(self.clock - self.memory(policy));
        self.crowd.take_if(|crowd| crowd.expires_at(rate) <= self.clock);
        let full = Burst { size: self.capacity(policy).into(), rate };
        self.lesson = self.lesson.take().and_then(|lesson| lesson.eased(full, self.clock));
        self.spacing.forgive(self.burst(policy).unwrap_or(Burst { size: 0, rate }), self.clock);
        self.clock
    }

    /// The clock stepped back: waits keep their length, and what was spent counts as spent now.
    fn rewind(&mut self, rate: Rate, now: Time) {
        let step = self.clock - now;
        self.clock = now;
        self.flights.rewind(step);
        self.history.restart_blind(rate, self.history.cap, now);
        self.crowd = None;
        for micros in self.smooth_at.iter_mut().chain([&mut self.spacing.full_at]) {
            *micros -= step * 1000;
        }
        let times = [
            &mut self.paused_until,
            &mut self.one_at_a_time_until,
            &mut self.trial_at,
            &mut self.frozen_until,
        ];
        for at in times.into_iter().chain(self.lesson.as_mut().map(|lesson| &mut lesson.since)) {
            *at = (*at - step).max(0);
        }
    }
}

/// How long a wait will be. The bounds differ while the limit or the counting rule is unknown.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub at_least: Time,
    pub at_most: Time,
}
