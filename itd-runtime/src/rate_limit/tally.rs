//! What was sent under a ceiling. No header reports on it, so it assumes the strictest rule: a
//! request counts for a whole window from the latest moment at which it can have arrived.

use serde::{Deserialize, Serialize};

use crate::pacer::{Millis, Ticket};
use crate::table::Rate;
use crate::time::millis;

/// Beyond this many entries the closest are merged, so the size is bounded whatever the limit.
const ENTRIES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    /// Requests in flight, each with the end of its lease.
    flying: Vec<(Ticket, Millis)>,
    /// When requests ended and how many, oldest first.
    ended: Vec<(Millis, u32)>,
}

impl Tally {
    pub(super) fn depart(&mut self, ticket: Ticket, lease_end: Millis) {
        self.flying.push((ticket, lease_end));
    }

    /// A ticket that is not in flight was counted when its lease ran out.
    pub(super) fn settle(&mut self, ticket: Ticket, sent: bool, now: Millis) {
        if self.flying.extract_if(.., |flight| flight.0 == ticket).count() > 0 && sent {
            self.count(now, 1);
        }
    }

    pub(super) fn count(&mut self, at: Millis, requests: u32) {
        self.ended.insert(self.ended.partition_point(|entry| entry.0 <= at), (at, requests));
        if self.ended.len() > ENTRIES {
            let gap = |&index: &usize| self.ended[index].0 - self.ended[index - 1].0;
            let later = (1..self.ended.len()).min_by_key(gap).unwrap_or(1);
            let (_, merged) = self.ended.remove(later - 1);
            self.ended[later - 1].1 = self.ended[later - 1].1.saturating_add(merged);
        }
    }

    /// Ends the leases that have run out, and forgets what is older than `memory`.
    pub(super) fn advance(&mut self, now: Millis, memory: Millis) {
        let lost: Vec<_> = self.flying.extract_if(.., |flight| flight.1 <= now).collect();
        for (_, lease_end) in lost {
            self.count(lease_end, 1);
        }
        self.ended.retain(|&(at, _)| at.saturating_add(memory) >= now);
        // After the clock steps back, no entry may count for longer than a window from now.
        self.ended.iter_mut().for_each(|entry| entry.0 = entry.0.min(now));
        self.ended.sort_unstable();
    }

    pub(super) fn available(&self, rate: Rate, now: Millis) -> u32 {
        let counted = self.newest_first(now).take_while(|&(at, _)| frees_at(at, rate) > now);
        counted.fold(rate.limit, |left, (_, requests)| left.saturating_sub(requests))
    }

    /// The time until the last of `calls` more requests fits.
    pub(super) fn wait(&self, rate: Rate, now: Millis, calls: usize) -> Millis {
        let (before, limit) = (calls.saturating_sub(1) as u64, u64::from(rate.limit.max(1)));
        // In its window it takes the place of this request, counted from the newest.
        let (windows, place) = (before / limit, limit - before % limit);
        let mut newer = 0;
        let replaced = self.newest_first(now).find(|&(_, requests)| {
            newer += u64::from(requests);
            newer >= place
        });
        let first = replaced.map_or(0, |(at, _)| frees_at(at, rate).saturating_sub(now));
        first.saturating_add(windows.saturating_mul(millis(rate.window)))
    }

    fn newest_first(&self, now: Millis) -> impl Iterator<Item = (Millis, u32)> {
        let flying = self.flying.iter().map(move |_| (now, 1));
        flying.chain(self.ended.iter().rev().copied())
    }
}

/// The extra millisecond makes up for the clock's rounding down.
fn frees_at(at: Millis, rate: Rate) -> Millis {
    at.saturating_add(millis(rate.window) + 1)
}
