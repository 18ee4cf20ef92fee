//! A call whose list is longer than the server takes at once.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::draft::Payload;
use crate::{CallOptions, Client, Draft, Error, Reply};

/// The requests that a call is sent as.
pub(crate) struct Split {
    first: Draft,
    rest: Vec<Draft>,
}

impl Split {
    /// `None` if one request will do.
    pub(crate) fn of(draft: &Draft) -> Option<Self> {
        let (key, size) = draft.endpoint.split?;
        let Payload::Json(json) = &draft.payload else { return None };
        let mut body: Value = serde_json::from_slice(json).ok()?;
        let items = std::mem::take(body.get_mut(key)?.as_array_mut()?);
        let mut parts = items.chunks(size.max(1)).map(|items| {
            body[key] = items.into();
            let mut part = draft.clone();
            part.json(&body);
            part
        });
        Some(Self { first: parts.next()?, rest: parts.collect() }).filter(|it| !it.rest.is_empty())
    }

    /// Sends the parts in turn, up to the first failure, and within one `max_wait`. The reply has
    /// the last one's status and headers, and the bodies of all.
    pub(crate) async fn send(self, client: Client, options: CallOptions) -> Result<Reply, Error> {
        let mut patience = client.max_wait(&options);
        let mut reply = send_part(&client, self.first, &options, &mut patience).await?;
        let mut body: Value = reply.json()?;
        for part in self.rest {
            reply = send_part(&client, part, &options, &mut patience).await?;
            merge(&mut body, reply.json()?);
        }
        Ok(reply.with_body(body.to_string().into()))
    }
}

async fn send_part(
    client: &Client,
    part: Draft,
    options: &CallOptions,
    patience: &mut Option<Duration>,
) -> Result<Reply, Error> {
    let since = Instant::now();
    let options = patience.iter().copied().fold(options.clone(), CallOptions::max_wait);
    let reply = client.execute(part, options).await?;
    // A reply from the cache tells of an earlier call's wait.
    let waited = reply.waited().min(since.elapsed());
    *patience = patience.map(|left| left.saturating_sub(waited));
    Ok(reply)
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
