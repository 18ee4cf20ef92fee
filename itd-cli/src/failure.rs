//! How a command ends badly: its message, its JSON form and its exit code.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::{io, iter};

use itd_api::{Error, ErrorKind, FieldError, UnreadableItem};
use serde::Serialize;

use crate::settings::Settings;
use crate::terminal::stderr;

pub(crate) const FAILED: u8 = 1;
pub(crate) const USAGE: u8 = 2;
const SIGNED_OUT: u8 = 3;
pub(crate) const RATE_LIMITED: u8 = 4;
pub(crate) const UNAVAILABLE: u8 = 5;
const OUTCOME_UNKNOWN: u8 = 6;
pub(crate) const INTERRUPTED: u8 = 130;
pub(crate) const CUT_SHORT: u8 = 141;

#[derive(Debug)]
pub(crate) enum Failure {
    Error(Error),
    /// A request was in flight when the user interrupted for the second time.
    Abandoned,
    /// Whoever read standard output has all they wanted.
    PipeClosed,
    /// There is nothing to add to what was said; this is the exit code.
    Exit(u8),
}

impl Failure {
    /// Tells the user, and returns the exit code. One who is `signing_in` is not told to do so.
    pub(crate) fn report(&self, settings: &Settings, signing_in: bool) -> u8 {
        match self {
            Self::PipeClosed => 0,
            Self::Exit(code) => *code,
            Self::Abandoned => {
                say_error(ErrorReport::abandoned(true), ABANDONED, settings);
                INTERRUPTED
            }
            Self::Error(error) => {
                let code = exit_code(error);
                if code != INTERRUPTED {
                    say_error(ErrorReport::of(error), &describe(error), settings);
                }
                if code == SIGNED_OUT && !signing_in && !settings.json {
                    stderr::say(how_to_sign_in(settings));
                }
                code
            }
        }
    }
}

fn say_error(report: ErrorReport<'_>, text: &str, settings: &Settings) {
    if settings.json {
        stderr::say_json(&Envelope { error: report });
    } else {
        stderr::say(&format!("error: {text}"));
    }
}

fn how_to_sign_in(settings: &Settings) -> &'static str {
    if settings.account.is_some() {
        "Sign in with `itd login --account NAME`. With --account, the environment's tokens are not used."
    } else if settings.tokens().is_ok_and(|tokens| !tokens.is_empty()) {
        "Replace the token in ITD_ACCESS_TOKEN or ITD_REFRESH_TOKEN, or unset it and sign in with `itd login`."
    } else {
        "Sign in with `itd login`, or set ITD_ACCESS_TOKEN."
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// Tells the user of an item that is left out of the output. The command goes on, and fails at its end.
pub(crate) fn report_unreadable(item: &UnreadableItem, json: bool) {
    #[derive(Serialize)]
    struct Warning<'a> {
        unreadable: &'a UnreadableItem,
    }

    if json {
        stderr::say_json(&Warning { unreadable: item });
    } else {
        stderr::say(&format!("warning: an item is left out: {item}; it is {}", item.json()));
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

/// A local fault; `what` is what could not be done.
pub(crate) fn cannot(what: &str, cause: impl Into<io::Error>) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot {what}: {}", cause.into()))
}

fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        _ if error.outcome_unknown() => OUTCOME_UNKNOWN,
        ErrorKind::Config | ErrorKind::InvalidInput => USAGE,
        ErrorKind::Unauthorized => SIGNED_OUT,
        ErrorKind::RateLimited => RATE_LIMITED,
        ErrorKind::Network | ErrorKind::Timeout | ErrorKind::Server | ErrorKind::WebPage => {
            UNAVAILABLE
        }
        ErrorKind::Closed => INTERRUPTED,
        _ => FAILED,
    }
}

fn describe(error: &Error) -> String {
    root_cause(error).map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

/// The innermost cause is the one that helps, such as "Connection refused".
fn root_cause(error: &Error) -> Option<String> {
    iter::successors(error.source(), |&cause| cause.source()).last().map(ToString::to_string)
}

const ABANDONED: &str = "interrupted before the reply came; the server may have carried it out";

#[derive(Serialize)]
struct Envelope<'a> {
    error: ErrorReport<'a>,
}

/// An error as JSON.
#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ErrorReport<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'a str>,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    wait: Option<f64>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    field_errors: &'a [FieldError],
    #[serde(skip_serializing_if = "Option::is_none")]
    json_path: Option<&'a str>,
    pub outcome_unknown: bool,
    /// The ids that the call sent, as the arguments that would send them again.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    generated: BTreeMap<&'static str, serde_json::Value>,
}

impl<'a> ErrorReport<'a> {
    pub(crate) fn of(error: &'a Error) -> Self {
        Self {
            kind: error.kind().as_str(),
            status: error.status().map(|status| status.as_u16()),
            code: error.code(),
            message: error.message(),
            cause: root_cause(error),
            wait: error.wait().map(|wait| wait.as_secs_f64()),
            field_errors: error.field_errors(),
            json_path: error.json_path(),
            outcome_unknown: error.outcome_unknown(),
            generated: (error.generated_fields())
                .filter_map(|field| Some((field, error.generated(field)?)))
                .collect(),
        }
    }

    /// A call that was given up, perhaps with its request in flight.
    pub(crate) fn abandoned(writes: bool) -> Self {
        let message = if writes { ABANDONED } else { "interrupted before the reply came" };
        Self {
            kind: ErrorKind::Closed.as_str(),
            message,
            outcome_unknown: writes,
            ..Self::default()
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.kind == ErrorKind::Closed.as_str()
    }
}
