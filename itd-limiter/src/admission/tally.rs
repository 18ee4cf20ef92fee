//! What was sent under a ceiling. No header reports on it, so it assumes the strictest rule: a
//! request counts for a whole window from the latest moment at which it can have arrived.

use crate::Rate;
use crate::counter::Ticket;
use crate::time::{LONGEST, Time};

/// Beyond this many entries the closest are merged, so the size is bounded whatever the limit.
const MOST_ENTRIES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Tally {
    /// Requests in flight, each with the end of its lease.
    pub flying: Vec<(Ticket, Time)>,
    /// When requests ended and how many, oldest first.
    pub ended: Vec<(Time, u32)>,
}

impl Tally {
    pub(super) fn depart(&mut self, ticket: Ticket, lease_end: Time) {
        self.flying.push((ticket, lease_end));
    }

    /// A ticket that is not in flight was counted when its lease ran out.
    pub(super) fn settle(&mut self, ticket: Ticket, sent: bool, ended_by: Time) {
        if self.flying.extract_if(.., |flight| flight.0 == ticket).count() > 0 && sent {
            self.count(ended_by, 1);
        }
    }

    pub(super) fn count(&mut self, at: Time, requests: u32) {
        self.ended.insert(self.ended.partition_point(|entry| entry.0 <= at), (at, requests));
        if self.ended.len() > MOST_ENTRIES {
            let gap = |&index: &usize| self.ended[index].0 - self.ended[index - 1].0;
            let later = (1..self.ended.len()).min_by_key(gap).unwrap_or(1);
            let (_, merged) = self.ended.remove(later - 1);
            self.ended[later - 1].1 = self.ended[later - 1].1.saturating_add(merged);
        }
    }

    /// Ends the leases that have run out, and forgets what is older than `memory`.
    pub(super) fn advance(&mut self, memory: Time, now: Time) {
        let lost: Vec<_> = self.flying.extract_if(.., |flight| flight.1 <= now).collect();
        for (_, lease_end) in lost {
            self.count(lease_end, 1);
        }
        self.ended.retain(|&(at, _)| at + memory >= now);
    }

    /// After the clock steps back, no request may count for longer than one that leaves now.
    /// Returns whether any did.
    pub(super) fn rewind(&mut self, last_lease_end: Time, now: Time) -> bool {
        let leases = self.flying.iter_mut().map(|flight| (&mut flight.1, last_lease_end));
        let times = leases.chain(self.ended.iter_mut().map(|entry| (&mut entry.0, now)));
        times.filter(|(at, latest)| **at > *latest).map(|(at, latest)| *at = latest).count() > 0
    }

    pub(super) fn available(&self, rate: Rate, now: Time) -> u32 {
        let counted = self.newest_first(now).take_while(|&(at, _)| frees_at(at, rate) > now);
        counted.fold(rate.limit, |left, (_, requests)| left.saturating_sub(requests))
    }

    /// The time until the last of `calls` more requests fits.
    pub(super) fn wait(&self, rate: Rate, calls: i64, now: Time) -> Time {
        let (before, limit) = ((calls - 1).max(0), rate.units().max(1));
        // In its window it takes the place of this request, counted from the newest.
        let (windows, place) = (before / limit, limit - before % limit);
        let mut newer = 0;
        let replaced = self.newest_first(now).find(|&(_, requests)| {
            newer += i64::from(requests);
            newer >= place
        });
        let first = replaced.map_or(0, |(at, _)| (frees_at(at, rate) - now).max(0));
        first + windows.saturating_mul(rate.span()).min(LONGEST)
    }

    /// The same under several rates at once. The calls that are left for the last window of one rate
    /// still keep to the lower limits, which are tried from the highest down.
    pub(super) fn wait_under(
        &self,
        rates: impl Iterator<Item = Rate> + Clone,
        mut calls: i64,
        now: Time,
    ) -> Time {
        let (mut passed, mut longest) = (0, 0);
        loop {
            let waits = rates.clone().map(|rate| passed + self.wait(rate, calls, now));
            longest = waits.fold(longest, Time::max);
            let exceeded = rates.clone().filter(|rate| rate.units() < calls);
            let Some(rate) = exceeded.max_by_key(|rate| rate.limit) else { return longest };
            let windows = (calls - 1) / rate.units();
            calls -= windows * rate.units();
            passed += windows.saturating_mul(rate.span()).min(LONGEST);
        }
    }

    fn newest_first(&self, now: Time) -> impl Iterator<Item = (Time, u32)> {
        let flying = self.flying.iter().map(move |_| (now, 1));
        flying.chain(self.ended.iter().rev().map(move |&(at, requests)| (at.min(now), requests)))
    }
}

/// The extra millisecond makes up for the clock's rounding down.
fn frees_at(at: Time, rate: Rate) -> Time {
    at + rate.span() + 1
}
