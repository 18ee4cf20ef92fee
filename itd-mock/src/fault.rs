//! What a test can make go wrong.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;

use crate::record::Request;

/// Something that goes wrong, and the requests it happens to. Pass it to
/// [`Mock::inject`](crate::Mock::inject).
///
/// Unless told otherwise it happens once, to the next request, and before the write: the request
/// spends no quota and changes nothing.
///
/// ```
/// # use itd_mock::{Fault, ItdMock};
/// // The next two posts are published, but their replies are 502s.
/// ItdMock::new().inject(Fault::status(502).after_write().on("posts.create").times(2))?;
/// # Ok::<_, itd_mock::Error>(())
/// ```
#[must_use = "a fault does nothing until it is injected"]
pub struct Fault {
    pub(crate) effect: Effect,
    pub(crate) after_write: bool,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) operation: Option<String>,
    pub(crate) times: Option<u64>,
    pub(crate) conditions: Vec<Condition>,
}

type Condition = Box<dyn FnMut(&Request) -> bool + Send>;

#[derive(Clone)]
pub(crate) enum Effect {
    Delay(Duration),
    Stall,
    Disconnect,
    Unprocessed,
    LengthRequired,
    Echo(u16),
    Reply { status: u16, content_type: &'static str, body: Bytes },
    Redirect(u16, String),
    SampleError(u16),
    Truncate,
    Gzip,
    ByteOrderMark,
    GarbledEvent,
    UnreadableItem(usize),
    BadLimitHeaders,
}

impl Fault {
    fn new(effect: Effect) -> Self {
        Self {
            effect,
            after_write: false,
            headers: Vec::new(),
            operation: None,
            times: None,
            conditions: Vec::new(),
        }
    }

    /// The request is held for a while, and then goes on as usual.
    pub fn delay(duration: Duration) -> Self {
        Self::new(Effect::Delay(duration))
    }

    /// No reply ever comes.
    pub fn stall() -> Self {
        Self::new(Effect::Stall)
    }

    /// The connection closes with no reply.
    pub fn disconnect() -> Self {
        Self::new(Effect::Disconnect)
    }

    /// The request is turned away unread, as when no connection can be made or HTTP/2 refuses the
    /// stream. The mock's port speaks HTTP/1, which cannot say so: there it is a
    /// [`disconnect`](Self::disconnect), and so it is [after the write](Self::after_write).
    pub fn unprocessed() -> Self {
        Self::new(Effect::Unprocessed)
    }

    /// A write that has no body and no `Content-Length` gets a 411. Other requests go on as usual.
    pub fn length_required() -> Self {
        Self::new(Effect::LengthRequired)
    }

    /// The reply has this status, and a JSON `message` that repeats the request's headers and body
    /// with every sign escaped.
    pub fn echo(status: u16) -> Self {
        Self::new(Effect::Echo(status))
    }

    /// The reply has this status and no body, as a proxy's may.
    pub fn status(status: u16) -> Self {
        Self::new(Effect::Reply { status, content_type: "text/plain", body: Bytes::new() })
    }

    /// The reply has this status and body, labelled as JSON.
    pub fn reply(status: u16, body: impl Into<Bytes>) -> Self {
        Self::new(Effect::Reply { status, content_type: "application/json", body: body.into() })
    }

    /// The reply has this status, and a sample of the operation's `error` model as its body. If
    /// the spec names no model, there is no body.
    pub fn error(status: u16) -> Self {
        Self::new(Effect::SampleError(status))
    }

    /// The reply has this status, and this `Location` if a header can hold it.
    pub fn redirect(status: u16, location: impl Into<String>) -> Self {
        Self::new(Effect::Redirect(status, location.into()))
    }

    /// The reply is a 401 in plain text, as from a gateway that wants a password of its own.
    pub fn gateway_401() -> Self {
        let body = "Unauthorized\n".into();
        Self::new(Effect::Reply { status: 401, content_type: "text/plain", body })
    }

    /// The reply is a browser check: an HTML page with status 200.
    pub fn html() -> Self {
        let body = "<!doctype html><title>Checking your browser</title><p>One moment…".into();
        Self::new(Effect::Reply { status: 200, content_type: "text/html; charset=utf-8", body })
    }

    /// After the write, the connection breaks halfway through the reply's body, or through a
    /// stream's first event. A reply with no body arrives whole.
    pub fn truncated_body() -> Self {
        Self::new(Effect::Truncate).after_write()
    }

    /// In the reply's list, the item at `index` has a list in place of each of its values, so that
    /// it fits no model. A reply with no such item arrives as it is.
    pub fn unreadable_item(index: usize) -> Self {
        Self::new(Effect::UnreadableItem(index)).after_write()
    }

    /// The reply is compressed, unless it is a stream.
    pub fn gzip() -> Self {
        Self::new(Effect::Gzip).after_write()
    }

    /// The reply's body starts with a byte order mark.
    pub fn byte_order_mark() -> Self {
        Self::new(Effect::ByteOrderMark).after_write()
    }

    /// A stream starts with an event named `garbled`, whose data is a JSON string but for a byte
    /// that is not UTF-8. Other replies arrive as they are.
    pub fn garbled_event() -> Self {
        Self::new(Effect::GarbledEvent).after_write()
    }

    /// After the write, the reply's limit headers are missing, repeated, or not whole numbers of a
    /// sensible size. Each reply gets the next mixture of these.
    pub fn bad_limit_headers() -> Self {
        Self::new(Effect::BadLimitHeaders).after_write()
    }

    /// Strikes once the request has been counted and carried out, so that only its reply suffers.
    pub fn after_write(mut self) -> Self {
        self.after_write = true;
        self
    }

    /// Adds a header to the reply, such as the scope or the wait of a refusal.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Happens only to the operation with this id, and to its aliases.
    pub fn on(mut self, operation: impl Into<String>) -> Self {
        self.operation = Some(operation.into());
        self
    }

    /// Happens this many times.
    pub fn times(mut self, times: u64) -> Self {
        self.times = Some(times);
        self
    }

    /// Happens until [`Mock::clear_faults`](crate::Mock::clear_faults).
    pub fn always(self) -> Self {
        self.times(u64::MAX)
    }

    /// Happens to every request that `condition` picks, unless [`times`](Self::times) bounds it.
    /// The condition runs under a lock, and must not inject or clear faults.
    pub fn when(mut self, condition: impl FnMut(&Request) -> bool + Send + 'static) -> Self {
        self.conditions.push(Box::new(condition));
        self
    }

    /// Happens to each request with a probability from 0 to 1, unless [`times`](Self::times)
    /// bounds it. The same seed gives the same draws.
    pub fn chance(self, probability: f64, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        self.when(move |_| random.f64() < probability)
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fault")
            .field("operation", &self.operation)
            .field("after_write", &self.after_write)
            .field("times", &self.times)
            .finish_non_exhaustive()
    }
}
