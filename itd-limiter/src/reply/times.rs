//! Times in replies: seconds, epoch times, dates and durations.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::HeaderMap;
use http::header::DATE;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};

use super::headers::lines;
use crate::TimeUnit;

/// A time from now. One in the past is zero.
#[derive(Debug, Clone, Copy)]
pub(super) struct Delay {
    pub after: Duration,
    /// By how much it may have been rounded.
    pub rounding: Duration,
}

const SECOND: Duration = Duration::from_secs(1);
/// The epoch time of 2001. No wait is so long, in seconds or in milliseconds.
const EPOCH_SECONDS: f64 = 1e9;

/// The latest time that the header names.
pub(super) fn read(
    headers: &HeaderMap,
    name: &str,
    unit: Option<TimeUnit>,
    now: SystemTime,
) -> Option<Delay> {
    // The server's dates are measured against its own clock, as ours may be off. That clock is
    // given in whole seconds.
    let from_now = |since_epoch: Delay| {
        let (now, rounding) = match lines(headers, DATE.as_str()).find_map(date) {
            Some(date) => (date.after, since_epoch.rounding + SECOND),
            None => (now.duration_since(UNIX_EPOCH).unwrap_or_default(), since_epoch.rounding),
        };
        Delay { after: since_epoch.after.saturating_sub(now), rounding }
    };
    let one = |text: &str| match text.parse() {
        Ok(size) => {
            let unit = unit.unwrap_or(unit_of(size));
            let is_epoch = matches!(unit, TimeUnit::Epoch | TimeUnit::EpochMilliseconds);
            number(text, unit).map(|delay| if is_epoch { from_now(delay) } else { delay })
        }
        Err(_) => date(text).map(from_now).or_else(|| span(text)),
    };
    // A date has a comma of its own.
    let line = |text: &str| one(text).or_else(|| one(text.split(',').next()?.trim()));
    lines(headers, name).filter_map(line).max_by_key(|delay| delay.after)
}

pub(super) fn number(text: &str, unit: TimeUnit) -> Option<Delay> {
    let number: f64 = text.parse().ok()?;
    let seconds = match unit {
        TimeUnit::Seconds | TimeUnit::Epoch => number,
        TimeUnit::Milliseconds | TimeUnit::EpochMilliseconds => number / 1000.0,
    };
    // Whole microseconds drop the error of the binary fraction, which would be rounded up later.
    let after =
        Duration::try_from_secs_f64(seconds).ok()?.saturating_add(Duration::from_nanos(500));
    Some(delay(Duration::new(after.as_secs(), after.subsec_micros() * 1000)))
}

/// The last length of time in a text such as "only 5 an hour; try again in 1 minute, 30 seconds".
pub(super) fn in_sentence(text: &str) -> Option<Duration> {
    /// As in "1 hour, 2 minutes and 3 seconds".
    const MOST_WORDS: usize = 7;
    let words: Vec<_> = text.split_whitespace().filter(|word| *word != "and").collect();
    let read = |words: &[&str]| {
        let phrase = words.join(" ").to_lowercase();
        span(phrase.trim_matches(|c: char| !c.is_alphanumeric())).map(|delay| delay.after)
    };
    let mut ends = (1..=words.len()).rev();
    ends.find_map(|end| (end.saturating_sub(MOST_WORDS)..end).find_map(|at| read(&words[at..end])))
}

fn unit_of(number: f64) -> TimeUnit {
    match number / EPOCH_SECONDS {
        ..1.0 => TimeUnit::Seconds,
        ..1000.0 => TimeUnit::Epoch,
        _ => TimeUnit::EpochMilliseconds,
    }
}

/// A date in one of HTTP's three forms, as in mail, or by RFC 3339, as the time since the epoch.
fn date(text: &str) -> Option<Delay> {
    let stamp =
        || DateTimeParser::new().parse_timestamp(text).or_else(|_| text.parse::<Timestamp>());
    let since_epoch = match httpdate::parse_http_date(text) {
        Ok(time) => time.duration_since(UNIX_EPOCH).ok()?,
        Err(_) => stamp().ok()?.as_duration().try_into().ok()?,
    };
    Some(delay(since_epoch))
}

/// A duration such as `6m0s` or `20ms`.
fn span(text: &str) -> Option<Delay> {
    Some(delay(text.parse::<SignedDuration>().ok()?.try_into().ok()?))
}

/// A whole number of seconds has most likely been rounded.
fn delay(after: Duration) -> Delay {
    Delay { after, rounding: if after.subsec_nanos() == 0 { SECOND } else { Duration::ZERO } }
}
