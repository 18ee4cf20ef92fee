//! Who follows whom.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::notifications::{About, Kind};
use super::refusal::Refusal;
use super::users::{Account, Author};
use super::wire::{Answer, PagePagination, Paging, body, data, ok, query};
use super::world::{Id, World};
use crate::call::Call;

impl World {
    pub(super) fn followers(&self, id: &Id) -> impl Iterator<Item = &Account> {
        self.accounts.values().filter(move |account| account.following.contains(id))
    }

    pub(super) fn follow(&mut self, me: &Id, other: &Id) -> Result<(), Refusal> {
        if me == other {
            return Err(Refusal::invalid("Nobody can follow themselves"));
        }
        if !self.accounts[me].following.insert(other.clone()) {
            return Err(Refusal::conflict("Already following"));
        }
        self.notify(other, me, Kind::Follow, About::default());
        Ok(())
    }

    fn follow_result(&self, following: bool, other: &Id) -> Answer {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct FollowResult {
            following: bool,
            followers_count: usize,
        }

        ok(FollowResult { following, followers_count: self.followers(other).count() })
    }

    fn page_of_users(&self, call: &Call, users: Vec<&Account>) -> Answer {
        #[derive(Serialize)]
        struct Page {
            users: Vec<Summary>,
            pagination: PagePagination,
        }

        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Summary {
            #[serde(flatten)]
            author: Author,
            is_following: bool,
        }

        let following = &self.accounts[&self.caller(call)?].following;
        let (users, pagination) = query::<Paging>(call)?.by_page(20, users);
        let summary = |user: &Account| Summary {
            author: user.author(),
            is_following: following.contains(&user.id),
        };
        data(Page { users: users.into_iter().map(summary).collect(), pagination })
    }
}

pub(super) fn follow(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let other = world.user(call.target())?.id.clone();
    world.follow(&me, &other)?;
    world.follow_result(true, &other)
}

pub(super) fn unfollow(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let other = world.user(call.target())?.id.clone();
    world.accounts[&me].following.shift_remove(&other);
    world.follow_result(false, &other)
}

pub(super) fn followers(world: &mut World, call: &Call) -> Answer {
    world.page_of_users(call, world.followers(&world.user(call.target())?.id).collect())
}

pub(super) fn following(world: &mut World, call: &Call) -> Answer {
    let ids = world.user(call.target())?.following.iter();
    world.page_of_users(call, ids.map(|id| &world.accounts[id]).collect())
}

pub(super) fn status(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Asked {
        user_ids: Vec<Id>,
    }

    let following = &world.accounts[&world.caller(call)?].following;
    let asked = body::<Asked>(call)?;
    data(asked.user_ids.iter().map(|id| (id, following.contains(id))).collect::<IndexMap<_, _>>())
}
