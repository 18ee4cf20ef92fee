//! The files of posts, comments and profiles.

use jiff::Timestamp;
use serde::Serialize;

use super::cdn;
use super::refusal::Refusal;
use super::wire::{Answer, created, no_content, ok};
use super::world::{Id, World, new_id};
use crate::blob::Blob;
use crate::call::Call;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File {
    pub(super) id: Id,
    #[serde(skip)]
    pub(super) owner: Id,
    #[serde(rename = "type")]
    kind: &'static str,
    pub(super) url: String,
    pub(super) filename: String,
    pub(super) mime_type: String,
    pub(super) size: u64,
    #[serde(skip)]
    pub(super) content: Blob,
    created_at: Timestamp,
}

impl World {
    pub(super) fn own_file(&self, me: &Id, id: &str) -> Result<&File, Refusal> {
        self.files
            .get(id)
            .filter(|file| file.owner == *me)
            .ok_or(Refusal::not_found("No such file"))
    }

    pub(super) fn attachments(
        &self,
        me: &Id,
        ids: &[Id],
        max: usize,
    ) -> Result<Vec<File>, Refusal> {
        if ids.len() > max {
            return Err(Refusal::invalid("Too many attachments"));
        }
        ids.iter().map(|id| self.own_file(me, id).cloned()).collect()
    }
}

pub(super) fn upload(world: &mut World, call: &Call) -> Answer {
    let owner = world.caller(call)?;
    let part = call.file.as_ref().ok_or(Refusal::Schema("body"))?;
    let family = part.content_type.split('/').next();
    let kind = ["image", "video", "audio"].into_iter().find(|kind| Some(*kind) == family);
    let id = new_id();
    let file = File {
        id: id.clone(),
        owner,
        kind: kind.ok_or(Refusal::invalid("This type of file is not allowed"))?,
        url: cdn::link(call, &id),
        filename: part.name.clone(),
        mime_type: part.content_type.clone(),
        size: part.content.size(),
        content: part.content.clone(),
        created_at: world.now,
    };
    created(world.files.entry(id).or_insert(file))
}

pub(super) fn get(world: &mut World, call: &Call) -> Answer {
    ok(world.files.get(call.target()).ok_or(Refusal::not_found("No such file"))?)
}

pub(super) fn remove(world: &mut World, call: &Call) -> Answer {
    world.own_file(&world.caller(call)?, call.target())?;
    world.files.shift_remove(call.target());
    no_content()
}
