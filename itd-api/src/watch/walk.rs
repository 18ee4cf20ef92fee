//! Finds what was missed in a list that runs newest first, pages by offset and changes meanwhile.
//! It does no I/O: it names an offset and is handed that page.
//!
//! A walk goes by ids and the list's order. Times may be wrong in either direction, so they decide
//! only once the landmarks have been looked for in vain.

use std::collections::{HashMap, HashSet, VecDeque};

use tracing::warn;

use super::checkpoint::{Checkpoint, Seen};
use super::delivered::{Delivered, Neighbours};
use super::listing::Listing;
use crate::models::{Notification, NotificationId};

/// Each page starts this far inside the one before, to prove that none slipped between them.
const OVERLAP: usize = 10;
/// The most notifications held at once. A longer gap is filled in stretches, from its old end.
const HELD: usize = 1000;
/// So many landmarks end a gap. Fewer may be out of place, as in a list that is sorted by time.
const QUORUM: usize = 10;
/// So many unknown ones in a row, below the landmarks, show that there are no more landmarks.
const BEYOND: usize = 50;
/// After so many that are dated before the landmarks, those are taken to be deleted.
const SEARCHED: usize = 4000;
/// No shift of the list explains the same page coming this often.
const STALLS: usize = 20;

/// How far down a walk goes.
#[derive(Clone, Copy, Default)]
enum Goal {
    /// To the newest landmarks.
    #[default]
    Landmarks,
    /// Through the landmarks that came as events, to where the list was last read.
    Sweep,
    /// To the first that is dated before the landmarks, which are gone.
    Time,
}

/// A walk down the list to what is already known.
#[derive(Default)]
pub(super) struct Walk {
    goal: Goal,
    began_below_top: bool,
    /// The next page's offset, as the list was at the last page.
    offset: usize,
    /// How many are known to have pushed the list down since.
    arrivals: usize,
    /// The oldest part of what this walk has passed, newest first.
    passed: VecDeque<Seen>,
    passed_ids: HashSet<NotificationId>,
    /// Those of them that are not known to be delivered.
    unknown: HashMap<NotificationId, Notification>,
    /// The first that was delivered from above the walk's first page.
    above: Option<NotificationId>,
    overlaps: bool,
    overflowed: bool,
    /// How many landmarks were unswept at the first page, and how many have been met since.
    unswept: usize,
    met: usize,
    since_landmark: usize,
    dated_before: usize,
    /// The first id of the last page, and how often that has come again with no progress.
    head: Option<NotificationId>,
    stalls: usize,
}

pub(super) enum Progress {
    Going,
    /// The list has moved too far between two pages. Start another walk.
    Slipped,
    Arrived(Box<Stretch>),
}

/// An unbroken run of the list that joins on to what is delivered.
pub(super) struct Stretch {
    /// Oldest first.
    pub(super) news: Vec<(Notification, Neighbours)>,
    /// All that it holds, news or not.
    pub(super) ids: HashSet<NotificationId>,
    /// Whether it goes down to where the list was last read.
    pub(super) sweeps: bool,
    /// The walk that goes on further up, unless this reaches the top of the list.
    pub(super) rest: Option<Walk>,
    /// New landmarks, if the old ones are gone.
    pub(super) new_start: Option<Checkpoint>,
}

impl Walk {
    /// A walk through a gap that lies below at least `newer` notifications.
    pub(super) fn below(newer: usize) -> Self {
        let offset = newer.saturating_sub(OVERLAP);
        Self { offset, began_below_top: offset > 0, ..Self::default() }
    }

    /// A walk for what the list has between the notifications that came as events.
    pub(super) fn sweep() -> Self {
        Self { goal: Goal::Sweep, ..Self::default() }
    }

    /// The offset of the page that is needed next.
    pub(super) fn offset(&self) -> usize {
        if self.offset == 0 { 0 } else { self.offset + self.arrivals }
    }

    /// Notes a new notification at the top. Without this, a list that grows faster than it may be
    /// read would carry the walk backwards.
    pub(super) fn note_arrival(&mut self) {
        self.arrivals += 1;
    }

    /// Notes a notification that has been delivered while the walk goes on.
    pub(super) fn note_delivery(&mut self, id: &NotificationId) {
        if self.unknown.remove(id).is_none() && !self.passed.is_empty() {
            self.above.get_or_insert_with(|| id.clone());
        }
    }

    /// Takes the page at `offset`.
    pub(super) fn take(&mut self, offset: usize, page: Listing, delivered: &Delivered) -> Progress {
        let Listing { slots, has_more } = page;
        let length = slots.len();
        let overlap = OVERLAP.min(length / 2);
        let can_join = slots[length - overlap..].iter().any(Option::is_some);
        let page: Vec<_> = slots.into_iter().flatten().collect();
        // New arrivals push the list down, and then some come twice. Deletions pull it up, and then
        // some may have been skipped, unless the pages still share one.
        let joint = page.iter().position(|it| !self.overlaps || self.passed_ids.contains(&it.id));
        if joint.is_none() && self.overlaps {
            return Progress::Slipped;
        }
        if self.passed.is_empty() {
            self.unswept = delivered.unswept();
        }
        let head = page.first().map(|it| it.id.clone());
        self.stalls += usize::from(head == self.head);
        self.head = head;
        for notification in page.into_iter().skip(joint.unwrap_or(0)) {
            self.pass(notification, delivered);
        }
        (self.offset, self.arrivals, self.overlaps) = (offset + length - overlap, 0, can_join);

        let at_end = !has_more || length == 0;
        let found = self.met >= quorum(delivered) || (at_end && delivered.forgotten().is_none());
        let arrived = match self.goal {
            Goal::Landmarks => found,
            Goal::Sweep => {
                found && (at_end || self.met > self.unswept || self.since_landmark >= BEYOND)
            }
            Goal::Time => {
                at_end || self.passed.back().is_some_and(|it| Some(it.at) <= delivered.forgotten())
            }
        };
        // One that began halfway down and met no landmark may have begun too low.
        let is_lost = at_end || self.dated_before > SEARCHED;
        if arrived && (self.met > 0 || !self.began_below_top) {
            return Progress::Arrived(std::mem::take(self).finish(at_end, delivered).into());
        } else if self.stalls >= STALLS {
            warn!("the list of notifications does not page; older ones may be missed");
            let walk = Self { goal: Goal::Time, began_below_top: false, ..std::mem::take(self) };
            return Progress::Arrived(walk.finish(false, delivered).into());
        } else if is_lost && self.began_below_top {
            *self = Self::default();
        } else if is_lost && !matches!(self.goal, Goal::Time) {
            warn!("the last notifications are no longer listed; telling new ones by their times");
            *self = Self { goal: Goal::Time, ..Self::default() };
        }
        Progress::Going
    }

    fn pass(&mut self, notification: Notification, delivered: &Delivered) {
        if !self.passed_ids.insert(notification.id.clone()) {
            return;
        }
        self.stalls = 0;
        self.passed.push_back(Seen::from(&notification));
        if delivered.is_landmark(&notification.id) {
            (self.met, self.since_landmark) = (self.met + 1, 0);
        } else if !delivered.contains(&notification.id) {
            self.since_landmark += 1;
            self.dated_before += usize::from(Some(notification.created_at) < delivered.forgotten());
            self.unknown.insert(notification.id.clone(), notification);
        }
        while self.unknown.len() > HELD
            && let Some(newest) = self.passed.pop_front()
        {
            self.passed_ids.remove(&newest.id);
            self.unknown.remove(&newest.id);
            self.overflowed = true;
        }
    }

    fn finish(mut self, at_end: bool, delivered: &Delivered) -> Stretch {
        let by_time = matches!(self.goal, Goal::Time);
        let forgotten = delivered.forgotten();
        let top = self.offset.saturating_sub(self.passed.len());
        let lowest_landmark = self.passed.iter().rposition(|it| delivered.is_landmark(&it.id));
        let (mut news, mut old) = (Vec::new(), Vec::new());
        for (place, seen) in self.passed.iter().enumerate() {
            let is_news = Some(place) < lowest_landmark
                || forgotten.is_none()
                || (by_time && Some(seen.at) > forgotten);
            match self.unknown.remove(&seen.id) {
                Some(notification) if is_news => {
                    let below = self.passed.get(place + 1).map(|it| it.id.clone());
                    news.push((notification, Neighbours { above: self.above.clone(), below }));
                }
                _ => {
                    if delivered.is_landmark(&seen.id) {
                        self.above = Some(seen.id.clone());
                    }
                    old.push(seen.clone());
                }
            }
        }
        news.reverse();
        old.reverse();
        let rest = self.began_below_top || self.overflowed;
        Stretch {
            news,
            ids: self.passed_ids,
            sweeps: at_end || by_time || self.met > self.unswept,
            rest: rest.then(|| Self::below(top.saturating_sub(HELD / 2))),
            new_start: (by_time && (at_end || !old.is_empty()))
                .then(|| Checkpoint::after(old, !at_end)),
        }
    }
}

/// How many landmarks a walk must meet. If nothing is forgotten, the list's end is just below them.
fn quorum(delivered: &Delivered) -> usize {
    match delivered.forgotten() {
        Some(_) => delivered.landmarks().div_ceil(2).clamp(1, QUORUM),
        None => QUORUM,
    }
}
