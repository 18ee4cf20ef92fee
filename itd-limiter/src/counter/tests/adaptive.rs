//! What `Adaptive` sends and holds back, given the replies so far.

use super::*;

#[test]
fn the_first_call_goes_alone_and_its_reply_says_how_many_may_follow() {
    let mut bench = Bench::new(Pacing::Adaptive, 40);
    let first = bench.send();
    assert!(bench.waits_for_reply());
    bench.reply(first, 2);
    bench.send();
    bench.send();
    assert_eq!(bench.wait(1), 60);
}

#[test]
fn a_first_call_that_is_lost_or_hangs_does_not_stop_the_bucket() {
    let mut bench = Bench::new(Pacing::Adaptive, 40);
    bench.call(Outcome::Lost);
    bench.send();
    assert_eq!(bench.ask(1), Departure::AfterReply(START + 5000));
    bench.now += 5000;
    bench.send();
    bench.now += 30_000;
    assert_eq!((bench.wait(1), bench.counter.flights.awaited(), bench.available()), (0, 0, 37));
}

#[test]
fn an_overtaken_reply_does_not_raise_the_estimate() {
    let mut bench = Bench::new(Pacing::Adaptive, 4);
    bench.calls([3]);
    let [a, b, c] = [(); 3].map(|()| bench.send());
    for (ticket, remaining) in [(c, 0), (b, 1), (a, 2)] {
        bench.reply(ticket, remaining);
        assert_eq!(bench.available(), 0);
    }
}

#[test]
fn a_dropped_call_may_arrive_after_a_later_one() {
    let mut bench = Bench::new(Pacing::Adaptive, 3);
    bench.calls([2]);
    bench.call(Outcome::Lost);
    bench.calls([1]);
    assert_eq!(bench.available(), 0);
}

#[test]
fn a_backlog_that_fits_is_not_held_back() {
    let mut bench = Bench::new(Pacing::Adaptive, 40);
    for remaining in (0..40).rev() {
        let ticket = bench.send_later(remaining as i64 + 1);
        bench.reply(ticket, remaining);
    }
    assert_eq!(bench.now, START);
}

#[test]
fn a_backlog_that_does_not_fit_keeps_a_few_units_for_probes() {
    let mut bench = Bench::new(Pacing::Adaptive, 90);
    let times: Vec<Time> = (0..90)
        .map(|sent| {
            let ticket = bench.send_later(300 - sent as i64);
            bench.reply(ticket, 89 - sent);
            bench.now - START
        })
        .filter(|time| *time > 0)
        .collect();
    assert!((3..10).contains(&times.len()), "{times:?}");
    assert!(times[0] < 1000 && times.windows(2).all(|pair| pair[1] - pair[0] > 3000), "{times:?}");
}

/// The module's own example: aligned windows that begin 20 s after the first call.
#[test]
fn the_worked_example() {
    let mut bench = Bench::new(Pacing::Adaptive, 10);
    let mut replies = Vec::new();
    let mut window = (0, 10);
    for sent in 0..25 {
        let ticket = bench.send_later(25 - sent);
        let second = (bench.now - START) / 1000;
        let index = (second + 40) / 60;
        window = (index, if index == window.0 { window.1 - 1 } else { 9 });
        bench.reply(ticket, window.1);
        replies.push((second, window.1));
    }
    let at = |second| replies.iter().filter(move |it| it.0 == second).map(|it| it.1);
    assert!(at(0).eq((2..=9).rev()) && at(6).eq([1]), "{replies:?}");
    assert!(at(41).eq((1..=9).rev()) && at(71).eq([0]), "{replies:?}");
    assert!(at(101).eq((4..=9).rev()), "{replies:?}");
}

#[test]
fn calls_that_wait_in_other_processes_count_until_they_stop_sending() {
    let mut backlogs = Backlogs::default();
    backlogs.note(Backlog { process: 1, units: 49, until: START + WINDOW }, START);
    assert_eq!([1, 2].map(|process| backlogs.elsewhere(process, START)), [0, 49]);
    assert_eq!(backlogs.elsewhere(2, START + WINDOW), 0);
}

#[test]
fn with_no_headers_the_limit_holds_in_every_sliding_window() {
    for reads_counts in [false, true] {
        let mut bench = Bench::new(Pacing::Adaptive, 50);
        bench.policy.reads_counts = reads_counts;
        let times: Vec<Time> = (0..400)
            .map(|call| {
                bench.now += call * 37 % 900;
                let ticket = bench.send_later(1000);
                bench.settle(ticket, Outcome::Admitted(Counts::default()));
                bench.now
            })
            .collect();
        let spans: Vec<Time> = times.windows(51).map(|run| run[50] - run[0]).collect();
        assert!(spans.iter().all(|span| (WINDOW..WINDOW * 9 / 8).contains(span)), "{spans:?}");
        assert!(bench.counter.expires_at(&bench.policy) < bench.now + WINDOW + 100);
    }
}

#[test]
fn a_host_without_headers_gets_full_concurrency_at_once() {
    let mut bench = Bench::new(Pacing::Adaptive, 3);
    bench.policy.reads_counts = false;
    for _ in 0..3 {
        bench.send();
    }
    assert_eq!(bench.wait(1), 60);
}

#[test]
fn after_a_refused_first_call_one_tries_early_and_then_the_wait_is_certain() {
    let mut bench = Bench::new(Pacing::Adaptive, 60);
    bench.call(Outcome::Refused(bench.left(0), None));
    assert_eq!(bench.wait(99), 1);
    let trial = bench.send_later(99);
    assert!(bench.waits_for_reply());
    bench.settle(trial, Outcome::Refused(bench.left(0), None));
    assert!((60..=62).contains(&bench.wait(99)));
}

#[test]
fn after_a_refusal_with_no_count_calls_go_one_at_a_time() {
    let mut bench = Bench::new(Pacing::Adaptive, 60);
    bench.policy.reads_counts = false;
    bench.call(Outcome::Refused(Counts::default(), None));
    bench.send();
    assert!(bench.waits_for_reply());
}

#[test]
fn others_are_left_what_they_may_have_spent_since_the_last_count_until_they_have_stopped() {
    let mut bench = Bench::declared(Counting::Fixed, 60);
    bench.calls([59]);
    bench.now += 10_000;
    bench.calls([53]);
    assert_eq!(bench.available(), 53);
    bench.now += 10_000;
    assert!((45..50).contains(&bench.available()));
    bench.now += 11 * WINDOW;
    bench.calls([59]);
    assert_eq!(bench.available(), 59);
}

#[test]
fn the_reply_to_a_forgotten_call_can_only_lower_the_estimate() {
    let mut bench = Bench::new(Pacing::Adaptive, 40);
    bench.reply(Ticket(77), 10);
    bench.reply(Ticket(78), 30);
    bench.settle(Ticket(79), Outcome::Uncounted);
    assert_eq!(bench.available(), 10);
}
