//! One call with cookies of its own, for the requests that change a login.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::HeaderMap;
use http::header::{COOKIE, DATE};
use itd_runtime::{CallOptions, Client, Draft, Error, Reply, Secret, Session, SessionCall};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::access_token::{Expiry, now};
use super::cookies::Jar;
use super::state::LoginState;

/// Sends the cookies that it is given, and collects those of the replies.
pub(super) struct CookieCall {
    headers: HeaderMap,
    refresh_token: Option<Secret>,
    received: Mutex<Received>,
}

/// What the heads of a call's replies said. It is known even if the call failed.
#[derive(Default)]
pub(super) struct Received {
    pub(super) cookies: Jar,
    pub(super) refresh_token: Option<Secret>,
    /// The caller sent a `Cookie` header of its own, so the reply is about another login.
    pub(super) is_foreign: bool,
    sent_at: Timestamp,
    server_time: Option<Timestamp>,
}

impl Received {
    /// When an access token from this reply ends.
    pub(super) fn expiry(&self, token: &Secret) -> Option<Expiry> {
        Expiry::of_new(token, self.sent_at, self.server_time)
    }
}

impl CookieCall {
    pub(super) fn new(state: &LoginState, cookies: Jar, refresh_token: Option<Secret>) -> Self {
        let mut headers = HeaderMap::new();
        state.add_device_id(&mut headers);
        let received = Mutex::new(Received { cookies, ..Received::default() });
        Self { headers, refresh_token, received }
    }

    pub(super) async fn send(
        self,
        client: &Client,
        draft: Draft,
        options: CallOptions,
    ) -> (Result<Reply, Error>, Received) {
        let call = Arc::new(self);
        let outcome = client.with_session(call.clone()).execute(draft, options).await;
        (outcome, std::mem::take(&mut call.received()))
    }

    fn received(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Session for CookieCall {
    fn add_headers(&self, call: SessionCall<'_>, headers: &mut HeaderMap) {
        for (name, value) in &self.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        let mut received = self.received();
        received.is_foreign = call.headers.iter().any(|(name, _)| name == COOKIE);
        received.sent_at = now(call.client);
        // An earlier attempt, though refused, may have replaced the token.
        let refresh_token = received.refresh_token.as_ref().or(self.refresh_token.as_ref());
        received.cookies.send(headers, call.uri.path(), refresh_token, received.sent_at);
    }

    fn read_headers(&self, call: SessionCall<'_>, headers: &HeaderMap) {
        let mut received = self.received();
        let token = received.cookies.receive(headers, call.uri.path(), now(call.client));
        if token.is_some() && token != self.refresh_token {
            received.refresh_token = token;
        }
        let date = headers.get(DATE);
        received.server_time =
            date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    }
}
