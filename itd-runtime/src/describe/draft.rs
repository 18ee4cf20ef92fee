//! A request as the typed layer fills it in.

use std::fmt;

use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::Link;
use super::multipart::{Multipart, Part};
use super::options::parse_header;
use crate::error::recognise;
use crate::table::{Endpoint, Method, RetryClass};
use crate::{Error, Secret, Upload};

/// What is escaped in a path segment: the same as by JavaScript's `encodeURIComponent`.
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// The values of one request. A wrong value is kept, and reported when the call is made.
#[derive(Clone)]
pub struct Draft {
    pub(crate) endpoint: &'static Endpoint,
    pub(crate) described_by: DescribedBy,
    pub(crate) method: Method,
    pub(crate) retry: RetryClass,
    pub(crate) path: String,
    /// The parameters of the path, escaped.
    pub(crate) params: Vec<(&'static str, String)>,
    pub(crate) query: String,
    pub(crate) link: Option<Link>,
    pub(crate) headers: Vec<(HeaderName, HeaderValue)>,
    pub(crate) payload: Payload,
    pub(crate) secrets: Vec<Secret>,
    pub(crate) error: Option<Error>,
}

/// Who says what a request is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DescribedBy {
    /// It is an operation of the spec.
    Spec,
    /// It is a raw request, or the download of a URL.
    Caller,
}

#[derive(Clone)]
pub(crate) enum Payload {
    Empty,
    Json(Bytes),
    Multipart(Multipart),
    UrlEncoded(String),
    Text(Bytes),
    File(Box<Upload>),
}

impl Draft {
    /// A request to `endpoint` with no values yet.
    pub fn new(endpoint: &'static Endpoint) -> Self {
        Self {
            endpoint,
            described_by: DescribedBy::Spec,
            method: endpoint.method,
            retry: endpoint.retry,
            path: endpoint.path.to_owned(),
            params: Vec::new(),
            query: String::new(),
            link: None,
            headers: Vec::new(),
            payload: Payload::Empty,
            secrets: Vec::new(),
            error: None,
        }
    }

    /// The operation.
    pub fn endpoint(&self) -> &'static Endpoint {
        self.endpoint
    }

    /// When it may be sent again. A raw request has a class of its own.
    #[doc(hidden)]
    pub fn retry_class(&self) -> RetryClass {
        self.retry
    }

    /// Fills `{name}` in the path. A blank value, `.` and `..` would name another route, and are
    /// refused.
    pub fn path_param(&mut self, name: &'static str, value: &str) {
        self.path_items(name, &[value.to_owned()]);
    }

    /// The same for a list. Only the commas between its items stay unescaped.
    pub(crate) fn path_items(&mut self, name: &'static str, items: &[String]) {
        if items.is_empty() || items.iter().any(|item| matches!(item.trim(), "" | "." | "..")) {
            self.fail(Error::invalid(format!("{name} cannot be blank, \".\" or \"..\"")));
        }
        let escaped = items.iter().map(|item| utf8_percent_encode(item, SEGMENT).to_string());
        let escaped = escaped.collect::<Vec<_>>().join(",");
        self.path = self.path.replace(&format!("{{{name}}}"), &escaped);
        self.params.push((name, escaped));
    }

    /// Adds a query parameter.
    pub fn query(&mut self, name: &str, value: &str) {
        url::form_urlencoded::Serializer::for_suffix(&mut self.query, 0).append_pair(name, value);
    }

    /// Sets a header.
    pub fn header(&mut self, name: &str, value: &str) {
        match parse_header(name, value) {
            Ok(header) => self.headers.push(header),
            Err(error) => self.fail(error),
        }
    }

    /// Sets a JSON body.
    pub fn json(&mut self, body: &(impl Serialize + ?Sized)) {
        match serde_json::to_vec(body) {
            Ok(json) => self.payload = Payload::Json(json.into_boxed_slice().into()),
            Err(cause) => self.fail(unwritable("the body", &cause)),
        }
    }

    /// Adds a file to a multipart body.
    pub fn file(&mut self, name: &str, file: Upload) {
        self.part(Part::file(name, file));
    }

    /// Adds a text field to a multipart body.
    pub fn text_part(&mut self, name: &str, value: &str) {
        self.part(Part::text(name, value));
    }

    /// Adds a JSON document to a multipart body.
    pub(crate) fn json_part(&mut self, name: &str, json: &str) {
        self.part(Part::json(name, json));
    }

    /// Keeps a secret of this request out of the error, should the server repeat it.
    pub fn conceal(&mut self, secret: &Secret) {
        self.secrets.push(secret.clone());
    }

    /// Completes a request whose body was written by hand, with a query that is sent as it is.
    #[doc(hidden)]
    pub fn finish_by_hand(&mut self, query: &str) {
        query.clone_into(&mut self.query);
        self.conceal_by_name();
    }

    /// Where no spec says which values are secrets, their names must.
    pub(crate) fn conceal_by_name(&mut self) {
        let json = if let Payload::Json(json) = &self.payload { &json[..] } else { &[] };
        self.secrets.extend(recognise::in_request(&self.query, json));
    }

    /// Makes the call fail with `error` before anything is sent. The first error stands.
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn part(&mut self, part: Part) {
        match &mut self.payload {
            Payload::Multipart(parts) => parts.push(part),
            payload => *payload = Payload::Multipart(Multipart::new(part)),
        }
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("operation", &self.endpoint.id).finish_non_exhaustive()
    }
}

/// The error for a value that refuses to become JSON.
pub(crate) fn unwritable(what: &str, cause: &serde_json::Error) -> Error {
    Error::invalid(format!("{what} cannot be sent: {cause}"))
}
