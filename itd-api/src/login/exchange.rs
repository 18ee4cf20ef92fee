//! The calls that change a login, and what their replies do to it.

use itd_runtime::table::Endpoint;
use itd_runtime::typed::{Request, draft};
use itd_runtime::{CallOptions, Claims, Client, Draft, Error, ErrorKind, Freshness, Reply, Secret};

use super::access_token::now;
use super::cookie_call::{CookieCall, Received};
use super::cookies::Jar;
use super::refresh_token::{Provenance, RefreshToken};
use super::shared::LockedLogin;
use super::verdict::{blame_gateway, ends_login, is_signed_out};
use super::{ACCESS_TOKEN, LoginEvent, StoredLogin};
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

impl LockedLogin {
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
                let token = {
                    let state = self.state();
                    state.refresh_token().or_else(|| state.stored.refresh_token())
                };
                let missing = || Error::new(ErrorKind::Unauthorized, "there is no refresh token");
                self.refresh(client, &token.ok_or_else(missing)?, options).await
            }
            Step::Logout => self.logout(client, draft, options).await,
            Step::Begin(flow) => self.advance(flow, Jar::default(), client, draft, options).await,
            Step::Continue(flow) => {
                let jar = flow.jar(&mut self.state().stored).clone().unwrap_or_default();
                self.advance(flow, jar, client, draft, options).await
            }
        }
    }

    /// Gets a fresh access token, unless there is one or nothing to get it with.
    pub(super) async fn renew(&mut self, client: &Client) -> Result<(), Error> {
        let Some(first) = self.token_to_spend(client) else { return Ok(()) };
        let Err(error) = self.spend(client, &first).await else { return Ok(()) };
        // A failure can leave another token to try: the stored one when the builder's is refused,
        // or the next one when only the head of the reply arrived.
        match self.token_to_spend(client) {
            Some(second) if second.secret != first.secret => self.spend(client, &second).await,
            _ => Err(error),
        }
    }

    fn token_to_spend(&self, client: &Client) -> Option<RefreshToken> {
        let state = self.state();
        state.refresh_token().filter(|_| state.freshness(now(client)) != Freshness::Fresh)
    }

    /// A refresh that the client makes for itself.
    async fn spend(&mut self, client: &Client, token: &RefreshToken) -> Result<(), Error> {
        let reply = self.refresh(client, token, CallOptions::default()).await;
        auth::Refresh::decode(&reply.map_err(blame_gateway)?).map(drop)
    }

    /// Signs in with the user's token. If the stored login began with it, it is spent already, and
    /// that login is tried in its place.
    pub(super) async fn sign_in_with(
        &mut self,
        client: &Client,
        given: &Secret,
    ) -> Result<(), Error> {
        let successor = {
            let stored = &self.state().stored;
            stored.refresh_token().filter(|next| next.secret != *given && stored.began_with(given))
        };
        if let Some(token) = successor {
            match self.spend(client, &token).await {
                Err(error) if ends_login(&error) => {}
                outcome => return outcome.map(|()| self.state().use_stored()),
            }
        }
        self.spend(client, &RefreshToken::new(given, Provenance::SignIn)).await
    }

    async fn refresh(
        &mut self,
        client: &Client,
        token: &RefreshToken,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        // A token that only this process has is no safer unspent, and the client would stop.
        if !self.state().is_only_copy(token) {
            self.reserve().await?;
        }
        let cookies = self.state().cookies_of(token).clone();
        let call = CookieCall::new(&self.state(), cookies, Some(token.secret.clone()));
        // Calls of every priority wait for it.
        let options = options.priority(Priority::High);
        let (outcome, received) = call.send(client, draft(&auth::Refresh {}), options).await;
        if received.is_foreign {
            return outcome;
        }
        let access = outcome.as_ref().ok().and_then(|reply| auth::Refresh::decode(reply).ok());
        if access.is_some() || received.refresh_token.is_some() {
            self.take_new_tokens(token, access, received);
        } else if let Some(error) = outcome.as_ref().err().filter(|error| ends_login(error)) {
            self.write_off(token, error, client);
        } else {
            *self.state().cookies_of(token) = received.cookies;
        }
        outcome
    }

    fn take_new_tokens(
        &mut self,
        spent: &RefreshToken,
        access: Option<Secret>,
        received: Received,
    ) {
        if access.is_some() {
            self.events.push(LoginEvent::Refreshed);
        }
        let user = access.as_ref().and_then(|token| Claims::of(token).subject());
        let mut state = self.state();
        state.rotate(spent, received.refresh_token.clone(), user);
        if let Some(token) = access {
            let expiry = received.expiry(&token);
            state.grant(token, expiry);
        }
        state.stored.cookies = received.cookies;
    }

    fn write_off(&mut self, refused: &RefreshToken, error: &Error, client: &Client) {
        let was_own = self.state().refresh_token().is_some_and(|own| own.secret == refused.secret);
        self.state().refuse(refused, error, now(client));
        if was_own && self.state().is_renewable() {
            self.events.push(LoginEvent::TokenIgnored);
        } else if was_own {
            self.events.push(LoginEvent::Ended(error.clone()));
        }
    }

    /// Logs out with a token that the server will take, lest the login live on there.
    pub(super) async fn end_login(&mut self, client: &Client) -> Result<(), Error> {
        let mut outcome = self.renew_and_logout(client).await;
        // The server may refuse an access token that looked good, and yet take the next.
        if outcome.as_ref().is_err_and(is_signed_out) && self.state().is_renewable() {
            outcome = self.renew_and_logout(client).await;
        }
        match outcome {
            Err(error) if !self.proves_signed_out(&error) => Err(blame_gateway(error)),
            _ => {
                self.state().sign_out();
                Ok(())
            }
        }
    }

    /// A 401 is a verdict on the access token alone, and the refresh token may still be good.
    fn proves_signed_out(&self, error: &Error) -> bool {
        ends_login(error) || (is_signed_out(error) && !self.state().is_renewable())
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
        if self.state().access().is_none() {
            self.renew(client).await?;
        }
        let access = self.state().access().map(|access| access.secret.clone());
        let access = access.ok_or_else(|| self.state().signed_out())?;
        let cookies = self.state().cookies().clone();
        let refresh_token = self.state().refresh_token().map(|token| token.secret);
        let call = CookieCall::new(&self.state(), cookies, refresh_token);
        // As fixed text, since a renewal would wait for the lock that we hold.
        let client = client.with_credential(ACCESS_TOKEN, &access);
        let (outcome, _) = call.send(&client, draft, options).await;
        match &outcome {
            Err(error) if self.proves_signed_out(error) => self.state().sign_out(),
            Err(error) if is_signed_out(error) => self.state().reject(&access, error),
            Err(_) => {}
            Ok(_) => self.state().sign_out(),
        }
        outcome
    }

    /// One step of a sign-in. The present login stays until the flow has yielded a new one.
    async fn advance(
        &mut self,
        flow: Flow,
        cookies: Jar,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        // A captcha token, a mailed code and an approval each work once.
        self.reserve().await?;
        let call = CookieCall::new(&self.state(), cookies, None);
        let (outcome, received) = call.send(client, draft, options).await;
        // Whichever step ends a flow, its reply has the token where that of a sign-in has it.
        let reply = outcome.as_ref().ok().and_then(|reply| auth::SignIn::decode(reply).ok());
        let access = reply.and_then(|reply| reply.access_token);
        let status = outcome.as_ref().err().and_then(Error::status);
        let success_broke_off = status.is_some_and(|status| status.is_success());

        let mut state = self.state();
        if access.is_some() || (success_broke_off && received.refresh_token.is_some()) {
            state.sign_in(received.refresh_token.clone());
            if let Some(token) = access {
                let expiry = received.expiry(&token);
                state.grant(token, expiry);
            }
            state.stored.cookies = received.cookies;
            *flow.jar(&mut state.stored) = None;
        } else if outcome.is_ok() {
            *flow.jar(&mut state.stored) = Some(received.cookies);
        }
        outcome
    }
}
