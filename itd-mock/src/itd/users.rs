//! Accounts and their profiles.

use http::StatusCode;
use indexmap::IndexSet;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use uuid::Uuid;

use super::refusal::Refusal;
use super::wire::{Answer, Paging, body, data, field, ok, query};
use super::world::{Id, World};
use crate::call::Call;

pub(super) struct Account {
    pub(super) id: Id,
    pub(super) phone: String,
    /// Empty, as the password is, for an account that was made by phone.
    pub(super) email: String,
    pub(super) password: String,
    pub(super) needs_otp: bool,
    /// Empty from signing up until the profile is made.
    pub(super) username: String,
    pub(super) display_name: String,
    pub(super) avatar: String,
    bio: Option<String>,
    banner: Option<String>,
    created_at: Timestamp,
    pub(super) following: IndexSet<Id>,
    pub(super) pinned_post: Option<Id>,
}

/// A user as posts, comments, lists and notifications show one.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Author {
    id: Id,
    pub(super) username: String,
    display_name: String,
    avatar: String,
    verified: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Profile<'a, T> {
    #[serde(flatten)]
    author: Author,
    bio: Option<&'a str>,
    banner: Option<&'a str>,
    wall_access: &'static str,
    likes_visibility: &'static str,
    followers_count: usize,
    following_count: usize,
    posts_count: usize,
    created_at: Timestamp,
    #[serde(flatten)]
    rest: T,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Changes {
    username: Option<String>,
    display_name: Option<String>,
    avatar: Option<String>,
    #[serde(deserialize_with = "present")]
    bio: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    banner_id: Option<Option<Id>>,
}

/// Keeps null, which clears a field, apart from absence, which leaves it.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl World {
    /// The first account.
    pub(super) fn demo(&self) -> Id {
        self.accounts[0].id.clone()
    }

    /// The signed-in user behind a request.
    pub(super) fn caller(&self, call: &Call) -> Result<Id, Refusal> {
        let id = self.account_of(call)?;
        if self.accounts[&id].username.is_empty() {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "PROFILE_REQUIRED",
                "Make a profile first",
            ));
        }
        Ok(id)
    }

    /// The user with this id or username.
    pub(super) fn user(&self, key: &str) -> Result<&Account, Refusal> {
        let found =
            self.users().find(|user| *user.id == *key || user.username.eq_ignore_ascii_case(key));
        found.ok_or(Refusal::not_found("No such user"))
    }

    fn users(&self) -> impl Iterator<Item = &Account> {
        self.accounts.values().filter(|account| !account.username.is_empty())
    }

    pub(super) fn check_email_is_free(&self, email: &str) -> Result<(), Refusal> {
        self.by_email(email)
            .map_or(Ok(()), |_| Err(Refusal::conflict("The e-mail address is taken")))
    }

    /// Checks a username for `owner`, who may keep their own.
    fn check_username(&self, name: &str, owner: Option<&Id>) -> Result<(), Refusal> {
        let well_formed = (3..=50).contains(&name.len())
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        if !well_formed {
            let rule =
                "A username has 3 to 50 ASCII letters, digits and underscores, a letter first";
            return Err(Refusal::invalid(rule));
        }
        if self.user(name).is_ok_and(|user| Some(&user.id) != owner) {
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                "USERNAME_TAKEN",
                "The username is taken",
            ));
        }
        Ok(())
    }

    pub(super) fn add_account(&mut self, email: String, password: String) -> Result<Id, Refusal> {
        self.check_email_is_free(&email)?;
        // Derived from the address, so that a user has the same id in every run.
        let id = Id::from(Uuid::new_v5(&Uuid::NAMESPACE_URL, email.as_bytes()).to_string());
        let account = Account {
            id: id.clone(),
            phone: format!("+7000{:07}", self.accounts.len() + 1),
            email,
            password,
            needs_otp: false,
            username: String::new(),
            display_name: String::new(),
            avatar: "🦀".to_owned(),
            bio: None,
            banner: None,
            created_at: self.now,
            following: IndexSet::new(),
            pinned_post: None,
        };
        self.accounts.insert(id.clone(), account);
        Ok(id)
    }

    /// Adds an account that has a profile.
    pub(super) fn add_user(&mut self, name: &str) -> Result<Id, Refusal> {
        self.check_username(name, None)?;
        let id = self.add_account(format!("{name}@example.com"), format!("{name}-password"))?;
        let account = &mut self.accounts[&id];
        (account.username, account.display_name) = (name.to_owned(), name.to_owned());
        Ok(id)
    }

    fn change_profile(&mut self, id: &Id, changes: Changes) -> Result<&Account, Refusal> {
        if let Some(name) = &changes.username {
            self.check_username(name, Some(id))?;
        }
        let banner = match &changes.banner_id {
            Some(Some(file)) => Some(self.own_file(id, file)?.url.clone()),
            Some(None) => None,
            None => self.accounts[id].banner.clone(),
        };
        let account = &mut self.accounts[id];
        account.banner = banner;
        for (field, value) in [
            (&mut account.username, changes.username),
            (&mut account.display_name, changes.display_name),
            (&mut account.avatar, changes.avatar),
        ] {
            if let Some(value) = value {
                *field = value;
            }
        }
        if let Some(bio) = changes.bio {
            account.bio = bio;
        }
        Ok(account)
    }

    fn profile<'a, T>(&self, user: &'a Account, rest: T) -> Profile<'a, T> {
        let posts = self.posts.values().filter(|post| post.author == user.id && !post.deleted);
        Profile {
            author: user.author(),
            bio: user.bio.as_deref(),
            banner: user.banner.as_deref(),
            wall_access: "everyone",
            likes_visibility: "everyone",
            followers_count: self.followers(&user.id).count(),
            following_count: user.following.len(),
            posts_count: posts.count(),
            created_at: user.created_at,
            rest,
        }
    }
}

impl Account {
    pub(super) fn author(&self) -> Author {
        Author {
            id: self.id.clone(),
            username: self.username.clone(),
            display_name: self.display_name.clone(),
            avatar: self.avatar.clone(),
            verified: false,
        }
    }
}

pub(super) fn check(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct AuthState {
        authenticated: bool,
        user: Option<AuthUser>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        profile_required: bool,
    }

    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct AuthUser {
        #[serde(flatten)]
        author: Author,
        is_phone_verified: bool,
        roles: [&'static str; 1],
    }

    let authenticated = world.account_of(call).is_ok();
    let author = world.caller(call).ok().map(|id| world.accounts[&id].author());
    let user = author.map(|author| AuthUser { author, is_phone_verified: true, roles: ["user"] });
    ok(AuthState { authenticated, profile_required: authenticated && user.is_none(), user })
}

pub(super) fn me(world: &mut World, call: &Call) -> Answer {
    let missing = Refusal::new(StatusCode::NOT_FOUND, "PROFILE_NOT_FOUND", "No profile yet");
    let me = world.user(&world.account_of(call)?).map_err(|_| missing)?;
    ok(world.profile(me, field("isPhoneVerified", true)))
}

pub(super) fn get(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Public<'a> {
        is_following: bool,
        is_followed_by: bool,
        pinned_post_id: Option<&'a Id>,
    }

    let me = world.caller(call)?;
    let user = world.user(call.target())?;
    let public = Public {
        is_following: world.accounts[&me].following.contains(&user.id),
        is_followed_by: user.following.contains(&me),
        pinned_post_id: user.pinned_post.as_ref(),
    };
    ok(world.profile(user, public))
}

pub(super) fn create_profile(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Created {
        #[serde(flatten)]
        author: Author,
        created_at: Timestamp,
    }

    let (me, changes): (_, Changes) = (world.account_of(call)?, body(call)?);
    if changes.username.is_none() || changes.display_name.is_none() {
        return Err(Refusal::Schema("body"));
    }
    if world.user(&me).is_ok() {
        return Err(Refusal::conflict("The profile exists"));
    }
    let me = world.change_profile(&me, changes)?;
    ok(Created { author: me.author(), created_at: me.created_at })
}

pub(super) fn update_me(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Updated<'a> {
        id: &'a Id,
        username: &'a str,
        display_name: &'a str,
        bio: Option<&'a str>,
        updated_at: Timestamp,
    }

    let updated_at = world.now;
    let Account { id, username, display_name, bio, .. } =
        world.change_profile(&world.caller(call)?, body(call)?)?;
    ok(Updated { id, username, display_name, bio: bio.as_deref(), updated_at })
}

pub(super) fn check_username(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Wanted {
        username: String,
    }

    let Wanted { username } = query(call)?;
    ok(field("available", world.check_username(&username, None).is_ok()))
}

pub(super) fn search(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Search {
        q: String,
    }

    let text = query::<Search>(call)?.q.to_lowercase();
    let paging = query::<Paging>(call)?;
    let found = world.users().filter(|user| {
        [&user.username, &user.display_name].iter().any(|name| name.to_lowercase().contains(&text))
    });
    data(field("users", found.take(paging.limit(50)).map(Account::author).collect::<Vec<_>>()))
}
