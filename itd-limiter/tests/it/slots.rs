//! How many requests are in flight at once.

use itd_limiter::*;

use crate::support::*;

/// The most requests that a backlog has in flight together, when each takes 10 s.
async fn most_in_flight(limits: Limits, options: Options, answer: Answer) -> usize {
    let rig = Rig::with_options(limits, options, move |_| answer.clone().after(secs(10)));
    rig.call().await;
    rig.backlog("", &Charge::default(), 800).await;
    let seen = rig.seen();
    let in_flight = |at: f64| seen.iter().filter(|it| it.at <= at && at < it.at + 10.).count();
    seen.iter().map(|it| in_flight(it.at)).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn only_a_spec_or_an_option_makes_concurrency_small() {
    let own =
        |most| Limits::new("test").bucket(Bucket::unlimited(DEFAULT_BUCKET).concurrency(most));
    for (limits, options, expected) in [
        (limit(100_000), Options::default(), 500),
        (limit(100_000).concurrency(6), Options::default(), 6),
        (limit(100_000).concurrency(6), Options::default().concurrency(40), 40),
        (own(100), Options::default(), 100),
        (own(700), Options::default(), 700),
    ] {
        assert_eq!(most_in_flight(limits, options, ok().quota(100_000, 99_000)).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_gives_no_counts_is_not_held_to_a_few_slow_requests() {
    assert!(most_in_flight(limit(Bucket::UNLIMITED), Options::default(), ok()).await >= 200);
}

#[tokio::test(start_paused = true)]
async fn nor_does_it_get_a_whole_backlog_at_once_to_refuse() {
    let rig = Rig::new(limit(Bucket::UNLIMITED), |seen| {
        let is_admitted = seen.index < 20 || seen.at > 30.;
        let answer = if is_admitted { ok() } else { status(429).header("retry-after", 31) };
        answer.after(std::time::Duration::from_millis(50))
    });
    rig.backlog("", &Charge::default(), 300).await;
    assert!(rig.seen().len() <= 310, "{}", rig.seen().len());
}

#[tokio::test(start_paused = true)]
async fn the_calls_of_many_accounts_leave_in_order_and_each_waits_only_for_its_own_ceiling() {
    let ceiling = Ceiling::new("each", Scope::Account, [Rate::new(1, MINUTE)]).host("api");
    let limiter = Limiter::new(limit(100_000).concurrency(6).ceiling(ceiling)).unwrap();
    let began = tokio::time::Instant::now();
    let left = std::sync::Mutex::new(Vec::new());
    let call = async |index: u64| {
        let charge = Charge::default().account((index % 300).to_string()).max_wait(secs(90));
        let Ok(permit) = limiter.acquire(charge).await else { return };
        left.lock().unwrap().push((index, began.elapsed().as_secs() / 60));
        permit.settle(http::StatusCode::OK, &http::HeaderMap::new());
    };
    futures_util::future::join_all((0..900).map(call)).await;
    let mut left = left.into_inner().unwrap();
    left[300..].sort_unstable();
    assert_eq!(left, Vec::from_iter((0..600).map(|index| (index, index / 300))));
}

#[tokio::test(start_paused = true)]
async fn slow_replies_do_not_make_each_fixed_window_begin_later_than_the_last() {
    let mut window = fixed_window(300, secs(5));
    let limits = limit(300).window(secs(5)).pacing(Pacing::Adaptive);
    let rig = Rig::new(limits, move |seen| window(seen, 1).after(secs(1)));
    rig.backlog("", &Charge::default(), 2900).await;
    assert_eq!(rig.seen().len(), 2900, "none is refused");
    // The tenth window would begin at 54 s if each waited for the reply that opened the one before.
    assert!(rig.now() < 51., "{}", rig.now());
}
