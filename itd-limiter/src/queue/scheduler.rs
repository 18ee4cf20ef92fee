//! Which waiting calls are next. Higher priorities go first. Within one, a bucket's calls go in order
//! of arrival, and a host's buckets take turns, so that a busy one starves no other.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::lanes::{Answer, Gate, Queue, Waiter};
use crate::admission::{
    Claim, Class, Decision, Extent, Hold, Key, Place, Report, Round, Targets, Verdict,
};
use crate::counter::Outcome;
use crate::reply::PAGES_OF_A_BAN;
use crate::time::after;
use crate::{Event, Host, Priority, WaitReason};

/// One counter's queue in this process.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueState {
    /// The host's URL.
    pub url: String,
    /// The host's name.
    pub host: String,
    /// The bucket. With one queue for each host, it is `default`.
    pub bucket: String,
    /// The key or the parameters that this counter is kept for.
    pub key: Option<String>,
    /// The limit that a reply last gave.
    pub limit: Option<u32>,
    /// The remaining quota that a reply last gave.
    pub remaining: Option<u32>,
    /// Calls that hold one of the bucket's slots: in flight, or waiting only for the host.
    pub active: usize,
    /// The other waiting calls.
    pub pending: usize,
}

/// Bounds the work that is wasted when the first call of a round is held.
const MOST_CLAIMS: usize = 32;

pub(crate) struct Scheduler {
    process: u32,
    hosts: Vec<HostQueue>,
    queues: HashMap<Key, Queue>,
    alarms: BTreeSet<(Instant, Key)>,
    concurrency: usize,
    gap: Duration,
    /// Ended calls that the records have yet to hear of.
    reports: Vec<Report>,
    /// What the listener has yet to hear of; it is called with no lock held.
    pub(super) events: Vec<Event>,
}

#[derive(Default)]
struct HostQueue {
    /// For each priority, the queues that may have a call ready.
    ready: [VecDeque<Key>; 3],
    gate: Gate,
    /// Its replies in a row that were ban pages.
    ban_pages: u32,
    /// When the last of them was counted.
    last_ban_page: Option<Instant>,
}

impl Scheduler {
    pub(super) fn new(targets: &Targets) -> Self {
        Self {
            process: fastrand::u32(..),
            hosts: targets.limits.hosts.iter().map(|_| HostQueue::default()).collect(),
            queues: HashMap::new(),
            alarms: BTreeSet::new(),
            concurrency: targets.options.concurrency,
            gap: targets.host_gap(),
            reports: Vec::new(),
            events: Vec::new(),
        }
    }

    pub(super) fn join(
        &mut self,
        class: Arc<Class>,
        place: Place,
        waiter: Waiter,
        now: Instant,
    ) -> Arc<Class> {
        let queue = self.queues.entry(class.target.key.clone());
        let queue = queue.or_insert_with(|| Queue::new(class.clone(), now));
        queue.last_used = now;
        // The first in line learns only by asking whether it can afford a hold that began earlier.
        if waiter.deadline.is_some() && queue.ahead_of(&class, place).0 == 0 {
            queue.reopen(|lane| lane.target == class.target);
            self.hosts[class.target.host].gate.closed_until[class.priority as usize] = None;
        }
        let class = queue.push(class, place, waiter);
        self.enlist(&class.target.key);
        class
    }

    /// Takes out a call that is still waiting.
    pub(super) fn leave(&mut self, class: &Class, place: Place) {
        let Some(queue) = self.queue(class) else { return };
        // The calls behind a costly one may fit already.
        if queue.remove(place).is_some_and(|waiter| waiter.units > 1) {
            queue.reopen(|_| true);
            self.enlist(&class.target.key);
        }
    }

    /// Takes the calls in the queue of `class` to the counters that replies have since named for
    /// them. They keep their places in line.
    pub(super) fn regroup(&mut self, class: &Class, targets: &Targets, now: Instant) {
        let Some(queue) = self.queue(class) else { return };
        for (class, waiters) in queue.take_moved(|class| targets.moved(class)) {
            for (place, waiter) in waiters {
                let (answer, receiver) = oneshot::channel();
                let class = self.join(class.clone(), place, Waiter { answer, ..waiter }, now);
                _ = waiter.answer.send(Answer::Moved(Box::new((class, receiver))));
            }
        }
    }

    pub(super) fn queue(&mut self, class: &Class) -> Option<&mut Queue> {
        self.queues.get_mut(&class.target.key)
    }

    pub(super) fn has_queue(&self, key: &Key) -> bool {
        self.queues.contains_key(key)
    }

    /// The calls, and their units, that would leave before a call of `class` with this place in line.
    pub(crate) fn ahead_of(&self, class: &Class, place: Place) -> (i64, i64) {
        self.queues.get(&class.target.key).map_or((0, 0), |queue| queue.ahead_of(class, place))
    }

    /// Notes whether a host's reply was a ban page, and returns how many in a row have been.
    pub(super) fn count_ban_pages(
        &mut self,
        host: usize,
        is_ban_page: bool,
        sent: Instant,
        now: Instant,
    ) -> u32 {
        let HostQueue { ban_pages, last_ban_page, .. } = &mut self.hosts[host];
        if !is_ban_page {
            *ban_pages = 0;
        // The calls that were in flight when the pause began do not make it longer.
        } else if *ban_pages < PAGES_OF_A_BAN || *last_ban_page < Some(sent) {
            (*ban_pages, *last_ban_page) = (ban_pages.saturating_add(1), Some(now));
        }
        *ban_pages
    }

    /// Frees the slots of a call that was granted.
    pub(super) fn release(&mut self, report: Report) {
        self.hosts[report.class.target.host].gate.exit(report.class.priority);
        if let Some(queue) = self.queue(&report.class) {
            queue.gate.exit(report.class.priority);
            queue.last_used = report.ended;
        }
        if let Some(queue) = self.queue(report.moved.as_ref().unwrap_or(&report.class)) {
            queue.note_counts(report.outcome.counts());
        }
        self.reports.push(report);
    }

    /// Whether some calls have ended since the last round, and others are still in flight.
    pub(super) fn is_partly_ended(&self) -> bool {
        !self.reports.is_empty() && self.hosts.iter().any(|host| host.gate.flying > 0)
    }

    /// Makes every held call ask again.
    pub(crate) fn reopen(&mut self) {
        self.hosts.iter_mut().for_each(|host| host.gate.closed_until = [None; 3]);
        for (_, key) in std::mem::take(&mut self.alarms) {
            self.queues.entry(key.clone()).and_modify(|queue| queue.reopen(|_| true));
            self.enlist(&key);
        }
    }

    /// The calls that have ended and those that have slots, if there are any. It grants nothing.
    pub(super) fn begin_round(&mut self, now: Instant) -> Option<Round> {
        while self.alarms.first().is_some_and(|(at, _)| *at <= now)
            && let Some((_, key)) = self.alarms.pop_first()
        {
            self.enlist(&key);
        }
        let reports = std::mem::take(&mut self.reports);
        for report @ Report { class, outcome, .. } in &reports {
            // Any ending may change what the counter allows, and a refund may free a ceiling.
            if *outcome == Outcome::Unsent
                && class.target.ceilings.iter().any(|c| !c.rates.is_empty())
            {
                self.reopen();
            }
            for class in report.classes() {
                if let Some(queue) = self.queue(class) {
                    queue.reopen(|lane| lane.target == class.target);
                }
                self.enlist(&class.target.key);
            }
        }
        let claims: Vec<_> =
            (0..self.hosts.len()).flat_map(|host| self.claims(host, now)).collect();
        (!reports.is_empty() || !claims.is_empty()).then_some(Round {
            process: self.process,
            began: now,
            reports,
            claims,
        })
    }

    pub(super) fn finish_round(&mut self, round: Round, decision: Decision, now: Instant) {
        if decision.learned {
            self.reopen();
        }
        for (claim, verdict) in round.claims.into_iter().zip(decision.verdicts) {
            match verdict {
                Verdict::Granted if self.grant(&claim, now).is_none() => {
                    // The caller left while a store was being asked.
                    self.reports.push(Report::unsent(claim.class, claim.ticket, now));
                }
                Verdict::Held(hold) => self.hold(&claim, hold, now),
                Verdict::Granted | Verdict::Behind => {}
            }
        }
    }

    pub(super) fn postpone_round(&mut self, round: Round) {
        self.reports.splice(..0, round.reports);
    }

    /// When a round may next have something, if nothing else happens.
    pub(super) fn next_alarm(&self) -> Option<Instant> {
        let gates = self.hosts.iter().flat_map(|host| host.gate.closed_until).flatten();
        gates.chain(self.alarms.first().map(|(at, _)| *at)).min()
    }

    /// Forgets the idle queues of keys, which would pile up. Returns whether any are left.
    pub(super) fn sweep(&mut self, now: Instant) -> bool {
        self.queues.retain(|_, queue| {
            let is_recent = after(queue.last_used, queue.class.target.bucket.window) > now;
            let is_busy = queue.gate.flying > 0
                || queue.lanes().next().is_some()
                || queue.listed.contains(&true);
            !queue.class.target.is_keyed || is_recent || is_busy
        });
        self.queues.shrink_to_fit();
        self.hosts.iter_mut().flat_map(|host| &mut host.ready).for_each(VecDeque::shrink_to_fit);
        self.queues.values().any(|queue| queue.class.target.is_keyed)
    }

    /// `may_leave` says whether only a slot keeps a call of that class waiting.
    pub(crate) fn state(
        &self,
        hosts: &[Host],
        mut may_leave: impl FnMut(&Class) -> bool,
    ) -> Vec<QueueState> {
        let states = self.queues.values().map(|queue| {
            let (target, flying) = (&queue.class.target, queue.gate.flying);
            let ready = queue.lanes().filter(|(class, _)| may_leave(class)).map(|(_, calls)| calls);
            let active = (flying + ready.sum::<usize>()).min(target.bucket.concurrency);
            QueueState {
                url: hosts[target.host].url.clone(),
                host: hosts[target.host].name.clone(),
                bucket: target.bucket.name.clone(),
                key: target.label.clone(),
                limit: queue.limit,
                remaining: queue.remaining,
                active,
                pending: flying + queue.lanes().map(|(_, calls)| calls).sum::<usize>() - active,
            }
        });
        states.collect()
    }

    fn enlist(&mut self, key: &Key) {
        let Some(queue) = self.queues.get_mut(key) else { return };
        for priority in Priority::ALL {
            let is_waiting = queue.lanes().any(|(class, _)| class.priority == *priority);
            if is_waiting && !std::mem::replace(&mut queue.listed[*priority as usize], true) {
                self.hosts[queue.class.target.host].ready[*priority as usize]
                    .push_back(key.clone());
            }
        }
    }

    /// The next calls of one host, all of one priority.
    fn claims(&mut self, host: usize, now: Instant) -> Vec<Claim> {
        let gate = &mut self.hosts[host].gate;
        gate.closed_until.iter_mut().for_each(|until| _ = until.take_if(|until| *until <= now));
        let is_due: [bool; 3] = std::array::from_fn(|rank| gate.is_due(Priority::ALL[rank]));
        // A priority that is due gets one call, and then the highest goes first again.
        let due = Priority::ALL
            .iter()
            .filter(|&&priority| is_due[priority as usize])
            .map(|&priority| (priority, 1));
        let mut ranking =
            due.chain(Priority::ALL.iter().rev().map(|&priority| (priority, MOST_CLAIMS)));
        let found = ranking.find_map(|(priority, most)| {
            loop {
                let mut claims = self.claims_of(host, priority, most, now);
                let first = claims.first()?;
                if let Some(hold) = self.rps_hold(&first.class, now) {
                    self.hold(first, hold, now);
                    continue;
                }
                // Under an `rps` option a start rules out the next, so each needs a round of its own.
                let is_spaced =
                    |claim: &Claim| !self.gap.max(claim.class.target.bucket.gap).is_zero();
                claims
                    .truncate(claims.iter().position(is_spaced).map_or(most, |index| index.max(1)));
                return Some(claims);
            }
        });
        found.unwrap_or_default()
    }

    /// The first call of each ready queue, then the second of each, as long as there are slots.
    fn claims_of(
        &mut self,
        host: usize,
        priority: Priority,
        most: usize,
        now: Instant,
    ) -> Vec<Claim> {
        let HostQueue { ready, gate, .. } = &mut self.hosts[host];
        let ready = &mut ready[priority as usize];
        let most = most.min(gate.free_slots(self.concurrency, priority, now));
        let (mut ranked, mut index) = (Vec::new(), 0);
        while index < most
            && let Some(queue) = ready.get(index).and_then(|key| self.queues.get_mut(key))
        {
            let lets_through = |other| gate.free_slots(self.concurrency, other, now) > 0;
            let claims = queue.claims(priority, most, lets_through, now);
            if !claims.is_empty() {
                ranked.extend(claims.into_iter().enumerate());
                index += 1;
            } else if let Some(key) = ready.remove(index) {
                queue.listed[priority as usize] = false;
                if let Some(earlier) = queue.alarm.take() {
                    self.alarms.remove(&(earlier, key.clone()));
                }
                queue.alarm = queue.opens_at(now);
                self.alarms.extend(queue.alarm.map(|at| (at, key)));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().take(most).map(|(_, claim)| claim).collect()
    }

    fn rps_hold(&self, class: &Class, now: Instant) -> Option<Hold> {
        let (bucket, host) =
            (&self.queues.get(&class.target.key)?.gate, &self.hosts[class.target.host].gate);
        [(Extent::Bucket, bucket), (Extent::Host, host)].into_iter().find_map(|(extent, gate)| {
            Some(Hold::new(extent, WaitReason::Rps, gate.next_start.filter(|&at| at > now)? - now))
        })
    }

    fn grant(&mut self, claim: &Claim, now: Instant) -> Option<()> {
        let Class { target, priority, .. } = &*claim.class;
        let (queue, host) = (self.queues.get_mut(&target.key)?, &mut self.hosts[target.host]);
        queue.remove(claim.place)?.answer.send(Answer::Granted(claim.ticket)).ok()?;
        for (gate, gap) in [(&mut queue.gate, target.bucket.gap), (&mut host.gate, self.gap)] {
            gate.enter(*priority, after(now, gap));
        }
        let ready = &mut host.ready[*priority as usize];
        let served =
            ready.iter().position(|key| *key == target.key).and_then(|at| ready.remove(at));
        ready.extend(served);
        Some(())
    }

    fn hold(&mut self, claim: &Claim, hold: Hold, now: Instant) {
        let (class, until) =
            (&*claim.class, after(now, hold.recheck.max(Duration::from_millis(1))));
        let (host, rank) = (&mut self.hosts[class.target.host], class.priority as usize);
        // If the caller has left, the next call may cost less.
        let queue = self.queues.get_mut(&class.target.key).filter(|queue| queue.has(claim.place));
        let Some(queue) = queue else { return };
        match hold.extent {
            Extent::Class | Extent::Target => queue.close_lanes(class, hold.extent, until),
            Extent::Bucket => queue.close(claim, until),
            Extent::Host => host.gate.closed_until[rank] = Some(until),
        }

        let gate = if hold.extent == Extent::Host { &mut host.gate } else { &mut queue.gate };
        let said = Some((claim.place, hold.wait.reason.clone()));
        if !hold.wait.delay.is_zero() && gate.announced != said {
            gate.announced = said;
            let (operation, bucket) = (class.operation.clone(), class.target.bucket.name.clone());
            self.events.push(Event::Waiting { operation, bucket, wait: hold.wait.clone() });
        }

        match hold.extent {
            _ if hold.tentative => {}
            Extent::Host => {
                for key in &host.ready[rank] {
                    self.queues
                        .entry(key.clone())
                        .and_modify(|queue| queue.give_up(class, &hold, now));
                }
            }
            _ => queue.give_up(class, &hold, now),
        }
    }
}
