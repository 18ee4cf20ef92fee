//! Servers that behave as limiters in common use do, each at several limits and windows.

use std::time::Duration;

use itd_limiter::Counting;

use super::{Bucket, Headers, Knowledge, Workload};

pub(crate) struct RealServer {
    pub name: &'static str,
    /// Whether the declared limits, with the headers, describe the server.
    pub is_told: bool,
    pub counting: Counting,
    pub knowledge: Knowledge,
    pub workloads: Vec<Workload>,
}

/// Limits, and windows in seconds.
const RATES: [(u32, u64); 5] = [(10, 1), (20, 5), (50, 10), (30, 60), (240, 60)];

impl RealServer {
    pub(crate) fn all() -> Vec<Self> {
        use Counting::{Aligned, Fixed, Sliding, Token, Weighted};
        use Headers::{Counts, CountsAndReset, None, RetryAfter};

        let halve = |workload: &mut Workload| workload.buckets[0].limit /= 2;
        let burst = |size, is_declared: bool| {
            move |w: &mut Workload| {
                (w.burst, w.declared_burst) = (Some(size), is_declared.then_some(size))
            }
        };
        let strict = |workload: &mut Workload| workload.counts_refusals = true;
        let told = [
            Self::new("fixed window, with a reset", Fixed, CountsAndReset, |_| {}),
            Self::new("the same, half the declared limit", Fixed, CountsAndReset, halve),
            Self::new("aligned window, with a reset", Aligned, CountsAndReset, |_| {}),
            Self::new("sliding log, with a reset", Sliding, CountsAndReset, |_| {}),
            Self::new("weighted window, with a reset", Weighted, CountsAndReset, |_| {}),
            Self::new("fixed window, calls that cost 2", Fixed, Counts, |w| w.buckets[0].cost = 2),
            Self::new("sliding log, no headers", Sliding, RetryAfter, |_| {}),
            Self::new("no burst, declared", Token, None, burst(1, true)),
            Self::new("burst of 5, declared", Token, None, burst(5, true)),
            Self::new("burst of 5, declared, with counts", Token, Counts, burst(5, true)),
            Self {
                knowledge: Knowledge::Declared,
                ..Self::new("weighted, counts refusals, declared", Weighted, None, strict)
            },
        ];
        let untold = [
            Self::new("no burst", Token, None, burst(1, false)),
            Self::new("burst of 5", Token, None, burst(5, false)),
            Self::new("no burst, half the declared limit", Token, None, |w| {
                halve(w);
                w.burst = Some(1);
            }),
            Self::new("weighted, no headers", Weighted, None, |_| {}),
            Self::new("weighted, counts refusals", Weighted, None, strict),
            Self::new("sliding log, half the declared limit", Sliding, RetryAfter, halve),
            Self::new("fixed window, half the declared limit", Fixed, None, halve),
        ];
        told.into_iter().chain(untold.map(|server| Self { is_told: false, ..server })).collect()
    }

    /// A backlog of four windows' calls, a few milliseconds from the server.
    fn new(
        name: &'static str,
        counting: Counting,
        headers: Headers,
        change: impl Fn(&mut Workload),
    ) -> Self {
        let workloads = RATES.map(|(limit, seconds)| {
            let window = Duration::from_secs(seconds);
            let mut workload = Workload::new(name, [Bucket::backlog(limit, 0)]);
            workload =
                Workload { window, declared_window: window, one_way: 1..=5, headers, ..workload };
            change(&mut workload);
            let bucket = &mut workload.buckets[0];
            bucket.calls = vec![0; (4 * bucket.limit / bucket.cost) as usize];
            workload
        });
        Self {
            name,
            is_told: true,
            counting,
            knowledge: Knowledge::Unknown,
            workloads: workloads.into(),
        }
    }
}
