//! What a reply means for the limiter.
//!
//! - `headers`: the limit headers of every common family; `times` reads their resets and waits.
//! - this file: whether the reply is a refusal, what it pauses, and whether the call is repeated.

mod headers;
mod times;

use std::time::{Duration, SystemTime};

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, StatusCode};

use crate::admission::{Key, Pause, Target};
use crate::counter::{Counts, Outcome, Queueing};
use crate::time::{duration, millis};
use crate::{Pacing, RefusalScope, RefusalStatus, Scope, Signals, TimeUnit};

/// This many web pages in a row, in place of the API's replies, are taken for a ban. One or two
/// may be a wrong path or a hiccup.
pub(crate) const PAGES_OF_A_BAN: u32 = 3;
/// `Retry-After` is rounded up to a second.
const ROUNDING: Duration = Duration::from_secs(1);

/// What the limiter takes from a reply.
#[derive(Debug, Clone)]
pub(crate) struct Reply {
    pub status: StatusCode,
    pub counts: Counts,
    /// What it calls the counter that they are of.
    pub counter: Option<Box<str>>,
    /// The wait that a header names, and the one that the body does.
    header_wait: Option<Duration>,
    pub body_wait: Option<Duration>,
    pub code: Option<String>,
    scope: Option<RefusalScope>,
    is_html: bool,
}

/// What came before a reply.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Streaks {
    /// The call's refusals in a row.
    pub refusals: u32,
    /// The host's ban pages in a row, this reply included.
    pub ban_pages: u32,
}

/// What follows from a reply.
#[derive(Debug)]
pub(crate) struct Consequence {
    pub outcome: Outcome,
    pub pause: Option<(Key, Pause)>,
    /// The call was refused, and should be sent again.
    pub repeat: bool,
}

impl Reply {
    pub(crate) fn read(
        signals: &Signals,
        reads_counts: bool,
        status: StatusCode,
        headers: &HeaderMap,
        now: SystemTime,
    ) -> Self {
        let (mut counts, mut counter) = (Counts::default(), None);
        if reads_counts {
            counts = headers::counts(signals, headers, now);
            counter = headers::counter(signals, headers, &mut counts);
        }
        let mut reply = Self {
            status,
            counts,
            counter,
            header_wait: None,
            body_wait: None,
            code: None,
            scope: None,
            is_html: false,
        };
        // Some servers send `Retry-After` with every success, where it only repeats the reset.
        if status.is_success() && !reply.is_refusal(signals) {
            return reply;
        }
        let wait = |name: &str, unit| Some(times::read(headers, name, unit, now)?.after);
        let own = signals.wait_header.as_ref().and_then(|header| wait(&header.name, header.unit));
        reply.header_wait = own.or_else(|| wait(RETRY_AFTER.as_str(), Some(TimeUnit::Seconds)));
        reply.scope = signals.scope_header.as_ref().and_then(|header| {
            let sent = headers::lines(headers, &header.name).next()?;
            Some(header.values.iter().find(|(value, _)| value.eq_ignore_ascii_case(sent))?.1)
        });
        reply.is_html = headers::lines(headers, CONTENT_TYPE.as_str()).any(|value| {
            value.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("text/html"))
        });
        reply
    }

    /// A wait of zero is no hint.
    pub(crate) fn wait(&self) -> Option<Duration> {
        self.header_wait.max(self.body_wait).filter(|wait| !wait.is_zero())
    }

    pub(crate) fn is_refusal(&self, signals: &Signals) -> bool {
        let is_limited =
            self.header_wait.or(self.body_wait).is_some() || self.counts.remaining == Some(0);
        self.status == StatusCode::TOO_MANY_REQUESTS
            || signals.refused_with.iter().any(|refusal| match *refusal {
                RefusalStatus::Always(status) => self.status == status,
                RefusalStatus::WhenLimited(status) => self.status == status && is_limited,
            })
    }

    /// Whether it is the kind of page that a firewall shows in place of the API.
    pub(crate) fn is_ban_page(&self, signals: &Signals) -> bool {
        self.is_html && self.may_mean_stop() && !self.is_refusal(signals)
    }

    pub(crate) fn consequence(
        &self,
        signals: &Signals,
        delays: &[Duration],
        target: &Target,
        streaks: Streaks,
    ) -> Consequence {
        let (counts, policy) = (self.counts, target.policy());
        let longest_delay = delays.iter().max().copied().unwrap_or_default();
        // No limit holds longer than its window, so one wrong header cannot stop a program for good.
        let pause = |key: &Key, length: Duration, window| {
            let length = millis(length).min(millis(longest_delay).max(window + millis(ROUNDING)));
            Some((key.clone(), Pause { length, status: self.status, code: self.code.clone() }))
        };
        let window = counts.window.unwrap_or(policy.rate.span());
        let whole_host = target.host_pause_key();

        if !self.is_refusal(signals) {
            let pause = match (streaks.ban_pages.checked_sub(PAGES_OF_A_BAN), self.wait()) {
                (Some(further), wait) => {
                    let delay = delays.get(further as usize).copied().unwrap_or(longest_delay);
                    pause(whole_host, wait.unwrap_or(delay), window)
                }
                (None, Some(wait)) if self.may_mean_stop() => pause(&target.key, wait, window),
                (None, _) => None,
            };
            return Consequence { outcome: Outcome::Admitted(counts), pause, repeat: false };
        }
        if self.code.as_ref().is_some_and(|code| signals.final_codes.contains(code)) {
            return Consequence {
                outcome: Outcome::RefusedElsewhere(counts),
                pause: None,
                repeat: false,
            };
        }

        let (length, is_on_ladder) = self.step(delays, streaks.refusals as usize);
        // An adaptive client would wait a window for quota of its own accord.
        let tolerated = match policy.mode() {
            Pacing::Adaptive => longest_delay.max(duration(window) + ROUNDING),
            _ => longest_delay,
        };
        // An account's limit names its wait in the body, and strikes while the bucket has quota left.
        let is_the_accounts =
            self.body_wait.is_some() || counts.remaining.is_some_and(|left| left > 0);
        let guess = if is_the_accounts { RefusalScope::Action } else { RefusalScope::Counter };
        let action = (target.ceilings.iter()).find(|ceiling| {
            ceiling.scope == Scope::Account && policy.queueing == Queueing::PerBucket
        });
        let (outcome, pause) = match (self.scope.unwrap_or(guess), action) {
            // Its counts are those of the limit on the host.
            (RefusalScope::Host, _) => (Outcome::Lost, pause(whole_host, length, window)),
            (RefusalScope::Action, Some(ceiling)) => {
                (Outcome::RefusedElsewhere(counts), pause(&ceiling.key, length, ceiling.memory))
            }
            _ => (
                Outcome::Refused(counts, self.wait().map(millis)),
                pause(&target.key, length, window),
            ),
        };
        Consequence { outcome, pause, repeat: is_on_ladder && length <= tolerated }
    }

    /// The pause for a call that was refused `before` times, and whether it has a delay left.
    fn step(&self, delays: &[Duration], before: usize) -> (Duration, bool) {
        let own = delays.get(before);
        let length = match (self.wait(), before.checked_sub(1).and_then(|last| delays.get(last))) {
            // Short waits that proved too short must not use the delays up in a moment.
            (Some(wait), Some(&last)) if wait < ROUNDING => wait.max(last),
            (Some(wait), _) => wait,
            // A call that gives up still slows down those behind it.
            (None, _) => own.or(delays.first()).copied().unwrap_or_default(),
        };
        (length, own.is_some())
    }

    fn may_mean_stop(&self) -> bool {
        matches!(self.status, StatusCode::FORBIDDEN | StatusCode::SERVICE_UNAVAILABLE)
    }
}
