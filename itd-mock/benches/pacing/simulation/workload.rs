//! What clients are asked to do, and what stands in their way.

use std::ops::RangeInclusive;
use std::time::Duration;

/// Milliseconds since the start of a workload.
pub(crate) type Millis = i64;

const WINDOW: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct Workload {
    pub name: &'static str,
    pub buckets: Vec<Bucket>,
    /// Clients that share a store and take the calls in turn.
    pub processes: usize,
    /// The time that a request or a reply travels.
    pub one_way: RangeInclusive<u64>,
    /// The share of replies that never arrive.
    pub loss: f64,
    /// The server's real window.
    pub window: Duration,
    /// The window that the clients are told of.
    pub declared_window: Duration,
    /// The size of a server that is a token bucket, and the one that the clients are told of.
    pub burst: Option<u32>,
    pub declared_burst: Option<u32>,
    pub counts_refusals: bool,
    pub headers: Headers,
}

/// What the server says of its quota.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Headers {
    None,
    /// Only a refusal says anything: how long to wait.
    RetryAfter,
    Counts,
    /// The reset is the epoch time, rounded up to a second, at which the whole quota is back.
    CountsAndReset,
}

#[derive(Clone, Debug)]
pub(crate) struct Bucket {
    pub limit: u32,
    /// The limit that the clients are told of.
    pub declared: u32,
    /// A new limit from some time on.
    pub change: Option<(Millis, u32)>,
    pub calls: Vec<Millis>,
    /// The units of each call.
    pub cost: u32,
    /// Requests of other programs on the same address.
    pub others: Vec<Millis>,
}

impl Bucket {
    pub(crate) fn new(limit: u32, calls: impl IntoIterator<Item = Millis>) -> Self {
        let calls = calls.into_iter().collect();
        Self { limit, declared: limit, change: None, calls, cost: 1, others: Vec::new() }
    }

    /// All the calls at the start.
    pub(crate) fn backlog(limit: u32, calls: usize) -> Self {
        Self::new(limit, vec![0; calls])
    }

    pub(crate) fn others(self, others: impl IntoIterator<Item = Millis>) -> Self {
        Self { others: others.into_iter().collect(), ..self }
    }
}

impl Workload {
    pub(crate) fn new(name: &'static str, buckets: impl Into<Vec<Bucket>>) -> Self {
        let buckets = buckets.into();
        Self {
            name,
            buckets,
            processes: 1,
            one_way: 10..=50,
            loss: 0.0,
            window: WINDOW,
            declared_window: WINDOW,
            burst: None,
            declared_burst: None,
            counts_refusals: false,
            headers: Headers::Counts,
        }
    }

    /// Every call as its time and bucket, in order.
    pub(crate) fn calls(&self) -> Vec<(Millis, usize)> {
        let buckets = self.buckets.iter().enumerate();
        let mut calls: Vec<_> = buckets
            .flat_map(|(index, bucket)| bucket.calls.iter().map(move |at| (*at, index)))
            .collect();
        calls.sort_unstable();
        calls
    }

    /// Work in which no call need ever be refused.
    pub(crate) fn ordinary() -> Vec<Self> {
        let mixed = [(6, 15), (13, 33), (40, 100), (90, 60)];
        let bursts = [0, 70_000, 140_000].into_iter().flat_map(|at| [at; 30]);
        vec![
            Self::new("backlog", [Bucket::backlog(90, 225)]),
            Self::new("mixed", mixed.map(|(limit, calls)| Bucket::backlog(limit, calls))),
            Self::new("bursts", [Bucket::new(40, bursts)]),
            Self::new("spent", [Bucket::backlog(40, 70).others([-20_000; 30])]),
            Self::new("lowered", [Bucket { declared: 90, ..Bucket::backlog(30, 75) }]),
            Self { processes: 4, ..Self::new("fleet", [Bucket::backlog(90, 220)]) },
        ]
    }

    /// Work that is awkward to learn from, though again no call need be refused.
    pub(crate) fn awkward() -> Vec<Self> {
        let forty = |name| Self::new(name, [Bucket::backlog(40, 100)]);
        let trickle = (0..12).map(|call| call * 7000).chain([85_000; 100]);
        vec![
            Self::new("2 a minute", [Bucket::backlog(2, 8)]),
            Self::new("3 a minute", [Bucket::backlog(3, 10)]),
            Self::new("300 a minute", [Bucket::backlog(300, 800)]),
            Self::new("trickle, then backlog", [Bucket::new(40, trickle)]),
            Self::new("steady overload", [Bucket::new(40, (0..150).map(|call| call * 1200))]),
            Self { one_way: 100..=900, ..forty("slow network") },
            Self { loss: 0.05, ..forty("lost replies") },
            Self::new(
                "limit raised",
                [Bucket { change: Some((45_000, 80)), ..Bucket::backlog(40, 200) }],
            ),
        ]
    }

    /// Work beside another program on the same address.
    pub(crate) fn crowded() -> Vec<Self> {
        let sixty = || Bucket::backlog(60, 200);
        let every = |gap: Millis| (-90_000 / gap..1_800_000 / gap).map(move |call| call * gap + 77);
        let bursty = (0..300).map(|call| call / 15 * 83_000 + 17_000);
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random =
            |calls| (0..calls).map(|_| rng.i64(-90_000..1_710_000)).collect::<Vec<_>>();
        let in_waves = [0, 70_000, 140_000].into_iter().flat_map(|at| [at; 30]);
        vec![
            Self::new("others, steady", [sixty().others(every(3000))]),
            Self::new("others, random", [sixty().others(random(600))]),
            Self::new("others, in bursts", [sixty().others(bursty)]),
            Self::new("others, rare", [sixty().others(every(20_000))]),
            Self::new("others, small bucket", [Bucket::backlog(14, 45).others(random(90))]),
            Self::new("others, large bucket", [Bucket::backlog(300, 900).others(random(1500))]),
            Self::new(
                "others, our calls in waves",
                [Bucket::new(40, in_waves).others(random(150))],
            ),
        ]
    }

    /// A backlog of under two windows, beside a steady program that uses a third of the quota.
    pub(crate) fn short_and_crowded() -> Vec<Self> {
        let beside = |name, limit: u32, calls| {
            let gap = 3 * 60_000 / Millis::from(limit);
            let others = (-90_000 / gap..1_800_000 / gap).map(|call| call * gap + 77);
            Self::new(name, [Bucket::backlog(limit, calls).others(others)])
        };
        vec![
            beside("40 at 40 a minute", 40, 40),
            beside("70 at 40 a minute", 40, 70),
            beside("60 at 60 a minute", 60, 60),
            beside("100 at 90 a minute", 90, 100),
            beside("170 at 90 a minute", 90, 170),
        ]
    }

    /// Work in which the server does what no reply could have foretold.
    pub(crate) fn unforeseeable() -> Vec<Self> {
        let sixty = || Bucket::backlog(60, 200);
        let window = |name, seconds| Self {
            window: Duration::from_secs(seconds),
            ..Self::new(name, [sixty()])
        };
        vec![
            Self::new("limit cut", [Bucket { change: Some((45_000, 30)), ..sixty() }]),
            window("90 s window", 90),
            window("40 s window", 40),
        ]
    }
}
