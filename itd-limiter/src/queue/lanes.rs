//! The calls that wait in one bucket.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::admission::{Claim, Class, Extent, Hold, Place};
use crate::counter::{Counts, Ticket};
use crate::time::{Time, after};
use crate::{Priority, Wait, WaitReason};

pub(super) struct Waiter {
    pub units: i64,
    pub lease: Time,
    pub deadline: Option<Instant>,
    pub answer: oneshot::Sender<Answer>,
}

pub(super) enum Answer {
    Granted(Ticket),
    /// The wait that it cannot afford.
    TooLong(Box<Wait>),
    /// It now waits in the queue of this class, and will be answered there.
    Moved(Box<(Arc<Class>, oneshot::Receiver<Answer>)>),
}

pub(super) struct Queue {
    /// The class of its first call, for what all its calls have in common.
    pub class: Arc<Class>,
    lanes: Vec<Lane>,
    pub gate: Gate,
    /// For each priority, whether it is in its host's list of ready queues.
    pub listed: [bool; 3],
    /// When it is to be put back there.
    pub alarm: Option<Instant>,
    pub last_used: Instant,
    /// How many of its calls the server has admitted.
    pub admitted: u32,
    /// The limit and what remained, as last reported.
    pub limit: Option<u32>,
    pub remaining: Option<u32>,
}

/// The calls of one class, by their place in line. It is never empty.
struct Lane {
    class: Arc<Class>,
    closed_until: Option<Instant>,
    waiters: BTreeMap<Place, Waiter>,
    units: i64,
    deadlines: BTreeSet<(Instant, Place)>,
}

/// Holds back a bucket or a host.
#[derive(Default)]
pub(super) struct Gate {
    /// For each priority.
    pub closed_until: [Option<Instant>; 3],
    /// The earliest next start under an `rps` option.
    pub next_start: Option<Instant>,
    pub flying: usize,
    /// Those of them that are of low priority.
    flying_low: usize,
    /// For each priority, how many calls of a higher one have left since its last.
    overtakes: [u8; 3],
    /// The last wait that was announced, so that asking again does not repeat it.
    pub announced: Option<(Place, WaitReason)>,
}

impl Gate {
    /// How many more calls it lets through. Low work never has all the slots to itself.
    pub(super) fn free_slots(&self, slots: usize, priority: Priority, now: Instant) -> usize {
        let free = slots.saturating_sub(self.flying);
        match priority {
            _ if !is_open(self.closed_until[priority as usize], now) => 0,
            Priority::Low => free.min((slots - 1).max(1).saturating_sub(self.flying_low)),
            _ => free,
        }
    }

    pub(super) fn enter(&mut self, priority: Priority, next_start: Instant) {
        self.flying += 1;
        self.flying_low += usize::from(priority == Priority::Low);
        self.next_start = Some(next_start);
        self.overtakes[..priority as usize].iter_mut().for_each(|n| *n = n.saturating_add(1));
        self.overtakes[priority as usize] = 0;
    }

    pub(super) fn exit(&mut self, priority: Priority) {
        self.flying -= 1;
        self.flying_low -= usize::from(priority == Priority::Low);
    }

    /// Whether a priority has been overtaken so often that one of its calls is next.
    pub(super) fn is_due(&self, priority: Priority) -> bool {
        self.overtakes[priority as usize] >= Priority::MOST_OVERTAKES
    }
}

fn is_open(closed_until: Option<Instant>, now: Instant) -> bool {
    closed_until.is_none_or(|until| until <= now)
}

impl Queue {
    pub(super) fn new(class: Arc<Class>, now: Instant) -> Self {
        let (lanes, gate, listed) = Default::default();
        Self {
            class,
            lanes,
            gate,
            listed,
            alarm: None,
            last_used: now,
            admitted: 0,
            limit: None,
            remaining: None,
        }
    }

    /// Adds a call, and returns the lane's copy of its class so that all can share one.
    pub(super) fn push(&mut self, class: Arc<Class>, place: Place, waiter: Waiter) -> Arc<Class> {
        // Only a call that waits can be overtaken.
        if self.lanes().all(|(other, _)| other.priority != class.priority) {
            self.gate.overtakes[class.priority as usize] = 0;
        }
        let lane =
            match self.lanes.iter().position(|lane| Extent::Class.covers(&lane.class, &class)) {
                Some(index) => &mut self.lanes[index],
                None => {
                    let (closed_until, waiters, units, deadlines) = Default::default();
                    self.lanes.push_mut(Lane { class, closed_until, waiters, units, deadlines })
                }
            };
        lane.units += waiter.units;
        lane.deadlines.extend(waiter.deadline.map(|deadline| (deadline, place)));
        lane.waiters.insert(place, waiter);
        lane.class.clone()
    }

    pub(super) fn has(&self, place: Place) -> bool {
        self.lanes.iter().any(|lane| lane.waiters.contains_key(&place))
    }

    pub(super) fn remove(&mut self, place: Place) -> Option<Waiter> {
        let waiter = self.lanes.iter_mut().find_map(|lane| lane.remove(place));
        self.lanes.retain(|lane| !lane.waiters.is_empty());
        waiter
    }

    /// Takes out the calls whose class has `moved`, each lane with the class that it has become.
    pub(super) fn take_moved(
        &mut self,
        moved: impl Fn(&Class) -> Option<Arc<Class>>,
    ) -> Vec<(Arc<Class>, BTreeMap<Place, Waiter>)> {
        let lanes = self.lanes.iter_mut();
        let taken =
            lanes.filter_map(|lane| Some((moved(&lane.class)?, std::mem::take(&mut lane.waiters))));
        let taken = taken.collect();
        self.lanes.retain(|lane| !lane.waiters.is_empty());
        taken
    }

    pub(super) fn free_slots(&self, priority: Priority, now: Instant) -> usize {
        self.gate.free_slots(self.class.target.bucket.concurrency, priority, now)
    }

    /// Up to `most` calls of this priority that could leave next, or one of a lower priority that
    /// is due and that the host `lets_through`.
    pub(super) fn claims(
        &self,
        priority: Priority,
        most: usize,
        lets_through: impl Fn(Priority) -> bool,
        now: Instant,
    ) -> Vec<Claim> {
        let lower = Priority::ALL.iter().filter(|&&lower| lower < priority);
        let due = lower.filter(|&&lower| self.gate.is_due(lower) && lets_through(lower));
        let mut instead = due.map(|&lower| self.first(lower, 1, now));
        instead.find(|claims| !claims.is_empty()).unwrap_or_else(|| self.first(priority, most, now))
    }

    /// Closes the bucket to calls of this priority. Cheaper calls must not take the units that a
    /// costly one waits for as they come back, unless they outrank it.
    pub(super) fn close(&mut self, claim: &Claim, until: Instant) {
        let priority = claim.class.priority;
        let is_due = self.gate.is_due(priority) && self.lanes().any(|(c, _)| c.priority > priority);
        for &other in Priority::ALL {
            if other == priority || claim.units > 1 && (other < priority || is_due) {
                self.gate.closed_until[other as usize] = Some(until);
            }
        }
    }

    fn first(&self, priority: Priority, most: usize, now: Instant) -> Vec<Claim> {
        let most = most.min(self.free_slots(priority, now));
        let open = || {
            self.lanes
                .iter()
                .filter(|lane| lane.class.priority == priority && is_open(lane.closed_until, now))
        };
        let waiters =
            open().flat_map(|lane| lane.waiters.iter().take(most).map(move |entry| (lane, entry)));
        let mut waiters: Vec<_> = waiters.collect();
        waiters.sort_unstable_by_key(|(_, (place, _))| **place);
        let mut left: i64 = open().map(|lane| lane.units).sum();
        let claims = waiters.into_iter().take(most).map(|(lane, (&place, waiter))| {
            let (Waiter { units, lease, .. }, backlog) = (waiter, left);
            left -= units;
            Claim {
                class: lane.class.clone(),
                place,
                ticket: Ticket::random(),
                units: *units,
                backlog,
                lease: *lease,
                time_left: waiter.deadline.map(|at| at.saturating_duration_since(now)),
            }
        });
        claims.collect()
    }

    /// Closes the lanes that a hold on a call of `held` stops.
    pub(super) fn close_lanes(&mut self, held: &Class, extent: Extent, until: Instant) {
        for lane in self.lanes.iter_mut().filter(|lane| extent.covers(held, &lane.class)) {
            lane.closed_until = Some(until);
        }
    }

    /// Makes the bucket's calls ask again, and with `lanes` those that a ceiling holds too.
    pub(super) fn reopen(&mut self, lanes: impl Fn(&Class) -> bool) {
        self.gate.closed_until = [None; 3];
        self.lanes
            .iter_mut()
            .filter(|lane| lanes(&lane.class))
            .for_each(|lane| lane.closed_until = None);
    }

    /// Fails the calls that cannot afford a hold on a call of `held`.
    pub(super) fn give_up(&mut self, held: &Class, hold: &Hold, now: Instant) {
        let until = after(now, hold.wait.delay);
        for lane in self.lanes.iter_mut().filter(|lane| hold.extent.covers(held, &lane.class)) {
            while let Some(&(_, place)) = lane.deadlines.first().filter(|first| first.0 < until)
                && let Some(waiter) = lane.remove(place)
            {
                _ = waiter.answer.send(Answer::TooLong(Box::new(hold.wait.clone())));
            }
        }
        self.lanes.retain(|lane| !lane.waiters.is_empty());
    }

    /// When the next of the gates that hold its calls opens.
    pub(super) fn opens_at(&self, now: Instant) -> Option<Instant> {
        let gates = self.lanes.iter().flat_map(|lane| {
            [self.gate.closed_until[lane.class.priority as usize], lane.closed_until]
        });
        gates.flatten().filter(|&until| until > now).min()
    }

    /// The class of each lane, with its number of calls.
    pub(super) fn lanes(&self) -> impl Iterator<Item = (&Class, usize)> {
        self.lanes.iter().map(|lane| (&*lane.class, lane.waiters.len()))
    }

    /// The calls, and their units, that would leave before a call of `class` with this place in line.
    pub(super) fn ahead_of(&self, class: &Class, place: Place) -> (i64, i64) {
        let lanes = self.lanes.iter().filter(|lane| lane.class.target == class.target);
        let ahead = lanes.map(|lane| match lane.waiters.last_key_value() {
            _ if lane.class.priority < class.priority => (0, 0),
            // A new call is the last and a repeated one near the front, so neither is a long count.
            Some((&last, _)) if last >= place && lane.class.priority == class.priority => {
                let earlier = lane.waiters.range(..place);
                earlier
                    .fold((0, 0), |(calls, units), (_, waiter)| (calls + 1, units + waiter.units))
            }
            _ => (lane.waiters.len() as i64, lane.units),
        });
        ahead.fold((0, 0), |total, lane| (total.0 + lane.0, total.1 + lane.1))
    }

    pub(super) fn note_counts(&mut self, counts: Counts) {
        self.limit = counts.limit.or(self.limit);
        self.remaining = counts.remaining.or(self.remaining);
    }
}

impl Lane {
    fn remove(&mut self, place: Place) -> Option<Waiter> {
        let waiter = self.waiters.remove(&place)?;
        self.units -= waiter.units;
        if let Some(deadline) = waiter.deadline {
            self.deadlines.remove(&(deadline, place));
        }
        Some(waiter)
    }
}
