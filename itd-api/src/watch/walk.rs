//! Finds what was missed in a list that runs newest first, pages by offset and changes meanwhile.
//! It does no I/O: it names an offset and is handed that page.
//!
//! A walk goes by ids and the list's order. Times may be wrong in either direction, so they decide
//! only once the landmarks have been looked for in vain.

use std::collections::{HashMap, HashSet, VecDeque};

use tracing::debug;

use super::checkpoint::{Checkpoint, Seen};
use super::delivered::{Delivered, Neighbours};
use super::listing::{Listed, Listing, is_nameless};
use crate::models::NotificationId;
use crate::{Error, ErrorKind};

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
    unknown: HashMap<NotificationId, Listed>,
    /// The first that was delivered from above the walk's first page.
    above: Option<NotificationId>,
    /// Whether the next page must begin with something that was passed.
    overlaps: bool,
    /// Whether the newest part of `passed` was dropped to keep within `HELD`.
    overflowed: bool,
    /// How many landmarks were unswept at the first page, and how many have been met since.
    unswept: usize,
    met: usize,
    /// How many unknown ones were passed since the last landmark.
    since_landmark: usize,
    /// How many unknown ones are dated before the landmarks.
    dated_before: usize,
    /// The first id of the last page, and how often that has come again with no progress.
    head: Option<NotificationId>,
    stalls: usize,
}

pub(super) enum WalkState {
    Going,
    /// The list has moved too far between two pages. Start another walk.
    Slipped,
    Arrived(Box<Stretch>),
}

/// An unbroken run of the list that joins on to what is delivered.
pub(super) struct Stretch {
    /// Oldest first.
    pub(super) news: Vec<(Listed, Neighbours)>,
    /// All that it holds, news or not.
    pub(super) ids: HashSet<NotificationId>,
    /// Whether it goes down to where the list was last read.
    pub(super) sweeps: bool,
    /// The walk that goes on further up, unless this reaches the top of the list.
    pub(super) rest: Option<Walk>,
    /// New landmarks, if the old ones are gone.
    pub(super) new_start: Option<Checkpoint>,
    /// Why it does not join on after all.
    pub(super) missed: Option<Error>,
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
    pub(super) fn take(
        &mut self,
        offset: usize,
        page: Listing,
        delivered: &Delivered,
    ) -> WalkState {
        let at_end = !page.has_more || page.items.is_empty();
        if !self.joins(&page.items) {
            return WalkState::Slipped;
        }
        self.pass_page(offset, page.items, delivered);

        // One that began halfway down and met no landmark may have begun too low.
        if self.has_arrived(at_end, delivered) && (self.met > 0 || !self.began_below_top) {
            return WalkState::Arrived(Box::new(std::mem::take(self).finish(at_end, delivered)));
        }
        if self.stalls >= STALLS {
            return WalkState::Arrived(Box::new(self.give_up(delivered)));
        }
        let is_lost = at_end || self.dated_before > SEARCHED;
        if is_lost && self.began_below_top {
            *self = Self::default();
        } else if is_lost && !matches!(self.goal, Goal::Time) {
            debug!("the last notifications are no longer listed; telling new ones by their times");
            *self = Self { goal: Goal::Time, ..Self::default() };
        }
        WalkState::Going
    }

    /// Ends the walk with what it has passed, since the list does not lead further down.
    pub(super) fn give_up(&mut self, delivered: &Delivered) -> Stretch {
        let walk = Self { goal: Goal::Time, began_below_top: false, ..std::mem::take(self) };
        let message = "the list of notifications does not page, so older ones may be missing";
        let missed = Some(Error::new(ErrorKind::Incomplete, message));
        Stretch { missed, ..walk.finish(false, delivered) }
    }

    /// New arrivals push the list down, and then some come twice. Deletions pull it up, and then
    /// some may have been skipped, unless the page still begins with one that was passed.
    fn joins(&self, page: &[Listed]) -> bool {
        let first = page.iter().find(|it| !is_nameless(&it.seen.id));
        !self.overlaps || first.is_some_and(|it| self.passed_ids.contains(&it.seen.id))
    }

    fn pass_page(&mut self, offset: usize, page: Vec<Listed>, delivered: &Delivered) {
        if self.passed.is_empty() {
            self.unswept = delivered.unswept();
        }
        let head = page.first().map(|it| it.seen.id.clone());
        self.stalls += usize::from(head == self.head);
        self.head = head;

        let advance = page.len() - OVERLAP.min(page.len() / 2);
        self.offset = offset + advance;
        self.arrivals = 0;
        self.overlaps = page[advance..].iter().any(|it| !is_nameless(&it.seen.id));
        for listed in page {
            self.pass(listed, delivered);
        }
    }

    fn pass(&mut self, listed: Listed, delivered: &Delivered) {
        let Seen { id, at } = listed.seen.clone();
        if !self.passed_ids.insert(id.clone()) {
            return;
        }
        self.stalls = 0;
        self.passed.push_back(listed.seen.clone());
        if delivered.is_landmark(&id) {
            self.met += 1;
            self.since_landmark = 0;
        } else if !delivered.contains(&id) {
            self.since_landmark += 1;
            self.dated_before += usize::from(Some(at) < delivered.forgotten());
            self.unknown.insert(id, listed);
        }
        while self.unknown.len() > HELD
            && let Some(newest) = self.passed.pop_front()
        {
            self.passed_ids.remove(&newest.id);
            self.unknown.remove(&newest.id);
            self.overflowed = true;
        }
    }

    fn has_arrived(&self, at_end: bool, delivered: &Delivered) -> bool {
        let has_quorum = self.met >= quorum(delivered);
        let has_seen_all = at_end && delivered.forgotten().is_none();
        let is_below_landmarks =
            at_end || self.met >= delivered.landmarks() || self.since_landmark >= BEYOND;
        // Unknown ones at the foot of a page are news if the next page has landmarks below them.
        let is_settled = self.since_landmark == 0 || is_below_landmarks;
        let found = (has_quorum || has_seen_all) && is_settled;
        match self.goal {
            Goal::Landmarks => found,
            Goal::Sweep => {
                found && (at_end || self.met > self.unswept || self.since_landmark >= BEYOND)
            }
            Goal::Time => {
                at_end || self.passed.back().is_some_and(|it| Some(it.at) <= delivered.forgotten())
            }
        }
    }

    fn finish(mut self, at_end: bool, delivered: &Delivered) -> Stretch {
        let by_time = matches!(self.goal, Goal::Time);
        let (news, old) = self.split_passed(by_time, delivered);
        let top = self.offset.saturating_sub(self.passed.len());
        let has_rest = self.began_below_top || self.overflowed;
        // Older ones are never news, should a list that seemed to end here turn out to go on.
        let new_start = (by_time && !old.is_empty()).then(|| Checkpoint::after(old, true));
        Stretch {
            news,
            ids: self.passed_ids,
            sweeps: at_end || by_time || self.met > self.unswept,
            rest: has_rest.then(|| Self::below(top.saturating_sub(HELD / 2))),
            new_start,
            missed: None,
        }
    }

    /// The news and the rest, each oldest first.
    fn split_passed(
        &mut self,
        by_time: bool,
        delivered: &Delivered,
    ) -> (Vec<(Listed, Neighbours)>, Vec<Seen>) {
        let forgotten = delivered.forgotten();
        let lowest_landmark = self.passed.iter().rposition(|it| delivered.is_landmark(&it.id));
        let mut news = Vec::new();
        let mut old = Vec::new();
        for (index, seen) in self.passed.iter().enumerate() {
            let is_news = lowest_landmark.is_some_and(|lowest| index < lowest)
                || forgotten.is_none()
                || (by_time && Some(seen.at) > forgotten);
            if let Some(listed) = self.unknown.remove(&seen.id).filter(|_| is_news) {
                let below = self.passed.get(index + 1).map(|it| it.id.clone());
                news.push((listed, Neighbours { above: self.above.clone(), below }));
                continue;
            }
            if delivered.is_landmark(&seen.id) {
                self.above = Some(seen.id.clone());
            }
            old.push(seen.clone());
        }
        news.reverse();
        old.reverse();
        (news, old)
    }
}

/// How many landmarks a walk must meet. If nothing is forgotten, the list's end is just below them.
fn quorum(delivered: &Delivered) -> usize {
    match delivered.forgotten() {
        Some(_) => delivered.landmarks().div_ceil(2).clamp(1, QUORUM),
        None => QUORUM,
    }
}
