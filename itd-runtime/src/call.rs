//! One call, from its first wait to its last attempt.

use std::sync::Arc;

use itd_limiter::Permit;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::describe::{Delivery, Effect, Plan, WaitBudget};
use crate::read::{self, Outcome, Success};
use crate::send::{self, NoReply, WriteNews};
use crate::sign::{Signature, Signer};
use crate::table::RetryClass;
use crate::wait::{QueuePlace, Released};
use crate::{Download, Error, ErrorKind, Events, Reply, RetryOptions, Transport, time};

/// How often in a row credentials that ran out in the queue may send a call back.
const MOST_STALE_ATTEMPTS: u8 = 3;

/// Carries a [`Plan`] out: it waits, makes an attempt, and decides whether another follows.
pub(crate) struct RunningCall {
    pub plan: Plan,
    pub place: QueuePlace,
    pub signer: Signer,
    pub transport: Arc<dyn Transport>,
    pub budget: WaitBudget,
    pub retry: RetryOptions,
    pub closed: CancellationToken,
    pub history: History,
}

/// What a call's attempts have shown so far.
#[derive(Default)]
pub(crate) struct History {
    failures: u32,
    stale_attempts: u8,
    has_replaced_credentials: bool,
    /// An attempt may have been carried out without our hearing of it.
    is_uncertain: bool,
    last_error_reply: Option<Error>,
}

/// The attempt that has succeeded.
#[cfg_attr(not(feature = "websocket"), expect(dead_code))]
struct Finished {
    success: Success,
    signature: Signature,
    websocket_key: Option<String>,
}

impl RunningCall {
    pub(crate) async fn reply(mut self: Box<Self>) -> Result<Reply, Error> {
        let finished = self.run().await.map_err(|error| self.conclude(error))?;
        Ok(Reply::new(&self.plan, finished.success))
    }

    pub(crate) async fn download(mut self: Box<Self>) -> Result<Download, Error> {
        self.plan.delivery = Delivery::Download;
        let finished = self.run().await.map_err(|error| self.conclude(error))?;
        Ok(Download::new(&self.plan, finished.success, self.closed))
    }

    pub(crate) async fn events(mut self: Box<Self>) -> Result<Events, Error> {
        self.plan.delivery = Delivery::Events;
        if self.plan.websocket().is_some() {
            return self.websocket().await;
        }
        let finished = self.run().await.map_err(|error| self.conclude(error))?;
        Ok(Events::new(&self.plan, finished.success, self.closed))
    }

    #[cfg(feature = "websocket")]
    async fn websocket(mut self: Box<Self>) -> Result<Events, Error> {
        let finished = self.run().await.map_err(|error| self.conclude(error))?;
        let Finished { success, signature, websocket_key } = finished;
        let Self { plan, signer, closed, .. } = *self;
        let plan = Arc::new(plan);
        let rejected_plan = Arc::clone(&plan);
        let client_closed = closed.clone();
        let renew = move |error| {
            let renewal = async move {
                let budget = WaitBudget::default();
                signer.recover(&rejected_plan, &signature, &error, &budget, &client_closed).await?;
                Err(error)
            };
            Box::pin(renewal) as crate::BoxFuture<'static, _>
        };
        let key = websocket_key.unwrap_or_default();
        let events = Events::of_websocket(&plan, &key, success, Box::new(renew), closed).await;
        events.map_err(|error| error.in_operation(plan.endpoint.id))
    }

    #[cfg(not(feature = "websocket"))]
    async fn websocket(self: Box<Self>) -> Result<Events, Error> {
        Err(self.conclude(Error::config("a WebSocket needs the feature `websocket`")))
    }

    async fn run(&mut self) -> Result<Finished, Error> {
        self.plan.check_files()?;
        self.signer.check(&self.plan)?;
        loop {
            self.signer.prepare(&self.plan, &self.budget, &self.closed).await?;
            let permit = self.wait_for_permit().await?;
            // Boxed, so that a call that only waits stays small.
            if let Some(finished) = Box::pin(self.attempt(permit)).await? {
                return Ok(finished);
            }
        }
    }

    async fn wait_for_permit(&mut self) -> Result<Permit, Error> {
        let start = Instant::now();
        let identify = |charge| self.signer.identify(charge);
        let permit = self.place.acquire(&self.plan, &self.budget, identify)?;
        let mut permit = tokio::select! {
            biased;
            () = self.closed.cancelled() => return Err(Error::closed()),
            permit = permit => permit.map_err(|error| self.prefer_servers_refusal(error.into()))?,
        };
        // A new permit counts as sent. Until this one is, dropping the call must give its quota back.
        permit.note_sent(false);
        self.budget.spend_since(start);
        Ok(permit)
    }

    /// If the call cannot wait to be sent again after a refusal, the server's words say more than ours.
    fn prefer_servers_refusal(&self, error: Error) -> Error {
        match &self.history.last_error_reply {
            Some(reply)
                if reply.kind() == ErrorKind::RateLimited && error.kind() == reply.kind() =>
            {
                reply.clone().with(|reply| reply.wait = error.wait())
            }
            _ => error,
        }
    }

    /// `None` means that the call goes back into the queue.
    async fn attempt(&mut self, mut permit: Permit) -> Result<Option<Finished>, Error> {
        let Some((mut request, signature)) = self.signed_request().await? else { return Ok(None) };
        let websocket_key = match self.plan.websocket() {
            Some(socket) => Some(send::ask_for_websocket(socket, request.headers_mut())?),
            None => None,
        };

        self.tell_watcher(WriteNews::Leaves).await?;
        let mut outcome = self.exchange(request, &signature, &mut permit).await;
        let released = self.release(permit, &mut outcome).await;
        if outcome.did_nothing() {
            self.tell_watcher(WriteNews::DidNothing).await?;
        }
        match outcome {
            Outcome::Success(success) => {
                return Ok(Some(Finished { success, signature, websocket_key }));
            }
            Outcome::Refused(error) if released == Released::ToRepeat => {
                self.history.last_error_reply = Some(error);
            }
            Outcome::Refused(error) => return Err(error),
            Outcome::Unauthorized(error) => self.replace_credentials(error, &signature).await?,
            Outcome::Failed { error, effect } => {
                self.history.is_uncertain |= effect == Effect::Unknown;
                match self.plan.redirect(&error) {
                    Some(redirect) => self.plan.follow(redirect, error, &signature.secrets)?,
                    None => self.back_off(error, effect).await?,
                }
            }
        }
        Ok(None)
    }

    async fn tell_watcher(&self, news: WriteNews) -> Result<(), Error> {
        let is_unsafe = self.plan.retry_class == RetryClass::Unsafe;
        match send::current_watcher() {
            Some(watcher) if is_unsafe && watcher.counts(self.plan.endpoint.id) => {
                watcher.note(news).await
            }
            _ => Ok(()),
        }
    }

    /// `None` means that a token ran out while the call waited, and is to be renewed first.
    async fn signed_request(
        &mut self,
    ) -> Result<Option<(http::Request<crate::Body>, Signature)>, Error> {
        let earlier_ids = self.plan.ids.clone();
        let mut request = send::request(&mut self.plan, self.transport.now()).await?;
        let signature = self.signer.sign(&self.plan, &mut request)?;
        if signature.is_stale && self.history.stale_attempts < MOST_STALE_ATTEMPTS {
            self.history.stale_attempts += 1;
            // Ids that have not left would only grow old.
            self.plan.ids = earlier_ids;
            return Ok(None);
        }
        self.history.stale_attempts = 0;
        self.signer.require(&self.plan, request.headers())?;
        Ok(Some((request, signature)))
    }

    /// Sends the request and reads its reply, both within the timeout.
    async fn exchange(
        &self,
        request: http::Request<crate::Body>,
        signature: &Signature,
        permit: &mut Permit,
    ) -> Outcome {
        let secrets = signature.secrets.clone();
        let deadline = time::after(Instant::now(), self.plan.timeout);
        match send::exchange(&*self.transport, request, permit, self.plan.timeout).await {
            Ok(response) => {
                self.signer.observe(&self.plan, signature, response.status(), response.headers());
                read::judge(&self.plan, response, permit, secrets, deadline).await
            }
            Err(NoReply { error, effect }) => {
                Outcome::Failed { error: secrets.conceal(error), effect }
            }
        }
    }

    async fn release(&mut self, permit: Permit, outcome: &mut Outcome) -> Released {
        match outcome {
            Outcome::Success(success) if self.plan.delivery == Delivery::Events => {
                if let Some(permit) = self.place.release_for_body(permit).await {
                    success.watch_rest(permit);
                }
                Released::ForGood
            }
            _ => self.place.release(permit).await,
        }
    }

    /// Answers the call's first 401 with new credentials, or gives the error back.
    async fn replace_credentials(&mut self, error: Error, sent: &Signature) -> Result<(), Error> {
        if self.history.has_replaced_credentials {
            return Err(error);
        }
        self.history.has_replaced_credentials = true;
        self.history.last_error_reply = Some(error.clone());
        let has_others =
            self.signer.recover(&self.plan, sent, &error, &self.budget, &self.closed).await?;
        if has_others { Ok(()) } else { Err(error) }
    }

    /// Pauses before the next attempt, or gives the error back if there is to be none.
    async fn back_off(&mut self, error: Error, effect: Effect) -> Result<(), Error> {
        self.history.failures += 1;
        if error.status().is_some() {
            self.history.last_error_reply = Some(error.clone());
        }
        let pause = self.retry.pause(self.plan.retry_class, effect, &error, self.history.failures);
        let Some(pause) = pause.filter(|&pause| self.budget.allows(pause)) else {
            return Err(error);
        };
        self.place.announce_retry(&self.plan, self.history.failures + 1, pause, error);
        let start = Instant::now();
        self.closed.run_until_cancelled(sleep(pause)).await.ok_or_else(Error::closed)?;
        self.budget.spend_since(start);
        Ok(())
    }

    /// Adds to the call's last error what its earlier attempts showed.
    fn conclude(&self, error: Error) -> Error {
        let is_write = self.plan.retry_class != RetryClass::Safe;
        error.in_operation(self.plan.endpoint.id).with(|error| {
            error.outcome_unknown = is_write && self.history.is_uncertain;
            error.ids = self.plan.ids.clone();
            if let Some(reply) = &self.history.last_error_reply
                && error.status.is_none()
            {
                error.status = reply.status();
                error.code = reply.code().map(str::to_owned);
            }
        })
    }
}
