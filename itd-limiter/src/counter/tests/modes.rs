//! How the pacing modes differ.

use super::*;

#[test]
fn names_are_read_in_any_case_and_a_wrong_one_lists_the_choices() {
    assert_eq!("Adaptive".parse(), Ok(Pacing::Adaptive));
    assert!(Counting::ALL.iter().all(|rule| rule.to_string().parse() == Ok(*rule)));
    let error = "fast".parse::<Pacing>().unwrap_err().to_string();
    assert_eq!(
        error,
        r#"unknown pacing mode "fast"; expected one of react, smooth, off, adaptive"#
    );
}

#[test]
fn the_declared_limit_holds_until_a_reply_names_another() {
    let mut bench = Bench::new(Pacing::React, 5);
    assert_eq!(bench.counter.rate(&bench.policy).limit, 5);
    bench.call(Outcome::Admitted(Counts { limit: Some(10), ..bench.left(0) }));
    assert_eq!(bench.wait(1), 6);
    bench.now += 6000;
    bench.call(Outcome::Admitted(Counts::default()));
    assert_eq!(bench.counter.rate(&bench.policy).limit, 10);
}

#[test]
fn react_waits_one_period_at_zero_and_not_before() {
    let mut bench = Bench::new(Pacing::React, 5);
    bench.calls([4, 3, 2, 1, 1, 1, 1, 0]);
    assert_eq!(bench.ask(1), Departure::At(START + 12_000));
}

#[test]
fn smooth_spaces_calls_from_the_first_and_a_reply_never_hurries_it() {
    let mut bench = Bench::new(Pacing::Smooth, 5);
    bench.calls([4]);
    assert_eq!(bench.ask(1), Departure::At(START + 12_000));
    assert_eq!(bench.estimate(3), 36);
    let ticket = bench.send_later(1);
    bench.now += 3000;
    bench.reply(ticket, 0);
    assert_eq!(bench.ask(1), Departure::At(START + 27_000));
}

#[test]
fn smooth_keeps_a_pace_finer_than_a_millisecond() {
    let mut bench = Bench::new(Pacing::Smooth, 600_000);
    for _ in 0..1000 {
        let ticket = bench.send_later(1);
        bench.settle(ticket, Outcome::Admitted(Counts::default()));
    }
    assert_eq!(bench.now - START, 99);
}

#[test]
fn off_ignores_remaining() {
    let mut bench = Bench::new(Pacing::Off, 5);
    bench.calls([0, 0]);
    assert_eq!((bench.wait(1), bench.estimate(100)), (0, 0));
}

#[test]
fn with_one_queue_per_host_every_mode_but_off_reacts_with_the_given_pause() {
    for (pacing, wait) in
        [(Pacing::React, 1), (Pacing::Smooth, 1), (Pacing::Adaptive, 1), (Pacing::Off, 0)]
    {
        let mut bench = Bench::new(pacing, 5);
        bench.policy.queueing = Queueing::PerHost(1000);
        bench.send();
        bench.calls([4, 2, 4, 1, 3, 2, 0]);
        assert_eq!(bench.wait(1), wait, "{pacing}");
        assert_eq!(bench.evidence, Evidence::default());
    }
}

#[test]
fn a_call_that_never_left_costs_nothing() {
    for pacing in [Pacing::Smooth, Pacing::Adaptive] {
        let mut bench = Bench::new(pacing, 1);
        bench.call(Outcome::Uncounted);
        bench.call(Outcome::Lost);
        assert!(bench.wait(1) >= 60, "{pacing}");
    }
}
