//! Counters that a reply header names.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use itd_limiter::*;
use tokio::join;
use tokio::time::sleep;

use crate::support::*;

fn named(limits: Limits) -> Limits {
    limits.signals(Signals::default().bucket_header("x-bucket"))
}

fn unlimited() -> Limits {
    let per = [KeyPart::Param("channel".into())];
    named(Limits::new("test").bucket(Bucket::unlimited(DEFAULT_BUCKET).per(per)))
}

/// Admits five requests a minute for each label, and names the counter by the label's first letter.
fn server() -> impl FnMut(Seen) -> Answer + Send {
    let mut counters = HashMap::new();
    move |seen| {
        let counter = counters.entry(seen.label).or_insert_with(|| fixed_window(5, MINUTE));
        counter(seen, 1).header("x-bucket", &seen.label[..1])
    }
}

fn operation(name: &'static str) -> Charge {
    Charge::default().operation(name)
}

/// How many requests there were, and in how many windows.
fn tally(rig: &Rig) -> (usize, u32) {
    (rig.seen().len(), rig.now() as u32 / 60 + 1)
}

#[tokio::test(start_paused = true)]
async fn operations_of_two_buckets_with_one_name_share_a_counter() {
    let rig = Rig::new(named(limit(5).bucket(Bucket::new("other", 5))), server());
    let (send, edit) = (operation("send"), Charge::bucket("other").operation("edit"));
    join!(rig.backlog("a", &send, 10), rig.backlog("a", &edit, 10));
    assert_eq!(tally(&rig), (20, 4));
}

#[tokio::test(start_paused = true)]
async fn operations_of_one_bucket_with_two_names_are_counted_apart() {
    let rig = Rig::new(named(limit(5)), server());
    let (send, edit) = (operation("send"), operation("edit"));
    let calls = [("a", &send), ("b", &edit)].repeat(10);
    join_all(calls.into_iter().map(|(label, charge)| rig.backlog(label, charge, 1))).await;
    assert_eq!(tally(&rig), (20, 2));
}

#[tokio::test(start_paused = true)]
async fn a_named_counter_is_kept_for_each_value_with_or_without_a_store() {
    for options in [Options::default(), Options::default().store(MemoryStore::default())] {
        let rig = Rig::with_options(unlimited(), options, server());
        let calls = [("a1", "send"), ("a1", "edit"), ("a2", "send"), ("a2", "edit"), ("b1", "pin")];
        let calls =
            calls.map(|(label, name)| (label, operation(name).param("channel", &label[1..])));
        join_all(calls.iter().map(|(label, charge)| rig.backlog(label, charge, 5))).await;
        assert_eq!(tally(&rig), (25, 2));
        assert!(rig.times("b1").iter().all(|&at| at < 60.0), "{:?}", rig.times("b1"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_operation_is_counted_with_its_bucket_until_it_is_named() {
    let rig = Rig::new(named(limit(5)), server());
    rig.backlog("a", &operation("send"), 5).await;
    let before = rig.seen().len();
    rig.backlog("a", &operation("edit"), 5).await;
    assert_eq!((before, tally(&rig)), (5, (10, 2)));
    assert_eq!(rig.quota().await, (5, 60, 0));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_pauses_the_counter_that_it_names_and_no_other() {
    let refusal = status(429).header("x-bucket", "a").header("retry-after", 7);
    let rig = Rig::first(unlimited(), refusal);
    let (send, edit) = (operation("send"), operation("edit"));
    join!(rig.backlog("send", &send, 1), rig.backlog("edit", &edit, 1));
    assert_eq!((rig.times("send"), rig.times("edit")), (vec![0.0, 7.0], vec![0.0]));
}

#[tokio::test(start_paused = true)]
async fn calls_that_move_keep_their_order_and_their_deadline_and_can_be_dropped() {
    let rig = Rig::new(unlimited(), |seen| {
        let left = if seen.index == 0 { 0 } else { 4 };
        ok().quota(5, left).header("x-bucket", "a").after(Duration::from_millis(20))
    });
    let mut dropped = Box::pin(rig.send("dropped", operation("send")));
    let (_, _, impatient, _, ()) = join!(
        biased;
        rig.send("first", operation("send")),
        rig.send("second", operation("send")),
        rig.send("impatient", operation("send").max_wait(secs(10))),
        rig.send("third", operation("send")),
        async {
            assert!((&mut dropped).now_or_never().is_none());
            sleep(secs(1)).await;
            drop(dropped);
        },
    );
    assert!(matches!(impatient, Err(Error::WaitTooLong(_))), "{impatient:?}");
    let labels: Vec<_> = rig.seen().iter().map(|seen| seen.label).collect();
    assert_eq!(labels, ["first", "second", "third"]);
    assert!(rig.limiter.queues().iter().all(|queue| queue.active + queue.pending == 0));
}

#[tokio::test(start_paused = true)]
async fn names_that_are_made_up_win_one_counter_in_a_window() {
    let rig = Rig::new(named(limit(5)), |seen| ok().header("x-bucket", seen.index));
    rig.endlessly("", &operation("send"), 3);
    for minute in 1..=30 {
        sleep(MINUTE).await;
        let (sent, queues) = (rig.seen().len(), rig.limiter.queues().len());
        assert!(sent <= 10 * (minute + 1) && queues <= 5, "{sent} calls, {queues} queues");
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_empty_or_too_long_is_ignored() {
    for (length, queues) in [(0, 1), (128, 2), (129, 1)] {
        let rig = Rig::new(named(limit(5)), move |_| ok().header("x-bucket", "n".repeat(length)));
        rig.backlog("", &operation("send"), 3).await;
        assert_eq!(rig.limiter.queues().len(), queues, "{length}");
    }
}
