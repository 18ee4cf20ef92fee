//! When may the next call of one counter leave?
//!
//! A pure state machine that is handed the time. Every pacing mode keeps the same record, so
//! processes that share a counter may pace it differently. Start at [`Counter::departure`].
//!
//! # How `Adaptive` decides
//!
//! It keeps every way of counting that fits the replies so far, and sends a call when all of them
//! have room for it. Say the limit is 10 a minute, 25 calls wait, and the clock shows 20 s
//! past the minute.
//!
//! | Time | What happens | What follows |
//! |---|---|---|
//! | 0 s | One call goes alone. Its reply says that 9 remain. | 9 more are certain under every rule. |
//! | 0 s | 7 calls leave, and 2 units are held back for *probes*. | With nothing left to send, we could learn nothing. |
//! | 6 s | The first probe leaves. 1 remains. | A token bucket would have had a unit back by now, so 2 would remain. That rule is out. |
//! | 41 s | The second probe leaves just after the full minute, where windows most often begin. 9 remain. | All units came back at once, in less than a window. Only aligned windows do that, so one began between 6 and 41 s. |
//! | 41 s | 8 calls leave, and 1 unit is held back. | The next window begins by 101 s. Nothing says that it cannot begin at once, as the last boundary is known only roughly. |
//! | 71 s | The probe leaves halfway between 41 and 101 s. 0 remain. | It has not begun yet. |
//! | 101 s | The last 6 calls leave. | It has certainly begun. Without probes they would have waited until 120 s. |
//!
//! A probe spends a unit that is certain, so no call was ever at risk. Only a *trial* leaves without
//! being certain: one call at the reset that a reply named, or one beside another program, which
//! would spend whatever is held back.
//!
//! Where replies are slow, one more probe is kept to open each fixed window on time.
//!
//! A declared token bucket needs none of this: `spacing` keeps a copy of it.
//!
//! # The parts
//!
//! What is known:
//! - `flights`: the calls that have left and are not yet answered.
//! - `history` and `log`: the calls that are over, and the last count that the server reported.
//! - `evidence`: which counting rules still fit the host's replies.
//! - `neighbours`: what other programs spend of the same quota.
//! - `lesson`: the lower burst and limit that refusals have shown.
//! - `backlogs`: the calls that wait in other processes.
//!
//! How the end of a call changes it:
//! - `settle`: by what became of the call, and its true cost; `refused` has the refusals.
//! - `counts`: by the limit, the window and the count that its reply gives.
//! - `observe`: by what that count shows of the rule and of neighbours.
//!
//! What follows from it:
//! - `rules`: the least and the most that the server can have counted, under each rule.
//! - `forecast`: when a call is certain to be admitted.
//! - `probe`: what to hold back, to find out sooner when quota returns.
//! - `caution`: when to wait for a reply, because nothing is certain.
//! - `spacing`: how close together calls may be, where a burst is known.
//! - `spare`: how much may be handed out as allowances.

mod backlogs;
mod caution;
mod counts;
mod evidence;
mod flights;
mod forecast;
mod history;
mod lesson;
mod log;
mod neighbours;
mod observe;
mod policy;
mod probe;
mod refused;
mod rules;
mod settle;
mod spacing;
mod spare;
#[cfg(test)]
mod tests;

pub(crate) use self::backlogs::{Backlog, Backlogs};
pub(crate) use self::counts::{Counts, Feedback, Reset};
pub(crate) use self::evidence::{Evidence, Findings};
pub(crate) use self::flights::{Flight, Flights, Ticket};
use self::forecast::Forecast;
pub(crate) use self::history::{History, Reading};
pub(crate) use self::lesson::Lesson;
pub(crate) use self::log::{Batch, Log};
pub(crate) use self::neighbours::Neighbours;
pub(crate) use self::policy::{Policy, Queueing};
pub(crate) use self::rules::{Candidates, Opening, Phases, Refill};
pub(crate) use self::settle::{Outcome, Settlement};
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

impl Demand {
    /// One unit, with nothing behind it.
    pub(crate) fn single(priority: Priority) -> Self {
        Self { units: 1, backlog: 1, priority }
    }

    /// Whether so many `available` units leave no room for a second such call.
    fn is_last_that_fits(self, available: i64) -> bool {
        available < 2 * self.units
    }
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

/// How long a wait will be. The bounds differ while the limit or the counting rule is unknown.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub at_least: Time,
    pub at_most: Time,
}

/// The state of one counter.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Counter {
    /// As replies have shown them.
    pub limit: Option<u32>,
    pub window: Option<Time>,
    pub feedback: Feedback,
    /// The latest time seen.
    pub clock: Time,
    pub flights: Flights,
    pub history: History,
    pub spacing: Spacing,
    pub neighbours: Option<Neighbours>,
    pub lesson: Option<Lesson>,
    pub backlogs: Backlogs,
    /// `React` and `Smooth` wait until this time, as a reply said that nothing was left.
    pub paused_until: Time,
    /// The last unit's place on the even schedule of `Smooth`, in microseconds.
    pub smooth_at: Option<i64>,
    /// After a refusal, calls leave one at a time until a reply has a count, or until this time.
    pub one_at_a_time_until: Time,
    /// One call, the *trial*, may leave at this time whatever the forecast says, to find out what
    /// is left. It is the time of the reset that a reply named.
    pub trial_at: Time,
    /// The server has said that nothing comes back before this time, and the rules may be wrong.
    pub nothing_returns_until: Time,
    /// While the window is a guess: when a call last left that found nothing spent.
    pub found_unspent_at: Option<Time>,
}

impl Counter {
    /// A new counter that the calls in flight of `other` count against too.
    pub(crate) fn beside(other: &Self) -> Self {
        let mut counter = Self { clock: other.clock, ..Self::default() };
        for &flight in other.flights.iter() {
            counter.flights.depart(Flight {
                entered_before: 0,
                expected: 0,
                position: 0,
                ..flight
            });
        }
        counter
    }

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
                Departure::at(forecast.when_room_for(demand.units), now)
            }
            _ => Departure::Now,
        };
        let earliest = self.earliest(policy, Demand { backlog: demand.units, ..demand });
        let departure = departure.not_before(earliest, now);
        if departure == Departure::Now {
            self.history.tighten(forecast.used(now));
        }
        departure
    }

    /// Reserves the units of a call. One that is not settled within `lease` counts as lost.
    pub(crate) fn reserve(
        &mut self,
        policy: &Policy,
        ticket: Ticket,
        units: i64,
        lease: Time,
        now: Time,
    ) {
        let now = self.advance(policy, now);
        let pace = self.accepted_rate(policy);
        self.flights.depart(Flight {
            ticket: Some(ticket),
            units,
            sent: now,
            lease_end: now + lease,
            entered_before: self.history.entered,
            expected: self.history.most_used,
            position: self.spacing.departed,
            ahead: self.spacing.ahead(pace, self.flights.last_sent, now),
        });
        self.spacing.depart(pace, units, now);
        if let Some(neighbours) = &mut self.neighbours {
            neighbours.note_sent(units);
        }

        // Calls of other modes may run ahead of the schedule, but leave no debt beyond their own.
        let rate = self.rate(policy);
        let at = self.next_smooth(rate).clamp(now * 1000, now * 1000 + 999);
        self.smooth_at = Some(at + rate.micros_for(units - 1));
    }

    /// The limit and window as reported, or else as declared.
    pub(crate) fn rate(&self, policy: &Policy) -> Rate {
        let window = self.window.map_or(policy.rate.window, duration);
        Rate::new(self.limit.unwrap_or(policy.rate.limit).max(1), window)
    }

    /// The rate, less what refusals have shown to be too much.
    pub(crate) fn accepted_rate(&self, policy: &Policy) -> Rate {
        let rate = self.rate(policy);
        self.lesson(policy).map_or(rate, |lesson| rate.at_most(lesson.limit))
    }

    /// The most that one call can cost.
    pub(crate) fn capacity(&self, policy: &Policy) -> u32 {
        let limit = self.rate(policy).limit;
        match policy.burst {
            Some(burst) if policy.is_token_bucket() && !policy.holds_whole_limit() => burst,
            Some(burst) => burst.min(limit),
            None => limit,
        }
    }

    /// How many units are certain to be admitted now.
    pub(crate) fn available(&self, policy: &Policy, evidence: &Evidence, now: Time) -> u32 {
        let counter = self.at(policy, now);
        let now = counter.clock;
        let mut units = Forecast::new(&counter, policy, evidence, Priority::Normal).available(now);
        if let Some(burst) = counter.burst(policy) {
            units = units.min(counter.spacing.available(burst, &counter.flights, now));
        }
        units.try_into().unwrap_or(0)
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
        let now = counter.clock;
        let rate = counter.rate(policy);
        let forecast = Forecast::new(&counter, policy, evidence, demand.priority);
        let first = counter.earliest(policy, Demand { backlog: demand.units, ..demand }).max(now);
        let (soonest, latest) = match policy.mode() {
            Pacing::Adaptive => {
                (forecast.soonest_finish(demand.backlog), forecast.latest_finish(demand.backlog))
            }
            Pacing::Smooth => {
                let last = first + rate.time_for(demand.backlog - demand.units);
                (last, last)
            }
            Pacing::React if policy.reads_counts && counter.feedback != Feedback::Silence => {
                let at_once = forecast.available(now).max(demand.units);
                (first, first + rate.time_for((demand.backlog - at_once).max(0)))
            }
            // With no count to react to, it never waits.
            Pacing::React | Pacing::Off => (now, now),
        };
        let spaced = counter.earliest(policy, demand).max(now);
        Estimate { at_least: soonest.max(spaced) - now, at_most: latest.max(spaced) - now }
    }

    /// After this time the state may be forgotten.
    pub(crate) fn expires_at(&self, policy: &Policy) -> Time {
        let lease_ends = self.flights.iter().map(|flight| flight.lease_end);
        let last_call = lease_ends.chain(self.history.log.newest()).max().unwrap_or(0);
        let times = [
            last_call + self.memory(policy),
            self.neighbours.as_ref().map_or(0, |them| them.expires_at(self.rate(policy))),
            self.lesson.as_ref().map_or(0, Lesson::next_easing),
            self.paused_until,
            self.one_at_a_time_until,
            self.trial_at,
        ];
        times.into_iter().max().unwrap_or(0)
    }

    /// Whether the clock has stepped back since the counter was last used.
    pub(crate) fn clock_stepped_back(&self, policy: &Policy, now: Time) -> bool {
        now + self.rate(policy).slack() < self.clock
    }

    /// The time before which the last of a backlog may not leave, whatever the forecast says.
    fn earliest(&self, policy: &Policy, demand: Demand) -> Time {
        let spaced = self.burst(policy).map_or(0, |burst| {
            let kept = demand.priority.reserve(burst.size) + self.spacing.margin(burst, self.clock);
            // A call that costs more than it may use at once leaves when the bucket is full.
            let usable = Burst { size: (burst.size - kept).max(demand.units), ..burst };
            self.spacing.ready_at(usable, &self.flights, demand.backlog, self.clock)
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

    /// All that the limits and the replies allow, whatever refusals have taught.
    fn full_burst(&self, policy: &Policy) -> Burst {
        Burst { size: self.capacity(policy).into(), rate: self.rate(policy) }
    }

    /// The burst that is declared or was learned, whichever is smaller.
    fn burst(&self, policy: &Policy) -> Option<Burst> {
        let is_unlimited = policy.holds_whole_limit() && self.rate(policy).is_unlimited();
        let declared = policy.burst.filter(|_| !is_unlimited).map(|_| self.capacity(policy).into());
        let learned = self.lesson(policy).map(|lesson| lesson.burst);
        let size = declared.into_iter().chain(learned).min()?;
        Some(Burst { size, rate: self.accepted_rate(policy) })
    }

    /// How long a call matters. Only the weighted rule looks back further than one window.
    fn memory(&self, policy: &Policy) -> Time {
        let rate = self.rate(policy);
        if self.history.reading.is_some() || policy.counting == Some(Counting::Weighted) {
            2 * rate.window_ms() + rate.slow_reply()
        } else {
            rate.window_ms()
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
        self.neighbours.take_if(|neighbours| neighbours.expires_at(rate) <= self.clock);
        let full = self.full_burst(policy);
        self.lesson = self.lesson.take().and_then(|lesson| lesson.eased(full, self.clock));
        self.spacing.forgive(self.burst(policy).unwrap_or(Burst { size: 0, rate }), self.clock);
        self.clock
    }

    /// The clock stepped back: waits keep their length, and what was spent counts as spent now.
    fn rewind(&mut self, rate: Rate, now: Time) {
        let step = self.clock - now;
        self.clock = now;
        self.flights.rewind(step);
        self.spacing.rewind(step);
        self.history.restart_blind(rate, self.history.most_used, now);
        self.neighbours = None;
        self.found_unspent_at = None;
        self.smooth_at = self.smooth_at.map(|micros| micros - step * 1000);
        let times = [
            &mut self.paused_until,
            &mut self.one_at_a_time_until,
            &mut self.trial_at,
            &mut self.nothing_returns_until,
        ];
        for at in times.into_iter().chain(self.lesson.as_mut().map(|lesson| &mut lesson.since)) {
            *at = (*at - step).max(0);
        }
    }
}
