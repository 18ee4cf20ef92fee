//! A successful reply.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde::de::{Deserialize, DeserializeSeed};

use crate::table::RetryClass;
use crate::{Error, ErrorKind, surrogates};

/// A reply with a 2xx status. Cloning it is cheap.
#[derive(Clone)]
pub struct Reply(Arc<Parts>);

struct Parts {
    operation: &'static str,
    class: RetryClass,
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    /// The body as it is decoded.
    mended: Bytes,
}

impl Reply {
    pub(crate) fn new(
        operation: &'static str,
        class: RetryClass,
        status: StatusCode,
        headers: HeaderMap,
        body: Bytes,
    ) -> Self {
        let mended = match surrogates::mend(&body) {
            Cow::Borrowed(_) => body.clone(),
            Cow::Owned(mended) => mended.into(),
        };
        Self(Arc::new(Parts { operation, class, status, headers, body, mended }))
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.0.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.0.headers
    }

    /// The body as it arrived.
    pub fn body(&self) -> &Bytes {
        &self.0.body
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

    /// Adds this reply's operation, status, headers and body to an error that was found in it.
    /// After a write, the error says that [it may have taken effect](Error::outcome_unknown).
    pub fn annotate(&self, error: Error) -> Error {
        error.in_operation(self.0.operation).with(|error| {
            error.outcome_unknown = self.0.class != RetryClass::Safe;
            error.status = Some(self.status());
            error.headers = Some(self.headers().clone());
            error.body = Some(self.body().clone());
        })
    }
}

pub(crate) fn decode<'de, S: DeserializeSeed<'de> + Clone>(
    json: &'de [u8],
    seed: S,
) -> Result<S::Value, Error> {
    let mismatch = |cause: &dyn fmt::Display| {
        Error::new(ErrorKind::Decode, format!("the reply has an unexpected shape: {cause}"))
    };
    // Checking the encoding once is faster than letting the parser check each string.
    let json = simdutf8::compat::from_utf8(json).map_err(|cause| mismatch(&cause))?;
    let json = if json.trim().is_empty() { "null" } else { json };

    let mut parser = serde_json::Deserializer::from_str(json);
    let value = seed.clone().deserialize(&mut parser);
    value.and_then(|value| parser.end().map(|()| value)).map_err(|cause| {
        // Tracking the path costs time, so it is done in a second pass, on failure only.
        let mut track = serde_path_to_error::Track::new();
        let mut parser = serde_json::Deserializer::from_str(json);
        let _ = seed.deserialize(serde_path_to_error::Deserializer::new(&mut parser, &mut track));
        mismatch(&cause).with(|error| error.json_path = Some(track.path().to_string()))
    })
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("operation", &self.0.operation)
            .field("status", &self.0.status)
            .field("length", &self.0.body.len())
            .finish_non_exhaustive()
    }
}
