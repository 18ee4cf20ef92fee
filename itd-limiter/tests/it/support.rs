//! A server whose answers each test scripts.

use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::join_all;
use http::{HeaderMap, StatusCode};
use itd_limiter::*;
use tokio::time::{Instant, sleep};

pub(crate) const MINUTE: Duration = secs(60);
/// The time of day at which every test starts: Fri, 15 Jan 2027 08:00:00 GMT.
pub(crate) const START: u64 = 1_800_000_000;

pub(crate) const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// An API whose one bucket has this limit a minute.
pub(crate) fn limit(limit: u32) -> Limits {
    Limits::new("test").bucket(Bucket::new(DEFAULT_BUCKET, limit))
}

#[derive(Clone)]
pub(crate) struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
    delay: Duration,
}

pub(crate) fn status(status: u16) -> Answer {
    Answer {
        status: status.try_into().unwrap(),
        headers: HeaderMap::new(),
        body: String::new(),
        delay: Duration::ZERO,
    }
}

pub(crate) fn ok() -> Answer {
    status(200)
}

impl Answer {
    pub(crate) fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.append(name, value.to_string().parse().unwrap());
        self
    }

    pub(crate) fn quota(self, limit: u32, remaining: u32) -> Self {
        self.header("x-ratelimit-limit", limit).header("x-ratelimit-remaining", remaining)
    }

    pub(crate) fn code(self, code: &'static str) -> Self {
        self.body(format!(r#"{{"code":"{code}"}}"#))
    }

    pub(crate) fn body(self, body: impl Into<String>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

/// A request as the server saw it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Seen {
    pub index: usize,
    pub label: &'static str,
    /// In seconds.
    pub at: f64,
}

#[derive(Clone)]
pub(crate) struct Rig {
    pub limiter: Limiter,
    start: Instant,
    script: Arc<Mutex<dyn FnMut(Seen) -> Answer + Send>>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Rig {
    pub(crate) fn new(limits: Limits, script: impl FnMut(Seen) -> Answer + Send + 'static) -> Self {
        Self::with_options(limits, Options::default(), script)
    }

    pub(crate) fn with_options(
        limits: Limits,
        options: Options,
        script: impl FnMut(Seen) -> Answer + Send + 'static,
    ) -> Self {
        let start = Instant::now();
        let options = options.clock(move || UNIX_EPOCH + secs(START) + start.elapsed());
        let limiter = Limiter::with_options(limits, options).unwrap();
        Self { limiter, start, script: Arc::new(Mutex::new(script)), seen: Arc::default() }
    }

    /// Gives `first` to the first request, and a bare success to the rest.
    pub(crate) fn first(limits: Limits, first: Answer) -> Self {
        Self::new(limits, move |seen| if seen.index == 0 { first.clone() } else { ok() })
    }

    /// Makes a call, again while the limiter says so, and gives its last status.
    pub(crate) async fn send(&self, label: &'static str, mut charge: Charge) -> Result<u16, Error> {
        loop {
            let mut permit = self.limiter.acquire(charge.clone()).await?;
            let answer = {
                let mut seen = self.seen.lock().unwrap();
                let request =
                    Seen { index: seen.len(), label, at: self.start.elapsed().as_secs_f64() };
                self.script.lock().unwrap()(*seen.push_mut(request))
            };
            if !answer.delay.is_zero() {
                sleep(answer.delay).await;
            }
            permit.note_reply(answer.status, &answer.headers);
            answer.body.as_bytes().chunks(7).for_each(|piece| permit.note_body(piece));
            match permit.release().and_then(|refusal| refusal.next_turn) {
                Some(turn) => charge = charge.turn(turn),
                None => return Ok(answer.status.as_u16()),
            }
        }
    }

    pub(crate) async fn call(&self) -> u16 {
        self.send("", Charge::default()).await.unwrap()
    }

    /// Makes many calls at once, which must all succeed.
    pub(crate) async fn backlog(&self, label: &'static str, charge: &Charge, calls: usize) {
        let statuses = join_all((0..calls).map(|_| self.send(label, charge.clone()))).await;
        assert!(statuses.into_iter().all(|status| status.unwrap() == 200));
    }

    /// Keeps `workers` calls going for as long as the test runs.
    pub(crate) fn endlessly(&self, label: &'static str, charge: &Charge, workers: usize) {
        for _ in 0..workers {
            let (rig, charge) = (self.clone(), charge.clone());
            tokio::spawn(async move { while rig.send(label, charge.clone()).await.is_ok() {} });
        }
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// When the requests with this label arrived, to a tenth of a second.
    pub(crate) fn times(&self, label: &str) -> Vec<f64> {
        self.seen().iter().filter(|seen| seen.label == label).map(|seen| tenths(seen.at)).collect()
    }

    pub(crate) fn now(&self) -> f64 {
        tenths(self.start.elapsed().as_secs_f64())
    }

    /// The charge of a POST to `/` with this JSON.
    pub(crate) fn post(&self, body: &str) -> Charge {
        let uri = http::Uri::from_static("/");
        self.limiter.charge_for_request(
            &http::Method::POST,
            &uri,
            &HeaderMap::new(),
            body.as_bytes(),
        )
    }

    /// What is left of the bucket or the ceiling of this name, for the calls of `caller`.
    pub(crate) async fn left(&self, name: &str, caller: &Charge) -> u32 {
        self.limiter.quota(caller).await.iter().find(|it| it.name == name).unwrap().available
    }

    /// The first bucket's limit, window in seconds, and units left.
    pub(crate) async fn quota(&self) -> (u32, u64, u32) {
        let quota = &self.limiter.quota(&Charge::default()).await[0];
        (quota.limit, quota.window.as_secs(), quota.available)
    }
}

fn tenths(seconds: f64) -> f64 {
    (seconds * 10.0).round() / 10.0
}

/// A window that opens with its first request. Each use answers a request, with limit headers.
pub(crate) fn fixed_window(limit: u32, window: Duration) -> impl FnMut(Seen, u32) -> Answer + Send {
    let (mut ends_at, mut used) = (0.0, 0);
    move |seen, cost| {
        if seen.at >= ends_at {
            (ends_at, used) = (seen.at + window.as_secs_f64(), 0);
        }
        let is_admitted = used + cost <= limit;
        used += if is_admitted { cost } else { 0 };
        status(if is_admitted { 200 } else { 429 })
            .quota(limit, limit - used)
            .after(Duration::from_millis(20))
    }
}
