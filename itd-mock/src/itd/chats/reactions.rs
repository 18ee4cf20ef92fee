//! Reactions to a message, which are written whole against a version.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::chat::Seat;
use super::event::Event;
use super::{Messenger, bad_request};
use crate::call::Call;
use crate::itd::refusal::Refusal;
use crate::itd::wire::{Answer, body, ok};
use crate::itd::world::{Id, World};

/// How many reactions one user may put on a message.
const USER_MAX: usize = 3;
/// The real catalogue is unknown, so an emoji outside this one is taken too.
const CATALOG: [&str; 6] = ["👍", "👎", "❤️", "🔥", "😂", "🦀"];

#[derive(Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Reaction {
    Emoji { emoji: String },
    Custom { file_id: Id },
}

#[derive(Default)]
pub(super) struct Reactions {
    /// Those of each side.
    chosen: [IndexSet<Reaction>; 2],
    version: u64,
}

#[derive(Clone, Serialize)]
pub(super) struct Count {
    reaction: Reaction,
    count: usize,
    chosen: bool,
}

#[derive(Clone, Serialize)]
pub(super) struct Tally {
    message_id: Id,
    reactions: Vec<Count>,
    reaction_version: String,
}

impl Reactions {
    pub(super) fn counts(&self, seat: Seat) -> Vec<Count> {
        let count = |reaction: &Reaction| Count {
            reaction: reaction.clone(),
            count: self.chosen.iter().filter(|side| side.contains(reaction)).count(),
            chosen: self.chosen[seat.side].contains(reaction),
        };
        self.chosen[0].union(&self.chosen[1]).map(count).collect()
    }

    pub(super) fn version(&self) -> String {
        self.version.to_string()
    }
}

impl Messenger {
    fn tally(&self, seat: Seat, index: usize) -> Tally {
        let message = &self.chat(seat).messages[index];
        Tally {
            message_id: message.id.clone(),
            reactions: message.reactions.counts(seat),
            reaction_version: message.reactions.version(),
        }
    }
}

pub(in crate::itd) fn catalog(_: &mut World, _: &Call) -> Answer {
    #[derive(Serialize)]
    struct Catalog {
        hash: &'static str,
        user_max: usize,
        reactions: [Reaction; CATALOG.len()],
    }

    let reactions = CATALOG.map(|emoji| Reaction::Emoji { emoji: emoji.to_owned() });
    ok(Catalog { hash: "1", user_max: USER_MAX, reactions })
}

pub(in crate::itd) fn get(world: &mut World, call: &Call) -> Answer {
    let seat = world.seat(call)?;
    ok(world.messenger.tally(seat, world.messenger.find(seat, call.subject())?))
}

/// Nobody has seen the server recognise a repeated `operation_id`, so the mock does not.
pub(in crate::itd) fn set(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        reactions: IndexSet<Reaction>,
        expected_version: String,
        operation_id: String,
    }

    let (seat, Body { reactions, expected_version, operation_id }) =
        (world.seat(call)?, body(call)?);
    let index = world.messenger.find(seat, call.subject())?;
    Uuid::try_parse(&operation_id).map_err(|_| bad_request("operation_id must be a UUID"))?;
    if reactions.len() > USER_MAX {
        return Err(bad_request("Too many reactions"));
    }
    let stored = &mut world.messenger.chat_mut(seat).messages[index].reactions;
    if expected_version != stored.version() {
        return Err(Refusal::conflict("The reactions have changed since that version"));
    }
    stored.chosen[seat.side] = reactions;
    stored.version += 1;
    world.tell_viewers(seat, index, |world, seat| {
        Event::MessageReactions(world.messenger.tally(seat, index))
    });
    ok(world.messenger.tally(seat, index))
}
