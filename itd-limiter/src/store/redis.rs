//! A store for many machines: Redis or Valkey.

use std::fmt;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, FromRedisValue, Script, ScriptInvocation};

use super::{Change, Snapshot, Store, StoreFuture, Swap};
use crate::time::millis;
use crate::{StoreError, lock};

/// A key of another type reads as missing, and is overwritten.
static LOAD: LazyLock<Script> =
    LazyLock::new(|| Script::new("return {redis.call('TIME'), redis.call('MGET', unpack(KEYS))}"));

/// Each key has three arguments: its old value or '', its new value and its lifetime.
static SWAP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "for i, value in ipairs(redis.call('MGET', unpack(KEYS))) do
            if (value or '') ~= ARGV[3 * i - 2] then return 0 end
        end
        for i, key in ipairs(KEYS) do
            redis.call('SET', key, ARGV[3 * i - 1], 'PX', ARGV[3 * i])
        end
        return 1",
    )
});

/// Shares quota through Redis or Valkey. It goes by the server's clock, and every key expires.
#[derive(Clone)]
pub struct RedisStore {
    client: redis::Client,
    prefix: String,
    connection: Arc<Mutex<Option<MultiplexedConnection>>>,
}

impl RedisStore {
    /// A store at `redis://[user:password@]host[:port][/db]`. It connects on first use.
    ///
    /// # Errors
    ///
    /// If the URL is not of that form.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        // The parser's own error may show the password.
        let client = redis::Client::open(url).map_err(|_| {
            StoreError::from(
                "the store's URL is not of the form redis://[user:password@]host[:port][/db]",
            )
        })?;
        Ok(Self { client, prefix: "quota:".to_owned(), connection: Arc::default() })
    }

    /// Sets what every key starts with: `quota:`.
    #[must_use]
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, StoreError> {
        let failed = |cause| StoreError::from(format!("the quota store failed: {cause}"));
        // It is put back only after it has worked, so a broken or silent one is replaced.
        let idle = lock(&self.connection).take();
        let mut connection = match idle {
            Some(connection) => connection,
            // The limiter has a timeout of its own.
            None => {
                let config = AsyncConnectionConfig::new()
                    .set_connection_timeout(None)
                    .set_response_timeout(None);
                self.client
                    .get_multiplexed_async_connection_with_config(&config)
                    .await
                    .map_err(failed)?
            }
        };
        let result = script.invoke_async(&mut connection).await.map_err(failed)?;
        *lock(&self.connection) = Some(connection);
        Ok(result)
    }
}

impl Store for RedisStore {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        Box::pin(async move {
            let mut script = LOAD.prepare_invoke();
            for key in keys {
                script.key(format!("{}{key}", self.prefix));
            }
            let ((seconds, micros), values): ((u32, u32), _) = self.run(&script).await?;
            let now = Duration::from_secs(seconds.into()) + Duration::from_micros(micros.into());
            Ok(Snapshot::new(UNIX_EPOCH + now, values))
        })
    }

    fn swap<'a>(&'a self, changes: &'a [Change], _: bool) -> StoreFuture<'a, Swap> {
        Box::pin(async move {
            let mut script = SWAP.prepare_invoke();
            for Change { key, old, new, lifetime } in changes {
                script.key(format!("{}{key}", self.prefix));
                script
                    .arg(old.as_deref().unwrap_or_default())
                    .arg(new)
                    .arg(millis(*lifetime).max(1));
            }
            Ok(if self.run(&script).await? {
                Swap::Done
            } else {
                Swap::Conflict { retry_after: Duration::ZERO }
            })
        })
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
