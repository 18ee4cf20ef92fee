//! The order in which the processes of a fleet come back to a counter that is spent.
//!
//! If all came when quota returns, most would queue for the store only to find nothing left. So each
//! comes when those ahead of it can have been served. Nothing is reserved: whoever asks while there
//! is quota gets it, so a process that dies on the list strands none.

use crate::Priority;
use crate::time::Time;

/// The first few come as soon as any quota is back, so that one of them surely does.
pub(super) const FRONT: usize = 4;
/// Bounds the record's size. Processes beyond it wait as the last one does.
const MOST_ENTRIES: usize = 512;
/// A process that has not come this long after it was due is taken to be gone.
const GRACE: Time = 10_000;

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
    pub until: Time,
}

impl WaitlistEntry {
    fn is_of(&self, process: u32, priority: Priority) -> bool {
        self.process == process && self.priority == priority
    }
}

impl Waitlist {
    /// The units of those who are served before this process, unless it is at the front.
    pub(super) fn units_ahead(&mut self, process: u32, priority: Priority, now: Time) -> i64 {
        self.0.retain(|entry| (entry.since..entry.until).contains(&now));
        let place = self.0.iter().position(|entry| entry.is_of(process, priority));
        let (earlier, later) = self.0.split_at(place.unwrap_or(self.0.len()));
        let earlier = earlier.iter().filter(|entry| entry.priority >= priority);
        let ahead = earlier.chain(later.iter().filter(|entry| entry.priority > priority));
        if ahead.clone().count() < FRONT {
            return 0;
        }
        ahead.fold(0, |units, entry| units.saturating_add(entry.units))
    }

    /// Puts a process last, unless it has a place, and keeps that until it is `due`. Returns whether
    /// that is news.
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
        own.map_or(0, |own| now - own.since)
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
