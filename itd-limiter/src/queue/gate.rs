//! The slots and the holds of one bucket or one host.

use tokio::time::Instant;

use crate::admission::Place;
use crate::{Priority, WaitReason};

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
            _ if self.closed_until[priority as usize].is_some_and(|until| until > now) => 0,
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

    /// Only a call that waits can be overtaken, so the count starts when the first one comes.
    pub(super) fn forget_overtakes(&mut self, priority: Priority) {
        self.overtakes[priority as usize] = 0;
    }

    /// Whether a priority has been overtaken so often that one of its calls is next.
    pub(super) fn is_due(&self, priority: Priority) -> bool {
        self.overtakes[priority as usize] >= Priority::MOST_OVERTAKES
    }
}
