//! Starting a call.

use std::future::ready;

use itd_limiter::{Charge, Limiter};
use tracing::{Instrument, debug_span};
use url::Url;

use super::extensions::Interceptor;
use super::split::Split;
use super::{Client, Resources};
use crate::call::{History, RunningCall};
use crate::describe::{Overrides, Plan};
use crate::sign::Signer;
use crate::wait::{self, QueuePlace};
use crate::{BoxFuture, CallOptions, Download, Draft, Error, Events, Reply};

#[doc(hidden)]
impl Client {
    /// Makes a call, and returns its whole reply.
    ///
    /// Dropping the future frees its place at once. Its quota is given back if nothing was sent.
    pub fn execute(
        &self,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Reply, Error>> {
        let endpoint = draft.endpoint();
        if let Some(session) = self.session().filter(|it| it.takes_over(endpoint)) {
            return std::sync::Arc::clone(session).take_over(self, draft, options);
        }
        if let Some(split) = Split::of(&draft) {
            return Box::pin(split.send(self.clone(), options));
        }
        if let Some(Interceptor(intercept)) = self.extension() {
            return intercept(self.without_extensions(), draft, options);
        }
        let span = debug_span!("call", operation = endpoint.id);
        let options = options.into_overrides();
        let cached = self.shared.cache.as_ref().map(|cache| cache.for_call(self, &draft, &options));
        match (self.start(draft, &options), cached) {
            (Ok(call), Some(cached)) => Box::pin(cached.run(call).instrument(span)),
            (Ok(call), None) => Box::pin(call.reply().instrument(span)),
            (Err(error), _) => Box::pin(ready(Err(error))),
        }
    }

    /// Opens a stream of events. Opening it is paced and retried like any call; once open it holds
    /// no slot, and the timeout is how long it may stay silent.
    pub fn open(
        &self,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Events, Error>> {
        let span = debug_span!("stream", operation = draft.endpoint().id);
        let call = self.start(draft, &options.into_overrides());
        Box::pin(async move { call?.events().await }.instrument(span))
    }

    /// Makes a call, and returns as soon as the head of a successful reply has come. The body
    /// then holds no slot, and the timeout is how long it may stall. It is never cached.
    pub fn fetch(
        &self,
        draft: Draft,
        options: CallOptions,
    ) -> BoxFuture<'static, Result<Download, Error>> {
        let span = debug_span!("download", operation = draft.endpoint().id);
        let options = options.into_overrides();
        let cached = self.shared.cache.as_ref().map(|cache| cache.for_call(self, &draft, &options));
        let call = self.start(draft, &options);
        let download = async move {
            let call = call?;
            let _write = cached.and_then(|cached| cached.during_write(&call.plan));
            call.download().await
        };
        Box::pin(download.instrument(span))
    }

    /// Makes the call to a token service, whose path may climb out of its host's own.
    pub(crate) async fn request_token(
        &self,
        draft: Draft,
        options: CallOptions,
    ) -> Result<Reply, Error> {
        let mut call = self.start(draft, &options.into_overrides())?;
        let resolved = Url::parse(&call.plan.uri.to_string()).ok();
        if let Some(uri) = resolved.and_then(|url| url.as_str().parse().ok()) {
            call.plan.uri = uri;
        }
        call.reply().await
    }

    /// What a call is charged, apart from whose it is.
    pub(super) fn charge(&self, limiter: &Limiter, draft: &Draft, options: &Overrides) -> Charge {
        wait::charge(limiter, draft, options, self.priority(), &self.settings().headers)
    }

    /// Checks a call, and gives it its place in the order of calls.
    fn start(&self, draft: Draft, options: &Overrides) -> Result<Box<RunningCall>, Error> {
        let operation = draft.endpoint.id;
        let in_operation = |error: Error| error.in_operation(operation);
        let settings = self.settings();
        let Resources { limiter, closed, .. } = self.resources().map_err(in_operation)?;
        let charge = self.charge(&limiter, &draft, options);
        let plan = Plan::new(settings, draft, options).map_err(in_operation)?;
        Ok(Box::new(RunningCall {
            place: QueuePlace::new(limiter, charge),
            signer: Signer::new(self, &plan),
            plan,
            transport: self.shared.transport.clone(),
            budget: options.wait_budget(settings),
            retry: options.retry.unwrap_or(settings.retry),
            closed,
            history: History::default(),
        }))
    }
}
