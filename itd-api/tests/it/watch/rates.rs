//! Notifications that come faster than the list may be read.

use super::*;

/// Adds ten a second for `seconds`, and returns those that came meanwhile.
async fn flood(inbox: &Inbox, stream: &mut NotificationStream, seconds: u32) -> Vec<u32> {
    let mut got = Vec::new();
    for _ in 0..seconds * 10 {
        inbox.state().add(1);
        got.extend(drain_busy(stream, SECOND / 10).await);
    }
    got
}

#[tokio::test(start_paused = true)]
async fn ten_events_a_second_are_never_held_up() {
    let inbox = Inbox::default();
    inbox.state().add(100);
    let mut stream = watch(&inbox).await;
    for second in 0..900 {
        assert_eq!(flood(&inbox, &mut stream, 1).await, ids(101 + second * 10, 110 + second * 10));
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_gap_is_filled_while_the_list_grows_faster_than_it_is_read() {
    let inbox = Inbox::default();
    inbox.state().add(100);
    let start = watch(&inbox).await.checkpoint().clone();
    inbox.state().add(1_200);
    let mut stream = resume(&inbox, &start).await;
    assert_eq!(flood(&inbox, &mut stream, 360).await, ids(101, 4_900));
}

#[tokio::test(start_paused = true)]
async fn what_only_the_list_has_is_found_after_a_burst() {
    let inbox = Inbox::default();
    inbox.state().add(100);
    let mut stream = watch(&inbox).await;
    inbox.state().add(1_500);
    inbox.state().add_to_list();
    inbox.state().add(1_500);
    let expected = [ids(101, 1_600), ids(1_602, 3_101), vec![1_601]].concat();
    assert_eq!(drain(&mut stream, 15 * MINUTE).await, expected);
    assert!(drain(&mut resume(&inbox, stream.checkpoint()).await, 15 * MINUTE).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_restart_that_puts_an_unswept_burst_out_of_reach_says_so_once() {
    let inbox = Inbox::default();
    inbox.state().add(100);
    let mut stream = watch(&inbox).await;
    inbox.state().add_to_list();
    inbox.state().add(600);
    assert_eq!(stream.by_ref().take(600).count().await, 600);
    for errors in [1, 0] {
        stream = resume(&inbox, stream.checkpoint()).await;
        let items = drain_with_errors(&mut stream).await;
        assert!(items.len() == errors && items.iter().all(Result::is_err), "{items:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn events_that_find_the_queue_full_come_from_the_list() {
    let inbox = Inbox::default();
    let mut stream = watch(&inbox).await;
    inbox.state().add(10_300);
    sleep(MINUTE).await;
    assert_eq!(drain(&mut stream, 3 * MINUTE).await, ids(1, 10_300));
}
