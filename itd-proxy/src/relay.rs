//! One request's way through: it waits for a permit, leaves, and is repeated if it was not carried
//! out.

use std::error::Error as _;
use std::iter;
use std::time::Duration;

use hyper::body::{Body as _, Incoming};
use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH, RETRY_AFTER};
use hyper::upgrade::OnUpgrade;
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use itd_limiter::{Charge, Limiter, Permit, Turn};
use itd_runtime::relay::{Effect, Network, NetworkSettings, NoReply, Timeouts, exchange};
use itd_runtime::{Backoff, Body, Error, ErrorKind, WaitBudget};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::api::{Api, Destination};
use crate::callers::Callers;
use crate::metrics::Metrics;
use crate::problem::{Problem, own_reply};
use crate::reply::Settled;
use crate::shutdown::{Phase, Shutdown};
use crate::spool::{Spool, Spooled};
use crate::{Config, charge, headers, reply};

/// The proxy's own paths are under a prefix that no API is likely to have.
const OWN_PREFIX: &str = "_itd";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A body of this size makes a request an upload, which has at least `UPLOAD_TIMEOUT`.
const UPLOAD: u64 = 256 * 1024;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// A request that never reached its host is sent this often in all, with these pauses.
const MOST_UNSENT: u32 = 3;
const UNSENT_PAUSES: Backoff =
    Backoff { first: Duration::from_millis(50), longest: Duration::from_secs(1) };

pub(crate) struct Relay {
    pub api: Api,
    pub limiter: Limiter,
    pub timeout: Duration,
    max_wait: Duration,
    max_queue: usize,
    callers: Callers,
    metrics: Metrics,
    network: Network,
    spool: Spool,
    places: Semaphore,
}

/// A request that has arrived whole, as its host is to get it.
struct Call<'a> {
    to: Destination<'a>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Spooled,
    charge: Charge,
    timeout: Duration,
    own_url: String,
    /// The caller's end of a WebSocket.
    upgrade: Option<OnUpgrade>,
    unsent_attempts: u32,
    /// What the host answered to its last attempt, if that was a refusal.
    refusal: Option<Box<Response<Body>>>,
}

impl Relay {
    pub(crate) fn new(config: Config) -> Result<Self, Error> {
        let callers = Callers::new(&config);
        let Config { blueprint, options, max_wait, max_queue, timeout, .. } = config;
        let api = Api::new(blueprint)?;
        let metrics = Metrics::new();
        let observer = metrics.clone();
        let options = options.also_on_event(move |event| observer.observe(event));
        let network = Network::new(&NetworkSettings {
            hosts: api.hosts.iter().map(|host| host.url.clone()).collect(),
            proxy: None,
            timeouts: Timeouts { connect: CONNECT_TIMEOUT, attempt: timeout },
        })?;
        Ok(Self {
            limiter: Limiter::with_options(api.limits.clone(), options)?,
            api,
            timeout,
            max_wait,
            max_queue,
            callers,
            metrics,
            // Only the caller knows whether a GET is harmless: some APIs post a message with one.
            network: network.without_repeats(),
            spool: Spool::new(),
            places: Semaphore::new(max_queue),
        })
    }

    /// Ends when every request has the head of its reply, or has had its own timeout.
    pub(crate) async fn all_answered(&self) {
        let every_place = u32::try_from(self.max_queue).unwrap_or(u32::MAX);
        let _ = self.places.acquire_many(every_place).await;
    }

    /// The server drops this future when the caller has gone, which takes it out of the queue.
    ///
    /// Thousands may wait at once, so what is needed only before or after the wait is boxed.
    pub(crate) async fn answer(
        &self,
        request: Box<Request<Incoming>>,
        shutdown: &Shutdown,
    ) -> Response<Body> {
        self.try_to_answer(request, shutdown).await.unwrap_or_else(|problem| self.report(&problem))
    }

    /// Counts and logs a problem, and makes its reply.
    fn report(&self, problem: &Problem) -> Response<Body> {
        let (status, code, message) = problem.parts();
        self.metrics.count_problem(code);
        if status.is_server_error() || status == StatusCode::FORBIDDEN {
            tracing::warn!("{message}");
        } else {
            tracing::debug!("{message}");
        }
        problem.reply(self.api.refusal_code.as_deref())
    }

    async fn try_to_answer(
        &self,
        request: Box<Request<Incoming>>,
        shutdown: &Shutdown,
    ) -> Result<Response<Body>, Problem> {
        self.callers.check(request.headers())?;
        if let Some(path) = below_own_prefix(request.uri().path()) {
            return self.own_page(path);
        }
        let _place = self.places.try_acquire().map_err(|_| Problem::QueueFull(self.max_wait))?;
        let mut call = tokio::select! {
            biased;
            call = Box::pin(self.receive(request)) => call?,
            () = shutdown.reached(Phase::Draining) => return Err(Problem::Stopping),
        };
        let budget = WaitBudget::new(Some(self.max_wait));
        loop {
            let permit = tokio::select! {
                biased;
                permit = self.wait_for_permit(&call.to, &call.charge, &budget) => permit,
                () = shutdown.reached(Phase::Closing) => return Err(Problem::Stopping),
            };
            let permit = match permit {
                Ok(permit) => permit,
                Err(problem) => return Ok(pass_back(call.give_up(problem)?, call, shutdown)),
            };
            if let Some(reply) = Box::pin(self.attempt(&mut call, permit)).await? {
                return Ok(pass_back(reply, call, shutdown));
            }
        }
    }

    fn own_page(&self, path: &str) -> Result<Response<Body>, Problem> {
        match path.trim_end_matches('/') {
            "/health" => Ok(own_reply("text/plain", "ok\n".to_owned())),
            "/metrics" => {
                let open = self.max_queue - self.places.available_permits();
                Ok(self.metrics.reply(&self.limiter, open))
            }
            _ => Err(Problem::NotFound),
        }
    }

    async fn receive(&self, mut request: Box<Request<Incoming>>) -> Result<Call<'_>, Problem> {
        let is_upgrade = headers::asks_for_websocket(request.headers());
        let upgrade = is_upgrade.then(|| hyper::upgrade::on(&mut *request));
        let (head, body) = request.into_parts();
        let to = self.api.destination(&head)?;
        // `..` may have led there.
        if below_own_prefix(to.path()).is_some() {
            return Err(Problem::NotFound);
        }
        let priority = headers::priority(&head.headers)?;
        let own_url = headers::own_url(&head.headers);
        let mut headers = headers::for_host(&head.headers, &own_url, &to, &self.api.hosts);
        let uri = Uri::try_from(headers::without_foreign_keys(to.url.as_str(), &to));
        let uri = uri.map_err(|_| Problem::bad_request("the URL cannot be sent"))?;

        let body = if body.is_end_stream() {
            Spooled::default()
        } else {
            let body = self.spool.keep(body, self.timeout).await?;
            headers.insert(CONTENT_LENGTH, body.len().into());
            body
        };
        let mut timeout = self.api.timeout(&to).unwrap_or(self.timeout);
        if body.len() >= UPLOAD {
            timeout = timeout.max(UPLOAD_TIMEOUT);
        }
        let charge = charge::of(&self.limiter, &head, &to, &body).await?;
        let charge = charge.priority(priority).timeout(timeout).turn(Turn::last());
        let method = head.method;
        Ok(Call {
            to,
            method,
            uri,
            headers,
            body,
            charge,
            timeout,
            own_url,
            upgrade,
            unsent_attempts: 0,
            refusal: None,
        })
    }

    async fn wait_for_permit(
        &self,
        to: &Destination<'_>,
        charge: &Charge,
        budget: &WaitBudget,
    ) -> Result<Permit, Problem> {
        let start = Instant::now();
        let left = budget.left().unwrap_or(self.max_wait);
        let permit = match self.limiter.acquire(charge.clone().max_wait(left)).await {
            Ok(permit) => permit,
            Err(error) => return Err(Box::pin(self.explain(error, charge)).await),
        };
        budget.spend_since(start);
        self.metrics.count_wait(to, start.elapsed());
        Ok(permit)
    }

    async fn explain(&self, error: itd_limiter::Error, charge: &Charge) -> Problem {
        use itd_limiter::Error::{TimedOut, TooCostly, WaitTooLong};

        match error {
            WaitTooLong(wait) => Problem::WaitTooLong(wait.delay),
            TimedOut(_) => {
                Problem::WaitTooLong(self.limiter.estimate(charge, 1).await.unwrap_or_default())
            }
            TooCostly { .. } => Problem::TooLarge(error.to_string()),
            error => Problem::bad_request(error),
        }
    }

    /// `None` means that the call goes back into the queue.
    ///
    /// The slot is free once the reply has begun, unless its JSON body tells a count or a cost.
    async fn attempt(
        &self,
        call: &mut Call<'_>,
        mut permit: Permit,
    ) -> Result<Option<Response<Body>>, Problem> {
        call.refusal = None;
        let mut reply =
            match exchange(&self.network, call.request(), &mut permit, call.timeout).await {
                Ok(reply) => reply,
                Err(no_reply) => {
                    drop(permit);
                    return call.pause_if_unsent(no_reply).await.map(|()| None);
                }
            };
        let status = reply.status();
        let Settled { refusal, is_broken } = reply::settle(&mut reply, permit).await;
        self.metrics.count_reply(&call.to, status, refusal.is_some());
        let operation = call.to.route.map_or("an unknown path", |route| &route.operation);
        tracing::debug!("{operation}: {status}");

        if is_broken && !status.is_success() {
            reply = self.with_own_body(reply);
        }
        let is_broken_success = is_broken && status.is_success();
        if let Some(turn) = refusal.and_then(|refusal| refusal.next_turn) {
            call.charge = call.charge.clone().turn(turn);
            call.refusal = (!is_broken_success).then(|| Box::new(reply));
            return Ok(None);
        }
        if is_broken_success {
            return Err(Problem::NoReply("the host's reply broke off".to_owned()));
        }
        Ok(Some(reply))
    }

    /// For an error whose body broke off. Its status and headers still tell the caller what to do.
    fn with_own_body(&self, broken: Response<Body>) -> Response<Body> {
        let (mut head, _) = broken.into_parts();
        let (own_head, body) = self.report(&Problem::BrokenError(head.status)).into_parts();
        head.headers.remove(CONTENT_ENCODING);
        head.headers.extend(own_head.headers);
        Response::from_parts(head, body)
    }
}

impl Call<'_> {
    fn request(&self) -> Request<Body> {
        let mut request = Request::new(self.body.replay());
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = self.headers.clone();
        request
    }

    /// A request that cannot wait to be sent again gets the host's own refusal, which says why.
    fn give_up(&mut self, problem: Problem) -> Result<Response<Body>, Problem> {
        let (Some(mut refusal), Some(seconds)) = (self.refusal.take(), problem.seconds_to_wait())
        else {
            return Err(problem);
        };
        refusal.headers_mut().entry(RETRY_AFTER).or_insert(seconds.into());
        Ok(*refusal)
    }

    /// Pauses before another attempt, if the host certainly did not get this one.
    async fn pause_if_unsent(&mut self, NoReply { error, effect }: NoReply) -> Result<(), Problem> {
        let cause = iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
        if effect != Effect::Unsent {
            let message =
                format!("the request may have been carried out, but no reply came: {cause}");
            let has_timed_out = error.kind() == ErrorKind::Timeout;
            return Err(if has_timed_out { Problem::TimedOut } else { Problem::NoReply(message) });
        }
        self.unsent_attempts += 1;
        if self.unsent_attempts >= MOST_UNSENT {
            return Err(Problem::Unreachable(format!("cannot reach the host: {cause}")));
        }
        sleep(UNSENT_PAUSES.jittered_pause(self.unsent_attempts)).await;
        Ok(())
    }
}

/// What follows `/_itd` in a path of the proxy's own.
fn below_own_prefix(path: &str) -> Option<&str> {
    let rest = path.trim_start_matches('/').strip_prefix(OWN_PREFIX)?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

/// Hands a host's reply to the caller.
fn pass_back(mut reply: Response<Body>, call: Call<'_>, shutdown: &Shutdown) -> Response<Body> {
    let websocket = call.upgrade.zip(reply.extensions_mut().remove());
    headers::for_caller(reply.headers_mut(), websocket.is_some(), &call.own_url, call.to.host);
    if let Some((caller, host)) = websocket {
        reply::tunnel(caller, &host, shutdown);
    }
    reply::break_stream_at_stop(reply, shutdown)
}
