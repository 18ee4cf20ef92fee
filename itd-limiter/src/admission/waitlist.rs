//! The order in which the processes of a fleet come back to a counter that is spent.
//!
//! If all came when quota returns, most would queue for the store only to find nothing left. So each
//! comes when those ahead of it can have been served. Nothing is reserved: whoever asks while there
//! is quota gets it. If those at the front do not come, the list is begun anew.

use crate::Priority;
use crate::time::Time;

/// The first few come as soon as any quota is back, so that one of them surely does.
pub(super) const FRONT: usize = 4;
/// Bounds the record's size. Processes beyond it wait as the last one does.
const MOST_ENTRIES: usize = 512;
/// A process that has not come this long after it was due is taken to be gone.
const GRACE: Time = 4000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Waitlist(pub Vec<WaitlistEntry>);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct WaitlistEntry {
    pub process: u32,
    pub priority: Priority,
    /// What it may take before it goes to the back.
    pub units: i64,
    /// When it joined, or was last served.
    pub since: Time,
    /// When it is taken to be gone.
    pub until: Time,
}

impl WaitlistEntry {
    fn is_of(&self, process: u32, priority: Priority) -> bool {
        self.process == process && self.priority == priority
    }
}

impl Waitlist {
    /// Drops those that did not come, and those dated after `now`, as the clock has stepped back.
    /// When a whole front is gone at once, as after a restart, so most likely are the rest.
    pub(super) fn forget_gone(&mut self, now: Time) {
        let before = self.0.len();
        self.0.retain(|entry| (entry.since..entry.until).contains(&now));
        if before - self.0.len() >= FRONT {
            self.0.clear();
        }
    }

    /// The units that are served before a process that wants `units`, or zero if it is at the front.
    /// Nobody counts for more than that, so a few calls do not wait for others' whole backlogs.
    pub(super) fn units_ahead(&self, process: u32, priority: Priority, units: i64) -> i64 {
        let place = self.0.iter().position(|entry| entry.is_of(process, priority));
        let (earlier, later) = self.0.split_at(place.unwrap_or(self.0.len()));
        let earlier = earlier.iter().filter(|entry| entry.priority >= priority);
        let ahead = earlier.chain(later.iter().filter(|entry| entry.priority > priority));
        if ahead.clone().count() < FRONT {
            return 0;
        }
        ahead.fold(0, |total, entry| total.saturating_add(entry.units.min(units)))
    }

    /// Puts a process last unless it is listed, and keeps its place until `GRACE` after it is `due`.
    /// Returns whether the list has changed, and so must be stored.
    pub(super) fn join(
        &mut self,
        process: u32,
        priority: Priority,
        units: i64,
        due: Time,
        now: Time,
    ) -> bool {
        let until = due + GRACE;
        let has_room = self.0.len() < MOST_ENTRIES;
        match self.0.iter_mut().find(|entry| entry.is_of(process, priority)) {
            None if has_room => {
                self.0.push(WaitlistEntry { process, priority, units, since: now, until });
            }
            // Only when it is nearly over, as each change costs a write.
            Some(own) if own.until < due + GRACE / 4 => own.until = until,
            _ => return false,
        }
        true
    }

    pub(super) fn units_of_others(&self, process: u32, now: Time) -> i64 {
        let others = self.0.iter().filter(|entry| entry.process != process && now < entry.until);
        others.fold(0, |units, entry| units.saturating_add(entry.units))
    }

    /// For how long the process has had nothing.
    pub(super) fn time_waited(&self, process: u32, priority: Priority, now: Time) -> Time {
        let own = self.0.iter().find(|entry| entry.is_of(process, priority));
        own.map_or(0, |own| now.saturating_sub(own.since))
    }

    /// Notes that a process has taken `units`, and waits for `more`.
    pub(super) fn serve(
        &mut self,
        process: u32,
        priority: Priority,
        units: i64,
        more: i64,
        now: Time,
    ) {
        for own in self.0.iter_mut().filter(|entry| entry.is_of(process, priority)) {
            own.units = own.units.saturating_sub(units).min(more);
            own.since = now;
        }
        self.0.retain(|entry| entry.units > 0);
    }
}
