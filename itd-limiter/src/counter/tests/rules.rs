//! When quota returns: by a declared rule, a learned one, or a reply's word.

use super::*;

#[test]
fn a_declared_rule_says_when_quota_returns() {
    for (counting, wait, estimate) in
        [(Counting::Token, 10, 120), (Counting::Fixed, 60, 120), (Counting::Sliding, 60, 120)]
    {
        let mut bench = Bench::declared(counting, 6);
        bench.calls((0..6).rev());
        assert_eq!((bench.wait(99), bench.estimate(12)), (wait, estimate), "{counting}");
    }
}

#[test]
fn a_trickle_before_a_backlog_does_not_misplace_a_fixed_window() {
    let mut bench = Bench::declared(Counting::Fixed, 6);
    bench.calls([5]);
    bench.now += 45_000;
    bench.calls((0..5).rev());
    assert_eq!(bench.wait(99), 15);
}

#[test]
fn what_one_bucket_shows_of_the_rule_serves_the_others() {
    let mut large = Bench::new(Pacing::Adaptive, 60);
    large.calls((0..60).rev());
    large.now += 61_000;
    large.calls((30..60).rev());
    for remaining in [39, 48, 57] {
        large.now += 10_000;
        large.calls([remaining]);
    }
    let mut small = Bench::new(Pacing::Adaptive, 3);
    small.now = large.now;
    small.calls([2, 1, 0]);
    assert_eq!(small.wait(1), 60);
    small.evidence = large.evidence;
    assert_eq!(small.wait(1), 20);
}

#[test]
fn a_declared_rule_is_dropped_when_the_server_contradicts_it() {
    let mut bench = Bench::declared(Counting::Sliding, 60);
    bench.calls((30..60).rev());
    bench.now += 10_000;
    bench.calls([39]);
    bench.now += 10_000;
    bench.calls([48]);
    bench.now += 10_000;
    bench.calls([57]);
    bench.now += 10_000;
    assert!(bench.available() > 57);
}

#[test]
fn a_declared_start_of_the_window_is_believed_until_a_call_is_refused() {
    let mut bench = Bench::declared(Counting::Aligned, 6);
    bench.policy.window_start = Some(START + 20_000);
    bench.calls((0..6).rev());
    assert!((20..=21).contains(&bench.wait(1)));

    let ticket = bench.send_later(1);
    bench.settle(ticket, Outcome::Refused(bench.left(0), None));
    bench.now += 11 * WINDOW - 10_000;
    bench.calls((0..6).rev());
    // All that is known now is that no window ended between the first calls and the refusal.
    assert_eq!(bench.wait(1), 49);
}

#[test]
fn a_reset_header_ends_the_wait_even_beyond_the_declared_window() {
    for pacing in [Pacing::React, Pacing::Adaptive] {
        for reset in [7, 90] {
            let mut bench = Bench::new(pacing, 5);
            let header = Some(Reset { after: reset * 1000, rounding: 0 });
            bench.call(Outcome::Admitted(Counts { reset: header, ..bench.left(0) }));
            bench.now += (reset - 1) * 1000;
            assert_eq!(bench.wait(9), 1, "{pacing}");
            bench.now += 1000;
            bench.calls([4, 3]);
        }
    }
}
