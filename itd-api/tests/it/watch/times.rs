//! Notifications whose times are wrong.

use itd_api::ItdClient;
use itd_mock::{Fault, ItdMock};

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test(start_paused = true)]
async fn neither_a_date_ahead_nor_a_clock_that_steps_back_hides_any() {
    let faults: [fn(&ItdMock, Duration); 2] =
        [ItdMock::date_next_notification_ahead, ItdMock::step_clock_back];
    for fault in faults {
        let mock = ItdMock::new();
        let bot = mock.demo();
        let alice = mock.user("alice").unwrap();
        let mention = |count| (0..count).for_each(|_| drop(alice.post("@demo").unwrap()));
        let itd = ItdClient::builder().transport(mock.clone()).access_token("demo").build();
        mention(100);
        let before = bot.notifications().len();
        let mut stream = itd.unwrap().notifications().watch().await.unwrap();
        sleep(SECOND).await;

        mention(1);
        fault(&mock, 3 * HOUR);
        mention(300);
        // A gateway's 401 is no reason to stop either.
        mock.inject(Fault::gateway_401().times(4)).unwrap();
        mock.drop_streams();
        mention(120);
        let mut got = Vec::new();
        while let Ok(item) = timeout(10 * MINUTE, stream.next()).await {
            got.push(item.unwrap().unwrap());
        }
        assert!(!got.is_sorted_by_key(|it| it.created_at));
        let all = bot.notifications();
        assert!(got.iter().map(|it| it.id.as_str()).eq(all[before..].iter().map(|it| &*it.id)));
    }
}

#[tokio::test(start_paused = true)]
async fn one_dated_ahead_that_stays_at_the_top_of_the_list_hides_none_and_comes_once() {
    let inbox = Inbox::default();
    let sort = || inbox.state().list.sort_by_key(|&(_, second)| second);
    inbox.state().add(100);
    inbox.state().list[99].1 = 1_000_000;
    let mut stream = watch(&inbox).await;
    for first in [101, 521, 941] {
        inbox.state().add(300);
        inbox.state().stream = None;
        inbox.state().add(120);
        sort();
        assert_eq!(drain(&mut stream, MINUTE).await, ids(first, first + 419));
        stream = resume(&inbox, stream.checkpoint()).await;
        assert!(drain_busy(&mut stream, MINUTE).await.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_checkpoint_of_version_1_with_a_date_ahead_in_it_loses_nothing() {
    let inbox = Inbox::default();
    inbox.state().add(220);
    let seen = (51..=100).map(|id| {
        let at = if id == 100 { "03:00:00" } else { "00:01:00" };
        serde_json::json!({ "id": id.to_string(), "at": format!("2026-01-01T{at}Z") })
    });
    let stored = serde_json::json!({
        "version": 1,
        "listed": "2026-01-01T03:00:00Z",
        "forgotten": "2026-01-01T00:00:51Z",
        "seen": Vec::from_iter(seen),
    });
    let mut stream = resume(&inbox, &serde_json::from_value(stored).unwrap()).await;
    assert_eq!(drain(&mut stream, 10 * MINUTE).await, ids(101, 220));
}

#[tokio::test(start_paused = true)]
async fn the_search_for_deleted_notifications_is_bounded_and_made_once() {
    let inbox = Inbox::default();
    inbox.state().add(20_000);
    let start = watch(&inbox).await.checkpoint().clone();
    inbox.state().list.truncate(19_900);
    inbox.state().add(5);
    let mut stream = resume(&inbox, &start).await;
    assert_eq!(drain(&mut stream, 15 * MINUTE).await, ids(20_001, 20_005));
    assert!(inbox.state().lists < 130, "{} pages", inbox.state().lists);
}
