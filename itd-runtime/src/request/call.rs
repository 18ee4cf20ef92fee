//! One call, from its first wait to its last attempt.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::attempt::Ended;
use super::draft::Payload;
use super::options::parse_header;
use super::raw::RAW;
use crate::client::Life;
use crate::limiter::{Limiter, Permit, RateLimitEvent, Route, Target, Turn};
use crate::table::{Credential, Endpoint, Method, RetryClass};
use crate::{
    Attempt, Body, CallOptions, Client, Draft, Error, Events, Reply, RetryOptions, Secret, time,
};

/// What a call was asked to do, and how it has fared so far. Many may be waiting, so it is small.
pub(crate) struct Call {
    pub(crate) client: Client,
    limiter: Arc<Limiter>,
    closed: CancellationToken,
    pub(crate) endpoint: &'static Endpoint,
    pub(super) method: Method,
    pub(crate) class: RetryClass,
    pub(super) host: usize,
    pub(crate) uri: Uri,
    pub(crate) params: Box<[(&'static str, String)]>,
    pub(crate) headers: Box<[(HeaderName, HeaderValue)]>,
    pub(super) payload: Payload,
    pub(super) secrets: Box<[Secret]>,
    bucket: Option<Box<str>>,
    pub(super) timeout: Duration,
    retry: RetryOptions,
    /// What is left of `max_wait`.
    pub(crate) patience: Option<Duration>,
    pub(crate) fresh: bool,
    pub(super) is_stream: bool,
    turn: Turn,
    pub(super) history: History,
}

#[derive(Default)]
pub(super) struct History {
    pub refusals: u32,
    pub stale: u8,
    failures: u32,
    recovered: bool,
    /// An attempt may have been carried out without our hearing of it.
    pub uncertain: bool,
    /// The last error reply.
    replied: Option<Error>,
}

/// A 2xx reply: its body is read, or for a stream still to be read.
pub(super) struct Success {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub rest: Body,
}

impl Call {
    pub(crate) fn new(client: &Client, draft: Draft, options: CallOptions) -> Result<Self, Error> {
        let endpoint = draft.endpoint;
        Self::check(client, draft, options).map_err(|error| error.in_operation(endpoint.id))
    }

    fn check(client: &Client, draft: Draft, options: CallOptions) -> Result<Self, Error> {
        let Life { limiter, closed } = client.life()?;
        let (endpoint, config, options) =
            (draft.endpoint, client.config(), options.into_overrides());
        if let Some(error) = draft.error.or(options.error) {
            return Err(error);
        }
        let host = client.host_of(endpoint)?;
        let separator = if draft.query.is_empty() { "" } else { "?" };
        let uri = Uri::try_from(format!(
            "{}{}{separator}{}",
            config.hosts[host], draft.path, draft.query
        ))
        .map_err(|cause| Error::invalid(format!("the path and query make no URL: {cause}")))?;

        let mut headers = Vec::new();
        for (name, value) in endpoint.headers {
            headers.push(parse_header(name, value)?);
        }
        if let Some(name) = endpoint.idempotency_key {
            headers.push(parse_header(name, &Uuid::new_v4().to_string())?);
        }
        headers.extend(draft.headers);
        headers.extend(options.headers.iter().map(|(name, value)| (name.clone(), value.clone())));

        let operation = (!std::ptr::eq(endpoint, &RAW)).then_some(endpoint.id);
        let bucket =
            options.bucket.or_else(|| limiter.custom_bucket(operation, draft.method, &draft.path));
        Ok(Self {
            client: client.clone(),
            turn: limiter.next_turn(),
            limiter,
            closed,
            endpoint,
            method: draft.method,
            class: draft.retry,
            host,
            uri,
            params: draft.params.into(),
            headers: headers.into(),
            payload: draft.payload,
            secrets: draft.secrets.into(),
            bucket: bucket.map(String::into_boxed_str),
            timeout: options.timeout.or(endpoint.timeout).unwrap_or(config.timeout),
            retry: options.retry.unwrap_or(config.retry),
            patience: options.max_wait.or(config.max_wait),
            fresh: options.fresh,
            is_stream: false,
            history: History::default(),
        })
    }

    pub(crate) async fn reply(mut self: Box<Self>) -> Result<Reply, Error> {
        match self.run().await {
            Ok(Success { status, headers, body, .. }) => {
                Ok(Reply::new(self.endpoint.id, self.class, status, headers, body))
            }
            Err(error) => Err(self.conclude(error)),
        }
    }

    pub(crate) async fn events(mut self: Box<Self>) -> Result<Events, Error> {
        self.is_stream = true;
        let Success { rest, .. } = self.run().await.map_err(|error| self.conclude(error))?;
        Ok(Events::new(self.endpoint.id, rest, self.timeout, self.closed))
    }

    pub(crate) fn json_body(&self) -> Option<&Bytes> {
        match &self.payload {
            Payload::Json(json) => Some(json),
            Payload::Empty | Payload::Multipart(_) => None,
        }
    }

    pub(crate) fn is_multipart(&self) -> bool {
        matches!(self.payload, Payload::Multipart(_))
    }

    pub(super) fn auth(&self) -> &'static [Credential] {
        if self.is_raw() { self.client.api().credentials } else { self.endpoint.auth }
    }

    pub(super) fn is_raw(&self) -> bool {
        std::ptr::eq(self.endpoint, &RAW)
    }

    pub(super) fn as_attempt(&self) -> Attempt<'_> {
        Attempt {
            client: &self.client,
            endpoint: self.endpoint,
            uri: &self.uri,
            on_default_host: self.host == 0,
            auth: self.auth(),
            headers: &self.headers,
            max_wait: self.patience,
        }
    }

    // All but the wait in the queue is boxed, to keep a waiting call small.
    async fn run(&mut self) -> Result<Success, Error> {
        self.check_inputs()?;
        loop {
            if let Some(authenticator) = self.client.authenticator() {
                authenticator.prepare(self.as_attempt()).await?;
            }
            let permit = self.wait_for_permit().await?;
            if let Some(success) = Box::pin(self.try_once(permit)).await? {
                return Ok(success);
            }
        }
    }

    async fn wait_for_permit(&mut self) -> Result<Permit, Error> {
        let since = Instant::now();
        let deadline = self.patience.map(|patience| time::after(since, patience));
        let mut permit =
            self.limiter.join(self.route()?, self.turn, self.endpoint.id, self.timeout, deadline);
        tokio::select! {
            biased;
            () = self.closed.cancelled() => return Err(Error::closed()),
            admitted = permit.admitted(deadline) => admitted?,
        }
        self.patience = self.patience.map(|left| left.saturating_sub(since.elapsed()));
        Ok(permit)
    }

    fn route(&self) -> Result<Route, Error> {
        self.limiter.route(&Target {
            client: &self.client,
            endpoint: self.endpoint,
            host: self.host,
            bucket: self.bucket.as_deref(),
            params: &self.params,
        })
    }

    /// Makes one attempt. `None` means that the call goes back into the queue.
    async fn try_once(&mut self, permit: Permit) -> Result<Option<Success>, Error> {
        let error = match self.attempt(permit).await? {
            Ended::Success(success) => return Ok(Some(success)),
            Ended::Stale => return Ok(None),
            Ended::Refused { error, repeat } => {
                self.history.refusals += 1;
                self.history.replied = Some(error.clone());
                return if repeat { Ok(None) } else { Err(error) };
            }
            Ended::Unauthorized { error, sent } => {
                self.history.replied = Some(error.clone());
                let first = !std::mem::replace(&mut self.history.recovered, true);
                return match self.client.authenticator().filter(|_| first) {
                    Some(auth) if auth.recover(self.as_attempt(), &sent).await? => Ok(None),
                    _ => Err(error),
                };
            }
            Ended::Failed(error) => error,
        };
        if error.status().is_some() {
            self.history.replied = Some(error.clone());
        }
        self.history.failures += 1;
        let pause = self.retry.pause(self.class, &error, self.history.failures);
        let Some(delay) = pause.filter(|&pause| self.patience.is_none_or(|left| pause <= left))
        else {
            return Err(error);
        };
        self.patience = self.patience.map(|left| left - delay);
        self.limiter.emit(&RateLimitEvent::Retry {
            operation: self.endpoint.id,
            attempt: self.history.failures + 1,
            delay,
            error: error.in_operation(self.endpoint.id),
        });
        let paused = self.closed.run_until_cancelled(tokio::time::sleep(delay)).await;
        paused.map(|()| None).ok_or_else(Error::closed)
    }

    /// Adds to the call's last error what its earlier attempts showed.
    fn conclude(&self, error: Error) -> Error {
        error.in_operation(self.endpoint.id).with(|error| {
            error.outcome_unknown = self.history.uncertain && self.class != RetryClass::Safe;
            if let Some(replied) = &self.history.replied
                && error.status.is_none()
            {
                error.status = replied.status();
                error.code = replied.code().map(str::to_owned);
            }
        })
    }
}
