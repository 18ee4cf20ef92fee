//! Between the limiter's records and their stored form.

use http::StatusCode;

use super::v1;
use crate::admission::{AnyRecord, Counters, Kind, Pause, Record, SideCounter, Tally};
use crate::counter::{
    Backlog, Backlogs, Batch, Candidates, Counter, Crowd, Evidence, Feedback, Findings, Flight,
    Flights, History, Lesson, Log, Opening, Phases, Reading, Refill, Spacing, Ticket,
};

/// Converts both ways between two structs whose fields pair up, each written `ours = stored`.
macro_rules! paired {
    ($($ours:ident = $stored:ident { $($field:ident = $name:ident),* })*) => {$(
        impl From<$ours> for v1::$stored {
            fn from(ours: $ours) -> Self {
                Self { $($name: ours.$field.into()),* }
            }
        }

        impl From<v1::$stored> for $ours {
            fn from(stored: v1::$stored) -> Self {
                Self { $($field: stored.$name.into()),* }
            }
        }
    )*};
}

paired! {
    Opening = Opening { from = from, to = to, shown_by = shown_by }
    Crowd = Crowd { units = units, span = span, last_seen = last_seen, credit = credit }
    Lesson = Lesson {
        burst = burst, limit = limit, since = since, eases_after = hold, eased = eased, untried = untried
    }
    Findings = Findings {
        window = window, possible = possible, likely = likely, as_of = as_of,
        ignore_until = deaf_until, doubted_start = doubted_start
    }
    Candidates = Rules {
        fixed = fixed, aligned = aligned, weighted = weighted, sliding = sliding, token = token
    }
}

impl From<AnyRecord> for v1::Record {
    fn from(record: AnyRecord) -> Self {
        fn common<T>(Record { state, expires, pause, overtakes }: Record<T>) -> (T, v1::Record) {
            let pause = pause.map(|(from, Pause { length, status, code })| {
                let status = (status != StatusCode::TOO_MANY_REQUESTS).then_some(status.as_u16());
                v1::Pause { from, length, code, status }
            });
            (state, v1::Record { expires, pause, overtakes, ..v1::Record::default() })
        }
        match record {
            AnyRecord::Bucket(record) => {
                let (Counters { main, witness, sides }, stored) = common(*record);
                let sides = sides.into_iter().map(|side| (side.operations, side.counter.into()));
                Self { pacer: main.into(), witness, sides: sides.collect(), ..stored }
            }
            AnyRecord::Ceiling(record) => {
                let (Tally { flying, ended }, stored) = common(record);
                let flying = flying.into_iter().map(|(ticket, until)| (ticket.0, until)).collect();
                Self { tally: v1::Tally { flying, ended }, ..stored }
            }
            AnyRecord::Rule(record) => {
                let (Evidence(findings), stored) = common(record);
                Self { evidence: findings.into_iter().map(Into::into).collect(), ..stored }
            }
        }
    }
}

impl v1::Record {
    pub(super) fn into_kind(self, kind: Kind) -> AnyRecord {
        let Self { expires, pause, overtakes, pacer, witness, sides, tally, evidence } = self;
        let pause = pause.map(|v1::Pause { from, length, code, status }| {
            let status = status.and_then(|status| StatusCode::from_u16(status).ok());
            (from, Pause { length, status: status.unwrap_or(StatusCode::TOO_MANY_REQUESTS), code })
        });
        match kind {
            Kind::Bucket => {
                let sides = (sides.into_iter())
                    .map(|(operations, pacer)| SideCounter { operations, counter: pacer.into() });
                let state = Counters { main: pacer.into(), witness, sides: sides.collect() };
                AnyRecord::Bucket(Box::new(Record { state, expires, pause, overtakes }))
            }
            Kind::Ceiling => {
                let flying =
                    tally.flying.into_iter().map(|(ticket, until)| (Ticket(ticket), until));
                let state = Tally { flying: flying.collect(), ended: tally.ended };
                AnyRecord::Ceiling(Record { state, expires, pause, overtakes })
            }
            Kind::Rule => {
                let state = Evidence(evidence.into_iter().map(Into::into).collect());
                AnyRecord::Rule(Record { state, expires, pause, overtakes })
            }
        }
    }
}

impl From<Counter> for v1::Pacer {
    fn from(counter: Counter) -> Self {
        Self {
            limit: counter.limit,
            window: counter.window,
            silent: counter.feedback != Feedback::Count,
            garbled: counter.feedback == Feedback::Garbled,
            clock: counter.clock,
            flights: counter.flights.into(),
            ledger: counter.history.into(),
            spacing: (counter.spacing.full_at, counter.spacing.departed),
            crowd: counter.crowd.map(Into::into),
            lesson: counter.lesson.map(Into::into),
            backlogs: counter.backlogs.0.iter().map(|b| (b.process, b.units, b.until)).collect(),
            paused_until: counter.paused_until,
            slot: counter.smooth_at,
            wary_until: counter.one_at_a_time_until,
            trial_at: counter.trial_at,
            frozen_until: counter.frozen_until,
        }
    }
}

impl From<v1::Pacer> for Counter {
    fn from(stored: v1::Pacer) -> Self {
        let backlogs = stored.backlogs.into_iter();
        Self {
            limit: stored.limit,
            window: stored.window,
            feedback: match (stored.silent, stored.garbled) {
                (false, _) => Feedback::Count,
                (true, false) => Feedback::Silence,
                (true, true) => Feedback::Garbled,
            },
            clock: stored.clock,
            flights: stored.flights.into(),
            history: stored.ledger.into(),
            spacing: Spacing { full_at: stored.spacing.0, departed: stored.spacing.1 },
            crowd: stored.crowd.map(Into::into),
            lesson: stored.lesson.filter(|lesson| lesson.hold > 0).map(Into::into),
            backlogs: Backlogs(
                backlogs.map(|(process, units, until)| Backlog { process, units, until }).collect(),
            ),
            paused_until: stored.paused_until,
            smooth_at: stored.slot,
            one_at_a_time_until: stored.wary_until,
            trial_at: stored.trial_at,
            frozen_until: stored.frozen_until,
        }
    }
}

/// The charge of a flight that has none stored.
const ONE_UNIT: (i64, i64, Option<i64>) = (1, 0, None);

impl From<Flights> for v1::Flights {
    fn from(Flights { flights, last_sent }: Flights) -> Self {
        let parts = flights.into_iter().map(|flight| {
            let Flight { ticket, units, sent, lease_end, began, expected, position, ahead } =
                flight;
            let ticket = ticket.map(|ticket| ticket.0);
            ((ticket, sent, lease_end - sent, began, expected), (units, position, ahead))
        });
        let (flights, mut charges): (_, Vec<_>) = parts.unzip();
        while charges.pop_if(|last| *last == ONE_UNIT).is_some() {}
        Self { flights, last_sent, charges }
    }
}

impl From<v1::Flights> for Flights {
    fn from(v1::Flights { flights, last_sent, charges }: v1::Flights) -> Self {
        let charges = charges.into_iter().chain(std::iter::repeat(ONE_UNIT));
        let flights = flights.into_iter().zip(charges).map(|(flight, (units, position, ahead))| {
            let (ticket, sent, lease, began, expected) = flight;
            let (ticket, lease_end) = (ticket.map(Ticket), sent.saturating_add(lease));
            Flight { ticket, units, sent, lease_end, began, expected, position, ahead }
        });
        Self { flights: flights.collect(), last_sent }
    }
}

impl From<History> for v1::Ledger {
    fn from(history: History) -> Self {
        let mut before = 0;
        let log = history.log.0.into_iter().map(|Batch { first, last, units, sure }| {
            [last - std::mem::replace(&mut before, last), last - first, sure, units - sure]
        });
        let reading =
            history.reading.map(|Reading { sent, received, began, ended, units, used }| {
                v1::Reading {
                    sent,
                    received,
                    began,
                    ended,
                    used,
                    units: (units != 1).then_some(units),
                }
            });
        Self {
            log: log.collect(),
            refill: history.refill.0,
            opening: history.opening.map(Into::into),
            reading,
            drip: history.trickle,
            judged_at: history.judged_at,
            cap: history.cap,
            entered: history.entered,
        }
    }
}

impl From<v1::Ledger> for History {
    fn from(stored: v1::Ledger) -> Self {
        let mut last = 0_i64;
        let log = stored.log.into_iter().map(|[step, span, sure, unsure]| {
            last = last.saturating_add(step);
            Batch {
                first: last.saturating_sub(span),
                last,
                units: sure.saturating_add(unsure),
                sure,
            }
        });
        let reading =
            stored.reading.map(|v1::Reading { sent, received, began, ended, used, units }| {
                Reading { sent, received, began, ended, units: units.unwrap_or(1), used }
            });
        Self {
            log: Log(log.collect()),
            refill: Refill(stored.refill),
            opening: stored.opening.map(Into::into),
            reading,
            trickle: stored.drip,
            judged_at: stored.judged_at,
            cap: stored.cap,
            entered: stored.entered,
        }
    }
}

impl From<[u64; 2]> for Phases {
    fn from([high, low]: [u64; 2]) -> Self {
        Self(u128::from(high) << 64 | u128::from(low))
    }
}

impl From<Phases> for [u64; 2] {
    fn from(Phases(cells): Phases) -> Self {
        [(cells >> 64) as u64, cells as u64]
    }
}
