//! The ids that the client makes for the fields of a JSON body.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};
use uuid::{Builder, Uuid};

use crate::Error;
use crate::error::GeneratedIds;
use crate::table::{Generated, UuidVersion};

type Object = BTreeMap<String, Box<RawValue>>;

/// `json` with a value in each of `fields`. They are made the first time, and then kept in `ids`.
pub(crate) fn with_ids(
    json: &Bytes,
    fields: &[Generated],
    ids: &mut GeneratedIds,
    now: SystemTime,
) -> Result<Bytes, Error> {
    if fields.is_empty() {
        return Ok(json.clone());
    }
    splice(json, fields, ids, now).map(Bytes::from).map_err(|cause| {
        Error::invalid("the body has no place for its generated ids").with_source(cause)
    })
}

fn splice(
    json: &[u8],
    fields: &[Generated],
    ids: &mut GeneratedIds,
    now: SystemTime,
) -> serde_json::Result<Vec<u8>> {
    let mut body: Object = serde_json::from_slice(json)?;
    if ids.is_none() {
        let values = fields.iter().map(|it| Ok((it.field, value(it, &body, now)?)));
        *ids = Some(values.collect::<serde_json::Result<_>>()?);
    }
    for (field, value) in ids.as_deref().unwrap_or_default() {
        body.insert((*field).to_owned(), to_raw_value(value)?);
    }
    serde_json::to_vec(&body)
}

/// What the caller gave, with fresh ids where any are lacking.
fn value(generated: &Generated, body: &Object, now: SystemTime) -> serde_json::Result<Value> {
    let json_at = |key| body.get(key).map_or("null", |json| json.get());
    let fresh_id = || Value::from(uuid(generated.version, now).to_string());
    let Some(list) = generated.for_each else {
        let given: Option<Value> = serde_json::from_str(json_at(generated.field))?;
        return Ok(given.unwrap_or_else(fresh_id));
    };
    let given: Option<Map<String, Value>> = serde_json::from_str(json_at(generated.field))?;
    let items: Option<Vec<String>> = serde_json::from_str(json_at(list))?;
    let mut ids = given.unwrap_or_default();
    for item in items.unwrap_or_default() {
        ids.entry(item).or_insert_with(fresh_id);
    }
    Ok(ids.into())
}

fn uuid(version: UuidVersion, now: SystemTime) -> Uuid {
    let random = Uuid::new_v4();
    // Version 7 overwrites just those bits of the rest that version 4 has fixed.
    let [_, _, _, _, _, _, rest @ ..] = random.as_bytes();
    let millis = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    match version {
        UuidVersion::V4 => random,
        UuidVersion::V7 => Builder::from_unix_timestamp_millis(millis, rest).into_uuid(),
    }
}
