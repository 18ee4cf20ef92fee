//! The presets against imitations of vendors that limit tokens or points, in virtual time.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use http::{HeaderMap, HeaderName, Method, StatusCode};
use itd_codegen::Spec;
use itd_limiter::{Limiter, MemoryStore, Options};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

/// A backlog of calls to one vendor. The client is told none of its figures.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch {
    pub name: &'static str,
    pub vendor: Vendor,
    pub calls: usize,
    /// The mean time that the server works on a call, in seconds.
    pub work: f64,
    /// The part of the tightest limit that another program spends.
    pub neighbour: f64,
}

/// With the limits for a minute.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Vendor {
    /// Charges a call on arrival, and reports the counts of that moment.
    OpenAi { requests: f64, tokens: f64 },
    /// Charges input on arrival and output at the end, and rounds its counts.
    Anthropic { input: f64, output: f64, streams: bool },
    /// Takes what a query may cost, gives half back, and reports in the body.
    Shopify { points: f64 },
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub refused: usize,
    pub failed: usize,
    /// The ideal mean time to a result over ours.
    pub wait: f64,
}

/// One call: the tokens of its prompt, the most that it asks for, and those of its answer.
#[derive(Clone, Copy)]
struct Call {
    prompt: u32,
    most: u32,
    answer: u32,
    work: f64,
    /// The time that its request and its reply each travel.
    travel: f64,
}

impl Batch {
    pub(crate) fn all() -> Vec<Self> {
        let by_tokens = Vendor::OpenAi { requests: 500.0, tokens: 200_000.0 };
        let by_requests = Vendor::OpenAi { requests: 100.0, tokens: 2e6 };
        let by_input = Vendor::Anthropic { input: 100_000.0, output: 200_000.0, streams: false };
        let by_output = |streams| Vendor::Anthropic { input: 1e6, output: 30_000.0, streams };
        let batch = |name, vendor, calls, work| Self { name, vendor, calls, work, neighbour: 0.0 };
        vec![
            batch("OpenAI, by tokens", by_tokens, 500, 1.0),
            batch("OpenAI, by tokens, answers take 20 s", by_tokens, 500, 20.0),
            batch("OpenAI, by requests", by_requests, 400, 1.0),
            Self { neighbour: 0.3, ..batch("OpenAI, beside another program", by_tokens, 500, 3.0) },
            batch("Anthropic, by input", by_input, 400, 2.0),
            batch("Anthropic, by output", by_output(false), 400, 2.0),
            batch("Anthropic, by output, streams of 20 s", by_output(true), 400, 20.0),
            batch("Shopify GraphQL", Vendor::Shopify { points: 6000.0 }, 200, 0.2),
        ]
    }

    /// `is_shared` keeps the quota in a store, whose leases are short.
    pub(crate) fn run(&self, seed: u64, is_shared: bool) -> Outcome {
        let mut rng = fastrand::Rng::with_seed(seed);
        let calls: Vec<_> = (0..self.calls).map(|_| Call::random(&mut rng, self.work)).collect();
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().expect("a runtime");
        runtime.block_on(async {
            let server = Server::new(self);
            let options = Options::default();
            let options = if is_shared { options.store(MemoryStore::new()) } else { options };
            let limiter = Limiter::with_options(self.vendor.preset().limits().clone(), options);
            let limiter = limiter.expect("valid limits");
            let times = join_all(calls.iter().map(|call| server.complete(&limiter, call))).await;
            let mean = times.iter().flatten().sum::<f64>() / calls.len() as f64;
            Outcome {
                refused: server.state().refused,
                failed: times.iter().filter(|time| time.is_none()).count(),
                wait: (self.ideal_mean(&calls) + 1.0) / (mean + 1.0),
            }
        })
    }

    /// That of a client which knows every true cost, and sends a call when its buckets can pay.
    fn ideal_mean(&self, calls: &[Call]) -> f64 {
        let buckets = self.vendor.buckets();
        let mut spent = [0.0; 2];
        let mut total = 0.0;
        for call in calls {
            let mut leaves: f64 = 0.0;
            for (index, bucket) in buckets.iter().enumerate() {
                spent[index] += self.vendor.costs(call)[index];
                let share = if index == 1 { 1.0 - self.neighbour } else { 1.0 };
                leaves = leaves.max((spent[index] - bucket.size) / (bucket.rate * share));
            }
            total += leaves + call.work + 2.0 * call.travel;
        }
        total / calls.len() as f64
    }
}

impl Call {
    fn random(rng: &mut fastrand::Rng, work: f64) -> Self {
        let most = [256, 1024, 2048][rng.usize(..3)];
        Self {
            prompt: rng.u32(50..2000),
            most,
            answer: rng.u32(most / 10..most / 2),
            work: work * (0.5 + rng.f64()),
            travel: 0.01 + 0.04 * rng.f64(),
        }
    }

    /// The points that it asks for as a GraphQL query.
    fn points(&self) -> f64 {
        f64::from(self.most / 8)
    }
}

impl Vendor {
    fn preset(self) -> Spec {
        let name = match self {
            Self::OpenAi { .. } => "openai",
            Self::Anthropic { .. } => "anthropic",
            Self::Shopify { .. } => "shopify",
        };
        let path = format!("{}/../spec/presets/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
        Spec::load(path).expect("a valid preset")
    }

    /// Shopify needs only the second.
    fn buckets(self) -> [TokenBucket; 2] {
        let of_minute = |size| TokenBucket { size, rate: size / 60.0, full_at: 0.0 };
        match self {
            Self::OpenAi { requests, tokens } => [requests, tokens].map(of_minute),
            Self::Anthropic { input, output, .. } => [input, output].map(of_minute),
            Self::Shopify { points } => {
                [of_minute(1.0), TokenBucket { size: points / 3.0, ..of_minute(points) }]
            }
        }
    }

    /// What a call takes from each bucket in the end.
    fn costs(self, call: &Call) -> [f64; 2] {
        match self {
            Self::OpenAi { .. } => [1.0, call.prompt.max(call.most).into()],
            Self::Anthropic { .. } => [call.prompt.into(), call.answer.into()],
            Self::Shopify { .. } => [0.0, call.points() / 2.0],
        }
    }

    /// What must be left of each for a call to be admitted, and what it takes at once.
    fn on_arrival(self, call: &Call) -> ([f64; 2], [f64; 2]) {
        match self {
            Self::OpenAi { .. } => (self.costs(call), self.costs(call)),
            Self::Anthropic { .. } => ([call.prompt.into(), 1.0], [call.prompt.into(), 0.0]),
            Self::Shopify { .. } => ([0.0, call.points()], [0.0, call.points()]),
        }
    }

    fn request(self, call: &Call) -> (&'static str, Value) {
        let messages = json!([{ "role": "user", "content": "word".repeat(call.prompt as usize) }]);
        let completion = json!({ "model": "m", "max_tokens": call.most, "messages": messages });
        match self {
            Self::OpenAi { .. } => ("/v1/chat/completions", completion),
            Self::Anthropic { .. } => ("/v1/messages", completion),
            Self::Shopify { .. } => {
                let variables = json!({ "first": call.most, "after": format!("{}", call.prompt) });
                (
                    "/admin/api/graphql.json",
                    json!({ "query": "{ orders }", "variables": variables }),
                )
            }
        }
    }
}

/// It may go into debt.
#[derive(Clone, Copy)]
struct TokenBucket {
    size: f64,
    /// Units a second.
    rate: f64,
    full_at: f64,
}

impl TokenBucket {
    fn until_full(&self, now: f64) -> f64 {
        (self.full_at - now).max(0.0)
    }

    fn left(&self, now: f64) -> f64 {
        self.size - self.until_full(now) * self.rate
    }

    fn take(&mut self, units: f64, now: f64) {
        self.full_at = self.full_at.max(now) + units / self.rate;
    }
}

struct Server {
    batch: Batch,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    buckets: [TokenBucket; 2],
    neighbours_next_call: f64,
    refused: usize,
}

/// The tokens of each call of the other program.
const NEIGHBOURS_COST: f64 = 1000.0;

impl Server {
    fn new(batch: &Batch) -> Self {
        let first_call = if batch.neighbour > 0.0 { 0.0 } else { f64::INFINITY };
        let state =
            State { buckets: batch.vendor.buckets(), neighbours_next_call: first_call, refused: 0 };
        Self { batch: *batch, started: Instant::now(), state: Mutex::new(state) }
    }

    /// Makes a call through `limiter`, and returns when it had its result, unless it failed.
    async fn complete(&self, limiter: &Limiter, call: &Call) -> Option<f64> {
        let (path, body) = self.batch.vendor.request(call);
        let uri = path.parse().expect("a path");
        let body = body.to_string();
        let mut charge =
            limiter.charge_for_request(&Method::POST, &uri, &HeaderMap::new(), body.as_bytes());
        loop {
            let mut permit = limiter.acquire(charge.clone()).await.ok()?;
            pause(call.travel).await;
            let is_admitted = self.admit(call);
            if is_admitted && matches!(self.batch.vendor, Vendor::Anthropic { streams: true, .. }) {
                self.stream(call, permit).await;
                return Some(self.now());
            }
            let (status, headers, body) = self.answer(call, is_admitted).await;
            pause(call.travel).await;
            permit.note_reply(status, &headers);
            permit.note_body(body.to_string().as_bytes());
            match permit.release() {
                Some(refusal) => charge = charge.turn(refusal.next_turn?),
                None => return Some(self.now()),
            }
        }
    }

    fn admit(&self, call: &Call) -> bool {
        let (needed, taken) = self.batch.vendor.on_arrival(call);
        let mut state = self.state();
        let now = self.now();
        let is_admitted = state.buckets.iter().zip(needed).all(|(it, units)| it.left(now) >= units);
        if is_admitted {
            state.buckets.iter_mut().zip(taken).for_each(|(it, units)| it.take(units, now));
        }
        state.refused += usize::from(!is_admitted);
        is_admitted
    }

    async fn answer(&self, call: &Call, is_admitted: bool) -> (StatusCode, HeaderMap, Value) {
        let vendor = self.batch.vendor;
        let headers_on_arrival = self.headers();
        if is_admitted {
            pause(call.work).await;
            let rest = vendor.costs(call)[1] - vendor.on_arrival(call).1[1];
            self.state().buckets[1].take(rest, self.now());
        }
        let status = if is_admitted { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS };
        match vendor {
            Vendor::OpenAi { .. } => (status, headers_on_arrival, json!({})),
            Vendor::Anthropic { .. } if is_admitted => (status, self.headers(), usage(call)),
            Vendor::Anthropic { .. } => (status, self.headers(), json!({})),
            Vendor::Shopify { .. } => {
                (StatusCode::OK, HeaderMap::new(), self.costs(call, is_admitted))
            }
        }
    }

    /// The head comes at once, and the output is charged as it is made.
    async fn stream(&self, call: &Call, mut permit: itd_limiter::Permit) {
        const PIECES: u32 = 10;
        let mut headers = self.headers();
        headers.insert("content-type", "text/event-stream".parse().expect("a media type"));
        pause(call.travel).await;
        permit.note_reply(StatusCode::OK, &headers);
        let mut permit = permit.keep_for_body().expect("the stream tells its cost");
        for _ in 0..PIECES {
            pause(call.work / f64::from(PIECES)).await;
            self.state().buckets[1].take(f64::from(call.answer) / f64::from(PIECES), self.now());
        }
        permit.note_body(format!("data: {}\n\n", usage(call)).as_bytes());
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let buckets = self.state().buckets;
        for (index, bucket) in buckets.into_iter().enumerate() {
            let left = bucket.left(self.now()).max(0.0);
            let until_full = bucket.until_full(self.now());
            let (name, left, reset) = match self.batch.vendor {
                Vendor::OpenAi { .. } => {
                    let name = format!("x-ratelimit-{{}}-{}", ["requests", "tokens"][index]);
                    (name, left.floor(), format!("{until_full:.3}s"))
                }
                _ => {
                    let name =
                        format!("anthropic-ratelimit-{}-tokens-{{}}", ["input", "output"][index]);
                    (name, (left / 1000.0).round() * 1000.0, format!("{}s", until_full.ceil()))
                }
            };
            let parts = [
                ("limit", bucket.size.to_string()),
                ("remaining", left.to_string()),
                ("reset", reset),
            ];
            for (part, value) in parts {
                let name = HeaderName::try_from(name.replace("{}", part)).expect("a header name");
                headers.insert(name, value.parse().expect("a header value"));
            }
        }
        headers
    }

    fn costs(&self, call: &Call, is_admitted: bool) -> Value {
        let bucket = self.state().buckets[1];
        let status = json!({
            "maximumAvailable": bucket.size,
            "currentlyAvailable": bucket.left(self.now()).floor(),
            "restoreRate": bucket.rate,
        });
        let cost = json!({
            "requestedQueryCost": call.points(),
            "actualQueryCost": is_admitted.then_some(call.points() / 2.0),
            "throttleStatus": status,
        });
        let errors = (!is_admitted).then(|| json!([{ "extensions": { "code": "THROTTLED" } }]));
        json!({ "errors": errors, "extensions": { "cost": cost } })
    }

    /// The state, with the other program's calls up to now in it.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        while state.neighbours_next_call <= self.now() {
            let at = state.neighbours_next_call;
            let bucket = &mut state.buckets[1];
            if bucket.left(at) >= NEIGHBOURS_COST {
                bucket.take(NEIGHBOURS_COST, at);
            }
            let gap = NEIGHBOURS_COST / (bucket.rate * self.batch.neighbour);
            state.neighbours_next_call += gap;
        }
        state
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

fn usage(call: &Call) -> Value {
    json!({ "usage": { "input_tokens": call.prompt, "output_tokens": call.answer } })
}

async fn pause(seconds: f64) {
    sleep(Duration::from_secs_f64(seconds)).await;
}
