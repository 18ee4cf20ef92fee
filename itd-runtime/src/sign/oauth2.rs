//! The two grants of OAuth 2 that need no person (RFC 6749, 4.4 and 6).

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::FutureExt;
use serde::Deserialize;
use url::form_urlencoded;

use super::{HookError, Token, TokenSource};
use crate::describe::Payload;
use crate::json::TextOrNumber;
use crate::table::{RetryClass, TokenService};
use crate::{BoxFuture, CallOptions, Client, Draft, Error, ErrorKind, Priority, Secret};

type Save = Box<dyn Fn(Secret) -> BoxFuture<'static, Result<(), HookError>> + Send + Sync>;

/// How to get the tokens of a credential that the spec declares as `oauth2`. Give it to that
/// credential's setter, or convert it to a [`TokenSource`] to share it between clients.
#[must_use]
pub struct OAuth2 {
    client: Registration,
    refresh: Option<RefreshGrant>,
    first: Option<Token>,
}

/// What the token service knows the program by.
struct Registration {
    id: Secret,
    secret: Option<Secret>,
}

struct RefreshGrant {
    token: Secret,
    save: Save,
    /// The access token that came with `token`. It is not used until `save` has taken that.
    held_back: Option<Result<Token, Error>>,
}

/// A reply of the token service. Some refuse with a 200.
#[derive(Deserialize)]
struct TokenReply {
    access_token: Option<Secret>,
    refresh_token: Option<Secret>,
    expires_in: Option<TextOrNumber>,
}

/// The refresh token counts even if the rest of the reply is no good.
struct Issued {
    access_token: Result<Token, Error>,
    refresh_token: Option<Secret>,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
    error_description: Option<String>,
}

impl OAuth2 {
    /// The program acts for itself, with the scopes that the spec lists.
    pub fn client_credentials(id: impl Into<Secret>, secret: impl Into<Secret>) -> Self {
        let client =
            Registration { id: id.into().trimmed(), secret: Some(secret.into().trimmed()) };
        Self { client, refresh: None, first: None }
    }

    /// The program acts for the user who granted it `refresh_token`.
    ///
    /// A server may replace that token at each renewal, which kills the old one. `save` is then
    /// given the new one, to store for the next run. The access token that came with it is not used
    /// until `save` succeeds: calls fail with [`ErrorKind::Storage`], and later ones run `save` again.
    pub fn refresh_token<F>(
        client_id: impl Into<Secret>,
        refresh_token: impl Into<Secret>,
        save: impl Fn(Secret) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), HookError>> + Send + 'static,
    {
        let save: Save = Box::new(move |token| save(token).boxed());
        let refresh =
            Some(RefreshGrant { token: refresh_token.into().trimmed(), save, held_back: None });
        Self {
            client: Registration { id: client_id.into().trimmed(), secret: None },
            refresh,
            first: None,
        }
    }

    /// Sets the client's secret, which a refresh needs unless the client is a public one.
    pub fn client_secret(mut self, secret: impl Into<Secret>) -> Self {
        self.client.secret = Some(secret.into().trimmed());
        self
    }

    /// Begins with an access token that you have, rather than with a request for one.
    pub fn access_token(self, token: Token) -> Self {
        Self { first: Some(token), ..self }
    }

    async fn fetch(&mut self, client: &Client, credential: &str) -> Result<Token, Error> {
        let mut services = client.api().token_services.iter();
        let Some(service) = services.find(|service| service.credential == credential) else {
            let message = format!("the spec does not declare the {credential} as `oauth2`");
            return Err(Error::config(message));
        };
        let Some(grant) = &mut self.refresh else {
            return self.client.ask(client, service, None).await?.access_token;
        };
        if grant.held_back.is_none() {
            let issued = self.client.ask(client, service, Some(&grant.token)).await?;
            let Some(next) = issued.refresh_token.filter(|next| *next != grant.token) else {
                return issued.access_token;
            };
            grant.token = next;
            grant.held_back = Some(issued.access_token);
        }
        (grant.save)(grant.token.clone()).await.map_err(|cause| {
            Error::new(ErrorKind::Storage, "cannot save the new refresh token").with_source(cause)
        })?;
        grant.held_back.take().unwrap_or_else(|| Err(no_token()))
    }
}

impl Registration {
    async fn ask(
        &self,
        client: &Client,
        service: &'static TokenService,
        refresh_token: Option<&Secret>,
    ) -> Result<Issued, Error> {
        // Calls of every priority wait for it.
        let options = CallOptions::default().priority(Priority::High);
        let reply = client.request_token(self.draft(service, refresh_token), options);
        let reply = reply.await.map_err(explain)?;
        let fields: TokenReply = reply.json()?;
        let access_token = match (fields.access_token, fields.expires_in.and_then(lifetime)) {
            (Some(secret), Some(life)) => Ok(Token::new(secret).expires_in(life)),
            (Some(secret), None) => Ok(Token::new(secret)),
            (None, _) => Err(explain(reply.annotate(no_token()))),
        };
        let refresh_token = fields.refresh_token.filter(|token| !token.expose().is_empty());
        Ok(Issued { access_token, refresh_token })
    }

    fn draft(&self, service: &'static TokenService, refresh_token: Option<&Secret>) -> Draft {
        let mut draft = Draft::new(&service.endpoint);
        let mut form = form_urlencoded::Serializer::new(String::new());
        if let Some(token) = refresh_token {
            form.append_pair("grant_type", "refresh_token");
            form.append_pair("refresh_token", token.expose());
        } else {
            draft.retry = RetryClass::Idempotent;
            form.append_pair("grant_type", "client_credentials");
            if !service.scopes.is_empty() {
                form.append_pair("scope", &service.scopes.join(" "));
            }
            if let Some(audience) = service.audience {
                form.append_pair("audience", audience);
            }
        }
        match self.secret.as_ref().filter(|_| !service.secret_in_body) {
            Some(secret) => {
                let pair = [&self.id, secret].map(|text| {
                    form_urlencoded::byte_serialize(text.expose().as_bytes()).collect::<String>()
                });
                let pair = BASE64_STANDARD.encode(pair.join(":"));
                draft.header("authorization", &format!("Basic {pair}"));
            }
            None => {
                form.append_pair("client_id", self.id.expose());
                form.extend_pairs(self.secret.iter().map(|it| ("client_secret", it.expose())));
            }
        }
        for secret in self.secret.iter().chain(refresh_token) {
            draft.conceal(secret);
        }
        draft.payload = Payload::UrlEncoded(form.finish());
        draft
    }
}

fn no_token() -> Error {
    Error::new(ErrorKind::Decode, "the reply has no access token")
}

/// Zero is how some servers say that a token does not end.
fn lifetime(seconds: TextOrNumber) -> Option<Duration> {
    let life = Duration::try_from_secs_f64(seconds.into_text().parse().ok()?).ok()?;
    (!life.is_zero()).then_some(life)
}

/// A token service words its errors as the RFC says, whatever the API's are like.
fn explain(error: Error) -> Error {
    let refusal = error.body().and_then(|body| serde_json::from_slice(body).ok());
    let Some(Refusal { error: code, error_description }) = refusal else { return error };
    error.with(|error| {
        use ErrorKind::{Decode, Forbidden, Validation};
        if matches!(error.kind, Decode | Forbidden | Validation) {
            error.kind = ErrorKind::Unauthorized;
        }
        error.message = error_description.unwrap_or_else(|| "no token was issued".to_owned());
        error.code = Some(code);
    })
}

impl From<OAuth2> for TokenSource {
    fn from(mut grant: OAuth2) -> Self {
        // The program is one account in every process. A user is known by the first access token.
        let account = grant.refresh.is_none().then(|| grant.client.id.digest());
        let first = grant.first.take();
        let grant = Arc::new(tokio::sync::Mutex::new(grant));
        let fetch = move |client, credential| {
            let grant = Arc::clone(&grant);
            async move { grant.lock().await.fetch(&client, credential).await }.boxed()
        };
        Self::fetched(first, account, Box::new(fetch))
    }
}

impl fmt::Debug for OAuth2 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth2").finish_non_exhaustive()
    }
}
