//! What a request costs, worked out apart from the limiter so that each checks the other.

use itd_limiter::Cost;
use serde_json::Value;

use crate::call::Call;

/// The greatest of the amounts that `cost` gives.
pub(crate) fn units(call: &Call, cost: &Cost) -> u32 {
    let items = cost.items.as_ref().map_or(0, |list| call.items(list));
    let number = cost.number.iter().filter_map(|name| number(call, name)).max();
    let by_number = number.map_or(0, |number| {
        let step = cost.steps.iter().find(|(highest, _)| number <= *highest);
        step.or(cost.steps.last()).map_or(number, |(_, units)| *units)
    });
    let bytes: usize = cost.size.iter().filter_map(|it| value(call, it)).map(|it| size(&it)).sum();
    let by_size = u32::try_from(bytes).unwrap_or(u32::MAX).div_ceil(cost.bytes_per_unit.max(1));
    items.max(by_number).max(by_size).max(cost.units)
}

fn value(call: &Call, place: &str) -> Option<Value> {
    let in_json = || {
        let body: Value = serde_json::from_slice(&call.request.body).ok()?;
        body.pointer(&format!("/{}", place.replace('.', "/"))).cloned()
    };
    call.argument(place).map(Value::String).or_else(in_json)
}

fn number(call: &Call, place: &str) -> Option<u32> {
    let value = value(call, place)?;
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    Some(number.ceil() as u32)
}

/// The bytes of the strings in a value.
fn size(value: &Value) -> usize {
    match value {
        Value::String(text) if !text.starts_with("data:") => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    }
}
