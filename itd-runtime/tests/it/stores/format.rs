//! What a release has stored must keep opening. Never change the samples: add new ones.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use itd_runtime::limiter::{Change, Snapshot, Store, StoreFuture, Swap};
use itd_runtime::*;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::support::*;

/// A store's records, and the moment at which they were read.
#[derive(Deserialize)]
struct Sample {
    now: u64,
    records: BTreeMap<String, Box<RawValue>>,
}

fn sample() -> Sample {
    serde_json::from_str(include_str!("../../fixtures/quota-v1.json")).unwrap()
}

impl Store for Sample {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        let values = keys.iter().map(|&key| self.records.get(key).map(|json| json.get().into()));
        let snapshot =
            Snapshot::new(UNIX_EPOCH + Duration::from_millis(self.now), values.collect());
        Box::pin(async { Ok(snapshot) })
    }

    fn swap<'a>(&'a self, _: &'a [Change], _: bool) -> StoreFuture<'a, Swap> {
        Box::pin(async { Ok(Swap::Done) })
    }
}

#[tokio::test(start_paused = true)]
async fn version_1_records_say_what_was_spent_paused_and_learned() {
    let client = Server::new(|_| ok()).client(RateLimitOptions::recommended().store(sample()));
    let quota = client.quota().await;
    let of = |name| {
        let quota = quota.iter().find(|quota| quota.name == name).unwrap();
        (quota.limit, quota.available, quota.wait.as_secs())
    };
    assert_eq!([of("feed"), of("create")], [(30, 19, 0), (5, 0, 49)]);
    assert_eq!([of("address"), of("replies")], [(20, 5, 0), (2, 0, 59)]);
    assert_eq!(within(&client, &CREATE, secs(1)).await.unwrap_err().code(), Some("SLOW"));

    let mut room = Draft::new(&ROOM);
    room.path_param("room", "a");
    assert_eq!(client.estimate_call(room, &CallOptions::default(), 2).await.unwrap().as_secs(), 60);
}

#[cfg(feature = "local")]
#[tokio::test]
async fn a_version_1_file_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("quota.db");
    std::fs::write(&path, include_bytes!("../../fixtures/quota-v1.db")).unwrap();
    let store = LocalStore::new(path);
    for (key, record) in sample().records {
        assert_eq!(super::cases::value(&store, &key).await, Some(record.get().into()));
    }
}
