//! What an operation takes from its bucket.

use itd_limiter::{Bucket, Cost, Counting, Limits};

use super::{Checker, copied};
use crate::diagnostics::At;
use crate::model::{Body, Operation, Param, Position, Style, Type};
use crate::parse::format::Key;

impl Checker<'_> {
    pub(super) fn cost(&mut self, raw: &Key<Cost>, params: &[Param], body: Body) -> Cost {
        let Some(At { at, value: cost }) = raw else { return Cost::Units(1) };
        if let Cost::Items(name) = cost {
            let lists: Vec<_> =
                params.iter().filter(|param| matches!(param.field.ty, Type::List(_))).collect();
            let named = || lists.iter().filter(|list| list.field.wire == *name);
            match named().count() {
                1 if named().all(|list| self.is_countable(list, body)) => {}
                1 => {
                    let message =
                        format!("the items of `{name}` cannot be counted as they are sent");
                    let hint = "use a list of scalars in the style `repeat`, `comma` or `brackets`";
                    self.report.error(*at, message, hint);
                }
                0 if lists.is_empty() => {
                    let message = format!("`{name}` is not a list argument of this operation");
                    self.report.error(*at, message, "write a whole number, or the name of a list");
                }
                0 => {
                    let known = lists.iter().map(|list| list.field.wire.as_str());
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

    /// Whether a mock or a proxy can tell the length of a list from the request alone.
    fn is_countable(&self, Param { position, field }: &Param, body: Body) -> bool {
        let is_json = *position == Position::Body && matches!(body, Body::Object | Body::Whole);
        let is_part = *position == Position::Body && body == Body::Multipart;
        let is_flat =
            matches!(&field.ty, Type::List(item) if self.is_scalar(item) || **item == Type::File);
        match field.style {
            Style::Repeat => is_json || is_flat,
            Style::Comma | Style::Brackets => is_flat && !is_part,
            _ => false,
        }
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
