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
    // The calls that an early return would let through.
    let prize = excess.min(quota.limit) as f64;
    let held = available as f64;
    if available > 1 && held * (held + 1.0) > prize {
        return None;
    }

    let mut ledger = pacer.ledger.clone();
    for flight in pacer.flights.iter() {
        ledger.record(quota, flight.sent, pacer.clock);
    }
    let used = quota.limit - available;
    let looked = pacer.flights.last_sent.max(ledger.reading?.sent);
    let returns = |rules: Rules| {
        let end = looked + 2 * quota.window;
        first_time(looked, end, |at| rules.most(&ledger, quota, at) < used)
    };
    let certain = returns(rules);
    let soonest = rules.soonest_below(&ledger, quota, used, looked);
    if soonest >= certain || certain <= pacer.clock {
        return None;
    }

    // Evenly spaced probes cut the doubtful span into `held + 1` parts, and a return is noticed
    // half a part late. The last unit is held if it saves more waiting than it causes.
    let span = (certain - soonest) as f64;
    let saved = chance(rules, &ledger) * prize * span / (2.0 * held * (held + 1.0));
    let caused = (soonest - looked) as f64 + span / 2.0;
    let even = (saved > caused).then(|| soonest + (certain - soonest) / (available + 1));

    // Where quota trickles back, a probe regains its own unit, so two in hand are enough.
    let token = rules.only(Counting::Token).map(returns);
    let trickle = token.or(ledger.drip.map(|drip| looked + drip + drip / 8));
    let Some(at) = trickle.filter(|at| prize * (certain - at) as f64 > 2.0 * (at - looked) as f64)
    else {
        return even;
    };
    let hold = match ledger.drip {
        Some(_) => available == 1 || available == 2 && even.is_some(),
        None => available == 1 || even.is_some(),
    };
    hold.then_some(at)
}

/// How likely it is that quota returns in a doubtful span, weighed by what noticing it late costs.
fn chance(rules: Rules, ledger: &Ledger) -> f64 {
    let inherited = ledger.log.iter().any(|batch| batch.sure < batch.units);
    let stake = |counting| match counting {
        Counting::Aligned => 1.0,
        Counting::Fixed | Counting::Sliding if inherited => 1.0,
        // A trickle that is noticed late has piled up meanwhile, so less is lost.
        Counting::Weighted | Counting::Token => 0.3,
        Counting::Fixed | Counting::Sliding => 0.0,
    };
    let shares = Counting::ALL.iter().map(|&counting| (rules.share(counting), stake(counting)));
    let (total, staked) = shares.fold((0.0, 0.0), |(total, staked), (share, stake)| {
        (total + share, staked + share * stake)
    });
    staked / total
}
