//! The calls of one account and one priority that wait in a bucket. Each class of call has a lane,
//! so that a limit which holds one class lets the others pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::Wait;
use crate::admission::{Class, Extent, Grant, Hold, Place};
use crate::limits::Amount;
use crate::time::Time;

pub(super) struct Waiter {
    /// What it asks of each of its buckets, and the units that this came to when it joined.
    pub amounts: Arc<[Amount]>,
    pub units: Box<[i64]>,
    pub lease: Time,
    pub deadline: Option<Instant>,
    pub answer: oneshot::Sender<Answer>,
}

pub(super) enum Answer {
    Granted(Grant),
    /// The wait that it cannot afford.
    TooLong(Box<Wait>),
    /// It now waits in the queue of this class, and will be answered there.
    Moved(Box<(Arc<Class>, oneshot::Receiver<Answer>)>),
}

/// Some calls with the same counters.
#[derive(Debug, Clone, Default)]
pub(crate) struct Ahead {
    pub calls: i64,
    /// Their units of each of their buckets.
    units: Vec<i64>,
}

impl Ahead {
    /// Their units of the counter with this index. A ceiling counts calls.
    pub(crate) fn units_of(&self, index: usize) -> i64 {
        self.units.get(index).copied().unwrap_or(self.calls)
    }

    /// Adds `calls` of the calls of `other`, taken to be of its average size.
    pub(super) fn add_some_of(&mut self, other: &Self, calls: i64) {
        let calls = calls.min(other.calls);
        let share = |&units: &i64| units.saturating_mul(calls) / other.calls.max(1);
        if calls > 0 {
            self.add(calls, other.units.iter().map(share));
        }
    }

    /// Adds so many `calls` with these `units` in all. Negative numbers take them away.
    fn add(&mut self, calls: i64, units: impl ExactSizeIterator<Item = i64>) {
        self.calls += calls;
        self.units.resize(units.len(), 0);
        for (total, more) in self.units.iter_mut().zip(units) {
            *total += more;
        }
    }
}

#[derive(Default)]
pub(super) struct Lanes(Vec<Lane>);

/// The calls of one class, by their place in line. It is never empty.
pub(super) struct Lane {
    pub class: Arc<Class>,
    pub closed_until: Option<Instant>,
    pub total: Ahead,
    waiters: BTreeMap<Place, Waiter>,
    deadlines: BTreeSet<(Instant, Place)>,
}

/// The waiters of a lane, with the class that they have become.
pub(super) type Moved = (Arc<Class>, BTreeMap<Place, Waiter>);

impl Lanes {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Lane> {
        self.0.iter()
    }

    pub(super) fn open(&self) -> impl Iterator<Item = &Lane> {
        self.iter().filter(|lane| lane.closed_until.is_none())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a call, and returns the lane's copy of its class so that all can share one.
    pub(super) fn push(&mut self, class: Arc<Class>, place: Place, waiter: Waiter) -> Arc<Class> {
        let known = self.iter().position(|lane| Extent::Class.covers(&lane.class, &class));
        let lane = match known {
            Some(index) => &mut self.0[index],
            None => self.0.push_mut(Lane::new(class)),
        };
        lane.total.add(1, waiter.units.iter().copied());
        lane.deadlines.extend(waiter.deadline.map(|deadline| (deadline, place)));
        lane.waiters.insert(place, waiter);
        lane.class.clone()
    }

    pub(super) fn has(&self, place: Place) -> bool {
        self.iter().any(|lane| lane.waiters.contains_key(&place))
    }

    pub(super) fn remove(&mut self, place: Place) -> Option<Waiter> {
        let waiter = self.0.iter_mut().find_map(|lane| lane.remove(place));
        self.drop_empty();
        waiter
    }

    /// Takes out the calls whose class has `moved`.
    pub(super) fn take_moved(
        &mut self,
        moved: impl Fn(&Class) -> Option<Arc<Class>>,
    ) -> Vec<Moved> {
        let take = |lane: &mut Lane| Some((moved(&lane.class)?, std::mem::take(&mut lane.waiters)));
        let taken = self.0.iter_mut().filter_map(take).collect();
        self.drop_empty();
        taken
    }

    /// The first `most` calls of the open lanes, in order.
    pub(super) fn first(&self, most: usize) -> Vec<(&Arc<Class>, Place, &Waiter)> {
        let mut calls = Vec::new();
        for lane in self.open() {
            let first = lane.waiters.iter().take(most);
            calls.extend(first.map(|(&place, waiter)| (&lane.class, place, waiter)));
        }
        calls.sort_unstable_by_key(|&(_, place, _)| place);
        calls.truncate(most);
        calls
    }

    /// Closes the lanes that a hold on a call of `held` stops.
    pub(super) fn close(&mut self, held: &Class, extent: Extent, until: Instant) {
        for lane in self.0.iter_mut().filter(|lane| extent.covers(held, &lane.class)) {
            lane.closed_until = Some(until);
        }
    }

    pub(super) fn reopen(&mut self, which: impl Fn(&Lane) -> bool) {
        for lane in self.0.iter_mut().filter(|lane| which(lane)) {
            lane.closed_until = None;
        }
    }

    /// When the next closed lane opens.
    pub(super) fn opens_at(&self) -> Option<Instant> {
        self.iter().filter_map(|lane| lane.closed_until).min()
    }

    pub(super) fn first_deadline(&self) -> Option<Instant> {
        self.iter().filter_map(|lane| Some(lane.deadlines.first()?.0)).min()
    }

    /// Fails the calls that a hold on a call of `held` stops, and that cannot wait `until` its end.
    pub(super) fn give_up(&mut self, held: &Class, hold: &Hold, until: Instant) {
        for lane in self.0.iter_mut().filter(|lane| hold.extent.covers(held, &lane.class)) {
            while let Some(&(_, place)) = lane.deadlines.first().filter(|first| first.0 < until)
                && let Some(waiter) = lane.remove(place)
            {
                _ = waiter.answer.send(Answer::TooLong(Box::new(hold.wait.clone())));
            }
        }
        self.drop_empty();
    }

    /// Adds to `ahead` the calls with the counters of `class` that come before `place`.
    pub(super) fn count_before(&self, class: &Class, place: Place, ahead: &mut Ahead) {
        for lane in self.iter().filter(|lane| lane.class.target == class.target) {
            // A new call is the last and a repeated one near the front, so neither is a long count.
            if lane.waiters.last_key_value().is_some_and(|(&last, _)| last < place) {
                ahead.add(lane.total.calls, lane.total.units.iter().copied());
                continue;
            }
            for (_, waiter) in lane.waiters.range(..place) {
                ahead.add(1, waiter.units.iter().copied());
            }
        }
    }

    fn drop_empty(&mut self) {
        self.0.retain(|lane| !lane.waiters.is_empty());
    }
}

impl Lane {
    fn new(class: Arc<Class>) -> Self {
        Self {
            class,
            closed_until: None,
            total: Ahead::default(),
            waiters: BTreeMap::new(),
            deadlines: BTreeSet::new(),
        }
    }

    fn remove(&mut self, place: Place) -> Option<Waiter> {
        let waiter = self.waiters.remove(&place)?;
        self.total.add(-1, waiter.units.iter().map(|units| -units));
        if let Some(deadline) = waiter.deadline {
            self.deadlines.remove(&(deadline, place));
        }
        Some(waiter)
    }
}
