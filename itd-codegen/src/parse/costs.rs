//! The keys that say what a request takes from its buckets, as written.

use std::num::NonZeroU32;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::format::{Key, Words};
use super::limits::Status;
use super::section::{self, Keys, define};
use super::shape::{Map, Shape};
use super::yaml::{Node, Value};
use crate::diagnostics::{At, Report};
use crate::model::Method;

define! {
    Route, needs "path" {
        /// The HTTP methods. The default is all.
        method: Vec<Method>,
        /// The paths, with `{name}` for one segment and `*` for any number of them.
        path: Words,
        /// The host, if it is not the first.
        host: Key<String>,
        /// The bucket, if it is not `default`.
        bucket: Key<String>,
        /// The units that a request takes from it.
        cost: Key<Cost>,
        /// The other buckets that a request takes from, each with its cost.
        also: Map<At<Cost>>,
        /// For a `{name}` that its buckets are counted per, the argument that stands for it here.
        per: Map<At<String>>,
        /// How long an attempt may take.
        timeout: Key<Duration>,
    }
}

define! {
    /// A request takes the greatest of the amounts that are given.
    CostKeys {
        /// The least that it takes. The default is 1.
        units: Key<NonZeroU32>,
        /// A list argument, which takes a unit for each item.
        items: Key<String>,
        /// Arguments that hold a number of units, such as `max_tokens`.
        number: Words,
        /// Turns that number into units: `{ 100: 5, 500: 25 }` is 5 up to 100, and 25 above.
        steps: Map<NonZeroU32>,
        /// Arguments whose text takes a unit for every `bytes_per_unit` bytes.
        size: Words,
        /// The default is 1.
        bytes_per_unit: Key<NonZeroU32>,
        /// Requests reserve what others have cost whose values of these arguments were the same.
        like: Words,
        /// The statuses of the replies that cost nothing.
        free_with: Vec<Status>,
    }
}

/// A number alone stands for `units`, and a name for `items`.
pub(crate) struct Cost(pub(crate) CostKeys);

impl Shape for Cost {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let keys = match &node.value {
            Value::Map(_) => CostKeys::read(node, report)?,
            Value::Text(name) if name.parse::<i64>().is_err() => {
                CostKeys { items: Shape::read(node, report)?, ..CostKeys::default() }
            }
            _ => CostKeys { units: Shape::read(node, report)?, ..CostKeys::default() },
        };
        Some(Self(keys))
    }

    fn schema() -> Json {
        json!({ "anyOf": [NonZeroU32::schema(), String::schema(), CostKeys::schema()] })
    }
}
