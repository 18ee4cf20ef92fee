//! Several accounts in one program.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;
use itd_runtime::{Error, ErrorKind};

use crate::login::MemoryLogins;
use crate::{ItdClient, ItdClientBuilder};

/// Whom the server's per-address quota is shared with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RateLimitScope {
    /// All accounts leave from one network address, and so wait in the same queues.
    #[default]
    Address,
    /// Each account has a network exit of its own, and so its own queues.
    Account,
}

/// Named accounts with one login store and, by default, one quota. Clones share everything.
///
/// Each account has its own tokens, cookies, device id and per-account ceilings. Those with the
/// template's proxy and timeouts share one pool of connections.
#[derive(Debug, Clone)]
pub struct ItdAccounts {
    template: ItdClientBuilder,
    /// The logins of the accounts that have no other store, so that they outlast a replaced client.
    own_store: MemoryLogins,
    scope: RateLimitScope,
    clients: Arc<Mutex<Clients>>,
}

#[derive(Debug, Default)]
struct Clients {
    /// Owns the shared queues and connections, so that they outlast an account that is disposed of.
    anchor: Option<ItdClient>,
    named: BTreeMap<String, ItdClient>,
}

impl ItdAccounts {
    /// Accounts whose clients all start from `template`, which must hold no token.
    pub fn new(template: ItdClientBuilder) -> Self {
        Self {
            template,
            own_store: MemoryLogins::default(),
            scope: RateLimitScope::default(),
            clients: Arc::default(),
        }
    }

    /// Sets whether the accounts that are built from now on share their queues.
    #[must_use]
    pub fn rate_limit_scope(self, scope: RateLimitScope) -> Self {
        Self { scope, ..self }
    }

    /// Builds an account's client with options of its own, such as a token or a proxy.
    ///
    /// Accounts that share queues use the template's rate-limit options, and cannot be given others.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if an option is wrong or the account already has a client.
    pub fn add(
        &self,
        name: &str,
        options: impl FnOnce(ItdClientBuilder) -> ItdClientBuilder,
    ) -> Result<ItdClient, Error> {
        let builder = options(self.template.clone());
        let mut clients = self.clients();
        if clients.named.contains_key(name) {
            return Err(Error::new(
                ErrorKind::Config,
                format!("the account {name:?} already has a client"),
            ));
        }
        self.build(&mut clients, name, builder)
    }

    /// Like [`add`](Self::add), but disposes of the client that the account has, as
    /// [`remove`](Self::remove) does. Given no token, the new client goes on with the same login.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if an option is wrong. The old client then stays.
    pub async fn replace(
        &self,
        name: &str,
        options: impl FnOnce(ItdClientBuilder) -> ItdClientBuilder,
    ) -> Result<ItdClient, Error> {
        let builder = options(self.template.clone());
        let (old, new) = {
            let mut clients = self.clients();
            let old = clients.named.get(name).cloned();
            (old, self.build(&mut clients, name, builder)?)
        };
        if let Some(old) = old {
            old.dispose().await;
        }
        Ok(new)
    }

    /// Disposes of an account's client, and tells whether there was one. Its waiting and later calls
    /// fail with [`ErrorKind::Closed`]; a refresh under way is finished and stored.
    ///
    /// A login in the template's store stays there, unless you first call
    /// [`logout`](crate::login::Login::logout) or [`forget`](crate::login::Login::forget). Without
    /// such a store it ends here.
    pub async fn remove(&self, name: &str) -> bool {
        let Some(client) = self.clients().named.remove(name) else { return false };
        client.dispose().await;
        self.own_store.erase(client.login().key());
        true
    }

    /// An account's client, built from the template on first use. It is signed in if the store has
    /// a login of that name.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if the name is blank or an option of the template is wrong.
    pub fn get(&self, name: &str) -> Result<ItdClient, Error> {
        let mut clients = self.clients();
        match clients.named.get(name) {
            Some(client) => Ok(client.clone()),
            None => self.build(&mut clients, name, self.template.clone()),
        }
    }

    /// The names of the accounts that have a login, in the store or in their client, sorted.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Storage`] if the store cannot be read.
    pub async fn names(&self) -> Result<Vec<String>, Error> {
        let anchor = self.anchor(&mut self.clients())?;
        let stored = anchor.login().accounts().await?;
        let mut names: BTreeSet<_> = stored.into_iter().map(|login| login.account).collect();
        for client in self.built() {
            let login = client.login();
            // Asking a client for its status may read the whole store.
            if !names.contains(&login.key().account) && login.status().await?.signed_in {
                names.insert(login.key().account.clone());
            }
        }
        Ok(names.into_iter().collect())
    }

    /// Closes every account's client, which also saves its login.
    pub async fn close(&self) {
        join_all(self.built().iter().map(ItdClient::close)).await;
    }

    fn clients(&self) -> MutexGuard<'_, Clients> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn built(&self) -> Vec<ItdClient> {
        self.clients().named.values().cloned().collect()
    }

    fn anchor(&self, clients: &mut Clients) -> Result<ItdClient, Error> {
        if self.template.login.access_token.is_some() || self.template.login.refresh_token.is_some()
        {
            return Err(Error::new(
                ErrorKind::Config,
                "a token belongs to one account: give it in `add`",
            ));
        }
        if let Some(anchor) = &clients.anchor {
            return Ok(anchor.clone());
        }
        Ok(clients.anchor.insert(self.template.clone().build()?).clone())
    }

    fn build(
        &self,
        clients: &mut Clients,
        name: &str,
        mut builder: ItdClientBuilder,
    ) -> Result<ItdClient, Error> {
        let anchor = self.anchor(clients)?;
        let core = builder.core.share_connections(&anchor.core);
        builder.core = match self.scope {
            RateLimitScope::Address => core.share_limiter(&anchor.core),
            RateLimitScope::Account => core.address(name),
        };
        if builder.login.store.is_none() && builder.state_dir.is_none() {
            builder = builder.login_store(self.own_store.clone());
        }
        let client = builder.account_name(name).build()?;
        clients.named.insert(name.to_owned(), client.clone());
        Ok(client)
    }
}
