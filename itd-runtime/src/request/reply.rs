//! A successful reply.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde::de::{Deserialize, DeserializeSeed};

use crate::{Error, ErrorKind};

/// A reply with a 2xx status. Cloning it is cheap.
#[derive(Clone)]
pub struct Reply(Arc<Parts>);

struct Parts {
    operation: &'static str,
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
}

impl Reply {
    pub(crate) fn new(
        operation: &'static str,
        status: StatusCode,
        headers: HeaderMap,
        body: Bytes,
    ) -> Self {
        Self(Arc::new(Parts { operation, status, headers, body }))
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

    /// Decodes the body as JSON; an empty one counts as `null`.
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
        decode(self.body(), seed).map_err(|error| self.annotate(error))
    }

    /// Adds this reply's operation, status, headers and body to an error that was found in it.
    pub fn annotate(&self, error: Error) -> Error {
        error.in_operation(self.0.operation).with(|error| {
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
