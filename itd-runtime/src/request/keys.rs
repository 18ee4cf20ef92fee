//! The values that pick a request's counter, where its path lacks them.

use std::collections::HashMap;

use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use serde_json::value::RawValue;

use super::draft::{Draft, Payload, SEGMENT};

impl Draft {
    /// Adds them to the path's parameters. They are escaped like those, so that one value has one
    /// counter wherever it travels.
    pub(crate) fn find_counter_keys(&mut self) {
        for &(key, argument) in self.endpoint.per {
            let in_path = self.params.iter().find(|(name, _)| *name == argument);
            let value = in_path.map(|(_, value)| value.clone()).or_else(|| {
                Some(utf8_percent_encode(&self.argument(argument)?, SEGMENT).to_string())
            });
            self.params.extend(value.map(|value| (key, value)));
        }
    }

    fn argument(&self, name: &str) -> Option<String> {
        in_pairs(&self.query, name).or_else(|| match &self.payload {
            Payload::UrlEncoded(pairs) => in_pairs(pairs, name),
            Payload::Multipart(parts) => parts.text(name).map(str::to_owned),
            Payload::Json(json) => in_json(json, name),
            Payload::Empty | Payload::Text(_) | Payload::File(_) => None,
        })
    }
}

fn in_pairs(pairs: &str, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(pairs.as_bytes());
    pairs.find_map(|(key, value)| (key == name).then(|| value.into_owned()))
}

fn in_json(json: &[u8], name: &str) -> Option<String> {
    let object: HashMap<String, &RawValue> = serde_json::from_slice(json).ok()?;
    match serde_json::from_str(object.get(name)?.get()).ok()? {
        Value::String(text) => Some(text),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
        other => Some(other.to_string()),
    }
}
