//! Each mode against scripted replies. `itd-mock` runs the whole client against real counters.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Neither on a minute nor near one.
const START: Time = 1_800_000_020_000;
const WINDOW: Time = 60_000;

fn demand(backlog: i64) -> Demand {
    Demand { units: 1, backlog, priority: Priority::Normal }
}

struct Bench {
    policy: Policy,
    counter: Counter,
    evidence: Evidence,
    now: Time,
    tickets: u64,
}

impl Bench {
    fn new(pacing: Pacing, limit: u32) -> Self {
        let policy = Policy {
            pacing,
            queueing: Queueing::PerBucket,
            rate: Rate::new(limit, duration(WINDOW)),
            burst: None,
            reads_headers: true,
            counting: None,
            window_start: None,
        };
        let (counter, evidence) = Default::default();
        Self { policy, counter, evidence, now: START, tickets: 0 }
    }

    fn declared(counting: Counting, limit: u32) -> Self {
        let mut bench = Self::new(Pacing::Adaptive, limit);
        bench.policy.counting = Some(counting);
        bench
    }

    fn ask(&mut self, backlog: i64) -> Departure {
        self.counter.departure(&self.policy, &self.evidence, demand(backlog), self.now)
    }

    /// The wait of the first of `backlog` calls, in whole seconds.
    #[track_caller]
    fn wait(&mut self, backlog: i64) -> Time {
        match self.ask(backlog) {
            Departure::Now => 0,
            Departure::At(at) => (at - self.now + 500) / 1000,
            Departure::AfterReply(_) => panic!("waits for a reply"),
        }
    }

    fn waits_for_reply(&mut self) -> bool {
        matches!(self.ask(1), Departure::AfterReply(_))
    }

    /// Sends a call as soon as it may leave.
    #[track_caller]
    fn send_later(&mut self, backlog: i64) -> Ticket {
        if let Departure::At(at) = self.ask(backlog) {
            self.now = at;
        }
        assert_eq!(self.ask(backlog), Departure::Now);
        self.tickets += 1;
        self.counter.depart(&self.policy, Ticket(self.tickets), 1, 30_000, self.now);
        Ticket(self.tickets)
    }

    #[track_caller]
    fn send(&mut self) -> Ticket {
        assert_eq!(self.ask(1), Departure::Now);
        self.send_later(1)
    }

    fn settle(&mut self, ticket: Ticket, outcome: Outcome) {
        self.counter.settle(&self.policy, &mut self.evidence, ticket, outcome, self.now);
    }

    fn left(&self, remaining: u32) -> Counts {
        Counts {
            limit: Some(self.policy.rate.limit),
            remaining: Some(remaining),
            ..Counts::default()
        }
    }

    fn reply(&mut self, ticket: Ticket, remaining: u32) {
        self.settle(ticket, Outcome::Admitted(self.left(remaining)));
    }

    /// One call after another, with these values of `remaining`.
    #[track_caller]
    fn calls(&mut self, remaining: impl IntoIterator<Item = u32>) {
        for remaining in remaining {
            let ticket = self.send();
            self.reply(ticket, remaining);
        }
    }

    #[track_caller]
    fn call(&mut self, outcome: Outcome) {
        let ticket = self.send();
        self.settle(ticket, outcome);
    }

    fn available(&self) -> u32 {
        self.counter.available(&self.policy, &self.evidence, self.now)
    }

    fn estimate(&self, calls: i64) -> Time {
        (self.counter.estimate(&self.policy, &self.evidence, demand(calls), self.now).at_most + 500)
            / 1000
    }
}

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
        bench.call(Outcome::Unsent);
        bench.call(Outcome::Lost);
        assert!(bench.wait(1) >= 60, "{pacing}");
    }
}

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

#[test]
fn calls_that_wait_in_other_processes_count_until_they_stop_sending() {
    let mut backlogs = Backlogs::default();
    backlogs.note(Backlog { process: 1, units: 49, until: START + WINDOW }, START);
    assert_eq!([1, 2].map(|process| backlogs.elsewhere(process, START)), [0, 49]);
    assert_eq!(backlogs.elsewhere(2, START + WINDOW), 0);
}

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
fn with_no_headers_the_limit_holds_in_every_sliding_window() {
    for reads_headers in [false, true] {
        let mut bench = Bench::new(Pacing::Adaptive, 50);
        bench.policy.reads_headers = reads_headers;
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
    bench.policy.reads_headers = false;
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
    bench.policy.reads_headers = false;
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

#[test]
fn the_reply_to_a_forgotten_call_can_only_lower_the_estimate() {
    let mut bench = Bench::new(Pacing::Adaptive, 40);
    bench.reply(Ticket(77), 10);
    bench.reply(Ticket(78), 30);
    bench.settle(Ticket(79), Outcome::Unsent);
    assert_eq!(bench.available(), 10);
}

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
        1 => Just(Outcome::Unsent),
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
        let mut window = bench.policy.rate.span();
        for (ticket, (outcome, step, settle_previous)) in (1..).zip(steps) {
            // An unlimited bucket takes its window from the replies.
            window = window.max(bench.counter.rate(&bench.policy).span());
            if let Departure::At(at) | Departure::AfterReply(at) = bench.ask(i64::MAX / 2) {
                prop_assert!(at > bench.now && at - bench.now <= (5 * window).max(2100));
            }
            prop_assert!(bench.estimate(1) <= bench.estimate(i64::MAX / 2));
            bench.counter.depart(&bench.policy, Ticket(ticket), 1, window, bench.now);
            bench.now += step;
            bench.settle(Ticket(ticket - u64::from(settle_previous)), outcome);
            prop_assert!(bench.available() <= bench.counter.capacity(&bench.policy));
            bench.counter.expires_at(&bench.policy);
        }
    }
}
