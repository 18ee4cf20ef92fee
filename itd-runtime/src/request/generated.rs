//! The ids that the client makes for the fields of a JSON body.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};
use uuid::{Builder, Uuid};

use crate::{Error, Transport};

/// A key of a JSON body that gets a fresh id, unless the caller gives one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Generated {
    /// The key.
    pub field: &'static str,
    /// The key of a list. The field is then a map from each of its items to an id.
    pub for_each: Option<&'static str>,
    version: Version,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Version {
    V4,
    V7,
}

type Object = BTreeMap<String, Box<RawValue>>;

impl Generated {
    /// A random UUID.
    pub const fn uuid_v4(field: &'static str) -> Self {
        Self { field, for_each: None, version: Version::V4 }
    }

    /// A UUID that starts with the time at which the first attempt leaves.
    pub const fn uuid_v7(field: &'static str) -> Self {
        Self { field, for_each: None, version: Version::V7 }
    }

    crate::table::setters! { for_each: &'static str => Some }

    fn id(self, now: SystemTime) -> Value {
        let random = Uuid::new_v4();
        // Version 7 overwrites just those bits of the rest that version 4 has fixed.
        let [_, _, _, _, _, _, rest @ ..] = random.as_bytes();
        let millis = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let id = match self.version {
            Version::V4 => random,
            Version::V7 => Builder::from_unix_timestamp_millis(millis, rest).into_uuid(),
        };
        id.to_string().into()
    }

    /// What the caller gave, with fresh ids where any are lacking.
    fn value(self, body: &Object, now: SystemTime) -> serde_json::Result<Value> {
        let text = |key| body.get(key).map_or("null", |json| json.get());
        let given: Option<Value> = serde_json::from_str(text(self.field))?;
        let Some(list) = self.for_each else { return Ok(given.unwrap_or_else(|| self.id(now))) };
        let mut ids: Map<_, _> = given.map(serde_json::from_value).transpose()?.unwrap_or_default();
        for item in serde_json::from_str::<Option<Vec<String>>>(text(list))?.unwrap_or_default() {
            ids.entry(item).or_insert_with(|| self.id(now));
        }
        Ok(ids.into())
    }
}

/// The values of a call's generated fields. There are none until its first attempt.
#[derive(Clone, Default)]
pub(crate) struct Ids(Option<Arc<Vec<(&'static str, Value)>>>);

impl Ids {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &(&'static str, Value)> {
        self.0.iter().flat_map(|ids| ids.iter())
    }

    /// `json` with a value in each of `fields`. They are made the first time, and then kept.
    pub(super) fn fill(
        &mut self,
        fields: &[Generated],
        json: &Bytes,
        clock: &dyn Transport,
    ) -> Result<Bytes, Error> {
        if fields.is_empty() {
            return Ok(json.clone());
        }
        self.splice(fields, json, clock.now()).map(Bytes::from).map_err(|cause| {
            Error::invalid("the body has no place for its generated ids").with_source(cause)
        })
    }

    fn splice(
        &mut self,
        fields: &[Generated],
        json: &[u8],
        now: SystemTime,
    ) -> serde_json::Result<Vec<u8>> {
        let mut body: Object = serde_json::from_slice(json)?;
        if self.0.is_none() {
            let values = fields.iter().map(|it| Ok((it.field, it.value(&body, now)?)));
            self.0 = Some(Arc::new(values.collect::<serde_json::Result<_>>()?));
        }
        for (field, value) in self.iter() {
            body.insert((*field).to_owned(), to_raw_value(value)?);
        }
        serde_json::to_vec(&body)
    }
}
