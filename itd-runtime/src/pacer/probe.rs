//! Holding units back to find out sooner when quota returns.
//!
//! A client that spends everything learns nothing until the strictest candidate allows another
//! call. One that keeps a few units can look earlier at no risk, since those units are certain.
//! Only speed depends on what is decided here.

use super::ledger::Ledger;
use super::quota::{Quota, Time, first_time};
use super::rules::Rules;
use super::{Counting, Pacer};

/// When to spend the next of `available` units, with `excess` calls waiting beyond them.
/// `None` if holding it back is not worth the delay.
pub(super) fn plan(
    pacer: &Pacer,
    quota: Quota,
    rules: Rules,
    available: i64,
    excess: i64,
) -> Option<Time> {
    // The calls that an early return of quota would let through.
    let prize = excess.min(quota.limit);
    if available - 1 > prize.isqrt() {
        return None;
    }
    let mut ledger = pacer.ledger.clone();
    for flight in pacer.flights.iter() {
        ledger.record(quota, flight.sent, pacer.clock);
    }
    let used = quota.limit - available;
    let looked = pacer.flights.last_sent.max(ledger.reading?.sent);
    let returns = |rules: Rules| {
        first_time(looked, looked + 2 * quota.window, |at| rules.most(&ledger, quota, at) < used)
    };
    let doubt = Doubt {
        looked,
        soonest: rules.soonest_below(&ledger, quota, used, looked),
        certain: returns(rules),
        stake: stake(rules, &ledger),
        prize,
    };
    if doubt.certain <= pacer.clock.max(doubt.soonest) {
        return None;
    }

    // Where quota trickles back, a probe regains its own unit, but each unit in hand keeps the
    // whole backlog one step behind.
    let drip = ledger.drip.map(|drip| looked + drip + drip / 8);
    let step = ledger.drip.unwrap_or(0).max(quota.time_for(1));
    let gains = |at: Time, held: i64| doubt.certain - at > held.saturating_mul(step + step / 2);
    if let Some(at) = rules.only(Counting::Token).map(returns).or(drip) {
        let hold = match drip {
            Some(_) => available <= 2 && gains(at, available),
            None => gains(at, 1),
        };
        if hold || drip.is_some() {
            return (hold && doubt.is_worth(available - 1)).then_some(at);
        }
    }

    // Near the end of a backlog, one wasted unit too many costs a whole window more.
    let affordable = if rules.has(Counting::Aligned) || rules.has(Counting::Sliding) {
        excess > 2 * quota.limit || available <= (-excess).rem_euclid(quota.limit)
    } else {
        rules.has(Counting::Fixed) || gains(doubt.soonest, available)
    };
    (affordable && doubt.is_worth(available)).then(|| doubt.next_probe(quota, rules, available))
}

/// A span in which quota may or may not return.
struct Doubt {
    /// When the last call left.
    looked: Time,
    soonest: Time,
    certain: Time,
    stake: f64,
    prize: i64,
}

impl Doubt {
    /// Whether the last of `held` units saves more waiting than it causes.
    ///
    /// The probes cut the span into `held + 1` parts, and a return is noticed half a part late.
    /// A held unit delays its own call, and another if the counter resets before it is spent.
    fn is_worth(&self, held: i64) -> bool {
        let half = (self.certain - self.soonest) as f64 / 2.0;
        // Noticing late also shifts the windows that follow, until later probes make up for it.
        let saved = 1.5 * self.stake * self.prize as f64 * half;
        let caused = (self.soonest - self.looked) as f64 + half * (1.0 + self.stake);
        saved > caused * (held * (held + 1)) as f64
    }

    fn next_probe(&self, quota: Quota, rules: Rules, held: i64) -> Time {
        let spacing = (self.certain - self.soonest) / (held + 1);
        let even = self.soonest + spacing;
        // A server that follows its clock most often starts its windows on the full minute.
        let round = even + spacing / 2 - quota.transit();
        let round = round - round.rem_euclid(quota.window) + quota.transit();
        let fits = rules.may_reset(round - quota.transit(), round, quota.window);
        if fits && round > even - spacing / 2 { round } else { even }
    }
}

/// The chance that quota returns while it is in doubt, weighed by the cost of noticing it late.
fn stake(rules: Rules, ledger: &Ledger) -> f64 {
    let stake = |counting| match counting {
        Counting::Aligned => 1.0,
        // These are in doubt only about units that we did not see being spent.
        Counting::Fixed | Counting::Sliding => ledger.log.has_unsure().into(),
        // A trickle that is noticed late has piled up meanwhile, so less is lost.
        Counting::Weighted | Counting::Token => 0.3,
    };
    let sum = |of: &dyn Fn(Counting) -> f64| -> f64 {
        Counting::ALL.iter().map(|&counting| rules.share(counting) * of(counting)).sum()
    };
    sum(&stake) / sum(&|_| 1.0)
}
