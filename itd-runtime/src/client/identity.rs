//! Who is calling, and so whose ceilings, counters and cached reads a call has.

use std::sync::Arc;

use super::Client;
use crate::auth::TokenSource;
use crate::{Authenticator, Priority, Secret};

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
    pub authenticator: Option<Arc<dyn Authenticator>>,
    pub priority: Priority,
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

    pub(crate) fn account(&self) -> String {
        let Identity { view_account, user, account, .. } = &*self.identity;
        (view_account.clone())
            .or_else(|| Some(self.credential((*user)?)?.account()))
            .or_else(|| account.clone())
            .or_else(|| self.authenticator()?.account())
            .or_else(|| Some(self.credentials().first()?.1.id()))
            .unwrap_or_default()
    }

    /// What the counters that are kept for a credential know it by.
    pub(crate) fn credential_id(&self, name: &str) -> Option<String> {
        let source = self.credential(name)?;
        Some(if self.is_for_user_of(name) { self.account() } else { source.id() })
    }

    /// What a caller must share with another to be served that one's cached reads.
    pub(crate) fn proofs(&self) -> Vec<(&'static str, Secret)> {
        let own = self.credentials().iter().map(|(name, source)| (*name, source.proof().clone()));
        own.chain(self.authenticator().and_then(|it| Some(("", it.proof()?)))).collect()
    }
}
