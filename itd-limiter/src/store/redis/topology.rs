//! What a store's URL names, and how to connect to it.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::sentinel::{SentinelClient, SentinelClientBuilder, SentinelServerType};
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, FromRedisValue,
    IntoConnectionInfo, RedisResult, ScriptInvocation, TlsCertificates, TlsMode,
};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::{LOAD, SWAP};
use crate::InvalidLimits;

/// The cluster's client follows a key that has moved. Anything longer is left to a new connection.
const CLUSTER_RETRIES: u32 = 2;
const CLUSTER_RETRY_WAIT_MS: u64 = 50;
/// After a planned failover the old primary goes on taking writes for ten seconds, and all are lost.
/// So the sentinels are asked this often whether it has been replaced.
const SENTINEL_INTERVAL: Duration = Duration::from_millis(500);
/// For this long. The connection is then made anew if it is still needed, so an idle store asks nothing.
const SENTINEL_WATCH: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Topology {
    kind: Kind,
    /// The server, some of the cluster's nodes, or the sentinels. There is at least one.
    nodes: Vec<ConnectionInfo>,
    certificates: Option<TlsCertificates>,
}

#[derive(Clone)]
enum Kind {
    Single,
    Cluster,
    Sentinel(Service),
}

/// A primary as the sentinels know it, and the login that they themselves ask for.
#[derive(Clone, Default)]
struct Service {
    name: String,
    sentinel_username: Option<String>,
    sentinel_password: Option<String>,
}

pub(super) enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
    /// With the task that ends when the connection is to be replaced.
    Primary(MultiplexedConnection, JoinHandle<()>),
}

impl Topology {
    pub(super) fn parse(url: &str) -> Result<Self, InvalidLimits> {
        // The parser's own error may show the password.
        let (topology, form) = match url.split_once("://") {
            Some((scheme, rest)) if let Some(scheme) = scheme.strip_suffix("+cluster") => {
                (Self::cluster(scheme, rest), "+cluster://[user:password@]host:port[,…]")
            }
            Some((scheme, rest)) if let Some(scheme) = scheme.strip_suffix("+sentinel") => (
                Self::sentinel(scheme, rest),
                "+sentinel://[user:password@]host:port[,…]/name[/db]",
            ),
            _ => (Self::single(url), "://[user:password@]host[:port][/db]"),
        };
        topology.ok_or_else(|| {
            InvalidLimits(format!("the store's URL is not of the form redis[s]{form}"))
        })
    }

    pub(super) fn trusting(&self, pem: Vec<u8>) -> RedisResult<Self> {
        let certificates = TlsCertificates { client_tls: None, root_cert: Some(pem) };
        // This checks both the URL and the certificates.
        Client::build_with_tls(self.nodes[0].clone(), certificates.clone())?;
        Ok(Self { certificates: Some(certificates), ..self.clone() })
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.kind, Kind::Cluster)
    }

    /// Connects to whichever server is the primary now.
    pub(super) async fn connect(&self) -> RedisResult<Connection> {
        if self.tls_mode().is_some() {
            // Left to choose, rustls panics in a program that has two providers. This is reqwest's,
            // and one that the program has installed stays.
            _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        match &self.kind {
            Kind::Single => Ok(Connection::Single(connect_to(&self.single_client()?).await?)),
            Kind::Cluster => {
                Ok(Connection::Cluster(self.cluster_client()?.get_async_connection().await?))
            }
            Kind::Sentinel(service) => {
                let mut sentinels = self.sentinel_client(service)?;
                let primary = sentinels.async_get_client().await?;
                let connection = connect_to(&primary).await?;
                let watch = timeout(SENTINEL_WATCH, until_replaced(primary, sentinels));
                Ok(Connection::Primary(connection, tokio::spawn(async { _ = watch.await })))
            }
        }
    }

    fn single(url: &str) -> Option<Self> {
        let node = url.into_connection_info().ok()?;
        Some(Self { kind: Kind::Single, nodes: vec![node], certificates: None })
    }

    fn cluster(scheme: &str, rest: &str) -> Option<Self> {
        let nodes = nodes(scheme, rest.trim_end_matches('/'), "")?;
        Some(Self { kind: Kind::Cluster, nodes, certificates: None })
    }

    fn sentinel(scheme: &str, rest: &str) -> Option<Self> {
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_once('/')?;
        let (name, db) = path.split_once('/').unwrap_or((path, ""));
        if name.is_empty() {
            return None;
        }
        let mut service = Service { name: name.to_owned(), ..Service::default() };
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            match &*key {
                "sentinel_username" => service.sentinel_username = Some(value.into()),
                "sentinel_password" => service.sentinel_password = Some(value.into()),
                _ => return None,
            }
        }
        let nodes = nodes(scheme, authority, db)?;
        Some(Self { kind: Kind::Sentinel(service), nodes, certificates: None })
    }

    fn tls_mode(&self) -> Option<TlsMode> {
        matches!(self.nodes[0].addr(), ConnectionAddr::TcpTls { .. }).then_some(TlsMode::Secure)
    }

    fn single_client(&self) -> RedisResult<Client> {
        let server = self.nodes[0].clone();
        match self.certificates.clone() {
            Some(certificates) => Client::build_with_tls(server, certificates),
            None => Client::open(server),
        }
    }

    fn cluster_client(&self) -> RedisResult<ClusterClient> {
        let mut builder = ClusterClient::builder(self.nodes.clone())
            .retries(CLUSTER_RETRIES)
            .min_retry_wait(CLUSTER_RETRY_WAIT_MS)
            .max_retry_wait(2 * CLUSTER_RETRY_WAIT_MS);
        if let Some(certificates) = self.certificates.clone() {
            builder = builder.certs(certificates);
        }
        builder.build()
    }

    fn sentinel_client(&self, service: &Service) -> RedisResult<SentinelClient> {
        let sentinels = self.nodes.iter().map(|node| node.addr().clone());
        let primary = self.nodes[0].redis_settings();
        let mut builder =
            SentinelClientBuilder::new(sentinels, &service.name, SentinelServerType::Master)?
                .set_client_to_redis_db(primary.db());
        if let Some(username) = primary.username() {
            builder = builder.set_client_to_redis_username(username);
        }
        if let Some(password) = primary.password() {
            builder = builder.set_client_to_redis_password(password);
        }
        if let Some(username) = &service.sentinel_username {
            builder = builder.set_client_to_sentinel_username(username);
        }
        if let Some(password) = &service.sentinel_password {
            builder = builder.set_client_to_sentinel_password(password);
        }
        if let Some(mode) = self.tls_mode() {
            builder = builder.set_client_to_redis_tls_mode(mode);
        }
        if let Some(certificates) = &self.certificates {
            builder = builder
                .set_client_to_redis_certificates(certificates.clone())
                .set_client_to_sentinel_certificates(certificates.clone());
        }
        builder.build()
    }
}

impl Connection {
    pub(super) fn is_outdated(&self) -> bool {
        matches!(self, Self::Primary(_, watch) if watch.is_finished())
    }

    pub(super) async fn run<T: FromRedisValue>(
        &mut self,
        script: &ScriptInvocation<'_>,
    ) -> RedisResult<T> {
        match self {
            Self::Single(connection) | Self::Primary(connection, _) => {
                script.invoke_async(connection).await
            }
            Self::Cluster(connection) => script.invoke_async(connection).await,
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Self::Primary(_, watch) = self {
            watch.abort();
        }
    }
}

async fn connect_to(server: &Client) -> RedisResult<MultiplexedConnection> {
    // The limiter has a timeout of its own.
    let config =
        AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    let mut connection = server.get_multiplexed_async_connection_with_config(&config).await?;
    // Loaded on first use, a script would take three round trips, and be measured as one.
    redis::pipe().load_script(&LOAD).load_script(&SWAP).exec_async(&mut connection).await?;
    Ok(connection)
}

/// Ends when the sentinels name another primary.
async fn until_replaced(primary: Client, mut sentinels: SentinelClient) {
    let is_other =
        |named: Client| named.get_connection_info().addr() != primary.get_connection_info().addr();
    loop {
        sleep(SENTINEL_INTERVAL).await;
        if sentinels.async_get_client().await.is_ok_and(is_other) {
            return;
        }
    }
}

/// Each host of `[user:password@]host:port[,…]`, with that login.
fn nodes(scheme: &str, authority: &str, db: &str) -> Option<Vec<ConnectionInfo>> {
    if authority.contains(['/', '?', '#']) {
        return None;
    }
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let node = |host| format!("{scheme}://{login}{host}/{db}").into_connection_info().ok();
    hosts.split(',').map(node).collect()
}
