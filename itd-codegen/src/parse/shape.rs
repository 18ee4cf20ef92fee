//! Typed values from the YAML tree. A bad value is reported and left out, and reading goes on.

use std::num::NonZeroU32;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::yaml::{Node, Value};
use crate::diagnostics::{At, FileOffset, Report};

/// Something that a spec can hold. Its reader and its JSON Schema stand together, so they agree.
pub(super) trait Shape: Sized {
    /// Returns `None` only after reporting why.
    fn read(node: &Node, report: &mut Report) -> Option<Self>;

    fn schema() -> Json;

    /// Takes what a rule says. That replaces it, unless both are things by name, which are merged.
    fn amend(&mut self, new: Self) {
        *self = new;
    }
}

pub(super) fn mismatch<T>(
    node: &Node,
    expected: &str,
    hint: &str,
    report: &mut Report,
) -> Option<T> {
    report.error(node.at, format!("expected {expected}, found {}", node.describe()), hint);
    None
}

impl<T: Shape> Shape for At<T> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        T::read(node, report).map(|value| node.at.holds(value))
    }

    fn amend(&mut self, new: Self) {
        self.at = new.at;
        self.value.amend(new.value);
    }

    fn schema() -> Json {
        T::schema()
    }
}

impl<T: Shape> Shape for Option<T> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        T::read(node, report).map(Some)
    }

    fn amend(&mut self, new: Self) {
        match (self, new) {
            (Some(old), Some(new)) => old.amend(new),
            (old, new) => *old = new,
        }
    }

    fn schema() -> Json {
        T::schema()
    }
}

impl Shape for String {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::Text(text) => Some(text.clone()),
            Value::Null => mismatch(node, "text", "give it a value, or remove it", report),
            _ => mismatch(node, "text", "if it is meant as text, put it in quotes", report),
        }
    }

    fn schema() -> Json {
        json!({ "type": "string" })
    }
}

impl Shape for bool {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::Boolean(value) => Some(*value),
            Value::Text(text) if let Ok(value) = text.parse() => Some(value),
            _ => mismatch(node, "a boolean", "write `true` or `false`", report),
        }
    }

    fn schema() -> Json {
        json!({ "type": "boolean" })
    }
}

fn whole_number(node: &Node, least: u32, report: &mut Report) -> Option<u32> {
    let hint = format!("write a whole number from {least} to {}", u32::MAX);
    let number = match &node.value {
        Value::Integer(number) => *number,
        Value::Text(text) if let Ok(number) = text.parse() => number,
        _ => return mismatch(node, "a whole number", &hint, report),
    };
    let fits = u32::try_from(number).ok().filter(|&number| number >= least);
    if fits.is_none() {
        report.error(node.at, format!("{number} is out of range"), hint);
    }
    fits
}

impl Shape for u32 {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        whole_number(node, 0, report)
    }

    fn schema() -> Json {
        json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
    }
}

impl Shape for NonZeroU32 {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        whole_number(node, 1, report).and_then(Self::new)
    }

    fn schema() -> Json {
        json!({ "type": "integer", "minimum": 1, "maximum": u32::MAX })
    }
}

const UNITS: [(&str, u64); 5] =
    [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
const DURATION_HINT: &str =
    "write a whole number and a unit, from `1ms` to `366d`: `500ms`, `60s`, `5m`, `1h`, `1d`";

pub(crate) fn duration(text: &At<String>, report: &mut Report) -> Option<Duration> {
    let (count, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let millis = (UNITS.iter().find(|(name, _)| *name == unit.trim()))
        .and_then(|(_, size)| size.checked_mul(count.parse().ok()?))
        .filter(|millis| (1..=366 * 86_400_000).contains(millis));
    if millis.is_none() {
        report.error(text.at, format!("`{}` is not a length of time", text.value), DURATION_HINT);
    }
    millis.map(Duration::from_millis)
}

impl Shape for Duration {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::Text(text) => duration(&node.at.holds(text.clone()), report),
            _ => mismatch(node, "a length of time", DURATION_HINT, report),
        }
    }

    fn schema() -> Json {
        json!({ "type": "string", "pattern": "^0*[1-9][0-9]* ?(ms|s|m|h|d)$" })
    }
}

/// A list of one may be written as its item.
impl<T: Shape> Shape for Vec<T> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::List(items) => {
                let read: Self = items.iter().filter_map(|item| T::read(item, report)).collect();
                // A list of bad items is not also reported as an empty one.
                (items.is_empty() || !read.is_empty()).then_some(read)
            }
            _ => T::read(node, report).map(|item| vec![item]),
        }
    }

    fn schema() -> Json {
        json!({ "anyOf": [T::schema(), { "type": "array", "items": T::schema() }] })
    }
}

/// Things by name, in the order written.
///
/// A name whose value is bad stays declared, so that its uses do not count as errors too.
pub(crate) struct Map<T>(pub(super) IndexMap<String, (FileOffset, Option<T>)>);

impl<T> Map<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (At<String>, &T)> {
        self.0
            .iter()
            .filter_map(|(name, (at, value))| Some((at.holds(name.clone()), value.as_ref()?)))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&T> {
        self.0.get(name)?.1.as_ref()
    }

    /// Where the name is written.
    pub(crate) fn place_of(&self, name: &str) -> Option<FileOffset> {
        Some(self.0.get(name)?.0)
    }

    /// Follows a reference, and reports it if it leads nowhere.
    pub(crate) fn find(&self, what: &str, name: &At<String>, report: &mut Report) -> Option<&T> {
        if !self.contains(name) {
            report.unknown(what, name, self.names());
        }
        self.get(name)
    }
}

impl<T> Default for Map<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T: Shape> Shape for Map<T> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let Value::Map(entries) = &node.value else {
            return mismatch(
                node,
                "a mapping",
                "write `name: value` lines under it, or `{}` for none",
                report,
            );
        };
        Some(Self(
            entries
                .iter()
                .map(|(key, node)| (key.value.clone(), (key.at, T::read(node, report))))
                .collect(),
        ))
    }

    fn amend(&mut self, new: Self) {
        self.0.extend(new.0);
    }

    fn schema() -> Json {
        json!({ "type": "object", "additionalProperties": T::schema() })
    }
}

/// A key that takes either a mapping or something shorter.
pub(crate) enum Either<S, M> {
    Short(S),
    Mapping(M),
}

impl<S: Shape, M: Shape> Shape for Either<S, M> {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match node.value {
            Value::Map(_) => M::read(node, report).map(Self::Mapping),
            _ => S::read(node, report).map(Self::Short),
        }
    }

    fn amend(&mut self, new: Self) {
        match (self, new) {
            (Self::Mapping(old), Self::Mapping(new)) => old.amend(new),
            (old, new) => *old = new,
        }
    }

    fn schema() -> Json {
        json!({ "anyOf": [S::schema(), M::schema()] })
    }
}

/// A string, an integer or a boolean.
pub(crate) struct Scalar(pub(crate) Json);

impl Shape for Scalar {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match &node.value {
            Value::Boolean(value) => Some(Self(json!(value))),
            Value::Integer(value) => Some(Self(json!(value))),
            _ => String::read(node, report).map(|text| Self(text.into())),
        }
    }

    fn schema() -> Json {
        json!({ "type": ["string", "integer", "boolean"] })
    }
}
