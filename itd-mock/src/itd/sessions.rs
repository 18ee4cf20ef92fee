//! Logins: access tokens that expire and refresh cookies that rotate.

use std::collections::HashMap;
use std::time::Duration;

use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::header::SET_COOKIE;
use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::refusal::Refusal;
use super::seed::USERS;
use super::user::Login;
use super::wire::{Answer, field, no_content, ok};
use super::world::{Id, World, new_id};
use crate::call::Call;

/// The demo user's name, and the refresh token that always works for it.
pub(super) const DEMO: &str = "demo";

const REFRESH_COOKIE: &str = "refresh_token";
const REFRESH_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub(super) struct Sessions {
    open: IndexMap<Id, Session>,
    access_tokens: HashMap<String, Grant>,
    pub(super) token_lifetime: Duration,
    pub(super) refreshes: u64,
    pub(super) refused_refreshes: u64,
}

struct Session {
    account: Id,
    refresh_token: Id,
    created_at: Timestamp,
    refreshed_at: Timestamp,
    expires_at: Timestamp,
}

struct Grant {
    session: Id,
    /// In Unix seconds.
    expires: i64,
}

/// What an access token is worth.
pub(super) enum Standing {
    /// It works, for a time if it expires.
    Good { account: Id, left: Option<Duration> },
    /// It has expired, or was never issued.
    Expired,
    /// Its login has ended.
    Revoked,
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            open: IndexMap::new(),
            access_tokens: HashMap::new(),
            token_lifetime: Duration::from_secs(15 * 60),
            refreshes: 0,
            refused_refreshes: 0,
        }
    }
}

impl Sessions {
    pub(super) fn expire_tokens(&mut self) {
        self.access_tokens.clear();
    }

    /// Ends an account's logins, all but `keep`, and says how many those were.
    pub(super) fn revoke(&mut self, account: &Id, keep: Option<&Id>) -> usize {
        let before = self.open.len();
        self.open.retain(|id, session| session.account != *account || Some(id) == keep);
        before - self.open.len()
    }
}

impl World {
    pub(super) fn log_in(&mut self, account: Id) -> Login {
        self.issue(new_id(), account, self.now)
    }

    /// Gives a session new tokens, in place of its refresh token.
    fn issue(&mut self, id: Id, account: Id, created_at: Timestamp) -> Login {
        let now = self.now.as_second();
        let end = self.after(self.sessions.token_lifetime);
        // Rounded up, so that a lifetime of a second or less still gives a token that works.
        let exp = end.as_second() + i64::from(end.subsec_nanosecond() > 0);
        let access_token = jwt(&Claims { sub: &account, sid: &id, iat: now, exp });
        self.sessions.access_tokens.retain(|_, grant| now < grant.expires);
        let grant = Grant { session: id.clone(), expires: exp };
        self.sessions.access_tokens.insert(access_token.clone(), grant);

        let session = Session {
            account,
            refresh_token: new_id(),
            created_at,
            refreshed_at: self.now,
            expires_at: self.after(REFRESH_LIFETIME),
        };
        let refresh_token = session.refresh_token.to_string();
        self.sessions.open.insert(id, session);
        Login { access_token, refresh_token }
    }

    fn session_id(&self, call: &Call) -> Option<&Id> {
        let grant = self.sessions.access_tokens.get(&call.token()?)?;
        (self.now.as_second() < grant.expires).then_some(&grant.session)
    }

    /// The first users' names are tokens that never expire.
    pub(super) fn standing(&self, token: &str) -> Standing {
        if let Some(index) = USERS.iter().position(|name| *name == token) {
            return Standing::Good { account: self.accounts[index].id.clone(), left: None };
        }
        let grant = self.sessions.access_tokens.get(token);
        let Some(grant) = grant.filter(|grant| self.now.as_second() < grant.expires) else {
            return Standing::Expired;
        };
        let left = SignedDuration::from_secs(grant.expires) - self.now.as_duration();
        self.sessions.open.get(&grant.session).map_or(Standing::Revoked, |session| Standing::Good {
            account: session.account.clone(),
            left: Some(left.unsigned_abs()),
        })
    }

    /// The account whose access token the request carries, with or without a profile.
    pub(super) fn account_of(&self, call: &Call) -> Result<Id, Refusal> {
        match self.standing(&call.token().unwrap_or_default()) {
            Standing::Good { account, .. } => Ok(account),
            Standing::Expired | Standing::Revoked => Err(Refusal::Token),
        }
    }

    fn rotate(&mut self, refresh_token: Option<&str>) -> Result<Login, Refusal> {
        let missing = Refusal::unauthorized("REFRESH_TOKEN_MISSING", "No refresh token");
        let refresh_token = refresh_token.ok_or(missing)?;
        if refresh_token == DEMO {
            return Ok(self.log_in(self.demo()));
        }
        let found =
            self.sessions.open.iter().find(|(_, open)| *open.refresh_token == *refresh_token);
        let (id, session) =
            found.ok_or(Refusal::unauthorized("SESSION_NOT_FOUND", "No such session"))?;
        if session.expires_at <= self.now {
            return Err(Refusal::unauthorized("SESSION_EXPIRED", "The session has expired"));
        }
        Ok(self.issue(id.clone(), session.account.clone(), session.created_at))
    }
}

#[derive(Serialize)]
struct Claims<'a> {
    sub: &'a str,
    sid: &'a str,
    iat: i64,
    exp: i64,
}

/// A token that reads as a JWT. Its signature is random, since the mock remembers what it issued.
fn jwt(claims: &Claims) -> String {
    let claims = serde_json::to_string(claims).expect("claims serialise");
    let parts = [r#"{"alg":"HS256","typ":"JWT"}"#, &claims, &new_id()];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}

/// Adds a login's cookies to a reply.
pub(super) fn with_cookies(call: &Call, login: &Login, reply: Response) -> Response {
    set_cookies(call, &login.refresh_token, REFRESH_LIFETIME, reply)
}

fn set_cookies(call: &Call, token: &str, lifetime: Duration, reply: Response) -> Response {
    // The cookie is for the routes that stand beside the one that reads it.
    let refresh_path = call.routes.by_id("auth.refresh").map_or("", |route| &route.path);
    let path = refresh_path.rsplit_once('/').map_or("/", |(parent, _)| parent);
    let age = lifetime.as_secs();
    let cookies = [
        (SET_COOKIE, format!("{REFRESH_COOKIE}={token}; Path={path}; Max-Age={age}; HttpOnly")),
        (SET_COOKIE, format!("is_auth=1; Path=/; Max-Age={age}")),
    ];
    (AppendHeaders(cookies), reply).into_response()
}

/// The reply that hands a login over.
pub(super) fn grant(call: &Call, login: &Login) -> Answer {
    Ok(with_cookies(call, login, ok(field("accessToken", &login.access_token))?))
}

pub(super) fn refresh(world: &mut World, call: &Call) -> Answer {
    let login = world.rotate(call.cookie(REFRESH_COOKIE));
    match login {
        Ok(_) => world.sessions.refreshes += 1,
        Err(_) => world.sessions.refused_refreshes += 1,
    }
    grant(call, &login?)
}

pub(super) fn logout(world: &mut World, call: &Call) -> Answer {
    let current = world.session_id(call).cloned();
    let cookie = call.cookie(REFRESH_COOKIE);
    world.sessions.open.retain(|id, session| {
        Some(id) != current.as_ref() && Some(&*session.refresh_token) != cookie
    });
    Ok(set_cookies(call, "", Duration::ZERO, no_content()?))
}

pub(super) fn list(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Listed<'a> {
        id: &'a Id,
        is_current: bool,
        created_at: Timestamp,
        last_used_at: Timestamp,
        expires_at: Timestamp,
    }

    let me = world.account_of(call)?;
    let current = world.session_id(call);
    let mine = world.sessions.open.iter().filter(|(_, session)| session.account == me);
    let listed = mine.map(|(id, session)| Listed {
        id,
        is_current: Some(id) == current,
        created_at: session.created_at,
        last_used_at: session.refreshed_at,
        expires_at: session.expires_at,
    });
    ok(field("sessions", listed.collect::<Vec<_>>()))
}

pub(super) fn revoke(world: &mut World, call: &Call) -> Answer {
    let me = world.account_of(call)?;
    let mine = world.sessions.open.get(call.target()).filter(|session| session.account == me);
    mine.ok_or(Refusal::not_found("No such session"))?;
    world.sessions.open.shift_remove(call.target());
    no_content()
}

pub(super) fn revoke_others(world: &mut World, call: &Call) -> Answer {
    let me = world.account_of(call)?;
    let current = world.session_id(call).cloned();
    ok(field("revokedCount", world.sessions.revoke(&me, current.as_ref())))
}
