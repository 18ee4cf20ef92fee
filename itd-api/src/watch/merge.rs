//! Makes one sequence of events and pages. It does no I/O and reads no clock.
//!
//! The list is read for two reasons. A *gap*, where events may have been missed, holds up all that
//! came after it. A *sweep* looks for the kinds that never come as events, and holds up nothing.

use super::checkpoint::Checkpoint;
use super::delivered::{Delivered, STORED};
use super::doubts::Doubts;
use super::listing::{Listed, Listing};
use super::queue::{Queue, Queued};
use super::walk::{Stretch, Walk, WalkState};
use crate::models::Notification;
use crate::streams::Found;
use crate::{Error, ErrorKind};

/// After so many walks in a row whose pages did not join, the list is taken not to page.
const SLIPS: usize = 20;

pub(super) struct Merge {
    delivered: Delivered,
    queue: Queue,
    /// The walk through the gap at the front of the queue.
    fill: Option<Walk>,
    /// How many gaps had been opened when that walk asked for the top of the list.
    opened_before_top: u64,
    /// With the count of deliveries when it began. It rests while a gap is filled.
    sweep: Option<(Walk, usize)>,
    slips: usize,
    doubts: Doubts,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    Gap,
    Sweep,
}

/// What a page has completed.
#[derive(Default)]
pub(super) struct Completed {
    pub(super) gap: bool,
    pub(super) sweep: bool,
}

impl Merge {
    pub(super) fn new(checkpoint: Checkpoint) -> Self {
        Self {
            delivered: Delivered::new(checkpoint),
            queue: Queue::default(),
            fill: None,
            opened_before_top: 0,
            sweep: None,
            slips: 0,
            doubts: Doubts::default(),
        }
    }

    pub(super) fn event(&mut self, notification: Notification) {
        if self.delivered.contains(&notification.id) {
            return;
        }
        if let Some(walk) = &mut self.fill {
            walk.note_arrival();
        }
        if let Some((walk, _)) = &mut self.sweep {
            walk.note_arrival();
        }
        self.queue.push_event(Listed::from(notification));
    }

    /// Notes that events may have been missed up to now.
    pub(super) fn open_gap(&mut self) {
        self.queue.open_gap();
    }

    /// Whether all that is known has been delivered.
    pub(super) fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn can_sweep(&self) -> bool {
        self.is_idle() && self.sweep.is_none()
    }

    /// Whether a restart would soon lose the place that the next sweep has to reach.
    pub(super) fn needs_sweep(&self) -> bool {
        self.delivered.unswept() >= STORED / 2
    }

    pub(super) fn begin_sweep(&mut self) {
        self.sweep = Some((Walk::sweep(), self.delivered.count()));
    }

    /// Why a page is needed, if one is.
    pub(super) fn wants_page(&self) -> Option<Reason> {
        if self.queue.is_at_gap() {
            Some(Reason::Gap)
        } else {
            (self.is_idle() && self.sweep.is_some()).then_some(Reason::Sweep)
        }
    }

    /// The offset to ask for. Call it just before the request, as events move it.
    pub(super) fn request_page(&mut self, reason: Reason) -> usize {
        let offset = match (reason, &self.sweep) {
            (Reason::Sweep, Some((walk, _))) => walk.offset(),
            _ => self.fill.get_or_insert_with(|| Walk::below(self.queue.len())).offset(),
        };
        if offset == 0 && reason == Reason::Gap {
            self.opened_before_top = self.queue.gaps_opened();
        }
        self.doubts.note_request(offset, &self.delivered);
        offset
    }

    pub(super) fn take_page(&mut self, reason: Reason, offset: usize, page: Listing) -> Completed {
        if self.doubts.should_ask_again(&page, &self.delivered) {
            return Completed::default();
        }
        let walk = match reason {
            Reason::Gap => self.fill.as_mut(),
            Reason::Sweep => self.sweep.as_mut().map(|(walk, _)| walk),
        };
        let Some(walk) = walk else { return Completed::default() };
        let stretch = match walk.take(offset, page, &self.delivered) {
            WalkState::Going => return Completed::default(),
            WalkState::Arrived(stretch) => *stretch,
            WalkState::Slipped if self.slips >= SLIPS => walk.give_up(&self.delivered),
            WalkState::Slipped => {
                self.slips += 1;
                match reason {
                    Reason::Gap => self.fill = None,
                    Reason::Sweep => self.begin_sweep(),
                }
                return Completed::default();
            }
        };
        self.slips = 0;
        match reason {
            Reason::Gap => self.finish_fill(stretch),
            Reason::Sweep => self.finish_sweep(stretch),
        }
    }

    fn finish_fill(&mut self, stretch: Stretch) -> Completed {
        let closed = self.queue.close_gaps(&stretch, self.opened_before_top);
        let Stretch { news, sweeps, rest, new_start, missed, .. } = stretch;
        self.fill = rest.filter(|_| !closed);
        if let Some(start) = new_start {
            self.delivered = Delivered::new(start);
        }
        if sweeps {
            self.sweep = None;
        }
        let mut found: Vec<Queued> = missed.map(Queued::Missed).into_iter().collect();
        let mut count = self.delivered.count();
        for (listed, neighbours) in news {
            // The late ones come first, so with one that is on time, all below it are delivered.
            let is_on_time = neighbours.above.is_none();
            found.push(Queued::Notification(Box::new(listed), neighbours));
            count += 1;
            if sweeps && is_on_time {
                found.push(Queued::Swept(count));
            }
        }
        found.extend(sweeps.then_some(Queued::Swept(count)));
        self.queue.push_found(found);
        Completed { gap: true, sweep: sweeps }
    }

    fn finish_sweep(&mut self, stretch: Stretch) -> Completed {
        let Stretch { mut news, sweeps, rest, new_start, mut missed, .. } = stretch;
        let began_at = self.sweep.take().map(|(_, count)| count);
        if !sweeps && self.delivered.unswept() >= self.delivered.landmarks() {
            let message = "notifications come faster than their list may be read, so some of the \
                           kinds that have no event may be missing";
            missed = Some(Error::new(ErrorKind::Incomplete, message));
        }
        // Whatever is out of the ordinary is left to a walk that holds events up.
        if new_start.is_some() || rest.is_some() {
            self.queue.open_gap();
        }
        if new_start.is_some() {
            news.clear();
        }
        let mut found: Vec<Queued> = missed.map(Queued::Missed).into_iter().collect();
        found.extend(news.into_iter().map(|(it, place)| Queued::Notification(Box::new(it), place)));
        found.extend(began_at.map(Queued::Swept));
        self.queue.push_found(found);
        Completed { gap: false, sweep: true }
    }

    /// Whether [`Self::deliver`] has something to look at.
    pub(super) fn can_deliver(&self) -> bool {
        !self.is_idle() && !self.queue.is_at_gap()
    }

    /// The next notification, or what stands in its place, unless a gap comes first.
    pub(super) fn deliver(&mut self) -> Option<Found<Notification>> {
        loop {
            match self.queue.pop()? {
                Queued::Notification(it, neighbours) if !self.delivered.contains(&it.seen.id) => {
                    if let Some((walk, _)) = &mut self.sweep {
                        walk.note_delivery(&it.seen.id);
                    }
                    self.delivered.add(it.seen, &neighbours);
                    while let Some(count) = self.queue.pop_swept() {
                        self.delivered.mark_swept(count);
                    }
                    return Some(it.content.map_or_else(Found::Missed, Found::Item));
                }
                Queued::Missed(error) => return Some(Found::Missed(error)),
                Queued::Swept(count) => {
                    let unswept = self.delivered.unswept();
                    self.delivered.mark_swept(count);
                    if self.delivered.unswept() < unswept {
                        return Some(Found::Progress);
                    }
                }
                Queued::Notification(..) | Queued::Gap(_) => {}
            }
        }
    }

    /// The place just after the last delivery.
    pub(super) fn checkpoint(&self) -> Checkpoint {
        self.delivered.checkpoint()
    }
}
