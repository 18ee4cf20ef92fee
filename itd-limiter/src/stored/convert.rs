//! Between the limiter's records and their stored form.

use http::StatusCode;

use super::v1;
use crate::admission::{
    Census, Counters, Earmark, Fairness, Pause, Pauses, PolicyCounter, Record, Scout,
    SeparateCounter, Tally, TallyFlight, Waitlist, WaitlistEntry,
};
use crate::counter::{
    Backlog, Backlogs, Batch, Candidates, Counter, Evidence, Feedback, Findings, Flight, Flights,
    History, Lesson, Log, Neighbours, Opening, Phases, Reading, Refill, Spacing, Ticket,
};
use crate::time::Time;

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
    Earmark = Earmark { call = call, priority = priority, units = units, until = until, overtakes = overtakes }
    Neighbours = Crowd { units = units, span = span, last_seen = last_seen, credit = credit, free_refusals = advance }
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

impl From<Record> for v1::Record {
    fn from(record: Record) -> Self {
        let Record { expires, pauses, fairness, waitlist, counters, tally, evidence, census } =
            record;
        let waitlist = waitlist.0.into_iter();
        let waitlist =
            waitlist.map(|it| (it.process, it.priority, it.units, it.since, it.until - it.since));
        let Counters { main, last_reporter, separate, policies } = counters;
        let sides = separate.into_iter().map(|it| (it.operations, it.counter.into()));
        let policies = policies.into_iter().map(|it| (it.name, it.exempt, it.counter.into()));
        Self {
            expires,
            pause: pauses.current.map(Into::into),
            scout: pauses.scout.map(|scout| (scout.ticket.0, scout.sent)),
            overtakes: fairness.overtakes,
            earmarks: fairness.earmarks.into_iter().map(Into::into).collect(),
            pacer: main.map(|main| (*main).into()).unwrap_or_default(),
            witness: last_reporter,
            sides: sides.collect(),
            policies: policies.collect(),
            tally: tally.into(),
            evidence: evidence.0.into_iter().map(Into::into).collect(),
            waitlist: waitlist.collect(),
            census: v1::Census {
                since: census.since,
                current: split_bits(census.current),
                previous: split_bits(census.previous),
            },
        }
    }
}

impl From<v1::Record> for Record {
    fn from(stored: v1::Record) -> Self {
        let has_counter = stored.pacer != v1::Pacer::default();
        let separate = (stored.sides.into_iter())
            .map(|(operations, pacer)| SeparateCounter { operations, counter: pacer.into() });
        let policies = (stored.policies.into_iter()).map(|(name, exempt, pacer)| PolicyCounter {
            name,
            exempt,
            counter: pacer.into(),
        });
        let waitlist =
            stored.waitlist.into_iter().map(|(process, priority, units, since, span)| {
                WaitlistEntry { process, priority, units, since, until: since.saturating_add(span) }
            });
        Self {
            expires: stored.expires,
            pauses: Pauses {
                current: stored.pause.map(Into::into),
                scout: stored.scout.map(|(ticket, sent)| Scout { ticket: Ticket(ticket), sent }),
            },
            fairness: Fairness {
                overtakes: stored.overtakes,
                earmarks: stored.earmarks.into_iter().map(Into::into).collect(),
            },
            counters: Counters {
                main: has_counter.then(|| Box::new(stored.pacer.into())),
                last_reporter: stored.witness,
                separate: separate.collect(),
                policies: policies.collect(),
            },
            tally: stored.tally.into(),
            evidence: Evidence(stored.evidence.into_iter().map(Into::into).collect()),
            waitlist: Waitlist(waitlist.collect()),
            census: Census {
                since: stored.census.since,
                current: join_bits(stored.census.current),
                previous: join_bits(stored.census.previous),
            },
        }
    }
}

impl From<(Time, Pause)> for v1::Pause {
    fn from((from, Pause { length, status, code, needs_scout }): (Time, Pause)) -> Self {
        let status = (status != StatusCode::TOO_MANY_REQUESTS).then_some(status.as_u16());
        Self { from, length, code, status, needs_scout }
    }
}

impl From<v1::Pause> for (Time, Pause) {
    fn from(v1::Pause { from, length, code, status, needs_scout }: v1::Pause) -> Self {
        let status = status.and_then(|status| StatusCode::from_u16(status).ok());
        let status = status.unwrap_or(StatusCode::TOO_MANY_REQUESTS);
        (from, Pause { length, status, code, needs_scout })
    }
}

impl From<Tally> for v1::Tally {
    fn from(Tally { flying, ended }: Tally) -> Self {
        let mut more_requests: Vec<_> =
            flying.iter().map(|it| it.requests.saturating_sub(1)).collect();
        while more_requests.pop_if(|more| *more == 0).is_some() {}
        let flying = flying.into_iter().map(|it| (it.ticket.0, it.lease_end)).collect();
        Self { flying, ended, more_requests }
    }
}

impl From<v1::Tally> for Tally {
    fn from(v1::Tally { flying, ended, more_requests }: v1::Tally) -> Self {
        let more_requests = more_requests.into_iter().chain(std::iter::repeat(0));
        let flying = flying.into_iter().zip(more_requests).map(|((ticket, lease_end), more)| {
            TallyFlight { ticket: Ticket(ticket), requests: more.saturating_add(1), lease_end }
        });
        Self { flying: flying.collect(), ended }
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
            level_at: counter.spacing.level_at,
            shortfall: (counter.spacing.shortfall, counter.spacing.shortfall_at),
            found_unspent_at: counter.found_unspent_at,
            crowd: counter.neighbours.map(Into::into),
            lesson: counter.lesson.map(Into::into),
            backlogs: counter.backlogs.0.iter().map(|b| (b.process, b.units, b.until)).collect(),
            paused_until: counter.paused_until,
            slot: counter.smooth_at,
            wary_until: counter.one_at_a_time_until,
            trial_at: counter.trial_at,
            frozen_until: counter.nothing_returns_until,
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
            spacing: Spacing {
                full_at: stored.spacing.0,
                departed: stored.spacing.1,
                level_at: stored.level_at,
                shortfall: stored.shortfall.0,
                shortfall_at: stored.shortfall.1,
            },
            found_unspent_at: stored.found_unspent_at,
            neighbours: stored.crowd.map(Into::into),
            lesson: stored.lesson.filter(|lesson| lesson.hold > 0).map(Into::into),
            backlogs: Backlogs(
                backlogs.map(|(process, units, until)| Backlog { process, units, until }).collect(),
            ),
            paused_until: stored.paused_until,
            smooth_at: stored.slot,
            one_at_a_time_until: stored.wary_until,
            trial_at: stored.trial_at,
            nothing_returns_until: stored.frozen_until,
        }
    }
}

/// The charge of a flight that has none stored.
const ONE_UNIT: (i64, i64, Option<i64>) = (1, 0, None);

impl From<Flights> for v1::Flights {
    fn from(Flights { flights, last_sent }: Flights) -> Self {
        let parts = flights.into_iter().map(|flight| {
            let Flight {
                ticket,
                units,
                sent,
                lease_end,
                entered_before,
                expected,
                position,
                ahead,
            } = flight;
            let ticket = ticket.map(|ticket| ticket.0);
            ((ticket, sent, lease_end - sent, entered_before, expected), (units, position, ahead))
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
            let (ticket, sent, lease, entered_before, expected) = flight;
            let ticket = ticket.map(Ticket);
            let lease_end = sent.saturating_add(lease);
            Flight { ticket, units, sent, lease_end, entered_before, expected, position, ahead }
        });
        Self { flights: flights.collect(), last_sent }
    }
}

impl From<History> for v1::Ledger {
    fn from(history: History) -> Self {
        let mut before = 0;
        let log = history.log.0.into_iter().map(|Batch { first, last, units, sure }| {
            let step = last - before;
            before = last;
            [step, last - first, sure, units - sure]
        });
        let reading = history.reading.map(|reading| v1::Reading {
            sent: reading.sent,
            received: reading.received,
            began: reading.entered_before,
            ended: reading.entered_after,
            used: reading.used,
            units: (reading.units != 1).then_some(reading.units),
        });
        Self {
            log: log.collect(),
            refill: history.refill.0,
            opening: history.opening.map(Into::into),
            reading,
            drip: history.trickle,
            judged_at: history.judged_at,
            cap: history.most_used,
            unsettled: history.unsettled,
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
        let reading = stored.reading.map(|reading| Reading {
            sent: reading.sent,
            received: reading.received,
            entered_before: reading.began,
            entered_after: reading.ended,
            units: reading.units.unwrap_or(1),
            used: reading.used,
        });
        Self {
            log: Log(log.collect()),
            refill: Refill(stored.refill),
            opening: stored.opening.map(Into::into),
            reading,
            trickle: stored.drip,
            judged_at: stored.judged_at,
            most_used: stored.cap,
            unsettled: stored.unsettled,
            entered: stored.entered,
        }
    }
}

impl From<[u64; 2]> for Phases {
    fn from(halves: [u64; 2]) -> Self {
        Self(join_bits(halves))
    }
}

impl From<Phases> for [u64; 2] {
    fn from(Phases(cells): Phases) -> Self {
        split_bits(cells)
    }
}

fn join_bits([high, low]: [u64; 2]) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

fn split_bits(bits: u128) -> [u64; 2] {
    [(bits >> 64) as u64, bits as u64]
}
