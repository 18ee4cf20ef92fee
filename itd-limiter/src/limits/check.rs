//! Mistakes in the limits and the options.

use std::collections::HashSet;

use super::pattern::Pattern;
use super::{DEFAULT_BUCKET, Limits, Options};

/// A mistake in the limits, the options or a charge.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidLimits(pub(crate) String);

type Checked = Result<(), InvalidLimits>;

pub(crate) fn check(limits: &Limits, options: &Options) -> Checked {
    check_names(limits, options)?;
    check_numbers(limits, options)?;
    match limits.routes.iter().find(|route| Pattern::new(&route.path).has_too_many_wildcards()) {
        Some(route) => {
            Err(InvalidLimits(format!("{:?} has more than one * before its end", route.path)))
        }
        None => Ok(()),
    }
}

pub(crate) fn unknown(what: &str, name: &str) -> InvalidLimits {
    InvalidLimits(format!("the API has no {what} {name:?}"))
}

fn check_names(limits: &Limits, options: &Options) -> Checked {
    let Limits { hosts, buckets, ceilings, routes, .. } = limits;

    let buckets = Declared::new("bucket", buckets.iter().map(|bucket| &bucket.name))?;
    buckets.has_all(routes.iter().flat_map(|route| &route.also).map(|(name, _)| name))?;
    // A rule makes buckets up as it goes.
    if options.bucket_rule.is_none() {
        buckets.has_all(options.bucket_overrides.keys())?;
        buckets.has_all(routes.iter().map(|it| &it.bucket).filter(|it| *it != DEFAULT_BUCKET))?;
    }

    let hosts = Declared::new("host", hosts.iter().map(|host| &host.name))?;
    hosts.has_all(ceilings.iter().flat_map(|ceiling| &ceiling.host))?;
    hosts.has_all(routes.iter().flat_map(|route| &route.host))?;

    let ceilings = Declared::new("ceiling", ceilings.iter().map(|ceiling| &ceiling.name))?;
    ceilings.has_all(options.ceiling_overrides.keys())?;
    ceilings.has_all(routes.iter().flat_map(|route| &route.ceilings))
}

fn check_numbers(limits: &Limits, options: &Options) -> Checked {
    above_zero("the number of buckets", [limits.buckets.len()])?;
    above_zero("concurrency", limits.concurrency)?;
    above_zero("concurrency", options.concurrency.into_iter().chain(options.bucket_concurrency))?;
    above_zero("rps", options.rps)?;
    above_zero("a window", options.window.into_iter().chain([limits.window]))?;
    for bucket in &limits.buckets {
        above_zero("a limit", [bucket.limit])?;
        above_zero("a burst", bucket.burst)?;
        above_zero("a window", bucket.window)?;
        above_zero("concurrency", bucket.concurrency)?;
    }
    for change in options.bucket_overrides.values() {
        above_zero("a limit", change.limit)?;
        above_zero("a burst", change.burst)?;
        above_zero("concurrency", change.concurrency)?;
        above_zero("rps", change.rps)?;
    }
    let declared_rates = limits.ceilings.iter().map(|ceiling| &ceiling.rates);
    for rate in declared_rates.chain(options.ceiling_overrides.values()).flatten() {
        above_zero("a limit", [rate.limit])?;
        above_zero("a window", [rate.window])?;
    }
    Ok(())
}

fn above_zero<T: Default + PartialOrd>(what: &str, values: impl IntoIterator<Item = T>) -> Checked {
    if values.into_iter().all(|value| value > T::default()) {
        return Ok(());
    }
    Err(InvalidLimits(format!("{what} must be above zero")))
}

/// The names of one kind of thing.
struct Declared<'a> {
    what: &'static str,
    names: HashSet<&'a String>,
}

impl<'a> Declared<'a> {
    fn new(
        what: &'static str,
        all: impl Iterator<Item = &'a String>,
    ) -> Result<Self, InvalidLimits> {
        let mut names = HashSet::new();
        for name in all {
            if !names.insert(name) {
                return Err(InvalidLimits(format!("the {what} {name:?} is declared twice")));
            }
        }
        Ok(Self { what, names })
    }

    fn has_all(&self, mut used: impl Iterator<Item = &'a String>) -> Checked {
        match used.find(|name| !self.names.contains(name)) {
            Some(name) => Err(unknown(self.what, name)),
            None => Ok(()),
        }
    }
}
