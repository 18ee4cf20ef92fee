//! The mock of итд.com: the generated blueprint, plus state behind the operations that bots use.

mod cdn;
mod chats;
mod comments;
mod feeds;
mod files;
mod follows;
mod handlers;
mod notifications;
mod phone;
mod polls;
mod posts;
mod qr;
mod refusal;
mod seed;
mod sessions;
mod shop;
mod sign_in;
mod snapshot;
mod streams;
mod text;
mod user;
mod users;
mod wire;
mod world;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use itd_codegen::Blueprint;

pub use self::chats::ChatMessage;
use self::handlers::{HANDLERS, WRAPPED};
pub use self::snapshot::{Comment, File, Notification, Post};
pub use self::user::{Login, User};
use self::world::World;
use crate::call::Call;
use crate::clock::Clock;
use crate::engine::{Backend, Engine};
use crate::{Error, Mock, lock};

/// A mock of итд.com. It has all the methods of [`Mock`].
pub type ItdMock = Mock<Itd>;

/// The state of an [`ItdMock`]: users, posts, logins, notifications and chats.
#[derive(Clone)]
pub struct Itd {
    clock: Clock,
    world: Arc<Mutex<World>>,
}

/// The blueprint of `spec/itd.yaml`.
pub fn blueprint() -> Blueprint {
    serde_json::from_str(include_str!("../generated/blueprint.json")).expect("generated as valid")
}

impl Mock<Itd> {
    /// Every code that the server would mail, or send to a phone.
    pub const OTP: &str = "123456";

    /// A server with the user `demo`, and `alice`, `bob` and `carol`, who have written 100 posts.
    /// Alice and Bob have each written to `demo`.
    ///
    /// The four names always work as their users' access tokens, and the refresh token `demo` always
    /// starts a new login.
    pub fn new() -> Self {
        let clock = Clock::start();
        let world = seed::world(clock.now()).expect("the first users and posts keep the rules");
        let state = Itd { clock, world: Arc::new(Mutex::new(world)) };
        Self { engine: Arc::new(Engine::new(blueprint(), clock, Box::new(state.clone()))), state }
    }

    /// The user behind the token `demo`.
    pub fn demo(&self) -> User {
        User { itd: self.state.clone(), id: self.state.world().demo() }
    }

    /// The user with this username or id. Fails if there is none.
    pub fn user(&self, name: &str) -> Result<User, Error> {
        Ok(User { itd: self.state.clone(), id: self.state.world().user(name)?.id.clone() })
    }

    /// Adds a user. Fails if the username is taken or malformed.
    pub fn add_user(&self, username: &str) -> Result<User, Error> {
        Ok(User { itd: self.state.clone(), id: self.state.world().add_user(username)? })
    }

    /// Everyone's posts, oldest first, without the deleted ones.
    pub fn posts(&self) -> Vec<Post> {
        let world = self.state.world();
        world
            .posts
            .values()
            .filter(|post| !post.deleted)
            .map(|post| Post::of(&world, post))
            .collect()
    }

    /// Forgets all posts and comments, the first 100 included.
    pub fn clear_posts(&self) {
        let mut world = self.state.world();
        world.posts.clear();
        world.comments.clear();
    }

    /// Sets how long access tokens last from now on: at first, 15 minutes. A token's end is rounded
    /// up to a whole second.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.state.world().sessions.token_lifetime = lifetime;
    }

    /// Refuses every access token issued so far, whatever its `exp` says. Refresh tokens still work.
    pub fn expire_tokens(&self) {
        let mut world = self.state.world();
        world.sessions.expire_tokens();
        world.tend_sockets();
    }

    /// How many refreshes have been granted.
    pub fn refreshes(&self) -> u64 {
        self.state.world().sessions.refreshes
    }

    /// How many refreshes came with no refresh token, or with a dead one.
    pub fn refused_refreshes(&self) -> u64 {
        self.state.world().sessions.refused_refreshes
    }

    /// Sets whether claiming an approved QR code takes a captcha token. At first it does not.
    pub fn require_qr_captcha(&self, required: bool) {
        self.state.world().qr_needs_captcha = required;
    }

    /// Sets whether a phone number must be proved by a call from it. At first it takes a code.
    pub fn require_phone_call(&self, required: bool) {
        self.state.world().phones.need_call = required;
    }

    /// Dates the next notification this far ahead. It keeps its place in the list.
    pub fn date_next_notification_ahead(&self, by: Duration) {
        self.state.world().next_notification_ahead = by;
    }

    /// Sets back the clock by which the site dates things and judges tokens. Lists keep their order.
    /// Rate limits and [`now`](Self::now) do not follow.
    pub fn step_clock_back(&self, by: Duration) {
        let mut world = self.state.world();
        world.clock_behind = world.clock_behind.saturating_add(by);
    }

    /// How many event streams are open.
    pub fn open_streams(&self) -> usize {
        self.state.world().streams.count()
    }

    /// Ends every open event stream, after what it has been sent so far.
    pub fn drop_streams(&self) {
        self.state.world().streams.end_all();
    }
}

impl Default for Mock<Itd> {
    fn default() -> Self {
        Self::new()
    }
}

impl Itd {
    /// Locks the state, with its time set to now.
    fn world(&self) -> MutexGuard<'_, World> {
        let mut world = lock(&self.world);
        world.now = self.clock.now().checked_sub(world.clock_behind).unwrap_or_default();
        world
    }
}

impl Backend for Itd {
    fn account(&self, call: &Call) -> Option<String> {
        self.world().account_of(call).ok().map(|id| id.to_string())
    }

    fn answer_beside(&self, call: &Call) -> Option<Response> {
        cdn::answer(&self.world(), call)
    }

    /// Only the messenger is known to.
    fn explains_refusal(&self, call: &Call) -> bool {
        call.route.is_some_and(|route| route.id.starts_with("chats."))
    }

    fn answer(&self, call: &Call) -> Option<Response> {
        let route = call.route?;
        if WRAPPED.contains(&route.id.as_str()) {
            return Some(wire::data(&route.sample).into_response());
        }
        let (_, handler) = HANDLERS.iter().find(|(id, _)| *id == route.id)?;
        let mut world = self.world();
        let answer = handler(&mut world, call);
        world.tend_sockets();
        Some(answer.into_response())
    }
}

impl fmt::Debug for Itd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Itd").finish_non_exhaustive()
    }
}
