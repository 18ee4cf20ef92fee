//! Where an API's error bodies hold their parts.

/// The places of an error's parts in a JSON body. A place is a chain of keys joined by dots, in
/// which a number picks an item of a list. Of several, the first that holds a value counts.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct ErrorShape {
    /// The code, a string or an integer. A place that is also one of `message` gives a code only
    /// if its text has an underscore and no space.
    pub code: &'static [&'static str],
    /// The message.
    pub message: &'static [&'static str],
    /// The seconds to wait.
    pub wait: &'static [&'static str],
    /// The complaints about single fields. All of these places are read.
    pub fields: &'static [&'static str],
    /// Copies of the request, which are removed from the body.
    pub echo: &'static [&'static str],
    /// Errors that come without a code or a message.
    pub cases: &'static [ErrorCase],
}

impl ErrorShape {
    /// The shape of an API that states none. Generated crates rely on it, so it never changes.
    pub const DEFAULT: Self = Self {
        code: &["error.code", "code", "error"],
        message: &[
            "error.message",
            "error.detail",
            "error.title",
            "message",
            "detail",
            "title",
            "error",
        ],
        wait: &["error.retryAfter", "error.retry_after", "retryAfter", "retry_after"],
        fields: &["error.errors", "error.violations", "errors", "violations"],
        echo: &["found"],
        cases: &[ErrorCase::new("type", "validation")
            .code("VALIDATION_ERROR")
            .message("the request's {on} is not valid")],
    };

    crate::table::setters! {
        code: &'static [&'static str],
        message: &'static [&'static str],
        wait: &'static [&'static str],
        fields: &'static [&'static str],
        echo: &'static [&'static str],
        cases: &'static [ErrorCase],
    }
}

/// An error that is known by the text at one place, and what to say where its body says nothing.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct ErrorCase {
    /// The place.
    pub at: &'static str,
    /// The text.
    pub is: &'static str,
    /// The code.
    pub code: Option<&'static str>,
    /// The message, in which `{place}` stands for the text at that place.
    pub message: Option<&'static str>,
}

impl ErrorCase {
    /// The error whose body has the text `is` at the place `at`.
    pub const fn new(at: &'static str, is: &'static str) -> Self {
        Self { at, is, code: None, message: None }
    }

    crate::table::setters! { code: &'static str => Some, message: &'static str => Some }
}
