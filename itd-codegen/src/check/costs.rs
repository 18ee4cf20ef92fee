//! What an operation takes from its bucket.

use itd_limiter::{Bucket, Cost, Counting, Limits};

use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::{Operation, Param, Style, Type};
use crate::parse::format::Key;

impl Checker<'_> {
    pub(super) fn cost(&mut self, raw: &Key<Cost>, params: &[Param]) -> Cost {
        let Some(At { at, value: cost }) = raw else { return Cost::Units(1) };
        if let Cost::Items(name) = cost {
            let fields = params.iter().map(|param| &param.field);
            let lists: Vec<_> = fields.filter(|field| matches!(field.ty, Type::List(_))).collect();
            // A mock or a proxy could not count the items.
            let is_countable =
                |style| matches!(style, Style::Repeat | Style::Comma | Style::Brackets);
            match lists.iter().filter(|list| list.wire == *name).count() {
                1 if lists.iter().any(|list| list.wire == *name && !is_countable(list.style)) => {
                    let message = format!("the items of `{name}` cannot be counted in its style");
                    self.report.error(*at, message, "use `repeat`, `comma` or `brackets`");
                }
                1 => {}
                0 if lists.is_empty() => {
                    let message = format!("`{name}` is not a list argument of this operation");
                    self.report.error(*at, message, "write a whole number, or the name of a list");
                }
                0 => {
                    let known = lists.iter().map(|list| list.wire.as_str());
                    self.report.unknown("list argument", &at.holds(name.clone()), known);
                }
                _ => {
                    let message = format!("two list arguments are called `{name}`");
                    self.report.error(*at, message, "write a whole number");
                }
            }
        }
        cost.clone()
    }

    /// Reports a request that is certain to cost more than its bucket holds.
    pub(super) fn cost_fits(&mut self, operation: &Operation, limits: &Limits) -> Option<()> {
        let at = self.spec.operations.get(&operation.id)?.cost.as_ref()?.at;
        let bucket = limits.buckets.iter().find(|bucket| bucket.name == operation.bucket)?;
        let (units, what, lower) = match (&operation.cost, &operation.split) {
            (Cost::Units(units), _) => (*units, "a request", "cost"),
            (Cost::Items(list), Some((key, size))) if list == key => {
                (*size, "a full part of the split list", "max_items")
            }
            _ => return None,
        };
        let (most, key) = capacity(bucket, copied(&self.spec.rate_limit.counting));
        (units > most).then(|| {
            let name = &bucket.name;
            self.report.error(
                at,
                format!("{what} costs {units} units, and the bucket `{name}` holds at most {most}"),
                format!("lower `{lower}`, or raise the bucket's `{key}`"),
            );
        })
    }
}

/// The most that a bucket holds, and the key that says so. Under a rule of windows, both a burst
/// and the limit hold.
fn capacity(bucket: &Bucket, counting: Option<Counting>) -> (u32, &'static str) {
    let has_windows = counting.is_some_and(|rule| rule != Counting::Token);
    match bucket.burst {
        Some(burst) if burst < bucket.limit || !has_windows => (burst, "burst"),
        _ => (bucket.limit, "limit"),
    }
}
