//! A store for many machines: Redis or Valkey.
//!
//! Far from the server, a load and its swap are so far apart that most of a fleet's swaps would
//! fail. So a swap that fails is given a turn: a span of the server's time in which the others do
//! not write. A turn is no lock. It passes whether it is used or not, and the comparison alone
//! keeps the records right, so a process that knows nothing of turns can share them.

mod pool;
mod topology;

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, UNIX_EPOCH};

use redis::Script;

use self::pool::Pool;
use self::topology::Topology;
use super::{Change, Snapshot, Store, StoreFuture, Swap};
use crate::InvalidLimits;
use crate::time::millis;

/// A key of another type reads as missing, and is overwritten.
static LOAD: LazyLock<Script> =
    LazyLock::new(|| Script::new("return {redis.call('TIME'), redis.call('MGET', unpack(KEYS))}"));
static SWAP: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("swap.lua")));

/// Added to each turn, for the timer that starts it.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// One process that is slow must not hold the fleet up for long.
const LONGEST_TURN: Duration = Duration::from_secs(1);

/// Shares quota through Redis or Valkey. It goes by the server's clock, and every key expires.
#[derive(Clone)]
pub struct RedisStore {
    pool: Arc<Pool>,
    prefix: String,
}

impl RedisStore {
    /// A store at a URL of one of these forms. It connects on first use.
    ///
    /// - `redis://[user:password@]host[:port][/db]`
    /// - `redis+cluster://[user:password@]host:port[,…]`, with some of the cluster's nodes
    /// - `redis+sentinel://[user:password@]host:port[,…]/name[/db]`, with the sentinels and the name
    ///   of their primary. The login is the primary's. If the sentinels ask for one too, add
    ///   `?sentinel_username=…&sentinel_password=…`.
    ///
    /// With `rediss` in place of `redis`, every connection uses TLS.
    ///
    /// # Errors
    ///
    /// If the URL is of none of those forms.
    pub fn new(url: impl AsRef<str>) -> Result<Self, InvalidLimits> {
        let pool = Pool::new(Topology::parse(url.as_ref())?);
        Ok(Self { pool: Arc::new(pool), prefix: "quota:".to_owned() })
    }

    /// Sets what every key starts with: `quota:`.
    #[must_use]
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Trusts the authorities in this PEM text, in place of the system's.
    ///
    /// # Errors
    ///
    /// If the URL does not ask for TLS, or a certificate cannot be read.
    pub fn root_certificates(self, pem: impl Into<Vec<u8>>) -> Result<Self, InvalidLimits> {
        let topology = self.pool.topology.trusting(pem.into()).map_err(|cause| {
            InvalidLimits(format!("the store's root certificates cannot be used: {cause}"))
        })?;
        Ok(Self { pool: Arc::new(Pool::new(topology)), ..self })
    }

    /// What a key has in front of it on the server.
    fn namespace(&self) -> String {
        // A script may only use keys of one slot, and the first part in braces picks the slot.
        let tag = if self.pool.topology.is_cluster() { "{quota}" } else { "" };
        format!("{}{tag}", self.prefix)
    }
}

impl Store for RedisStore {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        Box::pin(async move {
            let namespace = self.namespace();
            let mut script = LOAD.prepare_invoke();
            for key in keys {
                script.key(format!("{namespace}{key}"));
            }
            let ((seconds, micros), values): ((u32, u32), _) = self.pool.run(&script).await?;
            let now = Duration::from_secs(seconds.into()) + Duration::from_micros(micros.into());
            Ok(Snapshot::new(UNIX_EPOCH + now, values))
        })
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        Box::pin(async move {
            if changes.is_empty() {
                return Ok(Swap::Done);
            }
            // The turn must hold all from a load's arrival to its swap's, and a quarter more for jitter.
            let trip = self.pool.last_trip();
            let needed = trip.map_or(Duration::ZERO, |trip| trip.began.elapsed()).min(LONGEST_TURN);
            let turn = (needed + needed / 4 + TIMER_SLACK).min(LONGEST_TURN);
            let round_trip = trip.map_or(Duration::ZERO, |trip| trip.took).min(turn);

            let namespace = self.namespace();
            let mut script = SWAP.prepare_invoke();
            script.arg(has_turn).arg(millis(turn)).arg(millis(round_trip));
            for Change { key, old, new, lifetime } in changes {
                script.key(format!("{namespace}{key}"));
                script.arg(old.as_deref().unwrap_or_default()).arg(new);
                script.arg(millis(*lifetime).max(1));
            }
            for Change { key, .. } in changes {
                script.key(format!("{namespace}turn|{key}"));
            }
            Ok(match self.pool.run(&script).await? {
                0 => Swap::Done,
                wait => Swap::Conflict { retry_after: Duration::from_millis(wait) },
            })
        })
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
