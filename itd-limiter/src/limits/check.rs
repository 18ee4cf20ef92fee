//! Mistakes in the limits and the options.

use std::collections::HashSet;

use super::{DEFAULT_BUCKET, Limits, Options};

/// A mistake in the limits, the options or a charge.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidLimits(pub(crate) String);

pub(crate) fn check(limits: &Limits, options: &Options) -> Result<(), InvalidLimits> {
    let Limits { hosts, buckets, ceilings, routes, .. } = limits;
    let mut named_buckets = (options.bucket_overrides.keys())
        .chain(routes.iter().map(|route| &route.bucket).filter(|name| *name != DEFAULT_BUCKET))
        .filter(|_| !options.custom_buckets);
    let mut named_ceilings =
        options.ceiling_overrides.keys().chain(routes.iter().flat_map(|r| &r.ceilings));
    let mut named_hosts =
        ceilings.iter().flat_map(|c| &c.host).chain(routes.iter().flat_map(|r| &r.host));
    let missing = [
        ("bucket", named_buckets.find(|name| buckets.iter().all(|bucket| bucket.name != **name))),
        (
            "ceiling",
            named_ceilings.find(|name| ceilings.iter().all(|ceiling| ceiling.name != **name)),
        ),
        ("host", named_hosts.find(|name| hosts.iter().all(|host| host.name != **name))),
    ];
    if let Some(error) = missing.into_iter().find_map(|(what, name)| Some(unknown(what, name?))) {
        return Err(error);
    }

    unique("host", hosts.iter().map(|host| &host.name))?;
    unique("bucket", buckets.iter().map(|bucket| &bucket.name))?;
    unique("ceiling", ceilings.iter().map(|ceiling| &ceiling.name))?;

    let changes = || options.bucket_overrides.values();
    let rates =
        || options.ceiling_overrides.values().chain(ceilings.iter().map(|c| &c.rates)).flatten();
    let mut slots = changes()
        .map(|c| c.concurrency)
        .chain([options.bucket_concurrency, Some(options.concurrency)]);
    let mut rps = changes().map(|change| change.rps).chain([options.rps]).flatten();
    let mut units = (buckets.iter().map(|b| b.limit))
        .chain(changes().flat_map(|c| c.limit))
        .chain(rates().map(|r| r.limit));
    let mut bursts = buckets.iter().map(|b| b.burst).chain(changes().map(|change| change.burst));
    let windows = rates().map(|r| r.window).chain(buckets.iter().flat_map(|b| b.window));
    let faults = [
        ("the number of buckets", buckets.is_empty()),
        (
            "concurrency",
            slots.any(|slots| slots == Some(0)) || buckets.iter().any(|b| b.concurrency == Some(0)),
        ),
        ("rps", rps.any(|rps| rps.is_nan() || rps <= 0.0)),
        ("a limit", units.any(|limit| limit == 0)),
        ("a burst", bursts.any(|burst| burst == Some(0))),
        ("a window", windows.chain(options.window).chain([limits.window]).any(|w| w.is_zero())),
    ];
    match faults.iter().find(|(_, wrong)| *wrong) {
        Some((what, _)) => Err(InvalidLimits(format!("{what} must be above zero"))),
        None => Ok(()),
    }
}

fn unique<'a>(
    what: &str,
    mut names: impl Iterator<Item = &'a String>,
) -> Result<(), InvalidLimits> {
    let mut seen = HashSet::new();
    let repeated = names.find(|name| !seen.insert(*name));
    repeated
        .map_or(Ok(()), |name| Err(InvalidLimits(format!("the {what} {name:?} is declared twice"))))
}

pub(crate) fn unknown(what: &str, name: &str) -> InvalidLimits {
    InvalidLimits(format!("the API has no {what} {name:?}"))
}
