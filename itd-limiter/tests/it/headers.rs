use itd_limiter::*;

use crate::support::*;

fn with(headers: &[(&'static str, &str)]) -> Answer {
    headers.iter().fold(ok(), |answer, (name, value)| answer.header(name, value))
}

#[tokio::test(start_paused = true)]
async fn the_common_families_are_read_with_no_set_up() {
    let cases: [(&[_], _); 12] = [
        (&[("X-RateLimit-Limit", "10"), ("X-RateLimit-Remaining", "4")], (10, 60, 4)),
        (&[("x-ratelimit-limit", "10.0"), ("x-ratelimit-remaining", "4.9")], (10, 60, 4)),
        (&[("x-ratelimit-used", "6"), ("x-ratelimit-remaining", "4.0")], (10, 60, 4)),
        (&[("x-ratelimit-limit", "10"), ("x-ratelimit-used", "6")], (10, 60, 4)),
        (&[("x-rate-limit-limit", "10"), ("x-rate-limit-remaining", "4")], (10, 60, 4)),
        (
            &[("x-ratelimit-limit-requests", "10"), ("x-ratelimit-remaining-requests", "4")],
            (10, 60, 4),
        ),
        (
            &[
                ("ratelimit-limit", "10"),
                ("ratelimit-remaining", "4"),
                ("ratelimit-policy", "10;w=5"),
            ],
            (10, 5, 4),
        ),
        (&[("ratelimit-limit", "10, 3;w=1, 10;w=30"), ("ratelimit-remaining", "4")], (10, 30, 4)),
        (
            &[("ratelimit", "limit=10, remaining=4, reset=5"), ("ratelimit-policy", "10;w=5")],
            (10, 5, 4),
        ),
        (
            &[
                ("ratelimit", r#""a"; r=4; t=5"#),
                ("ratelimit-policy", r#""a"; q=10; w=5; pk=:MTI=:"#),
            ],
            (10, 5, 4),
        ),
        (
            &[
                ("ratelimit", r#""day";r=90, "min";r=4"#),
                ("ratelimit-policy", r#""min";q=10;w=30, "day";q=99;w=86400"#),
            ],
            (10, 30, 4),
        ),
        (&[("x-ratelimit-remaining", "70")], (71, 60, 70)),
    ];
    for (headers, expected) in cases {
        let rig = Rig::first(limit(50), with(headers));
        rig.call().await;
        assert_eq!(rig.quota().await, expected, "{headers:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn naming_headers_or_turning_them_off_ignores_the_common_ones() {
    let answer = ok().quota(10, 4).header("left", 7);
    let named = limit(50)
        .signals(Signals::default().counts(CountSources::default().remaining_header("Left")));
    let off = limit(50).host(Host::new("api", "").limit_headers(false));
    for (limits, expected) in [(named, (50, 60, 7)), (off, (50, 60, 49))] {
        let rig = Rig::first(limits, answer.clone());
        rig.call().await;
        assert_eq!(rig.quota().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reset_is_read_in_every_form() {
    let forms = [
        "41",
        "41.0",
        "41s",
        "0m41s",
        "41000ms",
        "1800000041",
        "1800000041.0",
        "1800000041000",
        "2027-01-15T08:00:41Z",
        "2027-01-15T11:00:41.000+03:00",
        "Fri, 15 Jan 2027 08:00:41 GMT",
        "Friday, 15-Jan-27 08:00:41 GMT",
        "Fri Jan 15 08:00:41 2027",
    ];
    for (reset, pacing) in
        forms.iter().flat_map(|form| [(form, Pacing::React), (form, Pacing::Adaptive)])
    {
        let rig = Rig::first(
            limit(5).pacing(pacing),
            ok().quota(5, 0).header("x-ratelimit-reset", reset),
        );
        rig.call().await;
        rig.call().await;
        assert_eq!(rig.now(), 41., "{reset} {pacing}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reset_date_is_measured_by_the_servers_clock() {
    let answer = ok().quota(5, 0).header("date", "Wed, 21 Oct 2015 07:28:00 GMT");
    let rig = Rig::first(limit(5), answer.header("x-ratelimit-reset", 1_445_412_480 + 41));
    rig.call().await;
    rig.call().await;
    assert_eq!(rig.now(), 41.);
}

#[tokio::test(start_paused = true)]
async fn a_reset_that_is_rounded_up_does_not_slow_a_short_window() {
    let mut window = fixed_window(10, secs(1));
    let rig = Rig::new(limit(10).window(secs(1)), move |seen| {
        let date = httpdate::fmt_http_date(std::time::UNIX_EPOCH + secs(START + seen.at as u64));
        window(seen, 1).header("date", date).header("x-ratelimit-reset", START + seen.at as u64 + 2)
    });
    rig.backlog("", &Charge::default(), 100).await;
    assert!(rig.seen().len() == 100 && rig.now() < 10., "{}", rig.now());
}

#[tokio::test(start_paused = true)]
async fn with_a_count_that_cannot_be_read_the_declared_limit_holds() {
    for pacing in [Pacing::React, Pacing::Adaptive] {
        let rig =
            Rig::new(limit(3).pacing(pacing), |_| ok().header("x-ratelimit-remaining", "plenty"));
        for _ in 0..4 {
            rig.call().await;
        }
        assert_eq!(rig.times(""), [0., 0., 0., 60.1], "{pacing}");
    }
}

#[tokio::test(start_paused = true)]
async fn operations_that_report_different_limits_are_on_different_counters() {
    let mut windows = [fixed_window(30, MINUTE), fixed_window(90, MINUTE)];
    let rig = Rig::new(limit(30), move |seen| windows[usize::from(seen.label == "b")](seen, 1));
    let [a, b] = ["a", "b"].map(|name| Charge::default().operation(name));
    tokio::join!(rig.backlog("a", &a, 1), rig.backlog("b", &b, 1));
    tokio::join!(rig.backlog("a", &a, 89), rig.backlog("b", &b, 179));
    assert_eq!(rig.seen().len(), 270);
    let last = |label| *rig.times(label).last().unwrap();
    assert!(last("a") < 125. && last("b") < 65., "{} {}", last("a"), last("b"));
}

#[tokio::test(start_paused = true)]
async fn two_limits_do_not_stall_calls_that_name_no_operation() {
    let mut windows = [fixed_window(30, MINUTE), fixed_window(90, MINUTE)];
    let rig = Rig::new(limit(30), move |seen| windows[seen.index % 2](seen, 1));
    rig.backlog("", &Charge::default(), 150).await;
    assert!(rig.now() < 200., "{}", rig.now());
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_changes_for_all_operations_stays_one_counter() {
    let mut windows = [fixed_window(30, MINUTE), fixed_window(12, MINUTE)];
    let rig = Rig::new(limit(30), move |seen| windows[usize::from(seen.index >= 4)](seen, 1));
    for name in ["a", "b"].into_iter().cycle().take(40) {
        rig.send("", Charge::default().operation(name)).await.unwrap();
    }
    assert_eq!((rig.seen().len(), rig.quota().await.0), (40, 12));
}

#[tokio::test(start_paused = true)]
async fn max_wait_turns_nobody_away_before_the_first_reply_has_told_the_limit() {
    let mut window = fixed_window(100, MINUTE);
    let rig = Rig::new(limit(5), move |seen| window(seen, 1));
    rig.backlog("", &Charge::default().max_wait(secs(2)), 50).await;
}

#[tokio::test(start_paused = true)]
async fn no_call_runs_into_max_wait_while_quota_is_held_back_for_a_probe() {
    for (size, calls) in [(5, 10), (14, 40), (30, 200)] {
        let mut window = fixed_window(size, MINUTE);
        let rig = Rig::new(limit(size), move |seen| window(seen, 1));
        let calls = (0..calls).map(|_| rig.send("", Charge::default().max_wait(secs(3))));
        let results = futures_util::future::join_all(calls).await;
        assert_eq!(results.iter().flatten().count(), size as usize);
    }
}

#[tokio::test(start_paused = true)]
async fn a_count_may_be_written_as_a_part_of_the_limit() {
    let used = CountSources::default().used_header("calls");
    let left = CountSources::default().remaining_header("calls");
    for (sources, expected) in [(used, (40, 60, 8)), (left, (40, 60, 32))] {
        let limits = limit(5).signals(Signals::default().counts(sources));
        let rig = Rig::first(limits, ok().header("calls", "32/40"));
        rig.call().await;
        assert_eq!(rig.quota().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_counts_and_the_wait_of_a_cached_reply_are_ignored() {
    for (age, left) in [(300, 49), (0, 0)] {
        let answer = status(503).quota(50, 0).header("retry-after", 20).header("age", age);
        let rig = Rig::first(limit(50), answer);
        rig.call().await;
        assert_eq!(rig.quota().await.2, left);
    }
}
