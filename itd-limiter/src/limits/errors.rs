//! Where an API's error bodies hold the parts that the limiter needs.

use serde::{Deserialize, Serialize};

/// The places of an error's parts in a JSON body. A place is a chain of keys joined by dots, in
/// which a number picks an item of a list. Of several, the first that holds a value counts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct ErrorPlaces {
    /// The code, a string or an integer. A place that is also one of `message` gives a code only
    /// if its text has an underscore and no space.
    pub code: Vec<String>,
    /// The message.
    pub message: Vec<String>,
    /// How long to wait: a number, or a sentence such as "try again in 2 minutes".
    pub wait: Vec<String>,
    /// That number is milliseconds. Otherwise it is seconds, unless its key ends in `_ms` or `Ms`.
    pub wait_in_milliseconds: bool,
    /// Errors that come without a code or a message.
    pub cases: Vec<ErrorCase>,
}

impl Default for ErrorPlaces {
    /// Those of an API that states none.
    fn default() -> Self {
        let nowhere = Self {
            code: Vec::new(),
            message: Vec::new(),
            wait: Vec::new(),
            wait_in_milliseconds: false,
            cases: Vec::new(),
        };
        nowhere
            .code(["error.code", "code", "error"])
            .message([
                "error.message",
                "error.detail",
                "error.title",
                "message",
                "detail",
                "title",
                "detail.message",
                "errors.0.message",
                "errors.0.detail",
                "error_description",
                "error",
            ])
            .wait([
                "error.retryAfter",
                "error.retry_after",
                "retryAfter",
                "retry_after",
                "retry_after_ms",
            ])
    }
}

impl ErrorPlaces {
    list_setters!(code, message, wait);

    setters! {
        wait_in_milliseconds: bool,
        cases: impl Into<Vec<ErrorCase>>,
    }

    /// Every place that it names.
    pub(crate) fn all(&self) -> impl Iterator<Item = &str> {
        let own = self.code.iter().chain(&self.message).chain(&self.wait).map(String::as_str);
        own.chain(self.cases.iter().flat_map(ErrorCase::places))
    }
}

/// An error that is known by the text at one place, and what to say where its body says nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct ErrorCase {
    /// The place.
    pub at: String,
    /// The text.
    pub is: String,
    /// The code.
    pub code: Option<String>,
    /// The message, in which `{place}` stands for the text at that place.
    pub message: Option<String>,
}

impl ErrorCase {
    /// The error whose body has the text `is` at the place `at`.
    pub fn new(at: impl Into<String>, is: impl Into<String>) -> Self {
        Self { at: at.into(), is: is.into(), code: None, message: None }
    }

    setters! {
        code: impl Into<String> => Some,
        message: impl Into<String> => Some,
    }

    fn places(&self) -> impl Iterator<Item = &str> {
        let pieces = self.message.iter().flat_map(|message| message.split(['{', '}']));
        pieces.skip(1).step_by(2).chain([self.at.as_str()])
    }
}
