//! The calls that wait in one bucket.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::ledger::Wait;
use super::route::Route;
use super::view::WaitReason;
use crate::pacer::Ticket;
use crate::{Error, ErrorKind};

/// A call's place in the order of arrival. It keeps it for all its attempts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn(pub(super) u64);

pub(super) struct Waiter {
    pub operation: &'static str,
    pub timeout: Duration,
    pub deadline: Option<Instant>,
    pub answer: oneshot::Sender<Result<Ticket, Error>>,
}

pub(super) struct Queue {
    /// The route of its first call, for what all its calls have in common.
    pub route: Arc<Route>,
    pub lanes: Vec<Lane>,
    pub flying: usize,
    pub gate: Gate,
    /// It is in its host's rota.
    pub listed: bool,
    /// When it is to be put back there.
    pub alarm: Option<Instant>,
    pub last_used: Instant,
    pub limit: Option<u32>,
    pub remaining: Option<u32>,
}

/// The calls of a bucket that are under the same ceilings, and so wait for the same things.
pub(super) struct Lane {
    pub route: Arc<Route>,
    pub gate: Gate,
    waiters: BTreeMap<Turn, Waiter>,
    deadlines: BTreeSet<(Instant, Turn)>,
}

/// Holds back a lane, a bucket or a host.
#[derive(Default)]
pub(super) struct Gate {
    pub closed_until: Option<Instant>,
    /// The earliest next start under an `rps` option.
    pub next_start: Option<Instant>,
    /// The last wait that was announced, so that asking again does not repeat it.
    pub announced: Option<(Turn, WaitReason)>,
}

impl Gate {
    pub(super) fn is_open(&self, now: Instant) -> bool {
        self.closed_until.is_none_or(|until| until <= now)
    }
}

impl Queue {
    pub(super) fn new(route: Arc<Route>, now: Instant) -> Self {
        Self {
            route,
            lanes: Vec::new(),
            flying: 0,
            gate: Gate::default(),
            listed: false,
            alarm: None,
            last_used: now,
            limit: None,
            remaining: None,
        }
    }

    pub(super) fn lane(&mut self, route: &Route) -> Option<&mut Lane> {
        self.lanes.iter_mut().find(|lane| lane.route.keys().eq(route.keys()))
    }

    /// Adds a call, and returns the lane's copy of its route so that all can share one.
    pub(super) fn push(&mut self, route: Arc<Route>, turn: Turn, waiter: Waiter) -> Arc<Route> {
        let found = self.lanes.iter().position(|lane| lane.route.keys().eq(route.keys()));
        let lane = match found {
            Some(index) => &mut self.lanes[index],
            None => self.lanes.push_mut(Lane {
                route,
                gate: Gate::default(),
                waiters: BTreeMap::new(),
                deadlines: BTreeSet::new(),
            }),
        };
        lane.deadlines.extend(waiter.deadline.map(|deadline| (deadline, turn)));
        lane.waiters.insert(turn, waiter);
        lane.route.clone()
    }

    pub(super) fn remove(&mut self, route: &Route, turn: Turn) -> Option<Waiter> {
        let waiter = self.lane(route)?.remove(turn);
        self.lanes.retain(|lane| !lane.waiters.is_empty());
        waiter
    }

    /// Fails the calls that cannot afford `wait`: those of one lane, or of all.
    pub(super) fn give_up(&mut self, only: Option<&Route>, wait: &Wait, until: Instant) {
        let affected =
            |lane: &&mut Lane| only.is_none_or(|route| lane.route.keys().eq(route.keys()));
        for lane in self.lanes.iter_mut().filter(affected) {
            while let Some(&(_, turn)) = lane.deadlines.first().filter(|first| first.0 < until)
                && let Some(waiter) = lane.remove(turn)
            {
                let _ = waiter.answer.send(Err(too_long(wait)));
            }
        }
        self.lanes.retain(|lane| !lane.waiters.is_empty());
    }

    /// The lane whose first call is next, if the bucket can let one go.
    pub(super) fn next(&self, now: Instant) -> Option<&Lane> {
        if self.flying >= self.route.bucket.concurrency || !self.gate.is_open(now) {
            return None;
        }
        let open = self.lanes.iter().filter(|lane| lane.gate.is_open(now));
        open.min_by_key(|lane| lane.first().map(|(turn, _)| turn))
    }

    /// When the next of the gates that hold its calls opens.
    pub(super) fn opens_at(&self, now: Instant) -> Option<Instant> {
        let gates = self.lanes.iter().flat_map(|lane| [&self.gate, &lane.gate]);
        gates.filter_map(|gate| gate.closed_until).filter(|&until| until > now).min()
    }

    pub(super) fn waiting(&self) -> usize {
        self.lanes.iter().map(Lane::len).sum()
    }

    /// The calls that no ceiling of their own holds.
    pub(super) fn backlog(&self, now: Instant) -> usize {
        self.lanes.iter().filter(|lane| lane.gate.is_open(now)).map(Lane::len).sum()
    }

    /// The calls in flight, and those that only the host keeps from leaving.
    pub(super) fn active(&self, now: Instant) -> usize {
        let ready = if self.gate.is_open(now) { self.backlog(now) } else { 0 };
        (self.flying + ready).min(self.route.bucket.concurrency)
    }
}

impl Lane {
    pub(super) fn first(&self) -> Option<(Turn, &Waiter)> {
        self.waiters.first_key_value().map(|(turn, waiter)| (*turn, waiter))
    }

    pub(super) fn len(&self) -> usize {
        self.waiters.len()
    }

    /// A waiting call's number in the lane, from 1.
    pub(super) fn place_of(&self, turn: Turn) -> Option<usize> {
        // A new call is the last and a repeated one near the front, so neither is a long count.
        match self.waiters.last_key_value() {
            Some((&last, _)) if last == turn => Some(self.len()),
            _ => self.waiters.contains_key(&turn).then(|| self.waiters.range(..=turn).count()),
        }
    }

    fn remove(&mut self, turn: Turn) -> Option<Waiter> {
        let waiter = self.waiters.remove(&turn)?;
        if let Some(deadline) = waiter.deadline {
            self.deadlines.remove(&(deadline, turn));
        }
        Some(waiter)
    }
}

pub(super) fn too_long(wait: &Wait) -> Error {
    let message = format!("waiting for {} would take longer than max_wait", wait.reason);
    Error::new(ErrorKind::RateLimited, message).with(|error| {
        error.wait = Some(wait.delay);
        if wait.reason == WaitReason::Refusal {
            (error.status, error.code) = (Some(StatusCode::TOO_MANY_REQUESTS), wait.code.clone());
        }
    })
}
