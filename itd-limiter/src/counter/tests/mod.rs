//! A counter against scripted replies. `itd-mock` runs the whole client against real counters.

mod adaptive;
mod bounds;
mod modes;
mod rules;

use super::*;

/// Neither on a minute nor near one.
const START: Time = 1_800_000_020_000;
const WINDOW: Time = 60_000;

fn demand(backlog: i64) -> Demand {
    Demand { units: 1, backlog, priority: Priority::Normal }
}

struct Bench {
    policy: Policy,
    counter: Counter,
    evidence: Evidence,
    now: Time,
    tickets: u64,
}

impl Bench {
    fn new(pacing: Pacing, limit: u32) -> Self {
        let policy = Policy {
            pacing,
            queueing: Queueing::PerBucket,
            rate: Rate::new(limit, duration(WINDOW)),
            burst: None,
            reads_counts: true,
            guesses_window: false,
            starts_slowly: false,
            counting: None,
            window_start: None,
        };
        let (counter, evidence) = Default::default();
        Self { policy, counter, evidence, now: START, tickets: 0 }
    }

    fn declared(counting: Counting, limit: u32) -> Self {
        let mut bench = Self::new(Pacing::Adaptive, limit);
        bench.policy.counting = Some(counting);
        bench
    }

    fn ask(&mut self, backlog: i64) -> Departure {
        self.counter.departure(&self.policy, &self.evidence, demand(backlog), self.now)
    }

    /// The wait of the first of `backlog` calls, in whole seconds.
    #[track_caller]
    fn wait(&mut self, backlog: i64) -> Time {
        match self.ask(backlog) {
            Departure::Now => 0,
            Departure::At(at) => (at - self.now + 500) / 1000,
            Departure::AfterReply(_) => panic!("waits for a reply"),
        }
    }

    fn waits_for_reply(&mut self) -> bool {
        matches!(self.ask(1), Departure::AfterReply(_))
    }

    /// Sends a call as soon as it may leave.
    #[track_caller]
    fn send_later(&mut self, backlog: i64) -> Ticket {
        if let Departure::At(at) = self.ask(backlog) {
            self.now = at;
        }
        assert_eq!(self.ask(backlog), Departure::Now);
        self.tickets += 1;
        self.counter.reserve(&self.policy, Ticket(self.tickets), 1, 30_000, self.now);
        Ticket(self.tickets)
    }

    #[track_caller]
    fn send(&mut self) -> Ticket {
        assert_eq!(self.ask(1), Departure::Now);
        self.send_later(1)
    }

    fn settle(&mut self, ticket: Ticket, outcome: Outcome) {
        let settlement = Settlement { outcome, reserved: 1, cost: 1, age: 0, lateness: 0 };
        self.counter.settle(&self.policy, &mut self.evidence, ticket, settlement, self.now);
    }

    fn left(&self, remaining: u32) -> Counts {
        Counts {
            limit: Some(self.policy.rate.limit),
            remaining: Some(remaining),
            ..Counts::default()
        }
    }

    fn reply(&mut self, ticket: Ticket, remaining: u32) {
        self.settle(ticket, Outcome::Admitted(self.left(remaining)));
    }

    /// One call after another, with these values of `remaining`.
    #[track_caller]
    fn calls(&mut self, remaining: impl IntoIterator<Item = u32>) {
        for remaining in remaining {
            let ticket = self.send();
            self.reply(ticket, remaining);
        }
    }

    #[track_caller]
    fn call(&mut self, outcome: Outcome) {
        let ticket = self.send();
        self.settle(ticket, outcome);
    }

    fn available(&self) -> u32 {
        self.counter.available(&self.policy, &self.evidence, self.now)
    }

    fn estimate(&self, calls: i64) -> Time {
        (self.counter.estimate(&self.policy, &self.evidence, demand(calls), self.now).at_most + 500)
            / 1000
    }
}
