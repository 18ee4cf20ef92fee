//! What was sent under a ceiling. No header reports on it, so it assumes the strictest rule: a
//! request counts for a whole window from the latest moment at which it can have arrived.

use super::LONGEST_TERM;
use crate::Rate;
use crate::counter::Ticket;
use crate::time::{LONGEST, Time};

/// Beyond this many entries the closest are merged, so the size is bounded whatever the limit.
const MOST_ENTRIES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Tally {
    pub flying: Vec<TallyFlight>,
    /// When requests ended and how many, oldest first.
    pub ended: Vec<(Time, u32)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct TallyFlight {
    pub ticket: Ticket,
    pub requests: u32,
    pub lease_end: Time,
}

impl Tally {
    pub(super) fn reserve(&mut self, ticket: Ticket, requests: i64, lease_end: Time) {
        let requests = requests.try_into().unwrap_or(u32::MAX);
        self.flying.push(TallyFlight { ticket, requests, lease_end });
    }

    /// A ticket that is not in flight was counted when its lease ran out.
    pub(super) fn settle(&mut self, ticket: Ticket, sent: i64, ended_by: Time) {
        let Some(index) = self.flying.iter().position(|it| it.ticket == ticket) else { return };
        self.flying.remove(index);
        if sent > 0 {
            self.count(ended_by, sent.try_into().unwrap_or(u32::MAX));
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
        let lost: Vec<_> = self.flying.extract_if(.., |flight| flight.lease_end <= now).collect();
        for flight in lost {
            self.count(flight.lease_end, flight.requests);
        }
        self.ended.retain(|&(at, _)| at + memory >= now);
    }

    /// After the clock steps back, no request may count for longer than one that leaves now.
    /// Returns whether any did.
    pub(super) fn rewind(&mut self, last_lease_end: Time, now: Time) -> bool {
        let leases = self.flying.iter_mut().map(|flight| {
            // Several requests are an allowance, whose last may leave a whole term from now.
            let term = if flight.requests > 1 { LONGEST_TERM } else { 0 };
            (&mut flight.lease_end, last_lease_end + term)
        });
        let endings = self.ended.iter_mut().map(|(at, _)| (at, now));
        let mut was_ahead = false;
        for (at, latest) in leases.chain(endings) {
            was_ahead |= *at > latest;
            *at = latest.min(*at);
        }
        was_ahead
    }

    pub(super) fn available(&self, rate: Rate, now: Time) -> u32 {
        let counted = self.newest_first(now).take_while(|&(at, _)| frees_at(at, rate) > now);
        counted.fold(rate.limit, |left, (_, requests)| left.saturating_sub(requests))
    }

    /// The time until the last of `calls` more requests fits.
    pub(super) fn wait(&self, rate: Rate, calls: i64, now: Time) -> Time {
        let before = (calls - 1).max(0);
        let limit = rate.units().max(1);
        // With a limit of 5, the 7th call leaves a window after the 2nd. That one fits when the 4th
        // newest request no longer counts.
        let windows = before / limit;
        let place = limit - before % limit;
        let mut newer = 0;
        let replaced = self.newest_first(now).find(|&(_, requests)| {
            newer += i64::from(requests);
            newer >= place
        });
        let first = replaced.map_or(0, |(at, _)| (frees_at(at, rate) - now).max(0));
        first + windows.saturating_mul(rate.window_ms()).min(LONGEST)
    }

    /// The same under several rates at once. The calls that are left for the last window of one rate
    /// still keep to the lower limits, which are tried from the highest down.
    pub(super) fn wait_under(
        &self,
        rates: impl Iterator<Item = Rate> + Clone,
        mut calls: i64,
        now: Time,
    ) -> Time {
        let mut passed = 0;
        let mut longest = 0;
        loop {
            let waits = rates.clone().map(|rate| passed + self.wait(rate, calls, now));
            longest = waits.fold(longest, Time::max);
            let exceeded = rates.clone().filter(|rate| rate.units() < calls);
            let Some(rate) = exceeded.max_by_key(|rate| rate.limit) else { return longest };
            let windows = (calls - 1) / rate.units();
            calls -= windows * rate.units();
            passed += windows.saturating_mul(rate.window_ms()).min(LONGEST);
        }
    }

    fn newest_first(&self, now: Time) -> impl Iterator<Item = (Time, u32)> {
        let flying = self.flying.iter().map(move |flight| (now, flight.requests));
        flying.chain(self.ended.iter().rev().map(move |&(at, requests)| (at.min(now), requests)))
    }
}

/// The extra millisecond makes up for the clock's rounding down.
fn frees_at(at: Time, rate: Rate) -> Time {
    at + rate.window_ms() + 1
}
