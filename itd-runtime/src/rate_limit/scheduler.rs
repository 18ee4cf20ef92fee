//! Which waiting call is next. Within a bucket calls go in order of arrival, and a host's buckets
//! take turns, so that a busy one starves no other.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::ledger::{Ask, Reach, Report, Wait};
use super::queue::{Gate, Queue, Turn, Waiter};
use super::route::{Key, Route, Rules};
use super::view::{BucketState, RateLimitEvent, WaitReason};
use crate::pacer::{Outcome, Ticket};
use crate::time::after;

pub(super) struct Scheduler {
    id: u32,
    hosts: Vec<Host>,
    pub queues: HashMap<Key, Queue>,
    alarms: BTreeSet<(Instant, Key)>,
    concurrency: usize,
    gap: Duration,
    /// Ended calls that the ledger has yet to hear of.
    pub reports: Vec<Report>,
    /// What the listener has yet to hear of; it is called with no lock held.
    pub events: Vec<RateLimitEvent>,
}

#[derive(Default)]
struct Host {
    /// The queues that may have a call ready.
    rota: VecDeque<Key>,
    flying: usize,
    gate: Gate,
}

impl Scheduler {
    pub(super) fn new(rules: &Rules) -> Self {
        Self {
            id: fastrand::u32(..),
            hosts: rules.hosts.iter().map(|_| Host::default()).collect(),
            queues: HashMap::new(),
            alarms: BTreeSet::new(),
            concurrency: rules.options.concurrency,
            gap: rules.gap,
            reports: Vec::new(),
            events: Vec::new(),
        }
    }

    pub(super) fn join(
        &mut self,
        route: Route,
        turn: Turn,
        waiter: Waiter,
        now: Instant,
    ) -> Arc<Route> {
        let route = Arc::new(route);
        let queue = self.queues.entry(route.key.clone());
        let queue = queue.or_insert_with(|| Queue::new(route.clone(), now));
        queue.last_used = now;
        let route = queue.push(route, turn, waiter);
        self.enlist(&route.key);
        route
    }

    /// Takes out a call that is still waiting.
    pub(super) fn leave(&mut self, route: &Route, turn: Turn) -> Option<Waiter> {
        self.queues.get_mut(&route.key)?.remove(route, turn)
    }

    /// Frees the slots of a call that was let go.
    pub(super) fn release(&mut self, report: Report, now: Instant) {
        let route = report.route.clone();
        self.hosts[route.host].flying -= 1;
        if let Some(queue) = self.queues.get_mut(&route.key) {
            queue.flying -= 1;
            queue.last_used = now;
            // Any ending may change what the counter allows.
            queue.gate.closed_until = None;
            if let Outcome::Admitted(headers) | Outcome::Refused(headers) = report.outcome {
                queue.limit = headers.limit.or(queue.limit);
                queue.remaining = headers.remaining.or(queue.remaining);
            }
        }
        self.enlist(&route.key);
        self.report(report);
    }

    /// Makes every held call ask again.
    pub(super) fn reopen(&mut self) {
        self.hosts.iter_mut().for_each(|host| host.gate.closed_until = None);
        for (_, key) in std::mem::take(&mut self.alarms) {
            if let Some(queue) = self.queues.get_mut(&key) {
                (queue.alarm, queue.gate.closed_until) = (None, None);
                queue.lanes.iter_mut().for_each(|lane| lane.gate.closed_until = None);
            }
            self.enlist(&key);
        }
    }

    /// The next call that has slots. It must be [answered](Self::answer) before another is taken.
    pub(super) fn next_ask(&mut self, now: Instant) -> Option<Ask> {
        while self.alarms.first().is_some_and(|(at, _)| *at <= now)
            && let Some((_, key)) = self.alarms.pop_first()
        {
            self.enlist(&key);
        }
        for host in 0..self.hosts.len() {
            while let Some(ask) = self.next_on(host, now) {
                let starts = [
                    (Reach::Bucket, self.queues.get(&ask.route.key)?.gate.next_start),
                    (Reach::Host, self.hosts[host].gate.next_start),
                ];
                let early = starts.into_iter().find_map(|(reach, at)| {
                    Some(Wait::new(reach, WaitReason::Rps, at.filter(|&at| at > now)? - now))
                });
                match early {
                    Some(wait) => self.hold(&ask.route, &wait, now),
                    None => return Some(ask),
                }
            }
        }
        None
    }

    pub(super) fn answer(&mut self, ask: Ask, verdict: Result<(), Wait>, now: Instant) {
        let Ask { route, ticket, .. } = ask;
        match verdict {
            Err(wait) => self.hold(&route, &wait, now),
            Ok(()) if self.let_go(&route, ticket, now).is_some() => {}
            // The lane emptied while a store was being asked.
            Ok(()) => self.report(Report { route, ticket, outcome: Outcome::Unsent, pause: None }),
        }
    }

    /// When [`next_ask`](Self::next_ask) may next have something, if nothing else happens.
    pub(super) fn next_alarm(&self, now: Instant) -> Option<Instant> {
        let hosts = self.hosts.iter().filter(|host| !host.rota.is_empty());
        let gates = hosts.filter_map(|host| host.gate.closed_until).filter(|&at| at > now);
        gates.chain(self.alarms.first().map(|(at, _)| *at)).min()
    }

    /// Forgets the idle queues of path parameters, which would otherwise pile up.
    pub(super) fn sweep(&mut self, now: Instant) {
        self.queues.retain(|_, queue| {
            let recent = after(queue.last_used, queue.route.bucket.window) > now;
            queue.route.params.is_none()
                || recent
                || queue.flying + queue.waiting() > 0
                || queue.listed
        });
        self.queues.shrink_to_fit();
        self.hosts.iter_mut().for_each(|host| host.rota.shrink_to_fit());
    }

    pub(super) fn state(&self, rules: &Rules, now: Instant) -> Vec<BucketState> {
        let state = |queue: &Queue| BucketState {
            destination: rules.hosts[queue.route.host].url.clone(),
            host: rules.api.hosts[queue.route.host].name,
            bucket: queue.route.bucket.name.clone(),
            key: queue.route.params.clone(),
            limit: queue.limit,
            remaining: queue.remaining,
            active: queue.active(now),
            pending: queue.flying + queue.waiting() - queue.active(now),
        };
        self.queues.values().map(state).collect()
    }

    fn report(&mut self, report: Report) {
        // A refund may free a ceiling that holds calls of any bucket.
        if report.outcome == Outcome::Unsent && !report.route.ceilings.is_empty() {
            self.reopen();
        }
        self.reports.push(report);
    }

    fn enlist(&mut self, key: &Key) {
        if let Some(queue) = self.queues.get_mut(key)
            && !queue.lanes.is_empty()
            && !std::mem::replace(&mut queue.listed, true)
        {
            self.hosts[queue.route.host].rota.push_back(key.clone());
        }
    }

    fn next_on(&mut self, host: usize, now: Instant) -> Option<Ask> {
        let host = &mut self.hosts[host];
        if host.flying >= self.concurrency || !host.gate.is_open(now) {
            return None;
        }
        loop {
            let queue = self.queues.get_mut(host.rota.front()?)?;
            if let Some(lane) = queue.next(now) {
                return Some(Ask {
                    route: lane.route.clone(),
                    ticket: Ticket(fastrand::u64(1..1 << 48)),
                    lease: lane.first()?.1.timeout,
                    backlog: queue.backlog(now),
                    process: self.id,
                });
            }
            let key = host.rota.pop_front()?;
            queue.listed = false;
            if let Some(earlier) = queue.alarm.take() {
                self.alarms.remove(&(earlier, key.clone()));
            }
            queue.alarm = queue.opens_at(now);
            self.alarms.extend(queue.alarm.map(|at| (at, key)));
        }
    }

    fn let_go(&mut self, route: &Route, ticket: Ticket, now: Instant) -> Option<()> {
        let (queue, host) = (self.queues.get_mut(&route.key)?, &mut self.hosts[route.host]);
        let (turn, _) = queue.lane(route)?.first()?;
        queue.remove(route, turn)?.answer.send(Ok(ticket)).ok()?;
        queue.flying += 1;
        queue.gate.next_start = Some(after(now, route.bucket.gap));
        host.flying += 1;
        host.gate.next_start = Some(after(now, self.gap));
        host.rota.rotate_left(host.rota.len().min(1));
        Some(())
    }

    fn hold(&mut self, route: &Route, wait: &Wait, now: Instant) {
        let host = &mut self.hosts[route.host];
        let Some(queue) = self.queues.get_mut(&route.key) else { return };
        let first = queue.lane(route).and_then(|lane| lane.first());
        let Some((turn, operation)) = first.map(|(turn, waiter)| (turn, waiter.operation)) else {
            return;
        };
        let gate = match (wait.reach, queue.lane(route)) {
            (Reach::Lane, Some(lane)) => &mut lane.gate,
            (Reach::Host, _) => &mut host.gate,
            _ => &mut queue.gate,
        };
        gate.closed_until = Some(after(now, wait.recheck));
        let said = Some((turn, wait.reason));
        if !wait.delay.is_zero() && std::mem::replace(&mut gate.announced, said) != said {
            let (bucket, reason, delay) = (route.bucket.name.clone(), wait.reason, wait.delay);
            self.events.push(RateLimitEvent::Wait { operation, bucket, reason, delay });
        }

        let until = after(now, wait.delay);
        match wait.reach {
            _ if wait.tentative => {}
            Reach::Lane => queue.give_up(Some(route), wait, until),
            Reach::Bucket => queue.give_up(None, wait, until),
            Reach::Host => {
                for key in &host.rota {
                    self.queues.entry(key.clone()).and_modify(|q| q.give_up(None, wait, until));
                }
            }
        }
    }
}
