//! *Neighbours* are other programs that spend the same quota. They show only as counts higher than expected.
//!
//! Beside them nothing is certain. A call leaves when it is likely to be admitted, and now and then
//! one risks a refusal to learn when quota returns.

use crate::Rate;
use crate::time::Time;

/// Others have lately spent `units` in `span` of watching.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Neighbours {
    pub units: i64,
    pub span: Time,
    pub last_seen: Time,
    /// The units that we have sent, less [`REFUSAL_PRICE`] for each refusal.
    pub credit: i64,
    /// How many more refusals may be risked whatever the credit.
    pub free_refusals: u8,
}

/// A refusal is risked only with this much credit, so about one call in this many is refused.
const REFUSAL_PRICE: i64 = 60;
/// Credit and debt are forgotten beyond the price of a few refusals.
const MOST_CREDIT: i64 = 4 * REFUSAL_PRICE;
/// A short backlog earns no credit in time, so the first refusals need none. The first
/// mostly shows the neighbours, and each other halves the span in which the window may end.
const FREE_REFUSALS: u8 = 5;
/// The standard deviations of room that is left for others. In the simulation fewer cost more in
/// refusals than they gain in pace, and more gain nothing.
const DEVIATIONS: f64 = 1.5;

impl Neighbours {
    /// Others have just been seen. Of the units that still count, `theirs` were not `ours`.
    pub(super) fn new(rate: Rate, ours: i64, theirs: i64, now: Time) -> Self {
        // A first sighting says little about a rate, so it is spread over some time.
        let span = if theirs > 0 { rate.window_ms() } else { rate.window_ms() / 12 };
        // Learning the rule pays most at the start, so the next two windows' credit is lent.
        let credit = (2 * rate.units() + ours).min(MOST_CREDIT);
        Self { units: theirs, span, last_seen: now, credit, free_refusals: FREE_REFUSALS }
    }

    /// Adds what a reading shows of the `elapsed` time since the one before.
    pub(super) fn watch(&mut self, rate: Rate, unseen: i64, elapsed: Time, now: Time) {
        if unseen > 0 {
            self.last_seen = now;
        }
        // In a long gap quota may have run out or come back, and either hides what they asked for.
        if elapsed > rate.window_ms() / 6 && unseen <= self.expected(rate, elapsed) {
            return;
        }
        self.units += unseen.max(0);
        self.span += elapsed.clamp(0, rate.window_ms());
        // Their pace changes, so what is older than a few windows fades.
        if self.span > 4 * rate.window_ms() || self.units > 4 * rate.units() {
            self.units = (self.units + 1) / 2;
            self.span /= 2;
        }
    }

    pub(super) fn note_sent(&mut self, units: i64) {
        self.credit = (self.credit + units).min(MOST_CREDIT);
    }

    pub(super) fn note_refusal(&mut self) {
        self.credit = (self.credit - REFUSAL_PRICE).max(-MOST_CREDIT);
        self.free_refusals = self.free_refusals.saturating_sub(1);
    }

    pub(super) fn has_cost_a_refusal(&self) -> bool {
        self.free_refusals < FREE_REFUSALS
    }

    pub(super) fn may_risk_refusal(&self) -> bool {
        self.free_refusals > 0 || self.credit >= REFUSAL_PRICE
    }

    /// What they are likely to spend in `span`.
    pub(super) fn expected(&self, rate: Rate, span: Time) -> i64 {
        self.mean(rate, span).round() as i64
    }

    /// What they are unlikely to exceed in `span`, if their calls come at random. The rounding
    /// makes it one as soon as the chance of a call is one in twenty.
    pub(super) fn at_most(&self, rate: Rate, span: Time) -> i64 {
        let mean = self.mean(rate, span);
        (mean + DEVIATIONS * mean.sqrt() + 0.6) as i64
    }

    /// A person at a browser pauses for minutes, so it takes ten quiet windows for them to be gone.
    pub(super) fn expires_at(&self, rate: Rate) -> Time {
        self.last_seen + 10 * rate.window_ms()
    }

    /// Assumes that they use at most half of the limit, so that we always keep a share.
    fn mean(&self, rate: Rate, span: Time) -> f64 {
        let pace = self.units as f64 / self.span.max(1) as f64;
        pace.min(f64::from(rate.limit) / 2.0 / rate.window_ms() as f64)
            * span.clamp(0, rate.window_ms()) as f64
    }
}
