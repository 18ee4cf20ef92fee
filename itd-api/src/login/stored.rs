//! One login, as a store keeps it.

use std::collections::BTreeMap;
use std::fmt;

use itd_runtime::{Claims, Secret};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::access_token::Expiry;
use super::cookies::Jar;
use super::refresh_token::{Provenance, RefreshToken};

/// How many of the user's earlier refresh tokens are recognised.
const MAX_GIVEN: usize = 32;

/// One account's tokens, cookies and device id.
///
/// A [`LoginStore`](super::LoginStore) keeps it whole, as JSON or in another self-describing serde
/// format. The serialised form holds the tokens in plain text; `Debug` does not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredLogin {
    /// Outlives a logout, because the server ties its list of logins to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) device_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) refresh_token: Option<Secret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) access_token: Option<Secret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refresh_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Jar::is_empty")]
    pub(super) cookies: Jar,
    /// The cookies of unfinished flows, which another process may continue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) email_flow: Option<Jar>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) qr_flow: Option<Jar>,
    /// Digests of the refresh tokens that the user gave and that are now spent or refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    given: Vec<String>,
    /// The digest of the one that this login descends from.
    #[serde(skip_serializing_if = "Option::is_none")]
    started_from: Option<String>,
    /// For those that began a login which has ended, the id of its user.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    owners: BTreeMap<String, String>,
    /// The logins that other users' refresh tokens began under this account's name, by user. Only
    /// a client that is given the same token uses one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) others: BTreeMap<String, Self>,
    #[serde(flatten)]
    unknown: Unknown,
}

impl StoredLogin {
    pub(super) fn has_tokens(&self) -> bool {
        self.refresh_token.is_some() || self.access_token.is_some()
    }

    /// The one of the [`others`](Self::others) with this key, or with no key this login.
    pub(super) fn login(&self, other_key: Option<&str>) -> Option<&Self> {
        other_key.map_or(Some(self), |key| self.others.get(key))
    }

    pub(super) fn other_that_remembers(&self, token: &Secret) -> Option<&str> {
        let (key, _) = self.others.iter().find(|(_, login)| login.remembers(token))?;
        Some(key)
    }

    pub(super) fn refresh_token(&self) -> Option<RefreshToken> {
        Some(RefreshToken::new(self.refresh_token.as_ref()?, Provenance::Store))
    }

    pub(super) fn user(&self) -> Option<String> {
        Claims::of(self.access_token.as_ref()?).subject()
    }

    pub(super) fn expiry(&self) -> Option<Expiry> {
        Some(Expiry { refresh_at: self.refresh_at?, expires_at: self.expires_at? })
    }

    pub(super) fn set_access(&mut self, token: Secret, expiry: Option<Expiry>) {
        self.access_token = Some(token);
        self.refresh_at = expiry.map(|expiry| expiry.refresh_at);
        self.expires_at = expiry.map(|expiry| expiry.expires_at);
    }

    /// Drops the login itself, and keeps what belongs to the device.
    pub(super) fn sign_out(&mut self) {
        if let Some(digest) = self.started_from.take()
            && let Some(user) = self.user()
        {
            self.owners.insert(digest, user);
        }
        self.refresh_token = None;
        self.access_token = None;
        self.refresh_at = None;
        self.expires_at = None;
        self.cookies = Jar::default();
    }

    /// Replaces the login with the one that the user's `token` belongs to.
    pub(super) fn start_from(&mut self, token: &Secret) {
        self.sign_out();
        self.remember(token);
        self.started_from = Some(token.digest());
        self.refresh_token = Some(token.clone());
    }

    /// Notes that the user's `token` is not worth sending again.
    pub(super) fn remember(&mut self, token: &Secret) {
        let digest = token.digest();
        self.given.retain(|old| *old != digest);
        self.given.push(digest);
        self.given.drain(..self.given.len().saturating_sub(MAX_GIVEN));
        self.owners.retain(|digest, _| self.given.contains(digest));
    }

    pub(super) fn remembers(&self, token: &Secret) -> bool {
        self.given.contains(&token.digest())
    }

    /// The user of the ended login that `token` began.
    pub(super) fn owner_of(&self, token: &Secret) -> Option<String> {
        self.owners.get(&token.digest()).cloned()
    }

    /// Whether `token` is this login's first refresh token.
    pub(super) fn began_with(&self, token: &Secret) -> bool {
        self.started_from == Some(token.digest())
    }
}

/// Fields that a later release wrote, kept as they are. They may be secrets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Unknown(serde_json::Map<String, serde_json::Value>);

impl Unknown {
    pub(super) fn contains(&self, field: &str) -> bool {
        self.0.contains_key(field)
    }
}

impl fmt::Debug for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
