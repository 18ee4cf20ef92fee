//! The open sockets: who hears what, what a test does to their frames, and when they close.

use futures_util::stream;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Messenger;
use super::event::{Fleeting, Numbered};
use crate::call::Call;
use crate::itd::refusal::Refusal;
use crate::itd::sessions::Standing;
use crate::itd::wire::{Answer, query};
use crate::itd::world::{Id, World};
use crate::socket::{self, Frame};

const EXPIRED: u16 = 4001;
const REVOKED: u16 = 4003;

/// A socket this many frames behind is cut off, so that it cannot grow the mock's memory.
const BACKLOG: usize = 4096;

#[derive(Default)]
pub(super) struct Sockets {
    open: Vec<Socket>,
    /// How many of the numbered frames to come are lost.
    pub(super) to_lose: u32,
    /// How many of those that are not lost reach back over the event before.
    pub(super) to_overlap: u32,
    /// How many of those that are not lost are sent twice.
    pub(super) to_repeat: u32,
    pub(super) edit: Option<Edit>,
}

/// What a test does to each numbered event on its way to a socket.
pub(super) type Edit = Box<dyn FnMut(&mut Value) + Send>;

struct Socket {
    user: Id,
    token: String,
    capabilities: String,
    /// `None` once the mock has ended it.
    frames: Option<mpsc::Sender<Frame>>,
}

impl Socket {
    fn is_open(&self) -> bool {
        self.frames.as_ref().is_some_and(|frames| !frames.is_closed())
    }

    fn send(&mut self, frame: Frame) {
        self.frames.take_if(|frames| frames.try_send(frame).is_err());
    }
}

fn text(event: &impl Serialize) -> Frame {
    Frame::Text(serde_json::to_string(event).expect("the mock's own types serialise"))
}

/// Counts one off, if any is left.
fn take_one(left: &mut u32) -> bool {
    left.checked_sub(1).map(|rest| *left = rest).is_some()
}

impl Sockets {
    pub(super) fn count(&self) -> usize {
        self.open.iter().filter(|socket| socket.is_open()).count()
    }

    pub(super) fn is_online(&self, user: &str) -> bool {
        self.open.iter().any(|socket| *socket.user == *user && socket.is_open())
    }

    pub(super) fn drop_all(&mut self) {
        self.open.iter_mut().for_each(|socket| socket.frames = None);
    }

    pub(super) fn silence_all(&mut self) {
        self.open.iter_mut().for_each(|socket| socket.send(Frame::Silence));
    }

    pub(super) fn send_fleeting(&mut self, user: &Id, event: &Fleeting) {
        let listeners = self.open.iter_mut().filter(|socket| socket.user == *user);
        listeners.for_each(|socket| socket.send(text(event)));
    }

    /// Sends an event that follows `earlier` in a user's log.
    pub(super) fn send_numbered(
        &mut self,
        user: &Id,
        event: &Numbered,
        earlier: Option<&Numbered>,
    ) {
        let listens = |socket: &&mut Socket| {
            socket.user == *user && socket.is_open() && event.event.is_for(&socket.capabilities)
        };
        let listeners: Vec<_> = self.open.iter_mut().filter(listens).collect();
        if listeners.is_empty() || take_one(&mut self.to_lose) {
            return;
        }
        let overlapped = earlier.filter(|_| take_one(&mut self.to_overlap));
        let joined = overlapped.map(|earlier| event.overlapping(earlier));
        let event = joined.as_ref().unwrap_or(event);
        let frame = match &mut self.edit {
            Some(edit) => {
                let mut json = serde_json::json!(event);
                edit(&mut json);
                text(&json)
            }
            None => text(event),
        };
        let twice = take_one(&mut self.to_repeat);
        for socket in listeners {
            if twice {
                socket.send(frame.clone());
            }
            socket.send(frame.clone());
        }
    }
}

impl Messenger {
    /// Tells those who have a chat with a user whether that user is online.
    fn announce(&mut self, user_id: &Id, online: bool) {
        let facing = self.listed_seats(user_id).map(|seat| &self[seat.opposite()]);
        let users: Vec<_> =
            facing.filter(|side| side.listed).map(|side| side.user.clone()).collect();
        for user in users {
            self.sockets.send_fleeting(&user, &Fleeting::Presence { user_id, online });
        }
    }
}

impl World {
    /// Closes the sockets whose token has stopped working, and forgets those that have ended.
    pub(in crate::itd) fn tend_sockets(&mut self) {
        let mut open = std::mem::take(&mut self.messenger.sockets.open);
        for socket in &mut open {
            let code = match self.standing(&socket.token) {
                Standing::Good { .. } => continue,
                Standing::Expired => EXPIRED,
                Standing::Revoked => REVOKED,
            };
            socket.send(Frame::Close(code));
            socket.frames = None;
        }
        let ended = open.extract_if(.., |socket| !socket.is_open());
        let gone: IndexSet<_> = ended.map(|socket| socket.user).collect();
        self.messenger.sockets.open = open;
        for user in gone {
            if !self.messenger.sockets.is_online(&user) {
                self.messenger.announce(&user, false);
            }
        }
    }
}

/// The socket closes when its token expires.
pub(in crate::itd) fn stream(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Query {
        #[serde(default)]
        capabilities: String,
    }

    let (user, Query { capabilities }) = (world.caller(call)?, query(call)?);
    let token = call.token().unwrap_or_default();
    let Standing::Good { left, .. } = world.standing(&token) else { return Err(Refusal::Token) };
    let messenger = &mut world.messenger;
    if !messenger.sockets.is_online(&user) {
        messenger.announce(&user, true);
    }
    let (sender, receiver) = mpsc::channel(BACKLOG);
    messenger.sockets.open.push(Socket { user, token, capabilities, frames: Some(sender) });

    let expiry = left.and_then(|left| Instant::now().checked_add(left));
    let frames = stream::unfold((receiver, expiry), |(mut receiver, expiry)| async move {
        let next = match expiry {
            Some(expiry) => tokio::time::timeout_at(expiry, receiver.recv()).await,
            None => Ok(receiver.recv().await),
        };
        match next {
            Ok(frame) => Some((frame?, (receiver, expiry))),
            Err(_) => Some((Frame::Close(EXPIRED), (receiver, None))),
        }
    });
    Ok(socket::accept(call, frames))
}
