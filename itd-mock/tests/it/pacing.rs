//! `Pacing::Adaptive` against each counting rule.

#[path = "../../benches/pacing/simulation/mod.rs"]
mod simulation;

use std::time::Duration;

use fastrand::Rng;
use itd_limiter::{Counting, Pacing};
use simulation::{
    Batch, Bucket, Headers, Knowledge, Millis, RealServer, Scenario, Workload, geometric_mean,
};

/// One scenario for each rule.
fn scenarios(workload: &Workload, knowledge: Knowledge) -> impl Iterator<Item = Scenario<'_>> {
    Counting::ALL.iter().zip(0..).map(move |(&counting, seed)| {
        let phase = Duration::from_secs(31);
        Scenario { workload, pacing: Pacing::Adaptive, knowledge, counting, phase, seed }
    })
}

/// Bursts, trickles and pauses, with many pauses that end close to the end of a window.
fn random_bucket(rng: &mut Rng) -> Bucket {
    let limit = [1, 2, 3, 5, 7, 13, 30][rng.usize(..7)];
    let (mut calls, mut at) = (Vec::new(), 0);
    for _ in 0..rng.u32(1..5) {
        let gap = [0, 0, 30, 700, 60_000 / Millis::from(limit), 9000][rng.usize(..6)];
        for _ in 0..rng.u32(1..=limit + 4) {
            calls.push(at);
            at += gap;
        }
        at += [rng.i64(0..5000), rng.i64(59_900..60_200), rng.i64(0..150_000)][rng.usize(..3)];
    }
    let cost = [1, 1, 1, 2][rng.usize(..4)].min(limit);
    Bucket { declared: rng.u32(cost..100), cost, ..Bucket::new(limit, calls) }
}

#[test]
fn a_sole_client_is_never_refused() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut buckets: Vec<_> = (0..rng.u32(1..3)).map(|_| random_bucket(&mut rng)).collect();
        let loss = [0.0, 0.0, 0.1][rng.usize(..3)];
        for bucket in &mut buckets {
            // If the first reply is lost, the declared limit is all that there is to go by.
            if loss > 0.0 {
                bucket.declared = bucket.limit;
            } else {
                bucket.others = (0..rng.u32(..=bucket.limit - bucket.cost))
                    .map(|_| rng.i64(-70_000..0))
                    .collect();
            }
        }
        let workload = &Workload {
            processes: if seed % 20 == 0 { 3 } else { 1 },
            one_way: [0..=0, 0..=2, 10..=50, 5..=2000][rng.usize(..4)].clone(),
            loss,
            headers: [Headers::Counts, Headers::CountsAndReset][usize::from(seed % 3 == 0)],
            ..Workload::new("random", buckets)
        };
        let scenario = Scenario {
            workload,
            pacing: Pacing::Adaptive,
            knowledge: match rng.u8(..5) {
                0 => Knowledge::Declared,
                1 => Knowledge::Known,
                _ => Knowledge::Unknown,
            },
            counting: Counting::ALL[rng.usize(..Counting::ALL.len())],
            phase: Duration::from_millis(
                [rng.u64(..60_000), rng.u64(59_900..60_100)][rng.usize(..2)],
            ),
            seed,
        };
        assert_eq!(scenario.run().refused(), 0, "{scenario:?}");
    }
}

/// The mean wait efficiency, after a check that nothing is refused.
fn efficiency(workloads: &[Workload], knowledge: Knowledge) -> f64 {
    let scenarios = workloads.iter().flat_map(|workload| scenarios(workload, knowledge));
    geometric_mean(scenarios.map(|scenario| {
        let run = scenario.run();
        assert_eq!(run.refused(), 0, "{scenario:?}");
        run.wait_efficiency(&scenario.ideal())
    }))
}

#[test]
fn ordinary_work_wastes_little_quota_whatever_the_rule() {
    let efficiency = efficiency(&Workload::ordinary(), Knowledge::Unknown);
    assert!(efficiency > 0.9, "{efficiency}");
}

#[test]
fn awkward_work_is_neither_refused_nor_much_slower() {
    for workload in Workload::awkward().chunks(1) {
        let efficiency = efficiency(workload, Knowledge::Unknown);
        assert!(efficiency > 0.75, "{}: {efficiency}", workload[0].name);
    }
}

#[test]
fn a_small_bucket_gains_from_what_a_large_one_has_shown() {
    let workload = Workload::new("small", [Bucket::backlog(3, 10)]);
    let efficiency = efficiency(&[workload], Knowledge::Remembered);
    assert!(efficiency > 0.96, "{efficiency}");
}

#[test]
fn what_cannot_be_foreseen_costs_a_few_refusals_and_never_stalls() {
    for workload in Workload::unforeseeable() {
        for scenario in scenarios(&workload, Knowledge::Unknown) {
            let run = scenario.run();
            let (refused, finish) = (run.refused(), run.finish_efficiency(&scenario.ideal()));
            let (name, rule) = (workload.name, scenario.counting);
            assert!(refused <= 10 && finish > 0.4, "{name}, {rule}: {refused} refused, {finish}");
        }
    }
}

#[test]
fn beside_another_program_the_pace_holds_and_few_calls_are_refused() {
    for workload in &Workload::crowded()[..3] {
        let runs: Vec<_> =
            scenarios(workload, Knowledge::Unknown).map(|s| (s.run(), s.ideal())).collect();
        let refused: usize = runs.iter().map(|(run, _)| run.refused()).sum();
        let wait = geometric_mean(runs.iter().map(|(run, ideal)| run.wait_efficiency(ideal)));
        assert!(
            refused <= 20 && wait > 0.67,
            "{}: {refused} of 1,000 refused, {wait}",
            workload.name
        );
    }
}

#[test]
fn a_short_backlog_beside_others_spends_a_few_refusals_to_find_where_the_window_ends() {
    for workload in &Workload::short_and_crowded()[..2] {
        for scenario in scenarios(workload, Knowledge::Unknown) {
            let run = scenario.run();
            assert!(run.refused() <= 7 && run.failures == 0, "{}: {scenario:?}", run.refused());
            let wait = run.wait_efficiency(&scenario.ideal());
            assert!(scenario.counting != Counting::Fixed || wait > 0.68, "{wait}: {scenario:?}");
        }
    }
}

#[test]
fn a_real_limiter_refuses_nothing_if_it_is_described_and_little_if_not() {
    for RealServer { name, is_told, counting, knowledge, workloads } in RealServer::all() {
        for (workload, seed) in workloads[1..4].iter().zip(0..) {
            let (pacing, phase) = (Pacing::Adaptive, workload.window * 2 / 5);
            let scenario = Scenario { workload, pacing, knowledge, counting, phase, seed };
            let run = scenario.run();
            let (refused, wait) = (run.refused(), run.wait_efficiency(&scenario.ideal()));
            let allowed = if is_told { 0 } else { 15 };
            assert!(
                refused <= allowed && run.failures == 0 && wait > 0.65,
                "{name}: {refused}, {wait}"
            );
        }
    }
}

#[test]
fn when_the_headers_do_not_come_the_declared_limit_is_kept() {
    let workload =
        Workload { headers: Headers::None, ..Workload::new("silent", [Bucket::backlog(13, 50)]) };
    for scenario in scenarios(&workload, Knowledge::Declared) {
        let run = scenario.run();
        assert_eq!(run.refused(), 0, "{scenario:?}");
        assert!(run.arrivals.windows(14).all(|calls| calls[13].at - calls[0].at >= 60_000));
    }
}

#[test]
fn a_preset_keeps_to_tokens_and_points_that_only_replies_tell_of() {
    for batch in Batch::all() {
        for is_shared in [false, true] {
            let run = Batch { calls: batch.calls * 2 / 3, ..batch }.run(1, is_shared);
            let allowed = if batch.neighbour > 0.0 { 5 } else { 0 };
            let is_good = run.refused <= allowed && run.failed == 0 && run.wait > 0.6;
            assert!(is_good, "{}, shared: {is_shared}: {run:?}", batch.name);
        }
    }
}
