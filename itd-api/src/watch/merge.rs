//! Makes one sequence of events and pages. It does no I/O and reads no clock.
//!
//! The list is read for two reasons. A *gap*, where events may have been missed, holds up all that
//! came after it. A *sweep* looks for the kinds that never come as events, and holds up nothing.

use tracing::warn;

use super::checkpoint::{Checkpoint, Seen};
use super::delivered::{Delivered, STORED};
use super::listing::Listing;
use super::queue::{Entry, Queue};
use super::walk::{Progress, Stretch, Walk};
use crate::models::Notification;

pub(super) struct Merge {
    delivered: Delivered,
    queue: Queue,
    /// The walk through the gap at the front of the queue.
    fill: Option<Walk>,
    /// How many gaps had been opened when that walk asked for the top of the list.
    opened_before_top: u64,
    /// With the count of deliveries when it began. It rests while a gap is filled.
    sweep: Option<(Walk, usize)>,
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
        let (delivered, queue) = (Delivered::new(checkpoint), Queue::default());
        Self { delivered, queue, fill: None, opened_before_top: 0, sweep: None }
    }

    pub(super) fn event(&mut self, notification: Notification) {
        if !self.delivered.contains(&notification.id) {
            let sweep = self.sweep.as_mut().map(|(walk, _)| walk);
            self.fill.iter_mut().chain(sweep).for_each(Walk::note_arrival);
            self.queue.push_event(notification);
        }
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
        if let (Reason::Sweep, Some((walk, _))) = (reason, &self.sweep) {
            return walk.offset();
        }
        let offset = self.fill.get_or_insert_with(|| Walk::below(self.queue.len())).offset();
        if offset == 0 {
            self.opened_before_top = self.queue.gaps_opened();
        }
        offset
    }

    pub(super) fn take_page(&mut self, reason: Reason, offset: usize, page: Listing) -> Completed {
        let walk = match reason {
            Reason::Gap => self.fill.as_mut(),
            Reason::Sweep => self.sweep.as_mut().map(|(walk, _)| walk),
        };
        match (walk.map(|walk| walk.take(offset, page, &self.delivered)), reason) {
            (Some(Progress::Arrived(stretch)), Reason::Gap) => return self.finish_fill(*stretch),
            (Some(Progress::Arrived(stretch)), Reason::Sweep) => {
                return self.finish_sweep(*stretch);
            }
            (Some(Progress::Slipped), Reason::Gap) => self.fill = None,
            (Some(Progress::Slipped), Reason::Sweep) => self.begin_sweep(),
            (Some(Progress::Going) | None, _) => {}
        }
        Completed::default()
    }

    fn finish_fill(&mut self, stretch: Stretch) -> Completed {
        let closed = self.queue.close_gaps(&stretch, self.opened_before_top);
        let Stretch { news, sweeps, rest, new_start, .. } = stretch;
        self.fill = rest.filter(|_| !closed);
        if let Some(start) = new_start {
            self.delivered = Delivered::new(start);
        }
        if sweeps {
            self.sweep = None;
        }
        let swept = sweeps.then(|| self.delivered.count() + news.len());
        self.queue.push_found(news, swept);
        Completed { gap: true, sweep: sweeps }
    }

    fn finish_sweep(&mut self, stretch: Stretch) -> Completed {
        let began_at = self.sweep.take().map(|(_, count)| count);
        if !stretch.sweeps && self.delivered.unswept() >= self.delivered.landmarks() {
            warn!(
                "notifications come faster than the list may be read; any with no event may be missed"
            );
        }
        // Whatever is out of the ordinary is left to a walk that holds events up.
        if stretch.new_start.is_some() || stretch.rest.is_some() {
            self.queue.open_gap();
        }
        let news = if stretch.new_start.is_some() { Vec::new() } else { stretch.news };
        self.queue.push_found(news, began_at);
        Completed { gap: false, sweep: true }
    }

    /// Whether [`Self::deliver`] has something to look at.
    pub(super) fn can_deliver(&self) -> bool {
        !self.is_idle() && !self.queue.is_at_gap()
    }

    /// The next notification and the place just after it, unless a gap comes first.
    pub(super) fn deliver(&mut self) -> Option<(Notification, Checkpoint)> {
        loop {
            match self.queue.pop()? {
                Entry::Notification(it, neighbours) if !self.delivered.contains(&it.id) => {
                    self.delivered.add(Seen::from(&*it), &neighbours);
                    if let Some((walk, _)) = &mut self.sweep {
                        walk.note_delivery(&it.id);
                    }
                    return Some((*it, self.delivered.checkpoint()));
                }
                Entry::Swept(count) => self.delivered.mark_swept(count),
                Entry::Notification(..) | Entry::Gap(_) => {}
            }
        }
    }
}
