//! Typed calls over real sockets, and some in process, while everything goes wrong. The `faults`
//! benchmark runs it at full size.
//!
//! The seed fixes the calls, the cancellations and the draws of faults; how those meet is up to the
//! scheduler. What is checked must hold for every order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use itd_api::{
    BUCKET_LIMITS, Error, ErrorKind, ItdClient, Pacing, RateLimitOptions, RetryOptions, StatusCode,
};
use itd_mock::{Fault, ItdMock, Server};
use tokio::time::{sleep, timeout};

/// Calls under way at once. Most of them wait for one of the host's slots.
const CALLERS: usize = 64;
const SLOTS: usize = 16;
/// A short window, so that spent quota soon returns.
const WINDOW: Duration = Duration::from_millis(50);
const LIMIT: u32 = 100;
const ATTEMPT_TIMEOUT: Duration = Duration::from_millis(150);
/// Whatever takes this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);
/// Sent with every request, and shown by no error.
const SECRET: &str = "hush/hush+1";

pub(crate) struct Run {
    pub(crate) mock: ItdMock,
    itd: ItdClient,
    /// Only in process can the mock tell a client that its request was not processed.
    in_process: ItdClient,
    random: fastrand::Rng,
    /// For each call, whether it has made a post.
    posted: Vec<bool>,
    /// How many calls ended in each way.
    pub(crate) endings: BTreeMap<&'static str, usize>,
    _server: Server,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Post,
    Like,
    Feed,
    Stats,
    Settings,
}

impl Run {
    pub(crate) async fn start(pacing: Pacing, seed: u64) -> Self {
        let (mock, mut random) = (ItdMock::new(), fastrand::Rng::with_seed(seed));
        mock.record_requests(false);
        mock.enforce_ceilings(false);
        mock.set_window(WINDOW);
        for (bucket, _) in BUCKET_LIMITS.iter() {
            mock.set_limit(bucket.as_str(), LIMIT).unwrap();
        }
        for (fault, probability) in [
            (Fault::disconnect(), 0.02),
            (Fault::disconnect().after_write(), 0.02),
            (Fault::stall(), 0.002),
            (Fault::stall().after_write(), 0.002),
            (Fault::status(429), 0.005),
            (Fault::status(503), 0.01),
            (Fault::status(502).after_write(), 0.02),
            (Fault::truncated_body(), 0.02),
            (Fault::bad_limit_headers(), 0.05),
            (Fault::html(), 0.005),
            (Fault::gateway_401(), 0.005),
            (Fault::unprocessed(), 0.02),
            (Fault::status(408), 0.005),
            (Fault::status(425), 0.005),
            (Fault::echo(400), 0.01),
            (Fault::echo(200).on("posts.list"), 0.02),
            (Fault::unreadable_item(0).on("posts.list"), 0.05),
            (Fault::gzip(), 0.05),
            (Fault::byte_order_mark(), 0.05),
            // It takes every request that reaches it, so it comes last.
            (Fault::length_required(), 1.0),
        ] {
            mock.inject(fault.chance(probability, random.u64(..))).unwrap();
        }

        let server = mock.serve().await.unwrap();
        let limits = RateLimitOptions::default()
            .ceilings(false)
            .pacing(pacing)
            .window(WINDOW)
            .concurrency(SLOTS);
        let builder = || {
            ItdClient::builder()
                .base_url(server.url())
                .access_token("demo")
                .header("x-api-key", SECRET)
                .rate_limit(limits.clone().retry_delays([WINDOW / 10, WINDOW, WINDOW * 2]))
                .retry(RetryOptions::default().base_delay(Duration::from_millis(1)))
                .timeout(ATTEMPT_TIMEOUT)
        };
        let itd = builder().build().unwrap();
        let in_process = builder().transport(mock.clone()).build().unwrap();
        Self {
            mock,
            itd,
            in_process,
            random,
            posted: Vec::new(),
            endings: BTreeMap::new(),
            _server: server,
        }
    }

    /// Makes `calls` more calls, with a `close()` halfway, and checks what they left behind.
    pub(crate) async fn round(&mut self, calls: usize) {
        let numbers = self.posted.len()..self.posted.len() + calls;
        self.posted.resize(numbers.end, false);
        let results = self.make_calls(numbers).await;

        for post in self.mock.demo().posts() {
            let number: usize = post.content.parse().unwrap();
            assert!(!self.posted[number], "call {number} posted twice");
            self.posted[number] = true;
        }
        self.mock.clear_posts();

        for (number, kind, result) in results {
            let (ending, certain) = match &result {
                None => ("cancelled", false),
                Some(Ok(())) => ("ok", true),
                Some(Err(error)) => (error.kind().as_str(), !error.outcome_unknown()),
            };
            if kind == Kind::Post && certain {
                assert_eq!(self.posted[number], ending == "ok", "call {number} gave {result:?}");
            }
            if let Some(Err(error)) = &result {
                check_error(kind, error);
            }
            *self.endings.entry(ending).or_default() += 1;
        }
        for state in [&self.itd, &self.in_process].into_iter().flat_map(ItdClient::rate_limit_state)
        {
            assert_eq!((state.active, state.pending), (0, 0), "{state:?}");
        }
    }

    /// Each call's number and kind, and its result unless it was cancelled.
    async fn make_calls(
        &mut self,
        numbers: Range<usize>,
    ) -> Vec<(usize, Kind, Option<Result<(), Error>>)> {
        let halfway = numbers.start.midpoint(numbers.end);
        let tasks = numbers.map(|number| {
            let kind = [Kind::Post, Kind::Like, Kind::Feed, Kind::Stats, Kind::Settings]
                [self.random.usize(..5)];
            let cancel = (self.random.u8(..20) == 0).then(|| self.random.u64(..10));
            if number % 250 == 0 {
                // Unseen traffic draws real refusals, after which even a post is sent again.
                self.mock.spend("posts.create", LIMIT).unwrap();
            }
            let itd = if number % 4 == 1 { &self.in_process } else { &self.itd }.clone();
            tokio::spawn(async move {
                if number == halfway {
                    timeout(PATIENCE, itd.close()).await.expect("close() hangs");
                }
                let deadline = cancel.map_or(PATIENCE, Duration::from_millis);
                let result = timeout(deadline, call(&itd, kind, number)).await.ok();
                assert!(result.is_some() || cancel.is_some(), "call {number} hangs");
                (number, kind, result)
            })
        });
        stream::iter(tasks).buffer_unordered(CALLERS).map(Result::unwrap).collect().await
    }

    /// Shows that no slot of the host has leaked, by filling them all at once.
    pub(crate) async fn fill_every_slot(&self) {
        self.mock.clear_faults();
        self.itd.users().me().timeout(PATIENCE).await.unwrap();
        self.mock.inject(Fault::stall().always()).unwrap();
        let all = self.mock.calls("users.me") + SLOTS as u64;
        let calls = (0..SLOTS).map(|_| self.itd.users().me().timeout(PATIENCE).into_future());
        let arrived = async {
            while self.mock.calls("users.me") < all {
                sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::select! {
            _ = futures_util::future::join_all(calls) => unreachable!("stalled calls ended"),
            arrived = timeout(PATIENCE / 2, arrived) => arrived.expect("a slot has leaked"),
        }
    }
}

fn check_error(kind: Kind, error: &Error) {
    let shown = format!("{error:?} {}", String::from_utf8_lossy(error.body().unwrap_or_default()));
    assert!(!shown.contains("hush"), "a secret shows in {shown}");
    assert_ne!(error.status(), Some(StatusCode::LENGTH_REQUIRED), "{shown}");
    // Only the echo is of a wrong shape. Compression, a byte order mark and an odd item are not.
    let is_echo = kind == Kind::Feed && shown.contains("[secret]");
    assert!(error.kind() != ErrorKind::Decode || is_echo, "{shown}");
}

async fn call(itd: &ItdClient, kind: Kind, number: usize) -> Result<(), Error> {
    match kind {
        Kind::Post => itd.posts().create(number.to_string()).await.map(drop),
        Kind::Like => itd.posts().like("none").await.map(drop),
        Kind::Feed => itd.posts().list().limit(2).await.map(drop),
        Kind::Stats => itd.posts().stats(["none"]).await.map(drop),
        Kind::Settings => itd.notifications().update_settings().sound(false).await.map(drop),
    }
}
