//! Picks the calls that have a slot.

use tokio::time::Instant;

use super::{HostQueue, Scheduler};
use crate::admission::{Claim, Class, Extent, Hold};
use crate::{Priority, WaitReason};

impl Scheduler {
    /// The next calls of one host, all of one priority.
    pub(super) fn claims(&mut self, host: usize, most: usize, now: Instant) -> Vec<Claim> {
        let gate = &mut self.hosts[host].gate;
        gate.closed_until.iter_mut().for_each(|until| _ = until.take_if(|until| *until <= now));
        // A priority that is due gets one call, and then the highest goes first again.
        let is_due: [bool; 3] = std::array::from_fn(|rank| gate.is_due(Priority::ALL[rank]));
        let due = Priority::ALL.iter().filter(|&&priority| is_due[priority as usize]);
        let due = due.map(|&priority| (priority, 1));
        let highest_first = Priority::ALL.iter().rev().map(|&priority| (priority, most));
        for (priority, most) in due.chain(highest_first) {
            let claims = self.claims_that_may_start(host, priority, most, now);
            if !claims.is_empty() {
                return claims;
            }
        }
        Vec::new()
    }

    /// Holds those that an `rps` option keeps waiting.
    fn claims_that_may_start(
        &mut self,
        host: usize,
        priority: Priority,
        most: usize,
        now: Instant,
    ) -> Vec<Claim> {
        let mut claims = self.claims_of(host, priority, most, now);
        while let Some(first) = claims.first()
            && let Some(hold) = self.rps_hold(&first.class, now)
        {
            self.hold(first, hold, now);
            claims = self.claims_of(host, priority, most, now);
        }
        // Under such an option a start rules out the next, so each needs a round of its own.
        let is_spaced = |claim: &Claim| !self.gap.max(claim.class.target.bucket.gap).is_zero();
        if let Some(index) = claims.iter().position(is_spaced) {
            claims.truncate(index.max(1));
        }
        claims
    }

    /// The first call of each ready queue, then the second of each, as long as there are slots.
    fn claims_of(
        &mut self,
        host: usize,
        priority: Priority,
        most: usize,
        now: Instant,
    ) -> Vec<Claim> {
        let HostQueue { ready, gate, .. } = &mut self.hosts[host];
        let ready = &mut ready[priority as usize];
        let most = most.min(gate.free_slots(self.concurrency, priority, now));
        let mut ranked = Vec::new();
        let mut index = 0;
        while index < most
            && let Some(queue) = ready.get(index).and_then(|key| self.queues.get_mut(key))
        {
            let lets_through = |other| gate.free_slots(self.concurrency, other, now) > 0;
            let claims = queue.claims(priority, most, lets_through, now);
            if !claims.is_empty() {
                ranked.extend(claims.into_iter().enumerate());
                index += 1;
            } else if let Some(key) = ready.remove(index) {
                queue.listed[priority as usize] = false;
                if let Some(earlier) = queue.alarm.take() {
                    self.alarms.remove(&(earlier, key.clone()));
                }
                queue.alarm = queue.opens_at(now);
                self.alarms.extend(queue.alarm.map(|at| (at, key)));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().take(most).map(|(_, claim)| claim).collect()
    }

    fn rps_hold(&self, class: &Class, now: Instant) -> Option<Hold> {
        let bucket = &self.queues.get(&class.target.key)?.gate;
        let host = &self.hosts[class.target.host].gate;
        [(Extent::Bucket, bucket), (Extent::Host, host)].into_iter().find_map(|(extent, gate)| {
            Some(Hold::new(extent, WaitReason::Rps, gate.next_start.filter(|&at| at > now)? - now))
        })
    }
}
