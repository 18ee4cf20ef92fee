//! What users show of themselves without an entry in the log: typing, presence and listening.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::chat::Seat;
use super::event::Fleeting;
use super::history::MessageIds;
use super::{Messenger, bad_request};
use crate::call::Call;
use crate::itd::wire::{Answer, body, field, no_content, ok};
use crate::itd::world::{Id, World};

impl Messenger {
    /// Shows the other side what the user in `seat` is doing.
    pub(super) fn show_action(&mut self, seat: Seat, action: &str, progress: Option<f64>) {
        let chat_id = &self.chat(seat).id.clone();
        let user_id = &self[seat].user.clone();
        if self[seat.opposite()].listed {
            let other = self[seat.opposite()].user.clone();
            let event = Fleeting::Typing { chat_id, user_id, action, progress };
            self.sockets.send_fleeting(&other, &event);
        }
    }
}

pub(in crate::itd) fn send(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        #[serde(rename = "type")]
        action: String,
        progress: Option<f64>,
    }

    let (seat, Body { action, progress }) = (world.seat(call)?, body(call)?);
    let fits = match &*action {
        "typing" | "record_voice" | "record_video" => progress.is_none(),
        "upload_photo" | "upload_video" | "upload_voice" | "upload_document" => {
            progress.is_none_or(|share| (0.0..=1.0).contains(&share))
        }
        _ => false,
    };
    if !fits {
        return Err(bad_request("The action is unknown, or its progress does not fit it"));
    }
    world.messenger.show_action(seat, &action, progress);
    no_content()
}

/// A user is online while they have a socket open.
pub(in crate::itd) fn presence(world: &mut World, call: &Call) -> Answer {
    ok(field("online", world.messenger.sockets.is_online(call.target())))
}

pub(in crate::itd) fn presence_many(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Body {
        user_ids: Vec<Id>,
    }

    let Body { user_ids } = body(call)?;
    let online = user_ids.iter().map(|id| (id, world.messenger.sockets.is_online(id)));
    ok(field("presence", online.collect::<BTreeMap<_, _>>()))
}

pub(in crate::itd) fn mark_heard(world: &mut World, call: &Call) -> Answer {
    let me = world.caller(call)?;
    let seat = world.seat(call)?;
    let index = world.messenger.find(seat, call.subject())?;
    let message = &mut world.messenger.chat_mut(seat).messages[index];
    message.heard |= message.sender != me;
    no_content()
}

pub(in crate::itd) fn heard(world: &mut World, call: &Call) -> Answer {
    let (seat, MessageIds { mut message_ids }) = (world.seat(call)?, body(call)?);
    let messages = &world.messenger.chat(seat).messages;
    message_ids.retain(|id| world.messenger.find(seat, id).is_ok_and(|at| messages[at].heard));
    ok(field("message_ids", message_ids))
}
