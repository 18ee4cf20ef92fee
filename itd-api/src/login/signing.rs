//! What a login gives the runtime: the access token of each call, and its cookies.

use std::sync::Arc;

use futures_util::FutureExt;
use http::HeaderMap;
use http::header::SET_COOKIE;
use itd_runtime::table::Endpoint;
use itd_runtime::{
    BoxFuture, CallOptions, Client, CurrentToken, Draft, Error, Freshness, Issuer, Reply, Secret,
    Session, SessionCall,
};

use super::access_token::now;
use super::cookies::Jar;
use super::exchange::Step;
use super::lock_wait::{LockWait, locked_past_max_wait};
use super::shared::SharedLogin;
use super::state::LoginState;
use crate::Operation;

impl Issuer for SharedLogin {
    fn current(&self, client: &Client) -> CurrentToken {
        let now = now(client);
        let state = self.state();
        CurrentToken {
            secret: state.access().map(|access| access.secret.clone()),
            freshness: state.freshness(now),
            is_renewable: state.is_renewable(),
        }
    }

    fn renew(
        self: Arc<Self>,
        client: Client,
        _: &'static str,
    ) -> BoxFuture<'static, Result<(), Error>> {
        let wait = LockWait::until_closed(&client);
        let login = Arc::clone(&self);
        Box::pin(self.track(async move {
            reload_or_refresh(&login, &client, wait).await?;
            let state = login.state();
            if state.access().is_some() { Ok(()) } else { Err(state.signed_out()) }
        }))
    }

    fn reject(&self, sent: &Secret, error: &Error) {
        self.state().reject(sent, error);
    }

    fn accept(&self) {
        self.state().note_success();
    }

    fn account(&self) -> String {
        self.state().account().unwrap_or_default()
    }

    fn proof(&self) -> Option<Secret> {
        self.state().unstored_token()
    }

    /// A refresh is paced like any call, and another process may mend the login at any moment.
    fn retries_at_once(&self) -> bool {
        true
    }

    fn locked_out(&self) -> BoxFuture<'_, Error> {
        Box::pin(self.long_lock_wait().map(|()| locked_past_max_wait()))
    }
}

/// Takes a newer token from the store if there is one, and else refreshes.
async fn reload_or_refresh(
    login: &Arc<SharedLogin>,
    client: &Client,
    wait: LockWait,
) -> Result<(), Error> {
    // Looking needs no lock, so a client with nothing to refresh leaves no trace in the store.
    login.reload().await?;
    login.state().fall_back_on_stored();
    let token = login.current(client);
    if token.freshness == Freshness::Fresh || !token.is_renewable {
        return Ok(());
    }
    let mut locked = Arc::clone(login).lock(wait).await?;
    let outcome = locked.renew(client).await;
    // A failed save is reported and retried, and is no reason to fail the call.
    let _ = locked.unlock().await;
    outcome
}

impl Session for SharedLogin {
    fn load(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.read_once())
    }

    fn add_headers(&self, call: SessionCall<'_>, headers: &mut HeaderMap) {
        let now = now(call.client);
        let mut state = self.state();
        state.add_device_id(headers);
        cookies_for(call, &mut state).send(headers, call.uri.path(), None, now);
    }

    fn read_headers(&self, call: SessionCall<'_>, headers: &HeaderMap) {
        if !headers.contains_key(SET_COOKIE) {
            return;
        }
        let now = now(call.client);
        let mut state = self.state();
        if let Some(token) = cookies_for(call, &mut state).receive(headers, call.uri.path(), now) {
            state.receive_refresh_token(token);
        }
    }

    fn takes_over(&self, endpoint: &Endpoint) -> bool {
        Step::of(endpoint).is_some()
    }

    fn take_over(
        self: Arc<Self>,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Reply, Error>> {
        let Some(step) = Step::of(draft.endpoint()) else { return client.execute(draft, options) };
        let budget = client.wait_budget(&options);
        let options = options.within(budget.clone());
        let wait = LockWait::new(client, budget);
        let client = client.clone();
        Box::pin(self.with_lock(wait, move |mut locked| async move {
            let outcome = locked.take_step(step, &client, draft, options).await;
            // A failed save is reported and retried, and the caller must get the reply.
            let _ = locked.unlock().await;
            outcome
        }))
    }

    fn close(self: Arc<Self>) -> BoxFuture<'static, ()> {
        // A failure has been reported as an event, and `Login::save` returns it to whoever asks.
        Box::pin(async move { drop(self.save(LockWait::brief()).await) })
    }
}

/// The QR stream cannot be taken over like the other steps of its flow, but shares their cookies.
fn cookies_for<'a>(call: SessionCall<'_>, state: &'a mut LoginState) -> &'a mut Jar {
    if call.endpoint.id == Operation::AuthQrStream.id() && state.stored.qr_flow.is_some() {
        return state.stored.qr_flow.get_or_insert_default();
    }
    state.cookies()
}
