//! Which tokens a client uses. No I/O, and no clock of its own.

use http::{HeaderMap, HeaderName, HeaderValue};
use itd_runtime::{Error, ErrorKind, Secret};
use jiff::Timestamp;
use uuid::Uuid;

use super::StoredLogin;
use super::token::{Access, Claims, Expiry};

const DEVICE_ID: HeaderName = HeaderName::from_static("x-device-id");

/// A client's view of its login: the store's, and what its builder was given.
#[derive(Debug)]
pub(super) struct State {
    /// The login as it should be in the store.
    pub(super) stored: StoredLogin,
    /// What the store held when it was last read or written.
    pub(super) baseline: StoredLogin,
    /// Whether the client knows enough of the store to make a call.
    pub(super) loaded: bool,
    /// Derived from `stored`, so that a call parses nothing.
    stored_access: Option<Access>,
    device_id: Option<HeaderValue>,
    /// An access token that is not the store's. It goes first.
    loose: Option<Access>,
    /// A refresh token from the user. It replaces the stored login only once the server takes it.
    offered: Option<Secret>,
    /// The stored login may be somebody else's, so calls do not fall back on it.
    detached: bool,
    /// The header that last drew a 401.
    rejected: Option<HeaderValue>,
    /// Why there is no login, if there was one.
    ended: Option<Error>,
}

/// A refresh token to send.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Spend {
    pub(super) token: Secret,
    /// It came from the user, who may well give it again after it is spent.
    pub(super) given: bool,
}

impl Spend {
    pub(super) fn given(token: &Secret) -> Result<Self, Error> {
        let token = token.expose().trim_matches(is_padding);
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic() && byte != b';') {
            let message =
                "a refresh token is the value of one cookie: ASCII with no space or semicolon";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(Self { token: token.into(), given: true })
    }
}

/// What a file or a terminal leaves around a token.
fn is_padding(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

impl State {
    pub(super) fn new(
        access_token: Option<Secret>,
        refresh_token: Option<Secret>,
    ) -> Result<Self, Error> {
        let given = |token: Option<Secret>| match token?.expose().trim_matches(is_padding) {
            "" => None,
            token => Some(Secret::from(token)),
        };
        let config = |message: &str| Error::new(ErrorKind::Config, message);
        let loose =
            given(access_token).map(|token| Access::new(&token, Claims::of(&token).expiry()));
        let loose = loose
            .map(|access| access.ok_or_else(|| config("the access token has a control character")));
        let offered = given(refresh_token)
            .map(|token| Spend::given(&token).map_err(|error| config(error.message())));
        Ok(Self::of(loose.transpose()?, offered.transpose()?.map(|spend| spend.token)))
    }

    /// A token that cannot be sent is no login, and calls that need one say why.
    pub(super) fn guest(access_token: Secret) -> Self {
        Self::new(Some(access_token), None).unwrap_or_else(|error| Self {
            ended: Some(error.with_kind(ErrorKind::Unauthorized)),
            ..Self::of(None, None)
        })
    }

    fn of(loose: Option<Access>, offered: Option<Secret>) -> Self {
        // An access token alone stores nothing, yet should look like one device from run to run.
        let alone = loose.as_ref().filter(|_| offered.is_none());
        let seed = alone.map_or_else(Uuid::new_v4, |alone| {
            Uuid::new_v5(&Uuid::nil(), alone.token.expose().as_bytes())
        });
        let mut stored = StoredLogin::default();
        stored.device_id =
            Some(uuid::Builder::from_random_bytes(seed.into_bytes()).into_uuid().to_string());

        let detached = alone.is_some();
        let mut state = Self {
            baseline: stored.clone(),
            stored,
            loaded: detached,
            stored_access: None,
            device_id: None,
            loose,
            offered,
            detached,
            rejected: None,
            ended: None,
        };
        state.derive();
        state
    }

    fn derive(&mut self) {
        self.stored_access = self
            .stored
            .access_token
            .as_ref()
            .and_then(|token| Access::new(token, self.stored.expiry()));
        self.device_id = self.stored.device_id.as_ref().and_then(|id| id.parse().ok());
    }

    fn uses_stored(&self) -> bool {
        !self.detached && self.offered.is_none()
    }

    pub(super) fn access(&self) -> Option<&Access> {
        self.loose.as_ref().or(self.stored_access.as_ref().filter(|_| self.uses_stored()))
    }

    /// The access token, unless it has expired or drawn a 401.
    pub(super) fn usable(&self, now: Timestamp) -> Option<&Access> {
        self.access().filter(|access| {
            !access.is_expired(now) && self.rejected.as_ref() != Some(&access.header)
        })
    }

    pub(super) fn is_fresh(&self, now: Timestamp) -> bool {
        self.usable(now).is_some_and(|access| !access.is_due(now))
    }

    pub(super) fn is_renewable(&self) -> bool {
        self.offered.is_some() || (!self.detached && self.stored.refresh_token.is_some())
    }

    /// The refresh token behind [`Self::access`].
    pub(super) fn own_spend(&self) -> Option<Spend> {
        self.any_spend().filter(|_| !self.detached)
    }

    /// The refresh token for a refresh that the user asks for by name.
    pub(super) fn any_spend(&self) -> Option<Spend> {
        let token = self.offered.as_ref().or(self.stored.refresh_token.as_ref())?;
        Some(Spend { token: token.clone(), given: self.offered.is_some() })
    }

    /// Whether neither the store nor the user has `spend`, as after a save that failed.
    pub(super) fn is_only_copy(&self, spend: &Spend) -> bool {
        !spend.given
            && !self.stored.continues(&spend.token)
            && self.baseline.refresh_token.as_ref() != Some(&spend.token)
    }

    /// Whose ceilings the calls count against: the same across refreshes and processes.
    pub(super) fn identity(&self) -> Option<String> {
        let access = self.access()?;
        access.user.clone().or_else(|| match &self.stored.device_id {
            Some(device) if self.loose.is_none() => Some(Secret::from(device).digest()),
            _ => Some(access.token.digest()),
        })
    }

    /// The access token, if it came from the user and not from the server.
    pub(super) fn given_token(&self) -> Option<Secret> {
        self.loose.as_ref().map(|access| access.token.clone())
    }

    pub(super) fn add_device_id(&self, headers: &mut HeaderMap) {
        if let Some(id) = &self.device_id {
            headers.entry(DEVICE_ID).or_insert_with(|| id.clone());
        }
    }

    /// The error of a call that needs a login when there is none.
    pub(super) fn signed_out(&self) -> Error {
        self.ended.clone().unwrap_or_else(|| Error::new(ErrorKind::Unauthorized, "not signed in"))
    }

    /// Whether the store lacks something that a later run would want.
    pub(super) fn is_worth_saving(&self) -> bool {
        self.offered.is_some() || (self.is_renewable() && self.stored != self.baseline)
    }

    /// Takes in what the store holds now. Returns whether the user's token is passed over for a
    /// login that does not descend from it.
    pub(super) fn adopt(&mut self, found: Option<StoredLogin>) -> bool {
        self.loaded = true;
        match found {
            Some(found) if found != self.baseline => {
                let device_id = found.device_id.clone().or(self.stored.device_id.take());
                self.stored = found.clone();
                self.stored.device_id = device_id;
                self.baseline = found;
                self.derive();
            }
            // The store was wiped, which is no logout: the next save puts the login back.
            None if self.stored.has_tokens() => self.baseline = StoredLogin::default(),
            _ => {}
        }
        let spent = self.offered.take_if(|token| self.stored.remembers(token));
        if self.uses_stored() && self.stored.has_tokens() {
            (self.loose, self.ended) = (None, None);
            return spent.is_some_and(|token| !self.stored.continues(&token));
        }
        if spent.is_some() {
            let message = "not signed in: the refresh token was used or refused before, and its login has ended";
            self.ended = Some(Error::new(ErrorKind::Unauthorized, message));
        }
        false
    }

    /// Lets the stored login carry on from a lone access token of the same user.
    pub(super) fn inherit(&mut self) {
        let user = self.loose.as_ref().and_then(|access| access.user.as_ref());
        if self.detached && user.is_some() && user == self.stored.user().as_ref() {
            self.attach();
        }
    }

    /// Turns to the stored login, whatever the builder was given.
    pub(super) fn attach(&mut self) {
        (self.loose, self.offered, self.ended, self.detached) = (None, None, None, false);
    }

    /// Takes a refresh token that came with an ordinary reply, to be tried by the next call.
    pub(super) fn offer(&mut self, token: Secret) {
        if !self.detached && self.stored.refresh_token.as_ref() != Some(&token) {
            self.offered = Some(token);
        }
    }

    /// Stores the user's tokens untried, if that displaces nothing.
    pub(super) fn promote(&mut self) {
        if let Some(token) = self.offered.take_if(|_| !self.stored.has_tokens()) {
            self.stored.start_from(&token);
            if let Some(Access { token, expiry, .. }) = self.loose.take() {
                self.grant(token, expiry);
            }
        }
    }

    /// Notes a 401. Returns false if it was not for the present token, or is not news.
    pub(super) fn reject(&mut self, sent: &HeaderValue) -> bool {
        let news = self.access().is_some_and(|access| access.header == sent)
            && self.rejected.as_ref() != Some(sent);
        if news {
            self.rejected = Some(sent.clone());
            self.loose.take_if(|_| self.ended.is_some());
        }
        news
    }

    pub(super) fn grant(&mut self, token: Secret, expiry: Option<Expiry>) {
        self.stored.set_access(token, expiry);
        self.rejected = None;
        self.derive();
    }

    /// The server took `spend`, and may have named the next refresh token.
    pub(super) fn rotate(&mut self, spend: &Spend, next: Option<Secret>) {
        if spend.given {
            self.stored.start_from(&spend.token);
            self.attach();
        }
        self.stored.refresh_token = next.or(self.stored.refresh_token.take());
        self.derive();
    }

    /// The server refused `spend` for good. Returns whether that was the client's last hope.
    pub(super) fn refuse(&mut self, spend: &Spend, error: &Error, now: Timestamp) -> bool {
        let was_own = self.own_spend().is_some_and(|own| own.token == spend.token);
        let remaining = self.usable(now).cloned();
        if spend.given {
            self.stored.remember(&spend.token);
            self.offered.take_if(|token| *token == spend.token);
        }
        if self.stored.refresh_token.as_ref() == Some(&spend.token) {
            self.stored.sign_out();
            self.derive();
        }
        if was_own {
            // An access token serves out its time, unless another login can take over.
            self.loose = remaining.filter(|_| !self.stored.has_tokens());
            self.ended = Some(error.clone());
        }
        was_own && !self.stored.has_tokens()
    }

    /// A sign-in succeeded; its access token follows through [`Self::grant`].
    pub(super) fn sign_in(&mut self, refresh_token: Option<Secret>) {
        self.stored.sign_out();
        self.stored.refresh_token = refresh_token;
        self.attach();
        self.derive();
    }

    /// Forgets the login in use. Another one in the store stays there, unused.
    pub(super) fn sign_out(&mut self) {
        if self.uses_stored()
            || (self.offered.is_some() && self.offered == self.stored.refresh_token)
        {
            self.stored.sign_out();
        }
        if let Some(token) = self.offered.take() {
            self.stored.remember(&token);
        }
        (self.loose, self.ended) = (None, None);
        self.detached |= self.stored.has_tokens();
        self.derive();
    }
}
