//! From a call to the limiter's [`Charge`].

use std::borrow::Cow;
use std::slice;

use itd_limiter::Charge;

use super::{ApiLimiter, BucketContext};
use crate::request::{Origin, Overrides};
use crate::table::{Bucket, Endpoint, KeyPart};
use crate::{Client, Draft, Priority, Scope};

/// The part of a call's charge that is settled when the call is made. A waiting call keeps only
/// this, and the rest is worked out for each attempt, as its account may have changed.
pub(crate) struct Demand {
    /// The bucket, if the caller or a custom rule has named one.
    bucket: Option<Box<str>>,
    cost: u32,
    pub priority: Priority,
}

impl Demand {
    pub(crate) fn new(
        limiter: &ApiLimiter,
        client: &Client,
        draft: &Draft,
        options: &Overrides,
    ) -> Self {
        let by_rule = || {
            let operation = (draft.origin == Origin::Spec).then_some(draft.endpoint.id);
            let context = BucketContext { operation, method: draft.method, path: &draft.path };
            limiter.options.bucket.as_ref()?(&context)
        };
        Self {
            bucket: options.bucket.clone().or_else(by_rule).map(String::into_boxed_str),
            cost: options.cost.unwrap_or_else(|| draft.cost()),
            priority: options.priority.unwrap_or(client.priority()),
        }
    }

    pub(crate) fn charge(
        &self,
        client: &Client,
        endpoint: &Endpoint,
        host: usize,
        params: &[(&'static str, String)],
    ) -> Charge {
        let (api, named) = (client.api(), self.bucket.as_deref());
        let host = api.hosts[host].name;
        let name = named.map_or(Cow::Borrowed(endpoint.bucket), |name| name.to_owned().into());
        // A name that the API lacks is counted like one of its buckets, which the limiter picks.
        let declared = api.buckets.iter().find(|bucket| bucket.name == name);
        let buckets = declared.map_or(api.buckets, slice::from_ref);

        let mut charge = Charge::bucket(name)
            .host(host)
            .operation(endpoint.id)
            .cost(self.cost)
            .priority(self.priority);
        let mut needs_account = false;
        for ceiling in api.ceilings {
            let is_named = endpoint.ceilings.contains(&ceiling.name);
            if is_named {
                charge = charge.ceiling(ceiling.name);
            }
            needs_account |=
                ceiling.scope == Scope::Account && (is_named || ceiling.host == Some(host));
        }
        keyed(charge, client, buckets, params, needs_account)
    }
}

/// Adds what `buckets` keep their counters for. Digests take time, so it adds no more.
pub(super) fn keyed(
    mut charge: Charge,
    client: &Client,
    buckets: &[Bucket],
    params: &[(&'static str, String)],
    mut needs_account: bool,
) -> Charge {
    for part in buckets.iter().flat_map(|bucket| bucket.per) {
        match *part {
            KeyPart::Credential(name) => match client.credential_id(name) {
                Some(id) => charge = charge.credential(name, id),
                None => needs_account = true,
            },
            KeyPart::Param(name) => {
                if let Some((_, value)) = params.iter().find(|(other, _)| *other == name) {
                    charge = charge.param(name, value);
                }
            }
        }
    }
    if needs_account { charge.account(client.account()) } else { charge }
}
