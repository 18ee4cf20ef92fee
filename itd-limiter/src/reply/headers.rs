//! Limit headers. A value that makes no sense counts as absent.

use std::time::{Duration, SystemTime};

use http::HeaderMap;

use super::times::{self, Delay};
use crate::counter::{Counts, Reset};
use crate::time::millis;
use crate::{Signals, TimeUnit};

/// No window is longer. A reset further off is in another unit than we think.
const LONGEST_WINDOW: Duration = Duration::from_secs(31 * 24 * 60 * 60);
/// The longest name of a counter, which is kept in memory and in the keys of a store.
const LONGEST_NAME: usize = 128;

/// The names of one set of headers. An empty name matches none.
#[derive(Clone, Copy)]
struct Family<'a> {
    limit: &'a str,
    remaining: &'a str,
    used: &'a str,
    /// The first that can be read holds.
    resets: &'a [(&'a str, Option<TimeUnit>)],
}

macro_rules! family {
    ($start:literal, $end:literal) => {
        Family {
            limit: concat!($start, "limit", $end),
            remaining: concat!($start, "remaining", $end),
            used: concat!($start, "used", $end),
            resets: &[
                (concat!($start, "reset-after", $end), None),
                (concat!($start, "reset", $end), None),
            ],
        }
    };
}

const COMMON: [Family<'static>; 4] = [
    family!("x-ratelimit-", ""),
    family!("ratelimit-", ""),
    family!("x-rate-limit-", ""),
    family!("x-ratelimit-", "-requests"),
];
/// The two fields of the IETF's draft.
const STATE: &str = "ratelimit";
const POLICY: &str = "ratelimit-policy";

pub(super) fn counts(signals: &Signals, headers: &HeaderMap, now: SystemTime) -> Counts {
    let reset = signals.reset_header.as_ref().map(|header| (header.name.as_str(), header.unit));
    let named = Family {
        limit: signals.limit_header.as_deref().unwrap_or_default(),
        remaining: signals.remaining_header.as_deref().unwrap_or_default(),
        used: signals.used_header.as_deref().unwrap_or_default(),
        resets: reset.as_slice(),
    };
    let is_named = reset.is_some() || [named.limit, named.remaining, named.used] != [""; 3];
    let found = match named.remaining.eq_ignore_ascii_case(STATE) {
        false if is_named => named.read(headers, now),
        _ => structured(headers).or_else(|| COMMON.iter().find_map(|f| f.read(headers, now))),
    };
    found.unwrap_or_default()
}

/// What the reply calls its counter. A name that is sent and cannot be used is noted in `counts`.
pub(super) fn counter(
    signals: &Signals,
    headers: &HeaderMap,
    counts: &mut Counts,
) -> Option<Box<str>> {
    let header = signals.bucket_header.as_deref().filter(|name| headers.contains_key(*name))?;
    let name = lines(headers, header).find(|name| (1..=LONGEST_NAME).contains(&name.len()));
    counts.has_unreadable |= name.is_none();
    name.map(Into::into)
}

/// The values of a header, which a proxy may have repeated.
pub(super) fn lines<'a>(
    headers: &'a HeaderMap,
    name: &str,
) -> impl Iterator<Item = &'a str> + use<'a> {
    headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok()).map(str::trim)
}

impl Family<'_> {
    fn read(self, headers: &HeaderMap, now: SystemTime) -> Option<Counts> {
        let counts = |name| items(headers, name).filter_map(|item| count(item.value()));
        // Of several values, as when a proxy adds its own, the one that leaves least is safe. Those
        // with parameters only list the policies.
        let (remaining, used) = (counts(self.remaining).min(), counts(self.used).max());
        let limits = items(headers, self.limit).map(|item| (item.has_params(), item.value()));
        let limit = limits.filter_map(|(is_policy, text)| Some((is_policy, limit(text)?))).min();
        let limit = limit.map(|(_, limit)| limit).or_else(|| remaining?.checked_add(used?));
        let is_sent = |name| headers.contains_key(name);
        let garbled =
            remaining.or(used).is_none() && (is_sent(self.remaining) || is_sent(self.used));
        let reset =
            self.resets.iter().find_map(|&(name, unit)| times::read(headers, name, unit, now));
        let mut policies = items(headers, POLICY).chain(items(headers, self.limit));
        let counts = Counts {
            limit: limit.filter(|&limit| limit > 0),
            window: policies.find_map(|policy| policy.window().filter(|_| policy.quota() == limit)),
            remaining,
            used,
            reset: reset.and_then(believable),
            garbled,
            has_unreadable: garbled
                || limit.is_none() && is_sent(self.limit)
                || reset.is_none() && self.resets.iter().any(|&(name, _)| is_sent(name)),
        };
        (counts != Counts::default()).then_some(counts)
    }
}

/// Reads `RateLimit: "name";r=9;t=5`, or its earlier form `limit=10, remaining=9, reset=5`.
fn structured(headers: &HeaderMap) -> Option<Counts> {
    let line = lines(headers, STATE).next()?;
    let states = items(headers, STATE).filter_map(|state| Some((count(state.param("r")?)?, state)));
    let (remaining, reset, limit, policy) = match states.min_by_key(|(left, _)| *left) {
        Some((left, state)) => {
            let policy = items(headers, POLICY).find(|policy| policy.value() == state.value());
            (Some(left), state.param("t"), policy.and_then(Item::quota), policy)
        }
        None => {
            let member = |key| find(line.split(','), key);
            let limit = member("limit").and_then(limit);
            let policy = items(headers, POLICY).find(|policy| policy.quota() == limit);
            (member("remaining").and_then(count), member("reset"), limit, policy)
        }
    };
    let reset = reset.and_then(|text| times::number(text, TimeUnit::Seconds));
    let (window, garbled) = (policy.and_then(Item::window), remaining.is_none());
    Some(Counts {
        limit,
        window,
        remaining,
        used: None,
        reset: reset.and_then(believable),
        garbled,
        has_unreadable: garbled,
    })
}

/// One member of a list, such as `10;w=5`.
#[derive(Clone, Copy)]
struct Item<'a>(&'a str);

fn items<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = Item<'a>> + use<'a> {
    lines(headers, name).flat_map(|line| line.split(',')).map(Item)
}

impl<'a> Item<'a> {
    fn value(self) -> &'a str {
        self.0.split(';').next().unwrap_or_default().trim().trim_matches('"')
    }

    fn has_params(self) -> bool {
        self.0.contains(';')
    }

    fn param(self, key: &str) -> Option<&'a str> {
        find(self.0.split(';').skip(1), key)
    }

    /// A policy's limit.
    fn quota(self) -> Option<u32> {
        limit(self.param("q").unwrap_or(self.value()))
    }

    /// A policy's window.
    fn window(self) -> Option<i64> {
        let window = times::number(self.param("w").or(self.param("window"))?, TimeUnit::Seconds)?;
        Some(believable(window)?.after).filter(|&window| window > 0)
    }
}

fn find<'a>(pairs: impl Iterator<Item = &'a str>, key: &str) -> Option<&'a str> {
    let mut pairs = pairs.filter_map(|pair| pair.split_once('='));
    pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
}

/// A part of a unit buys nothing, so it is dropped.
fn count(text: &str) -> Option<u32> {
    let number: f64 = text.parse().ok()?;
    (0.0..=f64::from(u32::MAX)).contains(&number).then_some(number as u32)
}

fn limit(text: &str) -> Option<u32> {
    count(text).filter(|&limit| limit > 0 && text.parse() == Ok(f64::from(limit)))
}

fn believable(Delay { after, rounding }: Delay) -> Option<Reset> {
    (after <= LONGEST_WINDOW).then(|| Reset { after: millis(after), rounding: millis(rounding) })
}
