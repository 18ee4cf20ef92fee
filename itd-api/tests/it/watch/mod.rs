//! The notification stream: each once and in order, whatever happens to the connection or the list.

mod property;
mod rates;
mod times;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use itd_api::{Bucket, Checkpoint, ErrorKind, NotificationStream};
use tokio::time::{Instant, sleep, timeout};

use crate::inbox::Inbox;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// A stream that is connected to `inbox` and has nothing left to ask it.
async fn watch(inbox: &Inbox) -> NotificationStream {
    let stream = inbox.client().notifications().watch().await.expect("a stream");
    sleep(SECOND).await;
    stream
}

async fn resume(inbox: &Inbox, checkpoint: &Checkpoint) -> NotificationStream {
    let stored = serde_json::to_string(checkpoint).expect("JSON");
    let checkpoint: Checkpoint = serde_json::from_str(&stored).expect("a checkpoint");
    inbox.client().notifications().watch().resume(checkpoint).await.expect("a stream")
}

/// The ids that come until the stream has been quiet for `quiet`.
async fn drain(stream: &mut NotificationStream, quiet: Duration) -> Vec<u32> {
    let mut ids = Vec::new();
    while let Ok(item) = timeout(quiet, stream.next()).await {
        let notification = item.expect("no end").expect("no error");
        ids.push(notification.id.as_str().parse().expect("a number"));
    }
    ids
}

/// The same for an account so busy that the stream may say that its sweeps have fallen behind.
async fn drain_busy(stream: &mut NotificationStream, quiet: Duration) -> Vec<u32> {
    let mut ids = Vec::new();
    while let Ok(item) = timeout(quiet, stream.next()).await {
        match item.expect("no end") {
            Ok(notification) => ids.push(notification.id.as_str().parse().expect("a number")),
            Err(error) => assert!(error.message().contains("come faster"), "{error}"),
        }
    }
    ids
}

/// The same, with the message of each error in its place.
async fn drain_with_errors(stream: &mut NotificationStream) -> Vec<Result<u32, String>> {
    let mut items = Vec::new();
    while let Ok(item) = timeout(10 * MINUTE, stream.next()).await {
        let item = item.expect("no end").map_err(|error| error.message().to_owned());
        items.push(item.map(|it| it.id.as_str().parse().expect("a number")));
    }
    items
}

fn ids(first: u32, last: u32) -> Vec<u32> {
    (first..=last).collect()
}

#[tokio::test(start_paused = true)]
async fn events_come_at_once_and_earlier_notifications_not_at_all() {
    let inbox = Inbox::default();
    inbox.state().add(70);
    let mut stream = watch(&inbox).await;
    let lists = inbox.state().lists;
    inbox.state().add(3);
    assert_eq!(drain(&mut stream, Duration::from_millis(1)).await, [71, 72, 73]);
    assert_eq!(inbox.state().lists, lists);
    assert!(drain(&mut stream, 10 * MINUTE).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_gap_is_filled_whatever_came_before_it_and_however_times_tie() {
    for frozen in [false, true] {
        for (before, missed) in [(0, 1), (0, 130), (3, 50), (50, 51), (300, 400)] {
            let inbox = Inbox::default();
            inbox.state().frozen = frozen;
            inbox.state().add(before);
            let mut stream = watch(&inbox).await;
            inbox.state().stream = None;
            inbox.state().add(missed);
            let got = drain(&mut stream, 2 * MINUTE).await;
            assert_eq!(got, ids(before + 1, before + missed), "{frozen} {before}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_gap_longer_than_memory_costs_pages_in_proportion_and_leaves_a_small_checkpoint() {
    for frozen in [false, true] {
        let inbox = Inbox::default();
        inbox.state().frozen = frozen;
        let start = watch(&inbox).await.checkpoint().clone();
        inbox.state().add(2_600);
        let mut stream = resume(&inbox, &start).await;
        let got: Vec<_> = stream.by_ref().take(2_600).map(|it| it.unwrap().id).collect().await;
        assert!(got.iter().map(|id| id.as_str().parse::<u32>().unwrap()).eq(1..=2_600));
        assert!(inbox.state().lists < 2_600 / 15, "{} pages", inbox.state().lists);
        assert!(serde_json::to_string(stream.checkpoint()).unwrap().len() < 16_000);
        assert!(drain(&mut stream, 2 * MINUTE).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn each_unreadable_notification_is_one_error_in_its_place_and_holds_up_no_others() {
    // The newest, one from before the start, all that the first two pages share, and whole pages.
    for unreadable in [vec![200], vec![59, 100], ids(149, 162), ids(61, 200)] {
        let inbox = Inbox::default();
        inbox.state().unreadable.clone_from(&unreadable);
        inbox.state().add(60);
        let start = watch(&inbox).await.checkpoint().clone();
        inbox.state().add(140);
        let mut stream = resume(&inbox, &start).await;
        let got = drain_with_errors(&mut stream).await;
        assert_eq!(got.len(), 140);
        for (id, item) in (61..).zip(got) {
            match item {
                Ok(got) => assert!(got == id && !unreadable.contains(&id)),
                Err(message) => assert!(message.contains(&format!("\"{id}\"")), "{message}"),
            }
        }
        assert_eq!(drain_with_errors(&mut resume(&inbox, stream.checkpoint()).await).await, []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_program_that_ends_at_the_first_error_gets_past_it_at_its_next_start() {
    let inbox = Inbox::default();
    let folder = crate::bot::folder();
    let start = || inbox.client().notifications().watch().checkpoint_file(folder.path().join("it"));
    drop(start().await.unwrap());
    inbox.state().unreadable = vec![2];
    inbox.state().add(4);

    let mut stream = start().await.unwrap();
    assert_eq!(stream.next().await.unwrap().unwrap().id.as_str(), "1");
    assert_eq!(stream.next().await.unwrap().unwrap_err().kind(), ErrorKind::Incomplete);
    drop(stream);
    // One that was returned and not followed by a request for the next, or by a save, comes again.
    for expected in ["3", "3"] {
        assert_eq!(start().await.unwrap().next().await.unwrap().unwrap().id.as_str(), expected);
    }
    let mut stream = start().await.unwrap();
    stream.next().await;
    stream.save().await.unwrap();
    drop(stream);
    assert_eq!(drain(&mut start().await.unwrap(), MINUTE).await, [4]);
}

#[tokio::test(start_paused = true)]
async fn a_gap_is_filled_although_all_that_was_seen_is_deleted() {
    let inbox = Inbox::default();
    inbox.state().add(120);
    let start = watch(&inbox).await.checkpoint().clone();
    inbox.state().list.truncate(60);
    inbox.state().add(70);
    assert_eq!(drain(&mut resume(&inbox, &start).await, MINUTE).await, ids(121, 190));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_skipped_or_repeated_while_the_list_shifts_between_pages() {
    for seed in 0..16 {
        let inbox = Inbox::default();
        inbox.state().add(60);
        let start = watch(&inbox).await.checkpoint().clone();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut shifts = 6;
        inbox.state().largest_page = random.choice([None, Some(20), Some(7)]).flatten();
        inbox.state().frozen = random.bool();
        inbox.state().add(200);
        inbox.state().after_page = Some(Box::new(move |state| {
            if shifts > 0 {
                shifts -= 1;
                let size = random.choice([1, 9, 12, 60]).unwrap();
                if random.bool() {
                    state.add(size);
                } else if let Some(room) = state.list.len().checked_sub(60 + size as usize) {
                    let first = 60 + room - random.usize(..=room.min(30));
                    state.list.drain(first..first + size as usize);
                }
            }
        }));

        let mut got = drain(&mut resume(&inbox, &start).await, 15 * MINUTE).await;
        assert_eq!(got.iter().collect::<HashSet<_>>().len(), got.len(), "seed {seed}");
        // One that was deleted meanwhile may have come or not.
        let listed: Vec<u32> = inbox.state().list.iter().map(|(id, _)| *id).collect();
        got.retain(|id| listed.contains(id));
        assert_eq!(got, listed[60..], "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_that_does_not_page_gives_an_error_and_what_it_has_and_events_go_on() {
    let inbox = Inbox::default();
    let start = watch(&inbox).await.checkpoint().clone();
    inbox.state().ignores_offset = true;
    inbox.state().add(70);
    let mut stream = resume(&inbox, &start).await;
    assert!(stream.next().await.unwrap().unwrap_err().message().contains("does not page"));
    assert_eq!(drain(&mut stream, MINUTE).await, ids(21, 70));
    inbox.state().add(1);
    assert_eq!(drain(&mut stream, MINUTE).await, [71]);
}

#[tokio::test(start_paused = true)]
async fn a_new_notification_listed_below_a_seen_one_of_the_same_time_is_found() {
    let inbox = Inbox::default();
    inbox.state().frozen = true;
    inbox.state().add(2);
    let start = watch(&inbox).await.checkpoint().clone();
    inbox.state().add(1);
    inbox.state().list.swap(0, 2);
    assert_eq!(drain(&mut resume(&inbox, &start).await, MINUTE).await, [3]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_loses_nothing_of_a_flood() {
    for frozen in [false, true] {
        let inbox = Inbox::default();
        inbox.state().frozen = frozen;
        let mut stream = watch(&inbox).await;
        inbox.state().add(600);
        sleep(30 * MINUTE).await;
        assert_eq!(drain(&mut stream, 3 * MINUTE).await, ids(1, 600));
    }
}

#[tokio::test(start_paused = true)]
async fn what_only_the_list_has_is_found_while_the_connection_lives() {
    let inbox = Inbox::default();
    let watch = inbox.client().notifications().watch().idle_timeout(60 * MINUTE);
    let mut stream = watch.await.unwrap();
    sleep(SECOND).await;
    inbox.state().add_to_list();
    inbox.state().add(80);
    let expected = [ids(2, 81), vec![1]].concat();
    assert_eq!(drain(&mut stream, 6 * MINUTE).await, expected);
    assert_eq!(inbox.state().opens, 1);
}

#[tokio::test(start_paused = true)]
async fn odd_events_are_skipped_and_an_unreadable_one_is_taken_from_the_list() {
    let inbox = Inbox::default();
    let mut stream = watch(&inbox).await;
    inbox.state().send(": alive\n\ndata: ping\n\nevent: unread_count\ndata: {}\n\n");
    inbox.state().add_to_list();
    inbox.state().send("event: notification\ndata: {broken\n\n");
    inbox.state().add(1);
    let wrapped = inbox.state().add_to_list();
    inbox.state().list.pop();
    inbox.state().send(&format!("event: notification\ndata: {{\"payload\":{wrapped}}}\n\n"));
    assert_eq!(drain(&mut stream, SECOND).await, [1, 2, 3]);
    assert_eq!(inbox.state().opens, 1);
}

#[tokio::test(start_paused = true)]
async fn a_silent_connection_is_opened_anew() {
    let inbox = Inbox::default();
    let watch = inbox.client().notifications().watch().idle_timeout(40 * SECOND);
    let mut stream = watch.await.unwrap();
    sleep(39 * SECOND).await;
    inbox.state().add_to_list();
    assert_eq!(inbox.state().opens, 1);
    assert_eq!(drain(&mut stream, 5 * SECOND).await, [1]);
    assert_eq!(inbox.state().opens, 2);
}

#[tokio::test(start_paused = true)]
async fn it_polls_while_it_cannot_connect_and_stops_once_it_can() {
    let inbox = Inbox::default();
    inbox.state().stream_status = Some(404);
    let mut stream = watch(&inbox).await;
    sleep(10 * MINUTE).await;
    inbox.state().add(2);
    assert_eq!(drain(&mut stream, 16 * SECOND).await, [1, 2]);
    assert!(inbox.state().opens < 25);

    inbox.state().stream_status = None;
    while inbox.state().stream.is_none() {
        sleep(SECOND).await;
    }
    let lists = inbox.state().lists;
    inbox.state().add(1);
    assert_eq!(drain(&mut stream, MINUTE).await, [3]);
    assert_eq!(inbox.state().lists, lists);
}

#[tokio::test(start_paused = true)]
async fn the_hastiest_polling_leaves_most_of_the_bucket() {
    let inbox = Inbox::default();
    let watch = inbox.client().notifications().watch().polling_only(true);
    let _stream = watch.poll_interval(Duration::ZERO).await.unwrap();
    let limit = Bucket::Notifications.limit() as usize;
    sleep(MINUTE).await;
    assert!(inbox.state().lists < limit / 2);
    inbox.state().lists = 0;
    sleep(10 * MINUTE).await;
    assert!(inbox.state().lists.abs_diff(10 * limit / 4) <= 1);
    assert_eq!(inbox.state().opens, 0);
}

#[tokio::test(start_paused = true)]
async fn it_outlasts_hours_of_faults() {
    let inbox = Inbox::default();
    let mut stream = watch(&inbox).await;
    for (id, status) in (1..).zip([None, Some(502), Some(429), Some(401), Some(403), Some(200)]) {
        inbox.state().stream = None;
        inbox.state().offline = status.is_none();
        inbox.state().list_status = status;
        inbox.state().add(1);
        assert!(drain(&mut stream, 180 * MINUTE).await.is_empty());
        inbox.state().offline = false;
        inbox.state().list_status = None;
        assert_eq!(drain(&mut stream, 4 * MINUTE).await, [id]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_login_ends_it() {
    let inbox = Inbox::default();
    let mut stream = watch(&inbox).await;
    inbox.state().error_body = r#"{"error":"Invalid or expired token"}"#;
    inbox.state().stream_status = Some(401);
    inbox.state().list_status = Some(401);
    inbox.state().stream = None;
    assert_eq!(stream.next().await.unwrap().unwrap_err().kind(), ErrorKind::Unauthorized);
    assert!(stream.next().await.is_none());
    assert!(stream.next().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn closing_the_client_ends_it_at_once() {
    for polling_only in [false, true] {
        let itd = Inbox::default().client();
        let watch = itd.notifications().watch().poll_interval(Duration::MAX);
        let mut stream = watch.polling_only(polling_only).await.unwrap();
        sleep(SECOND).await;
        let closed_at = Instant::now();
        itd.close().await;
        assert_eq!(stream.next().await.unwrap().unwrap_err().kind(), ErrorKind::Closed);
        assert!(stream.next().await.is_none());
        assert_eq!(closed_at.elapsed(), Duration::ZERO);
    }
}

#[tokio::test(start_paused = true)]
async fn dropping_it_closes_the_connection_and_stops_the_requests() {
    let inbox = Inbox::default();
    drop(watch(&inbox).await);
    let lists = inbox.state().lists;
    sleep(10 * MINUTE).await;
    assert_eq!(inbox.state().lists, lists);
    assert!(inbox.state().stream.as_ref().unwrap().is_closed());
}

#[tokio::test(start_paused = true)]
async fn a_checkpoint_covers_what_was_returned_and_no_more() {
    let inbox = Inbox::default();
    let mut stream = watch(&inbox).await;
    let mut got = Vec::new();
    for _ in 0..20 {
        inbox.state().add(5);
        sleep(SECOND).await;
        for _ in 0..2 {
            let id = stream.next().now_or_never().flatten().map(|it| it.unwrap().id);
            got.extend(id.map(|id| id.as_str().parse::<u32>().unwrap()));
        }
        stream = resume(&inbox, stream.checkpoint()).await;
    }
    got.extend(drain(&mut stream, MINUTE).await);
    assert_eq!(got, ids(1, 100));
}

#[tokio::test(start_paused = true)]
async fn stored_checkpoints_of_each_version_resume_and_a_later_version_is_refused() {
    let third = include_str!("../../fixtures/checkpoint-v3.json");
    let samples = [
        include_str!("../../fixtures/checkpoint-v1.json"),
        include_str!("../../fixtures/checkpoint-v2.json"),
        third,
    ];
    for stored in samples {
        let inbox = Inbox::default();
        inbox.state().add(5);
        let mut stream = resume(&inbox, &serde_json::from_str(stored).unwrap()).await;
        assert_eq!(drain(&mut stream, 10 * MINUTE).await, [4, 5]);

        // From here on it is this account's.
        inbox.state().user = Some("another");
        let watch = inbox.client().notifications().watch().resume(stream.checkpoint().clone());
        assert_eq!(watch.await.unwrap_err().kind(), ErrorKind::Config);
    }
    let written = serde_json::to_value(serde_json::from_str::<Checkpoint>(third).unwrap());
    assert_eq!(written.unwrap(), third.parse::<serde_json::Value>().unwrap());
    let newer = third.replace("\"version\": 3", "\"version\": 4");
    let error = serde_json::from_str::<Checkpoint>(&newer).unwrap_err();
    assert!(error.to_string().contains("version 4"), "{error}");
}
