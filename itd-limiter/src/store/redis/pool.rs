//! The connections to one server: one for each call that is under way, which for one limiter is one.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, FromRedisValue, RedisResult,
    ScriptInvocation,
};
use tokio::runtime::{self, Handle};

use super::{LOAD, SWAP};
use crate::{StoreError, lock};

/// Gateways forget an idle connection after some minutes without a word, and a command on it would
/// then wait for its timeout.
const LONGEST_IDLE: Duration = Duration::from_secs(60);

pub(super) struct Pool {
    client: Client,
    /// A connection comes back only after it has worked, so a broken or silent one is replaced.
    idle: Mutex<Vec<Idle>>,
    last_trip: Mutex<Option<Trip>>,
}

struct Idle {
    connection: MultiplexedConnection,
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
    pub(super) fn new(client: Client) -> Self {
        Self { client, idle: Mutex::default(), last_trip: Mutex::default() }
    }

    pub(super) fn server(&self) -> &ConnectionInfo {
        self.client.get_connection_info()
    }

    pub(super) fn last_trip(&self) -> Option<Trip> {
        *lock(&self.last_trip)
    }

    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &ScriptInvocation<'_>,
    ) -> Result<T, StoreError> {
        let failed = |cause| StoreError::from(format!("the quota store failed: {cause}"));
        let runtime = Handle::try_current()?.id();
        if let Some(connection) = self.take(runtime) {
            match self.run_on(connection, runtime, script).await {
                // The server closed it. A swap that it did carry out meets a conflict the second time.
                Err(error) if error.is_io_error() || error.is_unrecoverable_error() => {}
                result => return result.map_err(failed),
            }
        }
        let connection = self.connect().await.map_err(failed)?;
        self.run_on(connection, runtime, script).await.map_err(failed)
    }

    fn take(&self, runtime: runtime::Id) -> Option<MultiplexedConnection> {
        let mut all = lock(&self.idle);
        all.retain(|idle| idle.since.elapsed().is_ok_and(|time| time < LONGEST_IDLE));
        let newest = all.iter().rposition(|idle| idle.runtime == runtime)?;
        Some(all.remove(newest).connection)
    }

    async fn run_on<T: FromRedisValue>(
        &self,
        mut connection: MultiplexedConnection,
        runtime: runtime::Id,
        script: &ScriptInvocation<'_>,
    ) -> RedisResult<T> {
        let began = Instant::now();
        let result = script.invoke_async(&mut connection).await?;
        *lock(&self.last_trip) = Some(Trip { began, took: began.elapsed() });
        lock(&self.idle).push(Idle { connection, runtime, since: SystemTime::now() });
        Ok(result)
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        if matches!(self.server().addr(), ConnectionAddr::TcpTls { .. }) {
            // Left to choose, rustls panics in a program that has two providers. This is reqwest's,
            // and one that the program has installed stays.
            _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        // The limiter has a timeout of its own.
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let mut connection =
            self.client.get_multiplexed_async_connection_with_config(&config).await?;
        // Loaded on first use, a script would take three round trips, and be measured as one.
        redis::pipe().load_script(&LOAD).load_script(&SWAP).exec_async(&mut connection).await?;
        Ok(connection)
    }
}
