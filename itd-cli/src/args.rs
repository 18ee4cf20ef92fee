//! The command line as a whole.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::failure::USAGE;
use crate::settings::Settings;
use crate::terminal::stderr;

const ENVIRONMENT: &str = "\
Environment:
  ITD_ACCESS_TOKEN   An access token, in place of a stored login
  ITD_REFRESH_TOKEN  A refresh token, which starts a stored login
  ITD_HOME           The folder for logins and quota
  ITD_QUOTA_STORE    The default for --quota-store
  ITD_BASE_URL       Another server, such as `itd mock`
  ITD_STATUS_URL     Another status server; it follows ITD_BASE_URL

Exit codes:
  0 done, 1 failed, 2 wrong input, 3 not signed in, 4 out of quota, 5 server unavailable,
  6 outcome unknown, 130 interrupted, 141 batch cut short by a closed pipe";

/// Calls итд.com from a terminal or a script, within its rate limits.
#[derive(Parser)]
#[command(name = "itd", version, after_help = ENVIRONMENT)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub settings: Settings,
}

impl Cli {
    /// Parses the process's arguments, or ends the process with help or an error.
    pub(crate) fn read() -> Self {
        let words: Vec<OsString> = std::env::args_os().collect();
        Self::try_parse_from(&words).unwrap_or_else(|mut error| {
            if !error.use_stderr() {
                error.exit();
            }
            let lenient = Self::command().ignore_errors(true).try_get_matches_from(&words);
            match lenient.as_ref().ok().and_then(|matches| matches.subcommand_name()) {
                Some("call") => conceal(&mut error, "an operation's arguments are NAME=VALUE"),
                Some("request") => conceal(&mut error, "the body is one argument; quote it"),
                Some("login") => conceal(&mut error, "secrets are read from a prompt or a pipe"),
                _ => {}
            }
            stderr::say_lines(&error.to_string());
            stderr::flush();
            std::process::exit(USAGE.into())
        })
    }
}

/// Keeps a stray word, which may be a password, out of the error.
fn conceal(error: &mut clap::Error, tip: &'static str) {
    let stray = match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::TooManyValues, _) => Some(ContextKind::InvalidValue),
        (ErrorKind::UnknownArgument, Some(ContextValue::String(word))) => {
            (!word.starts_with('-')).then_some(ContextKind::InvalidArg)
        }
        _ => return,
    };
    if let Some(place) = stray {
        error.insert(place, ContextValue::String("[hidden]".to_owned()));
    }
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_options_clash() {
        Cli::command().debug_assert();
    }
}
