//! How long calls would wait, if they were made now.

use std::time::Duration;

use super::{Client, Resources};
use crate::describe::Overrides;
use crate::table::Endpoint;
use crate::wait::{Calls, LineName};
use crate::{CallOptions, Draft, Error};

#[doc(hidden)]
impl Client {
    /// How long it would be until so many more calls of each endpoint could leave, behind those that
    /// are waiting now. The replies' own time is not included.
    pub async fn estimate_plan(
        &self,
        plan: &[(&'static Endpoint, usize)],
    ) -> Result<Duration, Error> {
        let drafts = plan.iter().map(|&(endpoint, calls)| (Draft::new(endpoint), calls));
        self.estimate_drafts(drafts.collect(), &Overrides::default()).await
    }

    /// The same for calls like `draft`, with the bucket, cost and priority of `options`.
    pub async fn estimate_call(
        &self,
        draft: Draft,
        options: &CallOptions,
        calls: usize,
    ) -> Result<Duration, Error> {
        self.estimate_drafts(vec![(draft, calls)], &options.clone().into_overrides()).await
    }

    async fn estimate_drafts(
        &self,
        drafts: Vec<(Draft, usize)>,
        options: &Overrides,
    ) -> Result<Duration, Error> {
        self.identify().await;
        let Resources { limiter, lines, .. } = self.resources()?;
        let mut own = Vec::new();
        let mut others = Vec::new();
        for (index, (draft, calls)) in drafts.iter().enumerate() {
            own.push((self.charge(&limiter, draft, options), *calls));
            let is_repeated = |(other, _): &(Draft, _)| other.endpoint.id == draft.endpoint.id;
            if *calls > 0 && !drafts[..index].iter().any(is_repeated) {
                let (own_ahead, others_ahead) =
                    lines.ahead_of(&self.line_name(draft, options), *calls);
                own.extend(own_ahead);
                others.extend(others_ahead);
            }
        }
        Ok(limiter.estimate_plan(&self.as_own(own), &others).await?)
    }

    /// The line of the jobs that end with a call like `last`.
    pub(super) fn line_name(&self, last: &Draft, options: &Overrides) -> LineName {
        let priority = options.priority.unwrap_or(self.priority());
        LineName { owner: self.line_owner(), operation: last.endpoint.id, priority }
    }

    /// The calls as those of this client's account.
    pub(super) fn as_own(&self, calls: Calls) -> Calls {
        calls.into_iter().map(|(charge, count)| (self.identify_charge(charge), count)).collect()
    }
}
