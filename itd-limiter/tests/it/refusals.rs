use std::time::Duration;

use itd_limiter::*;

use crate::support::*;

fn signals(signals: Signals) -> Limits {
    limit(100).bucket(Bucket::new("other", 100)).signals(signals)
}

#[tokio::test(start_paused = true)]
async fn the_limits_say_which_statuses_are_refusals() {
    let declared = Signals::default()
        .refused_with(RefusalRule::status(503))
        .refused_with(RefusalRule::status(403).when_limited(true));
    for (answer, when_declared, by_default) in [
        (status(429), 200, 200),
        (status(503), 200, 503),
        (status(403).header("retry-after", 3), 200, 403),
        (status(403).quota(100, 0), 200, 403),
        (status(403).quota(100, 7), 403, 403),
        (status(500).header("retry-after", 3), 500, 500),
    ] {
        assert_eq!(
            Rig::first(signals(declared.clone()), answer.clone()).call().await,
            when_declared
        );
        assert_eq!(Rig::first(limit(100), answer).call().await, by_default);
    }
}

#[tokio::test(start_paused = true)]
async fn a_final_refusal_is_not_repeated_and_pauses_nothing() {
    let rig = Rig::first(
        signals(Signals::default().final_code("NO_CREDIT")),
        status(429).code("NO_CREDIT"),
    );
    assert_eq!((rig.call().await, rig.call().await, rig.now()), (429, 200, 0.));
}

#[tokio::test(start_paused = true)]
async fn a_wait_is_read_from_the_named_header_in_its_unit_and_in_every_form_of_retry_after() {
    let header = TimeHeader::new("wait-ms").unit(TimeUnit::Milliseconds);
    for answer in [
        status(429).header("wait-ms", 41_000).header("retry-after", 50),
        status(429).header("retry-after", "41.0"),
        status(429).header("retry-after", "Friday, 15-Jan-27 08:00:41 GMT"),
        status(429).header("retry-after", "Fri Jan 15 08:00:41 2027"),
    ] {
        let rig = Rig::first(signals(Signals::default().wait_header(header.clone())), answer);
        assert_eq!((rig.call().await, rig.now()), (200, 41.));
    }
}

#[tokio::test(start_paused = true)]
async fn waits_of_nothing_or_next_to_nothing_do_not_use_up_the_delays() {
    for wait in ["0", "0.01", "Wed, 21 Oct 2015 07:28:00 GMT"] {
        let rig = Rig::new(limit(100), move |seen| {
            if seen.at < 20. { status(429).header("retry-after", wait) } else { ok() }
        });
        assert_eq!(rig.call().await, 200, "{wait}");
    }
}

#[tokio::test(start_paused = true)]
async fn adaptive_pacing_waits_up_to_a_window_however_short_the_delays() {
    for (wait, expected) in [(45, 200), (600, 429)] {
        let rig =
            Rig::first(limit(100).retry_delays([secs(2)]), status(429).header("retry-after", wait));
        assert_eq!(rig.call().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_scope_header_says_which_calls_a_refusal_pauses() {
    let header = ScopeHeader::new("scope")
        .value("chat", RefusalScope::Counter)
        .value("strangers", RefusalScope::Action)
        .value("flood", RefusalScope::Host);
    let ceiling = Ceiling::new("writes", Scope::Account, [Rate::new(100, MINUTE)]);
    let limits = signals(Signals::default().scope_header(header)).ceiling(ceiling);
    let write = Charge::default().ceiling("writes");
    let others =
        [Charge::default(), Charge::bucket("other").ceiling("writes"), Charge::bucket("other")];
    for (scope, paused) in
        [("chat", [true, false, false]), ("strangers", [false, true, false]), ("Flood", [true; 3])]
    {
        let rig = Rig::first(
            limits.clone(),
            status(429).header("scope", scope).header("retry-after", 30),
        );
        rig.send("", write.clone().max_wait(secs(1))).await.unwrap_err();
        for (charge, is_paused) in others.iter().zip(paused) {
            assert_eq!(
                rig.send("", charge.clone().max_wait(secs(1))).await.is_err(),
                is_paused,
                "{scope}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_503_or_403_that_names_a_wait_holds_its_queue_and_a_success_does_not() {
    for (first, wait) in [(503, 20.), (403, 20.), (200, 0.), (404, 0.)] {
        let rig = Rig::first(limit(100), status(first).header("retry-after", 20));
        assert_eq!((rig.call().await, rig.call().await, rig.now()), (first, 200, wait));
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_of_ban_pages_holds_the_whole_host_for_longer_and_longer() {
    let page = || status(403).header("content-type", "text/html; charset=utf-8");
    let rig = Rig::new(
        signals(Signals::default()),
        move |seen| if seen.index == 5 { ok() } else { page() },
    );
    for bucket in ["default", "other"].into_iter().cycle().take(8) {
        rig.send("", Charge::bucket(bucket)).await.unwrap();
    }
    assert_eq!(rig.times(""), [0., 0., 0., 1., 6., 36., 36., 36.]);
}

#[tokio::test(start_paused = true)]
async fn a_server_with_no_burst_costs_a_few_refusals_and_then_gets_an_even_pace() {
    let mut last = f64::MIN;
    let rig = Rig::new(limit(240), move |seen| {
        let is_admitted = seen.at - last >= 0.25;
        last = if is_admitted { seen.at } else { last };
        status(if is_admitted { 200 } else { 429 }).after(Duration::from_millis(2))
    });
    rig.backlog("", &Charge::default(), 2000).await;
    assert!(rig.seen().len() <= 2010 && rig.now() < 530., "{} in {}", rig.seen().len(), rig.now());
}

#[tokio::test(start_paused = true)]
async fn the_pace_recovers_from_a_refusal_whose_cause_has_passed() {
    let rig =
        Rig::new(limit(60), |seen| status(if (2..8).contains(&seen.index) { 429 } else { 200 }));
    rig.backlog("", &Charge::default(), 20).await;
    tokio::time::sleep(20 * MINUTE).await;
    let before = rig.now();
    rig.backlog("", &Charge::default(), 60).await;
    assert_eq!(rig.now(), before);
}

#[tokio::test(start_paused = true)]
async fn a_call_fails_only_when_the_server_admits_nothing() {
    let rig = Rig::new(limit(600), |seen| status(if seen.index % 3 == 2 { 200 } else { 429 }));
    rig.backlog("", &Charge::default(), 30).await;
    let rig = Rig::new(limit(600), |_| status(429));
    assert_eq!((rig.call().await, rig.times("")), (429, vec![0., 1., 6., 36., 96., 186.]));
}

#[tokio::test(start_paused = true)]
async fn ban_pages_that_were_in_flight_together_make_one_short_pause() {
    let page = status(503).header("content-type", "text/html").after(secs(1));
    let limits = limit(100).concurrency(6).host(Host::new("api", "").limit_headers(false));
    let rig = Rig::new(limits, move |seen| if seen.index < 6 { page.clone() } else { ok() });
    futures_util::future::join_all((0..7).map(|_| rig.call())).await;
    assert_eq!(rig.now(), 2.);
}

#[tokio::test(start_paused = true)]
async fn an_accounts_refusals_climb_the_delays_while_other_accounts_are_admitted() {
    let ceiling = Ceiling::new("writes", Scope::Account, [Rate::new(100, MINUTE)]);
    let rig = Rig::new(limit(6000).ceiling(ceiling), |seen| match seen.label {
        "blocked" => status(429).quota(6000, 5000),
        _ => ok().after(secs(1)),
    });
    rig.endlessly("other", &Charge::default(), 1);
    assert_eq!(rig.send("blocked", Charge::default().ceiling("writes")).await.unwrap(), 429);
    assert_eq!(rig.times("blocked").len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_wait_within_the_window_that_a_header_gives_is_waited_out() {
    let answer = status(429).header("ratelimit", "limit=100, remaining=0, reset=600");
    let rig = Rig::first(
        limit(100),
        answer.header("ratelimit-policy", "100;w=3600").header("retry-after", 600),
    );
    assert_eq!((rig.call().await, rig.now()), (200, 600.));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_known_by_its_code_its_message_or_a_value_under_any_status() {
    let declared = Signals::default()
        .errors(ErrorPlaces::default().code(["errors.0.code"]))
        .refused_with(RefusalRule::status(200).code("THROTTLED"))
        .refused_with(RefusalRule::status(200).value("ok", "false").bucket("other"))
        .refused_with(RefusalRule::status(403).message("Secondary Rate"));
    for (answer, bucket, requests) in [
        (ok().body(r#"{"data":[1],"errors":[{"code":"THROTTLED"}]}"#), "default", 2),
        (ok().body(r#"{"errors":[{"code":"DENIED"}],"data":"THROTTLED"}"#), "default", 1),
        (status(400).body(r#"{"errors":[{"code":"THROTTLED"}]}"#), "default", 1),
        (ok().body(r#"{"ok":false}"#), "other", 2),
        (ok().body(r#"{"ok":false}"#), "default", 1),
        (status(403).quota(100, 99).body(r#"{"message":"A secondary rate limit"}"#), "default", 2),
        (status(403).body("<h1>Over the SECONDARY RATE limit</h1>"), "default", 2),
        (status(403).body(r#"{"message":"Forbidden"}"#), "default", 1),
    ] {
        let rig = Rig::first(signals(declared.clone()), answer);
        rig.send("", Charge::bucket(bucket)).await.unwrap();
        assert_eq!((rig.seen().len(), rig.now()), (requests, requests as f64 - 1.));
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_in_the_body_is_read_in_its_unit() {
    let rig = Rig::first(limit(100), status(429).body(r#"{"retry_after_ms":1500}"#));
    assert_eq!((rig.call().await, rig.now()), (200, 1.5));
}

#[tokio::test(start_paused = true)]
async fn a_ban_holds_the_host_in_full_up_to_an_hour_and_then_one_call_goes_first() {
    let ban = Signals::default().refused_with(RefusalRule::status(418).scope(RefusalScope::Host));
    for &pacing in &[Pacing::React, Pacing::Adaptive] {
        for (named, end) in [(1800, 1800.), (86_400, 3600.)] {
            let limits = signals(ban.clone()).pacing(pacing);
            let rig = Rig::new(limits, move |seen| match seen.index {
                0 => status(418).header("retry-after", named),
                _ => ok().after(secs(1)),
            });
            assert_eq!(rig.call().await, 418);
            let [first, other] = ["default", "other"].map(Charge::bucket);
            tokio::join!(rig.backlog("next", &first, 2), rig.backlog("next", &other, 2));
            assert_eq!(rig.times("next")[..2], [end, end + 1.], "{pacing}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_ban_that_goes_on_costs_one_call_each_time() {
    let rig = Rig::new(limit(100).pacing(Pacing::React), |seen| {
        let answer = if seen.at < 100. { status(429).header("retry-after", 60) } else { ok() };
        answer.after(secs(1))
    });
    rig.send("", Charge::default().max_wait(secs(1))).await.unwrap_err();
    rig.backlog("", &Charge::default(), 4).await;
    assert_eq!(rig.times(""), [0., 61., 122., 123., 123., 123.]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_always_refused_waits_alone_and_gets_the_refusal() {
    let servers = [
        (limit(1200), status(429)),
        (limit(Bucket::UNLIMITED), status(429)),
        (limit(1200), status(429).header("retry-after", 2)),
    ];
    for (limits, refusal) in servers {
        let rig = Rig::new(limits, move |seen| match seen.label {
            "huge" => refusal.clone(),
            _ => ok().after(Duration::from_millis(700)),
        });
        let healthy = (0..2000).map(async |call| {
            tokio::time::sleep(Duration::from_millis(100 * call)).await;
            let asked = rig.now();
            assert_eq!(rig.call().await, 200);
            rig.now() - asked
        });
        let huge = async {
            tokio::time::sleep(secs(3)).await;
            rig.send("huge", Charge::default()).await.unwrap()
        };
        let (took, status) = tokio::join!(futures_util::future::join_all(healthy), huge);
        assert_eq!((status, rig.times("huge").len()), (429, 6));
        let slowest = |calls: &[f64]| calls.iter().copied().fold(0., f64::max);
        assert!(slowest(&took) < 7. && slowest(&took[300..]) < 1., "{}", slowest(&took));
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_refuses_everything_is_left_alone_for_longer_and_longer() {
    let rig =
        Rig::new(limit(Bucket::UNLIMITED), |seen| status(if seen.at < 150. { 429 } else { 200 }));
    rig.backlog("", &Charge::default(), 200).await;
    assert!(rig.seen().len() <= 210, "{:?}", &rig.times("")[..20]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_not_authenticated_costs_the_account_nothing() {
    let per_user = Bucket::new("chat", 5).per([KeyPart::Credential("token".into())]);
    let limits = limit(100)
        .bucket(per_user)
        .ceiling(Ceiling::new("writes", Scope::Account, [Rate::new(5, MINUTE)]))
        .ceiling(Ceiling::new("address", Scope::Address, [Rate::new(50, MINUTE)]).host("api"));
    let rig = Rig::new(limits, |_| status(401));
    let ann = Charge::default().also("chat", 1).ceiling("writes").account("ann");
    for _ in 0..7 {
        rig.send("", ann.clone()).await.unwrap();
    }
    let mut left = Vec::new();
    for name in ["chat", "writes", "default", "address"] {
        left.push(rig.left(name, &ann).await);
    }
    assert_eq!((left, rig.now()), (vec![5, 5, 93, 43], 0.));
}
