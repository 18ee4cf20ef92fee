//! Uploads in parts.

use std::collections::BTreeMap;
use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{bad_request, not_found};
use crate::blob::Blob;
use crate::call::Call;
use crate::itd::refusal::Refusal;
use crate::itd::wire::{Answer, body, field, no_content, ok};
use crate::itd::world::{Id, World, new_id};

const PART: u64 = 5 << 20;
const MAX_SIZE: u64 = 2 << 30;
/// How many unfinished uploads an account may have, and how long an untouched one lasts. The real
/// figures are unknown.
const QUOTA: usize = 10;
const LIFETIME: Duration = Duration::from_secs(60 * 60);

pub(super) struct Upload {
    owner: Id,
    mime: String,
    size: u64,
    parts: BTreeMap<u64, Blob>,
    expires_at: Timestamp,
    /// The file that it has become.
    file: Option<Id>,
}

impl World {
    /// The caller's upload that a request names.
    fn upload(&mut self, call: &Call) -> Result<&mut Upload, Refusal> {
        let me = self.caller(call)?;
        let renewed = self.after(LIFETIME);
        let found = self.messenger.uploads.get_mut(call.target());
        let live = found.filter(|upload| upload.owner == me && self.now < upload.expires_at);
        let upload = live.ok_or(not_found("No such upload"))?;
        upload.expires_at = renewed;
        Ok(upload)
    }
}

pub(in crate::itd) fn init(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        mime: String,
        size: u64,
        total_parts: u64,
    }

    let (owner, Body { mime, size, total_parts }) = (world.caller(call)?, body(call)?);
    if size > MAX_SIZE {
        let message = "A file may have 2 GiB";
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "FILE_TOO_LARGE", message));
    }
    if size == 0 || total_parts != size.div_ceil(PART) {
        return Err(bad_request("A file needs at least a byte, and goes in parts of 5 MiB"));
    }
    let id = new_id();
    let expires_at = world.after(LIFETIME);
    let uploads = &mut world.messenger.uploads;
    uploads.retain(|_, upload| world.now < upload.expires_at);
    if uploads.values().filter(|it| it.owner == owner && it.file.is_none()).count() >= QUOTA {
        let message = "Too many unfinished uploads";
        return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "UPLOAD_QUOTA_EXCEEDED", message));
    }
    let upload = Upload { owner, mime, size, parts: BTreeMap::new(), expires_at, file: None };
    uploads.insert(id.clone(), upload);
    ok(field("uploadId", id))
}

/// Parts may come in any order, and one that comes again replaces the first.
pub(in crate::itd) fn part(world: &mut World, call: &Call) -> Answer {
    let upload = world.upload(call)?;
    let part = call.file.as_ref().ok_or(Refusal::Schema("body"))?;
    let is_due = |index: &u64| *index < upload.size.div_ceil(PART) && upload.file.is_none();
    let index = call.subject().parse().ok().filter(is_due).ok_or(bad_request("No such part"))?;
    if part.content.size() != PART.min(upload.size - index * PART) {
        return Err(bad_request("Every part but the last has 5 MiB, and the last has the rest"));
    }
    upload.parts.insert(index, part.content.part_of(upload.size));
    no_content()
}

/// Doing it again gives the same file.
pub(in crate::itd) fn finalize(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Uploaded {
        file_id: Id,
        size_cipher: u64,
    }

    let details = body(call)?;
    let upload = world.upload(call)?;
    let size_cipher = upload.size;
    if let Some(file_id) = upload.file.clone() {
        return ok(Uploaded { file_id, size_cipher });
    }
    if upload.parts.len() as u64 != upload.size.div_ceil(PART) {
        return Err(bad_request("A part is missing"));
    }
    let content = std::mem::take(&mut upload.parts).into_values().collect();
    let owner = upload.owner.clone();
    let mime = upload.mime.clone();
    let file_id = world.messenger.add_file(owner, mime, details, content).file_id;
    world.upload(call)?.file = Some(file_id.clone());
    ok(Uploaded { file_id, size_cipher })
}
