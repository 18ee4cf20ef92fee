//! Which waiting calls are next. Higher priorities go first. Within one, an account's calls go in
//! order of arrival. A bucket's accounts and a host's buckets are served in rotation, so that a busy
//! one starves no other.
//!
//! - `claims`: picks the calls that have a slot.
//! - `rounds`: hands those to an allowance or to the records.
//! - `verdicts`: lets them go, or holds them.

mod claims;
mod rounds;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::allowances::Allowances;
use super::bucket::Queue;
use super::gate::Gate;
use super::lanes::{Ahead, Answer, Waiter};
use super::streaks::BanPages;
use crate::admission::{Class, Extent, Key, Place, Report, Targets};
use crate::time::after;
use crate::{Event, Host, Priority};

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
}
