//! The issuer of the tokens that a function fetches: a user's hook, or a grant of OAuth 2.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::FutureExt;
use uuid::Uuid;

use super::source::fault;
use super::{CurrentToken, Freshness, Issuer, Token, account_of};
use crate::{BoxFuture, Client, Error, ErrorKind, Secret, lock};

/// Gets the next token of the named credential.
pub(super) type Fetch =
    Box<dyn Fn(Client, &'static str) -> BoxFuture<'static, Result<Token, Error>> + Send + Sync>;

pub(super) struct FetchedTokens {
    /// Tells this source from every other.
    id: Secret,
    fetch: Fetch,
    token: Mutex<Option<Token>>,
    /// That of the first token, so that a renewal starts no counter anew.
    account: OnceLock<String>,
}

impl FetchedTokens {
    pub(super) fn new(first: Option<Token>, account: Option<String>, fetch: Fetch) -> Self {
        let tokens = Self {
            id: Uuid::new_v4().to_string().into(),
            fetch,
            token: Mutex::default(),
            account: account.map(OnceLock::from).unwrap_or_default(),
        };
        if let Some(token) = first.filter(|token| fault(&token.secret).is_none()) {
            tokens.set(token);
        }
        tokens
    }

    fn set(&self, token: Token) {
        self.account.get_or_init(|| account_of(&token.secret));
        *lock(&self.token) = Some(token);
    }

    async fn next(&self, client: Client, credential: &'static str) -> Result<Token, Error> {
        let unusable =
            |fault| Error::new(ErrorKind::Unauthorized, format!("the new {credential} {fault}"));
        let fetching = AssertUnwindSafe(async { (self.fetch)(client, credential).await });
        let fetched = fetching.catch_unwind().await;
        let token = fetched.map_err(|_| unusable("did not come: its hook panicked"))??;
        match fault(&token.secret) {
            Some(fault) => Err(unusable(fault)),
            None => Ok(token),
        }
    }
}

impl Issuer for FetchedTokens {
    fn current(&self, _: &Client) -> CurrentToken {
        let token = lock(&self.token);
        CurrentToken {
            secret: token.as_ref().map(|token| token.secret.clone()),
            freshness: token.as_ref().map_or(Freshness::Unusable, Token::freshness),
            is_renewable: true,
        }
    }

    fn renew(
        self: Arc<Self>,
        client: Client,
        credential: &'static str,
    ) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(async move {
            let token = self.next(client, credential).await.inspect_err(|error| {
                // A call whose token is merely due goes on, and would not show the error.
                tracing::warn!(credential, %error, "a token's renewal failed");
            })?;
            self.set(token);
            Ok(())
        })
    }

    fn reject(&self, sent: &Secret, _: &Error) {
        if let Some(token) = lock(&self.token).as_mut().filter(|token| token.secret == *sent) {
            token.end_now();
        }
    }

    fn account(&self) -> String {
        self.account.get().cloned().unwrap_or_else(|| self.id.digest())
    }

    fn proof(&self) -> Option<Secret> {
        Some(self.id.clone())
    }
}
