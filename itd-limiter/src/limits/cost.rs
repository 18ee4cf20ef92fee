//! How many units a request takes from a bucket.

use serde::{Deserialize, Serialize};

use super::Arguments;
use crate::digest::Digest;

/// How to work out what a request takes from a bucket: the greatest of the amounts that are given.
///
/// An argument is named as in the query or the body. A place such as `options.limit` leads into a
/// JSON body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[must_use]
#[non_exhaustive]
pub struct Cost {
    /// The least that it takes.
    pub units: u32,
    /// A list argument, which takes a unit for each item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<String>,
    /// Arguments that hold a number of units, such as `max_tokens`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub number: Vec<String>,
    /// Turns that number into units: each step is a highest number and its units, in rising order.
    /// The last step holds for higher numbers too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<(u32, u32)>,
    /// Arguments whose text takes a unit for every `bytes_per_unit` bytes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub size: Vec<String>,
    /// The default is 1.
    pub bytes_per_unit: u32,
    /// Where replies tell the [true cost](field@crate::Bucket::cost_at), a request reserves what
    /// others like it have cost. These arguments must be the same for that. Of a list or an object
    /// only the numbers count, and of a text what is outside double quotes, so that ids and cursors
    /// make no difference.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub like: Vec<String>,
    /// The statuses of the replies that cost nothing, such as GitHub's 304.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub free_with: Vec<u16>,
}

impl Default for Cost {
    /// One unit.
    fn default() -> Self {
        Self::units(1)
    }
}

/// What one call is to reserve of one bucket.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Amount {
    pub units: u32,
    /// If `units` is only an estimate, what the calls that are likely to cost the same have in common.
    pub likeness: Option<u64>,
    pub free_with: Box<[u16]>,
}

impl Amount {
    pub(crate) fn exactly(units: u32) -> Self {
        Self { units: units.max(1), likeness: None, free_with: Box::default() }
    }
}

impl Cost {
    /// Always this many units.
    pub fn units(units: u32) -> Self {
        Self {
            units,
            items: None,
            number: Vec::new(),
            steps: Vec::new(),
            size: Vec::new(),
            bytes_per_unit: 1,
            like: Vec::new(),
            free_with: Vec::new(),
        }
    }

    setters! {
        items: impl Into<String> => Some,
        steps: impl Into<Vec<(u32, u32)>>,
        bytes_per_unit: u32,
        free_with: impl Into<Vec<u16>>,
    }

    list_setters!(number, size, like);

    /// Whether it is one unit and no more is said.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The arguments that it depends on.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        let all = self.items.iter().chain(&self.number).chain(&self.size).chain(&self.like);
        all.map(String::as_str)
    }

    /// `is_settled` says that the bucket's replies tell the true cost.
    pub(crate) fn amount(&self, arguments: &Arguments, is_settled: bool) -> Amount {
        let items = self.items.as_ref().map_or(0, |list| arguments.items(list));
        let number = self.number.iter().filter_map(|name| arguments.number(name)).max();
        let by_number = number.map_or(0, |number| self.units_for(number));
        let bytes: u64 = self.size.iter().map(|name| arguments.text_size(name)).sum();
        let by_size = bytes.div_ceil(self.bytes_per_unit.max(1).into());
        let units = items.max(by_number).max(by_size).max(self.units.into()).max(1);

        let is_estimate = is_settled || !self.size.is_empty();
        Amount {
            units: units.try_into().unwrap_or(u32::MAX),
            likeness: is_estimate.then(|| self.likeness(arguments)),
            free_with: self.free_with.as_slice().into(),
        }
    }

    fn units_for(&self, number: u64) -> u64 {
        let step = self.steps.iter().find(|(highest, _)| number <= u64::from(*highest));
        step.or(self.steps.last()).map_or(number, |(_, units)| u64::from(*units))
    }

    fn likeness(&self, arguments: &Arguments) -> u64 {
        let mut digest = Digest::default();
        for name in &self.like {
            digest.add(&arguments.digest(name).to_le_bytes());
        }
        digest.value()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(cost: &Cost, query: &str, body: &str) -> u32 {
        let mut arguments = Arguments::default();
        cost.arguments().for_each(|name| arguments.look_for(name));
        arguments.read_url_encoded(query.as_bytes());
        arguments.read_json(body.as_bytes());
        cost.amount(&arguments, false).units
    }

    #[test]
    fn the_greatest_amount_is_the_cost() {
        let cost = Cost::units(2).number(["max", "options.max"]).size(["a", "b"]).bytes_per_unit(4);
        for (body, expected) in [
            ("{}", 2),
            (r#"{"max":7,"options":{"max":9.5}}"#, 10),
            (r#"{"max":2,"a":"123456","b":["1234","123"]}"#, 4),
            (r#"{"max":-5,"options":{"max":"many"}}"#, 2),
            (r#"{"max":1e99}"#, u32::MAX),
        ] {
            assert_eq!(units(&cost, "", body), expected, "{body}");
        }
    }

    #[test]
    fn steps_turn_a_number_into_units() {
        let cost = Cost::units(5).number(["limit"]).steps([(100, 5), (500, 25), (1000, 50)]);
        let queries = ["", "limit=100", "limit=101", "limit=5000"];
        assert_eq!(queries.map(|query| units(&cost, query, "")), [5, 5, 25, 50]);
    }
}
