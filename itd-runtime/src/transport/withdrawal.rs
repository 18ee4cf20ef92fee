//! Telling whether a request that was given up had reached a connection.
//!
//! reqwest does not say, but the request's body does: a connection must ask it at least whether it
//! is empty before it can write the head. A body that is dropped unasked was never sent.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

/// Travels in a request's extensions. A transport that ignores it leaves it uncertain.
#[derive(Clone, Default)]
pub(crate) struct Withdrawal(Arc<AtomicBool>);

impl Withdrawal {
    /// Whether the request is gone, and nothing of it was written.
    pub(crate) fn is_certain(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    pub(super) fn watch(&self, body: reqwest::Body) -> reqwest::Body {
        reqwest::Body::wrap(Watched { body, asked: false.into(), withdrawal: self.clone() })
    }
}

struct Watched {
    body: reqwest::Body,
    asked: AtomicBool,
    withdrawal: Withdrawal,
}

impl Body for Watched {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        *self.asked.get_mut() = true;
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.asked.store(true, Ordering::Relaxed);
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.withdrawal.0.store(!*self.asked.get_mut(), Ordering::Release);
    }
}
