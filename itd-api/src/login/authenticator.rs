//! Signs every call, and decides when to refresh.

use std::future::ready;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, StatusCode};
use itd_runtime::table::{Credential, Endpoint};
use itd_runtime::{
    Attempt, Authenticator, BoxFuture, CallOptions, Client, Draft, Error, ErrorKind, Reply, Secret,
    Signed,
};
use jiff::Timestamp;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use super::exchange::Step;
use super::keeper::{Keeper, joined};
use super::patience::{Patience, locked_past_max_wait};
use super::state::State;
use super::token::{Claims, now};
use crate::Operation;

/// While the old token is still good: how long calls wait for a refresh, and the pause before the next try.
const EARLY_WAIT: Duration = Duration::from_secs(5);
/// After this many tokens in a row drew only 401s, the fault is not the token's...
const FUTILE_AFTER: u32 = 3;
/// ...and a 401 starts at most one refresh in this time.
const FUTILE_PAUSE: Duration = Duration::from_secs(60);

type Renewal = Shared<BoxFuture<'static, Result<(), Error>>>;

pub(super) struct LoginAuthenticator {
    keeper: Arc<Keeper>,
    /// Never taken before the keeper's state.
    renewals: Mutex<Renewals>,
}

#[derive(Default)]
struct Renewals {
    last: Option<(AbortHandle, Renewal, Instant)>,
    /// Tokens that drew a 401 since a call last succeeded.
    futile: u32,
}

impl Renewals {
    fn running(&self) -> Option<&Renewal> {
        self.last.as_ref().filter(|(task, ..)| !task.is_finished()).map(|(_, renewal, _)| renewal)
    }

    fn began_within(&self, time: Duration) -> bool {
        self.last.as_ref().is_some_and(|(.., began)| began.elapsed() < time)
    }
}

impl LoginAuthenticator {
    pub(super) fn new(keeper: Arc<Keeper>) -> Self {
        Self { keeper, renewals: Mutex::default() }
    }

    fn renewals(&self) -> MutexGuard<'_, Renewals> {
        self.renewals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a call must not leave with the token as it is.
    fn is_stale(&self, state: &State, call: Attempt<'_>, now: Timestamp) -> bool {
        if !carries_token(call) || state.is_fresh(now) {
            return false;
        }
        if !state.is_renewable() {
            // Another process may have signed in. Any token that there is, the server will judge.
            return state.access().is_none() && requires_token(call);
        }
        let renewals = self.renewals();
        state.usable(now).is_none()
            || (renewals.running().is_none() && !renewals.began_within(EARLY_WAIT))
    }

    /// Whether a call should first wait for a renewal, even one that it could do without.
    fn should_wait(&self, state: &State, call: Attempt<'_>) -> bool {
        let now = now(call.client);
        if !carries_token(call) || state.is_fresh(now) {
            return false;
        }
        self.is_stale(state, call, now) || {
            let renewals = self.renewals();
            renewals.running().is_some() && renewals.began_within(EARLY_WAIT)
        }
    }

    /// The one renewal that all callers share.
    fn renewal(&self, client: &Client) -> Renewal {
        let mut renewals = self.renewals();
        if let Some(renewal) = renewals.running() {
            return renewal.clone();
        }
        let patience = Patience::until_closed(client);
        let task = self.keeper.spawn(renew(Arc::clone(&self.keeper), client.clone(), patience));
        let (handle, renewal) = (task.abort_handle(), task.map(joined).boxed().shared());
        renewals.last = Some((handle, renewal.clone(), Instant::now()));
        renewal
    }

    /// Waits for the renewal, which goes on by itself, as long as the call may. That is at least
    /// `EARLY_WAIT` unless the lock is the cause, since a refresh on its way is no wait in a queue.
    async fn await_renewal(&self, call: Attempt<'_>) -> Result<(), Error> {
        let renewal = self.renewal(call.client);
        let Some(max_wait) = call.max_wait else { return renewal.await };
        let locked_out = async {
            sleep(max_wait).await;
            self.keeper.locked_out().await;
        };
        let slow = "the token's refresh takes longer than max_wait";
        tokio::select! {
            biased;
            outcome = renewal => outcome,
            () = locked_out => Err(locked_past_max_wait()),
            () = sleep(max_wait.max(EARLY_WAIT)) => Err(Error::new(ErrorKind::RateLimited, slow)),
        }
    }

    async fn get_ready(&self, call: Attempt<'_>) -> Result<(), Error> {
        self.keeper.load().await?;
        if !self.should_wait(&self.keeper.state(), call) {
            return Ok(());
        }
        let is_usable = || self.keeper.state().usable(now(call.client)).is_some();
        let mut renewal = pin!(self.await_renewal(call));
        let outcome = match timeout(EARLY_WAIT, &mut renewal).await {
            Ok(outcome) => outcome,
            Err(_) if is_usable() => return Ok(()),
            Err(_) => renewal.await,
        };
        if is_usable() {
            return Ok(());
        }
        outcome?;
        let state = self.keeper.state();
        if state.access().is_none() && requires_token(call) {
            Err(state.signed_out())
        } else {
            Ok(())
        }
    }

    async fn replace(&self, call: Attempt<'_>, sent: &HeaderValue) -> Result<bool, Error> {
        let client = call.client;
        let user = sent.to_str().ok().and_then(|header| Claims::of(&header.into()).sub);
        // A call made for one user is not repeated for another.
        let may_repeat = || {
            let state = self.keeper.state();
            let access = state.usable(now(client));
            access.is_some_and(|access| {
                user.is_none() || access.user.is_none() || access.user == user
            })
        };
        {
            let mut state = self.keeper.state();
            let mut renewals = self.renewals();
            let is_current = state.usable(now(client)).is_some_and(|access| access.header == sent);
            if is_current && renewals.futile >= FUTILE_AFTER && renewals.began_within(FUTILE_PAUSE)
            {
                return Ok(false);
            }
            renewals.futile = renewals.futile.saturating_add(state.reject(sent).into());
        }
        if self.keeper.state().usable(now(client)).is_some() {
            return Ok(may_repeat());
        }
        let outcome = self.await_renewal(call).await;
        if may_repeat() { Ok(true) } else { outcome.map(|()| false) }
    }
}

/// Takes a newer token from the store if there is one, and else refreshes.
async fn renew(keeper: Arc<Keeper>, client: Client, patience: Patience) -> Result<(), Error> {
    // Looking needs no lock, so a client with nothing to refresh leaves no trace in the store.
    keeper.reload().await?;
    {
        let mut state = keeper.state();
        state.inherit();
        if state.is_fresh(now(&client)) || !state.is_renewable() {
            return Ok(());
        }
    }
    let mut turn = keeper.turn(patience).await?;
    let outcome = turn.renew(&client).await;
    // A failed save is reported and retried, and is no reason to fail the call.
    let _ = turn.end().await;
    outcome
}

fn is_token(credential: &Credential) -> bool {
    credential.header == AUTHORIZATION
}

fn carries_token(call: Attempt<'_>) -> bool {
    call.auth.iter().any(is_token) && !call.headers.iter().any(|(name, _)| name == AUTHORIZATION)
}

fn requires_token(call: Attempt<'_>) -> bool {
    call.endpoint.auth.iter().any(|credential| is_token(credential) && credential.required)
}

/// A stream cannot be taken over like the other steps of its flow, but shares their cookies.
fn is_qr_stream(call: Attempt<'_>) -> bool {
    call.endpoint.id == Operation::AuthQrStream.id()
}

impl Authenticator for LoginAuthenticator {
    fn account(&self) -> Option<String> {
        self.keeper.state().identity()
    }

    fn proof(&self) -> Option<Secret> {
        self.keeper.state().given_token()
    }

    fn identify(&self) -> BoxFuture<'_, ()> {
        // A store that cannot be read is reported by the first call.
        Box::pin(self.keeper.load().map(drop))
    }

    fn takes_over(&self, endpoint: &Endpoint) -> bool {
        Step::of(endpoint).is_some()
    }

    fn take_over(
        &self,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Reply, Error>> {
        let (keeper, client) = (Arc::clone(&self.keeper), client.clone());
        let Some(step) = Step::of(draft.endpoint()) else { return client.execute(draft, options) };
        let patience = Patience::of_call(&client, &options);
        Box::pin(keeper.in_turn(patience, move |mut turn| async move {
            let outcome = turn.take_step(step, &client, draft, options).await;
            let _ = turn.end().await;
            outcome
        }))
    }

    fn prepare<'a>(&'a self, call: Attempt<'a>) -> BoxFuture<'a, Result<(), Error>> {
        let state = self.keeper.state();
        if !call.on_default_host || (state.loaded && !self.should_wait(&state, call)) {
            return Box::pin(ready(Ok(())));
        }
        Box::pin(self.get_ready(call))
    }

    fn sign(&self, call: Attempt<'_>, headers: &mut HeaderMap) -> Signed {
        if !call.on_default_host {
            return Signed::Ready;
        }
        let (state, now) = (self.keeper.state(), now(call.client));
        state.add_device_id(headers);
        let flow = state.stored.qr_flow.as_ref().filter(|_| is_qr_stream(call));
        flow.unwrap_or(&state.stored.cookies).send(headers, call.uri.path(), None, now);
        if let Some(access) = state.access().filter(|_| carries_token(call)) {
            headers.insert(AUTHORIZATION, access.header.clone());
        }
        if self.is_stale(&state, call, now) { Signed::Stale } else { Signed::Ready }
    }

    fn observe(&self, call: Attempt<'_>, status: StatusCode, headers: &HeaderMap) {
        if !call.on_default_host {
            return;
        }
        if status.is_success() && requires_token(call) {
            self.renewals().futile = 0;
        }
        if headers.contains_key(http::header::SET_COOKIE) {
            let mut state = self.keeper.state();
            let stored = &mut state.stored;
            let jar = stored
                .qr_flow
                .as_mut()
                .filter(|_| is_qr_stream(call))
                .unwrap_or(&mut stored.cookies);
            if let Some(token) = jar.receive(headers, call.uri.path(), now(call.client)) {
                state.offer(token);
            }
        }
    }

    fn recover<'a>(
        &'a self,
        call: Attempt<'a>,
        sent: &'a HeaderMap,
    ) -> BoxFuture<'a, Result<bool, Error>> {
        match sent.get(AUTHORIZATION).filter(|_| call.on_default_host && carries_token(call)) {
            Some(sent) => Box::pin(self.replace(call, sent)),
            None => Box::pin(ready(Ok(false))),
        }
    }

    fn settle(&self) -> BoxFuture<'_, ()> {
        // A failure has been reported as an event, and `Login::save` returns it to whoever asks.
        Box::pin(self.keeper.save(Patience::none()).map(drop))
    }
}
