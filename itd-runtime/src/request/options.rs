//! What one call may do differently from the client.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};

use crate::{Error, Priority, RetryOptions};

/// Options of a single call. A wrong value is reported when the call is awaited.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct CallOptions(Option<Box<Overrides>>);

/// Boxed, because most calls have none and many may be waiting.
#[derive(Debug, Clone, Default)]
pub(crate) struct Overrides {
    pub timeout: Option<Duration>,
    pub max_wait: Option<Duration>,
    pub bucket: Option<String>,
    pub cost: Option<u32>,
    pub priority: Option<Priority>,
    pub retry: Option<RetryOptions>,
    pub headers: HeaderMap,
    pub fresh: bool,
    pub error: Option<Error>,
}

impl CallOptions {
    /// How long one attempt may take, or a stream stay silent. Time in the queue does not count.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|options| options.timeout = Some(timeout))
    }

    /// How long the call may wait in all. It fails as soon as it is known to need longer.
    pub fn max_wait(self, max_wait: Duration) -> Self {
        self.with(|options| options.max_wait = Some(max_wait))
    }

    /// The bucket that the call counts against, whatever the spec or a custom rule says.
    pub fn rate_limit_bucket(self, bucket: impl AsRef<str>) -> Self {
        self.with(|options| options.bucket = Some(bucket.as_ref().to_owned()))
    }

    /// The units that each request of the call takes from its bucket, whatever the spec says. It
    /// takes at least one, and fails at once if the bucket never holds so many.
    pub fn cost(self, units: u32) -> Self {
        self.with(|options| options.cost = Some(units))
    }

    /// Which of the waiting calls leaves first. The default is the client's.
    pub fn priority(self, priority: Priority) -> Self {
        self.with(|options| options.priority = Some(priority))
    }

    /// Ordinary retries. An operation that is unsafe to repeat gets them only while its request
    /// was certainly not processed.
    pub fn retry(self, retry: RetryOptions) -> Self {
        self.with(|options| options.retry = Some(retry))
    }

    /// Sets a header, in place of any of that name that the client would send.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with(|options| match parse_header(name, value) {
            Ok((name, value)) => drop(options.headers.insert(name, value)),
            Err(error) => options.error = Some(error),
        })
    }

    /// Asks the server even if the read cache has the answer, which the reply then replaces.
    pub fn fresh(self) -> Self {
        self.with(|options| options.fresh = true)
    }

    /// Without what describes one request alone: its counter, its body and its idempotency key.
    pub(super) fn for_other_requests(self) -> Self {
        self.with(|options| {
            (options.bucket, options.cost) = (None, None);
            let is_own =
                |name: &str| name.starts_with("content-") || name.ends_with("idempotency-key");
            let others = options.headers.iter().filter(|(name, _)| !is_own(name.as_str()));
            options.headers = others.map(|(name, value)| (name.clone(), value.clone())).collect();
        })
    }

    fn with(mut self, change: impl FnOnce(&mut Overrides)) -> Self {
        change(self.0.get_or_insert_default());
        self
    }

    pub(crate) fn into_overrides(self) -> Overrides {
        self.0.map(|overrides| *overrides).unwrap_or_default()
    }
}

/// Any header may hold a secret, so its value shows in neither this error nor `Debug`.
pub(crate) fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Error> {
    let name = HeaderName::try_from(name)
        .map_err(|_| Error::invalid(format!("{name:?} is not a header name")))?;
    let mut value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| {
        Error::invalid(format!("the value for the header {name} has a control character"))
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}
