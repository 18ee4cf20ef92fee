//! `itd buckets`: the limits in the spec.

use std::time::Duration;

use itd_api::{API, Operation};
use serde::Serialize;

use crate::failure::Failure;
use crate::terminal::{Table, seconds, stdout, time};

#[derive(Serialize)]
struct Row {
    name: &'static str,
    limit: u32,
    #[serde(serialize_with = "seconds")]
    window: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    concurrency: Option<u32>,
    operations: Vec<&'static str>,
}

pub(super) async fn run(json: bool) -> Result<(), Failure> {
    let entries = API.limits.buckets.iter().map(|bucket| {
        let members = Operation::ALL.iter().filter(|op| op.bucket().as_str() == bucket.name);
        Row {
            name: &bucket.name,
            limit: bucket.limit,
            window: bucket.window.unwrap_or(API.limits.window),
            concurrency: bucket.concurrency,
            operations: members.map(|operation| operation.id()).collect(),
        }
    });
    if json {
        return stdout::json(&entries.collect::<Vec<_>>()).await;
    }
    let rows = entries.map(|Row { name, limit, window, operations, .. }| {
        [name.to_owned(), limit.to_string(), time(window), operations.join(", ")]
    });
    Table::new(["BUCKET", "LIMIT", "WINDOW", "OPERATIONS"], rows).print().await
}
