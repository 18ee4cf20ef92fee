//! The pause that a reply has asked of one counter.

use http::StatusCode;

use super::{Extent, Hold, WaitReason};
use crate::counter::{Outcome, Ticket};
use crate::time::{Time, duration};

/// If the first call after a long pause has not been refused in this time, the ban is over.
const SCOUT_PATIENCE: Time = 5000;
/// How long after its end a long pause still makes one call go first.
const SCOUT_MEMORY: Time = 60_000;

/// A pause that a reply asked for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Pause {
    pub length: Time,
    pub status: StatusCode,
    pub code: Option<String>,
    /// It may be a ban that goes on, so one call should find out before the others follow.
    pub needs_scout: bool,
}

/// The one call that goes first after a long pause.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Scout {
    pub ticket: Ticket,
    pub sent: Time,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Pauses {
    /// The pause, and when it began. One that needs a scout stays until that has come back.
    pub current: Option<(Time, Pause)>,
    pub scout: Option<Scout>,
}

impl Pauses {
    /// Begins a pause, unless a longer one is under way. Returns until when that matters.
    pub(super) fn extend(&mut self, pause: &Pause, now: Time) -> Time {
        if self.left(now) < pause.length {
            *self = Self { current: Some((now, pause.clone())), scout: None };
        }
        now + pause.length + if pause.needs_scout { SCOUT_MEMORY } else { 0 }
    }

    pub(super) fn left(&self, now: Time) -> Time {
        let Some((from, pause)) = &self.current else { return 0 };
        (pause.length - (now - from).max(0)).max(0)
    }

    pub(super) fn hold(&mut self, extent: Extent, now: Time) -> Option<Hold> {
        let (_, pause) = self.current.as_ref()?;
        let reason = WaitReason::Refusal { status: pause.status, code: pause.code.clone() };
        let left = self.left(now);
        if left > 0 {
            return Some(Hold::new(extent, reason, duration(left)));
        }
        match self.scout.map(|scout| scout.sent + SCOUT_PATIENCE - now) {
            None if pause.needs_scout => {}
            Some(patience @ 1..=SCOUT_PATIENCE) => {
                return Some(Hold::until_reply(extent, reason, duration(patience)));
            }
            _ => *self = Self::default(),
        }
        None
    }

    pub(super) fn note_departure(&mut self, ticket: Ticket, now: Time) {
        if self.current.is_some() {
            self.scout = Some(Scout { ticket, sent: now });
        }
    }

    pub(super) fn note_end(&mut self, ticket: Ticket, outcome: Outcome) {
        let was_scout = self.scout.take_if(|scout| scout.ticket == ticket).is_some();
        if was_scout && outcome != Outcome::Uncounted {
            self.current = None;
        }
    }

    /// A clock that steps back starts the pause again, and adds no more than that. Returns whether
    /// it has.
    pub(super) fn rewind(&mut self, now: Time) -> bool {
        let Some((from, _)) = &mut self.current else { return false };
        let was_ahead = *from > now;
        *from = now.min(*from);
        was_ahead
    }
}
