//! Waits while the server is the problem.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::sleep;

use super::ledger::Conversation;
use super::shared::{Lane, Shared, stopped};
use crate::login::is_signed_out;
use crate::streams::Retries;
use crate::{Error, ErrorKind, Operation};

/// The codes with which the site turns down whatever an account writes.
const BARRED: [&str; 8] = [
    "ACCOUNT_BANNED",
    "ACCOUNT_DEACTIVATED",
    "ACCOUNT_DELETED",
    "USER_INACTIVE",
    "PROFILE_REQUIRED",
    "PHONE_VERIFICATION_REQUIRED",
    "WRITE_ACCESS_RESTRICTED",
    "nuksta_required",
];
/// A call with an unclear fault is given up after so many failures between which others got through.
const STRIKES: u32 = 8;
/// A longer wait that the server names is checked on after this.
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

/// Whose fault a failed call is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    /// Any call would have failed so, and this one will work later.
    Server,
    /// It may be either. The site answers some bad requests with a 500.
    Unclear,
    /// This call would fail again.
    Call,
}

impl Fault {
    pub(super) fn of(error: &Error) -> Self {
        let is_barred = |code: &str| BARRED.iter().any(|it| it.eq_ignore_ascii_case(code));
        if error.code().is_some_and(is_barred) {
            return Self::Server;
        }
        let status = error.status().map(|status| status.as_u16());
        match error.kind() {
            ErrorKind::Server if status == Some(500) => Self::Unclear,
            ErrorKind::Server
            | ErrorKind::Network
            | ErrorKind::Timeout
            | ErrorKind::WebPage
            | ErrorKind::RateLimited => Self::Server,
            // The site itself always gives a code, so this is a proxy's.
            ErrorKind::Forbidden | ErrorKind::NotFound
                if status.is_some() && error.code().is_none() =>
            {
                Self::Unclear
            }
            ErrorKind::Unauthorized if is_signed_out(error) => Self::Unclear,
            ErrorKind::Unauthorized => Self::Server,
            ErrorKind::Rejected if matches!(status, Some(300..400 | 408 | 425)) => Self::Server,
            ErrorKind::Decode | ErrorKind::Incomplete => Self::Unclear,
            // The call itself never left.
            _ if error.operation() == Some(Operation::AuthRefresh.id()) => Self::Server,
            _ => Self::Call,
        }
    }
}

/// Why a call is not tried again.
pub(super) enum NoRetry {
    /// The handler gets this error.
    Failed(Error),
    /// The bot is ending for this reason, and the message is left for its next start.
    Ending(Error),
}

/// The failures of one call. From the first until it is dropped, the bot's status shows it as held.
pub(super) struct Hold<'a> {
    shared: &'a Shared,
    lane: &'a Lane,
    retries: Retries,
    strikes: u32,
    /// The lane's count of replies at the last failure.
    sent_at_failure: Option<u64>,
}

impl<'a> Hold<'a> {
    pub(super) fn new(shared: &'a Shared, conversation: &Conversation) -> Self {
        let lane = shared.lane(conversation);
        Self { shared, lane, retries: Retries::default(), strikes: 0, sent_at_failure: None }
    }

    /// Whether `error` may concern this conversation alone, so that others should have their turn.
    pub(super) fn is_singled_out(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::RateLimited
            || Fault::of(error) != Fault::Server
            || self.have_others_got_through()
    }

    /// Returns when the call that failed with `error` is to be tried again.
    pub(super) async fn wait_out(&mut self, error: Error) -> Result<(), NoRetry> {
        if let Some(end) = self.shared.end_of_client() {
            return Err(NoRetry::Ending(end));
        }
        let fault = Fault::of(&error);
        if fault == Fault::Unclear && self.have_others_got_through() {
            self.strikes += 1;
        }
        if fault == Fault::Call || self.strikes >= STRIKES {
            return Err(NoRetry::Failed(error));
        }
        let named = error.wait().unwrap_or_default().min(LONGEST_PAUSE);
        let pause = self.retries.next_pause().max(named);
        self.note_failure(error);
        tokio::select! {
            biased;
            () = self.shared.stopping.wait() => Err(NoRetry::Ending(stopped())),
            () = sleep(pause) => Ok(()),
        }
    }

    fn have_others_got_through(&self) -> bool {
        self.sent_at_failure.is_some_and(|sent| self.lane.sent.load(Relaxed) > sent)
    }

    fn note_failure(&mut self, error: Error) {
        let is_first = self.sent_at_failure.replace(self.lane.sent.load(Relaxed)).is_none();
        self.shared.board.held.send_modify(|held| {
            held.calls += usize::from(is_first);
            held.latest_error = Some(error);
        });
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        if self.sent_at_failure.is_some() {
            self.shared.board.held.send_modify(|held| held.calls -= 1);
        }
    }
}
