//! What the limiter warns of. The subscriber is global, so this is a program of its own.
#![allow(clippy::unwrap_used)]

use http::{HeaderMap, StatusCode};
use itd_limiter::{Bucket, Charge, DEFAULT_BUCKET, Limiter, Limits};

#[tokio::test(start_paused = true)]
async fn an_unreadable_header_and_an_unknown_bucket_are_each_reported_once() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
    subscriber.with_writer(log.reopen().unwrap()).init();
    let warnings = |text| std::fs::read_to_string(log.path()).unwrap().matches(text).count();

    let names = ["x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset"];
    for (earlier, odd) in names.into_iter().enumerate() {
        let limits = Limits::new("test").bucket(Bucket::new(DEFAULT_BUCKET, 10));
        let limiter = Limiter::new(limits).unwrap();
        for (value, expected) in [("5", earlier), ("soon", earlier + 1), ("soon", earlier + 1)] {
            let mut headers = HeaderMap::new();
            for name in names {
                headers.insert(name, if name == odd { value } else { "5" }.parse().unwrap());
            }
            let permit = limiter.acquire(Charge::bucket("serach")).await.unwrap();
            let _ = permit.settle(StatusCode::OK, &headers);
            assert_eq!(warnings("cannot be read"), expected, "{odd}: {value}");
        }
        assert_eq!(warnings("no bucket \"serach\""), earlier + 1);
    }
}
