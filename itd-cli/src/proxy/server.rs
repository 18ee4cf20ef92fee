//! The callers' connections, from the listening socket to the end of a drain.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Relay;
use super::upstream::is_loopback;

/// Connections that the system holds until they are accepted. It caps the number at its own limit.
const BACKLOG: u32 = 8192;
/// Bounds a request's head, and what is buffered of a reply for a slow reader.
const BUFFER: usize = 64 * 1024;
/// Longer than clients keep an idle connection, so that they are the ones to close it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// How long waiting requests still get their turn in a drain. Docker kills after 10 s.
const DRAIN: Duration = Duration::from_secs(5);
/// Accepting fails when there are no descriptors left, and would at once fail again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Serving,
    /// No new requests are taken, and streams end.
    Draining,
    /// Requests that still wait are turned away.
    Closing,
}

/// Tells of the server's phase. The drain lasts as long as one of these does.
#[derive(Clone)]
pub(super) struct Shutdown(watch::Receiver<Phase>);

impl Shutdown {
    pub(super) async fn reached(&self, phase: Phase) {
        // A server that is gone has passed every phase.
        let _ = self.0.clone().wait_for(|now| *now >= phase).await;
    }
}

pub(crate) struct Server {
    listener: TcpListener,
    relay: Arc<Relay>,
}

impl Server {
    pub(crate) fn listen(address: SocketAddr, relay: Relay) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this would let another program take the port over.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let port = Some(socket.local_addr()?.port());
        if relay
            .api
            .urls()
            .iter()
            .any(|url| is_loopback(url) && url.port_or_known_default() == port)
        {
            return Err(io::Error::other("the proxy would be its own host; check ITD_BASE_URL"));
        }
        Ok(Self { listener: socket.listen(BACKLOG)?, relay: Arc::new(relay) })
    }

    pub(crate) fn url(&self) -> io::Result<String> {
        Ok(format!("http://{}", self.listener.local_addr()?))
    }

    /// Serves until `stop`, and then closes the port.
    pub(crate) async fn serve(self, stop: impl Future<Output = ()>) -> Drain {
        let (Self { listener, relay }, phase) = (self, watch::Sender::new(Phase::Serving));
        let mut stop = pin!(stop);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut stop => break,
            };
            match accepted {
                Ok((socket, _)) => {
                    tokio::spawn(converse(socket, relay.clone(), Shutdown(phase.subscribe())));
                }
                Err(cause) => {
                    tracing::warn!("cannot accept a connection: {cause}");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        Drain { relay, phase }
    }
}

/// The connections that are left when the port has closed.
pub(crate) struct Drain {
    relay: Arc<Relay>,
    phase: watch::Sender<Phase>,
}

impl Drain {
    /// Ends once every request has its reply and the store has heard of it.
    pub(crate) async fn finish(self) {
        let Self { relay, phase } = self;
        for (next, patience) in [(Phase::Draining, DRAIN), (Phase::Closing, relay.bounds.timeout)] {
            phase.send_replace(next);
            let _ = timeout(patience, phase.closed()).await;
        }
        relay.limiter.flush().await;
    }
}

async fn converse(socket: TcpStream, relay: Arc<Relay>, shutdown: Shutdown) {
    // Without this, small replies and events wait for the caller's acknowledgement.
    let _ = socket.set_nodelay(true);
    let (relay, shutdown) = (&*relay, &shutdown);
    let service = service_fn(|request| {
        let request = Box::new(request);
        async move { Ok::<_, Infallible>(relay.answer(request, shutdown).await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(BUFFER);
    let mut connection = pin!(http.serve_connection(TokioIo::new(socket), service).with_upgrades());
    // A broken connection is the caller's to report.
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = shutdown.reached(Phase::Draining) => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// Asks the system for descriptors for `wanted` connections, and returns how many it allows. The
/// usual limit of 1024 is only a default.
#[cfg(unix)]
pub(crate) fn raise_connection_limit(wanted: usize) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// For the hosts, the store and the connections that are being turned away.
    const SPARE: u64 = 128;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // A request may have a file beside its socket.
    let ample =
        (wanted as u64).saturating_mul(2).saturating_add(SPARE).min(maximum.unwrap_or(u64::MAX));
    let current = current.unwrap_or(u64::MAX);
    let is_raised = ample > current
        && setrlimit(Resource::Nofile, Rlimit { current: Some(ample), maximum }).is_ok();
    let allowed = if is_raised { ample } else { current };
    allowed.saturating_sub(SPARE).clamp(1, wanted as u64) as usize
}

#[cfg(not(unix))]
pub(crate) fn raise_connection_limit(wanted: usize) -> usize {
    wanted
}
