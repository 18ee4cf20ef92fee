//! What one call asks of the limiter.

use std::borrow::Cow;
use std::time::Duration;

use super::{Amount, DEFAULT_BUCKET, Priority, Turn};

/// A name, which is most often a literal and then costs no allocation.
pub(crate) type Name = Cow<'static, str>;

/// What one call is charged to, and how it waits.
#[derive(Debug, Clone)]
#[must_use]
pub struct Charge {
    pub(crate) bucket: Name,
    pub(crate) amount: Amount,
    pub(crate) also: Vec<(Name, Amount)>,
    pub(crate) host: Option<Name>,
    pub(crate) operation: Name,
    pub(crate) ceilings: Vec<Name>,
    pub(crate) account: String,
    pub(crate) credentials: Vec<(Name, String)>,
    pub(crate) params: Vec<(Name, String)>,
    pub(crate) headers: Vec<(Name, String)>,
    pub(crate) key: Option<String>,
    pub(crate) priority: Priority,
    pub(crate) max_wait: Option<Duration>,
    pub(crate) timeout: Duration,
    pub(crate) turn: Option<Turn>,
}

impl Default for Charge {
    /// One unit of the bucket `default`.
    fn default() -> Self {
        Self::bucket(DEFAULT_BUCKET)
    }
}

impl Charge {
    /// One unit of this bucket. A name that the limits lack gets a counter of its own, with the
    /// limit of `default` or else the smallest.
    pub fn bucket(name: impl Into<Cow<'static, str>>) -> Self {
        Self {
            bucket: name.into(),
            amount: Amount::exactly(1),
            also: Vec::new(),
            host: None,
            operation: Name::default(),
            ceilings: Vec::new(),
            account: String::new(),
            credentials: Vec::new(),
            params: Vec::new(),
            headers: Vec::new(),
            key: None,
            priority: Priority::Normal,
            max_wait: None,
            timeout: Duration::from_secs(30),
            turn: None,
        }
    }

    /// The same charge to another bucket.
    pub fn in_bucket(self, name: impl Into<Cow<'static, str>>) -> Self {
        Self { bucket: name.into(), ..self }
    }

    /// One unit of another limiter's `default`, for a call that waits as this one does.
    #[doc(hidden)]
    pub fn for_another_server(self) -> Self {
        let Self { operation, max_wait, timeout, turn, .. } = self;
        Self { operation, max_wait, timeout, turn, ..Self::default() }
    }

    /// The units that the call takes from its bucket. The default, and the least, is 1.
    pub fn cost(self, units: u32) -> Self {
        Self { amount: Amount { units: units.max(1), likeness: None, ..self.amount }, ..self }
    }

    /// Takes these units from another declared bucket too, such as one of tokens beside one of
    /// requests. The call leaves when all its buckets have room.
    pub fn also(mut self, bucket: impl Into<Cow<'static, str>>, units: u32) -> Self {
        let bucket = bucket.into();
        self.also.retain(|(other, _)| *other != bucket);
        self.also.push((bucket, Amount::exactly(units)));
        self
    }

    /// Gives each of its buckets a counter for each key, such as a user's id.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Which of the waiting calls leaves first.
    pub fn priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// How long one [`acquire`](crate::Limiter::acquire) may wait. It fails as soon as it is known
    /// to need longer. The time that a store takes to answer, 6 s at most, does not count.
    pub fn max_wait(self, max_wait: Duration) -> Self {
        Self { max_wait: Some(max_wait), ..self }
    }

    /// How long the request may take; after that its reply is not expected. The default is 30 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The host, if it is not the first.
    pub fn host(self, name: impl Into<Cow<'static, str>>) -> Self {
        Self { host: Some(name.into()), ..self }
    }

    /// Names the operation in events. Operations of one bucket whose replies report different
    /// limits get different counters.
    pub fn operation(self, name: impl Into<Cow<'static, str>>) -> Self {
        Self { operation: name.into(), ..self }
    }

    /// Adds a ceiling to those that cover the whole host.
    pub fn ceiling(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.ceilings.push(name.into());
        self
    }

    /// Whose account ceilings the call is under. The id is stored and shown, so it must be no secret.
    pub fn account(self, id: impl Into<String>) -> Self {
        Self { account: id.into(), ..self }
    }

    /// Identifies a credential that buckets are counted [`per`](field@crate::Bucket::per). The id is
    /// stored and shown, so give a digest of the secret.
    pub fn credential(mut self, name: impl Into<Cow<'static, str>>, id: impl Into<String>) -> Self {
        self.credentials.push((name.into(), id.into()));
        self
    }

    /// Gives the value of a parameter that buckets are counted [`per`](field@crate::Bucket::per).
    pub fn param(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<String>) -> Self {
        self.params.push((name.into(), value.into()));
        self
    }

    /// Gives the value of a request header that buckets are counted [`per`](field@crate::Bucket::per).
    /// It is stored and shown, so it must be no secret.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_ascii_lowercase().into(), value.into()));
        self
    }

    /// The place of an earlier attempt. By default a call joins the end of its queue.
    pub fn turn(self, turn: Turn) -> Self {
        Self { turn: Some(turn), ..self }
    }
}
