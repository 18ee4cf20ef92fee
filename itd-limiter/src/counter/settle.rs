//! What the end of a call changes.

use super::{Counter, Counts, Evidence, Flight, Policy, Ticket};
use crate::time::Time;

/// What became of a call, as one of its counters sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// It never left, or was not counted here, so what it reserved is given back.
    Uncounted,
    /// It left and no reply came.
    Lost,
    Admitted(Counts),
    /// It was admitted, and its true cost will be known when its stream has ended.
    StreamBegan(Counts),
    StreamEnded,
    /// This counter refused it, perhaps naming a wait.
    Refused(Counts, Option<Time>),
    /// Another limit refused it, before or after this counter counted it.
    RefusedElsewhere(Counts),
    /// The server keeps refusing this one call and admits the others, so the pace is not the cause.
    RefusedAlone(Counts),
    /// It was an allowance, and its cost is that of all its calls.
    Summed {
        /// The most that their replies showed as spent.
        used: i64,
    },
}

impl Outcome {
    pub(crate) fn counts(self) -> Counts {
        match self {
            Self::Uncounted | Self::Lost | Self::StreamEnded | Self::Summed { .. } => {
                Counts::default()
            }
            Self::Admitted(counts)
            | Self::StreamBegan(counts)
            | Self::Refused(counts, _)
            | Self::RefusedElsewhere(counts)
            | Self::RefusedAlone(counts) => counts,
        }
    }

    /// The same outcome for a counter with other counts.
    pub(crate) fn with_counts(self, counts: Counts) -> Self {
        match self {
            Self::Uncounted | Self::Lost | Self::StreamEnded | Self::Summed { .. } => self,
            Self::Admitted(_) => Self::Admitted(counts),
            Self::StreamBegan(_) => Self::StreamBegan(counts),
            Self::Refused(_, wait) => Self::Refused(counts, wait),
            Self::RefusedElsewhere(_) => Self::RefusedElsewhere(counts),
            Self::RefusedAlone(_) => Self::RefusedAlone(counts),
        }
    }
}

/// What a counter is told when a call has ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settlement {
    pub outcome: Outcome,
    pub reserved: i64,
    /// What the call has truly cost. Unless its reply says otherwise, that is what it reserved.
    pub cost: i64,
    /// How long ago it left. The counter may have forgotten that, as a lease can be short.
    pub age: Time,
    /// How long ago it ended. A busy store may hear of that seconds late.
    pub lateness: Time,
}

impl Counter {
    /// Records what became of a call. The counts of an unknown ticket are still read.
    pub(crate) fn settle(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        ticket: Ticket,
        settlement: Settlement,
        now: Time,
    ) {
        let now = self.advance(policy, now);
        let sent = now - settlement.age;
        if settlement.cost != settlement.reserved {
            self.correct_cost(policy, ticket, settlement, sent);
        }
        let flight = self.flights.take(ticket);
        let sent = flight.map_or(sent, |flight| flight.sent);
        let call = EndedCall { flight, sent, ended: (now - settlement.lateness).max(sent) };
        match settlement.outcome {
            Outcome::Uncounted => self.refund(policy, flight),
            Outcome::Lost => self.abandon(policy, flight),
            Outcome::Admitted(counts) => self.admitted(policy, evidence, call, counts),
            Outcome::StreamBegan(counts) => {
                // The count may hold any part of its cost.
                self.history.record_unsure(self.rate(policy), call.units(), now);
                self.admitted(policy, evidence, call.free(), counts);
                self.history.unsettled += settlement.reserved;
            }
            Outcome::StreamEnded => {
                self.history.unsettled = (self.history.unsettled - settlement.reserved).max(0);
            }
            Outcome::Refused(counts, wait) => self.refused(policy, evidence, call, counts, wait),
            Outcome::RefusedElsewhere(counts) => self.perhaps_counted(policy, call, counts),
            Outcome::Summed { used } => self.enter_sum(policy, call, used),
            Outcome::RefusedAlone(counts) => {
                // Its earlier refusals were taken for a sign to slow down.
                self.lesson = None;
                self.one_at_a_time_until = 0;
                self.perhaps_counted(policy, call, counts);
            }
        }
    }

    /// Charges a call what it cost beyond what it reserved, or gives back the difference.
    fn correct_cost(
        &mut self,
        policy: &Policy,
        ticket: Ticket,
        settlement: Settlement,
        sent: Time,
    ) {
        let more = settlement.cost - settlement.reserved;
        let rate = self.rate(policy);
        if self.flights.resize(ticket, more) {
            self.spacing.departed += more;
        } else if more > 0 {
            self.history.record_unsure(rate, more, self.clock);
        } else if self.clock - sent < rate.window_ms() {
            self.history.give_back(-more, sent);
        }
        let was_counted = matches!(settlement.outcome, Outcome::Admitted(_) | Outcome::StreamEnded);
        let shown = if was_counted { self.spacing.explain_shortfall(more, sent) } else { 0 };
        self.spacing.charge(self.accepted_rate(policy), more - shown, &self.flights, self.clock);
    }

    fn refund(&mut self, policy: &Policy, flight: Option<Flight>) {
        let Some(flight) = flight else { return };
        self.refund_token(policy, &flight);
        let period = self.rate(policy).micros_for(flight.units);
        self.smooth_at = self.smooth_at.map(|at| at - period);
    }

    pub(super) fn refund_token(&mut self, policy: &Policy, flight: &Flight) {
        self.flights.undo(flight);
        self.spacing.refund(self.accepted_rate(policy), flight);
    }

    fn abandon(&mut self, policy: &Policy, flight: Option<Flight>) {
        if let Some(flight) = flight {
            self.flights.abandon(flight, self.clock + self.rate(policy).transit());
        }
    }

    fn admitted(
        &mut self,
        policy: &Policy,
        evidence: &mut Evidence,
        call: EndedCall,
        counts: Counts,
    ) {
        if let Some(lesson) = &mut self.lesson {
            lesson.untried = false;
        }
        match (self.note_counts(policy, call, counts), call.flight) {
            (Some(used), Some(flight)) => {
                self.observe(policy, evidence, flight, call.ended, used, counts.reset)
            }
            // Where every reply outlasts its lease, no better count will come.
            (Some(used), None) if self.history.reading.is_none() => {
                let used = used + self.history.log.units_since(call.sent);
                self.history.restart_from_count(self.rate(policy), used, call.sent, self.clock);
            }
            (used, _) => self.raise_count(policy, call, used),
        }
    }

    fn perhaps_counted(&mut self, policy: &Policy, call: EndedCall, counts: Counts) {
        let used = self.note_counts(policy, call, counts);
        self.raise_count(policy, call, used);
    }

    /// Enters a call that may not have been counted, or whose departure is forgotten. Its count can
    /// only be trusted to raise ours.
    pub(super) fn raise_count(&mut self, policy: &Policy, call: EndedCall, used: Option<i64>) {
        let unknown = used.map_or(0, |used| used - self.history.most_used - self.flights.units());
        self.history.record_unsure(self.rate(policy), unknown.max(call.units()), call.ended);
    }
}

#[derive(Clone, Copy)]
pub(super) struct EndedCall {
    /// Absent if its lease has run out, and it has been entered as lost.
    pub flight: Option<Flight>,
    pub sent: Time,
    pub ended: Time,
}

impl EndedCall {
    /// The units that have yet to be entered.
    pub(super) fn units(self) -> i64 {
        self.flight.map_or(0, |flight| flight.units)
    }

    /// The same call, with its units accounted for.
    pub(super) fn free(self) -> Self {
        Self { flight: self.flight.map(|flight| Flight { units: 0, ..flight }), ..self }
    }
}
