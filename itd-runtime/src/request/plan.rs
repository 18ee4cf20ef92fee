//! What a call is to send, once its values and options have been checked.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Uri};
use uuid::Uuid;

use super::credentials;
use super::detour::Reach;
use super::draft::{Origin, Payload};
use super::generated::Ids;
use super::options::{Overrides, parse_header};
use crate::table::{Credential, Endpoint, Method, RetryClass};
use crate::{Attempt, Client, Draft, Error, ErrorKind, Secret};

/// The part of a call that is the same in every attempt. Many may be waiting, so it is small.
pub(crate) struct Plan {
    pub client: Client,
    pub endpoint: &'static Endpoint,
    pub origin: Origin,
    pub delivery: Delivery,
    pub method: Method,
    pub class: RetryClass,
    pub host: usize,
    pub uri: Uri,
    pub reach: Reach,
    /// How many redirects it has followed, if it follows any.
    pub redirects: Option<u8>,
    pub params: Box<[(&'static str, String)]>,
    /// The call's own headers. Of two with one name, the later counts.
    pub headers: Box<[(HeaderName, HeaderValue)]>,
    pub payload: Payload,
    pub ids: Ids,
    pub secrets: Box<[Secret]>,
    pub timeout: Duration,
}

/// How a successful reply is handed over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    Whole,
    Events,
    Download,
}

impl Plan {
    pub(super) fn new(client: &Client, draft: Draft, options: &Overrides) -> Result<Self, Error> {
        let (endpoint, config) = (draft.endpoint, client.config());
        if let Some(error) = draft.error.or_else(|| options.error.clone()) {
            return Err(error);
        }
        let host = client.host_of(endpoint)?;
        let separator = if draft.query.is_empty() { "" } else { "?" };
        let url = format!("{}{}{separator}{}", config.hosts[host], draft.path, draft.query);
        let uri = Uri::try_from(if draft.link.is_some() { "/".to_owned() } else { url })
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

        let mut plan = Self {
            client: credentials::caller(client, auth_of(client, endpoint, draft.origin), &headers),
            endpoint,
            origin: draft.origin,
            delivery: Delivery::Whole,
            method: draft.method,
            class: draft.retry,
            host,
            uri,
            reach: Reach::Home,
            redirects: endpoint.follows_redirects.then_some(0),
            params: draft.params.into(),
            headers: headers.into(),
            payload: draft.payload,
            ids: Ids::default(),
            secrets: draft.secrets.into(),
            timeout: options.timeout.or(endpoint.timeout).unwrap_or(config.timeout),
        };
        if let Some(link) = &draft.link {
            plan.take_link(link)?;
        }
        Ok(plan)
    }

    /// Finds out before any wait what would keep the request from leaving.
    pub(super) fn check_inputs(&mut self) -> Result<(), Error> {
        match &mut self.payload {
            Payload::Multipart(parts) => parts.check()?,
            Payload::File(file) => _ = file.check()?,
            _ => {}
        }
        credentials::check(self)?;
        match self.client.authenticator() {
            Some(_) => Ok(()),
            None => self.require(|_| false),
        }
    }

    /// Fails if a required credential is neither the call's own, nor the client's, nor found by `has`.
    pub(super) fn require(&self, has: impl Fn(&Credential) -> bool) -> Result<(), Error> {
        let is_missing = |c: &&Credential| {
            let is_held = || self.client.credential(c.name).is_some();
            c.required && !has(c) && !is_held() && !credentials::is_given(self, c)
        };
        match self.endpoint.auth.iter().find(is_missing).filter(|_| self.reach == Reach::Home) {
            Some(Credential { name, .. }) => {
                Err(Error::new(ErrorKind::Unauthorized, format!("the client has no {name}")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn header(&self, name: &str) -> Option<&HeaderValue> {
        self.headers.iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// A header by which the maker of a raw request has taken charge of the reply's format.
    pub(super) fn raw_header(&self, name: &str) -> Option<&HeaderValue> {
        let chosen = self.header(name).or_else(|| self.client.config().headers.get(name));
        chosen.filter(|_| self.origin == Origin::Raw)
    }

    pub(super) fn auth(&self) -> &'static [Credential] {
        match self.reach {
            Reach::Home => auth_of(&self.client, self.endpoint, self.origin),
            Reach::Paced | Reach::Abroad => &[],
        }
    }

    pub(super) fn as_attempt(&self, max_wait: Option<Duration>) -> Attempt<'_> {
        Attempt {
            client: &self.client,
            endpoint: self.endpoint,
            uri: &self.uri,
            on_default_host: self.host == 0,
            auth: self.auth(),
            headers: &self.headers,
            max_wait,
        }
    }

    /// Whether its reply may stand for that of an equal request. The spec cannot vouch for an
    /// unknown route, and files are not compared.
    pub(crate) fn is_cacheable(&self) -> bool {
        self.origin == Origin::Spec
            && !matches!(self.payload, Payload::Multipart(_) | Payload::File(_))
    }

    /// The body, unless it has files.
    pub(crate) fn plain_body(&self) -> Option<Bytes> {
        match &self.payload {
            Payload::Json(text) | Payload::Text(text) => Some(text.clone()),
            Payload::UrlEncoded(pairs) => Some(pairs.clone().into()),
            Payload::Empty | Payload::Multipart(_) | Payload::File(_) => None,
        }
    }
}

fn auth_of(client: &Client, endpoint: &Endpoint, origin: Origin) -> &'static [Credential] {
    match origin {
        Origin::Spec => endpoint.auth,
        Origin::Raw => client.api().credentials,
    }
}
