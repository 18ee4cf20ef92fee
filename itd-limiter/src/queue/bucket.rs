//! The calls that wait in one bucket.

use std::sync::Arc;

use tokio::time::Instant;

use super::gate::Gate;
use super::lanes::{Ahead, Moved, Waiter};
use super::rotation::Rotation;
use super::streaks::Answers;
use crate::Priority;
use crate::admission::{Claim, Class, Extent, Hold, Place};
use crate::counter::Counts;
use crate::time::after;

/// Behind every call.
const LAST_PLACE: Place = (u64::MAX, u64::MAX);

pub(super) struct Queue {
    /// The class of its first call, for what all its calls have in common.
    pub class: Arc<Class>,
    /// For each priority.
    rotations: [Rotation; 3],
    pub gate: Gate,
    /// For each priority, whether it is in its host's list of ready queues.
    pub listed: [bool; 3],
    /// When it is to be put back there.
    pub alarm: Option<Instant>,
    pub last_used: Instant,
    pub answers: Answers,
    /// The limit and what remained, as last reported.
    pub limit: Option<u32>,
    pub remaining: Option<u32>,
}

impl Queue {
    pub(super) fn new(class: Arc<Class>, now: Instant) -> Self {
        Self {
            class,
            rotations: Default::default(),
            gate: Gate::default(),
            listed: [false; 3],
            alarm: None,
            last_used: now,
            answers: Answers::default(),
            limit: None,
            remaining: None,
        }
    }

    /// Adds a call, and returns the lane's copy of its class so that all can share one.
    pub(super) fn push(&mut self, class: Arc<Class>, place: Place, waiter: Waiter) -> Arc<Class> {
        if !self.has_calls_of(class.priority) {
            self.gate.forget_overtakes(class.priority);
        }
        self.rotation(class.priority).push(class, place, waiter)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rotations.iter().all(Rotation::is_empty)
    }

    pub(super) fn has_calls_of(&self, priority: Priority) -> bool {
        !self.rotations[priority as usize].is_empty()
    }

    pub(super) fn has(&self, Claim { class, place, .. }: &Claim) -> bool {
        let lanes = self.rotations[class.priority as usize].lanes_of(&class.account);
        lanes.is_some_and(|lanes| lanes.has(*place))
    }

    /// Takes out a call that is granted.
    pub(super) fn serve(&mut self, Claim { class, place, .. }: &Claim) -> Option<Waiter> {
        self.rotation(class.priority).serve(&class.account, *place)
    }

    /// Takes out a call whose caller has left.
    pub(super) fn remove(&mut self, class: &Class, place: Place) -> Option<Waiter> {
        self.rotation(class.priority).edit(&class.account, |lanes| lanes.remove(place))?
    }

    /// Takes out the calls whose class has `moved`.
    pub(super) fn take_moved(
        &mut self,
        moved: impl Fn(&Class) -> Option<Arc<Class>>,
    ) -> Vec<Moved> {
        let mut taken = Vec::new();
        for rotation in &mut self.rotations {
            rotation.edit_all(|lanes| taken.extend(lanes.take_moved(&moved)));
        }
        taken
    }

    /// Up to `most` calls of this priority that could leave next, or one of a lower priority that
    /// is due and that the host `lets_through`.
    pub(super) fn claims(
        &mut self,
        priority: Priority,
        most: usize,
        lets_through: impl Fn(Priority) -> bool,
        now: Instant,
    ) -> Vec<Claim> {
        self.rotations.iter_mut().for_each(|rotation| rotation.open_due(now));
        let lower = Priority::ALL.iter().filter(|&&lower| lower < priority);
        let due = lower.filter(|&&lower| self.gate.is_due(lower) && lets_through(lower));
        let mut instead = due.map(|&lower| self.first(lower, 1, now));
        instead.find(|claims| !claims.is_empty()).unwrap_or_else(|| self.first(priority, most, now))
    }

    fn first(&self, priority: Priority, most: usize, now: Instant) -> Vec<Claim> {
        let free_slots = self.gate.free_slots(self.class.target.bucket.concurrency, priority, now);
        self.rotations[priority as usize].claims(most.min(free_slots), now)
    }

    /// Closes the bucket to calls of this priority. Cheaper calls must not take the units that a
    /// costly one waits for as they come back, unless they outrank it.
    pub(super) fn close(&mut self, claim: &Claim, until: Instant) {
        let priority = claim.class.priority;
        let is_outranked = Priority::ALL.iter().any(|&it| it > priority && self.has_calls_of(it));
        let is_due = self.gate.is_due(priority) && is_outranked;
        for &other in Priority::ALL {
            if other == priority || claim.asks[0].units > 1 && (other < priority || is_due) {
                self.gate.closed_until[other as usize] = Some(until);
            }
        }
    }

    /// Closes the lanes of its account that a hold on a call of `held` stops. Other accounts ask
    /// for themselves.
    pub(super) fn close_lanes(&mut self, held: &Class, extent: Extent, until: Instant) {
        self.rotation(held.priority).edit(&held.account, |lanes| lanes.close(held, extent, until));
    }

    /// Makes the bucket's calls ask again, and those of an account's `classes` that another counter
    /// holds too.
    pub(super) fn reopen(&mut self, account: &str, classes: impl Fn(&Class) -> bool) {
        self.gate.closed_until = [None; 3];
        for rotation in self.rotations.iter_mut().filter(|it| it.opens_at().is_some()) {
            rotation.edit(account, |lanes| lanes.reopen(|lane| classes(&lane.class)));
        }
    }

    pub(super) fn reopen_all(&mut self) {
        self.gate.closed_until = [None; 3];
        for rotation in self.rotations.iter_mut().filter(|it| it.opens_at().is_some()) {
            rotation.edit_all(|lanes| lanes.reopen(|_| true));
        }
    }

    /// Fails the calls that cannot afford a hold on a call of `held`.
    pub(super) fn give_up(&mut self, held: &Class, hold: &Hold, now: Instant) {
        let until = after(now, hold.wait.delay);
        let rotation = self.rotation(held.priority);
        let accounts = match hold.extent {
            Extent::Class | Extent::Target => vec![held.account.clone()],
            Extent::Bucket | Extent::Host => rotation.expiring_before(until),
        };
        for account in accounts {
            rotation.edit(&account, |lanes| lanes.give_up(held, hold, until));
        }
    }

    /// When the next of the gates that hold its calls opens.
    pub(super) fn opens_at(&self, now: Instant) -> Option<Instant> {
        let waiting = Priority::ALL.iter().filter(|&&priority| self.has_calls_of(priority));
        let gates = waiting.flat_map(|&priority| {
            let rank = priority as usize;
            [self.gate.closed_until[rank], self.rotations[rank].opens_at()]
        });
        gates.flatten().filter(|&until| until > now).min()
    }

    /// The class of each lane, with its number of calls.
    pub(super) fn lanes(&self) -> impl Iterator<Item = (&Class, usize)> {
        let lanes = self.rotations.iter().flat_map(Rotation::iter).flat_map(|(_, it)| it.iter());
        lanes.map(|lane| (&*lane.class, lane.total.calls as usize))
    }

    /// The calls of its own account that would leave before a call of `class` with this place.
    pub(super) fn own_ahead_of(&self, class: &Class, place: Place) -> Ahead {
        let mut ahead = Ahead::default();
        for &priority in Priority::ALL.iter().filter(|&&priority| priority >= class.priority) {
            let before = if priority == class.priority { place } else { LAST_PLACE };
            if let Some(lanes) = self.rotations[priority as usize].lanes_of(&class.account) {
                lanes.count_before(class, before, &mut ahead);
            }
        }
        ahead
    }

    /// The calls of every account that would leave before the last of `calls` new ones of `class`.
    pub(super) fn ahead_of_new(&self, class: &Class, calls: i64) -> Ahead {
        let mut ahead = self.own_ahead_of(class, LAST_PLACE);
        let rotations_needed = ahead.calls + calls;
        for &priority in Priority::ALL.iter().filter(|&&priority| priority >= class.priority) {
            let most = if priority == class.priority { rotations_needed } else { i64::MAX };
            let accounts = self.rotations[priority as usize].iter();
            for (_, lanes) in accounts.filter(|(account, _)| **account != class.account) {
                let mut theirs = Ahead::default();
                lanes.count_before(class, LAST_PLACE, &mut theirs);
                ahead.add_some_of(&theirs, most);
            }
        }
        ahead
    }

    pub(super) fn note_counts(&mut self, counts: Counts) {
        self.limit = counts.limit.or(self.limit);
        self.remaining = counts.remaining.or(self.remaining);
    }

    fn rotation(&mut self, priority: Priority) -> &mut Rotation {
        &mut self.rotations[priority as usize]
    }
}
