//! What the user declares: an API's limits, how to keep to them, and what one call is charged.

/// Defines a setter for each field; `=> path` wraps the argument.
macro_rules! setters {
    ($($field:ident: $type:ty $(=> $wrap:path)?),* $(,)?) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        pub fn $field(mut self, $field: $type) -> Self {
            self.$field = $($wrap)?($field.into());
            self
        }
    )*};
}

/// Defines a setter for each field that is a list of names or places.
macro_rules! list_setters {
    ($($field:ident),*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        pub fn $field<'a>(mut self, $field: impl IntoIterator<Item = &'a str>) -> Self {
            self.$field = $field.into_iter().map(str::to_owned).collect();
            self
        }
    )*};
}

mod arguments;
mod bucket;
mod charge;
mod check;
mod cost;
mod errors;
mod names;
mod options;
mod pattern;
mod route;
mod router;
mod signals;
mod turn;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::arguments::Arguments;
pub use self::bucket::{Bucket, Ceiling, KeyPart, Rate, Scope};
pub use self::charge::Charge;
pub(crate) use self::charge::Name;
pub use self::check::InvalidLimits;
pub(crate) use self::check::{check, unknown};
pub(crate) use self::cost::Amount;
pub use self::cost::Cost;
pub use self::errors::{ErrorCase, ErrorPlaces};
pub use self::names::{Counting, Pacing, Priority, UnknownName};
pub use self::options::{BucketContext, BucketOverride, Options};
pub use self::route::Route;
pub use self::router::Router;
pub use self::signals::{
    CountSources, RefusalRule, RefusalScope, ScopeHeader, Signals, TimeHeader, TimeUnit,
};
pub use self::turn::Turn;
pub(crate) use self::turn::{PastRefusal, Replies};

/// The bucket of every call that names no other.
pub const DEFAULT_BUCKET: &str = "default";
/// The name of the one host of an API that lists none.
pub(crate) const DEFAULT_HOST: &str = "api";

/// The facts of an API's rate limits. Their serde form is read only by the release that wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Limits {
    /// The API's name. Limiters with the same name and hosts share quota through a store.
    pub name: String,
    /// The servers; the first is the default. An API with one server need not list it.
    pub hosts: Vec<Host>,
    /// The buckets: at least one.
    pub buckets: Vec<Bucket>,
    /// The limits that no header shows.
    pub ceilings: Vec<Ceiling>,
    /// What each method and path is charged.
    pub routes: Vec<Route>,
    /// The window of a bucket that names no other. The default is 60 s.
    pub window: Duration,
    /// The most requests in flight to one host. By default only quota sets the pace, up to 500.
    pub concurrency: Option<u32>,
    /// The pause after each of a call's refusals in a row; after the last, the call fails. The
    /// default is 1, 5, 30, 60 and 90 s.
    pub retry_delays: Vec<Duration>,
    /// How calls are spread over time. The default is [`Pacing::Adaptive`].
    pub pacing: Pacing,
    /// How the server counts, if that is known.
    pub counting: Option<Counting>,
    /// How the server reports quota and refusals, where it does not follow common practice.
    pub signals: Signals,
}

impl Limits {
    /// An API with no buckets yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            hosts: Vec::new(),
            buckets: Vec::new(),
            ceilings: Vec::new(),
            routes: Vec::new(),
            window: Duration::from_secs(60),
            concurrency: None,
            retry_delays: [1, 5, 30, 60, 90].map(Duration::from_secs).into(),
            pacing: Pacing::Adaptive,
            counting: None,
            signals: Signals::default(),
        }
    }

    /// Adds a host.
    pub fn host(mut self, host: Host) -> Self {
        self.hosts.push(host);
        self
    }

    /// Adds a bucket.
    pub fn bucket(mut self, bucket: Bucket) -> Self {
        self.buckets.push(bucket);
        self
    }

    /// Adds a ceiling.
    pub fn ceiling(mut self, ceiling: Ceiling) -> Self {
        self.ceilings.push(ceiling);
        self
    }

    /// Adds a route.
    pub fn route(mut self, route: Route) -> Self {
        self.routes.push(route);
        self
    }

    setters! {
        window: Duration,
        concurrency: u32 => Some,
        retry_delays: impl Into<Vec<Duration>>,
        pacing: Pacing,
        counting: Counting => Some,
        signals: Signals,
    }

    /// The bucket of this name.
    #[doc(hidden)]
    pub fn find_bucket(&self, name: &str) -> Option<&Bucket> {
        self.buckets.iter().find(|bucket| bucket.name == name)
    }
}

/// A server, with queues and quota of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
#[non_exhaustive]
pub struct Host {
    /// What charges, routes and ceilings call it.
    pub name: String,
    /// Where it is. It keeps a test server's quota apart from the real one's.
    pub url: String,
    /// Whether to read the limit headers of its replies. The default is yes.
    pub limit_headers: bool,
}

impl Host {
    /// A host whose limit headers are read.
    pub fn new(name: impl Into<String>, url: impl Into<String>) -> Self {
        Self { name: name.into(), url: url.into(), limit_headers: true }
    }

    setters! { limit_headers: bool }
}
