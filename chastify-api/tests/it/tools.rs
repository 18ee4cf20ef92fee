//! The read cache and the debounced writer, as the vendor advises them.

use std::time::Duration;

use chastify_api::serde_json::{Value, json};
use chastify_api::{CacheOptions, DebouncedWriter, Operation};
use tokio::time::sleep;

use crate::{builder, client, mock};

#[tokio::test(start_paused = true)]
async fn a_cached_session_is_read_again_only_after_its_own_write() {
    let mock = mock();
    let cache = CacheOptions::new(Duration::from_secs(30)).only([Operation::SessionGet]);
    let chastify = builder(&mock).cache(cache).build().unwrap();
    let (first, second) = (chastify.session("a", "t"), chastify.session("b", "t"));
    let read_both = async || {
        tokio::try_join!(first.get(), first.get(), second.get()).unwrap();
        mock.calls("session.get")
    };
    assert_eq!((read_both().await, read_both().await), (2, 2));

    first.action().run("freeze", ()).await.unwrap();
    assert_eq!(read_both().await, 3);
    second.get().fresh().await.unwrap();
    assert_eq!(mock.calls("session.get"), 4);
}

#[tokio::test(start_paused = true)]
async fn a_run_of_state_changes_is_one_write_of_the_last() {
    let mock = mock();
    let state = client(&mock).session("s", "t").state();
    let writer = DebouncedWriter::start(move |data: Value| state.put(data)).await;
    for score in 1..=20 {
        writer.set(json!({ "score": score })).unwrap();
        sleep(Duration::from_millis(100)).await;
    }
    writer.close().await.unwrap();
    let bodies: Vec<_> = mock.requests().into_iter().map(|request| request.body).collect();
    assert_eq!(bodies, [r#"{"data":{"score":20}}"#]);
}
