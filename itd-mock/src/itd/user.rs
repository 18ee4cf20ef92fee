//! A test's handle on one user.

use std::fmt;

use super::Itd;
use super::qr::{Scan, Stage};
use super::snapshot::{Comment, File, Notification, Post};
use super::text::Text;
use super::world::Id;
use crate::Error;

/// A user of an [`ItdMock`](crate::ItdMock), as whom a test can act.
///
/// Its actions follow the server's rules and notify others as requests would, but they spend no
/// quota, meet no faults and are not recorded. One that the server would turn down fails with
/// [`Error::Refused`].
#[derive(Debug, Clone)]
pub struct User {
    pub(super) itd: Itd,
    pub(super) id: Id,
}

/// The tokens of a new login. `Debug` hides them.
#[derive(Clone)]
#[non_exhaustive]
pub struct Login {
    /// A JWT that works until its `exp`.
    pub access_token: String,
    /// The value of the `refresh_token` cookie. It works once.
    pub refresh_token: String,
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").finish_non_exhaustive()
    }
}

impl User {
    /// The user's id, which is the same in every run.
    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// The current username.
    pub fn username(&self) -> String {
        self.itd.world().accounts[&self.id].username.clone()
    }

    /// The address to sign in with: `<username>@example.com`, unless the user signed up.
    pub fn email(&self) -> String {
        self.itd.world().accounts[&self.id].email.clone()
    }

    /// The number to sign in with: `+70000000001` for `demo`, and so on in order of creation.
    pub fn phone(&self) -> String {
        self.itd.world().accounts[&self.id].phone.clone()
    }

    /// The current password: at first `<username>-password`, unless the user signed up.
    pub fn password(&self) -> String {
        self.itd.world().accounts[&self.id].password.clone()
    }

    /// Starts a new login.
    pub fn login(&self) -> Login {
        self.itd.world().log_in(self.id.clone())
    }

    /// Ends all the user's logins, so that their tokens are refused.
    pub fn revoke_logins(&self) {
        let mut world = self.itd.world();
        world.sessions.revoke(&self.id, None);
        world.tend_sockets();
    }

    /// Sets whether signing in asks for the mailed code, [`OTP`](crate::ItdMock::OTP). At first it
    /// does not.
    pub fn require_otp(&self, required: bool) {
        self.itd.world().accounts[&self.id].needs_otp = required;
    }

    /// Publishes a post and returns its id. Each `@username` in it notifies that user.
    pub fn post(&self, text: &str) -> Result<String, Error> {
        Ok(self.itd.world().publish(&self.id, Text::from(text).into())?.to_string())
    }

    /// Comments on a post and returns the comment's id.
    pub fn comment(&self, post_id: &str, text: &str) -> Result<String, Error> {
        Ok(self.itd.world().comment(&self.id, post_id, Text::from(text).into())?.to_string())
    }

    /// Replies to a comment and returns the reply's id.
    pub fn reply(&self, comment_id: &str, text: &str) -> Result<String, Error> {
        Ok(self.itd.world().reply(&self.id, comment_id, Text::from(text).into())?.to_string())
    }

    /// Likes a post. Liking it again changes nothing.
    pub fn like(&self, post_id: &str) -> Result<(), Error> {
        self.itd.world().like_post(&self.id, post_id)?;
        Ok(())
    }

    /// Follows another user.
    pub fn follow(&self, other: &User) -> Result<(), Error> {
        let mut world = self.itd.world();
        // The handle may be another mock's.
        world.user(&other.id)?;
        Ok(world.follow(&self.id, &other.id)?)
    }

    /// Scans a sign-in QR code, given the text that it shows.
    pub fn scan_qr(&self, payload: &str) -> Result<(), Error> {
        self.advance_qr(payload, Stage::Scanned)
    }

    /// Scans and approves a QR code, so that the side that shows it can sign in as this user.
    pub fn approve_qr(&self, payload: &str) -> Result<(), Error> {
        self.advance_qr(payload, Stage::Approved(self.id.clone()))
    }

    /// Scans and rejects a QR code.
    pub fn reject_qr(&self, payload: &str) -> Result<(), Error> {
        self.advance_qr(payload, Stage::Rejected)
    }

    fn advance_qr(&self, payload: &str, stage: Stage) -> Result<(), Error> {
        let scan = Scan::of_payload(payload)?;
        let mut world = self.itd.world();
        world.advance_qr(&scan, Stage::Scanned)?;
        Ok(world.advance_qr(&scan, stage)?)
    }

    /// The user's posts, oldest first, without the deleted ones.
    pub fn posts(&self) -> Vec<Post> {
        let world = self.itd.world();
        let mine = world.posts.values().filter(|post| post.author == self.id && !post.deleted);
        mine.map(|post| Post::of(&world, post)).collect()
    }

    /// The user's comments and replies, oldest first, without the deleted ones.
    pub fn comments(&self) -> Vec<Comment> {
        let world = self.itd.world();
        let mine = world.comments.values().filter(|c| c.author == self.id && !c.deleted);
        mine.map(|comment| Comment::of(&world, comment)).collect()
    }

    /// The notifications that the user has received, oldest first.
    pub fn notifications(&self) -> Vec<Notification> {
        self.itd.world().inbox(&self.id).iter().map(Notification::of).collect()
    }

    /// The user's uploads, oldest first.
    pub fn files(&self) -> Vec<File> {
        self.itd.world().files.values().filter(|file| file.owner == self.id).map(File::of).collect()
    }
}
