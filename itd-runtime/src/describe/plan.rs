//! What a call is to send, once its values and options have been checked.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode, Uri};
use uuid::Uuid;

use super::{DescribedBy, Destination, Draft, Overrides, Payload, Settings, parse_header};
use crate::error::GeneratedIds;
use crate::table::{Credential, Endpoint, Method, RetryClass, Socket};
use crate::{Error, Secret};

/// What each attempt of a call sends. Only a redirect changes it.
pub(crate) struct Plan {
    pub settings: Arc<Settings>,
    pub endpoint: &'static Endpoint,
    pub described_by: DescribedBy,
    pub delivery: Delivery,
    pub method: Method,
    pub retry_class: RetryClass,
    /// An index into the API's hosts.
    pub host: usize,
    pub uri: Uri,
    pub destination: Destination,
    /// Whether a server that is not the API's must have a public address.
    pub is_public_only: bool,
    /// How many redirects it has followed, if it follows any.
    pub redirects: Option<u8>,
    /// The call's own headers. Of two with one name, the later counts.
    pub headers: Vec<(HeaderName, HeaderValue)>,
    pub payload: Payload,
    pub ids: GeneratedIds,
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
    pub(crate) fn new(
        settings: &Arc<Settings>,
        draft: Draft,
        options: &Overrides,
    ) -> Result<Self, Error> {
        if let Some(error) = draft.error.as_ref().or(options.error.as_ref()) {
            return Err(error.clone());
        }
        let endpoint = draft.endpoint;
        let host = settings.host_of(endpoint)?;
        let mut plan = Self {
            settings: Arc::clone(settings),
            endpoint,
            described_by: draft.described_by,
            delivery: Delivery::Whole,
            method: draft.method,
            retry_class: draft.retry,
            host,
            uri: uri(&settings.hosts[host], &draft)?,
            destination: Destination::Signed,
            is_public_only: false,
            redirects: endpoint.follows_redirects.then_some(0),
            headers: own_headers(&draft, options)?,
            payload: draft.payload,
            ids: None,
            secrets: draft.secrets.into(),
            timeout: options.timeout.or(endpoint.timeout).unwrap_or(settings.timeout),
        };
        if let Some(link) = &draft.link {
            plan.take_link(link)?;
        }
        Ok(plan)
    }

    /// Fails before any wait if a file to send is missing.
    pub(crate) fn check_files(&mut self) -> Result<(), Error> {
        match &mut self.payload {
            Payload::Multipart(parts) => parts.check(),
            Payload::File(file) => file.check().map(drop),
            _ => Ok(()),
        }
    }

    /// The call's own header of this name.
    pub(crate) fn header(&self, name: &str) -> Option<&HeaderValue> {
        self.headers.iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// A header by which the maker of a raw request has taken charge of the reply's format.
    pub(crate) fn raw_header(&self, name: &str) -> Option<&HeaderValue> {
        let chosen = self.header(name).or_else(|| self.settings.headers.get(name));
        chosen.filter(|_| self.described_by == DescribedBy::Caller)
    }

    /// The credentials that it is to carry.
    pub(crate) fn auth(&self) -> &'static [Credential] {
        match (self.destination, self.described_by) {
            (Destination::Signed, DescribedBy::Spec) => self.endpoint.auth,
            (Destination::Signed, DescribedBy::Caller) => self.settings.api.credentials,
            (Destination::Unsigned | Destination::Foreign, _) => &[],
        }
    }

    /// The WebSocket that it opens, if it does.
    pub(crate) fn websocket(&self) -> Option<&'static Socket> {
        self.endpoint.socket.filter(|_| self.delivery == Delivery::Events)
    }

    /// Whether a reply with this status ends the call well.
    pub(crate) fn accepts(&self, status: StatusCode) -> bool {
        match status {
            StatusCode::NOT_MODIFIED => self.endpoint.not_modified,
            _ => status.is_success() && !self.is_not_ready(status),
        }
    }

    /// Whether a reply with this status only promises the answer.
    pub(crate) fn is_not_ready(&self, status: StatusCode) -> bool {
        status == StatusCode::ACCEPTED && self.endpoint.not_ready
    }

    /// Whether its reply may stand for that of an equal request. The spec cannot vouch for an
    /// unknown route, and files are not compared.
    pub(crate) fn is_cacheable(&self) -> bool {
        self.described_by == DescribedBy::Spec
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

fn uri(host: &str, draft: &Draft) -> Result<Uri, Error> {
    // The link replaces it, so the path may have been left unfilled.
    if draft.link.is_some() {
        return Ok(Uri::default());
    }
    let separator = if draft.query.is_empty() { "" } else { "?" };
    Uri::try_from(format!("{host}{}{separator}{}", draft.path, draft.query))
        .map_err(|cause| Error::invalid(format!("the path and query make no URL: {cause}")))
}

fn own_headers(
    draft: &Draft,
    options: &Overrides,
) -> Result<Vec<(HeaderName, HeaderValue)>, Error> {
    let mut headers = Vec::new();
    for (name, value) in draft.endpoint.headers {
        headers.push(parse_header(name, value)?);
    }
    if let Some(name) = draft.endpoint.idempotency_key {
        headers.push(parse_header(name, &Uuid::new_v4().to_string())?);
    }
    headers.extend_from_slice(&draft.headers);
    headers.extend(options.headers.iter().map(|(name, value)| (name.clone(), value.clone())));
    Ok(headers)
}
