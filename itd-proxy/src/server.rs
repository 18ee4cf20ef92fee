//! The listening socket, from the first connection to the end of a stop.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use itd_runtime::relay::is_loopback;
use itd_runtime::{Error, ErrorKind};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::relay::Relay;
use crate::shutdown::{Phase, Shutdown};
use crate::{Config, connection};

/// Connections that the system holds until they are accepted. It caps the number at its own limit.
const BACKLOG: u32 = 8192;
/// How long waiting requests and streams go on in a stop. Docker kills after 10 s.
const DRAIN: Duration = Duration::from_secs(5);
/// How often idle connections are asked to close while there is no room for another.
const CROWDED_PAUSE: Duration = Duration::from_millis(200);
/// Connections beyond those of the queue, on which callers can be told that it is full.
const SPARE_CONNECTIONS: usize = 64;

/// A proxy whose port is open.
pub struct Proxy {
    listener: TcpListener,
    address: SocketAddr,
    relay: Arc<Relay>,
    max_queue: usize,
    /// A permit for each connection that there are descriptors for.
    room: Arc<Semaphore>,
    crowded: Arc<Notify>,
}

impl Proxy {
    /// Opens the port. It must be called on a tokio runtime.
    ///
    /// # Errors
    ///
    /// If a setting is wrong, or the port cannot be had.
    pub fn bind(mut config: Config) -> Result<Self, Error> {
        let wanted = config.address;
        let unusable =
            |cause| Error::new(ErrorKind::Config, format!("cannot listen on {wanted}: {cause}"));
        let room = room_for_requests(config.max_queue);
        config.max_queue = config.max_queue.min(room);
        let max_queue = config.max_queue;
        let relay = Relay::new(config)?;
        let listener = listen(wanted).map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let mut hosts = relay.api.hosts.iter().map(|host| &host.url);
        if hosts.any(|url| is_loopback(url) && url.port_or_known_default() == Some(address.port()))
        {
            return Err(unusable(io::Error::other("the proxy would be its own upstream")));
        }
        let room = Arc::new(Semaphore::new(room + SPARE_CONNECTIONS));
        Ok(Self {
            listener,
            address,
            relay: Arc::new(relay),
            max_queue,
            room,
            crowded: Arc::default(),
        })
    }

    /// The base URL to give to callers.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// How many requests may be without a reply at once. The limit on open files may have lowered it.
    pub fn max_queue(&self) -> usize {
        self.max_queue
    }

    /// Serves until `stop`, and then closes the port.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Drain {
        let phase = watch::Sender::new(Phase::Serving);
        let mut stop = pin!(stop);
        loop {
            let (socket, room) = tokio::select! {
                accepted = self.accept() => accepted,
                () = &mut stop => return Drain { relay: self.relay, phase },
            };
            let relay = Arc::clone(&self.relay);
            let crowded = Arc::clone(&self.crowded);
            let shutdown = Shutdown(phase.subscribe());
            tokio::spawn(async move {
                connection::serve(socket, &relay, &shutdown, &crowded).await;
                drop(room);
            });
        }
    }

    /// The next connection that there is room for. Idle ones make way.
    async fn accept(&self) -> (TcpStream, OwnedSemaphorePermit) {
        loop {
            if let Ok(room) = Arc::clone(&self.room).try_acquire_owned() {
                match self.listener.accept().await {
                    Ok((socket, _)) => return (socket, room),
                    Err(cause) => tracing::warn!("cannot accept a connection: {cause}"),
                }
            }
            self.crowded.notify_waiters();
            sleep(CROWDED_PAUSE).await;
        }
    }
}

/// The connections that are left when the port has closed.
#[must_use = "requests that are under way go on only while it is finished"]
pub struct Drain {
    relay: Arc<Relay>,
    phase: watch::Sender<Phase>,
}

impl Drain {
    /// Ends once every request has its reply and the quota store has heard of it.
    pub async fn finish(self) {
        self.phase.send_replace(Phase::Draining);
        let _ = timeout(DRAIN, self.phase.closed()).await;

        self.phase.send_replace(Phase::Closing);
        self.relay.all_answered().await;
        // For the bodies that callers are still reading.
        let _ = timeout(self.relay.timeout, self.phase.closed()).await;
        self.relay.limiter.flush().await;
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another program take the port over.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Asks the system for the descriptors that `wanted` requests need, and returns how many requests
/// it allows. The usual limit of 1024 is only a default.
#[cfg(unix)]
fn room_for_requests(wanted: usize) -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// For the store, and for the spare connections.
    const SPARE: u64 = 128;
    /// For connections to the hosts, and for bodies on disk.
    const MOST_BEYOND_CALLERS: u64 = 1024;

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.unwrap_or(u64::MAX);
    // Each request may have a file beside its socket.
    let ample = (wanted as u64).saturating_mul(2).saturating_add(SPARE + MOST_BEYOND_CALLERS);
    let ample = ample.min(maximum.unwrap_or(u64::MAX));
    let is_raised = ample > current
        && setrlimit(Resource::Nofile, Rlimit { current: Some(ample), maximum }).is_ok();
    let usable = if is_raised { ample } else { current }.saturating_sub(SPARE);
    let for_callers = usable - MOST_BEYOND_CALLERS.min(usable / 2);
    for_callers.clamp(1, u32::MAX.into()) as usize
}

#[cfg(not(unix))]
fn room_for_requests(wanted: usize) -> usize {
    wanted
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxy").field("address", &self.address).finish_non_exhaustive()
    }
}

impl fmt::Debug for Drain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drain").finish_non_exhaustive()
    }
}
