//! Logins, against the mock.

mod accounts;
mod faults;
mod file;
mod flows;
mod full_disk;
mod given;
mod guests;
mod import;
mod locked;
mod phone;
mod privacy;
mod processes;
mod refresh;
mod sockets;
mod state_dir;

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use itd_api::login::{LoginEvent, LoginKey, LoginStore, MemoryLogins};
use itd_api::{Error, ItdClient, ItdClientBuilder};
use itd_mock::{ItdMock, Request, User};

const ORIGIN: &str = "https://itd.example";
/// Leaves an access token expired.
const LIFETIME: Duration = Duration::from_secs(15 * 60 + 1);
/// Leaves it good, but due.
const NEARLY_LIFETIME: Duration = Duration::from_secs(15 * 60 - 20);

/// A mock with no limits, one user of it, and a store.
struct Site {
    mock: ItdMock,
    user: User,
    store: MemoryLogins,
    events: Arc<Mutex<Vec<LoginEvent>>>,
}

impl Site {
    fn new() -> Self {
        let mock = ItdMock::new();
        mock.enforce_limits(false);
        mock.enforce_ceilings(false);
        let user = mock.add_user("bot").unwrap();
        Self { mock, user, store: MemoryLogins::default(), events: Arc::default() }
    }

    fn builder(&self) -> ItdClientBuilder {
        let events = Arc::clone(&self.events);
        ItdClient::builder()
            .base_url(ORIGIN)
            .transport(self.mock.clone())
            .login_store(self.store.clone())
            .on_login_event(move |event| events.lock().unwrap().push(event.clone()))
    }

    /// A client as another process, or the next run, would have it.
    fn client(&self) -> ItdClient {
        self.builder().build().unwrap()
    }

    /// A client whose login is stored, and has cost no refresh.
    async fn signed_in(&self) -> ItdClient {
        self.sign_in(self.builder()).await
    }

    async fn sign_in(&self, builder: ItdClientBuilder) -> ItdClient {
        let itd = builder.build().unwrap();
        itd.auth()
            .sign_in(self.user.email(), self.user.password())
            .turnstile_token("solved")
            .await
            .unwrap();
        itd
    }

    /// Whether a new client can refresh the stored login.
    async fn stored_login_works(&self) -> bool {
        self.mock.clear_faults();
        self.client().auth().refresh().await.is_ok()
    }

    /// The stored login, as a store sees it.
    async fn stored(&self) -> serde_json::Value {
        serde_json::to_value(self.store.load(&LoginKey::new(ORIGIN, "default")).await.unwrap())
            .unwrap()
    }

    fn last(&self, operation: &str) -> Request {
        self.mock
            .requests()
            .into_iter()
            .rfind(|request| request.operation.as_deref() == Some(operation))
            .unwrap()
    }

    fn saw(&self, is_it: impl Fn(&LoginEvent) -> bool) -> usize {
        self.events.lock().unwrap().iter().filter(|event| is_it(event)).count()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Log {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }

    /// Takes all that this thread logs, until the guard is dropped.
    pub(crate) fn start() -> (Self, tracing::subscriber::DefaultGuard) {
        let log = Self::default();
        let writer = log.clone();
        let subscriber = tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .with_writer(move || writer.clone());
        (log, tracing::subscriber::set_default(subscriber.finish()))
    }
}

/// The user that the server takes the client for.
async fn who(itd: &ItdClient) -> Result<String, Error> {
    let (_, reply) = itd.users().me().reply().await?;
    let me: serde_json::Value = reply.json()?;
    Ok(me["username"].as_str().unwrap().to_owned())
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| value.to_str().unwrap())
}

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}
