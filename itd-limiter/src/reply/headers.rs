//! Limit headers. A value that makes no sense counts as absent.

use std::time::SystemTime;

use http::HeaderMap;

use super::times::{self, Delay};
use crate::counter::{Counts, Reset};
use crate::time::{LONGEST_WINDOW, Time, millis};
use crate::{CountSources, Signals, TimeUnit};

/// The longest name of a counter, which is kept in memory and in the keys of a store.
const LONGEST_NAME: usize = 128;
/// Each policy is looked up among the others, so their number is bounded.
const MOST_POLICIES: usize = 16;

/// The policies of a `RateLimit` header by name, the shortest window first.
pub(super) type Policies = Vec<(Box<str>, Counts)>;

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

/// What the headers say of one counter. If they list policies, those are the first one's counts.
pub(super) fn counts(
    sources: &CountSources,
    headers: &HeaderMap,
    now: SystemTime,
) -> (Counts, Policies) {
    let reset = sources.reset_header.as_ref().map(|header| (header.name.as_str(), header.unit));
    let named = Family {
        limit: sources.limit_header.as_deref().unwrap_or_default(),
        remaining: sources.remaining_header.as_deref().unwrap_or_default(),
        used: sources.used_header.as_deref().unwrap_or_default(),
        resets: reset.as_slice(),
    };
    if sources.has_headers() && !named.remaining.eq_ignore_ascii_case(STATE) {
        let counts = named.read(headers, now).unwrap_or_default();
        return (Counts { rounding: sources.rounded_to.unwrap_or(0) / 2, ..counts }, Vec::new());
    }
    let policies = policies(headers);
    let counts = (policies.first().map(|(_, counts)| *counts))
        .or_else(|| dictionary(headers))
        .or_else(|| COMMON.iter().find_map(|family| family.read(headers, now)));
    (counts.unwrap_or_default(), policies)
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
        // Of several values, as when a proxy adds its own, the one that leaves least is safe.
        let remaining = items(headers, self.remaining).filter_map(Item::count).min();
        let used = items(headers, self.used).filter_map(Item::count).max();
        let limit = self.limit(headers).or_else(|| remaining?.checked_add(used?));
        let reset =
            self.resets.iter().find_map(|&(name, unit)| times::read(headers, name, unit, now));
        let mut policies = items(headers, POLICY).chain(items(headers, self.limit));
        let window =
            policies.find_map(|policy| policy.window().filter(|_| policy.quota() == limit));

        let is_sent = |name| headers.contains_key(name);
        let garbled =
            remaining.or(used).is_none() && (is_sent(self.remaining) || is_sent(self.used));
        let counts = Counts {
            limit: limit.filter(|&limit| limit > 0),
            window,
            remaining: remaining.or_else(|| Some(limit?.saturating_sub(used?))),
            used,
            rounding: 0,
            reset: reset.and_then(believable),
            garbled,
            has_unreadable: garbled
                || limit.is_none() && is_sent(self.limit)
                || reset.is_none() && self.resets.iter().any(|&(name, _)| is_sent(name)),
        };
        (counts != Counts::default()).then_some(counts)
    }

    fn limit(self, headers: &HeaderMap) -> Option<u32> {
        // Values with parameters only list the policies, so a bare one comes first.
        let stated =
            items(headers, self.limit).filter_map(|it| Some((it.has_params(), limit(it.value())?)));
        let in_counts = items(headers, self.used).chain(items(headers, self.remaining));
        stated.min().map(|(_, limit)| limit).or_else(|| in_counts.filter_map(Item::whole).min())
    }
}

/// Reads `RateLimit: "name";r=9;t=5` with `RateLimit-Policy: "name";q=10;w=60`.
fn policies(headers: &HeaderMap) -> Policies {
    let mut policies = Policies::new();
    for state in items(headers, STATE).take(MOST_POLICIES) {
        let name = state.value();
        let policy = items(headers, POLICY).find(|policy| policy.value() == name);
        // A policy may count bytes, or requests in flight.
        let unit = policy.and_then(|policy| policy.param("qu"));
        let counts_requests = unit.is_none_or(|unit| unit.trim_matches('"') == "requests");
        let Some(remaining) = state.param("r").and_then(count).filter(|_| counts_requests) else {
            continue;
        };
        let counts = Counts {
            limit: policy.and_then(Item::quota),
            window: policy.and_then(Item::window),
            remaining: Some(remaining),
            reset: state.param("t").and_then(reset_in_seconds),
            ..Counts::default()
        };
        policies.push((name[..name.floor_char_boundary(LONGEST_NAME)].into(), counts));
    }
    policies.sort_by(|(name, a), (other, b)| (a.window, name).cmp(&(b.window, other)));
    policies
}

/// Reads the draft's earlier form, `RateLimit: limit=10, remaining=9, reset=5`.
fn dictionary(headers: &HeaderMap) -> Option<Counts> {
    let line = lines(headers, STATE).next()?;
    let member = |key| find(line.split(','), key);
    let limit = member("limit").and_then(limit);
    let policy = items(headers, POLICY).find(|policy| policy.quota() == limit);
    let remaining = member("remaining").and_then(count);
    Some(Counts {
        limit,
        window: policy.and_then(Item::window),
        remaining,
        reset: member("reset").and_then(reset_in_seconds),
        garbled: remaining.is_none(),
        has_unreadable: remaining.is_none(),
        ..Counts::default()
    })
}

/// One member of a list, such as `10;w=5`.
#[derive(Clone, Copy)]
struct Item<'a>(&'a str);

fn items<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = Item<'a>> + use<'a> {
    lines(headers, name).flat_map(|line| split_outside_quotes(line, ',')).map(Item)
}

fn split_outside_quotes(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    text.split(move |c| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    })
}

impl<'a> Item<'a> {
    fn value(self) -> &'a str {
        split_outside_quotes(self.0, ';').next().unwrap_or_default().trim().trim_matches('"')
    }

    /// A count, which may be written as a part of the limit: `32/40`.
    fn count(self) -> Option<u32> {
        count(self.value().split('/').next()?.trim())
    }

    /// The limit of a count that is written so.
    fn whole(self) -> Option<u32> {
        limit(self.value().split_once('/')?.1.trim())
    }

    fn has_params(self) -> bool {
        self.0.contains(';')
    }

    fn param(self, key: &str) -> Option<&'a str> {
        find(split_outside_quotes(self.0, ';').skip(1), key)
    }

    /// A policy's limit.
    fn quota(self) -> Option<u32> {
        limit(self.param("q").unwrap_or(self.value()))
    }

    /// A policy's window.
    fn window(self) -> Option<Time> {
        let window = reset_in_seconds(self.param("w").or(self.param("window"))?)?;
        Some(window.after).filter(|&window| window > 0)
    }
}

fn find<'a>(pairs: impl Iterator<Item = &'a str>, key: &str) -> Option<&'a str> {
    let mut pairs = pairs.filter_map(|pair| pair.split_once('='));
    pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
}

fn count(text: &str) -> Option<u32> {
    whole_units(text.parse().ok()?)
}

/// A part of a unit buys nothing, so it is dropped.
pub(super) fn whole_units(number: f64) -> Option<u32> {
    (0.0..=f64::from(u32::MAX)).contains(&number).then_some(number as u32)
}

fn limit(text: &str) -> Option<u32> {
    count(text).filter(|&limit| limit > 0 && text.parse() == Ok(f64::from(limit)))
}

fn reset_in_seconds(text: &str) -> Option<Reset> {
    believable(times::number(text, TimeUnit::Seconds)?)
}

fn believable(Delay { after, rounding }: Delay) -> Option<Reset> {
    let reset = Reset { after: millis(after), rounding: millis(rounding) };
    (reset.after <= LONGEST_WINDOW).then_some(reset)
}
