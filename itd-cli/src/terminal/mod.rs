//! The three standard streams.
//!
//! Two rules hold here. No text from outside reaches a stream with its control codes. And the
//! runtime's one thread never blocks on a stream, where it would let requests in flight time out.

mod escape;
mod progress;
pub(crate) mod stderr;
pub(crate) mod stdin;
pub(crate) mod stdout;
mod table;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serializer;

pub(crate) use self::escape::{Json, printable};
pub(crate) use self::table::Table;

/// `@username`, or the display name of a user who has none.
pub(crate) fn handle(username: Option<&str>, display_name: &str) -> String {
    username.map_or_else(|| display_name.to_owned(), |name| format!("@{name}"))
}

/// A length of time for people: `0.4s`, `12s`, `1h 5m`.
pub(crate) fn time(duration: Duration) -> String {
    let tenths = duration.as_millis().div_ceil(100);
    if tenths < 100 && !tenths.is_multiple_of(10) {
        return format!("{}.{}s", tenths / 10, tenths % 10);
    }
    let seconds = tenths.div_ceil(10).try_into().unwrap_or(i64::MAX);
    format!("{:#}", SignedDuration::from_secs(seconds))
}

/// How long ago, in the largest whole unit: `now`, `5m`, `3d`.
pub(crate) fn age(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_mins() {
        ..=0 => "now".to_owned(),
        minutes @ 1..60 => format!("{minutes}m"),
        minutes @ 60..1440 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

/// A length of time for JSON: a number of seconds.
pub(crate) fn seconds<S: Serializer>(duration: &Duration, to: S) -> Result<S::Ok, S::Error> {
    match duration.subsec_nanos() {
        0 => to.serialize_u64(duration.as_secs()),
        _ => to.serialize_f64(duration.as_secs_f64()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_rounded_up_to_what_a_person_would_read() {
        let shown = [0, 1, 2_000, 9_950, 12_001, 3_900_000].map(Duration::from_millis).map(time);
        assert_eq!(shown, ["0s", "0.1s", "2s", "10s", "13s", "1h 5m"]);
        assert!(time(Duration::MAX).ends_with('s'));
    }
}
