//! Waits and memory stay bounded, whatever the replies and the clock do.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn a_clock_that_steps_back_adds_no_more_than_a_window() {
    for &pacing in Pacing::ALL {
        let mut bench = Bench::new(pacing, 5);
        bench.calls([0]);
        bench.now -= 3_600_000;
        assert!(bench.wait(1) <= 60, "{pacing}");
        assert_eq!(bench.available(), 0);
    }
}

#[test]
fn the_state_stays_small_whatever_the_limit() {
    let mut bench = Bench::new(Pacing::Adaptive, 1_000_000);
    for call in 0..20_000 {
        bench.now += 7;
        bench.calls([999_999 - call.min(8571)]);
    }
    assert!(bench.counter.history.log.0.len() <= 32);
}

fn outcome() -> impl Strategy<Value = Outcome> {
    let number = || prop::option::of(prop_oneof![0..8u32, Just(u32::MAX), any::<u32>()]);
    let time = || prop::option::of(prop_oneof![1..200_000i64, Just(2_678_400_000)]);
    let headers = || {
        (number(), number(), number(), time(), any::<bool>()).prop_map(
            |(limit, remaining, used, reset, garbled)| {
                let reset = reset.map(|after| Reset { after, rounding: 0 });
                Counts { limit, remaining, used, reset, garbled, ..Counts::default() }
            },
        )
    };
    prop_oneof![
        1 => Just(Outcome::Uncounted),
        1 => Just(Outcome::Lost),
        6 => headers().prop_map(Outcome::Admitted),
        2 => (headers(), time()).prop_map(|(counts, wait)| Outcome::Refused(counts, wait)),
        1 => headers().prop_map(Outcome::RefusedElsewhere),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_headers_or_clock_cause_a_panic_or_an_endless_wait(
        pacing in prop::sample::select(Pacing::ALL),
        counting in prop::option::of(prop::sample::select(Counting::ALL)),
        limit in prop_oneof![1..8u32, Just(u32::MAX)],
        window in prop_oneof![Just(1), Just(WINDOW), Just(WINDOW), Just(i64::MAX)],
        burst in prop::option::of(prop_oneof![1..8u32, Just(u32::MAX)]),
        steps in prop::collection::vec(
            (outcome(), prop_oneof![0..500i64, 0..70_000i64, -100_000..0i64], any::<bool>()),
            1..40,
        ),
    ) {
        let mut bench = Bench::new(pacing, limit);
        bench.policy = Policy { counting, burst, rate: Rate::new(limit, duration(window)), ..bench.policy };
        let mut window = bench.policy.rate.window_ms();
        for (ticket, (outcome, step, settle_previous)) in (1..).zip(steps) {
            // An unlimited bucket takes its window from the replies.
            window = window.max(bench.counter.rate(&bench.policy).window_ms());
            if let Departure::At(at) | Departure::AfterReply(at) = bench.ask(i64::MAX / 2) {
                prop_assert!(at > bench.now && at - bench.now <= (5 * window).max(2100));
            }
            prop_assert!(bench.estimate(1) <= bench.estimate(i64::MAX / 2));
            bench.counter.reserve(&bench.policy, Ticket(ticket), 1, window, bench.now);
            bench.now += step;
            bench.settle(Ticket(ticket - u64::from(settle_previous)), outcome);
            prop_assert!(bench.available() <= bench.counter.capacity(&bench.policy));
            bench.counter.expires_at(&bench.policy);
        }
    }
}
