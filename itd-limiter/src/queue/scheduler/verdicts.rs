//! Lets a call go, or holds it.

use std::time::Duration;

use tokio::time::Instant;

use super::{Held, Scheduler};
use crate::Event;
use crate::admission::{Claim, Class, Extent, Grant, Hold, Key};
use crate::queue::lanes::Answer;
use crate::time::after;

impl Scheduler {
    /// Gives the grant back if the call no longer waits.
    pub(super) fn grant(&mut self, claim: &Claim, grant: Grant, now: Instant) -> Result<(), Grant> {
        let Class { target, priority, .. } = &*claim.class;
        let Some(queue) = self.queues.get_mut(&target.key) else { return Err(grant) };
        let Some(waiter) = queue.serve(claim) else { return Err(grant) };
        if let Err(Answer::Granted(grant)) = waiter.answer.send(Answer::Granted(grant)) {
            return Err(grant);
        }
        let host = &mut self.hosts[target.host];
        for (gate, gap) in [(&mut queue.gate, target.bucket.gap), (&mut host.gate, self.gap)] {
            gate.enter(*priority, after(now, gap));
        }
        let ready = &mut host.ready[*priority as usize];
        let served =
            ready.iter().position(|key| *key == target.key).and_then(|at| ready.remove(at));
        ready.extend(served);
        Ok(())
    }

    pub(super) fn hold(&mut self, claim: &Claim, hold: Hold, now: Instant) {
        // Quota is short there, or a pause has begun.
        if let Some(counter) = hold.counter.as_ref().filter(|_| !hold.wait.delay.is_zero()) {
            self.allowances.close_on(counter, now);
        }
        let class = &*claim.class;
        let until = after(now, hold.recheck.max(Duration::from_millis(1)));
        let host = &mut self.hosts[class.target.host];
        let rank = class.priority as usize;
        // If the caller has left, the next call may cost less.
        let queue = self.queues.get_mut(&class.target.key).filter(|queue| queue.has(claim));
        let Some(queue) = queue else { return };
        match hold.extent {
            Extent::Class | Extent::Target => queue.close_lanes(class, hold.extent, until),
            Extent::Bucket => queue.close(claim, until),
            Extent::Host => host.gate.closed_until[rank] = Some(until),
        }

        let counter = hold.counter.as_ref().unwrap_or(&class.target.key);
        if *counter != class.target.key || hold.extent < Extent::Bucket {
            let held = Held { queue: class.target.key.clone(), account: class.account.clone() };
            self.held_by.entry(counter.clone()).or_default().insert(held, hold.extent);
        }

        self.announce(claim, &hold);
        if !hold.tentative {
            self.give_up(class, &hold, now);
        }
    }

    /// Tells the listener of a wait, once for each call and reason.
    fn announce(&mut self, claim: &Claim, hold: &Hold) {
        let Class { target, operation, .. } = &*claim.class;
        let gate = match self.queues.get_mut(&target.key) {
            Some(queue) if hold.extent != Extent::Host => &mut queue.gate,
            _ => &mut self.hosts[target.host].gate,
        };
        let news = Some((claim.place, hold.wait.reason.clone()));
        if !hold.wait.delay.is_zero() && gate.announced != news {
            gate.announced = news;
            let bucket = target.bucket.name.clone();
            let wait = hold.wait.clone();
            self.events.push(Event::Waiting { operation: operation.clone(), bucket, wait });
        }
    }

    /// Fails the calls that a hold on a call of `held` stops, and that cannot wait so long.
    fn give_up(&mut self, held: &Class, hold: &Hold, now: Instant) {
        let mut give_up_in = |key: &Key| {
            if let Some(queue) = self.queues.get_mut(key) {
                queue.give_up(held, hold, now);
            }
        };
        if hold.extent == Extent::Host {
            self.hosts[held.target.host].ready[held.priority as usize].iter().for_each(give_up_in);
        } else {
            give_up_in(&held.target.key);
        }
    }
}
