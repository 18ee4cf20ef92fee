//! Holding units back to find out sooner when quota returns.
//!
//! A client that spends everything learns nothing until the strictest candidate allows another
//! call. One that keeps a few units can look earlier at no risk, since those units are certain.
//! Only speed depends on what is decided here.

use super::{Candidates, Counter, Demand, History};
use crate::time::{Time, first_time};
use crate::{Counting, Rate};

/// A return that is noticed late delays the windows after it too, until later probes make up for
/// it. In the simulation that adds about half again.
const KNOCK_ON: f64 = 1.5;
/// A trickle that is noticed late has piled up meanwhile, so only about this share of the delay
/// is a loss.
const TRICKLE_LOSS: f64 = 0.3;

/// When to send the next call, if it is worth holding back. `available` units are certain, and
/// more than that are waiting.
pub(super) fn next_departure(
    counter: &Counter,
    rate: Rate,
    candidates: Candidates,
    available: i64,
    reserved: i64,
    demand: Demand,
) -> Option<Time> {
    // From here on everything is in calls like this one.
    let held = available / demand.units;
    let per_window = (rate.units() / demand.units).max(1);
    let left_over = (demand.backlog / demand.units - held).max(1);
    let unblocked = left_over.min(per_window);
    // The gain from one more probe falls with the square of their number: for 9 calls, 4 at most.
    if held - 1 > unblocked.isqrt() {
        return None;
    }
    let outlook = Outlook::new(counter, rate, rate.units() - available - reserved, demand.units);
    let span = outlook.span(candidates, unblocked)?;
    // Each probe waits for the reply to the one before.
    let time_left = span.certain - counter.clock.max(span.soonest);
    if time_left <= (held - 1).saturating_mul(counter.history.reply_time()) {
        return None;
    }

    let measured_step = outlook.history.trickle.map(|it| it.saturating_mul(demand.units));
    let step = measured_step.unwrap_or(0).max(rate.time_for(demand.units));
    let next_token =
        candidates.only(Counting::Token).map(|it| outlook.return_under(it, span.looked));
    if let Some(measured) = measured_step {
        // The measured step may be short, so an eighth is added.
        let at = next_token.unwrap_or(span.looked + measured + measured / 8);
        let gains = held <= 2 && span.gains_on_trickle(at, held, step);
        return (gains && span.is_worth(held - 1)).then_some(at);
    }
    // Whether it trickles at all is quickly seen: look when the first token would be back.
    if let Some(at) = next_token.filter(|&at| span.gains_on_trickle(at, 1, step)) {
        return span.is_worth(held - 1).then_some(at);
    }

    let affordable = if candidates.has(Counting::Aligned) || candidates.has(Counting::Sliding) {
        may_waste(held, left_over, per_window)
    } else {
        candidates.has(Counting::Fixed) || span.gains_on_trickle(span.soonest, held, step)
    };
    (affordable && span.is_worth(held)).then(|| span.next_probe(rate, candidates, held))
}

/// Near the end of a backlog, one wasted unit too many costs a whole window more. With a limit of
/// 10 and 17 calls left over, two windows have 3 units to spare, so up to 3 may be held.
fn may_waste(held: i64, left_over: i64, per_window: i64) -> bool {
    left_over > 2 * per_window || held <= (-left_over).rem_euclid(per_window)
}

/// A counter as it will be once its calls in flight are over, with `used` units spent.
struct Outlook {
    history: History,
    rate: Rate,
    last_sent: Time,
    used: i64,
    /// The units of one call.
    wanted: i64,
}

impl Outlook {
    fn new(counter: &Counter, rate: Rate, used: i64, wanted: i64) -> Self {
        let mut history = counter.history.clone();
        for flight in counter.flights.iter() {
            history.record(rate, flight.units, flight.sent, counter.clock);
        }
        Self { history, rate, last_sent: counter.flights.last_sent, used, wanted }
    }

    /// There is none before the first count.
    fn span(&self, candidates: Candidates, unblocked: i64) -> Option<ReturnSpan> {
        let looked = self.last_sent.max(self.history.reading?.sent);
        Some(ReturnSpan {
            looked,
            soonest: candidates.soonest_below(&self.history, self.rate, self.used, looked),
            certain: self.return_under(candidates, looked),
            chance: chance_of_return(candidates, &self.history),
            unblocked,
        })
    }

    /// When one call's units are back under all these rules.
    fn return_under(&self, rules: Candidates, from: Time) -> Time {
        first_time(from, from + 2 * self.rate.window_ms(), |at| {
            rules.most(&self.history, self.rate, at) <= self.used - self.wanted
        })
    }
}

/// A span in which quota may or may not return.
struct ReturnSpan {
    /// When the last call left.
    looked: Time,
    soonest: Time,
    certain: Time,
    /// That it returns before it is certain to.
    chance: f64,
    /// The calls that a return would let through.
    unblocked: i64,
}

impl ReturnSpan {
    /// Whether the last of `held` calls saves more waiting than it causes.
    ///
    /// The probes cut the span into `held + 1` parts, and a return is noticed half a part late.
    /// A held call is delayed itself, and delays another if the counter resets before it is sent.
    fn is_worth(&self, held: i64) -> bool {
        let half = (self.certain - self.soonest) as f64 / 2.0;
        let saved = KNOCK_ON * self.chance * self.unblocked as f64 * half;
        let caused = (self.soonest - self.looked) as f64 + half * (1.0 + self.chance);
        saved > caused * (held * (held + 1)) as f64
    }

    /// Where quota trickles back one call's worth in each `step`, a probe regains its own unit. But
    /// each call in hand keeps the whole backlog a step behind, so looking `at` that time must gain
    /// more than that: half a step more, to be sure.
    fn gains_on_trickle(&self, at: Time, held: i64, step: Time) -> bool {
        self.certain - at > held.saturating_mul(step + step / 2)
    }

    fn next_probe(&self, rate: Rate, candidates: Candidates, held: i64) -> Time {
        let spacing = (self.certain - self.soonest) / (held + 1);
        let even = self.soonest + spacing;
        // A server that follows its clock most often starts its windows on the full minute.
        let round = even + spacing / 2 - rate.transit();
        let round = round - round.rem_euclid(rate.window_ms()) + rate.transit();
        let fits = candidates.may_reset(round - rate.transit(), round, rate.window_ms());
        if fits && round > even - spacing / 2 { round } else { even }
    }
}

/// The chance that quota returns before it is certain to, weighed by the cost of noticing it late.
fn chance_of_return(candidates: Candidates, history: &History) -> f64 {
    let chance = |counting| match counting {
        Counting::Aligned => 1.0,
        // These are in doubt only about units that we did not see being spent.
        Counting::Fixed | Counting::Sliding => history.log.has_unsure().into(),
        Counting::Weighted | Counting::Token => TRICKLE_LOSS,
    };
    let sum = |of: &dyn Fn(Counting) -> f64| -> f64 {
        Counting::ALL.iter().map(|&counting| candidates.share(counting) * of(counting)).sum()
    };
    sum(&chance) / sum(&|_| 1.0)
}
