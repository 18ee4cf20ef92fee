//! How many units a request takes from its bucket.

use std::collections::HashMap;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::draft::{Draft, Payload};
use crate::table::Cost;

impl Draft {
    /// The cost by the spec.
    pub(crate) fn cost(&self) -> u32 {
        match self.endpoint.cost {
            Cost::Units(units) => units,
            Cost::Items(list) => {
                self.items.unwrap_or_else(|| self.count(list)).try_into().unwrap_or(u32::MAX)
            }
        }
    }

    fn count(&self, list: &str) -> usize {
        let query = url::form_urlencoded::parse(self.query.as_bytes());
        match (query.filter(|(name, _)| name == list).count(), &self.payload) {
            (0, Payload::Json(json)) => json_items(json, list).unwrap_or(0),
            (0, Payload::Multipart(parts)) => parts.count(list),
            (in_query, _) => in_query,
        }
    }
}

/// The length of the list at `key`, or of the body if that is a list itself.
fn json_items(body: &[u8], key: &str) -> Option<usize> {
    let list = match serde_json::from_slice::<HashMap<String, &RawValue>>(body) {
        Ok(object) => object.get(key)?.get().as_bytes(),
        Err(_) => body,
    };
    Some(serde_json::from_slice::<Vec<IgnoredAny>>(list).ok()?.len())
}
