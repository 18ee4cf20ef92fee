//! The code, the message and the wait in an error's body. Servers and their proxies each have their
//! own shape, so every part is optional and a part of the wrong type spoils no other.

use std::time::Duration;

use super::body::Document;
use super::times;
use crate::json::{self, Scanner};
use crate::{ErrorPlaces, TimeUnit, bom};

/// The longest plain-text body that is taken for a code.
const LONGEST_CODE: usize = 128;

/// What the body of an error says.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErrorParts {
    /// The API's code for it.
    pub code: Option<String>,
    /// Its words for a person.
    pub message: Option<String>,
    /// How long to wait.
    pub wait: Option<Duration>,
}

impl ErrorPlaces {
    /// Reads a whole body. One in plain text is the code if it is one word in capitals, and
    /// otherwise the message.
    pub fn read(&self, body: &[u8]) -> ErrorParts {
        let json = json::scan(body, self.all());
        let start = if json.is_json() { Vec::new() } else { body.to_vec() };
        self.interpret(&Document { json, start })
    }

    pub(super) fn interpret(&self, document: &Document) -> ErrorParts {
        if let Some(text) = document.text() {
            return of_text(&text);
        }
        let json = &document.json;
        let case =
            self.cases.iter().find(|case| text_at(json, &case.at).as_ref() == Some(&case.is));
        let message = self.message.iter().find_map(|place| text_at(json, place));
        ErrorParts {
            code: self.code_in(json).or_else(|| case?.code.clone()),
            message: message.or_else(|| fill(case?.message.as_ref()?, json)),
            wait: self.wait.iter().find_map(|place| self.wait_at(json, place)),
        }
    }

    /// A name says more than a number, and text that may be a message is the last resort.
    fn code_in(&self, json: &Scanner) -> Option<String> {
        let (shared, own): (Vec<_>, Vec<_>) =
            self.code.iter().partition(|place| self.message.contains(place));
        let number =
            |place: &&String| json.get(place)?.scalar().filter(|it| it.parse::<i64>().is_ok());
        let is_code = |text: &String| text.contains('_') && !text.contains(' ');
        (own.iter().find_map(|place| text_at(json, place)))
            .or_else(|| own.iter().find_map(number))
            .or_else(|| shared.iter().filter_map(|place| text_at(json, place)).find(is_code))
    }

    fn wait_at(&self, json: &Scanner, place: &str) -> Option<Duration> {
        let text = json.get(place)?.scalar()?;
        let is_millis =
            self.wait_in_milliseconds || place.ends_with("_ms") || place.ends_with("Ms");
        let unit = if is_millis { TimeUnit::Milliseconds } else { TimeUnit::Seconds };
        times::number(&text, unit).map(|delay| delay.after).or_else(|| times::in_sentence(&text))
    }
}

fn of_text(text: &str) -> ErrorParts {
    let line = bom::strip(text).trim();
    let is_code = line.len() <= LONGEST_CODE
        && line.starts_with(|c: char| c.is_ascii_uppercase())
        && line.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let is_prose = !is_code && !line.is_empty() && !line.starts_with('<');
    ErrorParts {
        code: is_code.then(|| line.to_owned()),
        message: is_prose.then(|| line.to_owned()),
        wait: None,
    }
}

fn text_at(json: &Scanner, place: &str) -> Option<String> {
    json.get(place)?.text()
}

/// Puts the text at each `{place}` into `template`, if the body has them all.
fn fill(template: &str, json: &Scanner) -> Option<String> {
    let mut message = String::new();
    for (index, piece) in template.split(['{', '}']).enumerate() {
        let is_place = index % 2 == 1;
        message += &if is_place { text_at(json, piece)? } else { piece.to_owned() };
    }
    Some(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_milliseconds_or_a_sentence() {
        let places = ErrorPlaces::default().wait(["after", "retry_after_ms", "waitMs", "e.0.1"]);
        for (body, millis) in [
            (r#"{"after":64.57}"#, Some(64_570)),
            (r#"{"after":"2"}"#, Some(2000)),
            (r#"{"retry_after_ms":1500}"#, Some(1500)),
            (r#"{"waitMs":20}"#, Some(20)),
            (
                r#"{"e":[["LIMIT","Take a break for 2 minutes before trying again."]]}"#,
                Some(120_000),
            ),
            (r#"{"after":"Only 5 per 1 hour. Try again in 1 minute, 30 seconds"}"#, Some(90_000)),
            (r#"{"after":"Limit 10000 tokens. Please try again in 6m1.5s."}"#, Some(361_500)),
            (r#"{"after":"Used 30 messages of model x2s"}"#, None),
            (r#"{"after":-1}"#, None),
        ] {
            assert_eq!(
                places.read(body.as_bytes()).wait,
                millis.map(Duration::from_millis),
                "{body}"
            );
        }
        let places = places.wait_in_milliseconds(true);
        assert_eq!(places.read(br#"{"after":250}"#).wait, Some(Duration::from_millis(250)));
    }
}
