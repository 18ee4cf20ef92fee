//! The calls that change a login, and what their replies do to it.

use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::header::{AUTHORIZATION, COOKIE, DATE};
use http::{HeaderMap, StatusCode};
use itd_runtime::table::Endpoint;
use itd_runtime::typed::{Request, draft};
use itd_runtime::{
    Attempt, Authenticator, BoxFuture, CallOptions, Client, Draft, Error, ErrorKind, Reply, Secret,
    Signed,
};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::cookies::Jar;
use super::keeper::Turn;
use super::state::Spend;
use super::token::{Claims, Expiry, now};
use super::verdict::{blame_gateway, ends_login, is_signed_out};
use super::{LoginEvent, StoredLogin};
use crate::{Operation, Priority, auth};

/// What an operation does to a login.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    Refresh,
    Logout,
    /// Starts a flow, with no cookies.
    Begin(Flow),
    /// Goes on with a flow's cookies.
    Continue(Flow),
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Flow {
    /// By e-mail or by phone, which share routes and so their cookies.
    Code,
    Qr,
}

impl Step {
    pub(super) fn of(endpoint: &Endpoint) -> Option<Self> {
        const STEPS: &[(Operation, Step)] = &[
            (Operation::AuthRefresh, Step::Refresh),
            (Operation::AuthLogout, Step::Logout),
            (Operation::AuthSignIn, Step::Begin(Flow::Code)),
            (Operation::AuthSignUp, Step::Begin(Flow::Code)),
            (Operation::AuthForgotPassword, Step::Begin(Flow::Code)),
            (Operation::AuthVerifyOtp, Step::Continue(Flow::Code)),
            (Operation::AuthResendOtp, Step::Continue(Flow::Code)),
            (Operation::AuthResetPassword, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneStart, Step::Begin(Flow::Code)),
            (Operation::AuthPhoneResume, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneVerify, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneResend, Step::Continue(Flow::Code)),
            (Operation::AuthPhonePassword, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneResetPassword, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneReverseOptions, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneReverseStart, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneReverseStatus, Step::Continue(Flow::Code)),
            (Operation::AuthPhoneReverseComplete, Step::Continue(Flow::Code)),
            (Operation::AuthQrStart, Step::Begin(Flow::Qr)),
            (Operation::AuthQrClaim, Step::Continue(Flow::Qr)),
        ];
        STEPS.iter().find(|(operation, _)| operation.id() == endpoint.id).map(|&(_, step)| step)
    }
}

impl Flow {
    fn jar(self, login: &mut StoredLogin) -> &mut Option<Jar> {
        match self {
            Self::Code => &mut login.email_flow,
            Self::Qr => &mut login.qr_flow,
        }
    }
}

impl Turn {
    /// Makes a call that the user asked for.
    pub(super) async fn take_step(
        &mut self,
        step: Step,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        match step {
            Step::Refresh => {
                let spend = self.keeper.state().any_spend();
                let spend = spend.ok_or_else(|| {
                    Error::new(ErrorKind::Unauthorized, "there is no refresh token")
                })?;
                self.refresh(client, &spend, options).await
            }
            Step::Logout => self.logout(client, draft, options).await,
            Step::Begin(flow) => self.advance(flow, Jar::default(), client, draft, options).await,
            Step::Continue(flow) => {
                let jar = flow.jar(&mut self.keeper.state().stored).clone().unwrap_or_default();
                self.advance(flow, jar, client, draft, options).await
            }
        }
    }

    /// Gets a fresh access token, unless there is one or nothing to get it with.
    pub(super) async fn renew(&mut self, client: &Client) -> Result<(), Error> {
        let (mut outcome, mut tried) = (Ok(()), None);
        // A failure can leave another token to try: the stored one when the user's is refused, or
        // the next one when only the head of the reply arrived.
        for _ in 0..2 {
            let spend = {
                let state = self.keeper.state();
                state.own_spend().filter(|_| !state.is_fresh(now(client)))
            };
            let Some(spend) = spend.filter(|spend| tried.as_ref() != Some(&spend.token)) else {
                break;
            };
            outcome = self.spend(client, &spend).await;
            if outcome.is_ok() {
                break;
            }
            tried = Some(spend.token);
        }
        outcome
    }

    /// A refresh that the client makes for itself.
    pub(super) async fn spend(&mut self, client: &Client, spend: &Spend) -> Result<(), Error> {
        let reply = self.refresh(client, spend, CallOptions::default()).await;
        auth::Refresh::decode(&reply.map_err(blame_gateway)?).map(drop)
    }

    /// Signs in with the user's token. If the stored login began with it, it is spent already, and
    /// that login is tried in its place.
    pub(super) async fn sign_in_with(
        &mut self,
        client: &Client,
        given: &Spend,
    ) -> Result<(), Error> {
        let successor = {
            let stored = &self.keeper.state().stored;
            let is_spent = |token: &Secret| *token != given.token && stored.continues(&given.token);
            stored.refresh_token.clone().filter(is_spent)
        };
        if let Some(token) = successor {
            match self.spend(client, &Spend { token, given: false }).await {
                Err(error) if ends_login(&error) => {}
                outcome => return outcome.map(|()| self.keeper.state().attach()),
            }
        }
        self.spend(client, given).await
    }

    async fn refresh(
        &mut self,
        client: &Client,
        spend: &Spend,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        // A token that only this process has is no safer unspent, and the client would stop.
        if !self.keeper.state().is_only_copy(spend) {
            self.reserve().await?;
        }
        let jar = self.keeper.state().stored.cookies.clone();
        let signer = Signer::new(self, jar, Some(spend.token.clone()));
        // Calls of every priority wait for it.
        let options = options.priority(Priority::High);
        let (outcome, seen) = signer.send(client, draft(&auth::Refresh {}), options).await;
        if seen.foreign {
            return outcome;
        }
        let access = outcome.as_ref().ok().and_then(|reply| auth::Refresh::decode(reply).ok());

        let mut state = self.keeper.state();
        if access.is_some() || seen.issued.is_some() {
            state.rotate(spend, seen.issued.clone());
        } else if let Some(error) = outcome.as_ref().err().filter(|error| ends_login(error)) {
            let was_own = state.own_spend().as_ref() == Some(spend);
            if state.refuse(spend, error, now(client)) {
                self.events.push(LoginEvent::Ended(error.clone()));
            } else if was_own {
                self.events.push(LoginEvent::TokenIgnored);
            }
            return outcome;
        }
        if let Some(token) = access {
            state.grant(token.clone(), seen.expiry(&token));
            self.events.push(LoginEvent::Refreshed);
        }
        state.stored.cookies = seen.jar;
        outcome
    }

    /// Logs out with a token that the server will take, lest the login live on there.
    pub(super) async fn end_login(&mut self, client: &Client) -> Result<(), Error> {
        let mut outcome = self.renew_and_logout(client).await;
        // The server may refuse an access token that looked good, and yet take the next.
        if outcome.as_ref().is_err_and(is_signed_out) && self.keeper.state().is_renewable() {
            outcome = self.renew_and_logout(client).await;
        }
        let mut state = self.keeper.state();
        match outcome {
            Err(error)
                if !is_signed_out(&error) || (state.is_renewable() && !ends_login(&error)) =>
            {
                Err(blame_gateway(error))
            }
            _ => {
                state.sign_out();
                Ok(())
            }
        }
    }

    async fn renew_and_logout(&mut self, client: &Client) -> Result<Reply, Error> {
        self.renew(client).await?;
        self.logout(client, draft(&auth::Logout {}), CallOptions::default()).await
    }

    async fn logout(
        &mut self,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        // The call cannot leave without an access token. An old one is left to the server to judge.
        if self.keeper.state().access().is_none() {
            self.renew(client).await?;
        }
        let (jar, spend, bearer) = {
            let state = self.keeper.state();
            let bearer = state.access().ok_or_else(|| state.signed_out())?.header.clone();
            (state.stored.cookies.clone(), state.own_spend(), bearer)
        };
        let mut signer = Signer::new(self, jar, spend.map(|spend| spend.token));
        signer.headers.insert(AUTHORIZATION, bearer.clone());
        let (outcome, _) = signer.send(client, draft, options).await;
        let mut state = self.keeper.state();
        match &outcome {
            Err(error) if ends_login(error) => state.sign_out(),
            // That is a verdict on the access token, and the refresh token may be good.
            Err(error) if is_signed_out(error) && state.is_renewable() => {
                state.reject(&bearer);
            }
            Err(error) if !is_signed_out(error) => {}
            _ => state.sign_out(),
        }
        outcome
    }

    /// One step of a sign-in. The present login stays until the flow has yielded a new one.
    async fn advance(
        &mut self,
        flow: Flow,
        jar: Jar,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        // A captcha token, a mailed code and an approval each work once.
        self.reserve().await?;
        let (outcome, seen) = Signer::new(self, jar, None).send(client, draft, options).await;
        // Whichever step ends a flow, the token is where a sign-in has it.
        let access =
            outcome.as_ref().ok().and_then(|reply| auth::SignIn::decode(reply).ok()?.access_token);
        let broke_off = outcome
            .as_ref()
            .is_err_and(|error| error.status().is_some_and(|status| status.is_success()));

        let mut state = self.keeper.state();
        if access.is_some() || (broke_off && seen.issued.is_some()) {
            state.sign_in(seen.issued.clone());
            if let Some(token) = access {
                state.grant(token.clone(), seen.expiry(&token));
            }
            state.stored.cookies = seen.jar;
            *flow.jar(&mut state.stored) = None;
        } else if outcome.is_ok() {
            *flow.jar(&mut state.stored) = Some(seen.jar);
        }
        outcome
    }
}

/// Signs one call with cookies of its own, and collects those of its replies.
struct Signer {
    headers: HeaderMap,
    refresh_token: Option<Secret>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    jar: Jar,
    /// A refresh token that came with any reply, even one that failed.
    issued: Option<Secret>,
    /// The caller sent cookies of its own, so the reply is not about this login.
    foreign: bool,
    sent_at: Timestamp,
    server_time: Option<Timestamp>,
}

impl Seen {
    fn expiry(&self, token: &Secret) -> Option<Expiry> {
        Claims::of(token).expiry_from(self.sent_at, self.server_time)
    }
}

impl Signer {
    fn new(turn: &Turn, jar: Jar, refresh_token: Option<Secret>) -> Self {
        let mut headers = HeaderMap::new();
        turn.keeper.state().add_device_id(&mut headers);
        Self { headers, refresh_token, seen: Mutex::new(Seen { jar, ..Seen::default() }) }
    }

    async fn send(
        self,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> (Result<Reply, Error>, Seen) {
        let signer = Arc::new(self);
        let outcome = client.with_authenticator(signer.clone()).execute(draft, options).await;
        (outcome, std::mem::take(&mut signer.seen()))
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Authenticator for Signer {
    fn prepare<'a>(&'a self, _: Attempt<'a>) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(ready(Ok(())))
    }

    fn sign(&self, call: Attempt<'_>, headers: &mut HeaderMap) -> Signed {
        for (name, value) in &self.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let mut seen = self.seen();
        seen.foreign = call.headers.iter().any(|(name, _)| name == COOKIE);
        seen.sent_at = now(call.client);
        let refresh_token = seen.issued.as_ref().or(self.refresh_token.as_ref());
        seen.jar.send(headers, call.uri.path(), refresh_token, seen.sent_at);
        Signed::Ready
    }

    fn observe(&self, call: Attempt<'_>, _: StatusCode, headers: &HeaderMap) {
        let mut seen = self.seen();
        let issued = seen.jar.receive(headers, call.uri.path(), now(call.client));
        seen.issued = issued
            .filter(|token| self.refresh_token.as_ref() != Some(token))
            .or(seen.issued.take());
        seen.server_time =
            headers.get(DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    }

    fn recover<'a>(
        &'a self,
        _: Attempt<'a>,
        _: &'a HeaderMap,
    ) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(ready(Ok(false)))
    }
}
