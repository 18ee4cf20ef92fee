//! One request's way through: it waits for a permit, leaves, and is repeated if it is refused.

use std::time::Duration;

use futures_util::StreamExt;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE};
use hyper::upgrade::OnUpgrade;
use hyper::{HeaderMap, Method, Request, StatusCode, Version};
use hyper_util::rt::TokioIo;
use itd_limiter::{Charge, Cost, Error, Limiter, Permit, Route, Turn};
use tokio::io::copy_bidirectional;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use super::api::Destination;
use super::problem::Problem;
use super::server::{Phase, Shutdown};
use super::spool::{Spool, Spooled};
use super::upstream::{Upstream, peek};
use super::{Api, Metrics, Reply, headers, items, keys};

/// Under a prefix that no API is likely to have.
const METRICS_PATH: &str = "/_itd/metrics";
/// A body of this size makes a request an upload, which has at least `UPLOAD_TIMEOUT`.
const UPLOAD: u64 = 256 * 1024;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// The body of an error comes with its head. One that does not is passed on unread.
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// How long a request may wait, from its arrival to its last attempt.
    pub max_wait: Duration,
    /// How many requests may be without a reply at once.
    pub max_queue: usize,
    /// How long a host may take to begin its reply.
    pub timeout: Duration,
}

pub(crate) struct Relay {
    pub(super) api: Api,
    pub(super) limiter: Limiter,
    pub(super) bounds: Bounds,
    metrics: Metrics,
    upstream: Upstream,
    spool: Spool,
    places: Semaphore,
}

/// A request that has arrived whole.
struct Call<'a> {
    method: Method,
    to: Destination<'a>,
    /// As the host gets them.
    headers: HeaderMap,
    body: Spooled,
    charge: Charge,
    timeout: Duration,
    own_url: String,
    /// The caller's end of a WebSocket.
    upgrade: Option<OnUpgrade>,
}

enum Attempt {
    Answered(Reply),
    Repeat(Turn),
}

impl Relay {
    pub(crate) fn new(
        api: Api,
        limiter: Limiter,
        metrics: Metrics,
        bounds: Bounds,
    ) -> reqwest::Result<Self> {
        let (upstream, places) = (Upstream::new(api.urls())?, Semaphore::new(bounds.max_queue));
        Ok(Self { api, limiter, bounds, metrics, upstream, spool: Spool::new(), places })
    }

    /// The server drops this future when the caller has gone, which takes it out of the queue.
    ///
    /// Thousands may wait at once, so what is needed only before or after the wait is boxed.
    pub(super) async fn answer(
        &self,
        request: Box<Request<Incoming>>,
        shutdown: &Shutdown,
    ) -> Reply {
        if request.uri() == METRICS_PATH {
            return self
                .metrics
                .reply(&self.limiter, self.bounds.max_queue - self.places.available_permits());
        }
        self.forward(request, shutdown).await.unwrap_or_else(|problem| {
            let (status, code, message) = problem.parts();
            self.metrics.count_problem(code);
            if status.is_server_error() {
                tracing::warn!("{message}");
            } else {
                tracing::debug!("{message}");
            }
            problem.reply()
        })
    }

    async fn forward(
        &self,
        request: Box<Request<Incoming>>,
        shutdown: &Shutdown,
    ) -> Result<Reply, Problem> {
        let max_wait = self.bounds.max_wait;
        let _place = self.places.try_acquire().map_err(|_| Problem::QueueFull(max_wait))?;
        let mut call = Box::pin(self.receive(request)).await?;
        let arrived = Instant::now();
        loop {
            let joined = Instant::now();
            let charge = call.charge.clone().max_wait(max_wait.saturating_sub(joined - arrived));
            let permit = tokio::select! {
                biased;
                permit = self.limiter.acquire(charge) => permit,
                () = shutdown.reached(Phase::Closing) => return Err(Problem::Stopping),
            };
            let permit = match permit {
                Ok(permit) => permit,
                Err(error) => return Err(Box::pin(self.explain(error, &call.charge)).await),
            };
            self.metrics.count_wait(&call.to, joined.elapsed());
            match Box::pin(self.attempt(&call, permit)).await? {
                Attempt::Answered(reply) => return Ok(pass_back(reply, call, shutdown)),
                Attempt::Repeat(turn) => call.charge = call.charge.turn(turn),
            }
        }
    }

    async fn receive(&self, mut request: Box<Request<Incoming>>) -> Result<Call<'_>, Problem> {
        let upgrade = headers::asks_for_websocket(request.headers())
            .then(|| hyper::upgrade::on(&mut *request));
        let (head, body) = request.into_parts();
        let to = self.api.destination(&head.method, &head.uri)?;
        let mut charge =
            self.api.charge(&to, &head.headers).priority(headers::priority(&head.headers)?);
        let own_url = headers::own_url(&head.headers);
        let mut headers = headers::for_host(&head.headers, &own_url, to.base);

        let mut timeout = self.bounds.timeout;
        let body = if body.is_end_stream() {
            Spooled::default()
        } else {
            let body = self.spool.keep(body, timeout).await?;
            headers.insert(CONTENT_LENGTH, body.len().into());
            body
        };
        if body.len() >= UPLOAD {
            timeout = timeout.max(UPLOAD_TIMEOUT);
        }
        if let Some(route) = to.route {
            charge = with_arguments(charge, route, &to.url, &headers, &body).await?;
        }
        let charge = charge.timeout(timeout);
        Ok(Call { method: head.method, to, headers, body, charge, timeout, own_url, upgrade })
    }

    /// The slot is free once the reply has begun, so neither a stream nor a slow reader holds one.
    async fn attempt(&self, call: &Call<'_>, mut permit: Permit) -> Result<Attempt, Problem> {
        let mut request = reqwest::Request::new(call.method.clone(), call.to.url.clone());
        (*request.headers_mut(), *request.body_mut()) =
            (call.headers.clone(), Some(call.body.replay()));
        let reply = timeout(call.timeout, self.upstream.send(request))
            .await
            .map_err(|_| Problem::TimedOut)?;
        permit.note_sent(!matches!(reply, Err(Problem::Unreachable(_))));
        let mut reply = reply?;

        let status = reply.status();
        permit.note_reply(status, reply.headers());
        if status.is_client_error() || status.is_server_error() {
            let (code, wait) =
                self.api.read_error(&peek(&mut reply, Instant::now() + ERROR_BODY_TIMEOUT).await);
            permit.note_error(code.as_deref(), wait);
        }
        let refusal = permit.release();
        self.metrics.count_reply(&call.to, status, refusal.is_some());
        let operation = call.to.route.map_or("an unknown path", |route| &route.operation);
        tracing::debug!("{operation}: {status}");
        Ok(refusal
            .and_then(|refusal| refusal.next_turn)
            .map_or(Attempt::Answered(reply), Attempt::Repeat))
    }

    async fn explain(&self, error: Error, charge: &Charge) -> Problem {
        match error {
            Error::WaitTooLong(wait) => Problem::WaitTooLong(wait.delay),
            Error::TimedOut(_) => {
                Problem::WaitTooLong(self.limiter.estimate(charge, 1).await.unwrap_or_default())
            }
            Error::TooCostly { .. } => Problem::TooLarge(error.to_string()),
            error => Problem::bad_request(error),
        }
    }
}

/// Adds to a charge what the query and the body say of its cost and its counter.
async fn with_arguments(
    mut charge: Charge,
    route: &Route,
    url: &reqwest::Url,
    headers: &HeaderMap,
    body: &Spooled,
) -> Result<Charge, Problem> {
    let query = url.query().unwrap_or_default().as_bytes();
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    if let Cost::Items(name) = &route.cost {
        let in_query = items::in_query(name, query);
        let (name, kind) = (name.clone(), kind.to_owned());
        let in_body = body.inspect(move |body| items::in_body(&name, &kind, body)).await?;
        charge = charge.cost((in_query + in_body).try_into().unwrap_or(u32::MAX));
    }
    for (key, name) in &route.per {
        if route.path.contains(&format!("{{{name}}}")) {
            continue;
        }
        let mut value = keys::in_query(name, query);
        if value.is_none() {
            let (name, kind) = (name.clone(), kind.to_owned());
            value = body.inspect(move |body| keys::in_body(&name, &kind, body)).await?;
        }
        if let Some(value) = value {
            charge = charge.param(key.clone(), value);
        }
    }
    Ok(charge)
}

/// Hands a host's reply to the caller. What would never end by itself ends when the proxy drains.
fn pass_back(mut reply: Reply, call: Call<'_>, shutdown: &Shutdown) -> Reply {
    let upgrade = call.upgrade.filter(|_| reply.status() == StatusCode::SWITCHING_PROTOCOLS);
    headers::for_caller(reply.headers_mut(), upgrade.is_some(), &call.own_url, &call.to);
    *reply.version_mut() = Version::HTTP_11;
    let draining = || {
        let shutdown = shutdown.clone();
        async move { shutdown.reached(Phase::Draining).await }
    };

    if let Some(caller) = upgrade {
        let (host, draining) = (hyper::upgrade::on(&mut reply), draining());
        let tunnel = async {
            let (caller, host) = tokio::try_join!(caller, host).ok()?;
            copy_bidirectional(&mut TokioIo::new(caller), &mut TokioIo::new(host)).await.ok()
        };
        tokio::spawn(async {
            tokio::select! {
                _ = tunnel => {}
                () = draining => {}
            }
        });
    }
    let kind = reply.headers().get(CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        return reply.map(|body| {
            reqwest::Body::wrap_stream(body.into_data_stream().take_until(draining()))
        });
    }
    reply
}
