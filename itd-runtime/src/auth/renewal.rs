//! One token for many callers, and when it is replaced.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout, timeout_at};
use uuid::Uuid;

use super::source::fault;
use super::{Token, account_of};
use crate::{BoxFuture, Client, Error, ErrorKind, Secret, lock};

/// How long calls wait for a renewal that they could do without, or have no patience for.
const SHORT_WAIT: Duration = Duration::from_secs(5);
/// The pause after a failed renewal doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Once this many tokens in a row drew a 401 while `YOUNG`, the fault is not the token's, and the
/// next is kept until it is older.
const FUTILE_AFTER: u32 = 3;
const YOUNG: Duration = Duration::from_secs(60);

/// Who wants a token, and for what.
pub(crate) struct Errand {
    pub client: Client,
    pub credential: &'static str,
}

pub(super) type Fetch =
    Box<dyn Fn(Errand) -> BoxFuture<'static, Result<Token, Error>> + Send + Sync>;

pub(crate) struct Renewer {
    /// Tells it from every other.
    pub(super) id: Secret,
    fetch: Fetch,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    /// That of the first token, so that a renewal starts no counter anew.
    account: Option<String>,
    last: Option<Run>,
    /// The last error, and until when it stands for another try.
    failed: Option<(Error, Instant)>,
    failures: u32,
    futile: u32,
}

#[derive(Clone)]
struct Run {
    began: Instant,
    task: AbortHandle,
    outcome: Shared<BoxFuture<'static, Result<(), Error>>>,
}

impl Renewer {
    pub(super) fn new(first: Option<Token>, account: Option<String>, fetch: Fetch) -> Self {
        let token = first.filter(|token| fault(&token.secret).is_none());
        let account = account.or_else(|| token.as_ref().map(|token| account_of(&token.secret)));
        let state = Mutex::new(State { token, account, ..State::default() });
        Self { id: Uuid::new_v4().to_string().into(), fetch, state }
    }

    pub(super) fn token(&self) -> Option<Token> {
        lock(&self.state).token.clone()
    }

    pub(super) fn account(&self) -> String {
        lock(&self.state).account.clone().unwrap_or_else(|| self.id.digest())
    }

    /// Sees to it that there is a token to send. While the old one is good, a renewal that is slow
    /// or fails harms no call.
    pub(crate) async fn prepare(
        self: &Arc<Self>,
        errand: Errand,
        patience: Option<Duration>,
    ) -> Result<(), Error> {
        let is_usable = || self.token().is_some_and(|token| token.is_usable());
        let outcome = match self.renewal(errand) {
            Ok(None) => Ok(()),
            Ok(Some(Run { began, outcome, .. })) => {
                let patience = patience.map_or(Duration::MAX, |left| left.max(SHORT_WAIT));
                let wait = async {
                    match timeout_at(began + SHORT_WAIT, outcome.clone()).await {
                        Err(_) if is_usable() => Ok(()),
                        _ => outcome.await,
                    }
                };
                let slow = "the token's renewal takes longer than max_wait";
                let outcome = timeout(patience, wait).await;
                outcome.unwrap_or_else(|_| Err(Error::new(ErrorKind::RateLimited, slow)))
            }
            Err(error) => Err(error),
        };
        if is_usable() { Ok(()) } else { outcome }
    }

    /// Notes that `sent` drew a 401, and tells whether another token may fare better.
    pub(crate) fn reject(&self, sent: &Secret) -> bool {
        let State { token, last, futile, .. } = &mut *lock(&self.state);
        let Some(token) = token.as_mut().filter(|it| it.secret == *sent && it.is_usable()) else {
            return true;
        };
        let is_young = last.as_ref().is_some_and(|run| run.began.elapsed() < YOUNG);
        *futile = if is_young { futile.saturating_add(1) } else { 0 };
        if *futile < FUTILE_AFTER {
            token.end_now();
        }
        *futile < FUTILE_AFTER
    }

    /// The renewal that all callers share, if one is needed.
    fn renewal(self: &Arc<Self>, errand: Errand) -> Result<Option<Run>, Error> {
        let mut state = lock(&self.state);
        if state.token.as_ref().is_some_and(|token| !token.is_due()) {
            return Ok(None);
        }
        if let Some(run) = state.last.as_ref().filter(|run| !run.task.is_finished()) {
            return Ok(Some(run.clone()));
        }
        if let Some((error, _)) = state.failed.as_ref().filter(|(_, end)| Instant::now() < *end) {
            return Err(error.clone());
        }
        // A task of its own, since a refresh token that has left must not be dropped with a caller.
        let (client, renewer) = (errand.client.clone(), Arc::clone(self));
        let task = client.spawn(async move { renewer.renew(errand).await });
        let stopped = |_| Err(Error::new(ErrorKind::Closed, "the token's renewal was stopped"));
        let run = Run {
            began: Instant::now(),
            task: task.abort_handle(),
            outcome: task.map(move |joined| joined.unwrap_or_else(stopped)).boxed().shared(),
        };
        Ok(Some(state.last.insert(run).clone()))
    }

    async fn renew(&self, errand: Errand) -> Result<(), Error> {
        let credential = errand.credential;
        let unusable =
            |fault| Error::new(ErrorKind::Unauthorized, format!("the new {credential} {fault}"));
        let fetched = AssertUnwindSafe(async { (self.fetch)(errand).await }).catch_unwind().await;
        let fetched = fetched
            .unwrap_or_else(|_| Err(unusable("did not come: its hook panicked")))
            .and_then(|token| fault(&token.secret).map_or(Ok(token), |it| Err(unusable(it))));
        if let Err(error) = &fetched {
            tracing::warn!(credential, %error, "a token's renewal failed");
        }

        let mut state = lock(&self.state);
        match fetched {
            Ok(token) => {
                state.account.get_or_insert_with(|| account_of(&token.secret));
                (state.token, state.failed, state.failures) = (Some(token), None, 0);
                Ok(())
            }
            Err(error) if error.kind() == ErrorKind::Closed => Err(error),
            Err(error) => {
                let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(state.failures));
                state.failed = Some((error.clone(), Instant::now() + pause.min(LONGEST_PAUSE)));
                state.failures = state.failures.saturating_add(1);
                Err(error)
            }
        }
    }
}
