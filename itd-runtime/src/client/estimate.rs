//! How long calls would wait, if they were made now.

use std::time::Duration;

use crate::rate_limit::{Intent, turned_away};
use crate::request::Overrides;
use crate::table::Endpoint;
use crate::{CallOptions, Client, Draft, Error};

impl Client {
    /// How long it would be until the last of `calls` more calls of `endpoint` could leave, behind
    /// those that are waiting now, in a queue or in a [`Chain`](crate::Chain). The replies' own time
    /// is not included.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Closed`](crate::ErrorKind::Closed) if the client was disposed of.
    pub async fn estimate(
        &self,
        endpoint: &'static Endpoint,
        calls: usize,
    ) -> Result<Duration, Error> {
        self.estimate_plan(&[(endpoint, calls)]).await
    }

    /// Like [`estimate`](Self::estimate), for so many calls of each of several endpoints.
    ///
    /// # Errors
    ///
    /// The same.
    pub async fn estimate_plan(
        &self,
        plan: &[(&'static Endpoint, usize)],
    ) -> Result<Duration, Error> {
        let options = Overrides::default();
        let plan = plan.iter().map(|&(endpoint, calls)| {
            Ok((Intent::new(self, &Draft::new(endpoint), &options)?, calls))
        });
        let plan: Vec<_> = plan.collect::<Result<_, Error>>()?;
        self.estimate_intents(&plan).await
    }

    /// Like [`estimate`](Self::estimate), for counters that depend on a request's values.
    ///
    /// # Errors
    ///
    /// The same.
    pub async fn estimate_draft(&self, draft: &Draft, calls: usize) -> Result<Duration, Error> {
        self.estimate_call(draft, &CallOptions::default(), calls).await
    }

    /// Like [`estimate_draft`](Self::estimate_draft), with the bucket, cost and priority of `options`.
    ///
    /// # Errors
    ///
    /// The same.
    pub async fn estimate_call(
        &self,
        draft: &Draft,
        options: &CallOptions,
        calls: usize,
    ) -> Result<Duration, Error> {
        let intent = Intent::new(self, draft, &options.clone().into_overrides())?;
        self.estimate_intents(&[(intent, calls)]).await
    }

    async fn estimate_intents(&self, plan: &[(Intent, usize)]) -> Result<Duration, Error> {
        self.identify().await;
        let limiter = self.life()?.limiter;
        let (mut own, others) = limiter.lines.waiting_before(self, plan);
        own.extend(plan.iter().map(|(intent, calls)| (intent.charge(), *calls)));
        limiter.core.estimate_plan(&own, &others).await.map_err(turned_away)
    }
}
