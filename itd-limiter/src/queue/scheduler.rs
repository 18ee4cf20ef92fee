//! Which waiting calls are next. Higher priorities go first. Within one, an account's calls go in
//! order of arrival. A bucket's accounts and a host's buckets are served in rotation, so that a busy
//! one starves no other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::allowances::Allowances;
use super::bucket::Queue;
use super::gate::Gate;
use super::lanes::{Ahead, Answer, Waiter};
use super::streaks::BanPages;
use crate::admission::{
    Claim, Class, Decision, Extent, Grant, Hold, Key, Place, Report, Round, Targets, Verdict,
};
use crate::counter::Outcome;
use crate::time::after;
use crate::{Event, Host, Priority, WaitReason};

/// One counter's queue in this process.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct BucketState {
    /// The host's URL.
    pub destination: String,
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
/// A round that takes this long is dearer than any such work, so it takes more calls.
const SLOW_ROUND: Duration = Duration::from_millis(10);
const MOST_CLAIMS_OF_SLOW_ROUND: usize = 256;

pub(crate) struct Scheduler {
    process: u32,
    hosts: Vec<HostQueue>,
    queues: HashMap<Key, Queue>,
    alarms: BTreeSet<(Instant, Key)>,
    /// For each counter that holds lanes or other buckets: whose calls it holds, and how widely.
    held_by: HashMap<Key, BTreeMap<Held, Extent>>,
    concurrency: usize,
    gap: Duration,
    /// Ended calls that the records have yet to hear of.
    reports: Vec<Report>,
    pub(super) allowances: Allowances,
    /// What the listener has yet to hear of; it is called with no lock held.
    pub(super) events: Vec<Event>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Held {
    queue: Key,
    account: Key,
}

#[derive(Default)]
struct HostQueue {
    /// For each priority, the queues that may have a call ready.
    ready: [VecDeque<Key>; 3],
    gate: Gate,
    ban_pages: BanPages,
}

impl Scheduler {
    pub(super) fn new(targets: &Targets) -> Self {
        Self {
            process: fastrand::u32(..),
            hosts: targets.limits.hosts.iter().map(|_| HostQueue::default()).collect(),
            queues: HashMap::new(),
            alarms: BTreeSet::new(),
            held_by: HashMap::new(),
            concurrency: targets.host_concurrency(),
            gap: targets.host_gap(),
            reports: Vec::new(),
            allowances: Allowances::default(),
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
        if waiter.deadline.is_some() && queue.own_ahead_of(&class, place).calls == 0 {
            queue.reopen(&class.account, |lane| lane.target == class.target);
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
        let waiter = queue.remove(class, place);
        if waiter.is_some_and(|waiter| waiter.units.iter().any(|&units| units > 1)) {
            queue.reopen(&class.account, |_| true);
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

    /// The calls of its own account that would leave before a call of `class` with this place.
    pub(super) fn own_ahead_of(&self, class: &Class, place: Place) -> Ahead {
        let queue = self.queues.get(&class.target.key);
        queue.map(|queue| queue.own_ahead_of(class, place)).unwrap_or_default()
    }

    /// The calls of every account that would leave before the last of `calls` new ones of `class`.
    pub(crate) fn ahead_of_new(&self, class: &Class, calls: i64) -> Ahead {
        let queue = self.queues.get(&class.target.key);
        queue.map(|queue| queue.ahead_of_new(class, calls)).unwrap_or_default()
    }

    pub(super) fn ban_pages(&mut self, host: usize) -> &mut BanPages {
        &mut self.hosts[host].ban_pages
    }

    /// Frees the slots of a call that was granted.
    pub(super) fn release(&mut self, report: Report) {
        self.hosts[report.class.target.host].gate.exit(report.class.priority);
        if let Some(queue) = self.queue(&report.class) {
            queue.gate.exit(report.class.priority);
            queue.last_used = report.ended;
        }
        if let Some(queue) = self.queue(report.moved.as_ref().unwrap_or(&report.class)) {
            queue.note_counts(report.outcome().counts());
        }
        if self.allowances.absorb(&report) {
            // Only a slot has come free.
            self.enlist(&report.class.target.key);
        } else {
            self.add_report(report);
        }
    }

    /// Tells the records more of a call that holds no slot.
    pub(super) fn add_report(&mut self, report: Report) {
        self.reports.push(report);
    }

    /// Whether some calls have ended since the last round, and others are still in flight.
    pub(super) fn is_partly_ended(&self) -> bool {
        !self.reports.is_empty() && self.hosts.iter().any(|host| host.gate.flying > 0)
    }

    /// The limits have changed, so every call must ask again.
    pub(crate) fn reopen(&mut self, now: Instant) {
        self.allowances.close_all(now);
        self.hosts.iter_mut().for_each(|host| host.gate.closed_until = [None; 3]);
        for (_, key) in std::mem::take(&mut self.alarms) {
            self.queues.entry(key.clone()).and_modify(Queue::reopen_all);
            self.enlist(&key);
        }
    }

    /// Lets the calls leave that have slots and that an allowance covers.
    pub(super) fn spend_allowances(&mut self, now: Instant) {
        self.allowances.expire(now);
        if !self.allowances.has_open() {
            return;
        }
        self.ring_alarms(now);
        for host in 0..self.hosts.len() {
            while self.draw_for(host, now) {}
        }
    }

    /// The calls that have ended and those that have slots, if there are any. It grants nothing.
    /// If rounds take some time, it applies for allowances too.
    pub(super) fn begin_round(
        &mut self,
        round_time: Option<Duration>,
        now: Instant,
    ) -> Option<Round> {
        self.ring_alarms(now);
        let mut reports = std::mem::take(&mut self.reports);
        for class in reports.iter().flat_map(Report::classes) {
            self.reopen_for(class);
        }
        let is_report_due = self.allowances.next_report().is_some_and(|at| at <= now);
        let most =
            if round_time >= Some(SLOW_ROUND) { MOST_CLAIMS_OF_SLOW_ROUND } else { MOST_CLAIMS };
        let claims: Vec<_> =
            (0..self.hosts.len()).flat_map(|host| self.claims(host, most, now)).collect();
        let applications = match round_time {
            Some(time) => self.allowances.applications(&reports, &claims, time, now),
            None => Vec::new(),
        };
        if reports.is_empty() && claims.is_empty() && applications.is_empty() && !is_report_due {
            return None;
        }
        let finished: Vec<_> = self.allowances.take_finished().collect();
        for report in &finished {
            self.reopen_for(&report.class);
        }
        reports.splice(..0, finished);
        Some(Round { process: self.process, began: now, reports, claims, applications })
    }

    pub(super) fn finish_round(&mut self, round: Round, decision: Decision, now: Instant) {
        if decision.learned {
            self.reopen(now);
        }
        for (application, allowance) in round.applications.into_iter().zip(decision.allowances) {
            self.allowances.enter(application, allowance, round.began);
        }
        // The store gave them without knowing of a refusal that came meanwhile.
        if self.reports.iter().any(Report::is_setback) {
            self.allowances.close_all(now);
        }
        for (claim, verdict) in round.claims.into_iter().zip(decision.verdicts) {
            match verdict {
                Verdict::Granted(grant) => {
                    // The caller may have left while a store was being asked.
                    if let Err(grant) = self.grant(&claim, grant, now) {
                        self.add_report(Report::new(claim.class, &grant, Outcome::Uncounted, now));
                    }
                }
                Verdict::Held(hold) => self.hold(&claim, hold, now),
                Verdict::Behind => {}
            }
        }
    }

    pub(super) fn postpone_round(&mut self, round: Round) {
        self.reports.splice(..0, round.reports);
    }

    /// When a round may next have something, if nothing else happens.
    pub(super) fn next_alarm(&self) -> Option<Instant> {
        let gates = self.hosts.iter().flat_map(|host| host.gate.closed_until).flatten();
        gates
            .chain(self.alarms.first().map(|(at, _)| *at))
            .chain(self.allowances.next_report())
            .min()
    }

    /// Forgets the idle queues of keys, which would pile up. Returns whether any are left.
    pub(super) fn sweep(&mut self, now: Instant) -> bool {
        self.queues.retain(|_, queue| {
            let is_recent = after(queue.last_used, queue.class.target.bucket.window) > now;
            let is_busy =
                queue.gate.flying > 0 || !queue.is_empty() || queue.listed.contains(&true);
            !queue.class.target.is_keyed || is_recent || is_busy
        });
        self.queues.shrink_to_fit();
        self.held_by.retain(|_, held| {
            held.retain(|held, _| self.queues.get(&held.queue).is_some_and(|it| !it.is_empty()));
            !held.is_empty()
        });
        self.hosts.iter_mut().flat_map(|host| &mut host.ready).for_each(VecDeque::shrink_to_fit);
        self.queues.values().any(|queue| queue.class.target.is_keyed)
    }

    /// `may_leave` says whether only a slot keeps a call of that class waiting.
    pub(crate) fn state(
        &self,
        hosts: &[Host],
        mut may_leave: impl FnMut(&Class) -> bool,
    ) -> Vec<BucketState> {
        let states = self.queues.values().map(|queue| {
            let target = &queue.class.target;
            let flying = queue.gate.flying;
            let ready = queue.lanes().filter(|(class, _)| may_leave(class)).map(|(_, calls)| calls);
            let active = (flying + ready.sum::<usize>()).min(target.bucket.concurrency);
            BucketState {
                destination: hosts[target.host].url.clone(),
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

    fn ring_alarms(&mut self, now: Instant) {
        while self.alarms.first().is_some_and(|(at, _)| *at <= now)
            && let Some((_, key)) = self.alarms.pop_first()
        {
            self.enlist(&key);
        }
    }

    /// Grants the host's next calls from allowances. Returns whether there were any.
    fn draw_for(&mut self, host: usize, now: Instant) -> bool {
        let mut has_drawn = false;
        // A call that needs the store keeps its place before the others of its bucket.
        let mut stopped = HashSet::new();
        for claim in &self.claims(host, MOST_CLAIMS, now) {
            let bucket = &claim.class.target.key;
            if !stopped.contains(bucket)
                && let Some(grant) = self.allowances.draw(claim)
            {
                has_drawn = true;
                if let Err(grant) = self.grant(claim, grant, now) {
                    let class = claim.class.clone();
                    self.allowances.absorb(&Report::new(class, &grant, Outcome::Uncounted, now));
                }
            } else {
                stopped.insert(bucket);
            }
        }
        has_drawn
    }

    /// The end of a call may change what any of its counters allows, so the calls that they hold ask again.
    fn reopen_for(&mut self, ended: &Class) {
        if let Some(queue) = self.queue(ended) {
            queue.reopen(&ended.account, |lane| lane.target == ended.target);
        }
        self.enlist(&ended.target.key);
        for counter in &ended.target.counters {
            for (held, extent) in self.held_by.remove(&counter.key).unwrap_or_default() {
                let Some(queue) = self.queues.get_mut(&held.queue) else { continue };
                queue.reopen(&held.account, |lane| {
                    lane.target.keys().any(|other| *other == counter.key)
                });
                if extent == Extent::Host {
                    self.hosts[queue.class.target.host].gate.closed_until = [None; 3];
                }
                self.enlist(&held.queue);
            }
        }
    }

    fn enlist(&mut self, key: &Key) {
        let Some(queue) = self.queues.get_mut(key) else { return };
        for priority in Priority::ALL {
            let is_waiting = queue.has_calls_of(*priority);
            if is_waiting && !std::mem::replace(&mut queue.listed[*priority as usize], true) {
                self.hosts[queue.class.target.host].ready[*priority as usize]
                    .push_back(key.clone());
            }
        }
    }

    /// The next calls of one host, all of one priority.
    fn claims(&mut self, host: usize, most: usize, now: Instant) -> Vec<Claim> {
        let gate = &mut self.hosts[host].gate;
        gate.closed_until.iter_mut().for_each(|until| _ = until.take_if(|until| *until <= now));
        let is_due: [bool; 3] = std::array::from_fn(|rank| gate.is_due(Priority::ALL[rank]));
        // A priority that is due gets one call, and then the highest goes first again.
        let due = Priority::ALL
            .iter()
            .filter(|&&priority| is_due[priority as usize])
            .map(|&priority| (priority, 1));
        let mut ranking = due.chain(Priority::ALL.iter().rev().map(|&priority| (priority, most)));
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
        let mut ranked = Vec::new();
        let mut index = 0;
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
        let bucket = &self.queues.get(&class.target.key)?.gate;
        let host = &self.hosts[class.target.host].gate;
        [(Extent::Bucket, bucket), (Extent::Host, host)].into_iter().find_map(|(extent, gate)| {
            Some(Hold::new(extent, WaitReason::Rps, gate.next_start.filter(|&at| at > now)? - now))
        })
    }

    /// Gives the grant back if the call no longer waits.
    fn grant(&mut self, claim: &Claim, grant: Grant, now: Instant) -> Result<(), Grant> {
        let Class { target, priority, .. } = &*claim.class;
        let Some(queue) = self.queues.get_mut(&target.key) else { return Err(grant) };
        let Some(waiter) = queue.serve(claim) else { return Err(grant) };
        if let Err(Answer::Granted(grant)) = waiter.answer.send(Answer::Granted(grant)) {
            return Err(grant);
        }
        let host = &mut self.hosts[target.host];
        for (gate, gap) in [(&mut queue.gate, target.bucket.gap), (&mut host.gate, self.gap)] {
            gate.enter(*priority, after(now, gap));
        }
        let ready = &mut host.ready[*priority as usize];
        let served =
            ready.iter().position(|key| *key == target.key).and_then(|at| ready.remove(at));
        ready.extend(served);
        Ok(())
    }

    fn hold(&mut self, claim: &Claim, hold: Hold, now: Instant) {
        // Quota is short there, or a pause has begun.
        if let Some(counter) = hold.counter.as_ref().filter(|_| !hold.wait.delay.is_zero()) {
            self.allowances.close_on(counter, now);
        }
        let class = &*claim.class;
        let until = after(now, hold.recheck.max(Duration::from_millis(1)));
        let host = &mut self.hosts[class.target.host];
        let rank = class.priority as usize;
        // If the caller has left, the next call may cost less.
        let queue = self.queues.get_mut(&class.target.key).filter(|queue| queue.has(claim));
        let Some(queue) = queue else { return };
        match hold.extent {
            Extent::Class | Extent::Target => queue.close_lanes(class, hold.extent, until),
            Extent::Bucket => queue.close(claim, until),
            Extent::Host => host.gate.closed_until[rank] = Some(until),
        }

        let counter = hold.counter.as_ref().unwrap_or(&class.target.key);
        if *counter != class.target.key || hold.extent < Extent::Bucket {
            let held = Held { queue: class.target.key.clone(), account: class.account.clone() };
            self.held_by.entry(counter.clone()).or_default().insert(held, hold.extent);
        }

        let gate = if hold.extent == Extent::Host { &mut host.gate } else { &mut queue.gate };
        let said = Some((claim.place, hold.wait.reason.clone()));
        if !hold.wait.delay.is_zero() && gate.announced != said {
            gate.announced = said;
            let operation = class.operation.clone();
            let bucket = class.target.bucket.name.clone();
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
