//! What one call may do differently from the client.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};

use super::{RetryOptions, Settings, WaitBudget};
use crate::{Error, Priority};

/// Options of a single call. A wrong value is reported when the call is awaited.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct CallOptions(Option<Box<Overrides>>);

/// Boxed, because most calls have none and many may be waiting.
#[derive(Debug, Clone, Default)]
pub(crate) struct Overrides {
    pub timeout: Option<Duration>,
    pub max_wait: Option<Duration>,
    /// Stands in for `max_wait` in the calls of one job.
    pub shared_budget: Option<WaitBudget>,
    pub bucket: Option<String>,
    pub cost: Option<u32>,
    pub priority: Option<Priority>,
    pub retry: Option<RetryOptions>,
    pub headers: HeaderMap,
    pub fresh: bool,
    pub error: Option<Error>,
}

impl Overrides {
    /// The time that a call with these options may wait.
    pub(crate) fn wait_budget(&self, settings: &Settings) -> WaitBudget {
        let own = || WaitBudget::new(self.max_wait.or(settings.max_wait));
        self.shared_budget.clone().unwrap_or_else(own)
    }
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

    /// Makes every call with these options take its waits from `budget`.
    #[doc(hidden)]
    pub fn within(self, budget: WaitBudget) -> Self {
        self.with(|options| options.shared_budget = Some(budget))
    }

    /// Without what describes one request alone: its counter, its body and its idempotency key.
    pub(crate) fn for_other_requests(self) -> Self {
        self.with(|options| {
            options.bucket = None;
            options.cost = None;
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

/// Gives a type the setters of [`CallOptions`]. The argument is the way to its field with them.
#[doc(hidden)]
#[macro_export]
macro_rules! call_option_setters {
    ($($field:ident).+) => {
        /// Replaces all the options.
        pub fn options(mut self, options: $crate::CallOptions) -> Self {
            self.$($field).+ = options;
            self
        }

        $crate::call_option_setters! { ($($field).+)
            /// How long one attempt may take, or a stream stay silent. Time in the queue does not
            /// count.
            timeout(timeout: ::std::time::Duration);
            /// How long it may wait in all. It fails as soon as it is known to need longer.
            max_wait(max_wait: ::std::time::Duration);
            /// Which of the waiting calls leaves first. The default is the client's.
            priority(priority: $crate::Priority);
            /// The bucket that it counts against, whatever the spec or a custom rule says.
            rate_limit_bucket(bucket: impl AsRef<str>);
            /// The units that it takes from its bucket, whatever the spec says.
            cost(units: u32);
            /// Ordinary retries. They never repeat a write that may have taken effect.
            retry(retry: $crate::RetryOptions);
            /// Sets a header, in place of any of that name that the client would send.
            header(name: &str, value: &str);
            /// Asks the server even if the read cache has the answer.
            fresh();
        }
    };
    ($fields:tt $($(#[$doc:meta])+ $name:ident $arguments:tt;)+) => {$(
        $crate::call_option_setters!(@one $fields $(#[$doc])+ $name $arguments);
    )+};
    (@one ($($field:ident).+) $(#[$doc:meta])+ $name:ident ($($argument:ident: $type:ty),*)) => {
        $(#[$doc])+
        pub fn $name(mut self, $($argument: $type),*) -> Self {
            self.$($field).+ = self.$($field).+.$name($($argument),*);
            self
        }
    };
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
