//! The connections to a store: one for each call that is under way, which for one limiter is one.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use redis::{FromRedisValue, RedisError, RedisResult, RetryMethod, ScriptInvocation};
use tokio::runtime::{self, Handle};
use tokio::time::sleep;

use super::topology::{Connection, Topology};
use crate::{StoreError, lock};

/// Gateways forget an idle connection after some minutes without a word, and a command on it would
/// then wait for its timeout.
const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// How long a command tries new connections once its own has failed. A planned failover is over by
/// then, and the limiter's timeout is not.
const RECONNECT_TIME: Duration = Duration::from_secs(2);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Pool {
    pub topology: Topology,
    /// A connection comes back only after it has worked, so a broken or silent one is replaced.
    idle: Mutex<Vec<Idle>>,
    last_trip: Mutex<Option<Trip>>,
}

struct Idle {
    connection: Connection,
    /// Its socket is served by a task on this runtime, which may be standing still.
    runtime: runtime::Id,
    /// By the time of day, which goes on while the machine sleeps.
    since: SystemTime,
}

/// A script's way to the server and back, without the time to connect.
#[derive(Clone, Copy)]
pub(super) struct Trip {
    pub began: Instant,
    pub took: Duration,
}

impl Pool {
    pub(super) fn new(topology: Topology) -> Self {
        Self { topology, idle: Mutex::default(), last_trip: Mutex::default() }
    }

    pub(super) fn last_trip(&self) -> Option<Trip> {
        *lock(&self.last_trip)
    }

    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, StoreError> {
        let runtime = Handle::try_current()?.id();
        let result = match self.take(runtime) {
            None => self.run_on_new(runtime, script).await,
            Some(connection) => match self.run_on(connection, runtime, script).await {
                Err(error) if calls_for_reconnect(&error) => self.reconnect(runtime, script).await,
                result => result,
            },
        };
        result.map_err(|cause| format!("the quota store failed: {cause}").into())
    }

    /// Repeats a script on new connections until one reaches a primary. A swap that was carried
    /// out the first time meets a conflict.
    async fn reconnect<T: FromRedisValue>(
        &self,
        runtime: runtime::Id,
        script: &ScriptInvocation<'_>,
    ) -> RedisResult<T> {
        // They lead to the same server.
        lock(&self.idle).clear();
        let began = Instant::now();
        loop {
            match self.run_on_new(runtime, script).await {
                Err(_) if began.elapsed() < RECONNECT_TIME => sleep(RECONNECT_INTERVAL).await,
                result => return result,
            }
        }
    }

    fn take(&self, runtime: runtime::Id) -> Option<Connection> {
        let mut all = lock(&self.idle);
        all.retain(|idle| idle.since.elapsed().is_ok_and(|time| time < LONGEST_IDLE));
        all.retain(|idle| !idle.connection.is_outdated());
        let newest = all.iter().rposition(|idle| idle.runtime == runtime)?;
        Some(all.remove(newest).connection)
    }

    async fn run_on_new<T: FromRedisValue>(
        &self,
        runtime: runtime::Id,
        script: &ScriptInvocation<'_>,
    ) -> RedisResult<T> {
        let connection = self.topology.connect().await?;
        self.run_on(connection, runtime, script).await
    }

    async fn run_on<T: FromRedisValue>(
        &self,
        mut connection: Connection,
        runtime: runtime::Id,
        script: &ScriptInvocation<'_>,
    ) -> RedisResult<T> {
        let began = Instant::now();
        let result = connection.run(script).await?;
        *lock(&self.last_trip) = Some(Trip { began, took: began.elapsed() });
        lock(&self.idle).push(Idle { connection, runtime, since: SystemTime::now() });
        Ok(result)
    }
}

/// Whether the server has closed the connection, is no longer the primary, or is not ready yet.
fn calls_for_reconnect(error: &RedisError) -> bool {
    error.is_io_error() || !matches!(error.retry_method(), RetryMethod::NoRetry)
}
