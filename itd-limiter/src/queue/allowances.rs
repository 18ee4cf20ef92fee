//! The allowances that this process holds: when to apply for one, which calls may leave on it, and
//! what the records then hear of it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::admission::{
    Allowance, Application, Claim, Class, FEWEST_CALLS, Grant, Key, LONGEST_TERM, Report,
};
use crate::counter::{Outcome, Settlement, Ticket};
use crate::time::{Time, duration, millis};

/// A term lasts this many times as long as a round in the store takes. It is renewed halfway, so the
/// store then takes a tenth of the time.
const ROUNDS_IN_A_TERM: u32 = 20;
const SHORTEST_TERM: Time = 200;
/// An allowance holds this many times the calls that have lately left: twice for a whole term, and
/// twice again for a pace that rises.
const GROWTH: i64 = 4;
/// Each call looks through them all.
const MOST_OPEN: usize = 16;
/// The time of day may run ahead of a timer by this much. Beyond it, the machine has slept.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Allowances(Vec<Balance>);

/// One allowance, and what has been drawn on it.
struct Balance {
    class: Arc<Class>,
    allowance: Allowance,
    term: Duration,
    /// No later than the store's time at which it was given.
    began: Instant,
    given_at: SystemTime,
    is_open: bool,
    /// Once no call is out, it is reported with the next round, and by this time at the latest.
    report_by: Instant,
    calls: i64,
    flying: HashSet<Ticket>,
    last_end: Instant,
    /// For each counter: the units that were drawn, and the most that a reply showed as spent.
    drawn: Vec<i64>,
    used: Vec<i64>,
}

/// The term that suits a store whose rounds take this long.
fn term_for(round_time: Duration) -> Time {
    millis(round_time.saturating_mul(ROUNDS_IN_A_TERM)).clamp(SHORTEST_TERM, LONGEST_TERM)
}

impl Allowances {
    pub(super) fn has_open(&self) -> bool {
        self.0.iter().any(|balance| balance.is_open)
    }

    /// Closes those whose term is over.
    pub(super) fn expire(&mut self, now: Instant) {
        for balance in self.0.iter_mut().filter(|balance| balance.is_open) {
            let age = balance.given_at.elapsed().unwrap_or_default();
            if now >= balance.began + balance.term || age > balance.term + CLOCK_SLACK {
                balance.close(now);
            }
        }
    }

    /// Closes them all, and has them reported as soon as can be.
    pub(super) fn close_all(&mut self, now: Instant) {
        self.0.iter_mut().for_each(|balance| balance.close(now));
    }

    /// The same for those that hold some of this counter.
    pub(super) fn close_on(&mut self, counter: &Key, now: Instant) {
        for balance in &mut self.0 {
            if balance.class.target.keys().any(|key| key == counter) {
                balance.close(now);
            }
        }
    }

    /// Takes a call's units from an allowance, if one holds them.
    pub(super) fn draw(&mut self, claim: &Claim) -> Option<Grant> {
        let balance = self.0.iter_mut().find(|balance| balance.is_open_to(&claim.class))?;
        let units = exact_units(claim)?;
        if !balance.has_room_for(&units) {
            return None;
        }
        balance.drawn.iter_mut().zip(&units).for_each(|(drawn, units)| *drawn += units);
        balance.calls += 1;
        balance.flying.insert(claim.ticket);
        Some(Grant { ticket: claim.ticket, reserved: units, is_risked: false })
    }

    /// Notes that a call has ended. Returns whether an allowance will say all that its report does.
    /// If not, the records read it as that of a call whose units they have counted already.
    pub(super) fn absorb(&mut self, report: &Report) -> bool {
        let balance = self.0.iter_mut().find(|balance| balance.flying.contains(&report.ticket));
        let is_absorbed = balance.is_some_and(|balance| balance.note_end(report));
        if report.is_setback() {
            self.close_all(report.ended);
        }
        is_absorbed
    }

    /// The applications for a round: one for each allowance that is running out, and one for each
    /// target whose calls keep coming and are quickly answered.
    pub(super) fn applications(
        &self,
        reports: &[Report],
        claims: &[Claim],
        round_time: Duration,
        now: Instant,
    ) -> Vec<Application> {
        let term = term_for(round_time);
        let running_out = self.0.iter().filter(|balance| balance.is_running_out(now));
        let mut applications: Vec<_> = running_out.map(|it| it.renewal(term)).collect();
        let open = self.0.iter().filter(|balance| balance.is_open).count();
        let mut targets = HashSet::new();
        for claim in claims.iter().filter(|claim| targets.insert(&claim.class.target.key)) {
            let target = &claim.class.target;
            let is_held = self.0.iter().any(|balance| balance.is_open_to(&claim.class));
            let lately = self.calls_lately(reports, &claim.class, term);
            if let Some(units) = exact_units(claim)
                && !is_held
                && lately > 0
                && open + applications.len() < MOST_OPEN
            {
                let claimed = claims.iter().filter(|other| other.class.target == *target).count();
                applications.push(Application {
                    class: claim.class.clone(),
                    units,
                    calls: (GROWTH * (lately + claimed as i64)).max(FEWEST_CALLS),
                    waiting_calls: claim.waiting_calls,
                    term,
                });
            }
        }
        applications
    }

    /// Enters the answer to an application of a round that `began` then. The allowance before it
    /// closes even if none is given, as the reason may be another process's pause.
    pub(super) fn enter(
        &mut self,
        application: Application,
        allowance: Option<Allowance>,
        began: Instant,
    ) {
        let Application { class, units, term, .. } = application;
        for earlier in self.0.iter_mut().filter(|balance| balance.is_open_to(&class)) {
            earlier.is_open = false;
            // The next renewal can take it along.
            earlier.report_by =
                began + allowance.as_ref().map_or(Duration::ZERO, |_| duration(term));
        }
        self.0.extend(allowance.map(|allowance| Balance {
            class,
            allowance,
            term: duration(term),
            began,
            given_at: SystemTime::now(),
            is_open: true,
            report_by: began + duration(term),
            calls: 0,
            flying: HashSet::new(),
            last_end: began,
            drawn: vec![0; units.len()],
            used: vec![0; units.len()],
        }));
    }

    /// When a round is needed to report one, if nothing else happens.
    pub(super) fn next_report(&self) -> Option<Instant> {
        let idle = self.0.iter().filter(|balance| balance.flying.is_empty());
        idle.map(|balance| balance.report_by).min()
    }

    /// Takes out those that are closed and have no call out, as reports.
    pub(super) fn take_finished(&mut self) -> impl Iterator<Item = Report> {
        let is_finished = |balance: &mut Balance| !balance.is_open && balance.flying.is_empty();
        self.0.extract_if(.., is_finished).map(Balance::into_report)
    }

    /// How many calls of this class's target have ended since the last round, or left on an
    /// allowance. A call that outlasts a term would only hold up the allowance's report.
    fn calls_lately(&self, reports: &[Report], class: &Class, term: Time) -> i64 {
        let reported = reports.iter().filter(|report| report.class.target == class.target);
        let is_quick = |report: &&Report| {
            matches!(report.outcome(), Outcome::Admitted(_)) && report.settlements[0].age < term
        };
        let held = self.0.iter().filter(|balance| balance.class.target == class.target);
        reported.filter(is_quick).count() as i64 + held.map(|it| it.calls).sum::<i64>()
    }
}

impl Balance {
    fn is_open_to(&self, class: &Class) -> bool {
        self.is_open && self.class.target == class.target
    }

    fn has_room_for(&self, units: &[i64]) -> bool {
        let Allowance { grant, most_at_once, .. } = &self.allowance;
        let left = grant.reserved.iter().zip(&self.drawn).map(|(reserved, drawn)| reserved - drawn);
        left.zip(units).all(|(left, &units)| units <= left)
            && (self.flying.len() as i64) < *most_at_once
    }

    fn close(&mut self, now: Instant) {
        self.is_open = false;
        self.report_by = self.report_by.min(now);
    }

    /// Whether it is in use, and half of its term or of its units is gone.
    fn is_running_out(&self, now: Instant) -> bool {
        let mut units = self.drawn.iter().zip(&self.allowance.grant.reserved);
        let is_half_gone = now >= self.began + self.term / 2
            || units.any(|(drawn, reserved)| 2 * drawn >= *reserved);
        self.is_open && GROWTH * self.calls >= FEWEST_CALLS && is_half_gone
    }

    fn renewal(&self, term: Time) -> Application {
        Application {
            class: self.class.clone(),
            units: self.drawn.iter().map(|drawn| (drawn / self.calls).max(1)).collect(),
            calls: GROWTH * self.calls,
            waiting_calls: 0,
            term,
        }
    }

    /// Returns whether the call ended as foreseen. If not, the allowance closes.
    fn note_end(&mut self, report: &Report) -> bool {
        self.flying.remove(&report.ticket);
        self.last_end = report.ended;
        let mut is_foreseen =
            report.moved.is_none() && report.pause.is_none() && report.policies.len() <= 1;
        for (index, settlement) in report.settlements.iter().enumerate() {
            is_foreseen &= self.note_settlement(index, settlement);
        }
        if !is_foreseen {
            self.close(report.ended);
        }
        is_foreseen
    }

    fn note_settlement(&mut self, index: usize, settlement: &Settlement) -> bool {
        let Settlement { outcome, reserved, cost, .. } = *settlement;
        let rate = self.allowance.rates.get(index).copied();
        if let Some(rate) = rate {
            self.used[index] = self.used[index].max(outcome.counts().spent(rate));
        }
        match outcome {
            _ if cost != reserved => return false,
            Outcome::Uncounted => self.drawn[index] -= reserved,
            Outcome::Lost => {}
            Outcome::Admitted(counts) => return rate.is_none_or(|rate| counts.confirm_spare(rate)),
            _ => return false,
        }
        true
    }

    fn into_report(self) -> Report {
        let mut report =
            Report::new(self.class, &self.allowance.grant, Outcome::Uncounted, self.last_end);
        let age = millis(self.last_end.saturating_duration_since(self.began));
        let sums = self.drawn.into_iter().zip(self.used);
        for (settlement, (cost, used)) in report.settlements.iter_mut().zip(sums) {
            *settlement =
                Settlement { outcome: Outcome::Summed { used }, cost, age, ..*settlement };
        }
        report
    }
}

/// What a call costs each counter, unless only its reply can tell.
fn exact_units(claim: &Claim) -> Option<Box<[i64]>> {
    claim.asks.iter().map(|ask| (!ask.is_estimate).then_some(ask.units.max(1))).collect()
}
