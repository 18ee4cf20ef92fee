//! A successful reply.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::{HeaderMap, StatusCode, Uri};
use serde::de::{Deserialize, DeserializeSeed};
use url::Url;

use super::Success;
use crate::describe::{Destination, Plan};
use crate::error::{GeneratedIds, Secrets};
use crate::table::RetryClass;
use crate::{Error, ErrorKind, bom, json, surrogates};

/// A reply with a 2xx status, or a 304 where the spec allows one. Cloning it is cheap.
#[derive(Clone)]
pub struct Reply(Arc<Parts>);

struct Parts {
    context: Context,
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    /// The body as it is decoded.
    mended: Bytes,
    /// The body as errors show it. Decoding may try and fail many times.
    concealed: OnceLock<Bytes>,
}

/// What a reply remembers of its call.
#[derive(Clone)]
struct Context {
    operation: &'static str,
    uri: Uri,
    destination: Destination,
    class: RetryClass,
    secrets: Secrets,
    ids: GeneratedIds,
}

impl Reply {
    pub(crate) fn new(plan: &Plan, success: Success) -> Self {
        let context = Context {
            operation: plan.endpoint.id,
            uri: plan.uri.clone(),
            destination: plan.destination,
            class: plan.retry_class,
            secrets: success.secrets,
            ids: plan.ids.clone(),
        };
        Self::from_parts(context, success.head.status, success.head.headers, success.body)
    }

    fn from_parts(context: Context, status: StatusCode, headers: HeaderMap, body: Bytes) -> Self {
        let mended = match surrogates::mend(bom::strip_bytes(&body)) {
            Cow::Borrowed(json) => body.slice_ref(json),
            Cow::Owned(mended) => mended.into(),
        };
        Self(Arc::new(Parts { context, status, headers, body, mended, concealed: OnceLock::new() }))
    }

    pub(crate) fn with_body(&self, body: Bytes) -> Self {
        Self::from_parts(self.0.context.clone(), self.status(), self.headers().clone(), body)
    }

    pub(super) fn operation(&self) -> &'static str {
        self.0.context.operation
    }

    /// Whether no redirect took its call to another origin.
    pub(crate) fn is_from_home(&self) -> bool {
        self.0.context.destination == Destination::Signed
    }

    /// Where a link in it leads, without the request's keys.
    pub(crate) fn resolve(&self, link: &str) -> Option<Url> {
        let Context { uri, secrets, .. } = &self.0.context;
        let mut url = Url::parse(&uri.to_string()).ok()?.join(link).ok()?;
        secrets.remove_keys(&mut url);
        Some(url)
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.0.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.0.headers
    }

    /// The body as the server wrote it, before any compression.
    pub fn body(&self) -> &Bytes {
        &self.0.body
    }

    /// A part of the body without the request's secrets, to be shown beside an error.
    pub(crate) fn conceal(&self, part: &str) -> String {
        self.0.context.secrets.conceal_text(part)
    }

    pub(crate) fn mended(&self) -> &[u8] {
        &self.0.mended
    }

    /// Decodes the body as JSON; an empty one counts as `null`, and half of a surrogate pair as
    /// U+FFFD.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`], with the path of the value that did not fit.
    pub fn json<'de, T: Deserialize<'de>>(&'de self) -> Result<T, Error> {
        self.decode(PhantomData)
    }

    /// Like [`json`](Self::json), for a type that needs a seed.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Decode`], with the path of the value that did not fit.
    pub fn decode<'de, S: DeserializeSeed<'de> + Clone>(
        &'de self,
        seed: S,
    ) -> Result<S::Value, Error> {
        decode(self.mended(), seed).map_err(|error| self.annotate(error))
    }

    /// Adds this reply's operation, status, headers and body to an error that was found in it,
    /// and masks the secrets of the request.
    /// After a write, the error says that [it may have taken effect](Error::outcome_unknown).
    pub fn annotate(&self, error: Error) -> Error {
        let Context { operation, class, secrets, .. } = &self.0.context;
        let error = error.in_operation(operation).with(|error| {
            error.outcome_unknown = *class != RetryClass::Safe;
            error.ids = self.0.context.ids.clone();
            error.status = Some(self.status());
            error.headers = Some(self.headers().clone());
        });
        let body = self.0.concealed.get_or_init(|| secrets.conceal_bytes(self.body()));
        secrets.conceal(error).with(|error| error.body = Some(body.clone()))
    }
}

pub(crate) fn decode<'de, S: DeserializeSeed<'de> + Clone>(
    json: &'de [u8],
    seed: S,
) -> Result<S::Value, Error> {
    json::read(text(json)?, seed).map_err(|misfit| {
        mismatch(&misfit.reason()).with(|error| error.json_path = Some(misfit.path()))
    })
}

fn text(json: &[u8]) -> Result<&str, Error> {
    // Checking the encoding once is faster than letting the parser check each string.
    let json = simdutf8::compat::from_utf8(json).map_err(|cause| mismatch(&cause))?;
    Ok(if json.trim().is_empty() { "null" } else { json })
}

fn mismatch(cause: &dyn fmt::Display) -> Error {
    Error::new(ErrorKind::Decode, format!("the reply has an unexpected shape: {cause}"))
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("operation", &self.0.context.operation)
            .field("status", &self.0.status)
            .field("length", &self.0.body.len())
            .finish_non_exhaustive()
    }
}
