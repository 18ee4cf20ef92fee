use std::time::Duration;

use itd_limiter::*;
use tokio::time::sleep;

use crate::support::*;

fn at(priority: Priority) -> Charge {
    Charge::default().priority(priority)
}

/// A limit of 90 a minute in each of its forms, with a server that fits it.
fn rigs() -> Vec<(&'static str, Rig)> {
    let quick = |_| ok().after(Duration::from_millis(20));
    let ceiling = Ceiling::new("address", Scope::Address, [Rate::new(90, MINUTE)]).host("api");
    let counted = |pacing| {
        let mut window = fixed_window(90, MINUTE);
        Rig::new(limit(90).concurrency(6).pacing(pacing), move |seen| window(seen, 1))
    };
    vec![
        ("ceiling", Rig::new(limit(1000).ceiling(ceiling), quick)),
        ("silent", Rig::new(limit(90), quick)),
        (
            "burst",
            Rig::new(Limits::new("test").bucket(Bucket::new(DEFAULT_BUCKET, 90).burst(5)), quick),
        ),
        ("adaptive", counted(Pacing::Adaptive)),
        ("react", counted(Pacing::React)),
    ]
}

#[tokio::test(start_paused = true)]
async fn beside_endless_low_work_a_rare_normal_call_leaves_at_once() {
    for workers in [1, 120] {
        for (name, rig) in rigs() {
            let start = rig.now();
            rig.endlessly("low", &at(Priority::Low), workers);
            for _ in 0..20 {
                sleep(Duration::from_millis(23_700)).await;
                let asked = rig.now();
                rig.call().await;
                assert!(
                    rig.now() - asked < 0.15,
                    "{name}, {workers}: waited from {asked} to {}",
                    rig.now()
                );
            }
            let share = rig.times("low").len() as f64 / ((rig.now() - start) * 1.5);
            assert!(share >= 0.8, "{name}, {workers}: {share}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_starves_under_endless_work_of_a_higher_priority() {
    for (name, rig) in rigs().into_iter().take(4) {
        for (label, priority) in
            [("high", Priority::High), ("normal", Priority::Normal), ("low", Priority::Low)]
        {
            rig.endlessly(label, &at(priority), 20);
        }
        sleep(5 * MINUTE).await;
        let share = |label| rig.times(label).len() as f64 / rig.seen().len() as f64;
        let shares = ["high", "normal", "low"].map(share);
        assert!(shares[0] > 0.7 && shares[1] > 0.05 && shares[2] > 0.01, "{name}: {shares:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_higher_priority_goes_ahead_of_the_calls_that_wait() {
    let rig = Rig::new(limit(60).pacing(Pacing::Smooth), |_| ok());
    let (normal, high) = (at(Priority::Normal), at(Priority::High));
    tokio::join!(rig.backlog("normal", &normal, 3), async {
        sleep(Duration::from_millis(500)).await;
        rig.backlog("high", &high, 2).await;
    });
    assert_eq!((rig.times("high"), rig.times("normal")), (vec![1., 2.], vec![0., 3., 4.]));
}

#[tokio::test(start_paused = true)]
async fn low_work_leaves_the_reserve_alone_however_many_calls_came_before_it() {
    let rig = Rig::new(limit(20), |_| ok());
    rig.backlog("normal", &at(Priority::Normal), 18).await;
    rig.backlog("low", &at(Priority::Low), 1).await;
    assert_eq!(rig.times("low"), [60.1]);
}

#[tokio::test(start_paused = true)]
async fn slow_low_work_leaves_a_slot_free() {
    let limits = limit(1000).concurrency(6).host(Host::new("api", "").limit_headers(false));
    let rig =
        Rig::new(limits, |seen| if seen.label == "low" { ok().after(secs(20)) } else { ok() });
    rig.endlessly("low", &at(Priority::Low), 20);
    sleep(secs(1)).await;
    rig.call().await;
    assert_eq!((rig.now(), rig.times("low").len()), (1., 5));
}

#[tokio::test(start_paused = true)]
async fn low_work_gets_a_slot_when_the_others_end_one_at_a_time() {
    let rig = Rig::new(limit(100_000).concurrency(6), |seen| {
        ok().after(Duration::from_millis(1000 + seen.index as u64 * 37 % 900))
    });
    rig.endlessly("normal", &at(Priority::Normal), 20);
    sleep(secs(10)).await;
    rig.backlog("low", &at(Priority::Low), 5).await;
    assert!(rig.now() < 30., "{}", rig.now());
}

#[tokio::test(start_paused = true)]
async fn a_costly_call_is_not_starved_by_cheap_ones_of_any_priority() {
    for (costly, cheap) in [(Priority::High, Priority::Normal), (Priority::Normal, Priority::High)]
    {
        let rig =
            Rig::new(Limits::new("test").bucket(Bucket::new(DEFAULT_BUCKET, 60).burst(10)), |_| {
                ok()
            });
        rig.endlessly("cheap", &at(cheap), 20);
        sleep(secs(5)).await;
        let call = tokio::time::timeout(secs(25), rig.send("costly", at(costly).cost(8)));
        assert!(call.await.is_ok(), "{costly}");
    }
}

#[tokio::test(start_paused = true)]
async fn calls_in_another_bucket_do_not_use_up_the_turn_of_one_that_is_overtaken() {
    let limits = limit(6000).bucket(Bucket::new("slow", 60).burst(1));
    let rig = Rig::new(limits, |_| ok().after(Duration::from_millis(70)));
    rig.endlessly("other", &at(Priority::Normal), 2);
    rig.endlessly("high", &Charge::bucket("slow").priority(Priority::High), 20);
    sleep(secs(1)).await;
    assert!(
        tokio::time::timeout(secs(15), rig.send("normal", Charge::bucket("slow"))).await.is_ok()
    );
}

#[tokio::test(start_paused = true)]
async fn waiting_accounts_are_served_in_rotation() {
    let ceiling = Ceiling::new("user", Scope::Account, [Rate::new(1000, MINUTE)]).host("api");
    for limits in [limit(90), limit(90).ceiling(ceiling)] {
        let rig = Rig::new(limits.concurrency(1), |_| ok().after(Duration::from_millis(100)));
        let of = |account: &str| Charge::default().account(account);
        let late = async {
            sleep(Duration::from_millis(250)).await;
            let charges = [of("bob"), of("carol")];
            tokio::join!(rig.backlog("bob", &charges[0], 2), rig.backlog("carol", &charges[1], 1));
        };
        let busy = of("alice");
        tokio::join!(rig.backlog("alice", &busy, 200), late);

        let order: Vec<_> = rig.seen().iter().map(|seen| seen.label).collect();
        assert_eq!(order[3..9], ["alice", "bob", "carol", "alice", "bob", "alice"]);
    }
}

#[tokio::test(start_paused = true)]
async fn another_accounts_backlog_hardly_adds_to_an_estimate() {
    let rig = Rig::new(limit(10), |_| ok());
    rig.endlessly("alice", &Charge::default().account("alice"), 100);
    sleep(secs(1)).await;
    let estimate = async |account| {
        rig.limiter.estimate(&Charge::default().account(account), 1).await.unwrap().as_secs() / 60
    };
    assert!(estimate("bob").await <= 1);
    assert!(estimate("alice").await >= 9);
}
