//! Reading the values of options and variables.

use std::env::{self, VarError};
use std::fmt::Display;
use std::num::NonZeroU32;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itd_limiter::Rate;
use itd_runtime::{Error, ErrorKind};

/// The error for a wrong setting.
pub fn config_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}

/// A variable's text. A blank one counts as unset.
///
/// # Errors
///
/// If it is not UTF-8.
pub fn variable(name: &str) -> Result<Option<String>, Error> {
    match env::var(name) {
        Ok(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(config_error(format!("{name} is not UTF-8"))),
    }
}

/// Takes the name of one of `values`, and lists them in help and completions.
pub fn one_of<T>(values: &[T]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: Display + Clone + Send + Sync + 'static,
{
    let values = values.to_vec();
    PossibleValuesParser::new(values.iter().map(T::to_string)).try_map(move |name| {
        let named = values.iter().find(|value| value.to_string().eq_ignore_ascii_case(&name));
        named.cloned().ok_or("unknown name")
    })
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let signed = text.parse::<jiff::SignedDuration>().ok();
    signed
        .and_then(|signed| signed.try_into().ok())
        .ok_or("write a time with its unit, such as 0s, 500ms, 3s, 10m or 2h")
}

/// A time after which something repeats.
///
/// # Errors
///
/// If it has no unit, or is not above zero.
pub fn period(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or("the time must be above zero")
}

/// `100/m`, `5/10s` or `1000/day`.
pub(super) fn rate(text: &str) -> Result<Rate, &'static str> {
    const FORM: &str = "write a count above zero and a time, such as 100/m, 5/10s or 1000/d";

    let (count, window) = text.split_once('/').ok_or(FORM)?;
    let count: NonZeroU32 = count.trim().parse().map_err(|_| FORM)?;
    let mut window = window.trim().to_ascii_lowercase();
    if !window.starts_with(|first: char| first.is_ascii_digit()) {
        window.insert(0, '1');
    }
    let span: jiff::Span = window.parse().map_err(|_| FORM)?;
    let window = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).map_err(|_| FORM)?;
    let window = Duration::try_from(window).ok().filter(|window| !window.is_zero()).ok_or(FORM)?;
    Ok(Rate::new(count.get(), window))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_read_as_people_write_it() {
        for (text, limit, seconds) in
            [("100/m", 100, 60), ("5/10s", 5, 10), (" 7 / Hour", 7, 3600), ("9/day", 9, 86_400)]
        {
            assert_eq!(rate(text), Ok(Rate::new(limit, Duration::from_secs(seconds))), "{text}");
        }
        for text in ["100", "0/m", "5/0s", "5/", "5/60", "-1/s", "5/month"] {
            assert!(rate(text).is_err(), "{text}");
        }
    }
}
