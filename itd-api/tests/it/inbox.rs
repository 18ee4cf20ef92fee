//! A notification server whose list a test can change at will, even between two pages.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use futures_util::stream;
use itd_api::runtime::{Body, Transport, TransportError};
use itd_api::{ItdClient, Operation};
use serde_json::{Value, json};
use tokio::sync::mpsc;

#[derive(Clone, Default)]
pub(crate) struct Inbox(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    /// Oldest first: an id, counted from 1, and its second.
    pub(crate) list: Vec<(u32, u32)>,
    pub(crate) last_id: u32,
    pub(crate) second: u32,
    /// Whether time stands still, so that notifications tie.
    pub(crate) frozen: bool,
    /// The ids that are listed with no time.
    pub(crate) unreadable: Vec<u32>,
    pub(crate) largest_page: Option<usize>,
    pub(crate) ignores_offset: bool,
    pub(crate) list_status: Option<u16>,
    pub(crate) stream_status: Option<u16>,
    /// The body of the replies that have one of those statuses.
    pub(crate) error_body: &'static str,
    pub(crate) offline: bool,
    /// Who is signed in, unless that is `u`.
    pub(crate) user: Option<&'static str>,
    /// How long a request and its reply each take.
    pub(crate) latency: Duration,
    pub(crate) lists: usize,
    pub(crate) opens: usize,
    pub(crate) stream: Option<mpsc::UnboundedSender<String>>,
    pub(crate) after_page: Option<Hook>,
}

/// 2026-01-01T00:00:00Z, from which seconds count.
const NEW_YEAR: i64 = 1_767_225_600;

type Hook = Box<dyn FnMut(&mut State) + Send>;

impl Inbox {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no panic under the lock")
    }

    pub(crate) fn client(&self) -> ItdClient {
        // A token that names its user spares the stream a request.
        let claims = json!({ "sub": self.state().user.unwrap_or("u") }).to_string();
        let token = format!("e30.{}.signature", URL_SAFE_NO_PAD.encode(claims));
        ItdClient::builder().transport(self.clone()).access_token(token).build().expect("a client")
    }
}

impl State {
    /// Adds `count` notifications to the list, and to the stream if one is open.
    pub(crate) fn add(&mut self, count: u32) {
        for _ in 0..count {
            let added = self.add_to_list();
            self.send(&format!("event: notification\ndata: {added}\n\n"));
        }
    }

    pub(crate) fn add_to_list(&mut self) -> Value {
        self.last_id += 1;
        self.second += u32::from(!self.frozen);
        self.list.push((self.last_id, self.second));
        wire(&(self.last_id, self.second))
    }

    pub(crate) fn send(&mut self, frame: &str) {
        self.stream.take_if(|stream| stream.send(frame.to_owned()).is_err());
    }

    fn page(&mut self, query: &str) -> Body {
        let number = |name: &str| {
            let value = query.split('&').find_map(|pair| pair.strip_prefix(name));
            value.and_then(|value| value.parse::<usize>().ok()).expect("a number")
        };
        let offset = if self.ignores_offset { 0 } else { number("offset=") };
        let limit = number("limit=").min(self.largest_page.unwrap_or(usize::MAX));
        let listed = |entry: &(u32, u32)| {
            if self.unreadable.contains(&entry.0) {
                json!({ "id": entry.0.to_string() })
            } else {
                wire(entry)
            }
        };
        let page: Vec<_> = self.list.iter().rev().skip(offset).take(limit).map(listed).collect();
        let body = json!({"notifications": page, "hasMore": offset + limit < self.list.len()});
        if let Some(mut hook) = self.after_page.take() {
            hook(self);
            self.after_page = Some(hook);
        }
        body.to_string().into()
    }

    fn open(&mut self) -> Body {
        let (sender, mut frames) = mpsc::unbounded_channel::<String>();
        self.stream = Some(sender);
        self.send("event: connected\ndata: {\"userId\":\"u\",\"timestamp\":1}\n\n");
        Body::from_stream(stream::poll_fn(move |cx| {
            frames.poll_recv(cx).map(|frame| frame.map(|frame| io::Result::Ok(frame.into())))
        }))
    }
}

fn wire(&(id, second): &(u32, u32)) -> Value {
    let at = jiff::Timestamp::from_second(NEW_YEAR + i64::from(second)).expect("a time");
    json!({"id": id.to_string(), "type": "like", "createdAt": at})
}

impl Inbox {
    fn answer(
        &self,
        request: &http::Request<Body>,
    ) -> Result<http::Response<Body>, TransportError> {
        let mut state = self.state();
        if state.offline {
            return Err(TransportError::unsent("offline"));
        }
        let is_stream = request.uri().path() == Operation::NotificationsStream.path();
        *if is_stream { &mut state.opens } else { &mut state.lists } += 1;
        let reply = http::Response::builder();
        let reply = match (is_stream, state.stream_status, state.list_status) {
            (true, Some(status), _) | (false, _, Some(status)) => {
                reply.status(status).body(state.error_body.to_owned().into())
            }
            (true, ..) => reply.header("content-type", "text/event-stream").body(state.open()),
            (false, ..) => reply.body(state.page(request.uri().query().unwrap_or_default())),
        };
        Ok(reply.expect("a reply"))
    }

    async fn travel(&self) {
        let latency = self.state().latency;
        if !latency.is_zero() {
            tokio::time::sleep(latency).await;
        }
    }
}

impl Transport for Inbox {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            self.travel().await;
            let reply = self.answer(&request);
            self.travel().await;
            reply
        })
    }
}
