//! One call, from its first wait to its last attempt.

use std::time::Duration;

use http::HeaderMap;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Download;
use super::credentials::{self, Renewable};
use super::exchange::{Effect, Ended, Exchange};
use super::gate::{Gate, Pass};
use super::incoming::Success;
use super::outgoing::Outgoing;
use super::plan::{Delivery, Plan};
use crate::client::Life;
use crate::rate_limit::Demand;
use crate::table::RetryClass;
use crate::{CallOptions, Client, Draft, Error, Events, Priority, Reply, RetryOptions, Signed};

/// How often in a row stale credentials may send a call back.
const STALE_LIMIT: u8 = 3;

/// Carries a [`Plan`] out: it waits, makes an attempt, and decides whether another follows.
pub(crate) struct Job {
    pub(crate) plan: Plan,
    /// Whether the cache must not answer.
    pub(crate) fresh: bool,
    gate: Gate,
    closed: CancellationToken,
    retry: RetryOptions,
    max_wait: Option<Duration>,
    history: History,
}

#[derive(Default)]
struct History {
    waited: Duration,
    failures: u32,
    stale: u8,
    recovered: bool,
    /// An attempt may have been carried out without our hearing of it.
    uncertain: bool,
    /// The last error reply.
    replied: Option<Error>,
}

impl History {
    fn add_wait(&mut self, wait: Duration) {
        self.waited = self.waited.saturating_add(wait);
    }
}

impl Job {
    pub(crate) fn new(client: &Client, draft: Draft, options: CallOptions) -> Result<Self, Error> {
        let (operation, config) = (draft.endpoint.id, client.config());
        let options = options.into_overrides();
        let Life { limiter, closed } = client.life().map_err(|e| e.in_operation(operation))?;
        let demand = Demand::new(&limiter, client, &draft, &options);
        Ok(Self {
            gate: Gate::new(limiter, demand),
            plan: Plan::new(client, draft, &options).map_err(|e| e.in_operation(operation))?,
            fresh: options.fresh,
            closed,
            retry: options.retry.unwrap_or(config.retry),
            max_wait: options.max_wait.or(config.max_wait),
            history: History::default(),
        })
    }

    pub(crate) async fn reply(mut self: Box<Self>) -> Result<Reply, Error> {
        let success = self.run().await.map_err(|error| self.conclude(error))?;
        Ok(Reply::new(&self.plan, success, self.history.waited))
    }

    pub(crate) async fn events(mut self: Box<Self>) -> Result<Events, Error> {
        self.plan.delivery = Delivery::Events;
        if cfg!(not(feature = "websocket")) && self.plan.endpoint.socket.is_some() {
            return Err(self.conclude(Error::config("a WebSocket needs the feature `websocket`")));
        }
        let success = self.run().await.map_err(|error| self.conclude(error))?;
        Events::new(self.plan, success, self.closed).await
    }

    pub(crate) async fn download(mut self: Box<Self>) -> Result<Download, Error> {
        self.plan.delivery = Delivery::Download;
        let success = self.run().await.map_err(|error| self.conclude(error))?;
        Ok(Download::new(&self.plan, success, self.closed))
    }

    /// What is left of `max_wait`.
    pub(crate) fn patience(&self) -> Option<Duration> {
        self.max_wait.map(|max_wait| max_wait.saturating_sub(self.history.waited))
    }

    pub(crate) fn priority(&self) -> Priority {
        self.gate.priority()
    }

    // All but the wait in the queue is boxed, to keep a waiting call small.
    async fn run(&mut self) -> Result<Success, Error> {
        self.plan.check_inputs()?;
        loop {
            if credentials::may_need_renewal(&self.plan) {
                Box::pin(self.renew_tokens()).await?;
            }
            if let Some(authenticator) = self.plan.client.authenticator() {
                let since = Instant::now();
                authenticator.prepare(self.plan.as_attempt(self.patience())).await?;
                self.history.add_wait(since.elapsed());
            }
            let pass = self.wait_for_pass().await?;
            if let Some(success) = Box::pin(self.attempt(pass)).await? {
                return Ok(success);
            }
        }
    }

    async fn renew_tokens(&mut self) -> Result<(), Error> {
        let since = Instant::now();
        let renewal = credentials::prepare(&self.plan, self.patience());
        self.closed.run_until_cancelled(renewal).await.ok_or_else(Error::closed)??;
        self.history.add_wait(since.elapsed());
        Ok(())
    }

    async fn wait_for_pass(&mut self) -> Result<Pass, Error> {
        let since = Instant::now();
        let pass = tokio::select! {
            biased;
            () = self.closed.cancelled() => return Err(Error::closed()),
            pass = self.gate.pass(&self.plan, self.patience()) => pass?,
        };
        self.history.add_wait(since.elapsed());
        Ok(pass)
    }

    /// `None` means that the call goes back into the queue.
    async fn attempt(&mut self, mut pass: Pass) -> Result<Option<Success>, Error> {
        let patience = self.patience();
        let ids = self.plan.ids.clone();
        let outgoing = Outgoing::new(&mut self.plan, patience).await?;
        if outgoing.signed == Signed::Stale && self.history.stale < STALE_LIMIT {
            self.history.stale += 1;
            // Ids that have not left would only grow old.
            self.plan.ids = ids;
            return Ok(None);
        }
        self.history.stale = 0;
        self.plan.require(|wanted| outgoing.request.headers().contains_key(wanted.header))?;

        let (renewable, secrets) = (outgoing.renewable.clone(), outgoing.secrets.clone());
        let ended = Exchange { plan: &self.plan, pass: &mut pass, patience }.run(outgoing).await;
        let repeat = self.gate.release(pass).await;
        match ended {
            Ended::Success(success) => Ok(Some(success)),
            Ended::Refused(error) => {
                self.history.replied = Some(error.clone());
                if repeat { Ok(None) } else { Err(error) }
            }
            Ended::Unauthorized { error, sent } => {
                self.history.replied = Some(error.clone());
                if self.recover(&sent, &renewable).await? { Ok(None) } else { Err(error) }
            }
            Ended::Failed { error, effect } => match self.plan.redirect(&error) {
                Some(redirect) => {
                    self.history.uncertain |= effect == Effect::Unknown;
                    self.plan.follow(redirect, error, &secrets).map(|()| None)
                }
                None => self.back_off(error, effect).await.map(|()| None),
            },
        }
    }

    /// Answers the call's first 401 with new credentials, and tells whether to try again.
    async fn recover(&mut self, sent: &HeaderMap, renewable: &Renewable) -> Result<bool, Error> {
        if std::mem::replace(&mut self.history.recovered, true) {
            return Ok(false);
        }
        let renewed = renewable.reject();
        let Some(authenticator) = self.plan.client.authenticator() else { return Ok(renewed) };
        let since = Instant::now();
        let repeat = authenticator.recover(self.plan.as_attempt(self.patience()), sent).await?;
        self.history.add_wait(since.elapsed());
        Ok(repeat || renewed)
    }

    /// Pauses before the next attempt, or gives the error back if there is to be none.
    async fn back_off(&mut self, error: Error, effect: Effect) -> Result<(), Error> {
        self.history.failures += 1;
        self.history.uncertain |= effect == Effect::Unknown;
        if error.status().is_some() {
            self.history.replied = Some(error.clone());
        }
        let pause = self.retry.pause(self.plan.class, effect, &error, self.history.failures);
        let Some(delay) = pause.filter(|&pause| self.patience().is_none_or(|left| pause <= left))
        else {
            return Err(error);
        };
        self.history.add_wait(delay);
        self.gate.announce_retry(&self.plan, self.history.failures + 1, delay, error);
        self.closed.run_until_cancelled(tokio::time::sleep(delay)).await.ok_or_else(Error::closed)
    }

    /// Adds to the call's last error what its earlier attempts showed.
    fn conclude(&self, error: Error) -> Error {
        error.in_operation(self.plan.endpoint.id).with(|error| {
            error.outcome_unknown = self.history.uncertain && self.plan.class != RetryClass::Safe;
            error.ids = self.plan.ids.clone();
            if let Some(replied) = &self.history.replied
                && error.status.is_none()
            {
                error.status = replied.status();
                error.code = replied.code().map(str::to_owned);
            }
        })
    }
}
