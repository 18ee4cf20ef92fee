//! What follows from a reply: how each counter is settled, what pauses, and whether the call is repeated.

use std::time::Duration;

use http::StatusCode;

use super::{Figures, Reply};
use crate::admission::{Key, Pause, PolicyOutcomes, Target};
use crate::counter::{Counts, Outcome, Queueing, Settlement};
use crate::limits::{Amount, Replies};
use crate::time::{Time, duration, millis};
use crate::{Pacing, RefusalScope, Scope, Signals};

/// This many web pages in a row, in place of the API's replies, are taken for a ban. One or two
/// may be a wrong path or a hiccup.
pub(crate) const PAGES_OF_A_BAN: u32 = 3;
/// `Retry-After` is rounded up to a second.
const ROUNDING: Duration = Duration::from_secs(1);
/// A pause up to this long is routine. A longer one may be a ban.
const ROUTINE_WAIT: Duration = Duration::from_secs(2);
/// One wrong header must not stop a program for good, so a named wait is cut to this or to its window.
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
/// A call is to blame for its refusals if this many others were admitted for each that was refused.
const ADMITTED_PER_REFUSAL: u32 = 3;

/// The request that a reply answers.
pub(crate) struct Attempt<'a> {
    pub signals: &'a Signals,
    pub delays: &'a [Duration],
    pub target: &'a Target,
    /// What it asked of each bucket, and reserved of each counter.
    pub amounts: &'a [Amount],
    pub reserved: &'a [i64],
    pub age: Time,
    /// The reply is a stream that goes on.
    pub is_streaming: bool,
    /// The limiter sent it on no quota, to find out if some was back.
    pub is_risked: bool,
}

/// What came before a reply.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Precedents {
    /// The call's refusals in a row.
    pub own_refusals: u32,
    /// How the other calls of its queue have fared since the last of them.
    pub others: Replies,
    /// The queue has not been refused since it last had a call admitted.
    pub is_admitting: bool,
    /// Which of the delays the queue has reached, by the refusals of different calls in a row.
    pub queue_step: usize,
    /// The host's ban pages in a row, this reply included.
    pub ban_pages: u32,
}

/// What a refusal is put down to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    /// Waiting does not cure it.
    Final,
    /// A limit on the whole host, or on an account's action, whose counter has this index.
    Wider(usize),
    /// The bucket with this index has too little left, or the server says that it is the cause.
    Bucket(usize),
    /// Nothing says why. The server may be stricter than it seemed.
    Pace,
    /// The server admits the other calls, and refuses this one again.
    Call,
}

#[derive(Debug)]
pub(crate) struct Consequence {
    pub settlements: Vec<Settlement>,
    pub policies: PolicyOutcomes,
    pub pause: Option<(Key, Pause)>,
    /// Absent if the call was not refused.
    pub blame: Option<Blame>,
    pub repeat: Option<Repeat>,
}

/// The call should be sent again.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Repeat {
    /// Its refusals in a row, this one included.
    pub refusals: u32,
    /// How long it stays out of its queue first.
    pub waits_alone: Duration,
}

impl Reply {
    pub(crate) fn consequence(&self, attempt: &Attempt<'_>, precedents: Precedents) -> Consequence {
        if !self.is_refusal(attempt.signals, attempt.target) {
            let settlements = self.settlements(attempt, |index| self.admitted(attempt, index));
            let first = settlements[0].outcome;
            let policies = self.policy_outcomes(|counts| first.with_counts(counts));
            let pause = self.pause_without_refusal(attempt, precedents.ban_pages);
            return Consequence { settlements, policies, pause, blame: None, repeat: None };
        }
        let blame = self.blame(attempt, precedents);
        let settlements = self.settlements(attempt, |index| self.refused(attempt, index, blame));
        let policies = self.policy_outcomes(|counts| match blame {
            Blame::Bucket(0) if counts.are_short_of(attempt.reserved[0]) => self.refused_by(counts),
            _ => Outcome::RefusedElsewhere(counts),
        });

        // While its counter admits other calls, this one was unlucky and starts afresh.
        let was_unlucky = attempt.is_adaptive()
            && matches!(blame, Blame::Bucket(_) | Blame::Pace)
            && precedents.others.admitted > 0;
        let own_refusals = if was_unlucky { 0 } else { precedents.own_refusals };
        let precedents = Precedents { own_refusals, ..precedents };
        let pause = self.pause_after_refusal(attempt, blame, precedents);
        let repeat = self.repeat(attempt, blame, own_refusals);
        Consequence { settlements, policies, pause, blame: Some(blame), repeat }
    }

    /// The settlements for the end of a stream, whose beginning has been entered.
    pub(crate) fn stream_settlements(&self, attempt: &Attempt<'_>) -> Vec<Settlement> {
        let mut settlements = self.settlements(attempt, |index| {
            (Outcome::StreamEnded, self.figures_of(index).cost.unwrap_or(attempt.reserved[index]))
        });
        for (index, settlement) in settlements.iter_mut().enumerate() {
            if !attempt.is_settled(index) {
                *settlement = Settlement { reserved: 0, cost: 0, ..*settlement };
            }
        }
        settlements
    }

    /// `judge` gives the outcome and the cost for the counter with each index.
    fn settlements(
        &self,
        attempt: &Attempt<'_>,
        judge: impl Fn(usize) -> (Outcome, i64),
    ) -> Vec<Settlement> {
        let settle = |(index, &reserved)| {
            let (outcome, cost) = judge(index);
            Settlement { outcome, reserved, cost, age: attempt.age, lateness: 0 }
        };
        attempt.reserved.iter().enumerate().map(settle).collect()
    }

    fn policy_outcomes(&self, outcome: impl Fn(Counts) -> Outcome) -> PolicyOutcomes {
        self.policies.iter().map(|(name, counts)| (name.clone(), outcome(*counts))).collect()
    }

    fn admitted(&self, attempt: &Attempt<'_>, index: usize) -> (Outcome, i64) {
        let Figures { counts, cost, .. } = self.figures_of(index);
        let reserved = attempt.reserved[index];
        // Anybody can name an account, so one that the server does not believe is not charged.
        let is_accounts = attempt.target.counters[index].scope == Scope::Account;
        if self.status == StatusCode::UNAUTHORIZED && is_accounts {
            return (Outcome::Uncounted, reserved);
        }
        if attempt.is_streaming && attempt.is_settled(index) {
            return (Outcome::StreamBegan(counts), reserved);
        }
        let amount = attempt.amounts.get(index);
        let is_free = amount.is_some_and(|it| it.free_with.contains(&self.status.as_u16()));
        (Outcome::Admitted(counts), if is_free { 0 } else { cost.unwrap_or(reserved) })
    }

    fn refused(&self, attempt: &Attempt<'_>, index: usize, blame: Blame) -> (Outcome, i64) {
        let counts = self.figures_of(index).counts;
        let reserved = attempt.reserved[index];
        let needed = self.needed(attempt, index);
        // A refused request may count as one, but what was estimated is work that it has not done.
        let cost = if attempt.is_estimate(index) { 0 } else { reserved };
        let is_of_a_policy = || !counts.are_short_of(needed) && self.is_short(attempt, index);
        match blame {
            // The counts are those of the limit on the host.
            Blame::Wider(wider) if wider == attempt.host_index() => (Outcome::Lost, cost),
            Blame::Bucket(short) if short == index && !is_of_a_policy() => {
                (self.refused_by(counts), needed)
            }
            Blame::Pace if index == 0 => (self.refused_by(counts), needed),
            Blame::Call if index == 0 => (Outcome::RefusedAlone(counts), cost),
            _ => (Outcome::RefusedElsewhere(counts), cost),
        }
    }

    fn refused_by(&self, counts: Counts) -> Outcome {
        Outcome::Refused(counts, self.wait().map(millis))
    }

    fn blame(&self, attempt: &Attempt<'_>, precedents: Precedents) -> Blame {
        let Attempt { signals, target, .. } = attempt;
        let is_final = self.error.code.as_ref().is_some_and(|it| signals.final_codes.contains(it));
        if is_final || self.can_never_fit(attempt) {
            return Blame::Final;
        }
        let short = (0..self.figures.len()).find(|&index| self.is_short(attempt, index));
        let stated = self.refusal_rule(signals, target).and_then(|rule| rule.scope).or(self.scope);
        // An account's limit names its wait in the body, and strikes while the buckets have quota left.
        let has_quota = short.is_none() && self.figures[0].counts.remaining.is_some();
        let may_be_accounts = self.error.wait.is_some() || has_quota;
        let guess = if may_be_accounts { RefusalScope::Action } else { RefusalScope::Counter };
        match (stated.unwrap_or(guess), attempt.action_index()) {
            (RefusalScope::Host, _) => return Blame::Wider(attempt.host_index()),
            (RefusalScope::Action, Some(action)) => return Blame::Wider(action),
            _ => {}
        }
        if short.is_some() || stated.is_some() || !attempt.is_adaptive() {
            return Blame::Bucket(short.unwrap_or(0));
        }
        let Precedents { own_refusals, others, is_admitting, .. } = precedents;
        let others_get_in = others.admitted / ADMITTED_PER_REFUSAL >= others.refused;
        if own_refusals > 0 && is_admitting && others_get_in { Blame::Call } else { Blame::Pace }
    }

    /// Whether the call was estimated at more than a whole limit, and the server names no wait for it.
    fn can_never_fit(&self, attempt: &Attempt<'_>) -> bool {
        let is_too_large = |(figures, amount): (&Figures, &Amount)| {
            let units = figures.needed.unwrap_or(amount.units.into());
            amount.likeness.is_some() && figures.counts.limit.is_some_and(|it| units > it.into())
        };
        self.wait().is_none() && self.figures.iter().zip(attempt.amounts).any(is_too_large)
    }

    /// Whether the reply shows that the bucket with this index had too little left for the call.
    fn is_short(&self, attempt: &Attempt<'_>, index: usize) -> bool {
        let needed = self.needed(attempt, index);
        let mut policies = self.policies.iter().filter(|_| index == 0);
        self.figures_of(index).counts.are_short_of(needed)
            || policies.any(|(_, counts)| counts.are_short_of(needed))
    }

    fn needed(&self, attempt: &Attempt<'_>, index: usize) -> i64 {
        self.figures_of(index).needed.unwrap_or(attempt.reserved[index])
    }

    fn figures_of(&self, index: usize) -> Figures {
        self.figures.get(index).copied().unwrap_or_default()
    }

    fn pause_without_refusal(&self, attempt: &Attempt<'_>, ban_pages: u32) -> Option<(Key, Pause)> {
        match ban_pages.checked_sub(PAGES_OF_A_BAN) {
            Some(further) => {
                let length = self.wait().unwrap_or(attempt.delay_or_longest(further as usize));
                Some(self.pause(attempt, attempt.host_index(), length))
            }
            None => Some(self.pause(attempt, 0, self.wait().filter(|_| self.may_mean_stop())?)),
        }
    }

    fn pause_after_refusal(
        &self,
        attempt: &Attempt<'_>,
        blame: Blame,
        precedents: Precedents,
    ) -> Option<(Key, Pause)> {
        let own = self.own_delay(attempt.delays, precedents.own_refusals);
        let (index, length) = match (blame, self.wait()) {
            (Blame::Final | Blame::Call, _) => return None,
            // One call's refusals say little of the others, so the queue climbs a ladder of its own.
            (Blame::Pace, None) => (0, attempt.delay_or_longest(precedents.queue_step)),
            (Blame::Pace, Some(_)) => (0, own),
            // A delay is a blind guess, and need not outlast the reset.
            (Blame::Bucket(index), None) if attempt.is_adaptive() => {
                let reset = self.figures_of(index).counts.reset.map(|reset| duration(reset.after));
                let is_sure = precedents.own_refusals == 0 && self.is_short(attempt, index);
                (index, reset.filter(|_| is_sure).map_or(own, |reset| own.min(reset.max(ROUNDING))))
            }
            (Blame::Wider(index) | Blame::Bucket(index), _) => (index, own),
        };
        Some(self.pause(attempt, index, length))
    }

    fn pause(&self, attempt: &Attempt<'_>, index: usize, length: Duration) -> (Key, Pause) {
        let longest = LONGEST_PAUSE.max(attempt.longest_delay()).max(self.window(attempt, index));
        let pause = Pause {
            length: millis(length.min(longest)),
            status: self.status,
            code: self.error.code.clone(),
            needs_scout: length > ROUTINE_WAIT,
        };
        (attempt.target.counters[index].key.clone(), pause)
    }

    fn repeat(&self, attempt: &Attempt<'_>, blame: Blame, earlier: u32) -> Option<Repeat> {
        attempt.delays.get(earlier as usize)?;
        let delay = self.own_delay(attempt.delays, earlier);
        // An adaptive client would wait a window for quota of its own accord.
        let mut tolerated = attempt.longest_delay();
        if attempt.is_adaptive() {
            let index = if let Blame::Bucket(index) = blame { index } else { 0 };
            tolerated = tolerated.max(self.window(attempt, index));
        }
        let waits_alone = match blame {
            Blame::Final => return None,
            Blame::Call => delay,
            // Refused twice for no reason, it lets another call go first, which shows whose fault it is.
            Blame::Pace if earlier > 0 && self.wait().is_some() => delay.saturating_add(ROUNDING),
            Blame::Pace if earlier > 0 => delay,
            Blame::Pace | Blame::Wider(_) | Blame::Bucket(_) => Duration::ZERO,
        };
        // A refusal that the limiter chose to risk costs the call none of its delays.
        let is_foreseen = attempt.is_risked && matches!(blame, Blame::Bucket(0));
        let refusals = earlier + u32::from(!is_foreseen);
        (delay <= tolerated).then_some(Repeat { refusals, waits_alone })
    }

    /// How long a call waits that was refused `earlier` times before this.
    fn own_delay(&self, delays: &[Duration], earlier: u32) -> Duration {
        let earlier = earlier as usize;
        let last = earlier.checked_sub(1).and_then(|last| delays.get(last));
        match (self.wait(), last) {
            // Short waits that proved too short must not use the delays up in a moment.
            (Some(wait), Some(&last)) if wait < ROUNDING => wait.max(last),
            (Some(wait), _) => wait,
            // A call that gives up still slows down those behind it.
            (None, _) => delays.get(earlier).or(delays.first()).copied().unwrap_or_default(),
        }
    }

    /// The longest that the counter with this index can hold a call, as a named wait may round it.
    fn window(&self, attempt: &Attempt<'_>, index: usize) -> Duration {
        let policies = self.policies.iter().filter(|_| index == 0).map(|(_, counts)| counts.window);
        let reported = policies.chain([self.figures_of(index).counts.window]).flatten().max();
        duration(reported.unwrap_or(attempt.target.counters[index].window())) + ROUNDING
    }
}

impl Attempt<'_> {
    fn is_adaptive(&self) -> bool {
        self.target.policy().mode() == Pacing::Adaptive
    }

    fn is_estimate(&self, index: usize) -> bool {
        self.amounts.get(index).is_some_and(|amount| amount.likeness.is_some())
    }

    fn is_settled(&self, index: usize) -> bool {
        self.target.counters[index].bucket().is_some_and(|it| it.bucket.declared.is_settled())
    }

    /// The index of the counter that takes a pause of the whole host.
    fn host_index(&self) -> usize {
        self.target.counters.len() - 1
    }

    /// The index of the account's ceiling over this action, if it has one and a queue to itself.
    fn action_index(&self) -> Option<usize> {
        let mut counters = self.target.counters.iter();
        let index = counters.position(|it| it.bucket().is_none() && it.scope == Scope::Account);
        index.filter(|_| self.target.policy().queueing == Queueing::PerBucket)
    }

    fn delay_or_longest(&self, step: usize) -> Duration {
        self.delays.get(step).copied().unwrap_or(self.longest_delay())
    }

    fn longest_delay(&self) -> Duration {
        self.delays.iter().max().copied().unwrap_or_default()
    }
}
