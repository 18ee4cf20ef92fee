//! Who is calling, and so whose ceilings, counters and cached reads a call has.

use std::sync::Arc;

use itd_limiter::Charge;

use super::Client;
use crate::sign::{Claims, Session, TokenSource};
use crate::wait::Owner;
use crate::{Priority, Secret};

/// The part in which views of one client differ.
#[derive(Clone, Default)]
pub(super) struct Identity {
    /// In the order in which they were set.
    pub credentials: Vec<(&'static str, TokenSource)>,
    /// The account, from the strongest claim to the weakest: a view's name for it, the credential
    /// that a view was made for, and the builder's name.
    pub view_account: Option<String>,
    pub user: Option<&'static str>,
    pub account: Option<String>,
    pub session: Option<Arc<dyn Session>>,
    pub priority: Priority,
    pub extensions: http::Extensions,
}

impl Identity {
    pub(super) fn set(&mut self, name: &'static str, source: TokenSource) {
        self.credentials.retain(|(other, _)| *other != name);
        self.credentials.push((name, source));
    }
}

impl Client {
    /// A view of this client for the user who holds one credential. It shares the connections and
    /// the address's quota. The user's ceilings and the counters kept for that credential follow
    /// its [account](crate::auth::account_of), and cached reads go only to the same secret.
    #[must_use]
    #[doc(hidden)]
    pub fn for_user(&self, credential: &'static str, secret: impl Into<TokenSource>) -> Self {
        self.view(|identity| {
            identity.set(credential, secret.into());
            identity.user = Some(credential);
        })
    }

    /// A view of this client whose calls count against the account of this name, whatever its
    /// tokens say. The name is stored and shown, so it must be no secret. All else is shared.
    #[must_use]
    pub fn with_account(&self, name: impl Into<String>) -> Self {
        self.view(|identity| identity.view_account = Some(name.into()))
    }

    pub(crate) fn credentials(&self) -> &[(&'static str, TokenSource)] {
        &self.identity.credentials
    }

    pub(crate) fn credential(&self, name: &str) -> Option<&TokenSource> {
        self.credentials().iter().find(|(other, _)| *other == name).map(|(_, source)| source)
    }

    pub(crate) fn is_for_user_of(&self, credential: &str) -> bool {
        self.identity.user == Some(credential)
    }

    /// The credential that this view was made for.
    fn users_credential(&self) -> Option<&TokenSource> {
        self.credential(self.identity.user?)
    }

    pub(crate) fn account(&self) -> String {
        (self.identity.view_account.clone())
            .or_else(|| self.users_credential().map(TokenSource::account))
            .or_else(|| self.identity.account.clone())
            .or_else(|| self.credentials().first().map(|(_, source)| source.account()))
            .unwrap_or_default()
    }

    /// Whose token it holds, if the token tells. Unlike an account's name, that never changes.
    pub(crate) fn subject(&self) -> Option<String> {
        let source = self.users_credential().or(self.credentials().first().map(|(_, it)| it))?;
        Claims::of(&source.current(self)?).subject()
    }

    /// Adds to a charge whose ceilings and counters it counts against.
    pub(crate) fn identify_charge(&self, mut charge: Charge) -> Charge {
        // The limiter takes the account for a credential that the charge does not name.
        for (name, source) in self.credentials() {
            if !self.is_for_user_of(name) {
                charge = charge.credential(*name, source.account());
            }
        }
        charge.account(self.account())
    }

    /// Whose line its jobs of several calls wait in.
    pub(super) fn line_owner(&self) -> Owner {
        // A stored login, which has no proof, may learn its account only with its first call.
        let login = self.users_credential().filter(|source| source.proof().is_none());
        match login.and_then(TokenSource::renewer) {
            Some(login) if self.identity.view_account.is_none() => {
                Owner::Login(Arc::as_ptr(login).addr())
            }
            _ => Owner::Account(self.account()),
        }
    }

    /// What a caller must share with another to be served that one's cached reads.
    pub(crate) fn proofs(&self) -> Vec<(&'static str, Secret)> {
        let credentials = self.credentials().iter();
        credentials.filter_map(|(name, source)| Some((*name, source.proof()?))).collect()
    }
}
