//! The one error type.

mod body;
mod frameworks;
mod kind;
mod limiter;
pub(crate) mod recognise;
mod secrets;
mod shape;
mod spelling;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::body::ErrorBody;
pub use self::body::FieldError;
pub use self::kind::ErrorKind;
pub(crate) use self::secrets::Secrets;
pub use self::shape::ErrorShape;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The value of each field of a call that the client makes ids for. There are none until its first
/// attempt.
pub(crate) type GeneratedIds = Option<Arc<[(&'static str, Value)]>>;

/// Why a call failed. `Display` and `Debug` hold no secret and no control character.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
pub(crate) struct Details {
    pub kind: ErrorKind,
    pub message: String,
    pub operation: Option<&'static str>,
    pub status: Option<StatusCode>,
    pub code: Option<String>,
    pub field_errors: Vec<FieldError>,
    pub wait: Option<Duration>,
    pub json_path: Option<String>,
    pub outcome_unknown: bool,
    pub items_done: usize,
    pub ids: GeneratedIds,
    pub headers: Option<HeaderMap>,
    pub body: Option<Bytes>,
    pub source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error that no reply caused.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details {
            kind,
            message: message.into(),
            operation: None,
            status: None,
            code: None,
            field_errors: Vec::new(),
            wait: None,
            json_path: None,
            outcome_unknown: false,
            items_done: 0,
            ids: None,
            headers: None,
            body: None,
            source: None,
        }))
    }

    /// The same error with its underlying cause.
    #[must_use]
    pub fn with_source(self, source: impl Into<BoxError>) -> Self {
        self.with(|error| error.source = Some(source.into().into()))
    }

    /// The same error in another class, for code that knows more than the status tells.
    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Self {
        self.with(|error| error.kind = kind)
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client was closed")
    }

    /// Names the operation, unless the error comes from another, such as a token refresh.
    pub(crate) fn in_operation(self, id: &'static str) -> Self {
        self.with(|error| error.operation = error.operation.or(Some(id)))
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What happened, in the server's words if it gave any.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The id of the operation that failed.
    pub fn operation(&self) -> Option<&'static str> {
        self.0.operation
    }

    /// The status of the call's last reply, or of the reply that made it wait too long.
    pub fn status(&self) -> Option<StatusCode> {
        self.0.status
    }

    /// The server's error code, such as `NOT_FOUND`.
    pub fn code(&self) -> Option<&str> {
        self.0.code.as_deref()
    }

    /// What the server had against single fields.
    pub fn field_errors(&self) -> &[FieldError] {
        &self.0.field_errors
    }

    /// How long the server asked to wait, or how long the call would have waited.
    pub fn wait(&self) -> Option<Duration> {
        self.0.wait
    }

    /// Where in the reply decoding failed, such as `data.posts[3].id`.
    pub fn json_path(&self) -> Option<&str> {
        self.0.json_path.as_deref()
    }

    /// Whether this was a write that may have taken effect, wholly or [in part](Self::items_done).
    /// Look before sending it again.
    pub fn outcome_unknown(&self) -> bool {
        self.0.outcome_unknown || self.0.items_done > 0
    }

    /// For a list that is sent in parts, how many of its first items the server had taken before
    /// the failure. Only the rest need sending again.
    pub fn items_done(&self) -> usize {
        self.0.items_done
    }

    /// What was sent in the generated field with this wire name, whether the client made it or the
    /// caller gave it. After an [unknown outcome](Self::outcome_unknown), use it to look for what
    /// the call made, or to send the same id again.
    ///
    /// `T` is the field's type: a string or an id, or a map of them. `None` if the call failed
    /// before its first attempt, or has no such field of that type.
    pub fn generated<T: DeserializeOwned>(&self, field: &str) -> Option<T> {
        let (_, value) = self.ids().find(|(name, _)| *name == field)?;
        T::deserialize(value).ok()
    }

    /// The fields for which [`generated`](Self::generated) has a value.
    pub fn generated_fields(&self) -> impl Iterator<Item = &'static str> {
        self.ids().map(|(name, _)| *name)
    }

    fn ids(&self) -> impl Iterator<Item = &(&'static str, Value)> {
        self.0.ids.iter().flat_map(|ids| ids.iter())
    }

    /// The reply's headers.
    pub fn headers(&self) -> Option<&HeaderMap> {
        self.0.headers.as_ref()
    }

    /// The reply's body, with the request's secrets masked. Neither `Display` nor `Debug` shows it.
    pub fn body(&self) -> Option<&[u8]> {
        self.0.body.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(operation) = self.operation() {
            write!(f, "{operation}: ")?;
        }
        write!(f, "{}", Printable(self.message()))?;
        match (self.status(), self.code()) {
            (Some(status), Some(code)) => write!(f, " ({} {})", status.as_u16(), Printable(code))?,
            (Some(status), None) => write!(f, " ({})", status.as_u16())?,
            (None, _) => {}
        }
        let complaints = self.field_errors().iter().map(FieldError::to_string);
        for complaint in complaints.filter(|complaint| !self.message().contains(complaint)) {
            write!(f, "; {}", Printable(&complaint))?;
        }
        if let Some(path) = self.json_path() {
            write!(f, "; at {}", Printable(path))?;
        }
        if let Some(wait) = self.wait() {
            write!(f, "; the wait is {:.1} s", wait.as_secs_f64())?;
        }
        if self.items_done() > 0 {
            write!(f, "; the first {} items had been carried out", self.items_done())?;
        }
        if self.0.outcome_unknown {
            f.write_str("; the outcome is unknown: the server may have carried it out")?;
            for (field, value) in self.ids() {
                write!(f, "; {field} was {}", Printable(&value.to_string()))?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("Error");
        debug.field("kind", &self.kind()).field("message", &self.to_string());
        if let Some(source) = &self.0.source {
            debug.field("source", source);
        }
        debug.finish_non_exhaustive()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

/// A server's text, made safe for a terminal or a log line.
struct Printable<'a>(&'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.replace(char::is_control, " "))
    }
}
