use std::time::Duration;

use chastify_api::{Bucket, BucketOverride, Counting, Error, ErrorKind, RateLimitOptions, session};
use itd_mock::Fault;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use crate::{builder, client, mock};

const LIMIT: u32 = Bucket::Action.limit();

fn start_actions(session: &session::Resource, count: u32) -> JoinSet<Result<(), Error>> {
    let calls = (0..count).map(|_| session.action().run("freeze", ()));
    calls.map(|call| async { call.await.map(drop) }).collect()
}

async fn finish(calls: JoinSet<Result<(), Error>>) {
    calls.join_all().await.into_iter().for_each(Result::unwrap);
}

#[tokio::test(start_paused = true)]
async fn a_session_out_of_actions_delays_neither_its_reads_nor_another_session() {
    let mock = mock();
    let chastify = client(&mock);
    let (busy, other) = (chastify.session("busy", "a"), chastify.session("other", "b"));
    let backlog = start_actions(&busy, LIMIT + 5);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(mock.calls("action.run"), u64::from(LIMIT));

    let start = Instant::now();
    busy.state().get().await.unwrap();
    finish(start_actions(&other, LIMIT)).await;
    assert!(start.elapsed() < Duration::from_millis(100), "{:?}", start.elapsed());

    finish(backlog).await;
    assert_eq!(mock.refusals(), 0);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_refused_however_the_server_counts() {
    for counting in Counting::ALL {
        for phase in [0, 17, 59] {
            let mock = mock();
            mock.set_counting(counting.to_owned(), Duration::from_secs(phase));
            // This rule alone can refuse a client that keeps to the limit in every window.
            let options = match counting {
                Counting::Weighted => RateLimitOptions::default().counting(Counting::Weighted),
                _ => RateLimitOptions::default(),
            };
            let chastify = builder(&mock).rate_limit(options).build().unwrap();
            finish(start_actions(&chastify.session("s", "t"), 3 * LIMIT + 1)).await;
            assert_eq!(mock.refusals(), 0, "{counting} at {phase} s");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_main_token_brings_no_new_quota_but_another_api_key_does() {
    let mock = mock();
    let chastify = client(&mock);
    finish(start_actions(&chastify.session("s", "first"), LIMIT)).await;
    let wait = async |session: session::Resource| {
        session.action().run("freeze", ()).estimate(1).await.unwrap()
    };
    assert!(wait(chastify.session("s", "second")).await > Duration::ZERO);

    let other_key = builder(&mock).api_key("another").share_limiter(&chastify).build().unwrap();
    assert_eq!(wait(other_key.session("s", "first")).await, Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_refused_call_is_tried_four_times() {
    let mock = mock();
    mock.inject(Fault::status(429).always()).unwrap();
    let error = client(&mock).session("s", "t").action().run("freeze", ()).await.unwrap_err();
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::RateLimited, false));

    let requests = mock.requests();
    let waits = requests.windows(2).map(|pair| (pair[1].at - pair[0].at).as_millis() / 100 * 100);
    assert_eq!(waits.collect::<Vec<_>>(), [500, 1000, 2000]);
}

#[tokio::test(start_paused = true)]
async fn a_named_wait_above_the_longest_delay_is_waited_out() {
    let mock = mock();
    mock.inject(Fault::reply(429, r#"{"retryAfter":20}"#)).unwrap();
    client(&mock).session("s", "t").action().run("freeze", ()).await.unwrap();
    let requests = mock.requests();
    assert_eq!((requests.len(), (requests[1].at - requests[0].at).as_secs()), (2, 20));
}

#[tokio::test(start_paused = true)]
async fn a_limit_can_be_raised_when_the_client_is_built() {
    let mock = mock();
    mock.set_limit("action", 2 * LIMIT).unwrap();
    let raised = BucketOverride::new().limit(2 * LIMIT);
    let options = RateLimitOptions::default().bucket_override(Bucket::Action, raised);
    let chastify = builder(&mock).rate_limit(options).build().unwrap();

    let start = Instant::now();
    finish(start_actions(&chastify.session("s", "t"), 2 * LIMIT)).await;
    assert!(start.elapsed() < Duration::from_secs(1));
    assert_eq!(mock.refusals(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_limit_can_be_changed_while_the_client_runs() {
    let mock = mock();
    let chastify = client(&mock);
    let session = chastify.session("s", "t");
    session.action().run("freeze", ()).await.unwrap();

    mock.set_limit("action", 3).unwrap();
    chastify.set_limit(Bucket::Action, 3).unwrap();
    finish(start_actions(&session, 7)).await;
    assert_eq!(mock.refusals(), 0);
}
