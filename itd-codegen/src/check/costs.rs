//! What a request takes from its buckets.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use itd_limiter::{Bucket, Cost, Counting, Limits};

use super::counters::{arguments, takes_any_json};
use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::{Body, Model, Operation, Param, Position, Style, Type};
use crate::parse::costs::{self, CostKeys};
use crate::parse::format::{Key, Words};
use crate::parse::shape::Map;

impl Checker<'_> {
    pub(super) fn cost(&mut self, raw: &Key<costs::Cost>) -> Option<Cost> {
        Some(self.cost_of(&raw.as_ref()?.0))
    }

    /// The other buckets of a request that is in `bucket`, each with its cost.
    pub(super) fn also(&mut self, raw: &Map<At<costs::Cost>>, bucket: &str) -> Vec<(String, Cost)> {
        let mut all = Vec::new();
        for (name, cost) in raw.iter() {
            self.spec.buckets.find("bucket", &name, self.report);
            if name.value == bucket {
                let message = format!("`{bucket}` is its own bucket");
                self.report.error(name.at, message, "give that cost as `cost`");
            }
            all.push((name.value, self.cost_of(&cost.0)));
        }
        all
    }

    /// Checks the costs that an operation states against its arguments and its buckets.
    pub(super) fn check_costs(
        &mut self,
        operation: &Operation,
        limits: &Limits,
        models: &IndexMap<String, Model>,
    ) {
        let Some(raw) = self.spec.operations.get(&operation.id) else { return };
        let first = raw.cost.iter().map(|cost| (operation.bucket.clone(), cost));
        for (bucket, cost) in first.chain(raw.also.iter().map(|(name, cost)| (name.value, cost))) {
            let CostKeys { items, number, size, like, .. } = &cost.0;
            if let Some(list) = items {
                self.check_list(list, &operation.params, operation.body);
            }
            for name in number.iter().chain(size).chain(like) {
                self.check_argument(name, operation, models);
            }
            if let Some(bucket) = limits.find_bucket(&bucket) {
                self.check_fit(cost, operation.split.as_ref(), bucket);
            }
        }
    }

    /// Reports a request that is certain to cost more than its bucket holds.
    pub(super) fn check_fit(
        &mut self,
        cost: &At<costs::Cost>,
        split: Option<&(String, u32)>,
        bucket: &Bucket,
    ) {
        let is_counted = |list: &String| cost.0.items.as_deref() == Some(list);
        let (units, what, lower) = match (split, copied(&cost.0.units)) {
            (Some((list, size)), _) if is_counted(list) => {
                (*size, "a full part of the split list", "max_items")
            }
            (_, Some(units)) => (units.get(), "a request", "cost"),
            (_, None) => return,
        };
        let (most, key) = capacity(bucket, copied(&self.spec.rate_limit.counting));
        if units > most {
            let name = &bucket.name;
            self.report.error(
                cost.at,
                format!("{what} costs {units} units, and the bucket `{name}` holds at most {most}"),
                format!("lower `{lower}`, or raise the bucket's `{key}`"),
            );
        }
    }

    fn cost_of(&mut self, raw: &CostKeys) -> Cost {
        for (key, needed) in [("steps", "number"), ("bytes_per_unit", "size")] {
            if !raw.keys.meant(needed) {
                raw.keys.refuse(|it| it == key, &format!("without `{needed}`"), self.report);
            }
        }
        let names = |words: &Words| words.iter().map(|word| word.value.clone()).collect();
        let mut cost = Cost::units(copied(&raw.units).map_or(1, NonZeroU32::get));
        cost.items = raw.items.as_deref().cloned();
        cost.number = names(&raw.number);
        cost.steps = self.steps(&raw.steps);
        cost.size = names(&raw.size);
        cost.bytes_per_unit = copied(&raw.bytes_per_unit).map_or(1, NonZeroU32::get);
        cost.like = names(&raw.like);
        cost.free_with = raw.free_with.iter().map(|status| status.0).collect();
        cost
    }

    fn steps(&mut self, raw: &Map<NonZeroU32>) -> Vec<(u32, u32)> {
        let mut steps = Vec::new();
        for (highest, units) in raw.iter() {
            match highest.parse() {
                Ok(highest) => steps.push((highest, units.get())),
                Err(_) => {
                    let message = format!("`{}` is not a whole number", highest.value);
                    self.report.error(highest.at, message, "write steps such as `{ 100: 5 }`");
                }
            }
        }
        steps.sort_unstable();
        steps
    }

    fn check_argument(
        &mut self,
        name: &At<String>,
        operation: &Operation,
        models: &IndexMap<String, Model>,
    ) {
        if takes_any_json(operation) {
            return;
        }
        let fields = arguments(operation, models);
        let outermost = name.split('.').next();
        let known = || fields.iter().map(|field| field.wire.as_str());
        if !known().any(|wire| wire == name.value || Some(wire) == outermost) {
            self.report.unknown("argument", name, known());
        }
    }

    fn check_list(&mut self, name: &At<String>, params: &[Param], body: Body) {
        let at = name.at;
        let lists: Vec<_> =
            params.iter().filter(|it| matches!(it.field.ty, Type::List(_))).collect();
        let named: Vec<_> = lists.iter().filter(|list| list.field.wire == name.value).collect();
        match named.as_slice() {
            [list] if self.is_countable(list, body) => {}
            [_] => {
                let message =
                    format!("the items of `{}` cannot be counted as they are sent", name.value);
                let hint = "use a list of scalars in the style `repeat`, `comma` or `brackets`";
                self.report.error(at, message, hint);
            }
            [] if lists.is_empty() => {
                let message = format!("`{}` is not a list argument of this operation", name.value);
                self.report.error(at, message, "write a whole number, or the name of a list");
            }
            [] => {
                let known = lists.iter().map(|list| list.field.wire.as_str());
                self.report.unknown("list argument", name, known);
            }
            _ => {
                let message = format!("two list arguments are called `{}`", name.value);
                self.report.error(at, message, "write a whole number");
            }
        }
    }

    /// Whether a mock or a proxy can tell the length of a list from the request alone.
    fn is_countable(&self, Param { position, field }: &Param, body: Body) -> bool {
        let is_json = *position == Position::Body && matches!(body, Body::Object | Body::Whole);
        let is_part = *position == Position::Body && body == Body::Multipart;
        let is_flat =
            matches!(&field.ty, Type::List(item) if self.is_scalar(item) || **item == Type::File);
        match field.style {
            _ if !matches!(position, Position::Query | Position::Body) => false,
            Style::Repeat => is_json || is_flat,
            Style::Comma | Style::Brackets => is_flat && !is_part,
            _ => false,
        }
    }
}

/// The most that a bucket holds, and the key that says so. Under a rule of windows, both a burst
/// and the limit hold.
fn capacity(bucket: &Bucket, counting: Option<Counting>) -> (u32, &'static str) {
    let has_windows = counting.is_some_and(|rule| rule != Counting::Token);
    match bucket.burst.filter(|&burst| burst != Bucket::WHOLE_LIMIT) {
        Some(burst) if burst < bucket.limit || !has_windows => (burst, "burst"),
        _ => (bucket.limit, "limit"),
    }
}
