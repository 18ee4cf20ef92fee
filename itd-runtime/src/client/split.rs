//! A call whose list is longer than the server takes at once.

use serde_json::Value;

use crate::describe::Payload;
use crate::table::RetryClass;
use crate::{CallOptions, Client, Draft, Error, Reply};

/// The requests that a call is sent as.
pub(super) struct Split {
    first: Draft,
    rest: Vec<Draft>,
    /// The items in each part but the last.
    part_size: usize,
}

impl Split {
    /// `None` if one request will do.
    pub(super) fn of(draft: &Draft) -> Option<Self> {
        let (key, part_size) = draft.endpoint.split?;
        let Payload::Json(json) = &draft.payload else { return None };
        let mut body: Value = serde_json::from_slice(json).ok()?;
        let items = std::mem::take(body.get_mut(key)?.as_array_mut()?);
        if items.len() <= part_size {
            return None;
        }
        let mut parts = items.chunks(part_size.max(1)).map(|items| {
            body[key] = items.into();
            let mut part = draft.clone();
            part.json(&body);
            part
        });
        Some(Self { first: parts.next()?, rest: parts.collect(), part_size })
    }

    /// Sends the parts in turn, up to the first failure, and within one `max_wait`. The reply has
    /// the last one's status and headers, and the bodies of all.
    pub(super) async fn send(self, client: Client, options: CallOptions) -> Result<Reply, Error> {
        let is_write = self.first.retry != RetryClass::Safe;
        let budget = client.wait_budget(&options);
        let options = options.within(budget);
        let mut reply = client.execute(self.first, options.clone()).await?;
        let mut body: Value = reply.json()?;
        for (index, part) in self.rest.into_iter().enumerate() {
            let items_done = if is_write { (index + 1) * self.part_size } else { 0 };
            let partly_done = |error: Error| error.with(|error| error.items_done = items_done);
            reply = client.execute(part, options.clone()).await.map_err(partly_done)?;
            merge(&mut body, reply.json().map_err(partly_done)?);
        }
        Ok(reply.with_body(body.to_string().into()))
    }
}

/// Objects merge by key, lists join, whole numbers add up, and a flag holds if it does in all.
fn merge(all: &mut Value, part: Value) {
    match (all, part) {
        (Value::Object(all), Value::Object(part)) => {
            for (key, value) in part {
                merge(all.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(all), Value::Array(part)) => all.extend(part),
        (Value::Bool(all), Value::Bool(part)) => *all &= part,
        (_, Value::Null) => {}
        (all, part) => {
            let sum = all.as_i64().zip(part.as_i64()).map(|(all, part)| all.saturating_add(part));
            *all = sum.map_or(part, Value::from);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn replies_merge_by_the_kind_of_each_value() {
        let mut all =
            json!({"data": {"a": true}, "ok": false, "count": 20, "ids": [1], "note": "x"});
        merge(
            &mut all,
            json!({"data": {"b": false}, "ok": true, "count": 5, "ids": [2], "note": null}),
        );
        assert_eq!(
            all,
            json!({"data": {"a": true, "b": false}, "ok": false, "count": 25, "ids": [1, 2], "note": "x"})
        );
    }
}
