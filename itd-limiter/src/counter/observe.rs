//! What a reply changes.

use super::spacing::Burst;
use super::{
    Counter, Crowd, Evidence, Feedback, Findings, Flight, Policy, Queueing, Reading, Ticket,
};
use crate::Rate;
use crate::time::Time;

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// It never left, so its quota is given back.
    Unsent,
    /// It left and no reply came.
    Lost,
    Admitted(Counts),
    /// This counter refused it, perhaps naming a wait.
    Refused(Counts, Option<Time>),
    /// Another limit refused it, before or after this counter counted it.
    RefusedElsewhere(Counts),
}

impl Outcome {
    pub(crate) fn counts(&self) -> Counts {
        match *self {
            Self::Unsent | Self::Lost => Counts::default(),
            Self::Admitted(counts) | Self::Refused(counts, _) | Self::RefusedElsewhere(counts) => {
                counts
            }
        }
    }
}

/// What a reply's limit headers say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub limit: Option<u32>,
    pub window: Option<Time>,
    pub remaining: Option<u32>,
    /// What is spent, for a server that does not say what remains.
    pub used: Option<u32>,
    pub reset: Option<Reset>,
    /// A count was sent, and could not be read.
    pub garbled: bool,
    /// That, or another of the limit headers cannot be read.
    pub has_unreadable: bool,
}

/// How long from now until the server says that there is quota again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reset {
    pub after: Time,
    /// By how much that may have been rounded.
    pub rounding: Time,
}

/// Judging every phase is the one costly step, so it runs at most twice for each of them in a window.
const JUDGEMENTS: i64 = 2 * super::rules::CELLS;

impl Counter {
    /// Records what became of a call. The headers of an unknown ticket are still read.
    pub(crate) fn settle(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        ticket: Ticket,
        outcome: Outcome,
        now: Time,
    ) {
        let now = self.advance(policy, now);
        let (flight, pace) = (self.flights.take(ticket), self.accepted_rate(policy));
        match (outcome, flight) {
            (Outcome::Unsent | Outcome::Lost, None) => {}
            (Outcome::Unsent, Some(flight)) => {
                self.flights.undo(&flight);
                self.spacing.refund(pace, &flight);
                let period = self.rate(policy).micros_for(flight.units);
                self.smooth_at = self.smooth_at.map(|at| at - period);
            }
            (Outcome::Lost, Some(flight)) => self.flights.abandon(flight, now + pace.transit()),
            (Outcome::Admitted(counts), _) => {
                self.lesson.iter_mut().for_each(|lesson| lesson.untried = false);
                match (self.read(policy, counts, flight), flight) {
                    (Some(used), Some(flight)) => {
                        self.count(policy, evidence, flight, used, counts)
                    }
                    (used, _) => self.count_upwards(policy, flight, used),
                }
            }
            (Outcome::RefusedElsewhere(counts), _) => {
                let used = self.read(policy, counts, flight);
                self.count_upwards(policy, flight, used);
            }
            (Outcome::Refused(counts, wait), _) => {
                let reset = wait.map(|after| Reset { after, rounding: 0 }).or(counts.reset);
                let used = self.read(policy, Counts { reset, ..counts }, flight);
                let (rate, units) = (self.rate(policy), flight.map_or(1, |flight| flight.units));
                match (used, flight) {
                    _ if policy.queueing != Queueing::PerBucket => {}
                    (Some(used), _) if used + units > rate.units() => {
                        self.exhausted(policy, evidence, flight, used, reset.is_some());
                    }
                    (_, Some(flight)) => self.surprised(policy, flight, used, wait),
                    (_, None) => {}
                }
                self.one_at_a_time_until = now + rate.span();
            }
        }
    }

    /// Takes what every mode needs from a reply. Returns the server's count, if it makes sense.
    fn read(&mut self, policy: &Policy, counts: Counts, flight: Option<Flight>) -> Option<i64> {
        let (now, before) = (self.clock, self.rate(policy));
        let units = flight.map_or(1, |flight| flight.units);
        // A token bucket may report its size as its limit, which says nothing about its rate.
        let size = policy.burst.filter(|_| policy.is_token_bucket()).unwrap_or(0);
        let limit = counts.limit.filter(|&limit| size == 0 || limit.abs_diff(size) > 1);
        // With no limit header, more remaining than the limit allows shows that it is higher.
        let implied = counts.remaining.and_then(|left| u32::try_from(i64::from(left) + units).ok());
        let known =
            if before.is_unlimited() { 0 } else { before.limit.max(size.saturating_add(1)) };
        self.limit = limit.or(implied.filter(|&limit| limit > known)).or(self.limit);
        // Where no limit is declared the window is a guess, which a later reset corrects.
        let reset = counts.reset.filter(|_| policy.rate.is_unlimited() && self.limit.is_some());
        let longer = reset.filter(|it| it.after - it.rounding > before.span() + before.transit());
        self.window = counts.window.or(longer.map(|reset| reset.after)).or(self.window);
        let rate = self.rate(policy);
        if rate != before {
            self.history.reading = None;
        }

        let remaining =
            counts.remaining.or(counts.used.map(|used| rate.limit.saturating_sub(used)));
        let remaining = remaining.map(i64::from);
        let pause = self.note_reset(rate, counts.reset);
        if remaining.is_some_and(|left| left < units) {
            let pause = match policy.queueing {
                Queueing::PerHost(pause) => pause,
                Queueing::PerBucket => pause.unwrap_or(rate.time_for(units)),
            };
            self.paused_until = self.paused_until.max(now + pause);
        }

        if let Some(flight) = &flight {
            self.spacing.land(self.accepted_rate(policy), flight, now);
            if let Some(left) = remaining.filter(|_| size > 0) {
                self.spacing.correct(Burst { size: size.into(), rate }, left, flight, now);
            }
        }
        let used = remaining.map(|left| rate.units() - left).filter(|&used| used >= 0 && size == 0);
        self.feedback = match used {
            Some(_) => Feedback::Count,
            None if counts.garbled => Feedback::Garbled,
            None => Feedback::Silence,
        };
        used.map(|used| used.max(units))
    }

    /// Returns how long to wait for the reset, if there is one.
    fn note_reset(&mut self, rate: Rate, reset: Option<Reset>) -> Option<Time> {
        let Reset { after, rounding } = reset?;
        // No rule holds a unit for longer than two windows, so a later reset is not believed.
        let after = after.min(2 * rate.span() + rounding);
        // A reset may mean one unit or all of them, so it earns one call.
        self.trial_at = self.trial_at.max(self.clock + after);
        if after - rounding <= rate.span() + rate.transit() {
            return Some(after.min(rate.span() + rate.transit()));
        }
        // Rounding does not explain it: the server's window is longer than we were told.
        self.frozen_until = self.trial_at;
        Some(after)
    }

    /// Enters a call that may not have been counted, or whose departure is forgotten. Its count can
    /// only be trusted to raise ours.
    pub(super) fn count_upwards(
        &mut self,
        policy: &Policy,
        flight: Option<Flight>,
        used: Option<i64>,
    ) {
        let unknown = used.map_or(0, |used| used - self.history.cap - self.flights.units());
        let units = unknown.max(flight.map_or(0, |flight| flight.units));
        self.history.record_unsure(self.rate(policy), units, self.clock);
    }

    /// Enters an admitted call whose reply said that `used` units are spent.
    fn count(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        flight: Flight,
        used: i64,
        counts: Counts,
    ) {
        let (now, rate) = (self.clock, self.rate(policy));
        let Flight { sent, began, units, .. } = flight;
        let ended = self.history.entered + units;
        let reading = Reading { sent, received: now, began, ended, units, used };
        let Some(last) = self.history.reading.filter(|_| policy.queueing == Queueing::PerBucket)
        else {
            self.one_at_a_time_until = 0;
            return self.history.restart_from(rate, reading);
        };

        // The least that was counted before this call left.
        let earlier = used - units - reading.overlap() - self.flights.units();
        let unseen = earlier - flight.expected;
        let in_order = reading.follows(&last);
        let judged = in_order && now - self.history.judged_at >= rate.span() / JUDGEMENTS;
        if in_order {
            self.one_at_a_time_until = 0;
        }
        if judged {
            let is_first_sighting = unseen > 0 && self.crowd.is_none();
            let ours = (!is_first_sighting).then(|| earlier - self.excused(rate, &last));
            self.judge(rate, evidence, &reading, ours, counts.reset);
            self.history.measure_trickle(rate, &last, &reading);
        }
        // A fall in the count stays to be found until a reading is judged.
        let replaces = judged || reading.is_first() || used > last.used;
        let elapsed = if replaces { now - last.received } else { 0 };
        self.watch_others(rate, evidence, unseen, elapsed);
        // A return can hide what others spent, which then counts for longer than the units it replaced.
        let may_hide = flight.expected < last.used || reading.returned_since(&last) > 0;
        let crowd = self.crowd.as_ref().filter(|_| may_hide);
        let hidden = crowd.map_or(0, |crowd| crowd.expected(rate, elapsed).min(earlier));
        self.history.record_unsure(rate, unseen.max(hidden), now);
        self.history.record_reading(rate, reading, replaces);
    }

    /// Tests the candidates. `ours` is the least that the history must explain.
    fn judge(
        &mut self,
        rate: Rate,
        evidence: &mut Evidence,
        reading: &Reading,
        ours: Option<i64>,
        reset: Option<Reset>,
    ) {
        let now = reading.received;
        self.history.judged_at = now;
        if now - reading.sent > rate.slow_reply() {
            return;
        }
        let (history, window) = (&self.history, rate.span());
        evidence.update(window, now, |findings| {
            findings.refute(now, |rules| rules.allowing(history, rate, reading));
            if let Some(ours) = ours {
                findings.prefer(now, |rules| rules.reaching(history, rate, reading, ours));
            }
            if let Some(Reset { after, rounding }) = reset {
                let (from, to) = (reading.sent + after - rounding, now + after + rounding);
                findings.prefer(now, |rules| rules.resetting(from, to, window));
            }
        });
    }

    /// Notes that a count held `unseen` units more than ours, `elapsed` after the one before.
    pub(super) fn watch_others(
        &mut self,
        rate: Rate,
        evidence: &mut Evidence,
        unseen: i64,
        elapsed: Time,
    ) {
        let now = self.clock;
        if self.crowd.is_none() && unseen > 0 {
            evidence.update(rate.span(), now, Findings::reconsider);
            let (ours, theirs) = self.history.log.iter().fold((0, 0), |(ours, theirs), batch| {
                (ours + batch.sure, theirs + batch.units - batch.sure)
            });
            self.crowd = Some(Crowd::new(rate, ours, theirs, now));
        }
        self.crowd.iter_mut().for_each(|crowd| crowd.watch(rate, unseen, elapsed, now));
    }

    /// How much of a count others may have spent since the `last` reading. It takes one unit more to
    /// speak against a rule.
    pub(super) fn excused(&self, rate: Rate, last: &Reading) -> i64 {
        self.crowd.as_ref().map_or(0, |crowd| crowd.at_most(rate, self.clock - last.sent) + 1)
    }
}
