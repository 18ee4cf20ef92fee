//! What a reply's headers say. A value that makes no sense counts as absent.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::HeaderMap;
use http::header::{CONTENT_TYPE, DATE, RETRY_AFTER};
use jiff::fmt::rfc2822::DateTimeParser;

use crate::pacer::Headers;
use crate::table::{Api, Reset};

/// No window is longer; a reset further off is in another unit than the spec says.
const LONGEST_RESET: Duration = Duration::from_secs(31 * 24 * 60 * 60);

pub(super) fn limits(api: &Api, headers: &HeaderMap, now: impl Fn() -> SystemTime) -> Headers {
    // Of several values, as when a proxy adds its own, the lowest is the safe one.
    let count = |name: Option<&str>| values(headers, name?).filter_map(|v| v.parse().ok()).min();
    let reset = api.reset_header.and_then(|reset| match reset {
        Reset::Seconds(name) => values(headers, name).find_map(seconds),
        Reset::Epoch(name) => {
            let at = UNIX_EPOCH.checked_add(values(headers, name).find_map(seconds)?)?;
            at.duration_since(server_time(headers).unwrap_or_else(now)).ok()
        }
    });
    Headers {
        limit: count(api.limit_header).filter(|&limit| limit > 0),
        remaining: count(api.remaining_header),
        reset: reset.filter(|&reset| reset <= LONGEST_RESET).map(crate::time::millis),
    }
}

/// `Retry-After`, in seconds or as a date.
pub(super) fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    seconds(text).or_else(|| date(text)?.duration_since(server_time(headers).unwrap_or(now)).ok())
}

pub(super) fn is_html(headers: &HeaderMap) -> bool {
    values(headers, CONTENT_TYPE.as_str()).any(|value| {
        value.get(.."text/html".len()).is_some_and(|start| start.eq_ignore_ascii_case("text/html"))
    })
}

/// The server's dates are measured against its own clock, as ours may be off.
fn server_time(headers: &HeaderMap) -> Option<SystemTime> {
    date(headers.get(DATE)?.to_str().ok()?)
}

fn values<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let lines = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim)
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn date(text: &str) -> Option<SystemTime> {
    let seconds = DateTimeParser::new().parse_timestamp(text).ok()?.as_second();
    UNIX_EPOCH.checked_add(Duration::from_secs(seconds.try_into().ok()?))
}
