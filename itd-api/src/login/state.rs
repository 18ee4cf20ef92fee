//! Which tokens a client uses. No I/O, and no clock of its own.

use http::{HeaderMap, HeaderName, HeaderValue};
use itd_runtime::{Error, ErrorKind, Freshness, Secret};
use jiff::Timestamp;
use uuid::Uuid;

use super::StoredLogin;
use super::access_token::{AccessToken, Expiry};
use super::cookies::Jar;
use super::refresh_token::{Provenance, RefreshToken, trim};
use super::verdict::is_signed_out;

const DEVICE_ID: HeaderName = HeaderName::from_static("x-device-id");

/// A client's view of its login: what the store has, and what its builder was given.
#[derive(Debug)]
pub(super) struct LoginState {
    /// The login that the client reads and changes, as it should be in the store.
    pub(super) stored: StoredLogin,
    /// Its key among the account's [other logins](StoredLogin::others), unless it is the main one.
    other_key: Option<String>,
    /// The account's whole record, as it was last read from the store or written to it.
    saved: StoredLogin,
    /// Whether the client knows enough of the store to make a call.
    is_loaded: bool,
    binding: Binding,
    /// Parsed from `stored`, so that a call parses nothing.
    stored_access: Option<AccessToken>,
    device_id: Option<HeaderValue>,
    /// An access token that is not in the store. It goes before the stored one.
    unstored_access: Option<AccessToken>,
    /// The cookies of the calls that are not made with the stored login.
    unstored_cookies: Jar,
    /// A refresh token that came as a cookie of an ordinary reply, and is not stored yet.
    from_cookie: Option<Secret>,
    /// The access token that last drew a 401.
    rejected: Option<Secret>,
    /// The one that the API itself has turned down since a call last succeeded, and the error.
    denied: Option<(Secret, Error)>,
    /// Why there is no login, if there was one.
    ended: Option<Error>,
}

/// Whose stored login the client may act with. One user's token never leads to another's login.
#[derive(Debug, Clone)]
enum Binding {
    /// The client was given no token, or has signed in itself.
    Anybody,
    /// The user that its token turned out to belong to.
    User(String),
    /// Nobody's, until the server has said whose this refresh token is.
    Untried(Secret),
    Nobody,
}

impl Binding {
    fn to(user: Option<String>) -> Self {
        user.map_or(Self::Anybody, Self::User)
    }
}

impl LoginState {
    /// A blank token counts as none.
    pub(super) fn new(access: Option<Secret>, refresh: Option<Secret>) -> Result<Self, Error> {
        let access = access.as_ref().and_then(trim);
        if access.as_ref().is_some_and(|token| token.expose().contains(char::is_control)) {
            return Err(Error::new(ErrorKind::Config, "the access token has a control character"));
        }
        let binding = match refresh.as_ref().and_then(trim) {
            Some(token) => {
                RefreshToken::check(&token).map_err(|error| error.with_kind(ErrorKind::Config))?;
                Binding::Untried(token)
            }
            None if access.is_some() => Binding::Nobody,
            None => Binding::Anybody,
        };
        Ok(Self::bound(binding, access))
    }

    /// A token that cannot be sent is no login, and calls that need one say why.
    pub(super) fn guest(access: Secret) -> Self {
        Self::new(Some(access), None).unwrap_or_else(|error| Self {
            ended: Some(error.with_kind(ErrorKind::Unauthorized)),
            ..Self::bound(Binding::Anybody, None)
        })
    }

    fn bound(binding: Binding, access: Option<Secret>) -> Self {
        let lone_token = access.as_ref().filter(|_| matches!(binding, Binding::Nobody));
        let mut stored = StoredLogin::default();
        stored.device_id = Some(new_device_id(lone_token));
        let mut state = Self {
            saved: stored.clone(),
            stored,
            other_key: None,
            is_loaded: lone_token.is_some(),
            binding,
            stored_access: None,
            device_id: None,
            unstored_access: access.map(|it| AccessToken::new(&it, Expiry::of(&it))),
            unstored_cookies: Jar::default(),
            from_cookie: None,
            rejected: None,
            denied: None,
            ended: None,
        };
        state.parse_stored();
        state
    }

    fn parse_stored(&mut self) {
        let token = self.stored.access_token.as_ref();
        // One that cannot go in a header counts as none, and so is replaced.
        let token = token.filter(|token| !token.expose().contains(char::is_control));
        self.stored_access = token.map(|token| AccessToken::new(token, self.stored.expiry()));
        self.device_id = self.stored.device_id.as_ref().and_then(|id| id.parse().ok());
    }

    // What calls are signed with.

    fn uses_stored(&self) -> bool {
        match &self.binding {
            Binding::Anybody => true,
            Binding::User(user) => self.stored_access.as_ref().is_some_and(|it| it.may_be_of(user)),
            Binding::Untried(_) | Binding::Nobody => false,
        }
    }

    fn untried(&self) -> Option<&Secret> {
        match &self.binding {
            Binding::Untried(token) => Some(token),
            _ => None,
        }
    }

    pub(super) fn access(&self) -> Option<&AccessToken> {
        let stored = self.stored_access.as_ref().filter(|_| self.uses_stored());
        self.unstored_access.as_ref().or(stored)
    }

    /// The access token, unless it has expired or drawn a 401.
    fn usable(&self, now: Timestamp) -> Option<&AccessToken> {
        let access = self.access()?;
        let is_rejected = self.rejected.as_ref() == Some(&access.secret);
        (!is_rejected && !access.is_expired(now)).then_some(access)
    }

    pub(super) fn freshness(&self, now: Timestamp) -> Freshness {
        match self.usable(now) {
            None => Freshness::Unusable,
            Some(access) if access.is_due(now) || self.from_cookie.is_some() => Freshness::Due,
            Some(_) => Freshness::Fresh,
        }
    }

    /// The refresh token behind [`Self::access`].
    pub(super) fn refresh_token(&self) -> Option<RefreshToken> {
        if let Some(token) = &self.from_cookie {
            return Some(RefreshToken::new(token, Provenance::Cookie));
        }
        if let Some(token) = self.untried() {
            return Some(RefreshToken::new(token, Provenance::Builder));
        }
        self.stored.refresh_token().filter(|_| self.uses_stored())
    }

    pub(super) fn is_renewable(&self) -> bool {
        self.refresh_token().is_some()
    }

    pub(super) fn cookies(&mut self) -> &mut Jar {
        if self.uses_stored() { &mut self.stored.cookies } else { &mut self.unstored_cookies }
    }

    /// The cookies that go with `token` when it is spent.
    pub(super) fn cookies_of(&mut self, token: &RefreshToken) -> &mut Jar {
        match token.provenance {
            Provenance::Store => &mut self.stored.cookies,
            Provenance::Cookie => self.cookies(),
            Provenance::Builder | Provenance::SignIn => &mut self.unstored_cookies,
        }
    }

    pub(super) fn add_device_id(&self, headers: &mut HeaderMap) {
        if let Some(id) = &self.device_id {
            headers.entry(DEVICE_ID).or_insert_with(|| id.clone());
        }
    }

    /// Whose ceilings the calls count against: the same across refreshes and processes.
    pub(super) fn account(&self) -> Option<String> {
        let access = self.access()?;
        access.user.clone().or_else(|| match &self.stored.device_id {
            Some(device) if self.unstored_access.is_none() => Some(Secret::from(device).digest()),
            _ => Some(access.secret.digest()),
        })
    }

    /// The access token, if it is not the store's, and so may be forged.
    pub(super) fn unstored_token(&self) -> Option<Secret> {
        self.unstored_access.as_ref().map(|access| access.secret.clone())
    }

    /// The error of a call that needs a login when there is none.
    pub(super) fn signed_out(&self) -> Error {
        if let Some(error) = &self.ended {
            return error.clone();
        }
        let message = match self.binding {
            Binding::User(_) if self.stored.has_tokens() => {
                "not signed in: the stored login is now another user's"
            }
            _ => "not signed in",
        };
        Error::new(ErrorKind::Unauthorized, message)
    }

    /// Why no call that needs a login can succeed, if that is so.
    pub(super) fn dead(&self) -> Option<Error> {
        if !self.is_loaded || self.is_renewable() {
            return None;
        }
        let Some(access) = self.access() else { return Some(self.signed_out()) };
        let (token, error) = self.denied.as_ref()?;
        (*token == access.secret).then(|| error.clone())
    }

    // Keeping in step with the store.

    pub(super) fn is_loaded(&self) -> bool {
        self.is_loaded
    }

    /// The account's record as it should be in the store.
    pub(super) fn record(&self) -> StoredLogin {
        let Some(key) = &self.other_key else { return self.stored.clone() };
        let mut record = self.saved.clone();
        record.others.insert(key.clone(), self.stored.clone());
        record
    }

    pub(super) fn mark_saved(&mut self, record: StoredLogin) {
        self.saved = record;
    }

    fn saved_login(&self) -> Option<&StoredLogin> {
        self.saved.login(self.other_key.as_deref())
    }

    pub(super) fn has_changes(&self) -> bool {
        self.saved_login() != Some(&self.stored)
    }

    /// Whether the store lacks something that a later run would want.
    pub(super) fn is_worth_saving(&self) -> bool {
        self.refresh_token()
            .is_some_and(|token| token.provenance != Provenance::Store || self.has_changes())
    }

    /// Whether neither the store nor the user has `token`, as after a save that failed.
    pub(super) fn is_only_copy(&self, token: &RefreshToken) -> bool {
        let saved = self.saved_login().and_then(|login| login.refresh_token.as_ref());
        token.provenance == Provenance::Store
            && saved != Some(&token.secret)
            && !self.stored.began_with(&token.secret)
    }

    /// Takes in the record that the store holds now. Returns whether the builder's token is passed
    /// over for a later login of its user.
    pub(super) fn adopt(&mut self, found: Option<StoredLogin>) -> bool {
        self.is_loaded = true;
        match found {
            Some(record) => self.take_login_from(record),
            // The store was wiped, which is no logout: the next save puts the login back.
            None if self.stored.has_tokens() => self.saved = StoredLogin::default(),
            None => {}
        }
        let spent = self.untried().filter(|token| self.stored.remembers(token)).cloned();
        if let Some(token) = &spent {
            self.bind_to_owner_of(token);
        }
        if !self.uses_stored() || !self.stored.has_tokens() {
            return false;
        }
        self.unstored_access = None;
        self.ended = None;
        spent.is_some_and(|token| !self.stored.began_with(&token))
    }

    /// What another process has not changed stays as it is in memory, where it may be newer.
    fn take_login_from(&mut self, record: StoredLogin) {
        if let Some(key) = self.untried().and_then(|token| record.other_that_remembers(token)) {
            self.other_key = Some(key.to_owned());
        }
        let found = record.login(self.other_key.as_deref());
        if let Some(login) = found.filter(|&login| Some(login) != self.saved_login()) {
            self.switch_to(login.clone());
        }
        self.saved = record;
    }

    fn switch_to(&mut self, mut login: StoredLogin) {
        login.device_id = login.device_id.or(self.stored.device_id.take());
        self.stored = login;
        self.parse_stored();
    }

    /// The builder's `token` was sent in an earlier run, so the store says whose it was.
    fn bind_to_owner_of(&mut self, token: &Secret) {
        self.binding = if self.stored.began_with(token) {
            Binding::to(self.stored.user())
        } else {
            self.stored.owner_of(token).map_or(Binding::Nobody, Binding::User)
        };
        let message = "not signed in: the given refresh token was used or refused before, and its \
                       login has ended";
        self.ended = Some(Error::new(ErrorKind::Unauthorized, message));
    }

    /// Lets the stored login carry on from an access token of the same user.
    pub(super) fn fall_back_on_stored(&mut self) {
        let user = self.unstored_access.as_ref().and_then(|access| access.user.clone());
        if matches!(self.binding, Binding::Nobody) && user.is_some() && user == self.stored.user() {
            self.bind(Binding::to(user));
        }
    }

    /// Turns to the stored login, whatever the builder was given.
    pub(super) fn use_stored(&mut self) {
        self.bind(Binding::Anybody);
    }

    fn bind(&mut self, binding: Binding) {
        self.binding = binding;
        self.unstored_access = None;
        self.from_cookie = None;
        self.ended = None;
    }

    /// Moves the tokens that are only in memory into the record, unless another login is there.
    pub(super) fn store_untried_tokens(&mut self) {
        let from_cookie = self.from_cookie.take();
        if let Some(token) = self.untried().filter(|_| !self.stored.has_tokens()).cloned() {
            self.stored.start_from(&token);
            if let Some(access) = self.unstored_access.take() {
                self.grant(access.secret, access.expiry);
            }
            self.bind(Binding::to(self.stored.user()));
        }
        match from_cookie {
            Some(token) if self.uses_stored() => self.stored.refresh_token = Some(token),
            kept => self.from_cookie = kept,
        }
    }

    // What the server says.

    /// An ordinary reply has set a refresh token, which the next call is to try.
    pub(super) fn receive_refresh_token(&mut self, token: Secret) {
        let has_login = self.uses_stored() || self.untried().is_some();
        if has_login && self.stored.refresh_token.as_ref() != Some(&token) {
            self.from_cookie = Some(token);
        }
    }

    /// A call with the access token has succeeded.
    pub(super) fn note_success(&mut self) {
        self.denied = None;
    }

    /// A call with `sent` has drawn a 401.
    pub(super) fn reject(&mut self, sent: &Secret, error: &Error) {
        if self.access().is_none_or(|access| access.secret != *sent) {
            return;
        }
        self.rejected = Some(sent.clone());
        if is_signed_out(error) {
            self.denied = Some((sent.clone(), error.clone()));
        }
        if self.ended.is_some() {
            self.unstored_access = None;
        }
    }

    pub(super) fn grant(&mut self, token: Secret, expiry: Option<Expiry>) {
        self.stored.set_access(token, expiry);
        self.rejected = None;
        self.parse_stored();
    }

    /// The server took `spent`, and may have named the `next` refresh token and its `user`.
    pub(super) fn rotate(
        &mut self,
        spent: &RefreshToken,
        next: Option<Secret>,
        user: Option<String>,
    ) {
        if spent.provenance == Provenance::SignIn {
            self.stored.start_from(&spent.secret);
            self.use_stored();
        } else if let Some(given) = self.untried().cloned() {
            self.begin_login(&given, user);
        }
        self.from_cookie = None;
        self.stored.refresh_token = Some(next.unwrap_or_else(|| spent.secret.clone()));
        self.parse_stored();
    }

    /// The builder's token replaces only a login that is known to be the same user's. Otherwise
    /// its own login is kept beside that one.
    fn begin_login(&mut self, given: &Secret, user: Option<String>) {
        let may_replace = !self.stored.has_tokens()
            || self.stored.refresh_token.as_ref() == Some(given)
            || (user.is_some() && user == self.stored.user());
        if !may_replace {
            let key = user.clone().unwrap_or_else(|| given.digest());
            self.switch_to(self.saved.others.get(&key).cloned().unwrap_or_default());
            self.other_key = Some(key);
        }
        self.stored.start_from(given);
        self.bind(Binding::to(user));
    }

    /// The server has refused `token` for good.
    pub(super) fn refuse(&mut self, token: &RefreshToken, error: &Error, now: Timestamp) {
        let was_own = self.refresh_token().is_some_and(|own| own.secret == token.secret);
        let still_good = self.usable(now).cloned();
        if matches!(token.provenance, Provenance::Builder | Provenance::SignIn) {
            self.stored.remember(&token.secret);
        }
        self.from_cookie.take_if(|from_cookie| *from_cookie == token.secret);
        if self.stored.refresh_token.as_ref() == Some(&token.secret) {
            self.stored.sign_out();
            self.parse_stored();
        }
        if self.untried() == Some(&token.secret) {
            self.binding = Binding::Nobody;
            self.fall_back_on_stored();
        }
        if was_own && !self.is_renewable() {
            // The access token serves out its time.
            self.unstored_access = still_good;
            self.ended = Some(error.clone());
        }
    }

    /// A sign-in has succeeded. Its access token follows through [`Self::grant`].
    pub(super) fn sign_in(&mut self, refresh_token: Option<Secret>) {
        self.stored.sign_out();
        self.stored.refresh_token = refresh_token;
        self.use_stored();
        self.parse_stored();
    }

    /// Forgets the login in use. Another user's stays in the store.
    pub(super) fn sign_out(&mut self) {
        let untried = self.untried().cloned();
        if self.uses_stored() || (untried.is_some() && untried == self.stored.refresh_token) {
            self.stored.sign_out();
            self.parse_stored();
        }
        self.unstored_cookies = Jar::default();
        match untried {
            Some(token) => {
                self.stored.remember(&token);
                self.bind(Binding::Nobody);
            }
            None => self.bind(self.binding.clone()),
        }
    }
}

/// An access token alone stores nothing, so its device id is derived from it, to stay the same from
/// run to run.
fn new_device_id(lone_token: Option<&Secret>) -> String {
    let seed = match lone_token {
        Some(token) => Uuid::new_v5(&Uuid::nil(), token.expose().as_bytes()),
        None => Uuid::new_v4(),
    };
    uuid::Builder::from_random_bytes(seed.into_bytes()).into_uuid().to_string()
}
