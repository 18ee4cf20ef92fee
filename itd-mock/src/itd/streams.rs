//! The open event streams.

use futures_util::{Stream, stream};
use tokio::sync::mpsc;

use super::world::Id;

/// A listener this many frames behind is cut off, so that it cannot grow the mock's memory.
const BACKLOG: usize = 4096;

/// Listeners, each to the id of an account or a QR code.
#[derive(Default)]
pub(super) struct Streams(Vec<(Id, mpsc::Sender<String>)>);

impl Streams {
    /// `first`, then all that is sent to `topic` from now on.
    pub(super) fn open(&mut self, topic: Id, first: String) -> impl Stream<Item = String> + use<> {
        self.0.retain(|(_, sender)| !sender.is_closed());
        let (sender, mut receiver) = mpsc::channel(BACKLOG);
        sender.try_send(first).expect("a new channel has room");
        self.0.push((topic, sender));
        stream::poll_fn(move |context| receiver.poll_recv(context))
    }

    pub(super) fn send(&mut self, topic: &Id, frame: &str) {
        self.0.retain(|(of, sender)| of != topic || sender.try_send(frame.to_owned()).is_ok());
    }

    pub(super) fn end(&mut self, topic: &Id) {
        self.0.retain(|(of, _)| of != topic);
    }

    pub(super) fn end_all(&mut self) {
        self.0.clear();
    }

    pub(super) fn count(&self) -> usize {
        self.0.iter().filter(|(_, sender)| !sender.is_closed()).count()
    }
}
